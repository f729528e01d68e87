/* Invariants. They are checked only in a build with --enable-assertions, as the tests use. */
#ifndef UCS_ASSERT_H
#define UCS_ASSERT_H

#ifdef ENABLE_ASSERT
#undef NDEBUG
#include <assert.h>
#define ucs_assert(condition) assert(condition)
#else
#define ucs_assert(condition) ((void)sizeof(!(condition)))
#endif

#endif
