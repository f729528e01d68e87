# It calls nothing in libc, but GNU ld passes over a dependency that does not link libc, and would
# take an installed UCX's libucm in its place.
libucm_la_LDFLAGS = $(LINK_LIBRARY) -Wl,--no-as-needed
libucm_la_LIBADD  = libucs.la
libucm_la_SOURCES = src/ucm/ucm.c

PUBLIC_API += src/ucm/api/ucm.h
