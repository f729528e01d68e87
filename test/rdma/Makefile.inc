if OS_LINUX
check_PROGRAMS += test/rdma/test_rdma
TESTS          += test/rdma/test_rdma

test_rdma_test_rdma_LDADD   = libuct_rdma.la libuct.la libucs.la $(SYSTEM_LIBS)
test_rdma_test_rdma_SOURCES = \
    test/rdma/cache.c \
    test/rdma/connections.c \
    test/rdma/fixture.c \
    test/rdma/fixture.h \
    test/rdma/messages.c \
    test/rdma/mock.c \
    test/rdma/mock.h \
    test/rdma/mock_cm.c \
    test/rdma/transfers.c
endif
