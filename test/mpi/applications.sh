#!/bin/bash
# Prebuilt programs that check their own results, on Debian's Open MPI: NetPIPE and HPC Challenge.
# Stage: clients
# Packages: openmpi-bin netpipe-openmpi hpcc
source "$(dirname "$0")/common.sh"
require mpirun.openmpi NPopenmpi hpcc
mpirun=(mpirun.openmpi --oversubscribe --bind-to none)

netpipe_keeps_every_byte() {
    on "$1" "${mpirun[@]}" -np 2 NPopenmpi -i -n 4 -u 8388608 "${@:2}" 2>&1 | tee netpipe.log &&
        (($(grep -c 'Integrity check passed' netpipe.log) >= 40)) &&
        ! grep -iE 'fail|warn|error' netpipe.log
}

# HPL's input format: two lines of title, and then a value on each line.
write_hpcc_input() {
    printf '%s\n' title title HPL.out 8 1 512 1 64 0 1 2 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 \
        8 '#' 0 512 0 40 >hpccinf.txt
}

hpcc_succeeds() {
    rm -f hpccoutf.txt
    prints '' on "$1" "${mpirun[@]}" -np 4 hpcc && grep -x Success=1 hpccoutf.txt &&
        grep -x HPL_N=512 hpccoutf.txt && ! grep FAILED hpccoutf.txt
}

write_hpcc_input
for transport in shm tcp; do
    check "NetPIPE on $transport" netpipe_keeps_every_byte $transport
    check "NetPIPE, synchronous, on $transport" netpipe_keeps_every_byte $transport -S -a
    check "HPCC on $transport" hpcc_succeeds $transport
done
finish
