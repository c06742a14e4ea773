# `make check-aarch64`: a cross build in $(BUILD)/aarch64, and tests of it under qemu. See tests/emulation.py.

CROSS := $(abspath $(BUILD))/aarch64
ARM64_PACKAGES := libc6-dev libgomp1 libstdc++6 libopenmpi3 libotf2-trace-dev libdw-dev libiberty-dev libjansson-dev \
    libexpat1-dev zlib1g-dev
CROSS_COMPILERS := $(addprefix $(CROSS)/compilers/,gcc g++ mpicc mpicxx clang clang++)
MAKE_CROSS = PKG_CONFIG_SYSROOT_DIR=$(CROSS)/root PKG_CONFIG_PATH= \
    PKG_CONFIG_LIBDIR=$(CROSS)/root/usr/lib/aarch64-linux-gnu/pkgconfig:$(CROSS)/root/usr/share/pkgconfig \
    $(MAKE) BUILD=$(BUILD)/aarch64 CC=$(CROSS)/compilers/gcc MPICC=$(CROSS)/compilers/mpicc MORE_MPICC= FOUND_MPICC= \
    CFLAGS='-O2 -g -Werror' PYTHON_CFLAGS= HAS_OPENCL= HAS_CUPTI= EMULATOR='qemu-aarch64 -L $(CROSS)/root'

# Open MPI's headers would bring a Fortran compiler along.
$(CROSS)/root/complete: tests/aarch64/root.sh
	sh $< $(@D) libopenmpi-dev $(ARM64_PACKAGES)
	touch $@

$(CROSS_COMPILERS):
	$(Q)mkdir -p $(@D) && ln -sfr tests/aarch64/compiler.sh $@

$(CROSS)/tests/libexec.so: tests/aarch64/exec.c $(CROSS)/root/complete | $(CROSS_COMPILERS)
	$(call announce,CC)
	$(Q)$(CROSS)/compilers/gcc -std=c17 -D_GNU_SOURCE $(WARNINGS) -O2 -shared -fPIC $< -o $@

.PHONY: aarch64-build check-aarch64
aarch64-build: $(CROSS)/root/complete $(CROSS_COMPILERS) $(CROSS)/tests/libexec.so
	+$(MAKE_CROSS) all

check-aarch64: packages-aarch64
	$(MAKE) all aarch64-build
	PYTHONPATH=tests:tests/mpi TARRY_BUILD=$(BUILD)/aarch64 $(TEST_PYTHON) -B -m pytest -n 2 \
	    -p emulation $(PYTEST_FLAGS)
