libuct_la_SOURCES += src/uct/shm/shm.h src/uct/shm/conn.c src/uct/shm/poll.c src/uct/shm/port.c \
                     src/uct/shm/send.c
