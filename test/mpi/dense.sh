#!/bin/bash
# A checked all-to-all among 128 ranks of Debian's Open MPI, as a plain user with default limits.
# Stage: clients
# Packages: openmpi-bin libopenmpi-dev
source "$(dirname "$0")/common.sh"
require mpirun.openmpi mpicc.openmpi setpriv

compile_mpi_test mpicc.openmpi
plain=()
if ((EUID == 0)); then
    plain=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    "${plain[@]}" true || { echo "root cannot become a plain user here" && exit 77; }
    # That user may have no way to the install.
    cp -a "$WEFT_PREFIX" weft && chmod -R a+rwX . || exit
    export WEFT_PREFIX=$PWD/weft HOME=$PWD TMPDIR=$PWD
fi
ulimit -n 1024

check "all-to-all on shm" prints ok "${plain[@]}" env UCX_TLS=self,sm \
    LD_LIBRARY_PATH="$WEFT_PREFIX/lib" timeout -k 5 240 mpirun.openmpi --oversubscribe --bind-to none \
    --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any -np 128 ./mpi_test all_to_all
finish
