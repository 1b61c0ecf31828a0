#!/bin/bash
# Usage: run.sh [SECONDS [PARSER...]]
#
# Fuzzes each parser for that long, as many at once as there are cores. tests/run.sh --fuzz builds first.
set -euo pipefail
cd "$(dirname "$0")/../../build-fuzz"

fuzz() {
    local seconds=$1 parser=$2
    mkdir -p "corpus/$parser" findings
    if bin/fuzz-parser "--$parser" "corpus/$parser" -max_total_time="$seconds" -max_len=16384 -timeout=20 \
        -artifact_prefix="findings/$parser-" &>"$parser.log"; then
        echo "$parser: $(grep -a '^Done' "$parser.log"), no finding"
    else
        echo "$parser: FAILED. See $PWD/$parser.log."
        return 1
    fi
}
export -f fuzz

if [[ ! ${1-600} =~ ^[1-9][0-9]*$ ]]; then
    echo "The time for each parser is a number of seconds, not \"$1\"." >&2
    exit 2
fi
mapfile -t parsers < <(bin/fuzz-parser)
if (($# > 1)); then
    parsers=("${@:2}")
fi
printf '%s\n' "${parsers[@]}" | xargs --max-procs="$(nproc)" --max-args=1 bash -c 'fuzz "$@"' fuzz "${1-600}"
