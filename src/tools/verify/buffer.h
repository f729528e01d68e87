/* A message's memory in any datatype, with guard bytes around each piece. */
#ifndef VERIFY_BUFFER_H
#define VERIFY_BUFFER_H

#include "case.h"

enum {
    VERIFY_GUARD = 16,
    /* These differ, or a copy that overran would carry one guard onto its like, unseen. */
    VERIFY_AROUND_SOURCE = 0xc3,
    VERIFY_AROUND_DESTINATION = 0xa5,
    VERIFY_AROUND_TARGET = 0x5a
};

typedef struct verify_buffer {
    uint8_t *block;
    uint8_t *gpu_block; /* What UCP is given in its place, or NULL. */
    ucs_memory_type_t memory_type;
    size_t block_size, size;
    uint64_t seed;
    ucp_dt_iov_t *pieces;
    unsigned piece_count;
    int open_states; /* Of the generic datatype: starts less finishes. */

    /* What to give UCP. */
    void *address;
    size_t count;
    ucp_datatype_t datatype;
    ucp_dt_iov_t *iov;
} verify_buffer_t;

/* Keeps the first fault since verify_take_fault, which returns it or an empty string. */
void verify_fault(const char *format, ...) UCS_F_PRINTF(1, 2);
void verify_take_fault(char text[TOOL_LINE_MAX]);

void verify_buffers_init(void);
void verify_buffers_cleanup(void);

/* It starts with no byte of its message. The struct must not move. */
void verify_buffer_open(verify_buffer_t *buffer, unsigned type, ucs_memory_type_t memory_type,
                        size_t size, uint64_t seed, bool is_receive);
void verify_buffer_close(verify_buffer_t *buffer);
void verify_buffer_fill(verify_buffer_t *buffer);
/* Copies a packed message in. */
void verify_buffer_store(verify_buffer_t *buffer, const void *data);
/* Overwrites everything that UCP was given, as the owner of a completed send may. */
void verify_buffer_spoil(verify_buffer_t *buffer);
void verify_buffer_check(const verify_buffer_t *buffer);

/* Each reports a fault unless the bytes are a message's from `offset` on, or are guards. */
void verify_check_bytes(const char *what, const void *data, size_t length, uint64_t seed,
                        size_t offset);
void verify_check_guard(const uint8_t *data, size_t length, uint8_t guard);

#endif
