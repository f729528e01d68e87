#!/bin/bash
# ucx_perftest: every test with checked data, its output formats, and how it fails.
# Packages: jq libxml2-utils
# shellcheck disable=SC2317 # The functions are called through check.
# shellcheck source=helpers.sh
source "$(dirname "$0")/helpers.sh"
require jq xmllint

# Runs a client against a fresh server, with its output in "out". Both must succeed.
pair() {
    serve ucx_perftest || return
    timeout 120 ucx_perftest "${address:-127.0.0.1}" -p "$port" "$@" >out && wait "$server"
}

alone() {
    timeout 120 ucx_perftest -l "$@" >out
}

# Usage: runs_batch pair|alone TRANSPORTS FILE OPTION...
# Every line of the file gives a row, under its own name.
runs_batch() {
    UCX_TLS=$2 "$1" -b "$3" -n 40 --verify -fv "${@:4}" &&
        diff <(cut -d ' ' -f 1 "$3") <(tail -n +2 out | cut -d , -f 1)
}

for test in tag_lat tag_bw tag_sync_lat tag_sync_bw ucp_am_lat ucp_am_bw stream_lat stream_bw \
    ucp_put_lat ucp_put_bw ucp_get; do
    printf '%s\n' "$test -t $test" "$test-large -t $test -s 100001 -n 10 -O 3"
done >ucp
for test in ucp_add ucp_fadd ucp_swap ucp_cswap; do
    printf '%s\n' "$test -t $test" "$test-32 -t $test -s 4"
done >>ucp
cat >>ucp <<'END'
empty -t tag_lat -s 0
pieces -t tag_bw -D iov,iov -s 10,30k,7:3 -i 32k
gather -t ucp_am_bw -D iov,contig -s 100:5
put-pieces -t ucp_put_bw -D iov -s 10,30k,7:3 -i 32k
get-pieces -t ucp_get -D iov,iov -s 10,30k,7:3 -i 32k
unexpected -t tag_sync_lat -U -C
in-place -t stream_bw -r recv_data -s 1000
asleep -t tag_lat -E sleep -e
threads -t tag_bw -T 3 -M multi -z -I
header -t ucp_am_bw -H 100 -y -w 0
nonblock -t ucp_put_bw -B -m host
END
for layout in short shortiov bcopy; do
    printf '%s\n' "lat-$layout -t am_lat -D $layout -s 24,40" "bw-$layout -t am_bw -D $layout -W 3"
done >messages
printf '%s\n' "lat -t am_lat -D zcopy -s 20,9000 -H 12" "bw -t am_bw -D zcopy -s 4k -O 4" >zcopy
for test in put_lat put_bw get get_bw; do
    for layout in short bcopy zcopy; do
        echo "$test-$layout -t $test -D $layout -s 24,41"
    done
done >rma
for test in add_lat add_mr fadd swap cswap; do
    printf '%s\n' "$test -t $test" "$test-32 -t $test -s 4"
done >atomics
printf '%s\n' "put -t put_bw -s 100k" "get -t get -s 100k" >large

check "UCP tests on shm" runs_batch pair sm ucp
check "UCP tests on tcp" runs_batch pair tcp ucp
check "UCP tests in one process" runs_batch alone self ucp
check "UCT messages on shm" runs_batch pair all messages -x shm -d memory
check "UCT messages on tcp" runs_batch pair all messages -x tcp -d lo -A thread_mutex
check "UCT messages on self" runs_batch alone all messages -x self
check "UCT zero-copy messages on tcp" runs_batch pair all zcopy -x tcp -d lo
check "UCT put and get on cma" runs_batch pair all rma -x cma
check "UCT messages on sysv" runs_batch alone all messages -x sysv -d memory
check "UCT put and get on posix" runs_batch pair all rma -x posix -d memory
check "UCT large put and get on posix" runs_batch pair all large -x posix -d memory
check "UCT atomics on posix" runs_batch pair all atomics -x posix -d memory
check "UCT put and get on self" runs_batch alone all rma -x self
check "UCT atomics on self" runs_batch alone all atomics -x self
check "a target that makes no progress" pair -t put_bw -x cma -o -n 40 --verify

table_is_ucxs() {
    pair -t tag_lat -s 16 -n 100 || return
    diff - <(sed '$s/  *[0-9]*\.[0-9].*//' out) <<'END'
+----------------------------------------------------------------------------------------------------------+
| API:          protocol layer                                                                             |
| Test:         tag match latency                                                                          |
| Data layout:  (automatic)                                                                                |
| Send memory:  host                                                                                       |
| Recv memory:  host                                                                                       |
| Message size: 16                                                                                         |
| Window size:  1                                                                                          |
+--------------+--------------+------------------------------+---------------------+-----------------------+
|              |              |        latency (usec)        |   bandwidth (MB/s)  |  message rate (msg/s) |
+--------------+--------------+----------+---------+---------+----------+----------+-----------+-----------+
|    Stage     | # iterations | 50.0%ile | average | overall |  average |  overall |  average  |  overall  |
+--------------+--------------+----------+---------+---------+----------+----------+-----------+-----------+
Final:                   100
END
}

csv_is_ucxs() {
    printf 'a -t tag_lat\nb,c -t tag_bw\n' >tests
    printf '8 -s 8 -n 5\n64 -s 64 -n 7\n' >sizes
    alone -b "$PWD/tests" -b sizes -fv -R 99.5 || return
    diff - <(sed -E '2,$s/(,[0-9.]+){7}$//' out) <<'END'
tests,sizes,iterations,99.5_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr
a,8,5
a,64,7
"b,c",8,5
"b,c",64,7
END
}

# Whatever the speed, the figures must agree with each other.
json_adds_up() {
    UCX_RNDV_THRESH=4k pair -t tag_bw -s 1m -n 20 --json - || return
    jq -e '.settings.UCX_RNDV_THRESH == "4K" and .api == "1.22.0" and (.results[0] |
        .size == 1048576 and .iterations == 20 and (.options | test("-t tag_bw .* -O 32")) and
        (.mib_per_sec / .messages_per_sec - 1 | fabs) < 0.001 and
        (.usec * .messages_per_sec / 1e6 - 1 | fabs) < 0.001 and
        ([.percentiles_usec[]] | . == sort and .[0] > 0) and
        .percentiles_usec["100"] < 20.1 * .usec and .rank_usec == .percentiles_usec["50"])' out
}

sweep_names_protocols() {
    printf '<a&b> -t tag_lat\n' >odd
    UCX_RNDV_THRESH=4k UCX_TLS=sm pair -b odd --sweep 8..8k -n 10 -v --tails --svg plot.svg || return
    cat out
    [[ $(cut -d , -f 2 out | xargs) == "size 8 16 32 64 128 256 512 1024 2048 4096 8192" ]] &&
        grep -q 'overall_mr,p90_lat,p99_lat,p99.9_lat,max_lat,protocol$' out &&
        grep -q ',8,10,.*eager short on shm/memory' out &&
        grep -q ',2048,10,.*eager' out && grep -q ',4096,10,.*rendezvous' out &&
        prints 22 xmllint --xpath 'count(//*[local-name()="title"])' plot.svg &&
        xmllint --xpath 'string(/*)' plot.svg | grep -F '<a&b> from 4096 bytes: rendezvous'
}

# Usage: names PROTOCOL TRANSPORTS OPTION...
# The last row of a sweep has this protocol.
names() {
    UCX_RNDV_THRESH=4k UCX_TLS=$2 pair -n 10 --verify -v "${@:3}" && cat out &&
        [[ $(tail -n 1 out | tr -d '"') == *,"$1" ]]
}

thousands() {
    alone -t tag_bw -n 1234 -N && grep -E '^Final: +1,234 ' out
}

reads_edited_batch() {
    printf '\xef\xbb\xbf# Sizes\r\n\r\n"one"\t-t\xc2\xa0TAG_LAT \xe2\x80\x93n 3 # Few.\r\ntwo -t tag_bw -n4' >edited
    iconv -f UTF-8 -t UTF-16BE edited >big-endian
    iconv -f UTF-8 -t UTF-16LE edited >little-endian
    for file in edited big-endian little-endian; do
        alone -b "$file" -fv && [[ $(tail -n +2 out | cut -d , -f 1,2 | xargs) == "one,3 two,4" ]] ||
            return
    done
}

# Letters may be joined to each other and to a value, and options go on after a batch file's.
reads_every_spelling() {
    echo 'one -Cttag_lat -n3 --verify' >joined
    POSIXLY_CORRECT=1 serve ucx_perftest &&
        POSIXLY_CORRECT=1 timeout 120 ucx_perftest -fbjoined 127.0.0.1 -p"$port" --timeout=50 \
            --json - -s 24 >out && wait "$server" &&
        jq -e '.results[0] | .size == 24 and .iterations == 3 and
            (.options | test("-t tag_lat .* -C --verify"))' out
}

check "the table" table_is_ucxs
check "CSV of two batch files" csv_is_ucxs
check "JSON" json_adds_up
check "a sweep and its plot" sweep_names_protocols
check "names a mapped put" names "one-sided, on mapped memory" posix -t ucp_put_bw --sweep 8..16
check "names a get of a list" names "one-sided on tcp/lo" tcp -t ucp_get -D iov --sweep 8..16
check "names an atomic" names "one-sided on tcp/lo" tcp -t ucp_fadd --sweep 4..8
check "names a small list" names "eager bcopy on shm/memory" sm -t tag_bw -D iov --sweep 1k..2k
check "names a large list" names "rendezvous, sent in segments" sm -t tag_bw -D iov --sweep 4k..8k
check "thousands" thousands
check "a batch file from an editor" reads_edited_batch
check "the spellings of options" reads_every_spelling
check "the manual" manual_is_whole ucx_perftest
if ip -6 address show dev lo 2>/dev/null | grep -q ::1; then
    address=::1 check "IPv6" pair -6 -t tag_lat -n 10
else
    skip "IPv6: loopback has no such address"
fi

printf 'good -t tag_lat\nbad -t tag_lat -s big\n' >bad
printf '\xff\xfea\x00\x00\xd8b\x00' >broken-utf16
while IFS='|' read -r options message; do
    # shellcheck disable=SC2086 # The options are several words.
    check "refuses $options" fails_with "$message" ucx_perftest $options
done <<'END'
-l|no test was named
-l -t tag|is not one of am_lat
-l -t tag_lat -m rocm|one or two of host, cuda
-l -t ucp_add -m cuda|take only -m host
-l -t tag_lat -a cuda|no calls from GPU kernels
-l -t tag_lat -T 2:4|no calls from GPU kernels
-K mlx5_0:1|MAD
lid:4 -t tag_lat|MAD
-l -t ucp_am_bw --daemon-local 127.0.0.1|no offload daemon
-l -t tag_lat -n 0|not a whole number from 1
-l -t tag_lat -s 65,036|a comma separates pieces
-l -t tag_lat -s 99999999999999999999999|not a size
-l -t tag_lat -R 101|from 0 to 100
-l -t tag_lat -c 1023|cannot run on CPU 1023
-l -t tag_lat -D zcopy|contig or iov
-l -t tag_lat --sweep 8|not a range
-l -t tag_lat --svg absent/plot.svg|cannot write absent/plot.svg
-l -t ucp_fadd -s 5|4 or 8 bytes
-l -t am_lat|needs -x
-l -t am_lat -x carrier|can be: cma/memory self/memory
-l -t am_lat -x self -s 1m|with -D short, self takes 0 to
-l -t get -x tcp -D short|tcp cannot do get
-l -t put_bw -x tcp -D zcopy|tcp cannot do put_bw with -D zcopy
-l -t put_bw -x posix -D bcopy -s 9k|with -D bcopy, shm takes 0 to 8192
-l -t am_lat -x posix -d lo|there is no posix/lo
-l -t ucp_add -D iov|takes only contig
-l -b bad|bad:2: -s: 'big'
-l -b absent|cannot read absent
-l -t|-t needs a value
-l --json|--json needs a value
-l --tails=3|--tails takes no value
-l --fast=1|unknown option --fast;
--tails -lZf|unknown option -Z;
-l -- -t|leave out '-t'
-l -b broken-utf16|save it as UTF-8
END

goes_on_after_a_refusal() {
    printf 'gpu -t tag_lat -m rocm\nlarge -t am_lat -x shm -s 1m\nhost -t tag_lat\n' >mixed
    serve ucx_perftest &&
        fails_with "gpu: -m takes" ucx_perftest 127.0.0.1 -p "$port" -b mixed -n 5 -fv &&
        grep '^host,5,' failure.log && server_fails_with "shm takes 0 to"
}

is_quiet() {
    exits_with 1 ucx_perftest -q -l -t tag_lat -m rocm >out 2>&1 && [[ ! -s out ]]
}

# The run is endless, and asleep so as to leave the CPU free. Its first row of progress is awaited.
survives_death_of() {
    local client status=0
    serve ucx_perftest && : >out || return
    ucx_perftest 127.0.0.1 -p "$port" -t tag_lat -E sleep -n 99999999999 -w 0 >>out 2>&1 &
    client=$!
    await '^\[thread 0\]' out "$client" && kill -9 "${!1}" || return
    if [[ $1 == client ]]; then
        server_fails_with "the other side died"
    else
        wait "$client" || status=$?
        cat out
        ((status == 1)) && grep -q "the other side died" out
    fi
}

# Usage: rejects_greeting FORMAT MESSAGE
rejects_greeting() {
    local socket
    serve ucx_perftest && exec {socket}<>"/dev/tcp/127.0.0.1/$port" || return
    # shellcheck disable=SC2059
    { printf "$1" && head -c 48 /dev/zero; } >&"$socket"
    server_fails_with "$2" && exec {socket}>&-
}

refuses_a_busy_port() {
    serve ucx_perftest &&
        fails_with "cannot listen on port $port" ucx_perftest -p "$port" --bind 127.0.0.1 &&
        kill "$server"
}

# Usage: notices FAULT MESSAGE OPTION...
notices() {
    serve ucx_perftest &&
        FAULT=$1 LD_PRELOAD=$PWD/fault.so \
            fails_with "$2" ucx_perftest 127.0.0.1 -p "$port" -n 10 --verify "${@:3}" &&
        server_fails_with "$2"
}

check "a batch goes on after a refusal" goes_on_after_a_refusal
check "-q" is_quiet
check "the server dies" survives_death_of server
check "the client dies" survives_death_of client
check "another version" rejects_greeting 'WEFT\1\0\0\0ucx_perftest\0\0\0\0%d.9' \
    "the other side is ucx_perftest 0.9 "
check "another program" rejects_greeting 'GET /' "both sides must run Weft"
check "a busy port" refuses_a_busy_port
check "the faults build" build_fault
check "a flipped bit" notices flip "byte 40 of message 0" -t tag_bw -s 100
check "a short put" notices underrun "wrong data: byte 99" -t ucp_put_bw -s 100
check "a wrong atomic" notices xor "an atomic's target held" -t ucp_add
check "a lost message" notices lose "nothing has completed for 1 s" -t tag_lat -E sleep --timeout 1
check "a UCP test runs in spite of -x and -d" prints 1 bash -o pipefail -c \
    'ucx_perftest -l -t tag_lat -x posix -d memory -n 10 2>&1 | grep -c "have no effect"'
finish
