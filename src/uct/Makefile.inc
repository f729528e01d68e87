libuct_la_LDFLAGS = $(LINK_LIBRARY)
libuct_la_LIBADD  = libucs.la
libuct_la_SOURCES =

include src/uct/api/Makefile.inc
include src/uct/base/Makefile.inc
include src/uct/self/Makefile.inc
include src/uct/shm/Makefile.inc
include src/uct/cma/Makefile.inc
include src/uct/tcp/Makefile.inc
include src/uct/ssl/Makefile.inc
include src/uct/rdma/Makefile.inc
include src/uct/dgram/Makefile.inc
include src/uct/verbs/Makefile.inc
include src/uct/nd/Makefile.inc
include src/uct/cuda/Makefile.inc
include src/uct/public/Makefile.inc
