EXTRA_DIST += test/api/README.md

if HAVE_GTEST
check_LTLIBRARIES += test/api/libfixture.la
check_PROGRAMS    += test/api/test_api
TESTS             += test/api/test_api

test_api_libfixture_la_CXXFLAGS = $(AM_CXXFLAGS) $(GTEST_CFLAGS)
test_api_libfixture_la_SOURCES  = \
    test/api/am.cc \
    test/api/am.h \
    test/api/data.cc \
    test/api/data.h \
    test/api/fixture.cc \
    test/api/fixture.h \
    test/api/harness.h \
    test/api/main.cc \
    test/api/os.h \
    test/api/stage.cc

test_api_test_api_CXXFLAGS = $(AM_CXXFLAGS) $(GTEST_CFLAGS)
test_api_test_api_LDADD    = test/api/libfixture.la libucp.la libucs.la $(GTEST_LIBS)
test_api_test_api_SOURCES  = \
    test/api/am_calls.cc \
    test/api/bad_input.cc \
    test/api/budget.cc \
    test/api/corners.cc \
    test/api/death.cc \
    test/api/endpoint.cc \
    test/api/flood.cc \
    test/api/listener.cc test/api/listener.h test/api/listener_close.cc \
    test/api/query.cc \
    test/api/request.cc \
    test/api/rma.h \
    test/api/rma_calls.cc \
    test/api/rma_faults.cc \
    test/api/rma_memory.cc \
    test/api/server.h \
    test/api/stream.cc \
    test/api/tag_calls.cc \
    test/api/tag_huge.cc \
    test/api/tag_match.cc \
    test/api/tag_payload.cc \
    test/api/threads.cc \
    test/api/wakeup.cc

if OS_LINUX
test_api_libfixture_la_LIBADD   = -ldl
test_api_libfixture_la_SOURCES += \
    test/api/interposer_linux.cc \
    test/api/interposer_linux.h \
    test/api/os_linux.cc
test_api_test_api_SOURCES += \
    test/api/copy_linux.cc \
    test/api/cork_linux.cc \
    test/api/delivery_linux.cc \
    test/api/departure_linux.cc \
    test/api/footprint_linux.cc \
    test/api/host_linux.cc \
    test/api/inject_linux.cc

check_PROGRAMS += test/api/test_chaos
TESTS          += test/api/test_chaos

test_api_test_chaos_CXXFLAGS = $(test_api_test_api_CXXFLAGS)
test_api_test_chaos_LDADD    = $(test_api_test_api_LDADD)
test_api_test_chaos_SOURCES  = test/api/chaos_linux.cc
endif

if OS_WINDOWS
test_api_libfixture_la_LIBADD   = -lws2_32
test_api_libfixture_la_SOURCES += test/api/os_windows.cc
endif
endif
