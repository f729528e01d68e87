if OS_LINUX
libuct_la_SOURCES += src/uct/cma/cma_linux.c
endif
