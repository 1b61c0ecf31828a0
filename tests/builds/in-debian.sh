#!/bin/bash
# Usage: in-debian.sh SUITE COMMAND...
#
# Runs a command at the top of the source, in a root of another Debian release. It needs root and mmdebstrap:
# tests/run.sh sees to both. The root stays in the cache, and has a build-dev of its own.
set -euo pipefail
source=$(realpath "$(dirname "$0")/../..")
suite=$1
root=${XDG_CACHE_HOME:-$HOME/.cache}/core-shield/root-$suite

bootstrap() {
    local mirror settings
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Component: main' | sed -n 1p)
    if [[ -z $mirror ]]; then
        echo "apt knows no Debian mirror. Run 'apt-get update' on a Debian machine." >&2
        exit 1
    fi
    settings=$(apt-config dump --no-empty Acquire::http Acquire::https Acquire::Check-Valid-Until Acquire::Check-Date)
    echo "Bootstrapping Debian $suite in $root"
    rm -rf "$root.partial"
    mkdir -p "$(dirname "$root")"
    mmdebstrap --quiet --variant=apt --aptopt=<(echo "$settings") "$suite" "$root.partial" "$mirror"
    # No package may start its service: the kernel is this machine's.
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root.partial/usr/sbin/policy-rc.d"
    mv "$root.partial" "$root"
}

# The mounts end with this process's namespace.
enter() {
    mount --bind "$root" "$root"
    mkdir -p "$root"/{source,build} "$source/build-dev"
    mount --bind -o ro "$source" "$root/source"
    mount --bind "$root/build" "$root/source/build-dev"
    mount -t proc -o ro proc "$root/proc"
    mount -t sysfs -o ro sysfs "$root/sys"
    mount --rbind /dev "$root/dev"
    cp /etc/resolv.conf /etc/hosts "$root/etc/"
    exec env -u XDG_CACHE_HOME HOME=/root LC_ALL=C.UTF-8 PATH=/usr/sbin:/usr/bin \
        chroot "$root" env --chdir=/source "$@"
}

if [[ $2 == --enter ]]; then
    enter "${@:3}"
fi
if [[ ! -d $root ]]; then
    bootstrap
fi
exec unshare --mount "$0" "$suite" --enter "${@:2}"
