#!/bin/bash
# What a rank holds after all-to-all among 128 on one host. Nothing here is timed.
# Stage: clients
source "$(dirname "$0")/../check.sh"

within_bounds() {
    local descriptors shared_kib
    (ulimit -n 64 && timeout 240 "$top/test/perf/dense" -n 128 "$WEFT_PREFIX") | tee table &&
        read -r _ _ descriptors shared_kib _ < <(tail -n 1 table) &&
        ((descriptors > 0 && descriptors <= 32 && shared_kib > 0 && shared_kib <= 2048))
}

check "32 descriptors and 2 MiB of shared memory a rank are enough" within_bounds
finish
