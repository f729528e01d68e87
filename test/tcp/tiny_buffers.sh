#!/bin/bash
# The API tests over tcp, with socket buffers so small that most reads and writes are partial.
# Stage: long
program=${WEFT_BUILD:?}/test/api/test_api
[[ -x $program ]] || { echo "$program is not built" && exit 77; }
UCX_TCP_SNDBUF=4k UCX_TCP_RCVBUF=4k WEFT_TEST_TLS=tcp WEFT_TEST_SCALE=20 exec "$program" "$@"
