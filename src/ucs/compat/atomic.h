/* Atomics on plain integers, each a full barrier. Installed as <ucs/arch/atomic.h> too. */
#ifndef UCS_COMPAT_ATOMIC_H
#define UCS_COMPAT_ATOMIC_H

#include <stdint.h>

/* Defines ucs_atomic_add32, say, and ucs_atomic_fadd32, which returns the old value. */
#define UCS_ATOMIC_DEFINE_OP(op, bits)                                                             \
    static inline uint##bits##_t ucs_atomic_f##op##bits(volatile uint##bits##_t *word,             \
                                                        uint##bits##_t value)                      \
    {                                                                                              \
        return __atomic_fetch_##op(word, value, __ATOMIC_SEQ_CST);                                 \
    }                                                                                              \
    static inline void ucs_atomic_##op##bits(volatile uint##bits##_t *word, uint##bits##_t value)  \
    {                                                                                              \
        ucs_atomic_f##op##bits(word, value);                                                       \
    }

/* `cswap` returns the old value, and `bool_cswap` whether it stored the new one. */
#define UCS_ATOMIC_DEFINE(bits)                                                                    \
    UCS_ATOMIC_DEFINE_OP(add, bits)                                                                \
    UCS_ATOMIC_DEFINE_OP(sub, bits)                                                                \
    static inline uint##bits##_t ucs_atomic_cswap##bits(                                           \
        volatile uint##bits##_t *word, uint##bits##_t expected, uint##bits##_t value)              \
    {                                                                                              \
        return __sync_val_compare_and_swap(word, expected, value);                                 \
    }                                                                                              \
    static inline int ucs_atomic_bool_cswap##bits(volatile uint##bits##_t *word,                   \
                                                  uint##bits##_t expected, uint##bits##_t value)   \
    {                                                                                              \
        return ucs_atomic_cswap##bits(word, expected, value) == expected;                          \
    }

/* NOLINTBEGIN(readability-non-const-parameter): the builtins write through `word`. */
UCS_ATOMIC_DEFINE(8)
UCS_ATOMIC_DEFINE(16)
UCS_ATOMIC_DEFINE(32)
UCS_ATOMIC_DEFINE(64)
/* NOLINTEND(readability-non-const-parameter) */

#endif
