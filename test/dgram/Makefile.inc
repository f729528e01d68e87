if OS_LINUX
check_PROGRAMS += test/dgram/test_dgram
TESTS          += test/dgram/test_dgram

# The engines' clock, timers, service thread and randomness are those of sim.c.
test_dgram_test_dgram_LDFLAGS = $(AM_LDFLAGS) \
    -Wl,--wrap=ucs_clock_ns,--wrap=ucs_thread_nap,--wrap=ucs_thread_yield,--wrap=ucs_mutex_unlock \
    -Wl,--wrap=ucs_timer_open,--wrap=ucs_timer_set,--wrap=ucs_fd_close,--wrap=ucs_random_id \
    -Wl,--wrap=ucs_watch_start,--wrap=ucs_watch_stop,--wrap=ucs_watch_resume \
    -Wl,--wrap=ucs_lifeline_tie,--wrap=ucs_lifeline_untie
test_dgram_test_dgram_CFLAGS  = $(AM_CFLAGS) $(VERBS_CFLAGS) -I$(top_srcdir)/test
test_dgram_test_dgram_LDADD   = libuct_dgram.la libuct_rdma.la libucp.la libuct.la libucs.la $(SYSTEM_LIBS)
test_dgram_test_dgram_SOURCES = \
    test/dgram/connecting.c \
    test/dgram/delivery.c \
    test/dgram/fabric.c \
    test/dgram/main.c \
    test/dgram/monitor.c \
    test/dgram/pool.c \
    test/dgram/scale.c \
    test/dgram/silence.c \
    test/dgram/sim.c \
    test/dgram/sim.h \
    test/dgram/transfers.c \
    test/dgram/workers.c \
    test/rdma/fixture.c \
    test/rdma/mock.c
if HAVE_EFA
test_dgram_test_dgram_LDADD   += $(VERBS_LIBS)
test_dgram_test_dgram_SOURCES += src/uct/verbs/datagram.c src/uct/verbs/efa.c \
                                 src/uct/verbs/path.c src/uct/verbs/queue.c test/dgram/libefa.c
endif
endif
