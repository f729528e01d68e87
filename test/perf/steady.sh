#!/bin/bash
# The steady small-message path over shared memory: no system call, no allocation, and a bounded
# number of instructions, which does not grow with the depth of a queue or the number of endpoints.
# Workers of one context share no line that they write. Nothing here is timed.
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
        ! grep -E '^fn=.*\b(malloc|calloc|realloc|free|(posix_)?memalign|aligned_alloc)$' profile
}

# instructions [depth|endpoints|stored COUNT]: for one message.
instructions() {
    timeout 120 valgrind -q --tool=callgrind --fair-sched=yes --toggle-collect=measured \
        --compress-strings=no --callgrind-out-file=profile ./steady "$rounds" "$@" >&2 &&
        echo $(($(sed -n 's/^totals: //p' profile) / (2 * rounds)))
}

stays_flat() {
    local few many
    few=$(instructions "$1" 100) && many=$(instructions "$1" 10000) &&
        echo "$few instructions at 100, $many at 10000" && ((few > 0 && many <= few * 5 / 4))
}

# Prints the cache lines that one thread of apart.c writes and the other uses, from a trace of every
# load and store. A lock that both take would be such a line.
shared_lines() {
    timeout 200 valgrind -q --tool=lackey --trace-mem=yes --trace-sched=yes --log-fd=1 ./apart |
        awk -F '[ ,]+' '
            /^marker / { marker = $2 }
            /acquired lock/ { thread = $2 }
            !marker || !/^ [LSM] / { next }
            $3 == marker { phase++; measured = thread; next }
            phase % 2 && thread == measured {
                digit = index("0123456789abcdef", substr($3, length($3) - 1, 1)) - 1
                line = substr($3, 1, length($3) - 2) ":" int(digit / 4)
                used[line] += !seen[line, phase]++
                written[line] += $2 != "L"
            }
            END { for (line in used) if (used[line] == 2 && written[line]) print line
                  exit phase != 4 }'
}

for program in steady apart; do
    gcc -O2 -I"$WEFT_PREFIX/include" "$top/test/perf/$program.c" -L"$WEFT_PREFIX/lib" -lucp \
        -o "$program" || exit
done
check "two threads' workers share no written line" prints '' shared_lines
check "the cost is flat with depth" stays_flat depth
check "the cost is flat with endpoints" stays_flat endpoints
instructions stored 5000 >/dev/null || exit
check "no allocation for messages that come early" allocates_nothing
each=$(instructions) || exit
check "no system call" makes_no_system_call
UCX_TLS=all UCX_NET_DEVICES=lo check "no system call with every transport open" makes_no_system_call
check "no allocation" allocates_nothing
stand_in=${WEFT_BUILD-}/test/cuda/.libs
if [[ -e $stand_in/libcuda.so.1 ]]; then
    with_driver=$(LD_LIBRARY_PATH+=:$stand_in UCX_TLS=sm,cuda instructions)
    check "no more on a host with a GPU's driver" test "$with_driver" = "$each"
else
    skip "the stand-in for a GPU's driver is not built"
fi
if [[ $(uname -m) == x86_64 ]]; then
    check "$each instructions a message, of $budget" test $((each > 0 && each <= budget)) = 1
else
    skip "the budget of instructions is for x86-64"
fi
finish
