if HAVE_GTEST
check_PROGRAMS += test/tcp/test_tcp
TESTS          += test/tcp/test_tcp

test_tcp_test_tcp_SOURCES = \
    test/tcp/background.cc \
    test/tcp/flush.cc \
    test/tcp/handshake.cc \
    test/tcp/peer.cc \
    test/tcp/peer.h \
    test/tcp/receipts.cc \
    test/tcp/stream.cc
test_tcp_test_tcp_CXXFLAGS = $(AM_CXXFLAGS) $(GTEST_CFLAGS)
test_tcp_test_tcp_LDADD    = libuct.la libucs.la $(GTEST_LIBS) $(SYSTEM_LIBS)

if OS_LINUX
test_tcp_test_tcp_SOURCES += \
    test/tcp/child_linux.h \
    test/tcp/exit_linux.cc \
    test/tcp/cork_linux.cc \
    test/tcp/flush_linux.cc \
    test/tcp/process_linux.cc
endif
endif

EXTRA_DIST += \
    test/tcp/client.h \
    test/tcp/common.sh \
    test/tcp/many_clients.c \
    test/tcp/many_clients.sh \
    test/tcp/hosts.sh \
    test/tcp/mpi.sh \
    test/tcp/mpi_ring.c \
    test/tcp/node.c \
    test/tcp/tiny_buffers.sh \
    test/tcp/tls_latency.c
