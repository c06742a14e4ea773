#!/bin/sh
# Usage: run.sh DIRECTORY SECONDS FUZZER... Runs each from its seeds; a finding is left in DIRECTORY.
set -eu
sources=$(cd "$(dirname "$0")" && pwd)
programs=$(cd "$1" && pwd)
seconds=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

for name; do
    mkdir "$name"
    if [ -f "$sources/${name}_seeds.py" ]; then "$PYTHON" -B "$sources/${name}_seeds.py" "$name"; fi
    dictionary=
    if [ -f "$sources/$name.dict" ]; then dictionary=-dict=$sources/$name.dict; fi
    "$programs/$name" -seed=1 -max_total_time="$seconds" -timeout=30 -close_fd_mask=2 -artifact_prefix="$programs/" \
        ${dictionary:+"$dictionary"} "$name" 2>log || { tail -n 60 log; exit 1; }
    echo "$name: $(tail -n 1 log)"
done
