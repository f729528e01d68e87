#!/bin/bash
# Building against an installed Weft: its headers, pkg-config, CMake, the examples, the module file and
# the batch files.
# Packages: cmake environment-modules systemtap-sdt-dev
source "$(dirname "$0")/../check.sh"
require cmake pkg-config
read -ra flags < <(pkg-config --cflags --libs ucx)
flags+=(-Wall -Wextra -Werror "-Wl,-rpath,$WEFT_PREFIX/lib")

every_header_stands_alone() {
    find "$WEFT_PREFIX/include" -name '*.h' -printf '#include <%P>\n' | split -l 1 - header_ &&
        gcc -fsyntax-only -Wall -Wextra -Werror -I"$WEFT_PREFIX/include" -x c header_*
}

# Usage: meets_client_needs COMPILER OPTION...
meets_client_needs() {
    "$@" "$top/test/package/client_needs.c" "${flags[@]}" -o client_needs &&
        prints ok ./client_needs
}

tag_example_runs() {
    gcc "$top/examples/tag.c" "${flags[@]}" -o tag &&
        UCX_TLS=$1 prints "received: hello" timeout 60 ./tag
}

client_and_server_talk() {
    gcc "$top/examples/client_server.c" "${flags[@]}" -o client_server || return
    local port=$((20000 + RANDOM % 10000))
    timeout 60 ./client_server 127.0.0.1 "$port" &
    await_port "$port" $! && prints HELLO timeout 60 ./client_server 127.0.0.1 "$port" hello &&
        wait $! && exits_with 1 timeout 60 ./client_server 127.0.0.1 "$port" "nobody listens now"
}

cmake_finds_it() {
    cmake -S "$top/examples" -B cmake -DCMAKE_PREFIX_PATH="$WEFT_PREFIX" && cmake --build cmake &&
        prints "received: hello" timeout 60 cmake/tag
}

needs_only_libc_and_libnuma() {
    readelf -d "$WEFT_PREFIX"/lib/libuc?.so.0 | grep NEEDED >needed &&
        ! grep -vE '\[(libuc[smtp]|libc|libnuma|libpthread|libdl|ld-linux[^.]*)\.so' needed
}

# As for a program that links an MPI built against Weft, on a host that may have UCX too.
linker_follows_a_library_to_weft() {
    gcc -shared -x c /dev/null -Wl,--no-as-needed,--enable-new-dtags "${flags[@]}" -o libmiddle.so &&
        gcc -x c - -Wl,--no-as-needed,--verbose -L. -lmiddle -o program <<<'int main() {}' >link.log &&
        [[ $(grep -c "^found libuc[smtp].so.0 at $WEFT_PREFIX/" link.log) == 4 ]]
}

module_loads() (
    PATH=/usr/bin:/bin PKG_CONFIG_PATH='' MODULEPATH=$WEFT_PREFIX/share/modulefiles
    export MODULEPATH
    eval "$(modulecmd bash load weft)" && prints "$WEFT_PREFIX/bin/ucx_info" command -v ucx_info &&
        prints "$UCX_HOME" pkg-config --variable=prefix ucx && gcc "$top/examples/tag.c" \
        -I"$UCX_HOME/include" -L"$UCX_HOME/lib" -lucp -lucs -o by_module &&
        prints "received: hello" timeout 60 ./by_module
)

# Usage: runs_batch FILE OPTION...
# Each of its lines gives a result.
runs_batch() {
    timeout 120 ucx_perftest -l -f -v -n 20 -b "$@" >results &&
        (($(grep -c ',[0-9.]*$' results) == $(grep -vc '^#' "$1")))
}

batch_files_run() {
    local folder=$WEFT_PREFIX/share/ucx/perftest file
    for file in "$folder"/test_types_ucp*; do runs_batch "$file" || return; done
    # Fewer iterations, none of the largest sizes, and only the transports that every host has.
    sed 's/ -n .*//' "$folder"/msg_pow2{,_large} | head -n 23 >sizes && runs_batch sizes -t tag_bw &&
        grep -v verbs "$folder/transports" >everywhere && runs_batch everywhere -t am_lat &&
        runs_batch "$folder/test_types_uct" -x self
}

has_probes() {
    readelf -n "$WEFT_PREFIX/lib/libucp.so.0" >notes && grep -q 'Name: request_start' notes &&
        grep -q 'Name: request_end' notes
}

check "libucp has its USDT probes" has_probes
check "every header compiles alone" every_header_stands_alone
check "what clients need, as C" meets_client_needs gcc -std=gnu99
check "what clients need, as C++" meets_client_needs g++ -x c++ -std=c++11
check "Mercury finds the version" grep -x '#define UCP_API_MAJOR *1' \
    "$WEFT_PREFIX/include/ucp/api/ucp_version.h"
check "pkg-config gives the API level" prints 1.22.0 pkg-config --modversion ucx
check "the tag example on shm" tag_example_runs sm
check "the tag example on tcp" tag_example_runs tcp
check "the client and server example" client_and_server_talk
check "CMake's find_package" cmake_finds_it
check "the linker follows a library to Weft" linker_follows_a_library_to_weft
check "the core needs only libc and libnuma" needs_only_libc_and_libnuma
check "the batch files run" batch_files_run
if command -v modulecmd >/dev/null; then
    check "the module file" module_loads
else
    skip "the module file needs Environment Modules"
fi
finish
