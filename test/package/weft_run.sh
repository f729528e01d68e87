#!/bin/bash
# What weft-run sets and warns of, with scripts that stand in for the launchers.
source "$(dirname "$0")/../check.sh"
unset "${!OMPI_@}" "${!MPIR_@}"

# Usage: launcher PATH VERSION
# It prints the pml that it was given.
launcher() {
    mkdir -p "${1%/*}"
    # shellcheck disable=SC2016 # For the launcher to expand.
    printf '#!/bin/sh\n[ "$1" = --version ] && echo "%s" || echo "${OMPI_MCA_pml-unset}"\n' "$2" >"$1"
    chmod +x "$1"
}
launcher ompi/mpirun 'mpirun (Open MPI) 5.0.11'
launcher ucx/mpiexec "HYDRA build details: '--with-device=ch4:ucx,ofi'"
launcher ofi/mpiexec "HYDRA build details: '--with-device=ch4:ofi' '--prefix=/opt/ucx'"
launcher slurm/srun 'slurm 24.05'

# Usage: warns TEXT PML COMMAND...
# One line has the text, and the launcher runs all the same.
warns() {
    "${@:3}" >out 2>err
    cat err
    [[ $(<out) == "$2" && $(wc -l <err) == 1 ]] && grep -q "^weft-run: warning: .*$1" err
}

other_pml() {
    local pml
    for pml in ob1 ob1,cm ^ucx ^cm,ucx; do
        warns "pml=.*will not use Weft" "$pml" env OMPI_MCA_pml="$pml" weft-run ompi/mpirun ./a || return
    done
    warns pml=ob1 ob1 env OMPI_MCA_pml=ob1 weft-run slurm/srun ./a &&
        warns pml=ob1 ucx weft-run ompi/mpirun -np 2 --mca pml ob1 ./a
}

no_false_alarms() {
    prints ucx weft-run ompi/mpirun --mca btl self ./a && prints ucx weft-run ucx/mpiexec ./a &&
        OMPI_MCA_pml=^ob1 prints ^ob1 weft-run ompi/mpirun ./a &&
        OMPI_MCA_pml=ob1 prints ob1 weft-run ompi/mpirun -mca pml ucx ./a &&
        OMPI_MCA_pml=ob1 prints ob1 weft-run ucx/mpiexec ./a &&
        MPIR_CVAR_CH4_NETMOD=ofi prints ucx weft-run ompi/mpirun --with-ft no ./a &&
        prints '--mca pml ob1' weft-run echo --mca pml ob1
}

mpich_without_ucx() {
    warns NETMOD=ofi ucx env MPIR_CVAR_CH4_NETMOD=ofi weft-run ucx/mpiexec ./a &&
        warns NETMOD=ofi ucx weft-run ucx/mpiexec -genv MPIR_CVAR_CH4_NETMOD ofi ./a &&
        warns 'built without UCX' ucx weft-run ofi/mpiexec ./a
}

lost_environment() {
    cp ompi/mpirun setuid && chmod u+s setuid &&
        warns export=NONE ucx weft-run slurm/srun --export=NONE ./a &&
        prints ucx weft-run slurm/srun --export=ALL,A=1 ./a &&
        warns genvnone ucx weft-run ucx/mpiexec -genvnone ./a &&
        warns LD_PRELOAD ucx weft-run ompi/mpirun -x LD_PRELOAD=/lib/other.so ./a &&
        warns set-user-id ucx weft-run ./setuid
}

fault_tolerance() {
    warns 'fault tolerance' unset weft-run ompi/mpirun --with-ft ulfm ./a &&
        warns 'fault tolerance' unset weft-run ompi/mpirun --with-ft=mpi ./a &&
        warns 'fault tolerance' unset weft-run ompi/mpirun --tune ft-mpi ./a &&
        warns 'fault tolerance' unset weft-run ompi/mpirun --mca mpi_ft_enable true ./a &&
        OMPI_MCA_mpi_ft_enable=1 warns 'fault tolerance' unset weft-run slurm/srun ./a
}

only_the_first_rank_warns() {
    export OMPI_MCA_pml=ob1
    OMPI_COMM_WORLD_RANK=0 warns pml=ob1 ob1 weft-run printenv OMPI_MCA_pml &&
        OMPI_COMM_WORLD_RANK=1 prints ob1 weft-run printenv OMPI_MCA_pml
}

check "its version is the library's" prints \
    "weft-run (Weft) $(ucx_info -v | sed -n 's/^# Weft version: //p')" weft-run --version
check "it keeps arguments whole" prints "[a b][]" weft-run printf '[%s]' 'a b' ''
check "it gives the command's status" exits_with 3 weft-run sh -c 'exit 3'
check "it wants a command" exits_with 2 weft-run
check "another pml stands, with a warning" other_pml
check "no warning for a job that uses Weft" no_false_alarms
check "an MPICH that will not use UCX" mpich_without_ucx
check "an environment that does not reach the ranks" lost_environment
check "fault tolerance keeps its own pml" fault_tolerance
check "in front of each rank, only the first warns" only_the_first_rank_warns
finish
