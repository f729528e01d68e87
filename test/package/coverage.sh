#!/bin/bash
# Every function that libucp exports is called by a test program.
source "$(dirname "$0")/../check.sh"

nm -D --defined-only "$WEFT_PREFIX/lib/libucp.so.0" | awk '$2 == "T" { print $3 }' | sort >exported
find "${WEFT_BUILD:?}/test" -name '*.o' -exec nm -u {} + | awk '{ print $2 }' | sort -u >called

check "libucp exports its functions" grep -x ucp_init_version exported
check "a test calls each of the $(wc -l <exported)" prints '' comm -23 exported called
finish
