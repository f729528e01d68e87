PUBLIC_API        += src/ucs/sys/sock.h
libucs_la_SOURCES += src/ucs/sys/sock.c src/ucs/sys/socket.h

if OS_LINUX
libucs_la_SOURCES += src/ucs/sys/linux/socket.c
endif
