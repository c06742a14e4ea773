# The adapters for annotations, counters, I/O, memory and Python, and summary mode.

RECORDER_PARTS += epik/user epik/counters epik/summary journal/profile journal/stretches
CONVERTER_PARTS += convert/extras convert/summary convert/stretches journal/profile journal/stretches

# PAPI is optional, and never linked: it is opened where the build found it.
PAPI_DIRECTORY ?= $(call once,papi,$(PKG_CONFIG) --variable=libdir papi 2>/dev/null)
PAPI_SONAME = $(shell objdump -p '$(PAPI_DIRECTORY)/libpapi.so' 2>/dev/null | awk '$$1 == "SONAME" { print $$2 }')
PAPI_IS_USABLE = $(call compiles,$(call package_cflags,papi),papi.h,PAPI_VERSION >= PAPI_VERSION_NUMBER(5, 0, 0, 0))
PAPI_CFLAGS = $(if $(and $(PAPI_SONAME),$(PAPI_IS_USABLE)),$(call package_cflags,papi) -DPAPI_LIBRARY='"$(PAPI_DIRECTORY)/$(PAPI_SONAME)"')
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
# Headers before 3.9 lack what it calls, and those of a free-threaded build refuse that ABI.
usable_python = $(if $(call compiles,$(1) -DPy_LIMITED_API=0x03090000,Python.h,PY_VERSION_HEX >= 0x03090000),$(1))
PYTHON_INCLUDE = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)
ifeq ($(origin PYTHON_CFLAGS),undefined)
PYTHON_CFLAGS := $(or $(call usable_python,-isystem '$(PYTHON_INCLUDE)'),$(call usable_python,$(patsubst -I%,-isystem %,\
    $(call package_cflags,python3))))
endif
PYTHON_MODULES := $(BUILD)/lib/tarry/python
PRODUCTS += $(PYTHON_MODULES)/sitecustomize.py $(PYTHON_MODULES)/tarry.py $(if $(PYTHON_CFLAGS),$(PYTHON_MODULES)/_tarry.abi3.so)
$(BUILD)/obj/epik/python/%.o: PART_CFLAGS += $(PYTHON_CFLAGS)
TIDY_CFLAGS += $(PYTHON_CFLAGS)

$(PYTHON_MODULES)/%.py: epik/python/%.py
	$(copy)

$(PYTHON_MODULES)/_tarry.abi3.so: private PART_LIBS = -Wl,-rpath,'$$ORIGIN/../..'
$(PYTHON_MODULES)/_tarry.abi3.so: $(call objects,epik/python) $(COMMON) $(BUILD)/lib/libtarry.so
	$(link_library)
