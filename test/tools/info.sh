#!/bin/bash
# ucx_info: each report, and the reasons that it gives for what is not used.
# shellcheck disable=SC2317 # The functions are called through check.
# shellcheck source=helpers.sh
source "$(dirname "$0")/helpers.sh"

# Usage: shows PATTERN OPTION...
shows() {
    timeout 60 ucx_info "${@:2}" >out && cat out && grep -qE -- "$1" out
}

# Usage: shows_only PATTERN OTHER OPTION...
shows_only() {
    shows "$1" "${@:3}" && ! grep -E -- "$2" out
}

# What -f prints is a ucx.conf that gives the same settings.
settings_read_back() {
    UCX_RNDV_THRESH=12k ucx_info -f >ucx.conf && UCX_RNDV_THRESH=12k ucx_info -c >expected &&
        UCX_CONFIG_DIR=$PWD ucx_info -c | diff expected - && rm ucx.conf
}

explains_a_broken_module() {
    mkdir modules && echo "not a library" >modules/libuct_broken.so &&
        UCX_MODULE_DIR=$PWD/modules shows 'libuct_broken.so: .*rebuild it' -d
}

warns_of_a_typo() {
    UCX_TSL=tcp ucx_info -c 2>&1 >/dev/null | grep 'UCX_TSL.*UCX_TLS'
}

check "Weft's version" shows '^# Weft version: [0-9]+\.[0-9]+\.[0-9]+$' -v
check "the API level" shows '^# Library version: 1\.22\.0$' -v
check "the build" shows 'PACKAGE_NAME +"Weft"' -b
check "types" shows 'sizeof\(uct_completion_t\) = +16$' -y
check "the host" shows "Page size: $(getconf PAGESIZE) bytes" -s
check "topology" shows 'NUMA node' -T
check "copy speed" shows '67108864 bytes: [0-9.]+ MB/s' -M
check "devices" shows_only 'Transport: shm' 'shm.*leaves it out' -d
check "one transport, by an alias" shows_only 'Transport: shm' 'Transport: tcp' -d -t posix
check "one transport, by a name that is also an alias" shows_only 'Transport: shm' cma -d -t shm
UCX_TLS=shm check "shm includes cma" shows_only 'tcp: UCX_TLS' 'cma: UCX_TLS' -d
UCX_TLS=posix,tcp check "posix does not" shows 'cma: UCX_TLS leaves it out; add' -d
UCX_TLS=tcp check "a transport not named" shows 'shm: UCX_TLS leaves it out; add' -d
UCX_TLS=^tcp check "a transport excluded" shows 'tcp: UCX_TLS leaves it out; remove' -d
UCX_NET_DEVICES=^lo check "a device excluded" shows 'tcp/lo: UCX_NET_DEVICES leaves it out' -d
check "a broken module" explains_a_broken_module
UCX_TLS=tcp check "settings" shows '^UCX_TLS=tcp$' -c
check "settings by name" shows_only '^UCX_RNDV_THRESH=' '^UCX_TLS' -c -F RNDV
check "defaults commented out" shows '^# *UCX_TLS=all$' -cC
check "settings with no effect" shows 'UCX_MEMTYPE_CACHE' -ca
check "settings read back" settings_read_back
check "a mistyped setting" warns_of_a_typo
check "a context" shows 'resource .* tcp/lo$' -u t -p
check "a kind of device" shows_only 'shm/memory' 'tcp/lo' -u t -p -D shm
check "a worker" shows 'address: [0-9]+ bytes' -u tw -w -n 4 -N 2
check "an allocation" shows 'allocat' -u ra -m 4k,host
check "an endpoint to itself" shows 'eager short .*self/memory' -u t -e
check "an endpoint within the host" shows 'eager short .*shm/memory' -u te -e -P intra
check "an endpoint to another host" shows 'eager short .*tcp/lo' -u m -e -P inter
check "an endpoint by address" shows 'eager short' -u s -e -A 127.0.0.1
UCX_TLS=posix,tcp UCX_NET_DEVICES=absent check "an address, and no device to dial with" \
    fails_with "UCX_NET_DEVICES leaves it an interface" ucx_info -u s -e -A 127.0.0.1
check "the manual" manual_is_whole ucx_info
check "refuses no report" fails_with "name a report" ucx_info
check "refuses no feature" fails_with "need a feature" ucx_info -e -u w
check "refuses GPU features" fails_with "no calls from GPU kernels" ucx_info -p -u td
check "refuses a type of memory" fails_with "'rocm' is not one of" ucx_info -u r -m 4k,rocm
check "refuses a transport" fails_with "'carrier' is not one of" ucx_info -d -t carrier
check "a full disk" fails_with "cannot write" sh -c 'ucx_info -v >/dev/full'
finish
