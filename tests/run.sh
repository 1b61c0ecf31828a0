#!/bin/bash
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=packaging/packages.sh
source packaging/packages.sh

usage() {
    cat <<TEXT
Usage: tests/run.sh [--full] [CTEST_OPTION...]
       tests/run.sh --demo | --shell [--kernel 6.1|6.12] [--profile NAME]
       tests/run.sh --screenshots
       tests/run.sh --benchmark [--rounds N] [PART...]

Installs what is missing, builds in build-dev/ with warnings as errors, and runs the linters, the
unit tests and the main job in a QEMU guest. This machine's kernel is never changed.

  --full         also run every other guest test, on every kernel, and the window on X11 and Wayland
  --demo         show protection at work in the guest
  --shell        open a root shell in the guest
  --screenshots  take pictures of every page in the guest, and renew those of the manual
  --benchmark    measure Core Shield beside its peers; it needs root, and natively it only counts
TEXT
}

mode=tests
extra_packages=("${lint_packages[@]}")
selection=(--label-exclude full)
case ${1-} in
-h | --help)
    usage
    exit
    ;;
--full)
    selection=()
    extra_packages+=("${display_packages[@]}")
    shift
    ;;
--demo | --shell) mode=guest ;;
--screenshots) mode=screenshots ;;
--benchmark) mode=benchmark ;;
esac

if [[ $mode == benchmark ]]; then
    extra_packages=("${benchmark_packages[@]}")
elif [[ $mode != tests ]]; then
    extra_packages=()
fi
install_packages "${product_packages[@]}" "${guest_packages[@]}" "${extra_packages[@]}"
# The guest's kernels come from apt's lists, which a new machine may not have yet.
if [[ -z $(apt-cache depends linux-image-6.12-amd64 2>/dev/null) ]]; then
    as_root apt-get -qq update
fi

cmake --preset dev --log-level=WARNING >/dev/null
cmake --build --preset dev --parallel "$(nproc)"

if [[ $mode == guest ]]; then
    exec tests/guest/boot.py "$@"
fi
if [[ $mode == benchmark ]]; then
    as_root tests/benchmarks/run.py "${@:2}"
    exit
fi
if [[ $mode == screenshots ]]; then
    tests/guest/boot.py --profile workstation --name pictures --test screenshots
    pictures=build-dev/guest/6.12-workstation-pictures/screenshots
    for name in overview-light core-dark interruptions-light intruders-light workloads-light lab-light; do
        cp "$pictures/$name-1280.png" "docs/images/${name%-*}.png"
    done
    tests/guest/boot.py --profile kvm --name pictures --test test_vms.Vms.test_in_the_window
    cp build-dev/guest/6.12-kvm-pictures/window-hypervisor.png docs/images/hypervisor.png
    echo "All pictures are in $pictures."
    exit
fi
exec ctest --test-dir build-dev --parallel "$(nproc)" --output-on-failure --no-tests=error \
    "${selection[@]}" "$@"
