#!/bin/bash
set -euo pipefail
umask 022
source=$(realpath "$(dirname "$0")/..")
# shellcheck source=packaging/packages.sh
source "$source/packaging/packages.sh"

usage() {
    cat <<TEXT
Usage: packaging/build-package.sh [--without-window] [FOLDER]

Builds Core Shield's Debian packages in FOLDER (default: build/package). It needs root only to install
the packages that the build lacks.

  --without-window  build only core-shield-cli, which needs no Qt
TEXT
}

needed=("${product_packages[@]}")
profiles=()
if [[ ${1-} == --without-window ]]; then
    needed=("${core_packages[@]}")
    profiles=(--build-profiles=pkg.core-shield.nowindow)
    shift
fi
if [[ ${1-} == -h || ${1-} == --help ]]; then
    usage
    exit
elif [[ $# -gt 1 || ${1-} == -* ]]; then
    usage >&2
    exit 2
fi
folder=$(realpath -m "${1:-$source/build/package}")
tree=$folder/core-shield
if [[ $source/ == "$(realpath -m "$tree")"/* || ($folder/ == "$source"/* && $folder != "$source"/build*) ]]; then
    echo "Building in $folder would change the source. Name another folder, such as build/package." >&2
    exit 2
fi
install_packages "${needed[@]}" "${packaging_packages[@]}"

# dpkg wants debian/ at the top of the source, and writes there. So it gets a copy, in which the
# objects also stay for the next build.
mkdir -p "$tree"
parts=()
for part in "$source"/*; do
    if [[ ${part##*/} != @(build*|tests) ]]; then
        parts+=("$part")
    fi
done
rm -rf "${parts[@]/#"$source"/"$tree"}" "$tree/debian" "$folder"/core-shield*.{deb,buildinfo,changes}
cp -R --preserve=timestamps "${parts[@]}" "$source/packaging/debian" "$tree/"

echo "Building in $folder, which takes a few minutes the first time."
# Debugging symbols would make it much longer.
export DEB_BUILD_OPTIONS="noautodbgsym terse ${DEB_BUILD_OPTIONS-}" DEB_CXXFLAGS_APPEND=-g0
if ! (cd "$tree" && dpkg-buildpackage --build=binary --no-sign --no-pre-clean --check-builddeps "${profiles[@]}") \
    &>"$folder/build.log"; then
    tail -n 30 "$folder/build.log" | cut -c -300 >&2
    echo "The build failed. All its output is in $folder/build.log." >&2
    exit 1
fi
ls "$folder"/*.deb
