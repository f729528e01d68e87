#!/bin/bash
# The tests of the public calls and of failover over tcp, and a crowd of clients, with a key.
# Stage: clients
source "$(dirname "$0")/common.sh"
[[ -x ${WEFT_BUILD:?}/test/api/test_api ]] || { echo "the test programs are not built" && exit 77; }
compile many_clients
ulimit -n 4096 || exit 77
check "500 clients at once" prints "served 500" timeout 120 ./many_clients 500
unset UCX_TLS LD_LIBRARY_PATH
export UCX_MODULE_DIR=$WEFT_PREFIX/lib/weft

WEFT_TEST_TLS=tcp WEFT_TEST_SCALE=20 check "UCP" "$WEFT_BUILD/test/api/test_api"
check "UCT" "$WEFT_BUILD/test/uct/test_uct" --gtest_filter='*tcp*'
WEFT_TEST_SCALE=4 check "failover" "$WEFT_BUILD/test/ucp/test_failover"
check "failover at exit" "$WEFT_BUILD/test/ucp/test_exits"
finish
