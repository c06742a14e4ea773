# The adapters for OpenMP and POSIX threads, and their part of the converter.

THREADS := $(BUILD)/lib/libtarry-threads.so
PRODUCTS += $(THREADS)
CONVERTER_PARTS += convert/threads

# Without LLVM's omp-tools.h for OpenMP 5.1, programs on its runtime are measured without their OpenMP constructs.
ifndef OMPT_INCLUDE
OMPT_INCLUDE := $(dir $(lastword $(wildcard /usr/lib*/clang/*/include/omp-tools.h \
    /usr/lib/llvm-*/lib/clang/*/include/omp-tools.h /usr/include/omp-tools.h)))
endif
THREADS_PARTS := opari opari/gomp opari/pomp2 \
    $(if $(call compiles,-idirafter $(or $(OMPT_INCLUDE),.),omp-tools.h,ompt_callback_masked),opari/ompt)
THREADS_VERSIONS := opari/versions.map $(wildcard $(RECORDER_ARCH)/glibc_versions.map)

$(BUILD)/obj/opari/%.o: PART_CFLAGS += -fno-semantic-interposition
$(BUILD)/obj/opari/ompt/%.o: PART_CFLAGS += -idirafter $(OMPT_INCLUDE)

$(THREADS): private PART_LIBS = $(THREADS_VERSIONS:%=-Xlinker --version-script=%) -Wl,-z,nodelete -pthread -ldl
$(THREADS): $(call objects,$(THREADS_PARTS)) $(COMMON) $(BUILD)/lib/libtarry.so $(THREADS_VERSIONS)
	$(link_library)

TEST_PROGRAMS += $(BUILD)/tests/records
$(BUILD)/tests/records: private PART_LIBS = -fopenmp $(OTF2_LIBS) -ldl -lrt -lm
$(BUILD)/tests/records: $(BUILD)/obj/tests/threads/records.o $(call objects,pearl pearl/load pearl/match pearl/edges) $(COMMON)
	$(link_program)

# The recorder under ThreadSanitizer, for tests/threads/test_thread_races.py.
.PHONY: tsan-build
tsan-build:
	$(MAKE) BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread -Wno-tsan' $(BUILD)/tsan/lib/libtarry-threads.so
test-programs: tsan-build
# These are called before the sanitizer is ready.
$(BUILD)/obj/epik/interposers/%.o $(BUILD)/obj/common/linkage.o: override CFLAGS += -fno-sanitize=thread
