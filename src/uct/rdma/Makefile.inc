# The engine, which each RDMA module links into itself.
noinst_LTLIBRARIES += libuct_rdma.la
libuct_rdma_la_SOURCES = \
    src/uct/rdma/backend.h \
    src/uct/rdma/backlog.c \
    src/uct/rdma/config.c \
    src/uct/rdma/conn.c \
    src/uct/rdma/dial.c \
    src/uct/rdma/engine.h \
    src/uct/rdma/exit.c \
    src/uct/rdma/flush.c \
    src/uct/rdma/halt.c \
    src/uct/rdma/memory.c \
    src/uct/rdma/memory.h \
    src/uct/rdma/message.c \
    src/uct/rdma/pairing.c \
    src/uct/rdma/port.c \
    src/uct/rdma/port.h \
    src/uct/rdma/proof.c \
    src/uct/rdma/rail.c \
    src/uct/rdma/rma.c \
    src/uct/rdma/wire.h
