#!/bin/bash
# Usage: arm64-ebpf.sh BUILD_FOLDER CLANG
#
# Compiles each eBPF program as on arm64, with that architecture's kernel headers.
set -euo pipefail
mapfile -t flags < <(grep -v -e __TARGET_ARCH_ "$1/bpf/compile_flags.txt")
headers=/usr/aarch64-linux-gnu/include
if [[ ! -d $headers/asm ]]; then
    echo "There are no headers in $headers. Install linux-libc-dev-arm64-cross." >&2
    exit 1
fi
for program in "$(dirname "$0")"/../../bpf/*.bpf.c; do
    "$2" -isystem $headers "${flags[@]}" -D__TARGET_ARCH_arm64 -Werror -c "$program" -o /dev/null
    echo "$(basename "$program") compiles"
done
