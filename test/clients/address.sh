#!/bin/bash
# A worker's address fits the 119 bytes of MPICH's port names on a host with a few interfaces.
# Packages: iproute2
wants_hosts=yes
source "$(dirname "$0")/../tcp/common.sh"
compile node
export UCX_TLS=self,sm,tcp

# The other host then reaches it by tcp.
fits_and_works() {
    local size
    size=$(in_host a ucx_info -w -u t | awk '$2 == "address:" { print $3 }')
    echo "$size bytes"
    ((size > 0 && size <= 119)) || return
    rm -f ./*.address
    in_host a timeout 60 ./node a.address b.address recv 8 &
    UCX_TLS=tcp in_host b timeout 60 ./node b.address a.address send 8 && wait $!
}

four_interfaces() {
    local n
    new_hosts || return
    for n in 0 1 2 3; do
        cable "eth$n" "10.0.$n.1/24" "10.0.$n.2/24" || return
    done
    fits_and_works
}

both_families() {
    new_hosts && cable eth0 10.0.0.1/24 10.0.0.2/24 && give a eth0 fd00::1/64 && fits_and_works
}

check "four IPv4 interfaces" four_interfaces
if [[ -e /proc/net/if_inet6 ]]; then
    check "one interface with IPv4 and IPv6" both_families
else
    skip "this kernel has no IPv6"
fi
finish
