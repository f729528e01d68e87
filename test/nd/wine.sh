#!/bin/bash
# Cross-builds Weft with MinGW-w64, and runs its tests and tools under Wine on shm, tcp and nd.
# Stage: windows
# Packages: g++-mingw-w64-x86-64-posix wine wine64 googletest procps
here=$(cd "$(dirname "$0")" && pwd)
source "$here/../../contrib/common.sh"

# Wine's own services use the network too, so it gets a namespace with nothing but loopback.
if [[ -z ${WEFT_WINE_ISOLATED-} ]]; then
    ((${#isolated[@]})) || { echo "no network namespace can be made here" && exit 77; }
    # Debian's Wine does not reserve Windows' page at 0x7ffe0000. A heap placed at random covers it
    # in one process of several thousand, and CreateProcess then fails with "Internal error".
    fixed_layout=(setarch --addr-no-randomize)
    "${fixed_layout[@]}" true 2>/dev/null || fixed_layout=()
    WEFT_WINE_ISOLATED=1 exec "${isolated[@]}" "${fixed_layout[@]}" "$0"
fi
build=$(realpath -m "${WEFT_BUILD:?must name a build folder}/windows")
source "$here/../check.sh"
source "$here/../rdma/leave.bash"

host=x86_64-w64-mingw32
cxx=$host-g++-posix # Google Test needs std::mutex.
gtest=/usr/src/googletest/googletest
require "$host-gcc" "$cxx" wine wineserver
[[ -d $gtest ]] || { echo "Google Test's sources are not installed" && exit 77; }

# A private prefix, with the installers of Mono and Gecko, the menu builder and the debugger off.
export WINEPREFIX=$scratch/wine WINEARCH=win64 WINEDEBUG=-all
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
unset DISPLAY WAYLAND_DISPLAY
trap 'wineserver -k; wineserver -w; jobs -p | xargs -r kill 2>/dev/null; rm -rf "$scratch"' EXIT
mkdir "$WINEPREFIX" && wineserver -p || exit
wine wineboot -i >"$scratch/boot.log" 2>&1 &
boot=$!

bin=$scratch/weft/bin
provider=Z:$build/test/nd/.libs/softnd.dll

cross_build() {
    configure_in "$build" --host="$host" --prefix=/weft --enable-werror CXX="$cxx" CFLAGS=-O2 \
        CXXFLAGS=-O0 GTEST_CFLAGS="-isystem $gtest/include" GTEST_LIBS="-L$build -lgtest" &&
        build_in "$build" install DESTDIR="$scratch"
}

build_tests() {
    [[ -e $build/libgtest_main.a ]] || {
        "$cxx" -std=c++17 -I"$gtest" -I"$gtest/include" -c "$gtest"/src/gtest{-all,_main}.cc &&
            "$host-ar" rc "$build/libgtest.a" gtest-all.o &&
            "$host-ar" rc "$build/libgtest_main.a" gtest_main.o
    } && build_in "$build" check TESTS=
}

# Usage: windows PROGRAM [ARGUMENT...]
windows() {
    timeout -k 5 1000 wine "$@"
}

# Usage: suite AREA [ARGUMENT...]
# Only the tests need the C++ runtime, so the tools show that the install is whole without it.
suite() {
    local dll path=Z:$bin
    for dll in libstdc++-6.dll libwinpthread-1.dll; do
        path+=";Z:$(dirname "$("$cxx" -print-file-name="$dll")")"
    done
    unset UCX_TLS UCX_NET_DEVICES
    WINEPATH=$path WEFT_TEST_SCALE=20 \
        windows "$build/test/$1/.libs/test_$1.exe" --gtest_brief=1 "${@:2}" |
        tee suite.log && grep -q '^\[  PASSED  \] [1-9]' suite.log
}

# Usage: on TRANSPORT COMMAND...
on() {
    local devices=lo
    [[ $1 != nd ]] || devices=127.0.0.1
    [[ $1 != all ]] || devices=127.0.0.1,lo
    UCX_TLS=$1 UCX_NET_DEVICES=$devices UCX_ND_PROVIDER=$provider WEFT_TEST_TLS=$1 \
        WEFT_TEST_NET_DEVICES=$devices "${@:2}"
}

# The fixture waits for its peers to end, and Wine hides their close from it while it has input.
# Sockets get equal buffers: those that the system picks under Wine give senders unequal turns.
# Wine 8 keeps the socket of a process that is killed inside a call on it, so no death is seen.
api_suite() {
    local deaths='tcp/*/DeathPromises.*:tcp/*.HandlerThatReconnects*:tcp/*.ADeadTarget*'
    UCX_TCP_LINGER=200ms UCX_TCP_SNDBUF=4m UCX_TCP_RCVBUF=4m suite api \
        --gtest_filter="-$deaths"
}

windows_tool() {
    windows "$bin/$1.exe" "${@:2}"
}

linux_tool() {
    timeout -k 5 600 env -u UCX_ND_PROVIDER "$@"
}

# Usage: perftest SERVER CLIENT
# Each is windows_tool or linux_tool.
perftest() {
    local server
    printf '%s\n' 'inline -t tag_lat -s 8' 'buffered -t tag_bw -s 5000' \
        'large -t tag_bw -s 1000003' 'scattered -t tag_bw -D iov -s 70001,3,200000' \
        'asleep -t tag_lat -s 100 -E sleep' 'am -t ucp_am_bw -s 300000' \
        'stream -t stream_bw -s 40000' 'put -t ucp_put_bw -s 100000' 'get -t ucp_get -s 100000' \
        'atomic -t ucp_fadd -s 8' >tests.txt
    "$1" ucx_perftest -p 13337 &
    server=$!
    await_port 13337 "$server" &&
        "$2" ucx_perftest 127.0.0.1 -p 13337 -b tests.txt -n 100 -w 5 --verify && wait "$server"
}

# An adapter with low limits, which takes Microsoft's documents at their word.
feeble() {
    SOFTND=sge=2,read_sge=1,inline_size=0,transfer=10000,reads=1,depth=16,documents=1 on nd "$@"
}

build_leave() {
    "$host-gcc" "$here/../rdma/leave.c" -I"$bin/../include" -L"$bin/../lib" -lucp -lucs \
        -o "$bin/leave.exe"
}

sender_leaves() {
    build_leave && leaves "$1" windows_tool leave
}

# Usage: await_file NAME PID
await_file() {
    until [[ -e $1 ]]; do
        kill -0 "$2" && sleep 0.1 || return
    done
}

# The receiver is stopped until the exit has waited long enough to say so. It has a folder of its
# own, so that the sender hears "ready" only once it is stopped.
exit_outwaits() {
    local receiver sender stopped
    rm -rf address ready exit.log apart && mkdir apart && build_leave || return
    env -C apart timeout -k 5 200 wine "$bin/leave.exe" receive &
    receiver=$!
    await_file apart/address "$receiver" && cp apart/address . || return
    windows_tool leave exit >exit.log 2>&1 &
    sender=$!
    await_file apart/ready "$receiver" && stopped=$(pgrep -P "$receiver") &&
        kill -STOP "$stopped" && touch ready || return
    until grep -qs 'exiting waits for' exit.log || ! kill -0 "$sender"; do
        sleep 0.1
    done
    kill -CONT "$stopped"
    wait "$sender" && touch apart/gone && wait "$receiver" && grep 'exiting waits for' exit.log &&
        ! grep 'be lost' exit.log
}

lists_transports() {
    local name
    windows_tool ucx_info -d | tee devices.log || return
    for name in self shm tcp nd; do
        grep -qE "Transport: +$name\b" devices.log || return
    done
}

nd_is_quietly_absent() {
    windows_tool ucx_info -d 2>errors.log | tee devices.log && prints '' cat errors.log &&
        grep -qE 'Transport: +tcp' devices.log && ! grep -E 'Transport: +nd' devices.log
}

WEFT_CHECKS='' check 'cross-build and install' cross_build
WEFT_CHECKS='' check 'build the tests' build_tests
wait "$boot" || { cat "$scratch/boot.log" && exit 1; }
((failed == 0)) || finish

check 'ucx_info lists the transports' on all lists_transports
check 'nd is quietly absent with no provider' nd_is_quietly_absent
check 'ucs suite' suite ucs
check 'uct suite' on all suite uct
check 'tcp suite' suite tcp
check 'nd suite' on nd suite nd
check 'uct suite on a feeble adapter' feeble suite uct --gtest_filter='*/nd*'
check 'ucx_verify on a feeble adapter' feeble windows_tool ucx_verify -c op=put,get,atomics \
    -c 'op=tag,am,stream size=8,9000,300k'
check 'a sender on nd leaves by exit' on nd sender_leaves exit
check 'a sender on nd leaves by flush' on nd sender_leaves flush
check 'a sender on tcp leaves by exit' on tcp sender_leaves exit
check 'a sender on tcp leaves by flush' on tcp sender_leaves flush
check 'an exit on tcp waits for a stopped receiver' on tcp exit_outwaits
check 'api suite on self' on self suite api
check 'api suite on shm' on shm api_suite
# Wine's sockets are slow, and Linux runs every one of these cases on the same transport.
GTEST_TOTAL_SHARDS=${WEFT_TEST_SHARDS:-2} GTEST_SHARD_INDEX=0 check 'api suite on tcp' on tcp api_suite
check 'api suite on nd' on nd api_suite
check 'ucx_perftest on nd' on nd perftest windows_tool windows_tool
check 'ucx_perftest on shm' on shm perftest windows_tool windows_tool
check 'ucx_perftest on tcp, to a Linux server' on tcp perftest linux_tool windows_tool
check 'ucx_perftest on tcp, from a Linux client' on tcp perftest windows_tool linux_tool
finish
