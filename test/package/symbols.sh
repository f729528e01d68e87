#!/bin/bash
# The export lists are current and in force, and a test program calls every function of libucp.
source "$(dirname "$0")/../check.sh"

exports_are_listed() {
    local layer
    for layer in ucs ucm uct ucp; do
        nm -D --defined-only "$WEFT_PREFIX/lib/lib$layer.so.0" | awk '{ print $3 }' |
            LC_ALL=C sort | diff "$top/src/$layer/lib$layer.sym" - || return
    done
}

nm -D --defined-only "$WEFT_PREFIX/lib/libucp.so.0" | awk '$2 == "T" { print $3 }' | sort >exported
find "${WEFT_BUILD:?}/test" -name '*.o' -exec nm -u {} + | awk '{ print $2 }' | sort -u >called

check "the export lists are current" "$top/contrib/exports" --check
check "the libraries export what is listed" exports_are_listed
check "a test calls each of the $(wc -l <exported)" prints '' comm -23 exported called
finish
