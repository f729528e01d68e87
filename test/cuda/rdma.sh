#!/bin/bash
# GPU memory over verbs, on the kernel's Soft-RoCE and the stand-in driver: by dma-buf, by peer
# memory, and with an adapter that refuses both.
# Stage: gpu
# Packages: qemu-system-x86 busybox-static cpio kmod iproute2 xz-utils ibverbs-providers
# Packages: libibverbs-dev librdmacm-dev
# Fetch: contrib/rdma-guest --fetch
source "$(dirname "$0")/common.sh"
use_stand_in

if [[ ${1-} == --in-guest ]]; then
    export UCX_NET_DEVICES=rxe0:1,lo LD_PRELOAD=$2/adapter.so WEFT_TEST_SCALE=3
    SOFTCUDA_RDMA=dmabuf check "dma-buf" "$2/test_cuda" --rdma
    SOFTCUDA_RDMA=dmabuf UCX_RNDV_SCHEME=put_zcopy check "the sender writes" "$2/test_cuda" --rdma path
    SOFTCUDA_RDMA=peermem check "peer memory" "$2/test_cuda" --rdma path
    check "neither" "$2/test_cuda" --rdma path
    finish
fi

require qemu-system-x86_64
[[ -e $WEFT_PREFIX/lib/weft/libuct_verbs.so ]] || { echo "Weft was built without rdma-core" && exit 77; }
compile_cases "$WEFT_PREFIX"
gcc -O1 -shared -fPIC "$top/test/cuda/adapter.c" -ldl -o adapter.so || exit
RDMA_GUEST_KEEP=$top:$WEFT_BUILD:$WEFT_PREFIX "$top/contrib/rdma-guest" env WEFT_BUILD="$WEFT_BUILD" \
    WEFT_PREFIX="$WEFT_PREFIX" WEFT_CHECKS="${WEFT_CHECKS-}" "$top/test/cuda/rdma.sh" --in-guest "$PWD"
