#!/bin/bash
# Debian's MPICH 4.0 on Weft.
# Stage: clients
# Packages: mpich libmpich-dev
source "$(dirname "$0")/common.sh"
require mpicc.mpich mpiexec.mpich

compile_mpi_test mpicc.mpich
check_mpich mpiexec.mpich
finish
