#!/bin/bash
# The verbs transport on the kernel's Soft-RoCE. This builds the programs, and in_guest.sh runs them.
# Stage: verbs
# Packages: qemu-system-x86 busybox-static cpio kmod iproute2 xz-utils ibverbs-providers
# Packages: libibverbs-dev librdmacm-dev openmpi-bin libopenmpi-dev
# Fetch: contrib/rdma-guest --fetch
source "$(dirname "$0")/../mpi/common.sh"
require qemu-system-x86_64 mpicc.openmpi
if [[ ! -e $WEFT_PREFIX/lib/weft/libuct_verbs.so || ! -e $WEFT_BUILD/test/api/test_api ]]; then
    echo "Weft was built without rdma-core or without Google Test" && exit 77
fi

compile_mpi_test mpicc.openmpi
for program in rdma/atomics rdma/crowd rdma/leave rdma/mapped rdma/ping tcp/node; do
    cc -O1 "$top/test/$program.c" -I"$WEFT_PREFIX/include" -L"$WEFT_PREFIX/lib" -lucp -lucs \
        -rdynamic -ldl -o "${program#*/}" || exit
done
for library in global_atomics wrong_qkey; do
    cc -O1 -shared -fPIC "$top/test/rdma/$library.c" -ldl -o $library.so || exit
done

unset UCX_NET_DEVICES
LD_LIBRARY_PATH=$WEFT_PREFIX/lib RDMA_GUEST_KEEP=$top:$WEFT_BUILD:$WEFT_PREFIX \
    RDMA_GUEST_TIMEOUT=${RDMA_GUEST_TIMEOUT:-1700} "$top/contrib/rdma-guest" \
    env WEFT_BUILD="$WEFT_BUILD" WEFT_PREFIX="$WEFT_PREFIX" WEFT_CHECKS="${WEFT_CHECKS-}" \
    WEFT_TEST_SHARDS="${WEFT_TEST_SHARDS-}" bash "$top/test/rdma/in_guest.sh"
