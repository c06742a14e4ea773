# Non-recursive build into $(BUILD), which has the layout of an installed tree.
# Each part of the product describes itself in a file of mk/.

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:
.SECONDARY:

include mk/config.mk
include mk/rules.mk
include mk/common.mk
LAST := mk/install.mk mk/check.mk
include $(filter-out mk/config.mk mk/rules.mk mk/common.mk $(LAST),$(sort $(wildcard mk/*.mk)))
include $(wildcard $(LAST))

.PHONY: all clean
all: $(PRODUCTS)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
