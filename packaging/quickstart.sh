#!/bin/bash
set -euo pipefail
self=$(realpath "$0")
cd "$(dirname "$self")/.."
# shellcheck source=packaging/packages.sh
source packaging/packages.sh
# shellcheck source=packaging/installation.sh
source packaging/installation.sh

build=build

usage() {
    cat <<TEXT
Usage: packaging/quickstart.sh [--shell | --uninstall]

Builds and installs Core Shield, and opens its window. With no display, it watches a spinner for ten
seconds in the terminal and saves a picture of the window. It never protects a core.

  --shell      open a shell in which core-shield and core-shieldctl work, even with no system bus
  --uninstall  release all cores, and remove Core Shield; the packages that it needed stay
TEXT
}

build_and_install() (
    umask 022 # sudo keeps a stricter one, and the bus and polkit could not read new folders.
    if has_apt; then
        printf 'This builds and installs the packages core-shield and core-shield-cli.\n'
        printf 'To remove them: packaging/quickstart.sh --uninstall\n\n'
        packaging/build-package.sh $build/package
        install_debs $build/package/*.deb
        return
    fi
    cat <<TEXT
This installs Core Shield under /usr/local, and one policy file each in /usr/share/dbus-1/system.d
and /usr/share/polkit-1/actions. To remove them: packaging/quickstart.sh --uninstall

There is no apt here. docs/start/installing.md lists the packages that must be installed already.
Building in $build/, which takes a few minutes the first time.
TEXT
    CMAKE_GENERATOR=Ninja cmake -S . -B $build -DBUILD_TESTING=OFF --log-level=WARNING >/dev/null
    cmake --build $build --parallel "$(nproc)" | awk '!/^\[/ && !/no work to do/'
    install_plainly $build
)

# Runs a command where it can reach the helper.
with_bus() {
    if has_system_bus; then
        "$@"
        return
    fi
    echo "No system bus is running, so a private one is started until this ends."
    # sudo would drop what a window needs to find its display.
    local name kept=()
    for name in DISPLAY XAUTHORITY WAYLAND_DISPLAY XDG_RUNTIME_DIR PATH; do
        if [[ -v $name ]]; then
            kept+=("$name=${!name}")
        fi
    done
    as_root packaging/private-bus.sh env "${kept[@]}" "$@"
}

# Runs as root: outside a desktop session, watching would take a password for each program.
watch_spinner() {
    local picture=$1 allowed cpu
    allowed=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
    cpu=${allowed##*[,-]}
    core-shieldctl spin --cpus "$cpu" --duration 60 &
    spinner=$!
    trap 'kill $spinner' EXIT
    QT_QPA_PLATFORM=offscreen QT_LOGGING_RULES=default.warning=false \
        core-shield --cpus "$cpu" --workload $spinner --screenshot "$picture" &
    local window=$!
    echo
    core-shieldctl monitor --cpus "$cpu" --workload $spinner --duration 10
    wait $window
    chown --reference=$build "$picture"
}

headless_tour() {
    local picture=$PWD/$build/core-shield.png
    if has_system_bus; then
        as_root "$self" --watch-spinner "$picture"
    else
        echo "No system bus is running, so a private one is started until this ends."
        as_root env -u SUDO_UID packaging/private-bus.sh "$self" --watch-spinner "$picture"
    fi
    cat <<TEXT

A picture of the window is in $picture
No core was protected. To see protection at work, in a throw-away virtual machine:

  tests/run.sh --demo
TEXT
}

export PATH=$PATH:/usr/local/bin
case ${1-} in
"")
    build_and_install
    if [[ -z ${DISPLAY-}${WAYLAND_DISPLAY-} ]]; then
        headless_tour
    elif has_system_bus || ((EUID == 0)); then
        with_bus core-shield
    else
        echo "When the window needs a password, this terminal asks for it. Start with Unlock."
        # shellcheck disable=SC2016
        with_bus sh -c 'pkttyagent --process $$ & exec core-shield'
    fi
    ;;
--shell)
    build_and_install
    echo "Try: core-shieldctl monitor --cpus 0. Leave with: exit"
    with_bus "${SHELL:-bash}"
    ;;
--uninstall) uninstall ;;
--watch-spinner) watch_spinner "$2" ;; # For headless_tour.
-h | --help) usage ;;
*)
    usage >&2
    exit 2
    ;;
esac
