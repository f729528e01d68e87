libucs_la_SOURCES += src/ucs/sys/channel.h src/ucs/sys/probe.h src/ucs/sys/shmem.h
libucs_la_SOURCES += src/ucs/sys/doorbell.h src/ucs/sys/segment.h
libucs_la_SOURCES += src/ucs/sys/revocable.h
if OS_LINUX
libucs_la_SOURCES += src/ucs/sys/linux/channel.c src/ucs/sys/linux/shmem.c
libucs_la_SOURCES += src/ucs/sys/linux/channel_file.c src/ucs/sys/linux/channel_file.h
libucs_la_SOURCES += src/ucs/sys/linux/doorbell.c src/ucs/sys/linux/segment.c
libucs_la_SOURCES += src/ucs/arch/restartable_linux.h src/ucs/sys/linux/revocable.c
endif
