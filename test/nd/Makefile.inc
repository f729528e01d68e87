EXTRA_DIST += test/nd/wine.sh

if OS_WINDOWS
# Libtool makes a DLL only of what it is told might be installed somewhere.
noinst_LTLIBRARIES += test/nd/softnd.la
test_nd_softnd_la_LDFLAGS = $(LINK_MODULE) -rpath $(transportdir)
test_nd_softnd_la_SOURCES = \
    test/nd/softnd/connector.c \
    test/nd/softnd/engine.c \
    test/nd/softnd/listener.c \
    test/nd/softnd/memory.c \
    test/nd/softnd/object.c \
    test/nd/softnd/provider.c \
    test/nd/softnd/queue.c \
    test/nd/softnd/softnd.h \
    test/nd/softnd/wire.c

# Not among the TESTS, since it needs the settings that wine.sh gives it.
if HAVE_GTEST
check_PROGRAMS += test/nd/test_nd

test_nd_test_nd_CXXFLAGS = $(AM_CXXFLAGS) $(GTEST_CFLAGS) -I$(top_srcdir)/test
test_nd_test_nd_LDADD    = test/api/libfixture.la libucp.la libuct.la libucs.la $(GTEST_LIBS)
test_nd_test_nd_SOURCES  = \
    test/nd/catalog.cc \
    test/nd/control.h \
    test/nd/faults.cc \
    test/nd/provider.cc
endif
endif
