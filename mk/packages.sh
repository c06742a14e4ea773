#!/bin/sh
# Installs those of the named Debian packages that are missing, as root or through sudo; or names them and fails.
set -eu

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed for you; doc/install.md lists what Tarry needs." >&2
    exit 0
fi

# A package may be there under another name that provides it.
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' | grep '^installed ' | tr ',\n' '  ')
missing=
for package; do
    case $installed in
    *" $package "*) ;;
    *) missing="$missing $package" ;;
    esac
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" = 0 ]; then
    as_root=
elif command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [ -t 0 ] &&
    sudo -p "Password of %u, to install$missing: " -v; }; }; then
    as_root=sudo
else
    echo "These Debian packages are missing:$missing" >&2
    echo "Have an administrator run: apt-get install --no-install-recommends$missing" >&2
    exit 1
fi

echo "Installing the missing Debian packages:$missing"
$as_root apt-get update -q || true # one dead source need not stop the others
# shellcheck disable=SC2086 # one word per package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -q -y --no-install-recommends $missing
