libucs_la_LDFLAGS = $(LINK_LIBRARY)
libucs_la_LIBADD  = $(SYSTEM_LIBS)
libucs_la_SOURCES =

include src/ucs/sys/windows/Makefile.inc
