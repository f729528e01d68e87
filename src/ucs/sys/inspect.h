/*
 * Answering `ucx_info --attach`. While the process has a subject it listens for its own user, and a
 * thread that lasts as long as the answer has each subject describe itself. That thread stops
 * nobody and takes no subject's lock, so it may only look at copies, which it must not trust.
 *
 * It is a help and no more: where the process cannot listen, as on Windows, nothing fails.
 */
#ifndef UCS_SYS_INSPECT_H
#define UCS_SYS_INSPECT_H

#include <ucs/datastruct/list.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

BEGIN_C_DECLS

/* One answer in the making. */
typedef struct ucs_inquiry {
    /* Copies this process's memory. Fails if it is not there, and once the answer is given up. */
    bool (*read)(struct ucs_inquiry *self, void *copy, const void *original, size_t length);
    /* Adds to the answer. */
    void (*write)(struct ucs_inquiry *self, const char *text, size_t length);
} ucs_inquiry_t;

/* Something that can be asked about. All zeros until it is added. */
typedef struct ucs_subject {
    /* `original` may be removed and freed at any moment, so it too is only to be copied. */
    void (*describe)(ucs_inquiry_t *inquiry, const struct ucs_subject *original);
    uint64_t serial;
    ucs_list_link_t link;
} ucs_subject_t;

/* Its `describe` must be set. */
void ucs_inspect_add(ucs_subject_t *subject);
/* Takes one that was never added. After the last has gone, no `describe` is running. */
void ucs_inspect_remove(ucs_subject_t *subject);

END_C_DECLS

#endif
