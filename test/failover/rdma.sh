#!/bin/bash
# An Open MPI job with UCX_FAILOVER=y on Soft-RoCE, whose ports go down. in_guest.sh runs it.
# Stage: verbs
# Packages: qemu-system-x86 busybox-static cpio kmod iproute2 xz-utils ibverbs-providers
# Packages: libibverbs-dev librdmacm-dev openmpi-bin libopenmpi-dev
# Fetch: contrib/rdma-guest --fetch
source "$(dirname "$0")/../mpi/common.sh"
require qemu-system-x86_64 mpicc.openmpi
if [[ ! -e $WEFT_PREFIX/lib/weft/libuct_verbs.so ]]; then
    echo "Weft was built without rdma-core" && exit 77
fi

mpicc.openmpi -O2 "$top/test/failover/mpi_job.c" -o job || exit
LD_LIBRARY_PATH=$WEFT_PREFIX/lib RDMA_GUEST_KEEP=$top:$WEFT_PREFIX \
    RDMA_GUEST_TIMEOUT=${RDMA_GUEST_TIMEOUT:-600} "$top/contrib/rdma-guest" \
    env WEFT_PREFIX="$WEFT_PREFIX" bash "$top/test/failover/in_guest.sh"
