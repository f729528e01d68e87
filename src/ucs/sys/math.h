/* Integer arithmetic on sizes. */
#ifndef UCS_MATH_H
#define UCS_MATH_H

#include <ucs/sys/compiler_def.h>

#define UCS_KBYTE UCS_BIT(10)
#define UCS_MBYTE UCS_BIT(20)
#define UCS_GBYTE UCS_BIT(30)
#define UCS_TBYTE UCS_BIT(40)
#define UCS_PBYTE UCS_BIT(50)

/* These two evaluate each argument once. */
#define ucs_min(a, b)                                                                              \
    __extension__({                                                                                \
        ucs_typeof(a) ucs_min_a = (a);                                                             \
        ucs_typeof(b) ucs_min_b = (b);                                                             \
        ucs_min_a < ucs_min_b ? ucs_min_a : ucs_min_b;                                             \
    })
#define ucs_max(a, b)                                                                              \
    __extension__({                                                                                \
        ucs_typeof(a) ucs_max_a = (a);                                                             \
        ucs_typeof(b) ucs_max_b = (b);                                                             \
        ucs_max_a > ucs_max_b ? ucs_max_a : ucs_max_b;                                             \
    })

/* These may evaluate their arguments twice, and are constant if those are. */
#define ucs_is_pow2(n)                  ((n) > 0 && ((n) & ((n)-1)) == 0)
#define ucs_div_round_up(n, divisor)    (((n) + (divisor)-1) / (divisor))
#define ucs_align_down(n, unit)         ((n) / (unit) * (unit))
#define ucs_align_up(n, unit)           (ucs_div_round_up(n, unit) * (unit))
#define ucs_test_all_flags(value, mask) (((value) & (mask)) == (mask))

#endif
