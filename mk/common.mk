# Link $(COMMON) into any program; only scout and its tests also take $(TEAM), which needs MPI.

TEAM := $(BUILD)/obj/common/team.o
COMMON := $(BUILD)/obj/libcommon.a

$(TEAM): COMPILER = $(MPICC)
$(COMMON): $(filter-out $(TEAM),$(call objects,common))
	$(archive)
