#!/bin/bash
# Others' code on the stand-in driver: UCX 1.22's own CUDA transports pass the cases that Weft does,
# and a CUDA-aware Open MPI runs on both.
# Stage: gpu
# Fetch: contrib/peers
source "$(dirname "$0")/common.sh"
peers=$("$top/contrib/peers" --where)
require "$peers/ucx/bin/ucx_info" "$peers/ompi5/bin/mpirun"
use_stand_in
# UCX's cache of memory types is kept by hooks, which need CUDA's runtime library.
export UCX_MEMTYPE_CACHE=n

compile_cases "$peers/ucx"
check "test_cuda on UCX" ./test_cuda --ucx

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 PRTE_MCA_prte_if_include=lo
mpirun=("$peers/ompi5/bin/mpirun" --oversubscribe --bind-to none -np 3 --mca pml ucx --mca osc ucx
    --mca btl self --mca opal_cuda_support 1 --mca mpi_yield_when_idle 1
    --mca pml_ucx_tls any --mca pml_ucx_devices any ./mpi_cuda)
OMPI_CC=gcc "$peers/ompi5/bin/mpicc" -O1 -g "$top/test/cuda/mpi.c" "$stand_in/libcuda.so.1" \
    -o mpi_cuda || exit
# UCX's log is silenced, as over TCP it may tell of a peer that closed first.
for tls in self,sm,cuda self,tcp,cuda_copy; do
    UCX_LOG_LEVEL=fatal UCX_TLS=$tls check "Open MPI on UCX with $tls" prints ok timeout 100 "${mpirun[@]}"
    UCX_TLS=$tls check "Open MPI on Weft with $tls" prints ok timeout 100 weft-run "${mpirun[@]}"
done
finish
