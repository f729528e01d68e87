if HAVE_GTEST
check_PROGRAMS += test/tcp/test_tcp
TESTS          += test/tcp/test_tcp

test_tcp_test_tcp_SOURCES = \
    test/tcp/handshake.cc \
    test/tcp/peer.cc \
    test/tcp/peer.h \
    test/tcp/stream.cc
test_tcp_test_tcp_CXXFLAGS = $(AM_CXXFLAGS) $(GTEST_CFLAGS)
test_tcp_test_tcp_LDADD    = libuct.la libucs.la $(GTEST_LIBS) $(SYSTEM_LIBS)

if OS_LINUX
test_tcp_test_tcp_SOURCES += test/tcp/process_linux.cc
endif
endif
