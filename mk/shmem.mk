# OpenSHMEM, a companion of Open MPI (epik/mpi/binder/companion.h). Its wrappers go into the adapter of each Open MPI,
# and are complete if shmem.h lies beside that mpi.h. `make SHMEM=no` builds as if it did not.

CONVERTER_PARTS += convert/shmem
$(BUILD)/lib/libtarry-mpi.so: $(call objects,epik/shmem/binder)

SHMEM_SOURCES := $(basename $(wildcard epik/shmem/*.c))
read_shmem = $(CC) $(SHMEM_FLAGS_$(1)) $(CPPFLAGS) -E -P -x c epik/shmem/library.h

# $(1) is the name of the MPI's build.
define shmem_rules
SHMEM_FLAGS_$(1) := $(MPI_INCLUDE_$(1)) $(if $(filter no,$(SHMEM)),,\
    $(if $(call compiles,$(MPI_INCLUDE_$(1)),shmemx.h,OSHMEM_MAJOR_VERSION >= 4),-DTARRY_HAS_SHMEM))
SHMEM_OBJECTS_$(1) := $(patsubst %,$(BUILD)/obj/$(1)/%.o,$(SHMEM_SOURCES) shmem)

# Replaced only when it changes, so that installing OpenSHMEM later is noticed.
$(BUILD)/gen/$(1)/shmem.i: always
	@mkdir -p $$(@D); $$(call read_shmem,$(1)) | cmp -s - $$@ || $$(call read_shmem,$(1)) >$$@

$(BUILD)/gen/$(1)/shmem.c: epik/shmem/wrappers.py epik/shmem/calls.def $(HOOK_TABLE) $(BUILD)/gen/$(1)/shmem.i \
    | python-version
	$$(call announce,GEN)
	$(Q)$$(run_generator)

$$(SHMEM_OBJECTS_$(1)): $(BUILD)/gen/$(1)/imports.h $(BUILD)/gen/$(1)/shmem.i
$$(SHMEM_OBJECTS_$(1)): private PART_CFLAGS = $$(SHMEM_FLAGS_$(1)) -fno-plt -include $(BUILD)/gen/$(1)/imports.h
$(BUILD)/lib/tarry/mpi/$(1)/libtarry-mpi-adapter.so: $$(SHMEM_OBJECTS_$(1)) $(COMMON)
endef

$(foreach name,$(filter openmpi-%,$(MPI_BUILDS)),$(eval $(call shmem_rules,$(name))))
