#!/bin/bash
# Usage: package.sh FOLDER
#
# Builds the Debian packages from a clone of the last commit, outside the checkout, checks them, and leaves
# them in FOLDER.
set -euo pipefail
source=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "$1" >&2
    exit 1
}

rm -rf "$1"
git clone --quiet "file://$source" "$scratch/clone"
cd "$scratch/clone"
packaging/build-package.sh
[[ -z $(git status --porcelain) ]] || fail "The build left files in the source."
lintian --allow-root --fail-on error build/package/*.changes
for package in build/package/*.deb; do
    [[ $(dpkg-deb --contents "$package") != *' -> '* ]] || fail "$package has a link in place of a file."
done

needs=$(dpkg-deb --field build/package/core-shield-cli_*.deb Depends)
[[ $needs == *libbpf* && $needs != *qt* ]] || fail "core-shield-cli depends on: $needs"
install -D -m 644 --target-directory="$1" build/package/*.deb
"$source/tests/builds/released-package.sh" "$1"

packaging/build-package.sh --without-window
[[ $(echo build/package/*.deb) != *core-shield_* ]] || fail "--without-window built the window."

# A machine with no Qt, whose first bpftool only fails, as Ubuntu's can.
install -D /bin/false "$scratch/bin/bpftool"
PATH=$scratch/bin:$PATH cmake -S . -B "$scratch/bare" --log-level=ERROR --no-warn-unused-cli \
    -DCORE_SHIELD_WINDOW=OFF -DBUILD_TESTING=OFF -DCMAKE_DISABLE_FIND_PACKAGE_Qt6=ON
cmake --build "$scratch/bare" --target coreshield_skeletons >/dev/null
