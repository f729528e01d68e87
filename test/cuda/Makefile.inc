EXTRA_DIST += test/cuda/adapter.c test/cuda/clients.sh test/cuda/common.sh test/cuda/mpi.c \
              test/cuda/race test/cuda/race.awk test/cuda/rdma.sh test/cuda/real.sh \
              test/cuda/tools.sh

if OS_LINUX
# Libtool makes a shared library only of what it is told might be installed somewhere.
stand_in_ldflags   = $(AM_LDFLAGS) -version-info 1:0:0 -rpath $(transportdir)
check_LTLIBRARIES += test/cuda/libcuda.la test/cuda/libnvidia-ml.la

test_cuda_libcuda_la_LDFLAGS = $(stand_in_ldflags)
test_cuda_libcuda_la_LIBADD  = -lpthread
test_cuda_libcuda_la_SOURCES = \
    test/cuda/softcuda/absent.c \
    test/cuda/softcuda/context.c \
    test/cuda/softcuda/driver.h \
    test/cuda/softcuda/memory.c \
    test/cuda/softcuda/softcuda.h \
    test/cuda/softcuda/stream.c

test_cuda_libnvidia_ml_la_LDFLAGS = $(stand_in_ldflags)
test_cuda_libnvidia_ml_la_SOURCES = test/cuda/softcuda/nvml.c

# These have the module built in. Linking NVML puts the stand-in's folder on their library path, and
# leaves the driver itself unloaded.
check_PROGRAMS += test/cuda/test_cuda test/cuda/test_keys
TESTS          += test/cuda/test_cuda test/cuda/test_keys

EXTRA_test_cuda_test_cuda_DEPENDENCIES = test/cuda/libcuda.la
test_cuda_test_cuda_CFLAGS  = $(AM_CFLAGS)
test_cuda_test_cuda_LDADD   = test/cuda/libnvidia-ml.la libucp.la libuct.la libucs.la -lpthread
test_cuda_test_cuda_SOURCES = \
    $(cuda_sources) \
    test/cuda/breaks.c \
    test/cuda/faults.c \
    test/cuda/main.c \
    test/cuda/matrix.c \
    test/cuda/memory.c \
    test/cuda/pair.c \
    test/cuda/pair.h \
    test/cuda/paths.c \
    test/cuda/timing.c

EXTRA_test_cuda_test_keys_DEPENDENCIES = test/cuda/libcuda.la
test_cuda_test_keys_CFLAGS  = $(AM_CFLAGS)
test_cuda_test_keys_LDADD   = test/cuda/libnvidia-ml.la libuct.la libucs.la
test_cuda_test_keys_SOURCES = $(cuda_sources) test/cuda/keys.c
endif
