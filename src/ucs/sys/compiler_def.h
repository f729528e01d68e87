/* Linkage, attributes and small helper macros that every other header builds on. */
#ifndef UCS_COMPILER_DEF_H
#define UCS_COMPILER_DEF_H

#include <stddef.h>
#include <stdint.h>

/* clang-format off */

/*
 * Weft is built with hidden visibility, and exports just what is declared between these two. UCC
 * defines them too, which is allowed only while a client's are word for word the same as its own.
 */
#ifdef __cplusplus
#if defined(WEFT_BUILD) && defined(__ELF__)
#define BEGIN_C_DECLS extern "C" { _Pragma("GCC visibility push(default)")
#define END_C_DECLS   _Pragma("GCC visibility pop") }
#else
#define BEGIN_C_DECLS extern "C" {
#define END_C_DECLS   }
#endif
#elif defined(WEFT_BUILD) && defined(__ELF__)
#define BEGIN_C_DECLS _Pragma("GCC visibility push(default)")
#define END_C_DECLS   _Pragma("GCC visibility pop")
#else
#define BEGIN_C_DECLS
#define END_C_DECLS
#endif

#ifdef __cplusplus
#define UCS_STATIC_ASSERT(cond) static_assert(cond, #cond)
#else
#define UCS_STATIC_ASSERT(cond) _Static_assert(cond, #cond)
#endif
/* clang-format on */

#define UCS_F_ALWAYS_INLINE inline __attribute__((always_inline))
#define UCS_F_NOINLINE      __attribute__((noinline))
#define UCS_F_NORETURN      __attribute__((noreturn))
#define UCS_F_MAYBE_UNUSED  __attribute__((unused))
#define UCS_F_CTOR          __attribute__((constructor))
#define UCS_F_DTOR          __attribute__((destructor))
#define UCS_S_PACKED        __attribute__((packed))
#define UCS_S_MAY_ALIAS     __attribute__((may_alias))
#define UCS_V_UNUSED        __attribute__((unused))
#define UCS_V_ALIGNED(n)    __attribute__((aligned(n)))

/* MinGW takes plain "printf" to mean Microsoft's dialect, which has no %zu. */
#if defined(__MINGW32__) && !defined(__clang__)
#define UCS_F_PRINTF(format_arg, first) __attribute__((format(gnu_printf, format_arg, first)))
#else
#define UCS_F_PRINTF(format_arg, first) __attribute__((format(printf, format_arg, first)))
#endif

/* Bit `i`, the low `n` bits (up to 64), and the value of bit `i`. All work on 64 bits. */
#define UCS_BIT(i)            (UINT64_C(1) << (i))
#define UCS_MASK(n)           ((n) >= 64 ? UINT64_MAX : UCS_BIT((n) % 64) - 1)
#define UCS_BIT_GET(value, i) (((value)&UCS_BIT(i)) != 0)

#define ucs_likely(cond)   __builtin_expect(!!(cond), 1)
#define ucs_unlikely(cond) __builtin_expect(!!(cond), 0)

#define ucs_typeof(x)                   __typeof__(x)
#define ucs_offsetof(type, member)      offsetof(type, member)
#define ucs_field_sizeof(type, member)  sizeof(((type *)0)->member)
#define ucs_static_array_size(array)    (sizeof(array) / sizeof((array)[0]))
#define UCS_PTR_BYTE_OFFSET(ptr, bytes) ((void *)((uintptr_t)(ptr) + (uintptr_t)(bytes)))
#define UCS_PTR_BYTE_DIFF(start, end)   ((ptrdiff_t)((uintptr_t)(end) - (uintptr_t)(start)))

/* The struct of `type` whose `member` is at `ptr`. */
#define ucs_container_of(ptr, type, member) ((type *)((uintptr_t)(ptr)-offsetof(type, member)))

#endif
