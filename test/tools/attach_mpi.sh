#!/bin/bash
# ucx_info --attach shows the mismatched tag of a deadlocked job, on each MPI.
# Stage: clients
# Packages: openmpi-bin libopenmpi-dev mpich libmpich-dev
# Fetch: contrib/peers
# shellcheck disable=SC2317 # The functions are called through check.
# shellcheck source=../mpi/common.sh
source "$(dirname "$0")/../mpi/common.sh"
require mpicc.openmpi mpicc.mpich "$peers/ompi5/bin/mpicc" "$peers/mpich/bin/mpicc"
ompi=(--oversubscribe --bind-to none)
hydra=(-launcher fork -hosts 127.0.0.1 -iface lo)
export PRTE_MCA_prte_if_include=lo MPIR_CVAR_NOLOCAL=1

# Usage: rank_shows RANK PATTERN...
# Asks until the rank has got as far as to show them all, and then prints its last answer.
rank_shows() {
    local pid pattern missing deadline=$((SECONDS + 120))
    : >answer
    while ((SECONDS < deadline)) && kill -0 "$job"; do
        pid=$(sed -n "s/^rank $1 is //p" job.log) missing=
        [[ -z $pid ]] || ucx_info --attach "$pid" >answer || return
        for pattern in "${@:2}"; do
            grep -qE -- "$pattern" answer || missing=$pattern
        done
        [[ -n $missing ]] || break
        sleep 0.1
    done
    cat job.log answer
    [[ -z ${missing-ended} ]]
}

# Usage: shows_the_mismatch COMPILER LAUNCHER...
shows_the_mismatch() {
    local job status=0
    "$1" "$top/test/tools/deadlock_mpi.c" -o deadlock || return
    : >job.log
    UCX_TLS=self,sm timeout -k 5 240 weft-run "${@:2}" -np 2 ./deadlock >>job.log 2>&1 &
    job=$!
    rank_shows 0 ', rank 0$' 'shm/memory ready' '^ +any tag from any rank in communicator [1-9]' \
        "^ +a collective's tag .* from rank 1 in MPI_COMM_WORLD" \
        'The tag differs: a receive wants tag 42 from rank 1 in MPI_COMM_WORLD, but what came has tag 43 ' &&
        rank_shows 1 ', rank 1$' 'send, tag 43 from rank 1 in MPI_COMM_WORLD, 4 bytes' \
            'waits for the peer to receive it' "a collective's tag .* from rank 0" || status=1
    # shellcheck disable=SC2046 # One pid a word.
    kill -KILL $(sed -n 's/^rank . is //p' job.log)
    wait "$job"
    return "$status"
}

check "Open MPI 4" shows_the_mismatch mpicc.openmpi mpirun.openmpi "${ompi[@]}"
check "Open MPI 5" shows_the_mismatch "$peers"/ompi5/bin/{mpicc,mpirun} "${ompi[@]}"
check "MPICH 4" shows_the_mismatch mpicc.mpich mpiexec.mpich "${hydra[@]}"
LD_RUN_PATH=$peers/mpich/lib check "MPICH 5" shows_the_mismatch "$peers"/mpich/bin/{mpicc,mpiexec} \
    "${hydra[@]}"
finish
