if OS_LINUX
libuct_la_SOURCES += src/uct/cma/cma_linux.c src/uct/cma/launcher.h src/uct/cma/launcher_linux.c
endif
