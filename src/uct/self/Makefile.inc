libuct_la_SOURCES += src/uct/base/ring.h src/uct/self/self.c
