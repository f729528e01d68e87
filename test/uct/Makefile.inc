EXTRA_DIST += test/uct/plugin.sh test/uct/tl_abi.sh

if HAVE_GTEST
check_PROGRAMS += test/uct/test_uct
TESTS          += test/uct/test_uct

test_uct_test_uct_CXXFLAGS = $(AM_CXXFLAGS) $(GTEST_CFLAGS)
test_uct_test_uct_LDADD    = libuct.la libucs.la $(GTEST_LIBS)
test_uct_test_uct_SOURCES  = \
    test/uct/components.cc \
    test/uct/fixture.cc \
    test/uct/fixture.h \
    test/uct/flush.cc \
    test/uct/listener.cc \
    test/uct/memory.cc \
    test/uct/messages.cc
if OS_LINUX
test_uct_test_uct_SOURCES += test/uct/process_linux.cc
endif
endif

if OS_LINUX
check_PROGRAMS += test/uct/test_identity
TESTS          += test/uct/test_identity

test_uct_test_identity_LDADD   = libuct.la libucs.la
test_uct_test_identity_SOURCES = test/uct/identity_linux.c
endif
