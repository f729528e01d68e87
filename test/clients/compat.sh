#!/bin/bash
# What UCC, JUCX and the Go bindings need of UCS beyond what Weft itself uses.
source "$(dirname "$0")/../check.sh"

# A header that Weft lacks would be taken from a system UCX in silence.
has_the_headers_of_ucc() {
    printf '#include <ucs/%s.h>\n' algorithm/crc arch/atomic config/parser memory/rcache \
        datastruct/{list,mpool,pgtable} profile/profile_{defs,off,on} sys/{preprocessor,string,uid} \
        type/{class,spinlock} | gcc -fsyntax-only -MD -MF used -I"$WEFT_PREFIX/include" -x c - &&
        ! grep -oE '\S*/include/uc[mpst]/\S*' used | grep -vF "$WEFT_PREFIX/"
}

reports_and_aborts() {
    (ulimit -c 0 && exits_with 134 ./compat purpose 2>said) && grep 'gave up on purpose' said
}

check "the headers have UCX's names" has_the_headers_of_ucc
check "a client builds" gcc -std=gnu11 -Wall -Wextra -Wnested-externs -Wshadow -Werror -o compat \
    -I"$WEFT_PREFIX/include" "$top/test/clients/compat.c" \
    -L"$WEFT_PREFIX/lib" -Wl,-rpath,"$WEFT_PREFIX/lib" -lucs -pthread
check "the calls and macros work" prints ok ./compat
check "a client's failed assertion is reported" reports_and_aborts
finish
