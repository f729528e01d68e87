/*
 * A process's lifeline: a shared word from which its peers learn, with no system call, that it has
 * neither ended nor run another program. The service thread holds it, and the kernel cuts it when
 * that thread ends, which is before the process id can come to mean anything else.
 *
 * Where the system does not allow one there is none, and nothing is logged.
 */
#ifndef UCS_SYS_LIFELINE_H
#define UCS_SYS_LIFELINE_H

#include <ucs/sys/compiler_def.h>

#include <stdbool.h>
#include <stdint.h>

BEGIN_C_DECLS

typedef struct ucs_lifeline ucs_lifeline_t;

/* What a peer needs to find it. All zeros while there is none. */
typedef struct ucs_lifeline_name {
    int32_t pid;
    int32_t fd;
    uint64_t device;
    uint64_t inode;
} ucs_lifeline_name_t;

/* The process has one from the first open to the last close. */
void ucs_lifeline_open(void);
void ucs_lifeline_close(void);
/*
 * For a thread that ends between an open and its close. It must use no robust mutex, as this takes
 * the place of the C library's list of those.
 */
void ucs_lifeline_hold(void);

/* Stays at one address. */
const ucs_lifeline_name_t *ucs_lifeline_own_name(void);
/* Changes what peers read, so that they look again at whatever they took it to vouch for. */
void ucs_lifeline_tug(void);

/* Maps another process's. The name is untrusted. Returns NULL if it cannot be had. */
const ucs_lifeline_t *ucs_lifeline_attach(const ucs_lifeline_name_t *name);
void ucs_lifeline_detach(const ucs_lifeline_t *line);
/* Zero if it is NULL or nobody holds it, and else a value that changes with each tug. */
uint64_t ucs_lifeline_read(const ucs_lifeline_t *line);

#ifdef __linux__
/* A word in other shared memory that is cut with the lifeline. */
typedef struct ucs_lifeline_tie {
    uint32_t holder;
    uint32_t unused;
    void *next; /* For the kernel. */
} ucs_lifeline_tie_t;

/* Returns false if nobody holds the lifeline. It must be undone before its memory is unmapped. */
bool ucs_lifeline_tie(ucs_lifeline_tie_t *tie);
/* Cuts it. Does nothing in a forked child. */
void ucs_lifeline_untie(ucs_lifeline_tie_t *tie);
/* For any process that can read it. */
bool ucs_lifeline_is_tied(const ucs_lifeline_tie_t *tie);
#endif

END_C_DECLS

#endif
