#!/bin/sh
# The cross compiler, under the name of the link that leads here. The arm64 libraries lie in ../root, seen from the link.
root=$(realpath "$(dirname "$0")/../root")
libraries=$root/usr/lib/aarch64-linux-gnu
case ${0##*/} in
gcc | mpicc) compiler=aarch64-linux-gnu-gcc ;;
g++ | mpicxx) compiler=aarch64-linux-gnu-g++ ;;
*) compiler="/usr/bin/${0##*/} --target=aarch64-linux-gnu -Qunused-arguments" ;;
esac
case ${0##*/} in
mpi*) set -- -I"$libraries/openmpi/include" "$@" -L"$libraries/openmpi/lib" -lmpi ;;
esac
# Return addresses are signed everywhere, as some distributions have it by default.
exec $compiler --sysroot="$root" -mbranch-protection=standard -L"$libraries" \
    -Wl,-rpath-link,"$libraries:$root/lib/aarch64-linux-gnu" "$@"
