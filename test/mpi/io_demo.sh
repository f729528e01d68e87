#!/bin/bash
# UCX's prebuilt io_demo on Weft: a storage client and server that check every byte.
# Stage: clients
# Fetch: contrib/peers
source "$(dirname "$0")/common.sh"
io_demo=$peers/ompi5/bin/io_demo
require "$io_demo"

# Usage: serves_two_clients shm|tcp OPTION...
serves_two_clients() {
    local port=$((20000 + RANDOM % 10000)) options=(-q -d 64:300000 "${@:2}") client status=0
    # A listener needs TCP, wherever the data goes.
    local -x UCX_TLS=${1/shm/sm,tcp}
    timeout 240 weft-run "$io_demo" -p "$port" "${options[@]}" >server.log 2>&1 &
    await_port "$port" $! || return
    for client in first second; do
        timeout 100 weft-run "$io_demo" -p "$port" -o read,write -w 16 -i 500 -c 1 "${options[@]}" \
            127.0.0.1 >"$client.log" 2>&1 || status=1
        grep "exit with status 'OK'" "$client.log" || status=1
    done
    kill $! || status=1
    tail -n 12 server.log first.log second.log
    grep "library path: $WEFT_PREFIX" server.log && ! grep -E 'ERROR|WARN|corrupt' {server,first,second}.log &&
        ((status == 0))
}

for transport in shm tcp; do
    check "tags on $transport" serves_two_clients $transport
    check "active messages on $transport" serves_two_clients $transport -A
    check "registered chunks on $transport" serves_two_clients $transport -z -k 4096
done
finish
