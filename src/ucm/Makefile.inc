libucm_la_LDFLAGS = $(LIBRARY_LDFLAGS)
libucm_la_LIBADD  = libucs.la
libucm_la_SOURCES =
