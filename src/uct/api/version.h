/* The level of UCX's transport interface that these headers provide. */
#ifndef UCT_VERSION_H_
#define UCT_VERSION_H_

/* Clients search for these lines as text, so their spacing is fixed. */
/* clang-format off */
#define UCT_VERNO_MAJOR 1
#define UCT_VERNO_MINOR 22
#define UCT_VERNO_PATCH 0
#define UCT_VERNO_EXTRA ""
#define UCT_VERNO_STRING "1.22.0"
/* clang-format on */

#define UCT_SCM_VERSION "weft"
#define UCT_SCM_BRANCH  ""

#define UCT_MINOR_BIT (16UL)
#define UCT_MAJOR_BIT (24UL)

/* Both are usable in #if. */
#define UCT_VERSION(major, minor) (((major) << UCT_MAJOR_BIT) | ((minor) << UCT_MINOR_BIT))
#define UCT_API                   UCT_VERSION(1L, 22L)

#endif
