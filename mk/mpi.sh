#!/bin/sh
# Asks an MPI's compiler wrapper about its library. Prints nothing, and fails, if the wrapper does not work.
#
#   mpi.sh name CC MPICC...          the directory of its build, such as openmpi-4.1.4
#   mpi.sh include CC MPICC...       the directory of its mpi.h
#   mpi.sh defines CC MPICC...       the -D options by which it configures that header
#   mpi.sh description CC MPICC...   its family, soname, number of calls and path, for common/mpi_builds.c
set -eu
question=$1 cc=$2
shift 2
export LC_ALL=C

# A packaged wrapper may name a compiler that is not installed.
if ! echo | "$@" -E -x c - >/dev/null 2>&1; then
    export OMPI_CC="$cc" MPICH_CC="$cc" I_MPI_CC="$cc"
fi

preprocess() {
    printf '#include <mpi.h>\n' | "$@" -E -x c - 2>/dev/null
}

name() {
    preprocess "$@" -dM | awk '
        { gsub(/"/, "", $3); macro[$2] = $3 }
        END {
            if ("MPI_ABI_VERSION" in macro && !("MPICH_VERSION" in macro || "OPEN_MPI" in macro))
                name = "other-abi-" macro["MPI_ABI_VERSION"]
            else if ("OPEN_MPI" in macro)
                name = "openmpi-" macro["OMPI_MAJOR_VERSION"] "." macro["OMPI_MINOR_VERSION"] "." macro["OMPI_RELEASE_VERSION"]
            else if ("MPICH_VERSION" in macro)
                name = "mpich-" macro["MPICH_VERSION"]
            else if ("MPI_VERSION" in macro)
                name = "other-" macro["MPI_VERSION"] "." macro["MPI_SUBVERSION"]
            gsub(/[^A-Za-z0-9.-]/, "", name)
            if (!name) exit 1
            print name
        }'
}

include() {
    preprocess "$@" | sed -n 's|^# [0-9]* "\(.*\)/mpi\.h".*|\1|p' | head -n 1 | grep .
}

# One mpi.h may serve two ABIs: MPICH's mpicc_abi chooses the standard one by a macro.
defines() {
    preprocess "$@" -dD | awk '
        /^# [0-9]+ "/ { is_option = /"<command.line>"/ }
        is_option && $1 == "#define" && $2 ~ /MPI/ && NF == 3 { printf "-D%s=%s ", $2, $3 }'
}

description() {
    # shellcheck disable=SC2046,SC2086 # lists of words
    if seen=$(name $cc -isystem "$(include "$@")" $(defines "$@")) && [ "$seen" != "$(name "$@")" ]; then
        echo "$*: its mpi.h describes $seen when $cc reads it, so the adapter would not fit" >&2
        exit 1
    fi
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    echo 'int PMPI_Finalize(void); int main(void) { return PMPI_Finalize(); }' >"$work/probe.c"
    library=$("$@" "$work/probe.c" -o "$work/probe" -Wl,-y,PMPI_Finalize 2>&1 |
        sed -n 's/: \(shared \)\{0,1\}definition of PMPI_Finalize$//p' | sed 's/^[^ ]*: //' | head -n 1)
    soname=$(objdump -p "$library" 2>/dev/null | awk '$1 == "SONAME" { print $2 }')
    if [ -z "$soname" ]; then
        echo "$*: links no shared MPI library" >&2
        exit 1
    fi
    # A library of the standard ABI is known by its soname alone, whoever made it.
    objdump -T "$library" | awk -v soname="$soname" '
        /\*UND\*/ { next }
        $NF ~ /^PMPIX?_/ { calls++ }
        $NF == "ompi_mpi_comm_world" { family = "openmpi" }
        $NF == "MPIR_Dup_fn" && !family { family = "mpich" }
        END { printf "%s %s %d ", family && soname !~ /^libmpi_abi\./ ? family : "other", soname, calls }'
    # By its soname, which outlasts an update of the library.
    echo "$(dirname "$(readlink -f "$library")")/$soname"
}

case $question in
name) name "$@" ;;
include) include "$@" ;;
defines) defines "$@" ;;
description) description "$@" ;;
*) exit 2 ;;
esac
