# Tests, linters and benchmarks.
#
# tests/unit/test_NAME.c becomes $(BUILD)/tests/test_NAME, linked with common/ and cmocka. A part that needs
# more adds prerequisites and PART_LIBS to that target. Other programs that tests need go into TEST_PROGRAMS.

# The one that has Debian's pytest and mpi4py.
TEST_PYTHON ?= /usr/bin/python3

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
$(UNIT_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(COMMON)
	$(call announce,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter-out $(COMMON),$(filter %.a,$^)) $(COMMON) \
	    $(PART_LIBS) $(call package_libs,cmocka) -o $@

BENCH_PROGRAMS += $(BUILD)/bench/otf2_rewrite $(BUILD)/bench/generate_trace
TEST_PROGRAMS += $(BUILD)/bench/generate_trace
$(BUILD)/bench/%: PART_LIBS = $(OTF2_LIBS)
$(BUILD)/bench/%: $(BUILD)/obj/bench/programs/%.o $(COMMON)
	$(link_program)

.PHONY: check test-programs bench lint format tidy
test-programs: all $(UNIT_TESTS) $(TEST_PROGRAMS)

# Two workers for each of two cores, as many tests mostly sleep; see tests/lanes.py.
WORKERS ?= 4
check: packages-check
	$(MAKE) $(ALL_CORES) test-programs
	TARRY_BUILD=$(BUILD) $(TEST_PYTHON) -m pytest -n $(WORKERS) --ignore tests/sites --ignore tests/toolchains \
	    $(PYTEST_FLAGS)

# Against a real Slurm, NFS and FUSE, each in namespaces of its own. One at a time, as each rig wants both cores.
.PHONY: check-sites
check-sites: packages-sites
	$(MAKE) all
	TARRY_BUILD=$(BUILD) $(TEST_PYTHON) -m pytest tests/sites $(PYTEST_FLAGS)

# One Clang build under AddressSanitizer and UBSan serves the tests and the fuzzers.
SANITIZED := $(BUILD)/sanitized
MAKE_SANITIZED = $(MAKE) BUILD=$(SANITIZED) CC=clang \
    CFLAGS='-O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all'

.PHONY: check-sanitized fuzz
# Clang 14's LeakSanitizer takes the bytes before a dynamic TLS block for a header of glibc 2.19 if the block lies 16
# bytes into a page, and then crashes at exit. Leaks are still found without that interceptor.
check-sanitized fuzz: export LSAN_OPTIONS = intercept_tls_get_addr=0
check-sanitized:
	+$(MAKE_SANITIZED) $(patsubst $(BUILD)/%,$(SANITIZED)/%,$(UNIT_TESTS) $(filter $(BUILD)/include/%,$(PRODUCTS)) $(BUILD)/bin/scout $(BUILD)/bin/square $(BUILD)/bench/generate_trace) transports
	TARRY_BUILD=$(SANITIZED) $(TEST_PYTHON) -m pytest -n 2 -m 'not live' tests/test_units.py tests/analyzer tests/recorder/test_full_disk.py

FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 10
$(BUILD)/fuzz/%: private PART_LIBS = -fsanitize=fuzzer $(CONVERTER_LIBS) $(CUBE_LIBS) -lm
$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(CONVERTER) $(CUBE) $(COMMON)
	$(link_program)

fuzz:
	+$(MAKE_SANITIZED) $(addprefix $(SANITIZED)/fuzz/,$(FUZZERS))
	PYTHON=$(TEST_PYTHON) sh tests/fuzz/run.sh $(SANITIZED)/fuzz $(FUZZ_SECONDS) $(FUZZERS)

bench: all $(BENCH_PROGRAMS)
	TARRY_BUILD=$(BUILD) $(TEST_PYTHON) -B bench/run.py $(ROWS)

sources = $(shell git ls-files -co --exclude-standard $(1))
FILES ?= $(call sources,'*.c')
# How many states the path analysis may explore in one function; this default is Clang's own.
TIDY_STATES ?= 225000
TIDY_CFLAGS += $(MPI_INCLUDES) -fopenmp -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STATES)

format:
	$(Q)clang-format -i $(call sources,'*.[ch]' '*.cpp')

tidy_files = $(Q)printf '%s\n' $(1) | xargs -P 2 -I FILE clang-tidy --quiet FILE -- $(BASE_CFLAGS) $(2) -fno-caret-diagnostics

AARCH64_ONLY := epik/arch/aarch64/% tests/aarch64/scalable.c

tidy: $(GENERATED)
	$(call tidy_files,$(filter-out $(AARCH64_ONLY),$(FILES)),$(TIDY_CFLAGS))
	$(call tidy_files,$(filter $(AARCH64_ONLY),$(FILES)),--target=aarch64-linux-gnu -march=armv8-a+sve)

# A part with a linter of its own adds that target to LINTERS.
lint: tidy $(LINTERS)
	$(Q)clang-format --dry-run --Werror $(call sources,'*.[ch]' '*.cpp')
	flake8
	mypy --strict --scripts-are-modules $(call sources,'*.py' ':!tests/')
	shellcheck .ci/run $(call sources,'*.sh' '*.bash')
