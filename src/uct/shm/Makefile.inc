libuct_la_SOURCES += src/uct/shm/shm.h src/uct/shm/conn.c src/uct/shm/poll.c src/uct/shm/port.c \
                     src/uct/shm/send.c
libuct_la_SOURCES += src/uct/shm/layout.h src/uct/shm/pool.c src/uct/shm/queue.c \
                     src/uct/shm/mailbox.c src/uct/shm/slot.c src/uct/shm/timer.c
libuct_la_SOURCES += src/uct/shm/channel.c src/uct/shm/listener.h src/uct/shm/listener.c
libuct_la_SOURCES += src/uct/shm/memory.h src/uct/shm/region.c src/uct/shm/guest.c \
                     src/uct/shm/owner.h src/uct/shm/owner.c src/uct/shm/pages.c
