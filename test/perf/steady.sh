#!/bin/bash
# The steady small-message path over shared memory: no system call, no allocation, and a bounded
# number of instructions, which does not grow with the depth of a queue. Nothing here is timed.
# Packages: valgrind strace
source "$(dirname "$0")/../check.sh"
require valgrind strace
export UCX_TLS=sm LD_LIBRARY_PATH=$WEFT_PREFIX/lib
rounds=20000
# For one message: posting its receive, sending, progress, and freeing the request.
budget=520

makes_no_system_call() {
    strace -o calls ./steady "$rounds" && sed -n '/^getppid/,/^getppid/p' calls | cut -d '(' -f 1 |
        sort | uniq -c | prints "2 getppid" xargs
}

allocates_nothing() {
    grep -q '^fn=.*ucp_tag_send_nbx' profile &&
        ! grep -E '^fn=.*\b(malloc|calloc|realloc|free|memalign|aligned_alloc)$' profile
}

# instructions [DEPTH]: for one message.
instructions() {
    timeout 120 valgrind -q --tool=callgrind --fair-sched=yes --toggle-collect=measured \
        --compress-strings=no --callgrind-out-file=profile ./steady "$rounds" "$@" >&2 &&
        echo $(($(sed -n 's/^totals: //p' profile) / (2 * rounds)))
}

gcc -O2 -I"$WEFT_PREFIX/include" "$top/test/perf/steady.c" -L"$WEFT_PREFIX/lib" -lucp -o steady &&
    shallow=$(instructions 100) && deep=$(instructions "$rounds") && each=$(instructions) || exit

check "$deep instructions at depth $rounds, $shallow at 100" \
    test $((shallow > 0 && deep <= shallow * 5 / 4)) = 1
check "no system call" makes_no_system_call
check "no allocation" allocates_nothing
if [[ $(uname -m) == x86_64 ]]; then
    check "$each instructions a message, of $budget" test $((each > 0 && each <= budget)) = 1
else
    skip "the budget of instructions is for x86-64"
fi
finish
