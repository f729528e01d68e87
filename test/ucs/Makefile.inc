EXTRA_DIST += contrib/settings-doc test/ucs/probe.c test/ucs/settings.sh

if HAVE_GTEST
check_PROGRAMS += test/ucs/test_ucs
TESTS          += test/ucs/test_ucs

# libucp does not export its choice of transports, so that code is compiled in.
test_ucs_test_ucs_SOURCES = \
    src/ucp/base/config.c \
    src/ucp/base/transports.c \
    test/ucs/basics.cc \
    test/ucs/config.cc \
    test/ucs/log_capture.h \
    test/ucs/system.cc
test_ucs_test_ucs_CPPFLAGS = $(AM_CPPFLAGS) $(GTEST_CFLAGS)
test_ucs_test_ucs_LDADD    = libuct.la libucm.la libucs.la -lgtest_main $(GTEST_LIBS)

if OS_LINUX
test_ucs_test_ucs_SOURCES += test/ucs/system_linux.cc
endif
endif

if OS_LINUX
check_PROGRAMS += test/ucs/test_process
TESTS          += test/ucs/test_process
test_ucs_test_process_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/test
test_ucs_test_process_LDADD    = libucp.la libuct.la libucs.la -ldl
test_ucs_test_process_SOURCES  = test/ucs/process_linux.c test/ucs/cases_linux.h $(cuda_sources)
endif
