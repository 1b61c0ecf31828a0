#!/bin/bash
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=packaging/packages.sh
source packaging/packages.sh

usage() {
    cat <<TEXT
Usage: tests/run.sh [--full | --sanitize | --debian13] [CTEST_OPTION...]
       tests/run.sh --demo | --shell [--kernel NAME] [--profile NAME]
       tests/run.sh --fuzz [SECONDS [PARSER...]]
       tests/run.sh --quick | --debian-testing | --soak | --screenshots
       tests/run.sh --benchmark [--rounds N] [PART...]

Installs what is missing, builds in build-dev/ with warnings as errors, and runs the linters, the
unit tests and the main job in a QEMU guest. This machine's kernel is never changed.

  --quick        run only the native tests that your change affects, unoptimised, in build-quick/
  --full         also run every other guest test, on every kernel, and the window on X11 and Wayland
  --sanitize     run the unit tests and the main job under ASan and UBSan
  --debian13     build and test in a Debian 13 root, with its kernel; it needs root
  --debian-testing
                 build, run the native tests, and build the RPM and Arch packages, in Debian testing; it needs root
  --demo         show protection at work in the guest
  --shell        open a root shell in the guest
  --fuzz         fuzz each parser, for ten minutes unless told otherwise
  --soak         keep the helper busy for 30 minutes in the guest, and watch it for growth
  --screenshots  take pictures of every page in the guest, and renew those of the manual
  --benchmark    measure Core Shield beside its peers; it needs root, and natively it only counts
TEXT
}

# build PRESET [PACKAGE...]
build() {
    install_packages "${product_packages[@]}" "${guest_packages[@]}" "${@:2}"
    # The guest's kernels come from apt's lists, which a new machine may not have yet.
    if [[ -z $(apt-cache depends linux-image-amd64 2>/dev/null) ]]; then
        as_root apt-get -qq update
    fi
    cmake --preset "$1" --log-level=WARNING >/dev/null
    cmake --build --preset "$1" --parallel "$(nproc)"
}

# run_tests PRESET [CTEST_OPTION...]
run_tests() {
    exec ctest --test-dir "build-$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"
}

renew_pictures() {
    local name pictures=build-dev/guest/6.12-workstation-pictures/screenshots
    tests/guest/boot.py --profile workstation --name pictures --test screenshots
    for name in overview-light core-dark interruptions-light intruders-light workloads-light lab-light lesson-light; do
        cp "$pictures/$name-1280.png" "docs/images/${name%-*}.png"
    done
    tests/guest/boot.py --profile kvm --name pictures --test test_vms.Vms.test_in_the_window
    cp build-dev/guest/6.12-kvm-pictures/window-hypervisor.png docs/images/hypervisor.png
    echo "All pictures are in $pictures."
}

case ${1-} in
-h | --help) usage ;;
--quick)
    build quick "${check_packages[@]}" "${quick_packages[@]}"
    echo "All native tests pass."
    ;;
--full)
    build dev "${check_packages[@]}" "${lint_packages[@]}" "${full_packages[@]}"
    run_tests dev "${@:2}"
    ;;
--sanitize)
    build sanitize "${check_packages[@]}"
    run_tests sanitize --label-exclude 'full|lint' "${@:2}"
    ;;
--debian13)
    install_packages mmdebstrap
    (($# > 1)) || set -- "$1" --label-exclude lint --tests-regex '^[^ag]|6\.12-(plain-(main|service|package)|hardware|kvm)'
    as_root tests/builds/in-debian.sh trixie tests/run.sh --full "${@:2}"
    ;;
--debian-testing)
    install_packages mmdebstrap
    as_root tests/builds/in-debian.sh testing tests/run.sh --native
    as_root tests/builds/in-debian.sh testing tests/builds/other-packages.sh
    ;;
--native) # For --debian-testing.
    install_packages "${product_packages[@]}" "${check_packages[@]}" python3 strace
    cmake --preset dev --log-level=WARNING >/dev/null
    cmake --build --preset dev --parallel "$(nproc)" -- -k 0
    run_tests dev --label-regex unit
    ;;
--demo | --shell)
    build dev
    exec tests/guest/boot.py "$@"
    ;;
--fuzz)
    build fuzz "${fuzz_packages[@]}"
    exec tests/fuzz/run.sh "${@:2}"
    ;;
--soak)
    build dev
    exec tests/guest/boot.py --name soak --test test_soak
    ;;
--screenshots)
    build dev
    renew_pictures
    ;;
--benchmark)
    build dev "${benchmark_packages[@]}"
    as_root tests/benchmarks/run.py "${@:2}"
    ;;
*)
    build dev "${check_packages[@]}" "${lint_packages[@]}"
    run_tests dev --label-exclude full "$@"
    ;;
esac
