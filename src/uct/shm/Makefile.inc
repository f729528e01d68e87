libuct_la_SOURCES += src/uct/shm/channel.c src/uct/shm/layout.h src/uct/shm/pool.c \
                     src/uct/shm/queue.c src/uct/shm/slot.c src/uct/shm/timer.c
libuct_la_SOURCES += src/uct/shm/shm.h src/uct/shm/conn.c src/uct/shm/poll.c src/uct/shm/port.c \
                     src/uct/shm/send.c src/uct/shm/memory.h src/uct/shm/domain.c \
                     src/uct/shm/guest.c
libuct_la_SOURCES += src/uct/shm/arena.h src/uct/shm/arena.c src/uct/shm/owner.h src/uct/shm/owner.c
