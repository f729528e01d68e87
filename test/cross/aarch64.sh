#!/bin/bash
# Cross-builds for aarch64, and runs tests under qemu-user. That shows the code is portable, but
# not its memory ordering: the emulator keeps the host's.
# Stage: aarch64
# Packages: g++-aarch64-linux-gnu qemu-user
# Fetch: test/cross/arm64-packages
source "$(dirname "$0")/../check.sh"
source "$top/contrib/common.sh"
require aarch64-linux-gnu-g++ qemu-aarch64
root=$("$top/test/cross/arm64-packages" --where)
[[ -e $root/complete ]] || { echo "run test/cross/arm64-packages first" && exit 77; }
build=${WEFT_BUILD:?}-aarch64
libraries=$root/usr/lib/aarch64-linux-gnu

emulated() {
    timeout 300 qemu-aarch64 -L /usr/aarch64-linux-gnu \
        -E LD_LIBRARY_PATH="$build/.libs:$libraries" "$build/${1%/*}/.libs/${1##*/}" \
        "${@:2}"
}

PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$libraries/pkgconfig configure_in "$build" --enable-werror \
    --host=aarch64-linux-gnu CFLAGS=-O2 CXXFLAGS=-O0 CPPFLAGS="-isystem $root/usr/include" \
    LDFLAGS="-L$libraries -Wl,-rpath-link,$libraries" || exit
build_in "$build" all && build_in "$build" test/ucs/test_ucs test/api/test_api || exit

# qemu-user 7.2 itself aborts when the forked child of a threaded process starts a thread.
check "UCS" emulated test/ucs/test_ucs --gtest_filter='-Fork.*'
# The emulator cannot start another emulated program, so both sides share a process.
# Its own descriptors, memory and signals would spoil the tests that look at the process's.
# It has no cross-process copy.
WEFT_TEST_TLS=self,shm,tcp WEFT_TEST_SCALE=20 check "UCP" emulated test/api/test_api \
    --gtest_filter='-*/processes/*:*/Footprint*:*/Host*:*/Injection*'
finish
