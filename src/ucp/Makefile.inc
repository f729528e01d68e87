# The objects are a library of their own, which tests of the inside link.
noinst_LTLIBRARIES += libucp_inner.la

libucp_la_LDFLAGS = $(LINK_LIBRARY)
libucp_la_LIBADD  = libucp_inner.la libuct.la libucs.la
libucp_la_SOURCES =

libucp_inner_la_SOURCES = \
    src/ucp/am/am.h \
    src/ucp/am/pace.c \
    src/ucp/am/recv.c \
    src/ucp/am/send.c \
    src/ucp/base/age.c \
    src/ucp/base/age.h \
    src/ucp/base/config.c \
    src/ucp/base/config.h \
    src/ucp/base/config_table.h \
    src/ucp/base/context.h \
    src/ucp/base/dt.c \
    src/ucp/base/dt.h \
    src/ucp/base/freelist.c \
    src/ucp/base/freelist.h \
    src/ucp/base/lock.c \
    src/ucp/base/request.c \
    src/ucp/base/request.h \
    src/ucp/base/transports.c \
    src/ucp/base/types.h \
    src/ucp/base/wire.h \
    src/ucp/base/worker.h \
    src/ucp/conn/control.c \
    src/ucp/conn/ep.c \
    src/ucp/conn/ep.h \
    src/ucp/conn/flow.c \
    src/ucp/conn/flow.h \
    src/ucp/conn/flush.c \
    src/ucp/conn/lane.c \
    src/ucp/conn/lane.h \
    src/ucp/conn/peer.c \
    src/ucp/conn/peer.h \
    src/ucp/conn/queue.c \
    src/ucp/proto/bcopy.c \
    src/ucp/proto/copy.c \
    src/ucp/proto/copy.h \
    src/ucp/proto/deferred.c src/ucp/proto/desc.c \
    src/ucp/proto/desc.h \
    src/ucp/proto/proto.h \
    src/ucp/proto/recv.c \
    src/ucp/proto/recv.h \
    src/ucp/proto/relay.c \
    src/ucp/proto/rndv.c \
    src/ucp/proto/rndv.h \
    src/ucp/proto/rndv_copy.c \
    src/ucp/proto/rndv_get.c \
    src/ucp/proto/rndv_put.c \
    src/ucp/proto/rndv_segments.c \
    src/ucp/proto/select.c \
    src/ucp/proto/send.c \
    src/ucp/proto/send.h \
    src/ucp/proto/short.c \
    src/ucp/proto/zcopy.c \
    src/ucp/rma/adapter.c \
    src/ucp/rma/calls.c \
    src/ucp/rma/copy.c \
    src/ucp/rma/key.c \
    src/ucp/rma/key.h \
    src/ucp/rma/local.c \
    src/ucp/rma/mem.c \
    src/ucp/rma/mem.h \
    src/ucp/rma/message.c \
    src/ucp/rma/order.c \
    src/ucp/rma/rma.h \
    src/ucp/rma/split.c \
    src/ucp/rma/split.h \
    src/ucp/rma/target.c \
    src/ucp/stream/stream.c \
    src/ucp/stream/stream.h \
    src/ucp/tag/index.c \
    src/ucp/tag/index.h \
    src/ucp/tag/match.c \
    src/ucp/tag/match.h \
    src/ucp/tag/recv.c \
    src/ucp/tag/send.c \
    src/ucp/tag/tag.h \
    src/ucp/wireup/address.c \
    src/ucp/wireup/address.h \
    src/ucp/wireup/client.c \
    src/ucp/wireup/lanes.c \
    src/ucp/wireup/listener.c \
    src/ucp/wireup/messages.c \
    src/ucp/wireup/peers.c src/ucp/wireup/retire.c \
    src/ucp/wireup/wireup.h \
    src/ucp/worker/close.c \
    src/ucp/worker/context.c \
    src/ucp/worker/ep.c \
    src/ucp/worker/flush.c \
    src/ucp/worker/handlers.c \
    src/ucp/worker/paths.c \
    src/ucp/worker/print.c \
    src/ucp/worker/progress.c \
    src/ucp/worker/report.c \
    src/ucp/worker/report.h \
    src/ucp/worker/report_queues.c \
    src/ucp/worker/report_worker.c \
    src/ucp/worker/wakeup.c \
    src/ucp/worker/worker.c \
    src/ucp/worker/worker.h

include src/ucp/api/Makefile.inc
