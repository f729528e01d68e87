/*
 * Named shared segments. A process of the same user attaches one with no help from its owner and no
 * descriptor, and can tell whether the owner is still there. It goes when the last one detaches or
 * ends, so nothing is left behind.
 */
#ifndef UCS_SYS_SEGMENT_H
#define UCS_SYS_SEGMENT_H

#include <ucs/sys/poller.h>

#include <stddef.h>

BEGIN_C_DECLS

enum {
    UCS_SEGMENT_RESERVED = 16 /* This many bytes at the start are not the caller's. */
};

typedef struct ucs_segment {
    void *address;   /* NULL while it is not attached. */
    uint32_t name;   /* It may be used again once the segment has gone. Zero names none. */
    ucs_fd_t handle; /* Only on Windows. */
} ucs_segment_t;

/*
 * Makes a segment of zeros, whose pages take memory once they are touched. It is owned only while
 * the service thread runs, so the caller must have a watch. Silently answers UCS_ERR_UNSUPPORTED if
 * the system has no such segments, and UCS_ERR_EXCEEDS_LIMIT if it has none to spare.
 */
ucs_status_t ucs_segment_create(size_t size, ucs_segment_t *segment);
/* The same with no need of a watch, for one of which nobody asks ucs_segment_is_owned. */
ucs_status_t ucs_segment_create_unowned(size_t size, ucs_segment_t *segment);
/* Disowns and detaches it. In a forked child it only detaches it. */
void ucs_segment_destroy(ucs_segment_t *segment);

/*
 * The name is untrusted. Silently answers UCS_ERR_UNREACHABLE unless it means a segment of this
 * size and user here, and UCS_ERR_EXCEEDS_LIMIT if that cannot be mapped, or would leave the
 * program too little address space. It sets `name` either way.
 */
ucs_status_t ucs_segment_attach(uint32_t name, size_t size, ucs_segment_t *segment);
/* Does nothing if it is not attached. */
void ucs_segment_detach(ucs_segment_t *segment);

/*
 * False once the owner has destroyed it, ended, or run another program. The other threads of a
 * killed owner may run for some microseconds more. If it is not attached, false once it has gone.
 */
bool ucs_segment_is_owned(const ucs_segment_t *segment);

/* Gives back the memory of the whole pages in a range. Their contents are lost. */
void ucs_segment_discard(void *start, void *end);

END_C_DECLS

#endif
