libuct_la_SOURCES += \
    src/uct/tcp/accept.c \
    src/uct/tcp/address.h \
    src/uct/tcp/background.c \
    src/uct/tcp/config.c \
    src/uct/tcp/conn.c \
    src/uct/tcp/device.c \
    src/uct/tcp/dial.c \
    src/uct/tcp/exit.c \
    src/uct/tcp/cork.c \
    src/uct/tcp/flush.c \
    src/uct/tcp/hello.c \
    src/uct/tcp/linger.c \
    src/uct/tcp/move.c \
    src/uct/tcp/port.c \
    src/uct/tcp/receipts.c \
    src/uct/tcp/receive.c \
    src/uct/tcp/send.c \
    src/uct/tcp/setup.c \
    src/uct/tcp/tcp.h \
    src/uct/tcp/wire.h
