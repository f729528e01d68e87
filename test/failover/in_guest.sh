# shellcheck shell=bash
# The checks that rdma.sh runs inside the guest, in the folder that has its program.
program=$PWD/job
source "$(dirname "$0")/../mpi/common.sh"
source "$top/test/failover/job.bash"
export PATH=$PATH:/usr/sbin:/sbin
poll_every=0.2

# The guest's two devices are on one cable, so they would go down together.
ip link add veth2 mtu 4200 type veth peer name veth3 mtu 4200 &&
    ip address add 203.0.113.1/24 dev veth2 && ip link set veth2 up && ip link set veth3 up &&
    rdma link add rxe2 type rxe netdev veth2 || exit
taskset -pc 0 $$ >/dev/null
UCX_TLS=rc,tcp UCX_NET_DEVICES=rxe0:1,rxe2:1,lo UCX_FAILOVER=y UCX_IB_RX_QUEUE_LEN=64 \
    UCX_RC_TX_BUFFERS=32 UCX_RC_CQ_LEN=4096 timeout 240 weft-run mpirun.openmpi --bind-to none \
    --mca osc ucx -np 2 "$program" >output 2>&1 &
follow $!

packets() {
    cat "/sys/class/infiniband/rxe$1/ports/1/hw_counters/sent_pkts"
}

# Usage: goes_by NUMBER...
# Waits until one of these devices carries the job's data, and leaves its number in `device`.
goes_by() {
    local before=()
    while :; do
        for device; do
            before[device]=$(packets "$device")
        done
        goes_on 17 || return
        for device; do
            (($(packets "$device") - before[device] < 200)) || return 0
        done
    done
}

by_the_other() {
    ip link set "veth$device" down && goes_by $((2 - device))
}

by_tcp() {
    ip link set "veth$device" down && goes_on 17 && grep "went on by tcp/lo" output
}

back() {
    ip link set veth0 up && ip link set veth2 up && goes_by 0 2
}

check "the job starts on an adapter" goes_by 0 2
check "with that port down, it goes on by the other" by_the_other
check "with both down, it goes on by tcp" by_tcp
check "it returns to an adapter" back
check "its data and counters are exact" ends_well
finish
