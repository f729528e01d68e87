#!/bin/bash
# Builds each libFuzzer target of this folder with ASan and UBSan, and runs it from a fixed seed.
# For a long run: WEFT_FUZZ_SECONDS=1200 WEFT_CHECKS=NAME test/fuzz/run.sh
# Stage: fuzz
# Packages: clang libclang-rt-dev
source "$(dirname "$0")/../check.sh"
source "$top/contrib/common.sh"
require clang
build=${WEFT_BUILD:?}-fuzz
limit=(-runs=50000 -max_total_time=15 -len_control=20 -seed=1)
[[ -z ${WEFT_FUZZ_SECONDS-} ]] || limit=("-max_total_time=$WEFT_FUZZ_SECONDS")

# Targets link the libraries' objects, and so reach what those hide.
fuzz() {
    local target=$top/test/fuzz/$1 seeds=()
    [[ ! -d $target.seeds ]] || seeds=("$target.seeds")
    clang -O1 -g -std=gnu11 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
        -I"$top/src" -I"$top/test" -include "$build/config.h" -D_GNU_SOURCE -DWEFT_BUILD \
        "$target.c" "${objects[@]}" -lnuma -o "$build/$1" && mkdir "corpus-$1" &&
        "$build/$1" "${limit[@]}" -timeout=60 -close_fd_mask=3 -malloc_limit_mb=5000 \
            -artifact_prefix="$build/$1-" "corpus-$1" "${seeds[@]}" 2>&1 | tee "$build/$1.log"
}

configure_in "$build" CC=clang CFLAGS='-O1 -g' --enable-assertions \
    --enable-sanitizer=fuzzer-no-link,address,undefined &&
    build_in "$build" libucp.la libuct_rdma.la libuct_dgram.la || exit
mapfile -t objects < <(find "$build"/src/uc[stp] -path '*/.libs/*.o')
for target in "$top"/test/fuzz/*.c; do
    name=$(basename "$target" .c)
    check "$name" fuzz "$name"
done
finish
