#!/bin/bash
# ucx_verify: its quick set on each transport, its lines, and that it sees what it is meant to.
# shellcheck disable=SC2317 # The functions are called through check.
# shellcheck source=helpers.sh
source "$(dirname "$0")/helpers.sh"

# Usage: passes_over TRANSPORT COMMAND...
passes_over() {
    timeout 300 "${@:2}" >out 2>&1
    local status=$?
    cat out
    ((status == 0)) && grep -q "^Running .* over.* $1/" out && grep -q '^[1-9][0-9]* passed, 0 f' out
}

between_hosts() {
    serve ucx_verify -s && passes_over shm ucx_verify 127.0.0.1 -p "$port" -c "op=all" &&
        wait "$server" && grep '^16 passed' server.log
}

# UCX_TLS=shm would bring cma too.
passes_over_shm_alone() {
    passes_over shm env UCX_TLS=posix ucx_verify -e && ! grep cma/ out
}

check "quick set on self" passes_over self ucx_verify -l
check "quick set on shm and cma" passes_over cma env UCX_TLS=sm ucx_verify
check "quick set on shm" passes_over_shm_alone
check "quick set on tcp" passes_over tcp env UCX_TLS=tcp ucx_verify
check "client and server" between_hosts
check "the manual" manual_is_whole ucx_verify

# Keys that mean nothing to an operation, and calls that do not exist, add no cases.
expands() {
    printf '# Mine\r\nOP = tag, put\tform=nbi,nbx arrival=all completion=flush\r\n\r\nop=am size=3..6' >lines
    diff - <(ucx_verify -n -f lines) <<'END'
op=tag form=nbx type=contig size=8 completion=flush flow=pingpong arrival=expected
op=tag form=nbx type=contig size=8 completion=flush flow=pingpong arrival=unexpected
op=put form=nbi type=contig size=8 completion=flush flow=pingpong memory=heap
op=put form=nbx type=contig size=8 completion=flush flow=pingpong memory=heap
op=am form=nbx type=contig size=3 completion=poll flow=pingpong arrival=expected header=16
op=am form=nbx type=contig size=4 completion=poll flow=pingpong arrival=expected header=16
op=am form=nbx type=contig size=5 completion=poll flow=pingpong arrival=expected header=16
op=am form=nbx type=contig size=6 completion=poll flow=pingpong arrival=expected header=16
END
}

lines_read_back() {
    ucx_verify -n >listed && ucx_verify -n -f listed | diff listed -
}

finds_edges() {
    UCX_RNDV_THRESH=5000 ucx_verify -v -c "size=edges" >out &&
        prints 3 grep -cE '^ok .* size=(4998|4999|5000) ' out
}

# Of the puts and gets, only those that take a datatype take a list.
moves_lists() {
    passes_over shm ucx_verify -v -c "op=put,get,add form=all type=iov:4,generic completion=flush" &&
        grep '^4 passed' out && prints 4 grep -cE '^ok .*op=(put|get) form=nb[xr] type=iov:4 ' out &&
        ucx_verify -n | grep '^op=put .*iov' && ucx_verify -n -t full | grep '^op=get .*iov'
}

check "a file expands" expands
check "puts and gets of lists" moves_lists
check "printed cases read back" lines_read_back
check "edges follow the protocols" finds_edges
check "refuses a key" fails_with "key: 'colour' is not one of op," ucx_verify -c "colour=red"
check "refuses a value" fails_with "flow: 'fast' is not one of" ucx_verify -c "flow=fast"
check "refuses an empty set" fails_with "UCP has no call" ucx_verify -c "op=fadd size=5"
check "refuses a bare line" fails_with "in quotes after -c" ucx_verify op=tag
check "a bad setting" fails_with "UCX_RNDV_THRESH" env UCX_RNDV_THRESH=soon ucx_verify

# Usage: notices FAULT MESSAGE LINE
# The command that it prints fails in the same way, and passes without the fault.
notices() {
    local again
    FAULT=$1 LD_PRELOAD=$PWD/fault.so fails_with "$2" ucx_verify -c "$3" || return
    again=$(sed -n 's/^  to repeat: //p' failure.log | head -n 1)
    FAULT=$1 LD_PRELOAD=$PWD/fault.so fails_with "$2" sh -c "$again" && sh -c "$again"
}

notices_a_hang() {
    FAULT=lose LD_PRELOAD=$PWD/fault.so fails_with "nothing has completed for 1 s" \
        ucx_verify -l --timeout 1 -c "size=7 completion=wait" && grep "to repeat.*size=7" failure.log
}

meets_the_wrong_tool() {
    serve ucx_perftest &&
        fails_with "the other side is ucx_perftest" ucx_verify 127.0.0.1 -p "$port" &&
        server_fails_with "the other side is ucx_verify"
}

check "the faults build" build_fault
check "a flipped bit" notices flip "byte 40 of the message" "size=8,100"
UCX_RNDV_THRESH=1k check "an early completion" notices early "is 0xde" "size=1m arrival=unexpected"
check "a send that does not wait" notices unsynchronised "before its receive" \
    "op=tag_sync arrival=unexpected"
check "a put that overruns" notices overrun "outside the buffer" "op=put"
check "a wrong atomic" notices xor "an atomic left" "op=add"
check "a lost message" notices_a_hang
check "the wrong tool" meets_the_wrong_tool
finish
