#!/bin/bash
# Debian's Open MPI 4.1 on Weft, through pml ucx and osc ucx.
# Packages: openmpi-bin libopenmpi-dev
source "$(dirname "$0")/common.sh"
require mpirun.openmpi mpicc.openmpi
mpirun=(mpirun.openmpi --oversubscribe --bind-to none)

compile_mpi_test mpicc.openmpi
check_groups "${mpirun[@]}" --mca osc ucx -np 3

# Without weft-run, as the manual shows it.
check "by the search path alone" prints ok env LD_LIBRARY_PATH="$WEFT_PREFIX/lib" \
    timeout 240 "${mpirun[@]}" --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any \
    -np 2 ./mpi_test p2p

# Like ssh, this starts the "remote" daemon with an empty environment.
cat >remote-shell <<'END'
#!/bin/sh
shift
exec env -i PATH="$PATH" HOME="$HOME" sh -c "$*"
END
chmod +x remote-shell
check "weft-run reaches remote ranks" prints ok on tcp "${mpirun[@]}" -x WEFT_PREFIX \
    --mca plm_rsh_agent "$PWD/remote-shell" --host 127.0.0.2:2 -np 2 ./mpi_test collectives
finish
