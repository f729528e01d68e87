libucs_la_LDFLAGS = $(LINK_LIBRARY)
libucs_la_LIBADD  = $(SYSTEM_LIBS)
libucs_la_SOURCES = \
    src/ucs/arch/copy.c \
    src/ucs/arch/copy.h \
    src/ucs/arch/model.c \
    src/ucs/arch/model.h \
    src/ucs/compat/class.c \
    src/ucs/compat/helpers.c \
    src/ucs/compat/memtype_cache.c \
    src/ucs/compat/pgtable.c \
    src/ucs/compat/prebuilt.h \
    src/ucs/compat/rcache.c \
    src/ucs/compat/small.c \
    src/ucs/config/global_opts.c \
    src/ucs/config/ignored.c \
    src/ucs/config/ignored.h \
    src/ucs/config/lists.c \
    src/ucs/config/log_opts.h \
    src/ucs/config/names.c \
    src/ucs/config/parser.c \
    src/ucs/config/print.c \
    src/ucs/config/scalars.c \
    src/ucs/config/source.c \
    src/ucs/config/source.h \
    src/ucs/config/walk.c \
    src/ucs/config/walk.h \
    src/ucs/datastruct/callbackq.c \
    src/ucs/datastruct/hash.c \
    src/ucs/datastruct/mpool.c \
    src/ucs/debug/assert.h \
    src/ucs/debug/log.c \
    src/ucs/sys/inspect.h \
    src/ucs/sys/lifeline.h \
    src/ucs/sys/limit.h \
    src/ucs/sys/memcheck.h \
    src/ucs/sys/module.c \
    src/ucs/sys/os.h \
    src/ucs/sys/service.c \
    src/ucs/sys/string.c \
    src/ucs/sys/text.c \
    src/ucs/sys/text.h \
    src/ucs/sys/thread.c \
    src/ucs/type/names.c

if OS_LINUX
libucs_la_SOURCES += \
    src/ucs/sys/linux/clock.c \
    src/ucs/sys/linux/fd.c \
    src/ucs/sys/linux/fd.h \
    src/ucs/sys/linux/fork.c \
    src/ucs/sys/linux/host.c \
    src/ucs/sys/linux/inspect.c \
    src/ucs/sys/linux/lifeline.c \
    src/ucs/sys/linux/memfd.c \
    src/ucs/sys/linux/memfd.h \
    src/ucs/sys/linux/limit.c \
    src/ucs/sys/linux/os.c \
    src/ucs/sys/linux/poller.c \
    src/ucs/sys/linux/postpone.c \
    src/ucs/sys/linux/postpone.h \
    src/ucs/sys/linux/spinlock.c \
    src/ucs/sys/linux/thread.c
endif

PUBLIC_API += \
    src/ucs/arch/cpu.h \
    src/ucs/async/async_fwd.h \
    src/ucs/compat/atomic.h \
    src/ucs/compat/class.h \
    src/ucs/compat/crc.h \
    src/ucs/compat/helpers.h \
    src/ucs/compat/pgtable.h \
    src/ucs/compat/preprocessor.h \
    src/ucs/compat/profile.h \
    src/ucs/compat/rcache.h \
    src/ucs/compat/spinlock.h \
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
    src/ucs/debug/memtrack.h \
    src/ucs/memory/memory_type.h \
    src/ucs/memory/memtype_cache.h \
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
    src/ucs/sys/uid.h \
    src/ucs/time/time_def.h \
    src/ucs/type/cpu_set.h \
    src/ucs/type/status.h \
    src/ucs/type/thread_mode.h

# Where UCX has the headers of ucs/compat. Each of these includes the one that its name starts with.
COMPAT_ALIASES = algorithm/crc arch/atomic datastruct/pgtable memory/rcache profile/profile_defs \
                 profile/profile_off profile/profile_on sys/preprocessor type/class type/spinlock

install-data-hook:
	for alias in $(COMPAT_ALIASES); do \
	    name=$${alias#*/} header="$(DESTDIR)$(includedir)/ucs/$$alias.h"; \
	    $(MKDIR_P) "$${header%/*}" && echo "#include <ucs/compat/$${name%_*}.h>" >"$$header" && \
	    chmod 644 "$$header" || exit; \
	done

uninstall-hook:
	for alias in $(COMPAT_ALIASES); do rm -f "$(DESTDIR)$(includedir)/ucs/$$alias.h"; done

include src/ucs/sys/windows/Makefile.inc
include src/ucs/sys/socket.inc
include src/ucs/sys/shmem.inc
