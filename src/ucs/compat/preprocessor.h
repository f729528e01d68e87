/* Lists of macro arguments. Installed as <ucs/sys/preprocessor.h> too. */
#ifndef UCS_COMPAT_PREPROCESSOR_H
#define UCS_COMPAT_PREPROCESSOR_H

#define UCS_PP_QUOTE(x) #x

/* Joins two tokens, after expanding them. */
#define UCS_PP_TOKENPASTE(a, b) UCS_PP_PASTE(a, b)
#define UCS_PP_PASTE(a, b)      a##b

/* clang-format off */

/* The number of its arguments. It and the macros below take up to 6. */
#define UCS_PP_NUM_ARGS(...) UCS_PP_EIGHTH(_, ##__VA_ARGS__, 6, 5, 4, 3, 2, 1, 0, _)
#define UCS_PP_EIGHTH(a, b, c, d, e, f, g, h, ...) h

/* 0, 1, ... n - 1 */
#define UCS_PP_SEQ(n) UCS_PP_TOKENPASTE(UCS_PP_SEQ_, n)
#define UCS_PP_SEQ_0
#define UCS_PP_SEQ_1  0
#define UCS_PP_SEQ_2  0, 1
#define UCS_PP_SEQ_3  0, 1, 2
#define UCS_PP_SEQ_4  0, 1, 2, 3
#define UCS_PP_SEQ_5  0, 1, 2, 3, 4
#define UCS_PP_SEQ_6  0, 1, 2, 3, 4, 5

/* macro(arg, a) macro(arg, b) ... */
#define UCS_PP_FOREACH(macro, arg, ...) \
    UCS_PP_TOKENPASTE(UCS_PP_EACH_, UCS_PP_NUM_ARGS(__VA_ARGS__))(macro, arg, __VA_ARGS__)
#define UCS_PP_EACH_0(m, x, ...)
#define UCS_PP_EACH_1(m, x, a)      m(x, a)
#define UCS_PP_EACH_2(m, x, a, ...) m(x, a) UCS_PP_EACH_1(m, x, __VA_ARGS__)
#define UCS_PP_EACH_3(m, x, a, ...) m(x, a) UCS_PP_EACH_2(m, x, __VA_ARGS__)
#define UCS_PP_EACH_4(m, x, a, ...) m(x, a) UCS_PP_EACH_3(m, x, __VA_ARGS__)
#define UCS_PP_EACH_5(m, x, a, ...) m(x, a) UCS_PP_EACH_4(m, x, __VA_ARGS__)
#define UCS_PP_EACH_6(m, x, a, ...) m(x, a) UCS_PP_EACH_5(m, x, __VA_ARGS__)

/* Pairs two lists of one length: (a, b), (c, d) becomes (a, c), (b, d). */
#define UCS_PP_ZIP(left, right) \
    UCS_PP_TOKENPASTE(UCS_PP_ZIP_, UCS_PP_NUM_ARGS left)(left, right)
#define UCS_PP_HEAD(a, ...) a
#define UCS_PP_TAIL(a, ...) (__VA_ARGS__)
#define UCS_PP_ZIP_0(l, r)
#define UCS_PP_ZIP_1(l, r) (UCS_PP_HEAD l, UCS_PP_HEAD r)
#define UCS_PP_ZIP_2(l, r) UCS_PP_ZIP_1(l, r), UCS_PP_ZIP_1(UCS_PP_TAIL l, UCS_PP_TAIL r)
#define UCS_PP_ZIP_3(l, r) UCS_PP_ZIP_1(l, r), UCS_PP_ZIP_2(UCS_PP_TAIL l, UCS_PP_TAIL r)
#define UCS_PP_ZIP_4(l, r) UCS_PP_ZIP_1(l, r), UCS_PP_ZIP_3(UCS_PP_TAIL l, UCS_PP_TAIL r)
#define UCS_PP_ZIP_5(l, r) UCS_PP_ZIP_1(l, r), UCS_PP_ZIP_4(UCS_PP_TAIL l, UCS_PP_TAIL r)
#define UCS_PP_ZIP_6(l, r) UCS_PP_ZIP_1(l, r), UCS_PP_ZIP_5(UCS_PP_TAIL l, UCS_PP_TAIL r)

/* clang-format on */

#endif
