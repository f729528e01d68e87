#!/bin/bash
# Key files as people make them, a missing module, peers that lack the key, and what a key leaves out.
# Packages: openssl
source "$(dirname "$0")/common.sh"
require openssl
port=$((20000 + RANDOM % 10000))
loop=(timeout 60 ucx_perftest -l -t tag_lat -n 10)

# Usage: fails_with TEXT COMMAND...
# The command exits with 1, and one of its lines has the text.
fails_with() {
    exits_with 1 "${@:2}" >output 2>&1
    local status=$?
    cat output
    ((status == 0 && $(grep -c -- "$1" output) == 1))
}

# Usage: made_by COMMAND
made_by() {
    rm -rf made && bash -c "$1"
}

accepted() {
    made_by "$1" && UCX_KEY_FILE=made UCX_LOG_LEVEL=info "${loop[@]}" 2>&1 | tee output &&
        grep 'TCP is encrypted with the key in made' output
}

# Usage: refused TEXT COMMAND
refused() {
    made_by "$2" && UCX_KEY_FILE=made fails_with "UCX_KEY_FILE=made .*$1" "${loop[@]}"
}

for command in 'openssl rand -hex 32 >made' 'openssl rand -base64 32 >made' \
    'dd if=/dev/urandom of=made bs=4k count=1' 'cp key made; chmod 440 made' 'ln -s key made'; do
    check "a key by: $command" accepted "$command"
done
while IFS='|' read -r text command; do
    check "no key by: $command" refused "$text" "$command"
done <<'END'
No such file|true
No such file|ln -s gone made
any user may read it.*chmod 600|umask 022; head -c 32 /dev/urandom >made
other users may change it|cp key made; chmod 602 made
other users may change it|umask 007; head -c 32 /dev/urandom >made
has 0 bytes|touch made
has 31 bytes|head -c 31 key >made
has 7 bytes|echo hunter2 >made
has 31 bytes|printf '%031d\r\n' 12345 >made
has 0 bytes|printf '%40s\n' '' >made
only zeros|truncate -s 32 made
a folder|mkdir made
not a regular file|mkfifo made
not a regular file|ln -s /dev/urandom made
over 1 MiB|head -c 2M /dev/urandom >made
END

given_in_place_of_its_path() {
    local key
    key=$(openssl rand -hex 32)
    UCX_KEY_FILE=$key fails_with 'looks like a key' "${loop[@]}" && ! grep "$key" output
}

in_ucx_conf() {
    echo 'UCX_KEY_FILE=gone' >ucx.conf
    fails_with 'No such file' env -u UCX_KEY_FILE "${loop[@]}"
    local status=$?
    rm ucx.conf
    return "$status"
}

UCX_KEY_FILE='' check "an empty setting is refused" fails_with 'is empty' "${loop[@]}"
# shellcheck disable=SC2088 # That it is not expanded is the point.
UCX_KEY_FILE='~/key' check "so is a quoted tilde" fails_with 'expanded the ~' "${loop[@]}"
check "and the key in place of its path, which is not shown" given_in_place_of_its_path
check "and a missing key in ucx.conf" in_ucx_conf
UCX_KEY_FILE=gone UCX_TLS=sm check "and one on a single host" fails_with 'No such file' "${loop[@]}"
UCX_KEY_FILE=gone check "and one in the public UCT calls" fails_with 'No such file' \
    timeout 60 ucx_perftest -l -t am_lat -x tcp -d lo -n 10
UCX_KEY_FILE=gone check "and one in a tool's server, before it listens" fails_with 'No such file' \
    timeout 60 ucx_verify -s -p "$port"
UCX_TLS=sm check "shared memory stays on" "${loop[@]}"

# Usage: with_module TEXT COMMAND
# In a copy of the libraries, the command does something to the module.
with_module() {
    rm -rf copy && cp -r "$WEFT_PREFIX/lib" copy && (cd copy/weft/ssl && bash -c "$2") &&
        LD_PRELOAD=$(echo "$scratch"/copy/libuc{s,t,p}.so.0) fails_with "$1" "${loop[@]}"
}

# Usage: loads COUNT
loads() {
    LD_DEBUG=files UCX_TLS=all "${loop[@]}" >output 2>&1 &&
        prints "$1" awk '/calling init: .*lib(uct_ssl|ssl|crypto)\.so/ { n++ } END { print n + 0 }' output
}

check "a missing module is named" with_module 'module that encrypts is not installed' 'rm ./*'
check "so is a broken one" with_module 'libuct_ssl.so cannot be used' 'echo junk >libuct_ssl.so'
check "a job with a key loads the module and OpenSSL" loads 3
UCX_KEY_FILE=none check "a job with none loads neither" loads 0

# Usage: mismatch SERVER-KEY CLIENT-KEY SERVER-TEXT CLIENT-TEXT
mismatch() {
    UCX_KEY_FILE=$1 timeout 60 ucx_perftest -p "$port" >server.log 2>&1 &
    UCX_KEY_FILE=$2 fails_with "$4" timeout 60 ucx_perftest 127.0.0.1 -p "$port" -t tag_lat &&
        exits_with 1 wait $! && grep "$3" server.log
}

head -c 32 /dev/urandom >other
check "the tools name another key" mismatch key other 'has another key' 'has another key'
check "and a client with none" mismatch key none 'does not encrypt' 'other side encrypts'
check "and a server with none" mismatch none key 'other side encrypts' 'does not encrypt'

# Usage: s_client OPTION...
# OpenSSL's own client calls a server that has the key, and prints what it learns.
s_client() {
    timeout 60 ucx_perftest -p "$port" >server.log 2>&1 &
    await_port "$port" $! && printf '%048d' 0 |
        timeout 60 openssl s_client -connect "127.0.0.1:$port" -ign_eof -psk_identity weft \
            -psk "$(sha256sum <key | cut -c -64)" "$@" >client.log 2>&1
    exits_with 1 wait $! && cat server.log client.log
}

is_tls_1_3_with_a_key_exchange() {
    s_client && grep -a 'Reused, TLSv1.3, Cipher is TLS_AES_128_GCM_SHA256' client.log &&
        grep -aE '(Temp Key|group): X25519' client.log && grep -a WEFT client.log
}

turns_away() {
    s_client "$@" && ! grep -a WEFT client.log && grep 'has another key' server.log
}

# Debian's openssl.cnf has such a section too.
despite_openssl_cnf() {
    printf '%s\n' 'openssl_conf = a' '[a]' 'ssl_conf = b' '[b]' 'system_default = c' '[c]' \
        'MaxProtocol = TLSv1.2' 'Groups = P-384' 'Ciphersuites = TLS_AES_256_GCM_SHA384' \
        'RecordPadding = 4096' 'Options = AllowNoDHEKEX' >odd.cnf &&
        OPENSSL_CONF=odd.cnf timeout 60 ucx_perftest -p "$port" &
    timeout 60 ucx_perftest 127.0.0.1 -p "$port" -t tag_bw -s 100000 -n 100 && wait $!
}

certificate_is_no_key() {
    openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout server.pem -out server.pem ||
        return
    timeout 60 openssl s_server -accept "127.0.0.1:$port" -naccept 1 -quiet >server.log 2>&1 &
    await_port "$port" $! &&
        SSL_CERT_FILE=server.pem fails_with 'has another key' ucx_perftest 127.0.0.1 -p "$port" -t tag_lat &&
        wait $! && ! grep -a WEFT server.log
}

check "it is TLS 1.3, with the key and a key exchange" is_tls_1_3_with_a_key_exchange
check "TLS 1.2 is turned away" turns_away -tls1_2
check "so is a client that would skip the key exchange" turns_away -allow_no_dhe_kex -groups P-256
check "openssl.cnf changes nothing" despite_openssl_cnf
check "a server's certificate is not taken for the key" certificate_is_no_key

key_shows_nowhere() {
    local -x UCX_KEY_FILE=text UCX_LOG_LEVEL=trace UCX_TLS=all
    openssl rand -hex 32 >text &&
        { ucx_info -c -f -a -d -b && ucx_info -p -w -e -u t && UCX_TLS=tcp "${loop[@]}" --json result.json &&
            cat result.json; } >output 2>&1 && grep -q '^UCX_KEY_FILE=text' output &&
        ! grep -aiE "$(cut -c -16 text)|$(tr -d '\n' <text | sha256sum | cut -c -16)" output
}

check "the key is in no log, report or JSON" key_shows_nowhere

# The example transport, as one that reaches other hosts, stands in for RDMA.
mkdir modules && sed 's/\.name = "seq"/.flags = UCT_TL_NETWORK, &/' "$top/examples/plugin/seq.c" |
    gcc -shared -fPIC -D_GNU_SOURCE -I"$WEFT_PREFIX/include" -x c - -L"$WEFT_PREFIX/lib" -luct -lucs \
        -o modules/libuct_seq.so || exit
export UCX_MODULE_DIR=$scratch/modules
unset UCX_NET_DEVICES

# Usage: has_seq YES-OR-NO WARNINGS
# Whether UCP and the public UCT calls have it, and how many warnings each gives.
has_seq() {
    ucx_info -p -u t >ucp.log 2>&1 && ucx_info -d >uct.log 2>&1 && cat ucp.log uct.log &&
        (($(grep -v WARN ucp.log | grep -c '\bseq\b') >= 1 == $1)) &&
        (($(grep -c 'Transport: seq' uct.log) == $1)) &&
        (($(grep -c 'seq.*cannot encrypt.*name it in UCX_TLS' uct.log) == 1 - $1)) &&
        (($(grep -c WARN ucp.log) == $2 && $(grep -c 'WARN.*seq.*not encrypted' ucp.log) == $2)) &&
        (($(grep -c 'WARN.*seq.*not encrypted' uct.log) == $2))
}

UCX_TLS=all UCX_KEY_FILE=none check "a network transport that cannot encrypt is used with no key" has_seq 1 0
UCX_TLS=all check "a key leaves it out" has_seq 0 0
UCX_TLS=^shm check "also when others are excluded" has_seq 0 0
UCX_TLS=seq,tcp check "naming it brings it back, with one warning" has_seq 1 1
finish
