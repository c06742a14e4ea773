# The MPI adapter, whose wrappers are generated from a table and the library's own mpi.h, and its converter module.

CONVERTER_PARTS += epik/convert/mpi

MPI_WRAPPERS := $(BUILD)/gen/mpi/c.c $(BUILD)/gen/mpi/fortran.c
MPI_ADAPTER := $(BUILD)/lib/libtarry-mpi.so
MPI_ADAPTER_OBJECTS := $(call objects,epik/mpi) $(MPI_WRAPPERS:$(BUILD)/gen/%.c=$(BUILD)/obj/gen/%.o)
PRODUCTS += $(MPI_ADAPTER)

$(BUILD)/gen/mpi/library.i: epik/mpi/library.h $(COMPILERS)
	$(call announce,CPP)
	$(Q)$(MPICC) $(CPPFLAGS) -E -P -x c $< -o $@

$(MPI_WRAPPERS): $(BUILD)/gen/mpi/%.c: epik/mpi/generate.py epik/mpi/calls.def $(BUILD)/gen/mpi/library.i
	$(call announce,GEN)
	$(Q)$(PYTHON) $^ $* $@

# With -fexceptions a call also ends when an error handler throws through it.
$(MPI_ADAPTER_OBJECTS): private COMPILER = $(MPICC)
$(MPI_ADAPTER_OBJECTS): private PART_CFLAGS = $(OTF2_CFLAGS) -fexceptions -fno-plt
$(MPI_ADAPTER): private COMPILER = $(MPICC)
$(MPI_ADAPTER): private PART_LIBS = -ldl -pthread
$(MPI_ADAPTER): $(MPI_ADAPTER_OBJECTS) $(BUILD)/lib/libtarry.so
	$(link_library)
