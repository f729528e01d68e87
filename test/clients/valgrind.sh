#!/bin/bash
# valgrind reports nothing for a correct program: no leak, and no byte that it thinks uninitialised.
# Stage: clients
# Packages: valgrind
source "$(dirname "$0")/../check.sh"
require valgrind
valgrind=(timeout 240 valgrind -q --leak-check=full --error-exitcode=1)

gcc -O1 -g -Wall -Wextra -Werror -I"$WEFT_PREFIX/include" "$top/test/clients/fresh_buffers.c" \
    -o fresh_buffers -L"$WEFT_PREFIX/lib" -Wl,-rpath,"$WEFT_PREFIX/lib" -lucp || exit

for transport in sm tcp; do
    export UCX_TLS=$transport
    UCX_RELAY=n check "fresh buffers on $transport" prints ok "${valgrind[@]}" ./fresh_buffers
    check "each kind of call on $transport" "${valgrind[@]}" ucx_verify \
        -c 'op=tag,tag_sync,am,stream,put,get,fadd arrival=expected,unexpected size=8'
done
finish
