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
endif
