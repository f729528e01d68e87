if OS_WINDOWS
transport_LTLIBRARIES += libuct_nd.la
libuct_nd_la_LDFLAGS = $(LINK_MODULE)
libuct_nd_la_LIBADD  = libuct_rdma.la libuct.la libucs.la
libuct_nd_la_SOURCES = \
    src/uct/nd/catalog.c \
    src/uct/nd/catalog.h \
    src/uct/nd/cm.c \
    src/uct/nd/nd.h \
    src/uct/nd/ndspi.h \
    src/uct/nd/nic.c \
    src/uct/nd/queue.c \
    src/uct/nd/status.c
endif
