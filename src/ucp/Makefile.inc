libucp_la_LDFLAGS = $(LINK_LIBRARY)
libucp_la_LIBADD  = libuct.la libucs.la
libucp_la_SOURCES =

include src/ucp/api/Makefile.inc
include src/ucp/config/Makefile.inc
include src/ucp/rma/Makefile.inc
