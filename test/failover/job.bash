# shellcheck shell=bash
# Watching mpi_job.c, which runs in the background and writes to "output".

# Usage: follow PID
follow() {
    job=$1
}

# Waits until the job has taken more steps.
goes_on() {
    local from=0 now=0
    [[ ! -s steps ]] || from=$(<steps)
    until ((now > from + ${1:-1})); do
        kill -0 "$job" 2>/dev/null || { cat output && return 1; }
        sleep "${poll_every:-0.002}"
        [[ ! -s steps ]] || now=$(<steps)
    done
}

ends_well() {
    touch stop
    if ! wait "$job" || ! grep -qx ok output; then
        cat output
        return 1
    fi
}
