if OS_LINUX
check_PROGRAMS += test/tools/test_inspect
TESTS          += test/tools/test_inspect
test_tools_test_inspect_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/test
test_tools_test_inspect_LDADD    = libucp_inner.la libuct.la libucs.la
test_tools_test_inspect_SOURCES  = test/tools/inspect_linux.c test/ucp/pair.h
endif

EXTRA_DIST += \
    test/tools/attach.sh \
    test/tools/attach_mpi.sh \
    test/tools/deadlock_mpi.c \
    test/tools/fault_linux.c \
    test/tools/helpers.sh \
    test/tools/info.sh \
    test/tools/perftest.sh \
    test/tools/stuck_linux.c \
    test/tools/verify.sh \
    test/tools/verify_full.sh
