# The adapters for annotations, counters, I/O, memory and Python, and summary mode.

RECORDER_PARTS += epik/user epik/counters
CONVERTER_PARTS += epik/convert/extras

# PAPI is optional, and never linked: it is opened where the build found it.
PAPI_DIRECTORY ?= $(shell $(PKG_CONFIG) --variable=libdir papi 2>/dev/null)
PAPI_SONAME = $(shell objdump -p '$(PAPI_DIRECTORY)/libpapi.so' 2>/dev/null | awk '$$1 == "SONAME" { print $$2 }')
PAPI_CFLAGS = $(if $(PAPI_SONAME),$(call package_cflags,papi) -DPAPI_LIBRARY='"$(PAPI_DIRECTORY)/$(PAPI_SONAME)"')
$(BUILD)/obj/epik/counters/%.o: PART_CFLAGS += $(PAPI_CFLAGS)
TIDY_CFLAGS += $(PAPI_CFLAGS)

CHECK_COUNTERS := $(BUILD)/libexec/tarry/check-counters
PRODUCTS += $(CHECK_COUNTERS) $(BUILD)/lib/libtarry-io.so $(BUILD)/lib/libtarry-memory.so

$(CHECK_COUNTERS): private PART_LIBS = -pthread -ldl
$(CHECK_COUNTERS): $(addprefix $(BUILD)/obj/epik/counters/,check/main.o list.o papi.o) $(COMMON)
	$(link_program)

$(BUILD)/obj/epik/memory/%.o: PART_CFLAGS += -fno-builtin
$(BUILD)/lib/libtarry-io.so: $(call objects,epik/io)
$(BUILD)/lib/libtarry-memory.so: $(call objects,epik/memory)
$(BUILD)/lib/libtarry-io.so $(BUILD)/lib/libtarry-memory.so: private PART_LIBS = -ldl
$(BUILD)/lib/libtarry-io.so $(BUILD)/lib/libtarry-memory.so: $(BUILD)/lib/libtarry.so
	$(link_library)
