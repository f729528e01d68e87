#!/bin/bash
# On this host's own driver and GPUs: the cases of test_cuda with their kills, ucx_verify's, and the
# race against UCX, whose figures it prints and does not judge.
# Stage: gpu
# Fetch: contrib/peers
source "$(dirname "$0")/common.sh"
ucx_info -d >devices
grep -q '^# GPU memory: cuda' devices || { grep 'cuda:' devices; exit 77; }

compile_cases "$WEFT_PREFIX"
check "test_cuda" ./test_cuda
for tls in sm,cuda tcp,cuda_copy; do
    UCX_TLS=$tls check "ucx_verify with $tls" ucx_verify -t gpu
done
ucx=$("$top/contrib/peers" --where)/ucx
if [[ -e $ucx/lib/libucp.so.0 ]]; then
    check "the race against UCX" races "$ucx"
    [[ ! -e figures ]] || cat figures
else
    skip "the race needs UCX: run contrib/peers"
fi
finish
