#!/bin/bash
# Builds the core and the tools on musl, and runs them.
# Stage: musl
# Packages: musl-tools
source "$(dirname "$0")/../check.sh"
source "$top/contrib/common.sh"
require musl-gcc
build=${WEFT_BUILD:?}-musl

# Debian has the kernel's headers and libnuma only for glibc. This libnuma knows of one node.
mkdir -p "$build/system" || exit
ln -sf /usr/include/{linux,asm-generic,numa.h,numaif.h,"$(gcc -print-multiarch)"/asm} "$build/system"
musl-gcc -shared -fPIC -x c -o "$build/system/libnuma.so" - <<'END' || exit
int numa_max_node(void) { return 0; }
int numa_distance(void) { return 10; }
long mbind(void) { return 0; }
END
configure_in "$build" --enable-werror --without-{verbs,openssl,gtest} --prefix="$build/prefix" \
    CC=musl-gcc CFLAGS=-O0 CPPFLAGS="-isystem $build/system" \
    LDFLAGS="-L$build/system -Wl,-rpath,$build/system" && build_in "$build" install || exit
PATH=$build/prefix/bin:$PATH

is_on_musl() {
    readelf -l "$(command -v ucx_verify)" | grep ld-musl
}

names_a_system_error() {
    (ulimit -n 5 && exits_with 1 ucx_info -u t -w) &>errors && grep 'No file descriptors' errors
}

check "the tools are on musl" is_on_musl
check "a system's error is put in words" names_a_system_error
for transport in shm tcp; do
    UCX_TLS=$transport check "checked traffic by $transport" timeout 300 ucx_verify
done
finish
