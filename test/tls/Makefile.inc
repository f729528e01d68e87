if HAVE_GTEST
if HAVE_OPENSSL
check_PROGRAMS += test/tls/test_tls
TESTS          += test/tls/test_tls

# It has the tcp tests too, to run them with a key, and the module, to need no install.
test_tls_test_tls_SOURCES = \
    $(libuct_ssl_la_SOURCES) \
    test/tls/key.cc \
    test/tls/key.h \
    test/tls/sessions.cc \
    test/tls/wire.cc
test_tls_test_tls_CFLAGS   = $(AM_CFLAGS) $(OPENSSL_CFLAGS)
test_tls_test_tls_CXXFLAGS = $(AM_CXXFLAGS) $(GTEST_CFLAGS) $(OPENSSL_CFLAGS) -I$(top_srcdir)/test
test_tls_test_tls_LDADD    = $(test_tcp_test_tcp_OBJECTS) $(test_tcp_test_tcp_LDADD) $(OPENSSL_LIBS)
EXTRA_test_tls_test_tls_DEPENDENCIES = $(test_tcp_test_tcp_OBJECTS)
endif
endif

EXTRA_DIST += \
    test/tls/api.sh \
    test/tls/common.sh \
    test/tls/keys.sh \
    test/tls/proxy.c \
    test/tls/proxy.sh
