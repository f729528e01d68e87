libuct_la_SOURCES += \
    src/uct/public/am.c \
    src/uct/public/cm.c \
    src/uct/public/cm.h \
    src/uct/public/domain.c \
    src/uct/public/domain.h \
    src/uct/public/ep.c \
    src/uct/public/iface.c \
    src/uct/public/iface.h \
    src/uct/public/memory.c \
    src/uct/public/op.c \
    src/uct/public/rma.c
