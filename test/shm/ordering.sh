#!/bin/bash
# The ring and its sleep handshakes under weak memory ordering. Each check is also run with an
# ordering weakened, and must then find the fault.
# Stage: tsan
# Packages: spin
source "$(dirname "$0")/../check.sh"
require spin gcc

# Usage: ring_races [OPTION...]. Prints whether ThreadSanitizer found a race.
ring_races() {
    gcc -O1 -g -fsanitize=thread -I"$top/src" "$@" "$top/test/shm/ring_threads.c" \
        "$top/src/ucs/sys/copy.c" -o ring || return
    TSAN_OPTIONS=halt_on_error=1 timeout 120 setarch -R ./ring >report 2>&1 && echo no && return
    grep -q 'data race' report && echo yes
}

# Usage: deadlocks UNFENCED ROOM. Prints how many the search of every interleaving stopped at.
deadlocks() {
    spin -DUNFENCED="$1" -DROOM="$2" -a "$top/test/shm/sleep.pml" && gcc -w -DSAFETY pan.c -o pan &&
        ./pan -w20 | sed -n 's/.*errors: //p'
}

check "the ring has no race" prints no ring_races
check "it would with a relaxed tail" prints yes ring_races -DRETURN_ORDER=memory_order_relaxed
for room in 1 2; do
    check "no wake-up is lost, with room for $room" prints 0 deadlocks 0 "$room"
done
for fence in 1 2 3 4; do
    check "one would be without fence $fence" prints 1 deadlocks "$fence" 1
done
finish
