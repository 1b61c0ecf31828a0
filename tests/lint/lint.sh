#!/bin/bash
# Usage: lint.sh format|tidy|tidy-slow|shell|python|includes|manual|resources BUILD_FOLDER
set -euo pipefail
build=$(realpath "$2")
cd "$(dirname "$0")/../.."

folders=(base bpf cli client dbus gui helper include model packaging recording resources system tests tools .ci)

# Fails if there are none, so that no check passes for want of files.
files() {
    find "${folders[@]}" -type f \( "$@" \) | sort | grep .
}

case $1 in
format)
    files -name '*.cpp' -o -name '*.c' -o -name '*.h' | xargs clang-format-19 --dry-run --Werror
    ;;
tidy)
    files -name '*.bpf.c' | xargs clang-tidy-19 --quiet -p "$build/bpf"
    files -name '*.cpp' | xargs /usr/bin/python3 tests/lint/tidy.py "$build" usual
    ;;
tidy-slow)
    files -name '*.cpp' | xargs /usr/bin/python3 tests/lint/tidy.py "$build" slow
    ;;
shell)
    files -perm -u+x | xargs grep -lE '^#!/bin/(ba|busybox )?sh' | xargs shellcheck --external-sources
    files -name '*.bash' -o -name 'core-shield-cli.p*' -o -name '*.sh' ! -perm -u+x | xargs shellcheck
    ;;
python)
    files -name '*.py' | xargs flake8 --max-line-length 110
    ;;
includes | manual)
    /usr/bin/python3 "tests/lint/$1.py"
    ;;
resources)
    desktop-file-validate resources/*.desktop
    # The one finding that is let pass: the project has no home page to name.
    if appstreamcli validate --no-net --no-color resources/*.metainfo.xml | grep '^[EW]:' |
        grep -v url-homepage-missing; then
        exit 1
    fi
    ;;
*)
    echo "lint.sh: There is no check called $1." >&2
    exit 2
    ;;
esac
