PUBLIC_API        += src/ucs/sys/sock.h src/ucs/sys/socket.h
libucs_la_SOURCES += src/ucs/sys/sock.c

if OS_LINUX
libucs_la_SOURCES += src/ucs/sys/linux/socket.c
endif
