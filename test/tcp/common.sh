# shellcheck shell=bash
# What the tcp scripts share: their programs, and hosts made of network namespaces.
self=$(realpath "$0")
if [[ ${wants_hosts-} && $(id -u) != 0 ]] && unshare --map-root-user true 2>/dev/null; then
    exec unshare --map-root-user "$self"
fi
source "$(dirname "${BASH_SOURCE[0]}")/../check.sh"
export UCX_TLS=tcp LD_LIBRARY_PATH=$WEFT_PREFIX/lib

compile() {
    gcc -O2 -g -D_GNU_SOURCE -I"$WEFT_PREFIX/include" "$top/test/tcp/$1.c" \
        -L"$WEFT_PREFIX/lib" -lucp -lucs -o "$1" || exit
}

# Usage: in_host HOST COMMAND...
in_host() {
    nsenter --net="$scratch/$1.net" "${@:2}"
}

# Usage: node HOST STEP...
node() {
    in_host "$1" timeout 60 ./node "$1.address" "$(tr ab ba <<<"$1").address" "${@:2}"
}

# Replaces the hosts a and b with new ones that have only loopback. A process keeps each alive.
new_hosts() {
    local host
    rm -f ./*.address ./*.flag
    for host in a b; do
        [[ ! -e $host.pid ]] || kill "$(<$host.pid)"
        rm -f $host.pid
        unshare --net sh -c "ip link set lo up && echo \$\$ >$host.pid && exec sleep 1200" &
        until [[ -s $host.pid ]]; do
            kill -0 $! || return
            sleep 0.01
        done
        ln -sf "/proc/$!/ns/net" $host.net
    done
}

# Usage: give HOST INTERFACE ADDRESS
give() {
    local options=()
    [[ $3 != *:* ]] || options=(nodad)
    in_host "$1" ip address add "$3" dev "$2" "${options[@]}" && in_host "$1" ip link set "$2" up
}

# Usage: await_link HOST INTERFACE
await_link() {
    until in_host "$1" ip link show "$2" | grep -q 'state UP'; do
        sleep 0.02
    done
}

# Usage: cable INTERFACE ADDRESS-OF-A ADDRESS-OF-B
cable() {
    in_host a ip link add "$1" type veth peer name "$1" netns "$(<b.pid)" &&
        give a "$1" "$2" && give b "$1" "$3" && await_link a "$1" && await_link b "$1"
}

# Writes "agent", which runs a command in b. A host name of its own keeps two daemons' files apart.
ssh_stand_in() {
    cat >agent <<END
#!/bin/sh
shift
exec nsenter --net=$scratch/b.net unshare --uts sh -c "hostname b; \$*"
END
    chmod +x agent
}

# Usage: carried HOST INTERFACE
# The millions of bytes that it has sent.
carried() {
    in_host "$1" cat /proc/net/dev | awk -v name="$2:" '$1 == name { print int($10 / 1e6) }'
}

if [[ ${wants_hosts-} ]]; then
    require unshare nsenter ip
    unshare --net ip link add one type veth peer name other 2>/dev/null ||
        { echo "network namespaces are not allowed here" && exit 77; }
    # There is nothing in these hosts but what a test puts there.
    unset UCX_NET_DEVICES
fi
