if OS_LINUX
ucp_inner_tests = test/ucp/test_exits test/ucp/test_failover test/ucp/test_forged \
                  test/ucp/test_lanes test/ucp/test_reads test/ucp/test_select \
                  test/ucp/test_stores test/ucp/test_timing test/ucp/test_trace
check_PROGRAMS += $(ucp_inner_tests)
TESTS          += $(ucp_inner_tests)
ucp_inner_libs  = libucp_inner.la libuct.la libucs.la

test_ucp_test_forged_LDADD   = $(ucp_inner_libs)
test_ucp_test_forged_SOURCES = test/ucp/forged.c test/ucp/pair.h

test_ucp_test_reads_LDADD   = $(ucp_inner_libs)
test_ucp_test_reads_SOURCES = test/ucp/reads.c test/ucp/pair.h

test_ucp_test_lanes_LDADD   = $(ucp_inner_libs)
test_ucp_test_lanes_SOURCES = test/ucp/lanes.c test/ucp/pair.h test/ucp/traffic.h

test_ucp_test_failover_LDADD   = $(ucp_inner_libs)
test_ucp_test_failover_SOURCES = test/ucp/failover.c test/ucp/breaks.h test/ucp/pair.h \
                                 test/ucp/traffic.h

test_ucp_test_exits_LDADD   = $(ucp_inner_libs)
test_ucp_test_exits_SOURCES = test/ucp/exits.c test/ucp/breaks.h test/ucp/pair.h test/ucp/traffic.h

test_ucp_test_select_LDADD   = $(ucp_inner_libs)
test_ucp_test_select_SOURCES = test/ucp/select.c

test_ucp_test_stores_LDADD   = $(ucp_inner_libs)
test_ucp_test_stores_SOURCES = test/ucp/stores.c test/ucp/pair.h

test_ucp_test_timing_LDADD   = $(ucp_inner_libs)
test_ucp_test_timing_SOURCES = test/ucp/timing.c

test_ucp_test_trace_LDADD   = $(ucp_inner_libs)
test_ucp_test_trace_SOURCES = test/ucp/trace.c test/ucp/pair.h
endif
EXTRA_DIST += test/failover/mpi_job.c test/failover/mpi.sh test/failover/job.bash \
              test/failover/rdma.sh test/failover/in_guest.sh
