libucm_la_LDFLAGS = $(LINK_LIBRARY)
libucm_la_LIBADD  = libucs.la
libucm_la_SOURCES = src/ucm/ucm.c

PUBLIC_API += src/ucm/api/ucm.h
