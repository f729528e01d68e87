PUBLIC_API += \
    src/uct/base/registry.h \
    src/uct/base/transport.h

libuct_la_SOURCES += \
    src/uct/base/am.c \
    src/uct/base/cm.c \
    src/uct/base/cm.h \
    src/uct/base/conn.c \
    src/uct/base/distant.h \
    src/uct/base/domain.c \
    src/uct/base/domain.h \
    src/uct/base/ep.c \
    src/uct/base/iface.c \
    src/uct/base/iface.h \
    src/uct/base/lease.h \
    src/uct/base/memory.c \
    src/uct/base/op.c \
    src/uct/base/registry.c \
    src/uct/base/rma.c
