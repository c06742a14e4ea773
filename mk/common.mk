# Link $(COMMON) into any program.

COMMON := $(BUILD)/obj/libcommon.a

$(COMMON): $(call objects,common)
	$(archive)

# For a program that uses common/paging.h.
PAGING_LIBS := -pthread -Wl,--wrap=free

$(BUILD)/tests/test_paging: private PART_LIBS = $(PAGING_LIBS)
$(BUILD)/tests/test_progress: private PART_LIBS = -pthread
