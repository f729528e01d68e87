#!/bin/bash
# ucx_info --attach, on processes that are stuck in each way or are busy; and the log's paths.
# Packages: jq iproute2
# shellcheck disable=SC2317 # The functions are called through check.
# shellcheck disable=SC2016 # The dollars are jq's.
# shellcheck source=helpers.sh
source "$(dirname "$0")/helpers.sh"
require jq
export LD_LIBRARY_PATH=$WEFT_PREFIX/lib UCX_TLS=sm
"${CC:-cc}" -I"$WEFT_PREFIX/include" "$here/stuck_linux.c" -L"$WEFT_PREFIX/lib" -lucp -o stuck || exit

# Usage: stuck WAY COMMAND...
# Runs a command while "$pid" is stuck in that way. The process must outlive it, and log nothing.
stuck() {
    local status=0
    : >stuck.log
    ./stuck "$1" >>stuck.log 2>&1 &
    pid=$!
    await ready stuck.log "$pid" && "${@:2}" || status=1
    kill -KILL "$pid" || status=1
    wait "$pid"
    prints ready cat stuck.log && return "$status"
}

# Usage: holds CONDITION...
# Each is true of the worker "near" in answer.json, where $far is the other.
holds() {
    local conditions
    printf -v conditions '(%s), ' "$@"
    grep -v 0x0000000000001 answer.json
    prints true jq -c '.workers[1] as $far | .workers[0] | ['"${conditions%, }] |
        if length == $# and all then true else . end" answer.json
}

# Usage: shows_all STATE TRANSPORT/DEVICE
shows_all() {
    ucx_info --attach "$pid" --json >answer.json && ucx_info --attach "$pid" >answer || return
    holds ".name == \"near\" and (.state | test(\"$1\")) and .complete and .maker == \"stuck\"" \
        '$far.name == "far \"\\??"' \
        '.peers | length == 1 and .[0].id == $far.id and .[0].same_host' \
        ".peers[0].paths[0] | .transport + \"/\" + .device == \"$2\" and .state == \"ready\"" \
        '.posted | length == 302 and (map(.tag) | unique | length) == 302' \
        '.posted | any(.tag == "0x0000000000000b00" and .mask == "0x000000000000ff00" and .bytes == 32)' \
        '.unexpected | map([.tag[17:], .bytes, .payload, .held]) == [["8", 64, "here", false],
            ["9", 1048576, "with its sender", false], ["a", 16, "here", true]]' \
        '.requests | any(.operation == "stream receive" and .bytes == 100)' \
        '.requests | any(.tag == "0x000000000000000c" and .waits_for == "the peer to receive it")' \
        '.requests | any(.tag == "0x000000000000000d" and (.waits_for | startswith("credit")))' \
        '.requests | any(.operation == "atomic" and (.waits_for | test("peer to answer")))' \
        '.requests | any(.operation == "flush") and (map(.handle) | unique | length) == length' \
        '$far.requests | any(.tag == "0x0000000000000009" and .protocol == "rendezvous")' \
        '$far.counters | map(.rendezvous_bytes) | add == 1048576' \
        '.posted | map(select(.bytes == 64))[0] as $old | map(select(.bytes == 32))[0] as $young |
            $old.age_max - $young.age_max > 0.25 and all(.age_min <= .age_max)' &&
        cat answer && grep -q "$2 ready" answer &&
        grep -q 'tag 0x0000000000000007, mask 0xffffffffffffffff, 64 bytes, age ' answer &&
        ! grep -iE 'SECRET|5345435245543432|3234544552434553' answer answer.json
}

descriptors() {
    find "/proc/$pid/fd" -mindepth 1 | wc -l
}

keeps_nothing() {
    local before
    before=$(descriptors)
    for _ in {1..20}; do
        ucx_info --attach "$pid" >/dev/null || return
    done
    (($(descriptors) == before)) && prints 1 grep -c "@weft-attach-$pid-" /proc/net/unix
}

reads_tags_as_told() {
    ucx_info --attach "$pid" --tags mpich | grep 'tag differs: a receive wants tag .* but what came has tag 8'
}

says_that_it_is_stopped() {
    kill -STOP "$pid"
    until grep -q '^State:.T' "/proc/$pid/status"; do sleep 0.02; done
    fails_with "is stopped" ucx_info --attach "$pid"
}

answers_once_it_has_a_descriptor() {
    local asker
    ucx_info --attach "$pid" >answer &
    asker=$!
    sleep 0.2
    prlimit --pid "$pid" --nofile=65: && wait "$asker" && grep 'Posted receives: 302' answer
}

# Usage: paths_logged LOG LINE...
paths_logged() {
    printf '%s\n' "${@:2}" | sort | diff - <(sed -n 's/.*INFO  *using //p' "$1" | sort)
}

# The server only receives, and both have two workers.
both_log() {
    UCX_LOG_LEVEL=info serve ucx_perftest &&
        UCX_LOG_LEVEL=info timeout 60 ucx_perftest 127.0.0.1 -p "$port" -t tag_bw -T 2 -n 20 -w 2 \
            "${@:2}" >client.log 2>&1 && wait "$server" &&
        paths_logged client.log "$1" && paths_logged server.log "$1"
}

logs_the_copier() {
    UCX_LOG_LEVEL=info timeout 60 ucx_verify -c 'op=tag size=8,1m' 2>&1 | tee log &&
        prints 2 grep -c 'using shm/memory for messages with peers on this host' log &&
        prints 2 grep -c 'using cma/memory for large transfers with peers on this host' log
}

# The server has a network, IPC and a /dev/shm of its own, so its shared memory cannot be reached.
fall_back() {
    local server
    ip link set lo up
    unshare --net --ipc sh -c 'echo ready && exec sleep 120' >holder.log &
    await ready holder.log $! &&
        ip link add near type veth peer name far netns $! &&
        ip address add 10.9.0.1/24 dev near && ip link set near up &&
        nsenter -n -t $! sh -c 'ip address add 10.9.0.2/24 dev far && ip link set far up' || return
    until ip link show near | grep 'state UP' && nsenter -n -t $! ip link show far | grep 'state UP'; do
        sleep 0.05
    done
    export UCX_LOG_LEVEL=info UCX_TLS=sm,tcp UCX_NET_DEVICES=all
    nsenter -n -i -t $! unshare --mount sh -c \
        'mount -t tmpfs tmpfs /dev/shm && exec timeout 60 ucx_perftest' >server.log 2>&1 &
    server=$!
    timeout 60 ucx_perftest 10.9.0.2 -t tag_bw -n 20 -w 2 >client.log 2>&1 && wait "$server" ||
        ! cat client.log server.log
}

logs_a_fall_back() {
    export -f fall_back await
    unshare --map-root-user --net bash -c 'trap "jobs -p | xargs -r kill" EXIT; fall_back' &&
        paths_logged client.log 'tcp/near for messages with peers on this host' &&
        paths_logged server.log 'tcp/far for messages with peers on this host'
}

# The server checks every byte while it is asked.
asked_while_busy() {
    local client asked=0
    serve ucx_perftest || return
    ucx_perftest 127.0.0.1 -p "$port" -t tag_bw --verify "$@" >client.log 2>&1 &
    client=$!
    until grep -q "@weft-attach-$client-" /proc/net/unix; do
        kill -0 "$client" || return
        sleep 0.02
    done
    for _ in {1..40}; do
        for pid in "$client" "$server"; do
            ucx_info --attach "$pid" --json || return
            asked=$((asked + 1))
        done
    done >answers.json
    kill "$client" "$server" || { cat client.log server.log; return 1; }
    wait "$client" "$server"
    jq -es --argjson asked "$asked" 'length == $asked and all(.workers | length == 1) and
        (map(.workers[0].peers[].sent_bytes) | unique | length > 2)' answers.json
}

check "outside the library" stuck outside shows_all 'active|not making' shm/memory
check "spinning in progress" stuck spinning shows_all . shm/memory
check "in a callback, with the lock" stuck locked shows_all 'inside progress' shm/memory
UCX_TLS=tcp check "asleep, over tcp" stuck armed shows_all armed tcp/lo
UCX_TLS=tcp check "in a sandbox" stuck sandboxed shows_all . tcp/lo
check "one descriptor, however often it is asked" stuck outside keeps_nothing
check "tags as an MPI's" stuck outside reads_tags_as_told
check "a stopped process" stuck outside says_that_it_is_stopped
check "a process with no descriptor left" stuck short answers_once_it_has_a_descriptor
check "busy with small messages" asked_while_busy -s 64 -n 2000000000
UCX_TLS=tcp check "busy with large messages" asked_while_busy -s 1m -n 2000000000
check "a process with no worker" fails_with "has no worker" ucx_info --attach $$
check "no process" fails_with "there is no process" ucx_info --attach 2147483647
check "--json alone" fails_with "need --attach" ucx_info --json -v
check "the log names shm, once" both_log 'shm/memory for messages with peers on this host'
UCX_TLS=tcp check "the log names tcp and its device" both_log 'tcp/lo for messages with peers on this host'
check "the log names the copy between processes" logs_the_copier
if unshare --map-root-user --net ip link add near type veth peer name far 2>/dev/null; then
    check "the log names only what a fall-back uses" logs_a_fall_back
else
    skip "a fall-back, which needs network namespaces"
fi
finish
