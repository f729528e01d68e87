if OS_LINUX
ucp_inner_tests = test/ucp/test_distance test/ucp/test_forged \
                  test/ucp/test_reads
check_PROGRAMS += $(ucp_inner_tests)
TESTS          += $(ucp_inner_tests)

test_ucp_test_distance_LDADD   = libucp.la libucs.la
test_ucp_test_distance_SOURCES = test/ucp/distance.c test/ucp/pair.h

test_ucp_test_forged_LDADD   = libucp.la libucs.la
test_ucp_test_forged_SOURCES = test/ucp/forged.c test/ucp/pair.h

test_ucp_test_reads_LDADD   = libucp.la libucs.la
test_ucp_test_reads_SOURCES = test/ucp/reads.c test/ucp/pair.h
endif
