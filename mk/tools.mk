# skin, scan, and the scalasca spelling of them.

WRAPPED_COMPILERS := mpicc mpicxx mpic++ mpifort mpif90 mpif77 cc c++ gcc g++ gfortran clang clang++
# For link-time optimisation, CMake looks for these under the prefix of the compiler's name.
WRAPPED_COMPILERS += gcc-ar gcc-ranlib llvm-ar llvm-ranlib
SKIN_WRAPPERS := $(addprefix $(BUILD)/bin/skin-,$(WRAPPED_COMPILERS))
LAUNCH_TOOLS := $(addprefix $(BUILD)/bin/,skin scan scalasca)
PRODUCTS += $(LAUNCH_TOOLS) $(SKIN_WRAPPERS)

$(BUILD)/obj/tools/scan/%.o: PART_CFLAGS = $(JANSSON_CFLAGS)
$(BUILD)/bin/scan: private PART_LIBS = $(JANSSON_LIBS)

$(BUILD)/bin/skin: $(call objects,tools/skin)
$(BUILD)/bin/scan: $(call objects,tools/scan)
$(BUILD)/bin/scalasca: $(call objects,tools/scalasca)
$(LAUNCH_TOOLS): $(call objects,tools/command) $(COMMON)
	$(link_program)

$(SKIN_WRAPPERS): | $(BUILD)/bin/skin
	$(Q)ln -sf skin $@

# The main job on the example. Open MPI wants to be told that root and more ranks than cores are meant.
DEMO_RANKS ?= 2
MPIRUN ?= $(subst mpicc,mpirun,$(MPICC))
DEMO = cd $(BUILD)/demo && PATH="$$PWD/../bin:$$PATH" OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe sh -xc

.PHONY: demo
demo: packages-demo
	$(MAKE) $(ALL_CORES) all
	$(Q)rm -rf $(BUILD)/demo && mkdir $(BUILD)/demo && cp examples/solver/solver.c $(BUILD)/demo
	$(Q)$(DEMO) 'skin $(MPICC) -O2 solver.c -o solver -lm'
	$(Q)unset OMP_NUM_THREADS; $(DEMO) 'scan timeout --kill-after=10 300 $(MPIRUN) -np $(DEMO_RANKS) ./solver'
	$(Q)$(DEMO) 'square -s epik_solver_$(DEMO_RANKS)_trace'
	@echo; echo "The commands are in $(BUILD)/bin and the run is in $(BUILD)/demo; doc/tutorial.md goes on from here."
