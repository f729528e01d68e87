PUBLIC_API += \
    src/uct/base/registry.h \
    src/uct/base/transport.h

libuct_la_SOURCES += \
    src/uct/base/conn.c \
    src/uct/base/lease.h \
    src/uct/base/registry.c
