libucs_la_LDFLAGS = $(LINK_LIBRARY)
libucs_la_LIBADD  = $(SYSTEM_LIBS)
libucs_la_SOURCES =

PUBLIC_API += \
    src/ucs/async/async_fwd.h \
    src/ucs/config/global_opts.h \
    src/ucs/config/parser.h \
    src/ucs/config/types.h \
    src/ucs/config/values.h \
    src/ucs/datastruct/callbackq.h \
    src/ucs/datastruct/callbackq_compat.h \
    src/ucs/datastruct/hash.h \
    src/ucs/datastruct/linear_func.h \
    src/ucs/datastruct/list.h \
    src/ucs/datastruct/mpool.h \
    src/ucs/debug/log_def.h \
    src/ucs/memory/memory_type.h \
    src/ucs/stats/stats_fwd.h \
    src/ucs/sys/clock.h \
    src/ucs/sys/compiler_def.h \
    src/ucs/sys/host.h \
    src/ucs/sys/math.h \
    src/ucs/sys/module.h \
    src/ucs/sys/poller.h \
    src/ucs/sys/service.h \
    src/ucs/sys/sockaddr.h \
    src/ucs/sys/string.h \
    src/ucs/sys/thread.h \
    src/ucs/sys/topo/base/topo.h \
    src/ucs/time/time_def.h \
    src/ucs/type/cpu_set.h \
    src/ucs/type/status.h \
    src/ucs/type/thread_mode.h

include src/ucs/sys/windows/Makefile.inc
include src/ucs/sys/socket.inc
include src/ucs/sys/shmem.inc
