PUBLIC_API += \
    src/uct/base/gpu.h \
    src/uct/base/registry.h \
    src/uct/base/ssl.h \
    src/uct/base/transport.h

libuct_la_SOURCES += \
    src/uct/base/conn.c \
    src/uct/base/gpu.c \
    src/uct/base/lease.h \
    src/uct/base/registry.c \
    src/uct/base/ssl.c
