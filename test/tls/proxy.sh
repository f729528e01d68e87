#!/bin/bash
# Two hosts that are network namespaces, with a recording proxy in every connection between them.
# Each check runs with no key too, to show that it can see what it looks for.
# Stage: clients
# Packages: iproute2 nftables
wants_hosts=yes
source "$(dirname "$0")/common.sh"
require nft
compile node
gcc -O2 "$top/test/tls/proxy.c" -o proxy &&
    gcc -I"$WEFT_PREFIX/include" "$top/examples/client_server.c" -L"$WEFT_PREFIX/lib" -lucp -lucs \
        -o client_server || exit
export UCX_TCP_AF_PRIO=inet
proxies=()
# The start of every message of `node`, in hexadecimal.
payload=008306890c8f1295189b1ea1

# Usage: tap [OFFSET]
# Makes new hosts with two cables. Each has a proxy, which takes whatever calls it.
tap() {
    local host
    ((${#proxies[@]} == 0)) || kill "${proxies[@]}"
    proxies=()
    rm -f wire.*
    new_hosts && cable eth0 10.0.0.1/24 10.0.0.2/24 && cable eth1 10.0.1.1/24 10.0.1.2/24 || return
    for host in a b; do
        in_host "$host" nft 'add table ip t; add chain ip t c { type nat hook prerouting priority 0; }
                           add rule ip t c iifname != lo meta l4proto tcp redirect to 6000' || return
        nsenter --net="$host.net" ./proxy "$@" &
        proxies+=($!)
        listens "$host" 6000 || return
    done
}

# Usage: listens HOST PORT
listens() {
    in_host "$1" timeout 60 sh -c "until ss -Htln 'sport = $2' | grep -q .; do sleep 0.02; done"
}

hex() {
    od -An -v -tx1 | tr -d ' \n'
}

# Usage: seen COUNT HEX...
# So many of them, each or none, are in what the proxies have recorded.
seen() {
    local file wanted found=0
    for file in wire.*; do head -c 100000 "$file" | hex && echo; done >recorded
    for wanted in "${@:2}"; do
        ! grep -q "$wanted" recorded || found=$((found + 1))
    done
    echo "$found of $(($# - 1)) were seen"
    ((found == $1))
}

talk() {
    node b recv 8 send 3000 recv 4000000 recv 8000000 >b.log 2>&1 &
    node a send 8 recv 3000 send 4000000 send 8000000 >a.log 2>&1
    local status=$?
    wait $! && ((status == 0))
}

# The proxy has carried more than a megabyte on each of two rails.
workers() {
    tap && talk && prints '' cat a.log b.log &&
        (($(find . -name 'wire.*' -size +1000k | wc -l) == 2)) || return
    # A worker's address, of which the middle has its port's id and token, goes in its first message.
    seen $(($1 * 3)) "$payload" "$(printf Weft | hex)" "$(tail -c +9 a.address | head -c 24 | hex)"
}

listener() {
    local text='a secret of some length'
    tap || return
    in_host b timeout 60 ./client_server 10.0.0.2 7000 &
    listens b 7000 && prints "${text^^}" in_host a timeout 60 ./client_server 10.0.0.2 7000 "$text" &&
        wait $! && seen $(($1 * 2)) "$(printf %s "$text" | hex)" "$(printf %s "${text^^}" | hex)"
}

# Usage: tool SEEN TOOL OPTION...
# Its own connection begins with its name, and goes on with addresses.
tool() {
    local server=("$2" -p 7000)
    [[ $2 != ucx_verify ]] || server+=(-s)
    tap || return
    in_host b timeout 60 "${server[@]}" &
    listens b 7000 && in_host a timeout 60 "$2" 10.0.0.2 -p 7000 "${@:3}" && wait $! &&
        seen $(($1 * 2)) "$(printf %s "$2" | hex)" "$(printf Weft | hex)"
}

# Usage: flipped TEXT
# A bit changes in the middle of the second message, and this is what its receiver says.
flipped() {
    tap 50000 || return
    node b recv 8 recv 100000 2>&1 | tee b.log &
    node a send 8 send 100000 lose 0
    wait $!
    grep "$1" b.log
}

caught() {
    flipped 'changed, replayed or reflected' && grep '^cannot recv' b.log
}

check "workers show no payload or address, on either rail" workers 0
UCX_KEY_FILE=none check "  which they do with no key" workers 1
check "a listener and its client show nothing" listener 0
UCX_KEY_FILE=none check "  which they do with no key" listener 1
check "ucx_perftest shows nothing" tool 0 ucx_perftest -t tag_lat -n 10
check "ucx_perftest shows nothing by the public UCT calls" tool 0 ucx_perftest -t am_lat -x tcp -d eth0 -n 10
check "ucx_verify shows nothing" tool 0 ucx_verify -c 'op=tag,put size=100'
UCX_KEY_FILE=none check "  which it does with no key" tool 1 ucx_perftest -t tag_lat -n 10
check "a flipped bit is caught" caught
UCX_KEY_FILE=none check "  which reaches the program with no key" flipped 'cannot trust the payload'
finish
