# shellcheck shell=bash
# What test scripts share: a scratch folder, named checks, and the closing count.
set -uo pipefail
top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
: "${top:?}" "${WEFT_PREFIX:?must name an installed Weft}"
export PATH=$WEFT_PREFIX/bin:$PATH PKG_CONFIG_PATH=$WEFT_PREFIX/lib/pkgconfig UCX_NET_DEVICES=lo
passed=0 failed=0 skipped=0
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null; rm -rf "$scratch"' EXIT
cd "$scratch" || exit

# Usage: check NAME COMMAND...
# The command's output is shown only if it fails. $WEFT_CHECKS, a regex, chooses among the names.
check() {
    [[ $1 =~ ${WEFT_CHECKS:-.} ]] || return 0
    local started=$SECONDS
    if "${@:2}" >"$scratch/check.log" 2>&1 </dev/null; then
        echo "ok   $1 ($((SECONDS - started)) s)"
        passed=$((passed + 1))
    else
        echo "FAIL $1"
        tail -n 40 "$scratch/check.log" | sed 's/^/     /'
        failed=$((failed + 1))
    fi
}

skip() {
    echo "skip $1"
    skipped=$((skipped + 1))
}

# Skips the whole script unless each named command exists.
require() {
    local command
    for command; do
        command -v "$command" >/dev/null || { echo "$command is not installed" && exit 77; }
    done
}

# Usage: prints TEXT COMMAND...
# The command succeeds, and prints this and nothing else.
prints() {
    local output status=0
    output=$("${@:2}" 2>&1) || status=$?
    [[ $status == 0 && $output == "$1" ]] && return
    printf 'expected "%s", but got status %d and:\n%s\n' "$1" "$status" "$output"
    return 1
}

# Usage: exits_with STATUS COMMAND...
# Unlike "!", this takes no crash or time limit for the failure that was meant.
exits_with() {
    local status=0
    "${@:2}" || status=$?
    ((status == $1))
}

# Usage: await_port PORT PID
# Waits until something listens on a port, and fails if the server has ended instead.
await_port() {
    while [[ -z $(ss -Htln "sport = $1") ]]; do
        kill -0 "$2" || return
        sleep 0.05
    done
}

# Prints the count, and exits. A script that checked nothing is skipped.
finish() {
    echo "$passed passed, $failed failed, $skipped skipped"
    ((passed + failed)) || exit 77
    exit $((failed > 0))
}
