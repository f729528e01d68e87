#!/bin/bash
# conda-forge's Open MPI 5 on Weft: pml ucx, osc ucx, OpenSHMEM, and UCC's collectives.
# Stage: clients
# Fetch: contrib/peers
source "$(dirname "$0")/common.sh"
bin=$peers/ompi5/bin
require "$bin/mpirun"
options=(--oversubscribe --bind-to none -np 3)
export PRTE_MCA_prte_if_include=lo

# UCC steps aside silently if it cannot start, so its log must show that it did the work.
ucc_runs_collectives() {
    UCC_TLS=ucp UCC_COLL_TRACE=info on "$1" "$bin/mpirun" "${options[@]}" --mca coll_ucc_enable 1 \
        --mca coll_ucc_priority 100 ./mpi_test collectives >ucc.log 2>&1
    local status=$?
    grep -v 'UCC.* INFO' ucc.log
    ((status == 0)) && grep -qi 'allreduce.*TL_UCP' ucc.log && prints ok grep -v 'UCC.* INFO' ucc.log
}

compile_mpi_test "$bin/mpicc"
compile "$bin/oshcc" openshmem openshmem.c
check_groups "$bin/mpirun" "${options[@]}" --mca osc ucx
for transport in shm tcp; do
    check "OpenSHMEM on $transport" prints ok on $transport "$bin/oshrun" "${options[@]}" ./openshmem
    check "UCC on $transport" ucc_runs_collectives $transport
done
finish
