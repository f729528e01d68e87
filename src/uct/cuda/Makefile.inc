cuda_sources = \
    src/uct/cuda/copy.c \
    src/uct/cuda/cuda.c \
    src/uct/cuda/cuda.h \
    src/uct/cuda/driver.h \
    src/uct/cuda/driver_linux.c \
    src/uct/cuda/exports_linux.c \
    src/uct/cuda/ipc.c \
    src/uct/cuda/marker_linux.c \
    src/uct/cuda/memory.c

# Every context loads what is in this folder, whatever UCX_TLS is.
gpudir = $(transportdir)/gpu

if OS_LINUX
gpu_LTLIBRARIES        = libuct_cuda.la
libuct_cuda_la_LDFLAGS = $(LINK_MODULE)
libuct_cuda_la_LIBADD  = libuct.la libucs.la
libuct_cuda_la_SOURCES = $(cuda_sources)
endif
