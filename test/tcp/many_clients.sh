#!/bin/bash
# 500 clients connect at once, and then cost an idle server no more system calls than one does.
# Packages: strace
source "$(dirname "$0")/common.sh"
require strace
compile many_clients
ulimit -n 4096 || exit 77

serves() {
    prints "served $1" timeout 120 strace -o "calls-$1" ./many_clients "$1"
}

# strace slows the server, so that most of the callers find the backlog full.
tiny_backlog() {
    UCX_LISTENER_BACKLOG=1 serves 80 && grep '^listen([0-9]*, 1)' calls-80
}

# Usage: calls CLIENTS RUN
# The system calls in the first or the second run of 1,000 progress calls.
calls() {
    awk -v run="$2" '/^getppid/ { marks++; next } marks == 2 * run - 1 { calls++ }
                     END { print marks == 4 ? calls + 0 : "no result" }' "calls-$1"
}

check "one client is served" serves 1
check "500 clients are served" serves 500
check "80 clients get through a backlog of 1" tiny_backlog
check "polling one connection takes a call" prints 1000 calls 1 1
check "polling 500 takes no more" prints 1000 calls 500 1
check "an idle port stops polling" prints 0 calls 500 2
finish
