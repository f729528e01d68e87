#!/bin/bash
# tcp between two hosts that are network namespaces: choice of path, rails, and partitions.
# Packages: iproute2 nftables
wants_hosts=yes
source "$(dirname "$0")/common.sh"
compile node

# Usage: pair 'STEPS OF A' 'STEPS OF B'
# Both succeed and print nothing.
pair() {
    local a b status=0
    read -ra a <<<"$1"
    read -ra b <<<"$2"
    rm -f ./*.address ./*.flag
    prints '' node b "${b[@]}" &
    prints '' node a "${a[@]}" || status=1
    wait $! && ((status == 0))
}

talk() {
    pair 'send 8 recv 3000000 send 100000' 'recv 8 send 3000000 recv 100000'
}

# Usage: dead_end HOST INTERFACE ADDRESS
dead_end() {
    in_host "$1" ip link add "$2" type veth peer name "$2-end" &&
        in_host "$1" ip link set "$2-end" up && give "$@" && await_link "$1" "$2"
}

# Usage: drop HOST RULE...
drop() {
    in_host "$1" nft "add table inet t; add chain inet t c { type filter hook input priority 0; }
                      add rule inet t c ${*:2} drop"
}

one_cable() {
    new_hosts && cable eth0 10.0.0.1/24 10.0.0.2/24
}

two_cables() {
    one_cable && cable eth1 10.0.1.1/24 10.0.1.2/24
}

# Both have docker0's address and loopback, and with one port allowed these lead to a live worker.
# The first cable drops everything, one address has no route, and one interface is down.
decoys() {
    two_cables && dead_end a docker0 172.17.0.1/16 && dead_end b docker0 172.17.0.1/16 &&
        dead_end b private 192.168.9.1/24 && dead_end b off 192.168.8.1/24 &&
        in_host b ip link set off down && drop a iifname eth0 && drop b iifname eth0 &&
        UCX_TCP_PORT_RANGE=5000-5000 UCX_TCP_CONNECT_TIMEOUT=1000s talk
}

no_path() {
    one_cable && drop b iifname eth0 || return
    node b await done.flag &
    UCX_TCP_CONNECT_TIMEOUT=300ms node a lose 8 touch done.flag 2>&1 | tee a.log
    wait $! && grep -i '^lost: .*unreachable' a.log
}

# The one port that a has is its worker's own.
no_port() {
    one_cable && in_host a sh -c 'echo 40000 40000 >/proc/sys/net/ipv4/ip_local_port_range' || return
    node b await done.flag &
    node a send 8 2>&1 | tee a.log
    touch done.flag
    wait $! && grep 'no local port is left.*ip_local_port_range' a.log && grep '^cannot' a.log
}

ipv6_only() {
    new_hosts && in_host a ip address del 127.0.0.1/8 dev lo &&
        in_host b ip address del 127.0.0.1/8 dev lo && cable eth0 fd00::1/64 fd00::2/64 && talk
}

# Only a chooses, so it must mind the route as well as what it advertises.
chosen_device() {
    two_cables || return
    node b recv 5000000 &
    UCX_NET_DEVICES=eth1 node a send 5000000 && wait $! &&
        (($(carried a eth0) == 0 && $(carried a eth1) == 5))
}

# The first transfer sets the rails up. Of all 80 MB, each must carry a fair share.
two_rails() {
    local host interface
    two_cables && pair 'send 16000001 recv 16000001 send 64000003 recv 64000003' \
        'recv 16000001 send 16000001 recv 64000003 send 64000003' || return
    for host in a b; do
        for interface in eth0 eth1; do
            echo "$host sent $(carried "$host" "$interface") MB on $interface"
            (($(carried "$host" "$interface") >= 25)) || return
        done
    done
}

# Usage: await_carried INTERFACE MEGABYTES PID
await_carried() {
    until (($(carried a "$1") >= $2)); do
        kill -0 "$3" || return
        sleep 0.05
    done
}

# The second cable has no route at first, so the first try for a rail fails at once.
late_rail() {
    local both status=0
    two_cables && in_host a ip route del 10.0.1.0/24 || return
    pair 'flood done.flag' 'drain 0' &
    both=$!
    await_carried eth0 20 "$both" && in_host a ip route add 10.0.1.0/24 dev eth1 &&
        await_carried eth1 20 "$both" || status=1
    touch done.flag
    wait "$both" && return "$status"
}

one_rail() {
    two_cables && UCX_MAX_RNDV_RAILS=1 pair 'send 16000000 send 16000000' \
        'recv 16000000 recv 16000000' && (($(carried a eth0) * $(carried a eth1) == 0))
}

one_socket() {
    two_cables || return
    node b send 8 recv 8 touch b.flag await done.flag &
    local other=$!
    node a send 8 recv 8 await b.flag touch a.flag await done.flag &
    await_file a.flag && in_host a ss -Htn state established | tee sockets
    touch done.flag
    wait "$other" && wait $! && (($(wc -l <sockets) == 1))
}

await_file() {
    timeout 60 sh -c "until [ -e $1 ]; do sleep 0.02; done"
}

# One side is idle and asleep when the cable goes silent, and the other is sending.
partition() {
    one_cable || return
    node b recv 8 touch b.flag lose 0 >b.log 2>&1 &
    local other=$!
    node a send 8 await cut.flag lose 100000 >a.log 2>&1 &
    await_file b.flag && drop a iifname eth0 && drop b iifname eth0 && touch cut.flag
    wait "$other" && wait $! && grep -i '^lost: .*timeout' a.log && grep -i '^lost: .*timeout' b.log &&
        grep 'has not answered for 3 s' a.log && grep 'has not answered for 3 s' b.log
}

# These replace UCX_KEEPALIVE_INTERVAL, and add up to the same 3 s.
partition_by_probes() {
    UCX_KEEPALIVE_INTERVAL=inf UCX_TCP_KEEPIDLE=2s UCX_TCP_KEEPINTVL=1s UCX_TCP_KEEPCNT=1 partition
}

# With no probes and no deadline, only the setting under test can end the wait.
unacknowledged() {
    one_cable || return
    node b recv 8 touch b.flag await done.flag &
    local other=$!
    UCX_TCP_KEEPIDLE=inf UCX_TCP_USER_TIMEOUT=500ms node a send 8 await cut.flag lose 100000 >a.log 2>&1 &
    await_file b.flag && drop b iifname eth0 && touch cut.flag && wait $! &&
        UCX_TCP_CONNECT_TIMEOUT=inf UCX_TCP_SYN_CNT=0 node a lose 8 touch done.flag >second.log 2>&1
    wait "$other" && grep -i '^lost: .*timeout' a.log && grep -i '^lost: .*unreachable' second.log
}

# Usage: listens_on AF-PRIO ADDRESSES
listens_on() {
    rm -f ./*.address ./*.flag
    node b await done.flag &
    local other=$!
    UCX_NET_DEVICES='eth[0-1]' UCX_TCP_AF_PRIO=$1 node a touch a.flag await done.flag 2>/dev/null &
    await_file a.flag && in_host a ss -Hltn | awk '{ sub(/:[0-9]+$/, "", $4); print $4 }' >bound
    touch done.flag
    wait "$other" && wait $! && prints "$2" bash -c 'LC_ALL=C sort bound | xargs'
}

address_families() {
    two_cables && give a eth0 fd00::1/64 && listens_on all '10.0.0.1 10.0.1.1 [fd00::1]' &&
        listens_on inet6,inet '10.0.1.1 [fd00::1]' && listens_on inet6 '[fd00::1]'
}

# The receiver reads nothing for twice the keepalive time, while the sender has a full window.
slow_peer() {
    one_cable || return
    (await_file full.flag && sleep 8 && touch go.flag) &
    UCX_TCP_RCVBUF=16k UCX_TCP_SNDBUF=16k pair 'send 8 touch full.flag send 200000 recv 8' \
        'recv 8 await go.flag recv 200000 send 8'
}

export UCX_KEEPALIVE_INTERVAL=4s
check "UCX_NET_DEVICES chooses the path" chosen_device
check "two rails share large messages" two_rails
check "a rail that was down is added once it is back" late_rail
check "UCX_MAX_RNDV_RAILS=1 keeps to one" one_rail
check "crossed connects over two paths leave one socket" one_socket
check "a peer that does not read is not given up" slow_peer
check "running out of ports is named" no_port
if [[ -e /proc/net/if_inet6 ]]; then
    check "IPv6 alone" ipv6_only
    check "UCX_TCP_AF_PRIO" address_families
else
    skip "this kernel has no IPv6"
fi
if new_hosts && drop a iifname eth0; then
    check "decoys" decoys
    check "no path at all" no_path
    check "a silent partition" partition
    check "UCX_TCP_KEEPIDLE, KEEPINTVL and KEEPCNT" partition_by_probes
    check "UCX_TCP_USER_TIMEOUT and SYN_CNT" unacknowledged
else
    skip "decoys and partitions need nftables"
fi
finish
