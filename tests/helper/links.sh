#!/bin/bash
# Usage: links.sh PROGRAM LIBRARY...
#
# Fails if the program has a function that one of the libraries defines. Inline ones belong to any.
set -euo pipefail

# functions FILE SYMBOL_TYPES. It fails if there are none.
functions() {
    nm --defined-only --demangle "$1" | sed -n "s/^[0-9a-f]* [$2] \(coreshield::\)/\1/p" | sort -u | grep .
}

linked=$(functions "$1" Tt) # Some linkers make them local.
for library in "${@:2}"; do
    defined=$(functions "$library" T)
    if comm -12 <(echo "$linked") <(echo "$defined") | grep .; then
        echo "$1 has these functions of $library." >&2
        exit 1
    fi
done
