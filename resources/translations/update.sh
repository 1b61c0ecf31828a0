#!/bin/bash
# Usage: update.sh [FILE...]
#
# Brings catalogues up to date with the source: by default, all that are here. To begin a language,
# name a new one, such as resources/translations/core-shield_de.ts. English holds only the plurals.
set -euo pipefail
shopt -s globstar
root=$(realpath "$(dirname "$0")/../..")
PATH=/usr/lib/qt6/bin:$PATH

(($# > 0)) || set -- "$root"/resources/translations/*.ts
for catalogue; do
    options=(-silent -no-obsolete -locations none -tr-function-alias 'QT_TRANSLATE_NOOP+=CORE_SHIELD_TEXT')
    if [[ $catalogue == *_en.ts ]]; then
        options+=(-pluralonly)
    fi
    lupdate "${options[@]}" -I "$root" "$root"/{base,client,dbus,gui,model,recording,system,tools}/**/*.{cpp,h} -ts "$catalogue"
done
