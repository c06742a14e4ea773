# The adapters for annotations, counters, I/O, memory and Python, and summary mode.

RECORDER_PARTS += epik/user epik/counters epik/summary epik/summary/profile
CONVERTER_PARTS += epik/convert/extras epik/convert/summary epik/summary/profile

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
$(BUILD)/lib/libtarry-io.so $(BUILD)/lib/libtarry-memory.so: $(COMMON) $(BUILD)/lib/libtarry.so
	$(link_library)

# Python is optional. The module keeps to the stable ABI and is not linked with the interpreter.
PYTHON_CFLAGS ?= $(patsubst -I%,-isystem %,$(call package_cflags,python3))
PYTHON_MODULES := $(BUILD)/lib/tarry/python
PRODUCTS += $(PYTHON_MODULES)/sitecustomize.py $(PYTHON_MODULES)/tarry.py $(if $(PYTHON_CFLAGS),$(PYTHON_MODULES)/_tarry.abi3.so)
$(BUILD)/obj/epik/python/%.o: PART_CFLAGS += $(PYTHON_CFLAGS)
TIDY_CFLAGS += $(PYTHON_CFLAGS)

$(PYTHON_MODULES)/%.py: epik/python/%.py
	$(copy)

$(PYTHON_MODULES)/_tarry.abi3.so: private PART_LIBS = -Wl,-rpath,'$$ORIGIN/../..'
$(PYTHON_MODULES)/_tarry.abi3.so: $(call objects,epik/python) $(COMMON) $(BUILD)/lib/libtarry.so
	$(link_library)
