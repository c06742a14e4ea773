# CUBE reports and square. Link $(CUBE), ahead of $(COMMON), with $(CUBE_LIBS).

CUBE := $(BUILD)/obj/libcube.a
CUBE_LIBS = $(call package_libs,zlib) $(call package_libs,expat)

$(call objects,cube_writer): PART_CFLAGS = $(call package_cflags,zlib) $(call package_cflags,expat)
$(CUBE): $(call objects,cube_writer)
	$(archive)

TEST_PROGRAMS += $(BUILD)/tests/rebuild
$(BUILD)/tests/rebuild $(BUILD)/tests/test_cube: PART_LIBS = $(CUBE_LIBS)
$(BUILD)/tests/test_cube: $(CUBE)
$(BUILD)/tests/rebuild: $(BUILD)/obj/tests/report/rebuild.o $(CUBE) $(COMMON)
	$(link_program)
