#!/bin/sh
# Unpacks Debian's arm64 packages, with all that they depend on, into a directory. Apt runs with state directories of
# its own, and no package script runs, so the system stays as it is.
#
#   root.sh DIRECTORY ALONE PACKAGE...      ALONE is one more package, which comes without what it depends on
set -eu
mkdir -p "$1"
root=$(realpath "$1") alone=$2
shift 2
state=$root.apt
rm -rf "$root" "$state"
mkdir -p "$root" "$state/lists/partial" "$state/cache/archives/partial"
: >"$state/status"

# Read after the system's settings, whose hooks would clean or update the system's caches.
cat >"$state/apt.conf" <<END
#clear APT::Update;
#clear APT::Architectures;
APT::Architecture "arm64";
APT::Architectures { "arm64"; };
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Acquire::Retries "3";
Dir::State "$state";
Dir::State::Lists "$state/lists";
Dir::State::Status "$state/status";
Dir::Cache "$state/cache";
END
apt-get -qq -c "$state/apt.conf" update
apt-get -qq -c "$state/apt.conf" install --download-only --no-install-recommends "$@"
(cd "$state/cache/archives" && apt-get -qq -c "$state/apt.conf" download "$alone")
printf '%s\0' "$state"/cache/archives/*.deb | xargs -0 -P 2 -I PACKAGE dpkg-deb -x PACKAGE "$root"
rm -rf "$state"

# An absolute link would lead out of the root.
find "$root" -type l -lname '/*' | while IFS= read -r link; do
    ln -sfnr "$root$(readlink "$link")" "$link"
done

# The loader allocates from the rest of its last page. With 64 KB pages qemu 7.2 maps only the first 4 KB of that,
# unless the segment claims it all.
python3 - "$root/lib/ld-linux-aarch64.so.1" <<'END'
import struct
import sys

with open(sys.argv[1], "r+b") as loader:
    image = loader.read()
    (table,), (count,) = struct.unpack_from("<Q", image, 32), struct.unpack_from("<H", image, 56)
    last = max(at for at in range(table, table + 56 * count, 56) if struct.unpack_from("<I", image, at) == (1,))
    address, _, _, size = struct.unpack_from("<4Q", image, last + 16)
    loader.seek(last + 40)
    loader.write(struct.pack("<Q", size + -(address + size) % 65536))
END
