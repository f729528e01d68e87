# shellcheck shell=bash

# Usage: leaves exit|flush COMMAND...
# The command runs leave.c.
leaves() {
    local status=0
    rm -f address ready gone
    "${@:2}" receive &
    "${@:2}" "$1" || status=1
    touch gone
    wait $! && return "$status"
}
