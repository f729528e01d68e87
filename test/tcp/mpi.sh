#!/bin/bash
# An Open MPI job on two hosts that are network namespaces: shm within each, and tcp between them.
# Stage: clients
# Packages: iproute2 openmpi-bin libopenmpi-dev
wants_hosts=yes
source "$(dirname "$0")/common.sh"
require mpicc.openmpi mpirun.openmpi
unset UCX_TLS
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_CC=gcc

ssh_stand_in
mpicc.openmpi -O2 "$top/test/tcp/mpi_ring.c" -o ring || exit

# mpirun warns when it loses a harmless race with the agent to set their process group.
job() {
    in_host a timeout 120 mpirun.openmpi -np 4 --host 10.0.0.1:2,10.0.0.2:2 \
        --bind-to none --mca plm_rsh_agent "$scratch/agent" --mca mpi_yield_when_idle 1 \
        --mca btl self --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any \
        -x LD_LIBRARY_PATH "$@" ./ring 2>&1 | sed '/plm:rsh: Warning: setpgid/d'
    return "${PIPESTATUS[0]}"
}

runs() {
    new_hosts && cable eth0 10.0.0.1/24 10.0.0.2/24 && prints ok job "$@"
}

# Each host's two ranks send 8 MB to each other and 16 MB to the other host.
check "the job's results are right" runs
for host in a b; do
    check "what left $host went by tcp" prints 16 carried $host eth0
    check "what stayed in $host did not" prints 0 carried $host lo
done
if [[ -e $WEFT_PREFIX/lib/weft/ssl/libuct_ssl.so ]]; then
    (umask 077 && head -c 32 /dev/urandom >key)
    check "they are right with a key too" runs -x UCX_KEY_FILE="$scratch/key"
else
    skip "Weft was built without OpenSSL"
fi
finish
