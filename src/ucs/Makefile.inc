libucs_la_LDFLAGS = $(LIBRARY_LDFLAGS)
libucs_la_LIBADD  = $(SYSTEM_LIBS)
libucs_la_SOURCES =

include src/ucs/sys/windows/Makefile.inc
