#!/bin/bash
# The benchmark builds, and its payload checks hold on Weft. Its times are not judged.
# Stage: clients
# Packages: openmpi-bin libopenmpi-dev lammps
source "$(dirname "$0")/../check.sh"

# Weft races itself, so every goal may be missed.
row_runs() {
    "$top/test/perf/race" -n 1 --weft "$WEFT_PREFIX" --ucx "$WEFT_PREFIX" "^$1\$" | tee output
    grep -qE "^(ok|SHORT) +$1 +lead +[0-9.]+x.*Weft [0-9]+, UCX#1 [0-9]+" output
}

for row in "shm tag_stream 1048576" "shm put_heap 1048576" "tcp tag_stream 4096" \
    "shm app_halo 131072 2" "shm app_put_get 8 2" "tcp app_alltoall 1024 8" "shm lammps 4 2"; do
    check "$row" row_runs "$row"
done
finish
