#!/bin/bash
# ucx_verify's full set, on each transport that needs no adapter.
# Stage: long
# shellcheck source=helpers.sh
source "$(dirname "$0")/helpers.sh"

check "self" timeout 600 ucx_verify -t full -l
for transports in sm posix tcp; do
    UCX_TLS=$transports check "$transports" timeout 600 ucx_verify -t full
done
finish
