#!/bin/bash
# contrib/qualify between two hosts that are network namespaces.
wants_hosts=1
source "$(dirname "$0")/../tcp/common.sh"
unshare --net true 2>/dev/null || { echo "no network namespace can be made here" && exit 77; }

cat >remote <<EOF
#!/bin/sh
exec nsenter --net="$scratch/\$1.net" bash -c "\$2"
EOF
chmod +x remote

qualify() {
    "$top/contrib/qualify" -q -r "$scratch/remote" -a 198.51.100.1 -o report "$@"
}

reports_a_port() {
    qualify -d eth0 a b && cat report && grep -q '^ok   tcp/eth0 to tcp/eth0: ucx_verify' report &&
        grep -qE '^tag_bw/1048576 +MB/s +[0-9.]+ ' report && grep -q 'Weft version' report
}

reports_a_failure() {
    exits_with 1 qualify -p "$PWD/broken" -d eth0 a b && cat report &&
        grep -q '^FAIL tcp/eth0 to tcp/eth0: ucx_verify' report && grep -q '^server: spoilt' report
}

# An install in which only ucx_info works.
mkdir -p broken/bin && ln -s "$WEFT_PREFIX/bin/ucx_info" broken/bin &&
    printf '#!/bin/sh\necho spoilt\nexit 1\n' >broken/bin/ucx_verify &&
    chmod +x broken/bin/ucx_verify && cp broken/bin/ucx_{verify,perftest} || exit
new_hosts && cable eth0 198.51.100.1/24 198.51.100.2/24 || exit

check "a port that works" reports_a_port
check "a tool that fails" reports_a_failure
check "no port" exits_with 2 qualify -d nothing a b
check "no host" exits_with 2 qualify a c
finish
