/*
 * A strict libcuda.so.1 in software, with two devices. The CPU faults on its device pointers, its
 * copies happen late, and it reuses addresses at once. What the real driver refuses gets the same
 * error, and what that leaves undefined aborts the process. One lock covers everything.
 */
#ifndef SOFTCUDA_H
#define SOFTCUDA_H

#include "driver.h"

#include <pthread.h>

#define EXPORT __attribute__((visibility("default")))

enum {
    DEVICES = 2
};

struct context {
    int device;
    unsigned retained;
    uint64_t id; /* Zero while it is not active. */
    int error;   /* Permanent. */
    CUstream null_stream;
};

typedef enum {
    NEEDS_NOTHING,
    NEEDS_INIT,
    NEEDS_CONTEXT
} needs_t;

/* context.c */

extern pthread_mutex_t lock;
extern _Thread_local bool in_callback;

/* Each call starts by taking the lock, and returns leave(its error). */
int enter(const char *name, needs_t needs);
int leave(int error);
CUcontext current(void);
void add_count(const char *name, long amount);
/* The error that softcuda_fail has ordered for now, or zero. */
int take_fault(const char *name);
_Noreturn void breach(const char *what);

static inline void require(bool rule_is_kept, const char *what)
{
    if (!rule_is_kept) {
        breach(what);
    }
}

/* memory.c */

typedef enum {
    PAGEABLE,
    PINNED,
    ON_DEVICE,
    OUT_OF_RANGE
} place_t;

/* Stores where the CPU finds the bytes. */
place_t resolve(CUdeviceptr address, size_t length, char **bytes_p);
void free_memory_of(CUcontext context);

/* stream.c */

bool is_held(void);
bool is_busy(CUdeviceptr address, size_t length);
void finish_copies_of(CUcontext context);

#endif
