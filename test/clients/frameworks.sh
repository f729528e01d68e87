#!/bin/bash
# conda-forge's Arrow Flight and ADIOS2 on Weft. They were built for UCX 1.17 and 1.20.
# Stage: clients
# Fetch: contrib/peers --frameworks
source "$(dirname "$0")/../check.sh"
peers=$("$top/contrib/peers" --where)

# Usage: builds PEER COMPILER ARGUMENT...
builds() {
    "${@:2}" -Wall -Wextra -Werror -isystem "$peers/$1/include" -L"$peers/$1/lib" \
        -Wl,-rpath,"$peers/$1/lib"
}

# Usage: on shm|tcp COMMAND...
# The log must show that Weft carried it, since a framework may fall back on a transport of its own.
on() {
    local -x UCX_TLS=self,tcp UCX_LOG_LEVEL=info UCX_LOG_FILE=$scratch/%p.weft
    [[ $1 == tcp ]] || UCX_TLS+=,sm
    rm -f ./*.weft
    "${@:2}" && grep "using $1/" ./*.weft && ! grep -wE 'WARN|ERROR' ./*.weft
}

runs() {
    prints ok timeout -k 5 60 weft-run "$@"
}

# Over tcp, gets are served only while the writer makes progress.
streams() {
    local status=0
    local -x SST_UCX_PROGRESS_THREAD=1
    runs ./adios2_stream write &
    runs ./adios2_stream read || status=1
    wait $! && ((status == 0))
}

if [[ -e $peers/arrow/.complete ]]; then
    check "a program of Arrow Flight builds" builds arrow g++ -std=c++17 -o flight_echo \
        "$top/test/clients/flight_echo.cc" -larrow_flight_transport_ucx -larrow_flight -larrow
    for transport in shm tcp; do
        check "Arrow Flight on $transport" on $transport runs ./flight_echo
    done
else
    skip "Arrow Flight is not installed"
fi
if [[ -e $peers/adios2/.complete ]]; then
    check "a program of ADIOS2 builds" builds adios2 gcc -O1 -o adios2_stream \
        "$top/test/clients/adios2_stream.c" -ladios2_c
    for transport in shm tcp; do
        check "ADIOS2 on $transport" on $transport streams
    done
else
    skip "ADIOS2 is not installed"
fi
finish
