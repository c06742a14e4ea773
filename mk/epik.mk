# The recorder's core and the converter. Adapters that live in libtarry.so add their folders to RECORDER_PARTS, and
# converter modules theirs to CONVERTER_PARTS; libraries of their own depend on $(RECORDER).

RECORDER := $(BUILD)/lib/libtarry.so
CONVERTER := $(BUILD)/obj/libconvert.a
CONVERTER_LIBS = $(OTF2_LIBS) $(JANSSON_LIBS) $(call package_libs,libdw) -liberty

RECORDER_PARTS += epik/core epik/compiler epik/unwind
CONVERTER_PARTS += epik/convert
