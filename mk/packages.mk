# The Debian packages behind `make demo`, `make check`, `make check-sites`, `make check-aarch64` and .ci/run.
# Plain `make` installs nothing.

PACKAGES_demo := gcc libc6-dev pkg-config python3 libopenmpi-dev openmpi-bin libotf2-trace-dev libdw-dev \
    libiberty-dev libjansson-dev libexpat1-dev zlib1g-dev libpapi-dev python3-dev libomp-dev opencl-c-headers
# python3-otf2 imports python3-six without depending on it.
PACKAGES_check := $(PACKAGES_demo) g++ gfortran clang cmake ccache git iproute2 man-db strace tcl opari2 libpomp2-dev otf2-tools \
    libcmocka-dev libclang-rt-dev python3-pytest python3-pytest-xdist python3-otf2 python3-six \
    python3-mpi4py python3-numpy libmpich-dev mpich libmumps-seq-dev libpetsc-real3.18 llvm pocl-opencl-icd ocl-icd-opencl-dev
PACKAGES_sites := $(PACKAGES_check) slurm-wlm munge user-mode-linux nfs-kernel-server kmod bindfs fuse3
PACKAGES_aarch64 := $(PACKAGES_demo) python3-pytest python3-pytest-xdist python3-otf2 python3-six otf2-tools \
    g++-aarch64-linux-gnu qemu-user
PACKAGES_ci := $(sort $(PACKAGES_sites) $(PACKAGES_aarch64)) lammps lammps-examples eztrace hpcc time papi-tools \
    chromium chromium-driver python3-selenium clang-format clang-tidy flake8 mypy shellcheck eslint

.PHONY: packages-demo packages-check packages-sites packages-aarch64 packages-ci
packages-demo packages-check packages-sites packages-aarch64 packages-ci: packages-%:
	@sh mk/packages.sh $(PACKAGES_$*)
