include test/ucs/Makefile.inc
include test/uct/Makefile.inc
include test/ucp/Makefile.inc
include test/api/Makefile.inc
include test/tools/Makefile.inc
include test/tcp/Makefile.inc
include test/rdma/Makefile.inc
include test/nd/Makefile.inc
