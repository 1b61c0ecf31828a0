#!/bin/bash
# Usage: released-package.sh FOLDER
#
# Leaves the last release's core-shield-cli in FOLDER, for the test of an upgrade. It is built once, into the cache.
set -euo pipefail
release=858ebda
source=$(realpath "$(dirname "$0")/../..")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/core-shield/release-$release-$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

if [[ ! -d $cache ]]; then
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    git -C "$source" archive "$release" | tar -x -C "$scratch"
    "$scratch/packaging/build-package.sh" --without-window "$scratch/packages"
    install -D -m 644 --target-directory="$cache" "$scratch"/packages/*.deb
fi
install -D -m 644 "$cache"/core-shield-cli_*.deb "$1/released.deb"
