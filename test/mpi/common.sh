# shellcheck shell=bash
# What the tests of MPI clients share. Each runs an unmodified MPI on Weft through weft-run.
source "$(dirname "${BASH_SOURCE[0]}")/../check.sh"
# shellcheck disable=SC2034 # Used by the scripts that source this file.
peers=$("$top/contrib/peers" --where)

# Ranks outnumber cores, and Open MPI's own traffic stays on loopback.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl=self OMPI_CC=gcc OSHMEM_CC=gcc MPICH_CC=gcc

# Usage: compile WRAPPER PROGRAM SOURCE...
compile() {
    local sources=(check.c "${@:3}")
    # GCC takes the MPI_STATUSES_IGNORE of MPICH for a short array.
    "$1" -O1 -g -Wno-stringop-overflow "${sources[@]/#/$top/test/mpi/}" -o "$2" || exit
}

compile_mpi_test() {
    compile "$1" mpi_test main.c p2p.c collectives.c one_sided.c
}

# Usage: on shm|tcp COMMAND...
on() {
    UCX_TLS=self,${1/shm/sm} timeout -k 5 "${WEFT_MPI_SECONDS:-240}" weft-run "${@:2}"
}

# Usage: check_groups LAUNCHER...
# Anything printed beside "ok", such as a warning, is a failure.
check_groups() {
    local transport group
    for transport in shm tcp; do
        for group in p2p collectives one_sided; do
            check "$group on $transport" prints ok on $transport "$@" ./mpi_test $group
        done
    done
}

# MPICH has shared memory of its own, which this switches off. Its ranks never yield, so two do.
check_mpich() {
    local launcher=("$1" -launcher fork -hosts 127.0.0.1 -iface lo -np 2) size
    MPIR_CVAR_NOLOCAL=1 check_groups "${launcher[@]}"
    # An odd window cuts the stream inside a number, which its datatypes cannot unpack.
    for size in 50001 90001 130001; do
        MPIR_CVAR_NOLOCAL=1 UCX_TCP_RCVBUF=$size check "p2p on tcp, with a window of $size" \
            prints ok on tcp "${launcher[@]}" ./mpi_test p2p
    done
}
