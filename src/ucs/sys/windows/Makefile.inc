if OS_WINDOWS
libucs_la_SOURCES += \
    src/ucs/sys/windows/channel.c \
    src/ucs/sys/windows/clock.c \
    src/ucs/sys/windows/descriptor.c \
    src/ucs/sys/windows/descriptor.h \
    src/ucs/sys/windows/doorbell.c \
    src/ucs/sys/windows/host.c \
    src/ucs/sys/windows/inspect.c \
    src/ucs/sys/windows/lifeline.c \
    src/ucs/sys/windows/limit.c \
    src/ucs/sys/windows/os.c \
    src/ucs/sys/windows/poller.c \
    src/ucs/sys/windows/revocable.c \
    src/ucs/sys/windows/segment.c \
    src/ucs/sys/windows/shmem.c \
    src/ucs/sys/windows/socket.c \
    src/ucs/sys/windows/system.h \
    src/ucs/sys/windows/thread.c
endif
