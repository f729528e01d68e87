#!/bin/bash
# The ring and its sleep handshakes under weak memory ordering, and the shared queue with a writer
# that stops. Each check is also run with an ordering or a rule broken, and must then find the fault.
# Stage: tsan
# Packages: spin
source "$(dirname "$0")/../check.sh"
require spin gcc

# Usage: ring_races [OPTION...]. Prints whether ThreadSanitizer found a race.
ring_races() {
    gcc -O1 -g -fsanitize=thread -I"$top/src" "$@" "$top/test/shm/ring_threads.c" \
        "$top/src/ucs/arch/copy.c" -o ring || return
    TSAN_OPTIONS=halt_on_error=1 timeout 120 setarch -R ./ring >report 2>&1 && echo no && return
    grep -q 'data race' report && echo yes
}

# Usage: errors MODEL OPTION DEFINE... Prints how many the search of every interleaving stopped at.
errors() {
    spin "${@:3}" -a "$top/test/shm/$1.pml" && gcc -w -DSAFETY pan.c -o pan &&
        ./pan -w20 "$2" | sed -n 's/.*errors: //p'
}
deadlocks() { errors sleep -n -DUNFENCED="$1" -DROOM="$2"; }
losses() { errors queue -E -DFAULT="$1" -DWRITERS="$2"; }

check "the ring has no race" prints no ring_races
check "it would with a relaxed tail" prints yes ring_races -DRETURN_ORDER=memory_order_relaxed
for room in 1 2; do
    check "no wake-up is lost, with room for $room" prints 0 deadlocks 0 "$room"
done
for fence in 1 2 3 4; do
    check "one would be without fence $fence" prints 1 deadlocks "$fence" 1
done
check "a stopped writer holds up no other" prints 0 losses 0 2
check "order holds as a ring comes and goes" prints 0 losses 0 1
for fault in 1 2 3 4 5 6; do
    check "a message would be lost without rule $fault" prints 1 losses "$fault" $((fault == 3 ? 1 : 2))
done
finish
