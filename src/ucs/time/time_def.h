/* A moment or a duration, in nanoseconds. */
#ifndef UCS_TIME_DEF_H
#define UCS_TIME_DEF_H

#include <stdint.h>

typedef uint64_t ucs_time_t;

#endif
