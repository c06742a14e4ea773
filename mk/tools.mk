# skin, scan, and the scalasca spelling of them.

WRAPPED_COMPILERS := mpicc mpicxx mpic++ mpifort mpif90 mpif77 cc c++ gcc g++ gfortran clang clang++
SKIN_WRAPPERS := $(addprefix $(BUILD)/bin/skin-,$(WRAPPED_COMPILERS))
LAUNCH_TOOLS := $(addprefix $(BUILD)/bin/,skin scan scalasca)
PRODUCTS += $(LAUNCH_TOOLS) $(SKIN_WRAPPERS)

$(BUILD)/obj/tools/scan/directory.o: PART_CFLAGS = $(JANSSON_CFLAGS)
$(BUILD)/obj/tools/scan/launcher.o: COMPILER = $(MPICC)
$(BUILD)/bin/scan: private PART_LIBS = $(JANSSON_LIBS)

$(BUILD)/bin/skin: $(call objects,tools/skin)
$(BUILD)/bin/scan: $(call objects,tools/scan)
$(BUILD)/bin/scalasca: $(call objects,tools/scalasca)
$(LAUNCH_TOOLS): $(call objects,tools/command) $(COMMON)
	$(link_program)

$(SKIN_WRAPPERS): | $(BUILD)/bin/skin
	$(Q)ln -sf skin $@
