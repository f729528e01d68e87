#!/bin/bash
# An Open MPI job with UCX_FAILOVER=y, on two hosts whose two links are reset, dropped and silenced.
# Stage: clients
# Packages: iproute2 openmpi-bin libopenmpi-dev
wants_hosts=yes
source "$(dirname "$0")/../tcp/common.sh"
source "$top/test/failover/job.bash"
require mpicc.openmpi mpirun.openmpi ss
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_CC=gcc
faults=$((1000 / ${WEFT_TEST_SCALE:-1}))
RANDOM=${WEFT_TEST_SEED:-1}

ssh_stand_in
mpicc.openmpi -O2 "$top/test/failover/mpi_job.c" -o job || exit
# The launcher has a link of its own.
new_hosts && cable eth0 10.0.0.1/24 10.0.0.2/24 && cable eth1 10.0.1.1/24 10.0.1.2/24 &&
    cable mgmt 10.0.9.1/24 10.0.9.2/24 || exit
in_host a timeout 600 mpirun.openmpi -np 2 --host 10.0.9.1,10.0.9.2 --bind-to none \
    --mca plm_rsh_agent "$scratch/agent" --mca oob_tcp_if_include mgmt --mca mpi_yield_when_idle 1 \
    --mca btl self --mca pml ucx --mca osc ucx --mca pml_ucx_tls any --mca pml_ucx_devices any \
    -x LD_LIBRARY_PATH -x UCX_TLS=tcp,self -x UCX_NET_DEVICES=eth0,eth1 -x UCX_FAILOVER=y \
    ./job >output 2>&1 &
follow $!

# Usage: FAULT LINK on|off
drop() {
    in_host a ip link set "eth$1" "$([[ $2 == on ]] && echo down || echo up)"
}

# Frames go to a station that is not there, so nobody is told.
silence() {
    if [[ $2 == on ]]; then
        in_host a ip neighbour replace "10.0.$1.2" lladdr 02:00:00:00:00:01 dev "eth$1"
    else
        in_host a ip neighbour flush dev "eth$1" nud all
    fi
}

# Fails if there was no connection, or the kernel cannot reset one.
reset() {
    [[ $(in_host "$1" ss -KHtn state established dst 10.0.0.0/23 2>/dev/null) ]]
}

# The link that carries most.
busiest() {
    local before=("$(carried a eth0)" "$(carried a eth1)")
    goes_on 100 || return
    (($(carried a eth0) - before[0] >= $(carried a eth1) - before[1])) && echo 0 || echo 1
}

# The job goes on while a link stays bad, and takes it up again afterwards.
outlives() {
    local link start now
    link=$(busiest) && "$1" "$link" on || return
    start=$(date +%s%3N)
    goes_on 2 || return
    echo "went on after $(($(date +%s%3N) - start)) ms"
    (($(busiest) != link)) && "$1" "$link" off || return
    until [[ ${now-} == "$link" ]]; do
        now=$(busiest) || return
    done
}

# Most outages are short, since each long one takes a second to be noticed.
storm() {
    local done=0 hosts=(a b) kinds=(drop silence) kind link
    while ((done < faults)); do
        if ((RANDOM % 8 != 0)); then
            reset "${hosts[RANDOM % 2]}" && done=$((done + 1))
            ((RANDOM % 4 == 0)) || goes_on 0 || return
            continue
        fi
        kind=${kinds[RANDOM % 2]} link=$((RANDOM % 2)) done=$((done + 1))
        $kind "$link" on || return
        if ((RANDOM % 10 == 0)); then goes_on 2 || return; else reset b; fi
        $kind "$link" off || return
    done
    echo "$done faults in $(<steps) steps"
}

check "the job starts" goes_on
check "it outlives a silent link, and returns to it" outlives silence
check "it outlives a link that is down, and returns to it" outlives drop
if reset a; then
    check "it outlives $faults random faults" storm
else
    skip "this kernel cannot reset a connection from outside (CONFIG_INET_DIAG_DESTROY)"
fi
check "its data and counters are exact" ends_well
finish
