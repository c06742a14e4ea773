# Shared recipes. A part adds what it builds to PRODUCTS, and sets for its own targets:
#   PART_CFLAGS  further compiler flags      PART_LIBS  further linker flags
# Generated sources go to $(BUILD)/gen and are listed in GENERATED. `make V=1` shows the commands.

PRODUCTS :=
GENERATED :=

# For a sub-make, unless the user has chosen.
ALL_CORES = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

Q := $(if $(V),,@)
announce = @mkdir -p $(@D); $(if $(V),,printf '  %-5s %s\n' $(1) $@)

# $(call objects,DIRECTORIES): the objects of all C and assembler files in them.
objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(sort $(wildcard $(addsuffix /*.[cS],$(1))))))

define compile
$(call announce,CC)
$(Q)$(CC) $(BASE_CFLAGS) -fPIC -fvisibility=hidden $(PART_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@
endef

define link_program
$(call announce,LD)
$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(PART_LIBS) -o $@
endef

# Bound at load time: the lazy resolver must not run inside a hook or a signal handler.
define link_library
$(call announce,LD)
$(Q)$(CC) -shared -Wl,-soname,$(@F),-z,now,-rpath,'$$ORIGIN' $(CFLAGS) $(LDFLAGS) \
    $(filter %.o,$^) $(filter %.a,$^) $(filter %.so,$^) $(PART_LIBS) -o $@
endef

define archive
$(call announce,AR)
$(Q)rm -f $@ && $(AR) rcs $@ $(filter %.o,$^)
endef

define copy
$(call announce,COPY)
$(Q)cp $< $@
endef

# Rewritten only when it changes, so that `make CC=...` or a new version in a built tree builds everything anew.
list_compilers = printf '%s\n' 'CC=$(CC)' 'MPICC=$(MPICC)' 'MORE_MPICC=$(MORE_MPICC)' 'VERSION=$(VERSION)'
.PHONY: always
$(COMPILERS): always
	@mkdir -p $(@D); $(list_compilers) | cmp -s - $@ || $(list_compilers) >$@

$(BUILD)/obj/%.o: %.c $(COMPILERS)
	$(compile)

$(BUILD)/obj/%.o: %.S $(COMPILERS)
	$(compile)

$(BUILD)/obj/gen/%.o: $(BUILD)/gen/%.c $(COMPILERS)
	$(compile)

$(BUILD)/include/%: include/%
	$(copy)

PRODUCTS += $(addprefix $(BUILD)/,$(shell find include -type f 2>/dev/null))
