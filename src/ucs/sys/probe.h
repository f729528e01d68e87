/* Static probes for perf, bpftrace and SystemTap. Each is one no-op until a tool attaches. */
#ifndef UCS_SYS_PROBE_H
#define UCS_SYS_PROBE_H

#if defined(__ELF__) && __has_include(<sys/sdt.h>)
#include <sys/sdt.h>
#define UCS_PROBE(name, first, second) DTRACE_PROBE2(weft, name, first, second)
#else
#define UCS_PROBE(name, first, second) ((void)0)
#endif

#endif
