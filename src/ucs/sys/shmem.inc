libucs_la_SOURCES += src/ucs/sys/channel.h src/ucs/sys/probe.h src/ucs/sys/shmem.h
if OS_LINUX
libucs_la_SOURCES += src/ucs/sys/linux/channel.c src/ucs/sys/linux/shmem.c
endif
