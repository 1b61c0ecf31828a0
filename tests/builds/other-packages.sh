#!/bin/bash
# Builds the RPM spec and the PKGBUILD with Debian's rpmbuild and makepkg, and checks that each has every file
# that a plain install has. It runs as root in a throw-away root: see tests/run.sh --debian-testing.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=packaging/packages.sh
source packaging/packages.sh
install_packages "${product_packages[@]}" build-essential git file rpm \
    makepkg pacman-package-manager libarchive-tools fakeroot zstd

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
name=core-shield-$(sed -n 's/^project(core-shield VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)
git -c safe.directory='*' archive --prefix="$name/" --output="$scratch/$name.tar.gz" HEAD
cp packaging/rpm/* packaging/arch/* "$scratch"
DESTDIR=$scratch/plain cmake --install build-dev >/dev/null
cd "$scratch"
chown -R nobody .

# Reads paths, and prints their last parts. Packages differ in where the helper goes, and compress the pages.
names() {
    sed -e '\,/$,d' -e 's,.*/,,' -e 's/\.gz$//' -e '/^\./d' -e '/^LICENSE$/d' | sort
}
find plain ! -type d | names >expected

# The dependencies have Fedora's and Arch's names, which nothing here can check. -O0 saves time.
unprivileged=(setpriv --reuid=nobody --regid=nogroup --clear-groups env HOME="$scratch")
"${unprivileged[@]}" rpmbuild -bb --quiet --nodeps --define "_sourcedir $scratch" --define 'optflags -O0' \
    --define '_build_id_links none' --define 'debug_package %{nil}' core-shield.spec >/dev/null
rpm --query --package --queryformat '[%{FILEMODES:perms} %{FILENAMES}\n]' rpmbuild/RPMS/*/*.rpm |
    grep -v ^d | names | diff expected -
rpm --query --package --requires rpmbuild/RPMS/*/core-shield-cli-*.rpm | awk '/Qt/ { exit 1 }'

printf 'source /etc/makepkg.conf\nCXXFLAGS=-O0\nOPTIONS+=(!debug !lto)\nPKGEXT=.pkg.tar\n' >makepkg.conf
"${unprivileged[@]}" makepkg --config makepkg.conf --nodeps >/dev/null
for package in *.pkg.tar; do
    tar --list --file "$package"
done | names | diff expected -
echo "Both recipes build, and have all $(wc -l <expected) files."
