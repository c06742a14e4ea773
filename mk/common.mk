# Link $(COMMON) into any program.

COMMON := $(BUILD)/obj/libcommon.a

$(COMMON): $(call objects,common)
	$(archive)
