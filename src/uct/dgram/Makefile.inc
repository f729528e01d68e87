# The datagram engine, which a module links into itself beside the reliable one.
if OS_LINUX
noinst_LTLIBRARIES += libuct_dgram.la
libuct_dgram_la_SOURCES = \
    src/uct/dgram/backend.h \
    src/uct/dgram/conn.c \
    src/uct/dgram/engine.h \
    src/uct/dgram/hello.c \
    src/uct/dgram/link.c \
    src/uct/dgram/pool.c \
    src/uct/dgram/port.c \
    src/uct/dgram/port.h \
    src/uct/dgram/rail.c \
    src/uct/dgram/receive.c \
    src/uct/dgram/rma.c \
    src/uct/dgram/send.c \
    src/uct/dgram/service.c \
    src/uct/dgram/silence.c \
    src/uct/dgram/suspend.c \
    src/uct/dgram/target.c \
    src/uct/dgram/window.c \
    src/uct/dgram/wire.h
endif
