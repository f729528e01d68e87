if HAVE_VERBS
transport_LTLIBRARIES += libuct_verbs.la
libuct_verbs_la_CFLAGS  = $(AM_CFLAGS) $(VERBS_CFLAGS)
libuct_verbs_la_LDFLAGS = $(LINK_MODULE)
libuct_verbs_la_LIBADD  = libuct_dgram.la libuct_rdma.la libuct.la libucs.la $(VERBS_LIBS) -lpthread
libuct_verbs_la_SOURCES = \
    src/uct/verbs/cm.c \
    src/uct/verbs/datagram.c \
    src/uct/verbs/device.c \
    src/uct/verbs/dmabuf.c \
    src/uct/verbs/library.c \
    src/uct/verbs/monitor.c \
    src/uct/verbs/path.c \
    src/uct/verbs/queue.c \
    src/uct/verbs/sysfs.c \
    src/uct/verbs/verbs.c \
    src/uct/verbs/verbs.h
if HAVE_EFA
libuct_verbs_la_LIBADD  += $(EFA_LIBS)
libuct_verbs_la_SOURCES += src/uct/verbs/efa.c
endif
endif
