#!/bin/bash
# UCT_TL_ABI changes with the layouts in the modules' headers, and contrib/tl-abi sees when they do.
# shellcheck source=test/tools/helpers.sh
source "$(dirname "$0")/../tools/helpers.sh"
require gcc readelf
[[ $(getconf LONG_BIT) == 64 ]] || { echo "the recorded layouts are 64-bit" && exit 77; }
header=src/uct/base/transport.h
tl_abi=tree/contrib/tl-abi

# Usage: edit_release FILE SED-SCRIPT
# Makes a copy of the headers with a released number, and then changes one of them.
edit_release() {
    rm -rf tree && mkdir -p tree/{contrib,src} && cp "$top"/contrib/tl-abi{,.awk,.txt} tree/contrib &&
        cp -r "$top"/src/uc[st] tree/src && set_number 1000 &&
        "$tl_abi" --update && "$tl_abi" --release && sed -i.before "$2" "tree/$1" &&
        ! cmp -s "tree/$1"{,.before}
}

set_number() {
    sed -i "s/^#define UCT_TL_ABI .*/#define UCT_TL_ABI $1/" "tree/$header"
}

ignores() {
    edit_release "$@" && "$tl_abi"
}

notices() {
    edit_release "$@" && fails_with "raise UCT_TL_ABI" "$tl_abi"
}

needs_a_new_number() {
    notices "$header" 's/^struct uct_conn {/& long added;/' &&
        fails_with "raise UCT_TL_ABI" "$tl_abi" --update && set_number 1001 &&
        fails_with "not recorded for ABI 1001" "$tl_abi" && "$tl_abi" --update && "$tl_abi"
}

check "the layouts are those recorded for UCT_TL_ABI" "$top/contrib/tl-abi"
check "a comment is no change" ignores "$header" 's|^struct uct_conn {|/* UCS_OK */\n\n& /* Hm. */|'
check "a parameter's name is no change" ignores "$header" 's/uct_conn_t \*\*conn_p/uct_conn_t **out/'
check "a field in padding" notices "$header" 's/^    bool may_sleep;/& bool added;/'
check "a type of the same size" notices "$header" 's/double latency;/long latency;/'
check "an operation's parameters" notices "$header" 's/(\*conn_close)(/&int how, /'
check "a constant" notices "$header" 's/UCT_TL_NETWORK = 1/UCT_TL_NETWORK = 1024/'
check "a struct of another header" notices src/ucs/datastruct/hash.h 's/^typedef struct ucs_hash_entry {/& int added;/'
check "an operation of a GPU module" notices src/uct/base/gpu.h 's/(\*mem_free)(/&int how, /'
check "a released number is never recorded again" needs_a_new_number
finish
