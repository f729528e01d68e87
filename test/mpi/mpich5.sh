#!/bin/bash
# conda-forge's MPICH 5 on Weft.
# Stage: clients
# Fetch: contrib/peers
source "$(dirname "$0")/common.sh"
require "$peers/mpich/bin/mpicc" "$peers/mpich/bin/mpiexec"

LD_RUN_PATH=$peers/mpich/lib compile_mpi_test "$peers/mpich/bin/mpicc"
check_mpich "$peers/mpich/bin/mpiexec"
skip "a late receive from any source, which hangs in MPICH 5.0 itself"
finish
