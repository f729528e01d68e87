if OS_LINUX
check_PROGRAMS += test/host/test_connections
TESTS          += test/host/test_connections
test_host_test_connections_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/test
test_host_test_connections_LDADD    = libuct.la libucs.la
test_host_test_connections_SOURCES  = test/host/connections_linux.c test/host/ends_linux.h \
                                      test/ucs/cases_linux.h

check_PROGRAMS += test/host/test_queue
TESTS          += test/host/test_queue
test_host_test_queue_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/test
test_host_test_queue_LDADD    = libuct.la libucs.la
test_host_test_queue_SOURCES  = test/host/queue_linux.c test/host/ends_linux.h test/ucs/cases_linux.h

check_PROGRAMS += test/host/test_leftovers
TESTS          += test/host/test_leftovers
test_host_test_leftovers_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/test
test_host_test_leftovers_LDADD    = libuct.la libucs.la
test_host_test_leftovers_SOURCES  = test/host/leftovers_linux.c test/host/ends_linux.h

check_PROGRAMS += test/host/test_keys
TESTS          += test/host/test_keys
test_host_test_keys_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/test
test_host_test_keys_LDADD    = libuct.la libucs.la
test_host_test_keys_SOURCES  = test/host/keys_linux.c test/host/holdings_linux.h test/ucs/cases_linux.h

check_PROGRAMS += test/host/test_mappings
TESTS          += test/host/test_mappings
test_host_test_mappings_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/test
test_host_test_mappings_LDADD    = libucp_inner.la libuct.la libucs.la
test_host_test_mappings_SOURCES  = test/host/mappings_linux.c test/host/ranks_linux.h

check_PROGRAMS += test/host/test_mailbox
TESTS          += test/host/test_mailbox
test_host_test_mailbox_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/test
test_host_test_mailbox_LDADD    = libucp.la libuct.la libucs.la
test_host_test_mailbox_SOURCES  = test/host/mailbox_linux.c test/host/ranks_linux.h

check_PROGRAMS += test/host/test_confined
TESTS          += test/host/test_confined
test_host_test_confined_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/test
test_host_test_confined_LDADD    = libucp.la libuct.la libucs.la
test_host_test_confined_SOURCES  = test/host/confined_linux.c test/host/ranks_linux.h

check_PROGRAMS += test/host/test_death
TESTS          += test/host/test_death
test_host_test_death_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/test
test_host_test_death_LDADD    = libuct.la libucs.la
test_host_test_death_SOURCES  = test/host/death_linux.c test/ucs/cases_linux.h

check_PROGRAMS += test/host/test_launcher
TESTS          += test/host/test_launcher
test_host_test_launcher_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/test
test_host_test_launcher_LDADD    = libuct.la libucs.la
test_host_test_launcher_SOURCES  = test/host/launcher_linux.c test/ucs/cases_linux.h
endif
