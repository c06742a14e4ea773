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
