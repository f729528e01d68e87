# shellcheck shell=bash
# The checks that verbs.sh runs inside the guest, in the folder that has its programs.
programs=$PWD
source "$(dirname "$0")/../mpi/common.sh"
source "$top/test/rdma/leave.bash"
unset UCX_NET_DEVICES
export PATH=$PATH:/usr/sbin:/sbin
cp "$programs"/{atomics,crowd,leave,mapped,ping,node,mpi_test,global_atomics.so,wrong_qkey.so} .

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

# Usage: spoilt NETEM-OPTIONS COMMAND...
# shellcheck disable=SC2086 # The options are several words.
spoilt() {
    local status=0
    tc qdisc add dev veth0 root netem $1 && tc qdisc add dev veth1 root netem $1 || return
    with UCX_RC_TIMEOUT=60ms "${@:2}" || status=$?
    tc -s qdisc show dev veth0 | grep 'dropped [1-9][0-9]' || status=1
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

# Usage: api_cases FILTER FIRST-DEVICE SECOND-DEVICE
api_cases() {
    with WEFT_TEST_TLS="${TLS:-rc}" WEFT_TEST_SCALE=200 WEFT_TEST_ADDRESS=198.51.100.$(($2 + 1)) \
        WEFT_TEST_NET_DEVICES="rxe$2:1,lo" WEFT_TEST_PEER_NET_DEVICES="rxe$3:1,lo" \
        built api --gtest_brief=1 --gtest_filter="$1"
}

# Usage: api SHARD FIRST-DEVICE SECOND-DEVICE
# The emulator is too slow to run every case in every set-up, so each takes its share of them.
# Injection opens the devices anew for each call that it fails, which takes too long here.
# DeadPeerPromises kill dozens of peers, and each death takes seconds to show.
api() {
    local shards=${WEFT_TEST_SHARDS:-24} left_out='*Injection*'
    [[ -n ${WEFT_TEST_SHARDS-} ]] || left_out+=':*DeadPeerPromises*'
    with GTEST_TOTAL_SHARDS="$shards" GTEST_SHARD_INDEX=$(($1 % shards)) \
        api_cases "-$left_out" "$2" "$3"
}

# A few cases of delivery, death and forced close, which run whatever the shards hold.
promises() {
    local IFS=: cases=(
        'rc/workers/ForcedClosePromises.*'
        '*.BurstLeavesWithNoFurtherCall'
        '*.NothingFlushedIsMissingAndNothingIsWrittenLate'
        '*.EndpointThatWasNeverUsedIsTold'
        '*.CloseSucceedsIfThePeerReadEveryMessageAndLeft'
    )
    api_cases "${cases[*]}" 0 1 | tee promises.log && grep -q 'PASSED  ] 7 tests' promises.log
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

# Fails if the last job ends first.
await_file() {
    until [[ -e $1 ]]; do
        kill -0 $! && sleep 0.1 || return
    done
}

# The child keeps the killed peer's queue pair alive, and its adapter goes on answering. TCP does
# not dial an address that it knows for its own host's, so one is added once b has listed those.
orphan_on_another_host() {
    local status=0
    elsewhere timeout 120 ./node b.address a.address send 8 recv 8 orphan done.flag &
    await_file b.address || return
    ip address add 203.0.113.1/32 dev veth0 || status=1
    prints 'lost: Connection reset by remote peer' timeout 40 ./node a.address b.address \
        recv 8 send 8 lose 0 || status=1
    touch done.flag
    wait
    ip address del 203.0.113.1/32 dev veth0 && return "$status"
}

# The sender's last message is complete and its worker closing, for longer than UCX_UD_TIMEOUT.
stopped_receiver() {
    local status=0 receiver
    rm -f ./*.address ./*.flag
    UCX_NET_DEVICES=rxe1:1 ./node b.address a.address recv 8 touch met.flag recv 60000 &
    receiver=$!
    UCX_NET_DEVICES=rxe0:1 timeout 100 ./node a.address b.address send 8 await stopped.flag \
        send 60000 touch sent.flag &
    await_file met.flag && kill -STOP "$receiver" && touch stopped.flag && await_file sent.flag &&
        sleep 13 && kill -0 $! || status=1
    kill -CONT "$receiver"
    wait $! || status=1
    ((status == 0)) || kill "$receiver"
    wait "$receiver" && return "$status"
}

# Runs a command as in a container that was given the adapters, but not rdma_cm.
without_rdma_cm() {
    mkdir -p /run/infiniband && cp -a /dev/infiniband/uverbs* /run/infiniband &&
        unshare --mount sh -c 'mount --bind /run/infiniband /dev/infiniband && "$@"' sh "$@"
}

# The receiver has no datagrams and says so in one line, and the sender has them.
one_lacks_rdma_cm() {
    local status=0
    rm -f ./*.address
    UCX_NET_DEVICES=rxe1:1,lo without_rdma_cm timeout 60 ./node b.address a.address send 8 \
        recv 3000000 >b.log 2>&1 &
    UCX_NET_DEVICES=rxe0:1,lo prints "" timeout 60 ./node a.address b.address recv 8 \
        send 3000000 || status=1
    wait $! || status=1
    cat b.log
    grep -q 'sends no datagrams' b.log && (($(wc -l <b.log) == 1)) && return "$status"
}

# Only the killed peer's kernel can end this wait, and its child keeps its queue pair.
killed_with_no_timeout() {
    local status=0
    rm -f ./*.address ./*.flag
    UCX_NET_DEVICES=rxe1:1 ./node b.address a.address send 8 recv 8 orphan done.flag &
    prints 'lost: Connection reset by remote peer' with UCX_NET_DEVICES=rxe0:1 UCX_UD_TIMEOUT=inf \
        timeout 60 ./node a.address b.address recv 8 send 8 lose 0 || status=1
    touch done.flag
    wait
    return "$status"
}

# shellcheck disable=SC2016 # The script that it writes expands it.
qualify() {
    printf '#!/bin/sh\nexec bash -c "$2"\n' >remote && chmod +x remote &&
        "$top/contrib/qualify" -q -r ./remote -p "$WEFT_PREFIX" -u none -d rc_verbs/rxe1 \
            -a 127.0.0.1 a b &&
        grep -E '^ucp_get/1048576 +MB/s +[0-9.]+ ' weft-qualify.txt
}

# Usage: mpi GROUP [WRAPPER...]
mpi() {
    prints ok with UCX_TLS="${TLS:-rc}" weft-run mpirun.openmpi --bind-to none --mca osc ucx -np 2 \
        "${@:2}" ./mpi_test "$1"
}

# Only what passes between the two devices meets netem, so these give each process its own.
# shellcheck disable=SC2016 # Each rank's shell expands it.
mpi_apart() {
    mpi "$1" sh -c 'UCX_NET_DEVICES=rxe$OMPI_COMM_WORLD_RANK:1 exec "$@"' sh
}

verify_apart() {
    local status=0
    UCX_NET_DEVICES=rxe0:1 timeout 280 ucx_verify -s --bind 127.0.0.1 &
    until ss -ltn | grep -q ':13338 '; do
        kill -0 $! && sleep 0.1 || return
    done
    UCX_NET_DEVICES=rxe1:1 ucx_verify 127.0.0.1 "$@" || status=1
    wait $! && return "$status"
}

fake_numa_nodes || exit
# Every case of a peer that is cut off would wait for 7.5 s, or for 30 s.
export UCX_RC_TIMEOUT=250ms UCX_UD_TIMEOUT=16s
bad_fabric='loss 5% duplicate 5% delay 1ms reorder 95%'
check "the engine" built rdma --verbs
check "2% loss" spoilt "loss 2%" built rdma --verbs flood_with_defaults lists_are_cut

check "rc alone" prints rc_verbs/rxe1:1 with UCX_TLS=rc UCX_NET_DEVICES=rxe1:1 ./ping
check "ud alone" prints ud_verbs/rxe1:1 with UCX_TLS=ud UCX_NET_DEVICES=rxe1:1 ./ping
check "rc with no datagrams" prints rc_verbs/rxe1:1 with UCX_TLS=rc UCX_RC_POOL_SIZE=inf \
    UCX_NET_DEVICES=rxe1:1 ./ping
check "rendezvous on both rails" carries 900 900 with UCX_TLS=rc WEFT_TEST_SETTLE=1 ./ping
check "rendezvous by put" with UCX_TLS=rc UCX_RNDV_SCHEME=put_zcopy WEFT_TEST_SETTLE=1 ./ping
check "settings of the path" prints rc_verbs/rxe0:1 with UCX_TLS=rc_x UCX_NET_DEVICES=rxe0 \
    UCX_IB_GID_INDEX=1 UCX_IB_SL=3 UCX_IB_TRAFFIC_CLASS=8 UCX_IB_PKEY=0x7fff UCX_RC_FENCE=weak \
    UCX_IB_PCI_RELAXED_ORDERING=yes UCX_IB_FORK_INIT=yes WEFT_TEST_SETTLE=1 ./ping
check "a dead path" falls_back "UDP port 4791" with UCX_TLS=^sm UCX_NET_DEVICES=rxe0:1,lo \
    WEFT_TEST_PEER_NET_DEVICES=rxe1:1,lo UCX_UD_TIMEOUT=6s with_roce_dropped ./ping
check "a dead path is not taken for a stop" with UCX_TLS=^sm UCX_NET_DEVICES=rxe0:1,lo \
    UCX_UD_TIMEOUT=8s LD_PRELOAD="$PWD/wrong_qkey.so" timeout 60 ./ping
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
check "a killed peer, by datagrams" with UCX_TLS=ud killed_with_no_timeout
check "a stopped peer, by datagrams" with UCX_TLS=ud UCX_UD_TIMEOUT=10s stopped_receiver
check "a peer with no rdma_cm" carries 500 1 with UCX_TLS=rc one_lacks_rdma_cm
for way in exit flush; do
    for size in 0 inf; do
        check "a sender leaves by $way, with a pool of $size" leaves $way with UCX_TLS=rc \
            UCX_RC_POOL_SIZE=$size UCX_IB_RX_QUEUE_LEN=4 UCX_RC_CREDITS=40 ./leave
    done
done
check "200 peers" with UCX_TLS=rc UCX_UD_TIMEOUT=120s ./crowd
check "UCT" with UCX_UD_TIMEOUT=6s WEFT_TEST_NET_DEVICES=rxe0:1 built uct --gtest_brief=1 \
    --gtest_filter='*rc_*:*ud_*'
check "UCT, no SRQ" with UCX_RC_SRQ=n WEFT_TEST_NET_DEVICES=rxe1:1 built uct --gtest_brief=1 \
    --gtest_filter='*rc_*'
check "UCP's promises" promises
check "UCP on one device" api 0 0 0
# Only its listeners use the loopback device.
check "UCP between devices, by datagrams" with TLS=ud UCX_WARN_INVALID_CONFIG=n api 1 0 1
check "UCP on one device, no SRQ or datagrams" with UCX_RC_SRQ=n UCX_RC_POOL_SIZE=inf api 2 1 1
check "UCP between devices, no SRQ, 2 credits" with UCX_RC_SRQ=n UCX_RC_CREDITS=2 api 3 0 1
check "ucx_verify" carries 1 1 with UCX_TLS=rc ucx_verify \
    -c "op=tag,am,stream,put,get size=8,9000,300k" -c "op=add,fadd,cswap"
check "ucx_verify over a bad fabric" spoilt "$bad_fabric" with UCX_TLS=ud UCX_ATOMIC_MODE=device \
    verify_apart -c "op=tag,am,stream,put,get size=8,9000,300k" -c "op=add,fadd,swap,cswap"
check "ucx_perftest" ucx_perftest -l -x ud_verbs -d rxe0:1 -t am_lat -n 200
check "UCP's atomics by the adapter" adapter_atomics
check "atomics need no progress by a server" prints "" with UCX_TLS=rc UCX_ATOMIC_MODE=device \
    UCX_RC_POOL_SIZE=inf UCX_NET_DEVICES=rxe0:1 timeout 60 ./atomics 198.51.100.1
check "contrib/qualify" carries 0 1000 qualify
for group in p2p collectives one_sided; do
    check "Open MPI's $group" carries 1 0 mpi $group
done
check "Open MPI over a bad fabric" spoilt "$bad_fabric" with TLS=ud mpi_apart p2p

check "an inactive port" falls_back "not active" with UCX_TLS=^sm with_the_link_down ./ping
finish
