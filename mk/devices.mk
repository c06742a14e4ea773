# The adapters for OpenCL and CUDA, and their part of the converter. Each adapter is optional and links no library of
# its API: the OpenCL loader and the CUDA driver load them.

RECORDER_PARTS += epik/devices
CONVERTER_PARTS += convert/devices

OPENCL_CFLAGS ?=
ifeq ($(origin HAS_OPENCL),undefined)
HAS_OPENCL := $(call compiles,$(OPENCL_CFLAGS) -DCL_TARGET_OPENCL_VERSION=300,CL/cl_layer.h,CL_LAYER_NAME)
endif

CUDA_HOME ?= /usr/local/cuda
CUPTI_CFLAGS ?= $(addprefix -isystem ,$(wildcard $(CUDA_HOME)/include $(CUDA_HOME)/extras/CUPTI/include))
CUPTI_DIRECTORY ?= $(patsubst %/,%,$(dir $(firstword $(wildcard $(CUDA_HOME)/lib64/libcupti.so* \
    $(CUDA_HOME)/extras/CUPTI/lib64/libcupti.so*))))
ifeq ($(origin HAS_CUPTI),undefined)
HAS_CUPTI := $(call compiles,$(CUPTI_CFLAGS) -include nvtx3/nvToolsExtPayload.h,cupti.h,CUPTI_API_VERSION >= 130000)
endif

DEVICE_CFLAGS = -DHAS_OPENCL=$(if $(HAS_OPENCL),1,0) -DHAS_CUPTI=$(if $(HAS_CUPTI),1,0)
$(BUILD)/obj/epik/devices/%.o: PART_CFLAGS += $(DEVICE_CFLAGS)
$(BUILD)/obj/epik/opencl/%.o: PART_CFLAGS += $(OPENCL_CFLAGS)
CUDA_ADAPTER_CFLAGS = $(CUPTI_CFLAGS) -DCUPTI_DIRECTORY='"$(CUPTI_DIRECTORY)"'
$(BUILD)/obj/epik/cuda/%.o $(BUILD)/obj/gen/cuda/%.o: PART_CFLAGS += $(CUDA_ADAPTER_CFLAGS)
TIDY_CFLAGS += $(DEVICE_CFLAGS) $(OPENCL_CFLAGS) $(CUDA_ADAPTER_CFLAGS)

OPENCL_LAYER := $(BUILD)/lib/tarry/libtarry-opencl.so
CUDA_ADAPTER := $(BUILD)/lib/tarry/libtarry-cuda.so
PRODUCTS += $(if $(HAS_OPENCL),$(OPENCL_LAYER)) $(if $(HAS_CUPTI),$(CUDA_ADAPTER))

$(BUILD)/gen/cuda/calls.c: epik/cuda/callbacks.py
	$(call announce,GEN)
	$(Q)echo '$(HASH)include <cupti.h>' | $(CC) $(CPPFLAGS) $(CUPTI_CFLAGS) -E -P -x c - | $(PYTHON) -B $< >$@

# Never unloaded, as callbacks and exit handlers point into them.
$(OPENCL_LAYER) $(CUDA_ADAPTER): private PART_LIBS = -Wl,-z,nodelete,-rpath,'$$ORIGIN/..' -pthread -ldl
$(OPENCL_LAYER): $(call objects,epik/opencl)
$(CUDA_ADAPTER): $(call objects,epik/cuda) $(BUILD)/obj/gen/cuda/calls.o $(COMMON)
$(OPENCL_LAYER) $(CUDA_ADAPTER): $(BUILD)/lib/libtarry.so
	$(link_library)

# Measures CUDA programs on a GPU, and fails without one.
.PHONY: check-gpu
check-gpu: all
	TARRY_BUILD=$(BUILD) TARRY_NEEDS_GPU=1 CUDA_HOME=$(CUDA_HOME) $(TEST_PYTHON) -m pytest tests/devices/test_cuda_gpu.py -k live
