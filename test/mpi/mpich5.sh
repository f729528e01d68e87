#!/bin/bash
# conda-forge's MPICH 5 on Weft.
# Stage: clients
# Fetch: contrib/peers
source "$(dirname "$0")/common.sh"
require "$peers/mpich/bin/mpicc" "$peers/mpich/bin/mpiexec"

LD_RUN_PATH=$peers/mpich/lib compile_mpi_test "$peers/mpich/bin/mpicc"
check_mpich "$peers/mpich/bin/mpiexec"

# A hang is the failure, so these have a short limit.
LD_RUN_PATH=$peers/mpich/lib compile "$peers/mpich/bin/mpicc" mpich_races mpich_races.c
for race in any_source epochs; do
    MPIR_CVAR_NOLOCAL=1 WEFT_MPI_SECONDS=60 check "$race among four ranks" prints ok on shm \
        "$peers/mpich/bin/mpiexec" -launcher fork -hosts 127.0.0.1 -iface lo -np 4 ./mpich_races $race
done
skip "a late receive of a small message from any source, which hangs in MPICH 5.0 itself"
finish
