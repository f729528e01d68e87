libucp_la_SOURCES += \
    src/ucp/rma/calls.c \
    src/ucp/rma/hooks.h \
    src/ucp/rma/key.c \
    src/ucp/rma/key.h \
    src/ucp/rma/mem.c \
    src/ucp/rma/mem.h \
    src/ucp/rma/message.c \
    src/ucp/rma/order.c \
    src/ucp/rma/path.c \
    src/ucp/rma/rma.h \
    src/ucp/rma/split.c \
    src/ucp/rma/split.h \
    src/ucp/rma/target.c
