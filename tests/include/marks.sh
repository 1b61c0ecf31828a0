#!/bin/bash
# Usage: marks.sh C_COMPILER
#
# The header builds as plain C without a warning or a library, and counts only under a deadline.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

"$1" -std=gnu99 -Wall -Wextra -Wpedantic -Wconversion -Werror -I "$(dirname "$0")/../../include" \
    -o "$folder/loop" -x c - <<'C'
#include <core-shield/marks.h>
#include <stdio.h>

int main(void) {
    struct core_shield_loop* loop = core_shield_open("a name that is longer than there is room for it");
    core_shield_begin(loop);
    core_shield_end(loop);
    core_shield_begin_at(loop, core_shield_now() - 2000000000);
    core_shield_end(loop);
    return printf("%d %d %s", (int)loop->cycles, (int)loop->missed, loop->name) < 0;
}
C
[[ $("$folder/loop") == "0 0 a name that is longer than there is room fo" ]]
[[ $(CORE_SHIELD_DEADLINE_NS=1900000000 "$folder/loop") == "2 1 "* ]]
