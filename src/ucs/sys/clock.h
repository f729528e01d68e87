/* The monotonic clock. */
#ifndef UCS_SYS_CLOCK_H
#define UCS_SYS_CLOCK_H

#include <ucs/sys/compiler_def.h>

#include <stdint.h>

BEGIN_C_DECLS

#define UCS_NS_PER_US  UINT64_C(1000)
#define UCS_NS_PER_MS  UINT64_C(1000000)
#define UCS_NS_PER_SEC UINT64_C(1000000000)

/* Nanoseconds since an arbitrary start. */
uint64_t ucs_clock_ns(void);
/* The same from a start of its own, to within some milliseconds, and never by a system call. */
uint64_t ucs_clock_coarse_ns(void);

END_C_DECLS

#endif
