#!/bin/bash
# contrib/demo, the README's first command, on the install under test.
# Stage: clients
# Packages: openmpi-bin libopenmpi-dev
source "$(dirname "$0")/../check.sh"
require mpirun.openmpi

demo_runs_on_weft() {
    OMPI_MCA_mpi_yield_when_idle=1 timeout 600 "$top/contrib/demo" --built | tee output &&
        grep -F "libucp is $(realpath "$WEFT_PREFIX")/" output
}

check "the demo" demo_runs_on_weft
finish
