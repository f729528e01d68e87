if OS_LINUX
check_PROGRAMS += test/ucp/test_forged
TESTS          += test/ucp/test_forged

test_ucp_test_forged_LDADD   = libucp.la libucs.la
test_ucp_test_forged_SOURCES = test/ucp/forged.c
endif
