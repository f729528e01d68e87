EXTRA_DIST += contrib/rdma-guest test/rdma/atomics.c test/rdma/crowd.c test/rdma/global_atomics.c \
              test/rdma/in_guest.sh test/rdma/leave.bash test/rdma/leave.c test/rdma/mapped.c \
              test/rdma/pair.h test/rdma/ping.c test/rdma/verbs.sh test/rdma/wrong_qkey.c
EXTRA_DIST += contrib/qualify test/rdma/qualify.sh

if OS_LINUX
check_PROGRAMS += test/rdma/test_rdma
TESTS          += test/rdma/test_rdma

test_rdma_test_rdma_LDADD   = libuct_rdma.la libuct.la libucs.la $(SYSTEM_LIBS)
test_rdma_test_rdma_SOURCES = \
    test/rdma/connections.c \
    test/rdma/delivery.c \
    test/rdma/fabric.c \
    test/rdma/fixture.c \
    test/rdma/fixture.h \
    test/rdma/main.c \
    test/rdma/messages.c \
    test/rdma/mock.c \
    test/rdma/mock.h \
    test/rdma/mock_cm.c \
    test/rdma/registrations.c \
    test/rdma/transfers.c
endif

if HAVE_VERBS
check_PROGRAMS += test/rdma/test_paths
TESTS          += test/rdma/test_paths

test_rdma_test_paths_CFLAGS  = $(AM_CFLAGS) $(VERBS_CFLAGS)
test_rdma_test_paths_LDADD   = libucs.la
test_rdma_test_paths_SOURCES = src/uct/verbs/path.c src/uct/verbs/sysfs.c test/rdma/paths.c
endif
