#!/bin/bash
# The public ABI matches UCX 1.22, and libabigail finds it unchanged from abi.xml. After a change
# that is meant, `abi.sh --update` writes that file again.
# Stage: abi
# Packages: abigail-tools
# Fetch: contrib/peers
source "$(dirname "$0")/../check.sh"
baseline=$top/test/package/abi.xml
reference=$("$top/contrib/peers" --where)/ucx
printf '#include <%s>\n' ucp/api/ucp.h uct/api/uct.h >api.c

# Usage: describe PREFIX
# Prints an install's layouts, and its public functions as "extern NAME" or "static NAME".
describe() {
    gcc -c -g -w -fno-eliminate-unused-debug-types -I"$1/include" -aux-info api.aux api.c || return
    readelf --debug-dump=info api.o | awk -f "$top/test/package/layout.awk"
    sed -nE 's/.*\*\/ (extern|static) [^(]*\b(uc[pt]_\w+) \(.*/\1 \2/p' api.aux >declared
    grep ^static declared
    nm -D --defined-only "$1"/lib/libuc[pt].so.0 | awk '{ print "extern " $3 }' | grep -Fxf declared
}

matches_ucx() {
    describe "$reference" | sort -u >theirs && (($(wc -l <theirs) > 1000)) &&
        prints '' comm -23 theirs ours
}

# The libraries also export what they need from each other, which may change freely. So the
# subject is a library that takes the address of each public function.
record_abi() {
    sed -n 's/^extern \(.*\)/__typeof__(\1) *abi_\1 = \1;/p' ours | cat api.c - >probe.c
    gcc -shared -fPIC -g -w -I"$WEFT_PREFIX/include" probe.c -L"$WEFT_PREFIX/lib" -lucp -luct \
        -Wl,-z,defs -o probe.so &&
        abidw --no-show-locs --no-corpus-path --no-comp-dir-path --no-elf-needed \
            --no-parameter-names --type-id-style hash probe.so --out-file "$1"
}

is_unchanged() {
    record_abi now.xml && abidiff --no-added-syms "$baseline" now.xml
}

describe "$WEFT_PREFIX" | sort -u >ours
if [[ ${1-} == --update ]]; then
    record_abi "$baseline"
    exit
fi
if [[ -e $reference/lib/libucp.so.0 ]]; then
    check "constants, layouts and functions match UCX 1.22" matches_ucx
else
    skip "UCX 1.22 is not installed: run contrib/peers"
fi
if [[ $(uname -m) == x86_64 ]] && command -v abidiff >/dev/null; then
    check "libabigail finds no change" is_unchanged
else
    skip "the baseline needs libabigail on x86-64"
fi
finish
