# The recorder's core and the converter. Adapters that live in libtarry.so add their folders to RECORDER_PARTS, and
# converter modules theirs to CONVERTER_PARTS; libraries of their own depend on $(RECORDER).

RECORDER := $(BUILD)/lib/libtarry.so
CONVERTER := $(BUILD)/obj/libconvert.a
CONVERTER_LIBS = $(OTF2_LIBS) $(JANSSON_LIBS) $(call package_libs,libdw) -liberty -lrt

# The folder that epik/arch/arch.h chooses for the compiler's target.
RECORDER_ARCH := $(patsubst %/inline.h,%,$(filter epik/arch/%/inline.h,\
    $(shell $(CC) $(CPPFLAGS) -I. -MM -MG -x c epik/arch/arch.h 2>/dev/null)))

RECORDER_PARTS += epik/core epik/compiler epik/unwind $(RECORDER_ARCH)
CONVERTER_PARTS += convert

HOOKS := $(BUILD)/lib/libtarry-hooks.a
PRODUCTS += $(RECORDER) $(HOOKS) $(BUILD)/lib/libtarry.a

$(BUILD)/obj/epik/%.o: PART_CFLAGS += $(RECORDER_CFLAGS)
$(BUILD)/obj/epik/core/%.o $(BUILD)/obj/epik/compiler/%.o: PART_CFLAGS += -fno-semantic-interposition
$(BUILD)/obj/convert/%.o: PART_CFLAGS += $(JANSSON_CFLAGS) $(call package_cflags,libdw)

.SECONDEXPANSION:

# See OWN in epik/interposers/interposers.h.
LIBC_SYMBOLS = readelf --dyn-syms -W $$(for name in libc.so.6 libpthread.so.0; do $(CC) -print-file-name=$$name; done)
VERSIONED := $(BUILD)/gen/interposed/blocking.h $(BUILD)/gen/interposed/sleeps.h
GENERATED += $(VERSIONED)
$(BUILD)/gen/interposed/blocking.h: epik/interposers/blocking.def
$(BUILD)/gen/interposed/sleeps.h $(BUILD)/gen/interposed/versions.map: epik/interposers/sleeps.c
$(VERSIONED) $(BUILD)/gen/interposed/versions.map: epik/interposers/versions.awk
	$(call announce,GEN)
	$(Q)$(LIBC_SYMBOLS) | awk -v map=$(words $(filter %.map,$@)) -f $< $(filter-out $<,$^) - >$@
$(call objects,epik/interposers): $(VERSIONED)

# Never unloaded: its exit handler and its threads' destructors outlive a dlclose.
$(RECORDER): private PART_LIBS = -Wl,-z,nodelete,-Bsymbolic-functions,--version-script=$(filter %.map,$^) -pthread -ldl
$(RECORDER): $$(call objects,$$(RECORDER_PARTS) epik/interposers) $(COMMON) $(BUILD)/gen/interposed/versions.map
	$(link_library)

# One object with only the interface left global, so that no inner name meets one of the program's.
$(BUILD)/obj/tarry-static.o: $$(call objects,$$(filter-out epik/counters,$$(RECORDER_PARTS))) $(COMMON)
	$(call announce,LD)
	$(Q)$(CC) -r -nostdlib $^ -o $@ && $$($(CC) -print-prog-name=objcopy) --localize-hidden $@

$(BUILD)/lib/libtarry.a: $(BUILD)/obj/tarry-static.o
	$(archive)

$(HOOKS): $(call objects,epik/compiler/stubs $(RECORDER_ARCH:%=%/stubs))
	$(archive)

$(CONVERTER): $$(call objects,$$(CONVERTER_PARTS))
	$(archive)
