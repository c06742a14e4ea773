# The binder, which is preloaded and links no MPI, and for each MPI the adapter and scout's transport.
# Only the headers come from an MPI; see common/mpi_builds.h.

CONVERTER_PARTS += convert/mpi

PRODUCTS += $(BUILD)/lib/libtarry-mpi.so
$(BUILD)/lib/libtarry-mpi.so: private PART_LIBS = -Wl,-z,nodelete,--version-script=$(filter %.map,$^) -ldl
$(BUILD)/lib/libtarry-mpi.so: $(call objects,epik/mpi/binder) $(COMMON) $(BUILD)/lib/libtarry.so epik/mpi/binder/hidden.map
	$(link_library)

ask_mpi = $(shell sh mk/mpi.sh $(1) '$(CC)' $(2))
MPI_BUILDS :=
MPI_ADAPTER_SOURCES := $(basename $(wildcard epik/mpi/*.c))

# $(1) is the name of the build, $(2) the compiler wrapper.
define mpi_rules
MPI_BUILDS += $(1)
PRODUCTS += $(addprefix $(BUILD)/lib/tarry/mpi/$(1)/,description libtarry-mpi-adapter.so libtarry-transport.so)
MPI_INCLUDE_$(1) := -isystem '$(call ask_mpi,include,$(2))' $(call ask_mpi,defines,$(2))
ADAPTER_OBJECTS_$(1) := $(patsubst %,$(BUILD)/obj/$(1)/%.o,$(MPI_ADAPTER_SOURCES) c fortran)

$(BUILD)/lib/tarry/mpi/$(1)/description: mk/mpi.sh $(COMPILERS)
	$$(call announce,GEN)
	$(Q)sh mk/mpi.sh description '$(CC)' $(2) >$$@

$(BUILD)/gen/$(1)/library.i: epik/mpi/library.h $(COMPILERS)
	$$(call announce,CPP)
	$(Q)$(CC) $$(MPI_INCLUDE_$(1)) $(CPPFLAGS) -E -P -x c $$< -o $$@

$(addprefix $(BUILD)/gen/$(1)/,c.c fortran.c imports.h): $(MPI_GENERATOR) $(BUILD)/gen/$(1)/library.i | python-version
	$$(call announce,GEN)
	$(Q)$$(run_generator)

$(BUILD)/obj/$(1)/%.o: %.c $(COMPILERS)
	$$(compile)

$(BUILD)/obj/$(1)/%.o: $(BUILD)/gen/$(1)/%.c $(COMPILERS)
	$$(compile)

# With -fexceptions a call also ends when an error handler throws through it.
$$(ADAPTER_OBJECTS_$(1)): $(BUILD)/gen/$(1)/imports.h
$$(ADAPTER_OBJECTS_$(1)): private PART_CFLAGS = $$(MPI_INCLUDE_$(1)) -fexceptions -fno-plt \
    -Werror=implicit-function-declaration -include $(BUILD)/gen/$(1)/imports.h
$(BUILD)/lib/tarry/mpi/$(1)/libtarry-mpi-adapter.so: private PART_LIBS = -pthread
$(BUILD)/lib/tarry/mpi/$(1)/libtarry-mpi-adapter.so: $$(ADAPTER_OBJECTS_$(1)) $(BUILD)/lib/libtarry.so
	$$(link_library)

$(BUILD)/obj/$(1)/common/mpi/transport.o: private PART_CFLAGS = $$(MPI_INCLUDE_$(1))
$(BUILD)/lib/tarry/mpi/$(1)/libtarry-transport.so: $(BUILD)/obj/$(1)/common/mpi/transport.o $(COMMON)
	$$(link_library)
endef

HOOK_TABLE := epik/mpi/hook_table.py
run_generator = PYTHONPATH=$(dir $(HOOK_TABLE)) $(PYTHON) -B $(filter-out $(HOOK_TABLE),$^) $@
MPI_GENERATOR := epik/mpi/generate.py common/calls.def epik/mpi/hooks.def $(HOOK_TABLE)
add_mpi = $(if $(filter-out $(MPI_BUILDS),$(1)),$(eval $(call mpi_rules,$(1),$(2))))
add_named_mpi = $(call add_mpi,$(or $(call ask_mpi,name,$(1)),$(eval BROKEN_MPICC += $(1))),$(1))

$(if $(filter mpicc,$(MPICC)),$(call add_mpi,$(call ask_mpi,name,$(MPICC)),$(MPICC)),$(call add_named_mpi,$(MPICC)))
$(foreach wrapper,$(MORE_MPICC),$(call add_named_mpi,$(wrapper)))
FOUND_MPICC ?= $(wildcard $(foreach directory,$(sort $(realpath $(subst :, ,$(PATH)))),$(addprefix $(directory)/,\
    mpicc mpicc.openmpi mpicc.mpich mpicc_abi)))
$(foreach wrapper,$(FOUND_MPICC),$(call add_mpi,$(call ask_mpi,name,$(wrapper)),$(wrapper)))
MPI_INCLUDES = $(MPI_INCLUDE_$(firstword $(MPI_BUILDS)))

.PHONY: python-version
python-version:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 9))' || { \
	    echo "The build needs Python 3.9 or later, and '$(PYTHON)' is not. Name another: make PYTHON=python3.11" >&2; exit 1; }

DEFAULT_MPI := $(BUILD)/lib/tarry/mpi/default
PRODUCTS += $(DEFAULT_MPI)
$(DEFAULT_MPI): always
	$(if $(BROKEN_MPICC),$(error $(strip $(BROKEN_MPICC)) does not compile a program that includes mpi.h))
	$(if $(MPI_BUILDS),,$(error no MPI was found. Name its compiler wrapper: make MPICC=/path/to/mpicc))
	@mkdir -p $(@D); test "$$(readlink $@)" = $(firstword $(MPI_BUILDS)) || ln -sfn $(firstword $(MPI_BUILDS)) $@

# What a scout of this tree needs to run on several ranks.
.PHONY: transports
transports: $(DEFAULT_MPI) $(foreach name,$(MPI_BUILDS),$(addprefix $(BUILD)/lib/tarry/mpi/$(name)/,\
    description libtarry-transport.so))
