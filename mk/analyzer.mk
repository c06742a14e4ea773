# scout: the replay library, the analysis, and the converter that runs ahead of them.

SCOUT := $(call objects,pearl $(addprefix pearl/,load match edges replay) analyzer \
    $(addprefix analyzer/,waits causes findings mixes scale loop timeline report))
PRODUCTS += $(BUILD)/bin/scout

$(SCOUT): PART_CFLAGS = -fopenmp $(JANSSON_CFLAGS)
$(BUILD)/bin/scout: private PART_LIBS = $(PAGING_LIBS) -fopenmp $(CONVERTER_LIBS) $(CUBE_LIBS) -ldl -lrt -lm
$(BUILD)/bin/scout: $(SCOUT) $(BUILD)/obj/libconvert.a $(BUILD)/obj/libcube.a $(COMMON)
	$(link_program)
