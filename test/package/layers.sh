#!/bin/bash
# Includes and calls point down the layers, and contrib/layers finds each kind of fault.
source "$(dirname "$0")/../check.sh"

# Usage: plant FILE TEXT [FILE TEXT]...
# Makes a tree whose src/ has only these files, with a copy of the checker and its table.
plant() {
    rm -rf tree && mkdir -p tree/contrib tree/src/{ucp/conn,ucs/arch} &&
        cp "$top"/contrib/layers{,.txt} tree/contrib || return
    while (($#)); do
        mkdir -p "tree/src/${1%/*}" && echo "$2" >"tree/src/$1" && shift 2 || return
    done
}

# Usage: complains TEXT [OPTION...]
complains() {
    local status=0
    tree/contrib/layers "${@:2}" >complaints 2>&1 || status=$?
    cat complaints
    ((status == 1)) && grep -qF -- "$1" complaints
}

# Usage: includes yes|no FOLDER FOLDER
includes() {
    plant "$2/a.c" "#include <$3/b.h>" || return
    if [[ $1 == yes ]]; then
        prints '' tree/contrib/layers
    else
        complains "src/$2/a.c:1: $2 may not include $3/b.h"
    fi
}

# Usage: calls yes|no FOLDER FOLDER
calls() {
    local file
    plant "$2/a.c" 'int b(void); int a(void) { return b(); }' "$3/b.c" 'int b(void) { return 1; }' ||
        return
    for file in "$2/a" "$3/b"; do
        mkdir -p "tree/build/src/${file%/*}/.libs" &&
            cc -c "tree/src/$file.c" -o "tree/build/src/${file%/*}/.libs/${file##*/}.o" || return
    done
    if [[ $1 == yes ]]; then
        prints '' tree/contrib/layers --calls tree/build
    else
        complains "src/$2/a.c may not use b of src/$3/b.c" --calls tree/build
    fi
}

is_only_for_arch() {
    plant ucs/arch/a.h "$1" && prints '' tree/contrib/layers &&
        plant ucs/sys/a.h "$1" && complains "src/ucs/sys/a.h: only ucs/arch"
}

refuses_an_unknown_folder() {
    plant ucp/core/a.c '' && complains "lacks its folder" &&
        plant ucp/tag/a.c '#  include "ucp/core/b.h"' && complains "may not include ucp/core/b.h"
}

refuses_a_cycle() {
    plant ucs/a.c '' && sed -i 's|^ucs .*|& ucp/api|' tree/contrib/layers.txt &&
        complains "ucp/api is not in a lower row"
}

check "Weft's includes point down" prints '' "$top/contrib/layers"
check "Weft's calls point down" prints '' "$top/contrib/layers" --calls "${WEFT_BUILD:?}"
while read -r way allowed from to; do
    check "$from $way $to: $allowed" "$way" "$allowed" "$from" "$to"
done <<'END'
includes yes ucp/worker ucp/base
includes yes ucp/tag ucp/tag
includes yes ucp/conn uct/base
includes yes uct/verbs uct/rdma
includes yes uct/tcp ucs/sys
includes no ucp/proto ucp/tag
includes no ucp/base ucp/conn
includes no ucp/tag ucp/am
includes no ucp/worker uct/shm
includes no ucp/worker uct/public
includes no uct/base uct/public
includes no uct/tcp uct/shm
includes no uct/tcp uct/rdma
includes no uct/nd uct/verbs
includes no uct/public ucp/api
includes no ucs uct/api
includes no tools/perf ucp/base
calls yes ucp/tag ucp/conn
calls yes ucp/base uct/public
calls yes uct/base ucs/sys
calls no ucp/conn ucp/worker
calls no ucp/rma ucp/am
calls no uct/base uct/tcp
calls no ucs/sys uct/base
END
for text in '#ifdef __x86_64__' '#if defined(__aarch64__)' '__builtin_cpu_is("amd")' \
    '#include <cpuid.h>' '#include <immintrin.h>' '__asm__ volatile("pause");' \
    '#define UCS_CACHE_LINE 64' 'MY_LINE = 128,' 'alignas(64) int word;'; do
    check "only ucs/arch may have $text" is_only_for_arch "$text"
done
check "an unknown folder" refuses_an_unknown_folder
check "a cycle in the table" refuses_a_cycle
finish
