#!/bin/bash
# Usage: arm64.sh FOLDER
#
# Cross-compiles the product and the guest's programs for arm64, into FOLDER, with warnings as errors.
set -euo pipefail
source=$(realpath "$(dirname "$0")/../..")
root=$(cd "$source/tests/guest" && /usr/bin/python3 -B -m harness.arm64_root)

export PKG_CONFIG_SYSROOT_DIR=$root
export PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig:$root/usr/share/pkgconfig
cmake -S "$source" -B "$1" -G Ninja --log-level=WARNING -DCORE_SHIELD_WERROR=ON \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_SYSROOT="$root" \
    -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
    -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-L;$root" \
    -DQT_HOST_PATH=/usr -DQT_HOST_PATH_CMAKE_DIR=/usr/lib/x86_64-linux-gnu/cmake >/dev/null
cmake --build "$1" --parallel "$(nproc)" --target guest-programs
