# shellcheck shell=bash
# What the tests of the tools share.
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=../check.sh
source "$here/../check.sh"

# Usage: await TEXT FILE PID
# Waits for a process to write something, and fails if it ends first.
await() {
    until grep -q "$1" "$2"; do
        kill -0 "$3" || return
        sleep 0.02
    done
}

# Usage: serve COMMAND...
# Starts a server on a free loopback port. Sets $server and $port, and logs to server.log.
# shellcheck disable=SC2034 # The callers use the port.
serve() {
    : >server.log
    "$@" -p 0 --bind "${address:-127.0.0.1}" >>server.log 2>&1 &
    server=$!
    await Waiting server.log "$server" && port=$(sed -n 's/^Listening on port //p' server.log)
}

# Usage: fails_with TEXT COMMAND...
# The command exits with status 1, and says this.
fails_with() {
    local status=0
    timeout 60 "${@:2}" >failure.log 2>&1 || status=$?
    cat failure.log
    ((status == 1)) && grep -qF -- "$1" failure.log
}

# Usage: server_fails_with TEXT
server_fails_with() {
    local status=0
    wait "$server" || status=$?
    cat server.log
    ((status == 1)) && grep -qF -- "$1" server.log
}

# Builds fault.so, which breaks the library in the way that $FAULT names.
build_fault() {
    "${CC:-cc}" -shared -fPIC -D_GNU_SOURCE -I"$WEFT_PREFIX/include" "$here/fault_linux.c" \
        -o fault.so -ldl
}

# Each option that -h shows has an entry in the installed manual.
manual_is_whole() {
    local option options
    options=$("$1" -h | grep -oE '^  (-., )?--?[-a-zA-Z0-9]+' | tr -d ,) || return
    for option in $options; do
        grep -qE "^\.B[IR]? (.*[\" ])?${option//-/\\\\-}\b" "$WEFT_PREFIX/share/man/man1/$1.1" ||
            { echo "$option is missing" && return 1; }
    done
}
