# shellcheck shell=bash
# The checks that verbs.sh runs inside the guest, in the folder that has its programs.
programs=$PWD
source "$(dirname "$0")/../mpi/common.sh"
source "$top/test/rdma/leave.bash"
unset UCX_NET_DEVICES
export PATH=$PATH:/usr/sbin:/sbin
cp "$programs"/{leave,mapped,ping,node,mpi_test,global_atomics.so} .

# Usage: built AREA ARGUMENT...
# Libtool's wrapper scripts are slow here, and would load the libraries of the build folder.
built() {
    "$WEFT_BUILD/test/$1/.libs/test_$1" "${@:2}"
}

# Usage: with NAME=VALUE... COMMAND...
with() (
    while [[ $1 == *=* ]]; do
        export "${1?}"
        shift
    done
    "$@"
)

# Soft-RoCE has no PCI device, so this gives rxe0 and rxe1 the nodes 0 and 1 in a copy of sysfs.
fake_numa_nodes() {
    local node folder
    for node in 0 1; do
        folder=$(realpath /sys/class/infiniband/rxe$node)
        mkdir /run/rxe$node && mount --bind "$folder" /run/rxe$node &&
            mount -t tmpfs tmpfs "$folder" && ln -s /run/rxe$node/* "$folder" &&
            mkdir "$folder/device" && echo $node >"$folder/device/numa_node" || return
    done
}

lossy() {
    local status=0
    tc qdisc add dev veth0 root netem loss 2% && tc qdisc add dev veth1 root netem loss 2% || return
    with UCX_RC_TIMEOUT=60ms "$@" || status=$?
    tc -s qdisc show dev veth0 | grep 'dropped [1-9]' || status=1
    tc qdisc del dev veth0 root && tc qdisc del dev veth1 root && return "$status"
}

packets() {
    cat "/sys/class/infiniband/$1/ports/1/hw_counters/sent_pkts"
}

# Usage: carries MIN-PACKETS-ON-RXE0 MIN-PACKETS-ON-RXE1 COMMAND...
carries() {
    local first second
    first=$(packets rxe0) second=$(packets rxe1)
    "${@:3}" || return
    first=$(($(packets rxe0) - first)) second=$(($(packets rxe1) - second))
    echo "rxe0 sent $first packets, and rxe1 $second"
    ((first >= $1 && second >= $2))
}

# Usage: falls_back FIX COMMAND...
# One line names the fix, and the messages go by tcp.
falls_back() {
    local output
    output=$("${@:2}" 2>&1)
    echo "$output"
    [[ $output == *"$1"*$'\n'tcp/* && $(wc -l <<<"$output") == 2 ]]
}

with_little_locked_memory() (
    ulimit -l 256 && setpriv --bounding-set=-ipc_lock "$@"
)

with_the_link_down() {
    local status=0
    ip link set veth0 down && "$@" || status=1
    ip link set veth0 up && return "$status"
}

with_roce_dropped() {
    local status=0
    ip rule add pref 100 lookup local && ip rule del pref 0 &&
        ip rule add pref 10 ipproto udp dport 4791 blackhole || return
    "$@" || status=1
    ip rule del pref 10 && return "$status"
}

# Usage: api SHARD FIRST-DEVICE SECOND-DEVICE
# The emulator is too slow to run every case in every set-up, so each takes its share of them.
# Injection opens the devices anew for each call that it fails, which takes too long here.
api() {
    local shards=${WEFT_TEST_SHARDS:-24}
    with GTEST_TOTAL_SHARDS="$shards" GTEST_SHARD_INDEX=$(($1 % shards)) WEFT_TEST_TLS=rc \
        WEFT_TEST_SCALE=200 WEFT_TEST_ADDRESS=198.51.100.$(($2 + 1)) \
        WEFT_TEST_NET_DEVICES="rxe$2:1,lo" WEFT_TEST_PEER_NET_DEVICES="rxe$3:1,lo" \
        built api --gtest_brief=1 --gtest_filter='-*Injection*'
}

adapter_atomics() {
    with UCX_TLS=rc LD_PRELOAD="$PWD/global_atomics.so" ucx_verify -c "op=add,fadd,cswap" 2>&1 |
        tee atomics.log && grep -q 'adapter adds' atomics.log && grep -q 'adapter swaps' atomics.log
}

# Runs a command as if on another host, which the library tells by the kernel's boot id.
elsewhere() {
    cat /proc/sys/kernel/random/uuid >boot_id &&
        unshare --mount sh -c 'mount --bind boot_id /proc/sys/kernel/random/boot_id && "$@"' sh "$@"
}

# The child keeps the killed peer's queue pair alive, and its adapter goes on answering. TCP does
# not dial an address that it knows for its own host's, so one is added once b has listed those.
orphan_on_another_host() {
    local status=0
    elsewhere timeout 120 ./node b.address a.address send 8 recv 8 orphan done.flag &
    until [[ -e b.address ]]; do
        kill -0 $! && sleep 0.1 || return
    done
    ip address add 203.0.113.1/32 dev veth0 || status=1
    prints 'lost: Connection reset by remote peer' timeout 40 ./node a.address b.address \
        recv 8 send 8 lose 0 || status=1
    touch done.flag
    wait
    ip address del 203.0.113.1/32 dev veth0 && return "$status"
}

# shellcheck disable=SC2016 # The script that it writes expands it.
qualify() {
    printf '#!/bin/sh\nexec bash -c "$2"\n' >remote && chmod +x remote &&
        "$top/contrib/qualify" -q -r ./remote -p "$WEFT_PREFIX" -u none -d rxe1 -a 127.0.0.1 a b &&
        grep -E '^ucp_get/1048576 +MB/s +[0-9.]+ ' weft-qualify.txt
}

mpi() {
    prints ok with UCX_TLS=rc weft-run mpirun.openmpi --bind-to none --mca osc ucx -np 2 \
        ./mpi_test "$1"
}

fake_numa_nodes || exit
# Every case of a dead peer would wait for 7.5 s.
export UCX_RC_TIMEOUT=250ms
check "the engine" built rdma --verbs
check "2% loss" lossy built rdma --verbs flood_with_defaults lists_are_cut

check "rc alone" prints rc_verbs/rxe1:1 with UCX_TLS=rc UCX_NET_DEVICES=rxe1:1 ./ping
check "rendezvous on both rails" carries 900 900 with UCX_TLS=rc ./ping
check "rendezvous by put" with UCX_TLS=rc UCX_RNDV_SCHEME=put_zcopy ./ping
check "settings of the path" prints rc_verbs/rxe0:1 with UCX_TLS=rc_x UCX_NET_DEVICES=rxe0 \
    UCX_IB_GID_INDEX=1 UCX_IB_SL=3 UCX_IB_TRAFFIC_CLASS=8 UCX_IB_PKEY=0x7fff UCX_RC_FENCE=weak \
    UCX_IB_PCI_RELAXED_ORDERING=yes UCX_IB_FORK_INIT=yes ./ping
check "a dead path" falls_back "UDP port 4791" with UCX_TLS=^sm UCX_NET_DEVICES=rxe0:1,lo \
    WEFT_TEST_PEER_NET_DEVICES=rxe1:1,lo with_roce_dropped ./ping
for scheme in get_zcopy put_zcopy; do
    check "mapped buffers, $scheme" with UCX_TLS=rc UCX_RNDV_SCHEME=$scheme UCX_RNDV_THRESH=512k \
        ./mapped
done
check "an unusable GID" falls_back UCX_IB_GID_INDEX with UCX_TLS=^sm UCX_IB_GID_INDEX=9 ./ping
check "a low ulimit -l" falls_back "ulimit -l" with UCX_TLS=^sm with_little_locked_memory ./ping

# Pinning the default 6 MiB for each worker would take most of the time.
export UCX_IB_RX_QUEUE_LEN=64 UCX_RC_TX_BUFFERS=32 UCX_RC_CQ_LEN=4096
# On a busy host, two processes that poll take turns far faster on one virtual CPU than on two.
taskset -pc 0 $$ >/dev/null
check "a killed peer with a child" carries 1 0 with UCX_TLS=rc orphan_on_another_host
for way in exit flush; do
    check "a sender leaves by $way" leaves $way with UCX_TLS=rc UCX_IB_RX_QUEUE_LEN=4 \
        UCX_RC_CREDITS=40 ./leave
done
check "UCT" with WEFT_TEST_NET_DEVICES=rxe0:1 built uct --gtest_brief=1 --gtest_filter='*rc_*'
check "UCT, no SRQ" with UCX_RC_SRQ=n WEFT_TEST_NET_DEVICES=rxe1:1 built uct --gtest_brief=1 \
    --gtest_filter='*rc_*'
check "UCP on one device" api 0 0 0
check "UCP between devices" api 1 0 1
check "UCP on one device, no SRQ" with UCX_RC_SRQ=n api 2 1 1
check "UCP between devices, no SRQ, 2 credits" with UCX_RC_SRQ=n UCX_RC_CREDITS=2 api 3 0 1
check "ucx_verify" carries 1 1 with UCX_TLS=rc ucx_verify \
    -c "op=tag,am,stream,put,get size=8,9000,300k" -c "op=add,fadd,cswap"
check "UCP's atomics by the adapter" adapter_atomics
check "contrib/qualify" carries 0 1000 qualify
for group in p2p collectives one_sided; do
    check "Open MPI's $group" carries 1 0 mpi $group
done

check "an inactive port" falls_back "not active" with UCX_TLS=^sm with_the_link_down ./ping
finish
