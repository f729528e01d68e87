#!/bin/bash
# The installed module and the tools, on the stand-in driver.
# Stage: gpu
# shellcheck disable=SC2317 # The functions are called through check.
source "$(dirname "$0")/common.sh"
use_stand_in

# Usage: shows PATTERN COMMAND...
shows() {
    timeout 100 "${@:2}" >out 2>&1 && cat out && grep -qE -- "$1" out
}

refuses() {
    exits_with 1 timeout 100 "${@:2}" >out 2>&1 && grep -E -- "$1" out
}

# Usage: measures OPTION...
measures() {
    local server
    timeout 100 ucx_perftest --bind 127.0.0.1 -p 13339 &
    server=$!
    await_port 13339 "$server" &&
        timeout 100 ucx_perftest 127.0.0.1 -p 13339 -n 20 -O 4 --verify "$@" && wait "$server"
}

# Usage: judges VERDICT ROUTE CASE BYTES LEAD...
judges() {
    local lead
    for lead in "${@:5}"; do echo "${*:2:3} $lead 1 1"; done >rounds
    exits_with "$([[ $1 == ok ]] && echo 0 || echo 1)" \
        awk -v rounds=$(($# - 4)) -f "$top/test/cuda/race.awk" rounds >out && grep "^$1 *$2 " out
}

check "the GPUs" shows 'GPU 1: softcuda' ucx_info -d
CUDA_VISIBLE_DEVICES='' check "why there is none" shows 'cuda: .*CUDA_VISIBLE_DEVICES' ucx_info -d
check "an allocation" shows 'allocated .* with cuda' ucx_info -u r -m 4k,cuda
check "the path within a host" shows 'from GPU to GPU .*cuda_ipc' ucx_info -u tr -e -P intra
UCX_TLS=^cuda_ipc check "the path without IPC" shows 'rendezvous, through pinned .*shm' \
    ucx_info -u t -e -P intra
UCX_PRINT_STATS=y check "the counters" shows 'from GPU to GPU [1-9]' \
    ucx_perftest -l -t tag_bw -m cuda -s 1m -n 5
for test in tag_lat tag_bw ucp_am_bw stream_bw ucp_put_lat ucp_put_bw ucp_get; do
    for types in cuda cuda-managed,host host,cuda; do
        check "$test -m $types" measures -t $test -m $types -s 300k
    done
done
check "threads, asleep, with lists" measures -t tag_bw -m cuda -T 2 -E sleep -D iov,iov -s 8,300k
UCX_TLS=tcp check "ucx_perftest without cuda" refuses "add cuda to UCX_TLS" \
    ucx_perftest -l -t tag_lat -m cuda
compile_cases "$WEFT_PREFIX"
check "device memory without cuda is refused" ./test_cuda 'unlisted|old_driver'
CUDA_VISIBLE_DEVICES='' check "ucx_verify without a GPU" refuses CUDA_VISIBLE_DEVICES \
    ucx_verify -l -t gpu
for tls in sm,cuda tcp,cuda_copy; do
    UCX_TLS=$tls check "ucx_verify with $tls" ucx_verify -t gpu
done
UCX_FAILOVER=y UCX_TLS=tcp,cuda check "ucx_verify with failover" ucx_verify -t gpu
UCX_RNDV_THRESH=0 UCX_CUDA_IPC_CACHE_MAX_REGIONS=0 check "ucx_verify with no cache" \
    ucx_verify -c "op=tag,am,put origin=cuda target=cuda size=0,1,70k flow=window"
ROUNDS=1 check "the race, against itself" races "$WEFT_PREFIX"
check "the race's goal over TCP, reached" judges ok tcp put_stream 262144 1.1 1.5 1.6
check "the race's goal over TCP, missed" judges SHORT tcp tag_stream 262144 1.1 1.4 9
check "the race's goal on one host, reached" judges ok sm get_stream 262144 1
check "the race's goal on one host, missed" judges SHORT sm ping_pong 8 0.9
finish
