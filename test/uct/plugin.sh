#!/bin/bash
# Builds the example transport against the installed headers alone, and uses it.
# shellcheck source=test/tools/helpers.sh
source "$(dirname "$0")/../tools/helpers.sh"
require cc pkg-config
export LD_LIBRARY_PATH=$WEFT_PREFIX/lib
read -ra flags <<<"-Wall -Wextra -Werror $(pkg-config --cflags --libs ucx)"

# Usage: build_module FOLDER SOURCE
build_module() {
    mkdir -p "$1" && cc -O1 -shared -fPIC -Wl,-z,defs "$2" -o "$1/seq.so" "${flags[@]}" -luct -lucs
}

# With no other transport allowed, the message can have come no other way.
send_tagged() {
    UCX_MODULE_DIR=$scratch/$1 UCX_TLS=seq timeout 60 ./tag
}

# Usage: is_refused FOLDER TEXT
is_refused() {
    exits_with 1 send_tagged "$1" >refusal.log 2>&1 && grep -F "$2" refusal.log
}

refuses_another_abi() {
    sed 's/\.abi = UCT_TL_ABI/& + 1/' "$top/examples/plugin/seq.c" >stale.c &&
        build_module stale stale.c && is_refused stale "built for another version of Weft"
}

lists_its_setting() {
    UCX_MODULE_DIR=$scratch/modules UCX_SEQ_BACKLOG=77 "$WEFT_PREFIX/bin/ucx_info" -c |
        grep -x UCX_SEQ_BACKLOG=77
}

# As docs/transports.md shows it, but on a free port.
is_measured() {
    local -x UCX_MODULE_DIR=$scratch/modules UCX_TLS=seq
    serve ucx_perftest &&
        timeout 60 ucx_perftest 127.0.0.1 -p "$port" -t tag_lat -n 10 --sweep 8..64 >out &&
        wait "$server" && prints 4 grep -c ' on seq/' out
}

passes_the_suite() {
    UCX_MODULE_DIR=$scratch/modules "$suite" --gtest_filter='*/seq_*' | tee suite.log &&
        grep -q 'OK.*Processes.*/seq_' suite.log
}

check "the plugin builds" build_module modules "$top/examples/plugin/seq.c"
check "a client builds" cc "$top/examples/tag.c" -o tag "${flags[@]}"
check "the plugin carries a tagged message" send_tagged modules
check "ucx_perftest measures it" is_measured
check "without it there is no such transport" is_refused absent seq
check "a plugin for another ABI is refused" refuses_another_abi
check "its setting is listed" lists_its_setting

suite=${WEFT_BUILD:-}/test/uct/test_uct
if [[ -x $suite ]]; then
    check "it passes the transport suite" passes_the_suite
else
    skip "it passes the transport suite: test_uct is not built"
fi
finish
