/*
 * Runs cases. A case is a few rounds, and in a round one side posts a batch of operations at once.
 * round.c keeps the two sides in step and checks the outcome; calls.c makes the UCP calls.
 */
#ifndef VERIFY_SESSION_H
#define VERIFY_SESSION_H

#include "buffer.h"

typedef struct verify_session verify_session_t;

/* One side of one operation. */
typedef struct verify_task {
    verify_session_t *session;
    unsigned index; /* In its round. */
    bool is_receive, is_done;
    verify_buffer_t buffer;
    void *request;
    uint8_t *own_request; /* The memory that a caller-owned request is in. */
    size_t length;        /* As received. */
    ucp_tag_recv_info_t info;

    /* Active messages: the header to send, or what the handler kept for later. */
    uint8_t *header;
    bool has_arrived, is_rendezvous;
    void *am_data;
    /* Atomics. The low bytes of each count. */
    uint64_t operand, result;
} verify_task_t;

struct verify_session {
    ucp_context_h context;
    link_t link;
    size_t request_size;
    bool is_first, is_second; /* In one process it is both. */

    verify_case_t item;
    link_memory_t memory;
    uint8_t *target;                 /* That memory, or a copy of it on the host. */
    unsigned count;                  /* Of operations in a round. */
    verify_task_t *sends, *receives; /* NULL on the side that has none. */
    verify_task_t *old_sends;        /* Of the round before. */
    unsigned pending, arrivals;
};

void verify_session_open(verify_session_t *session, uint64_t features, bool handle_errors);
void verify_session_close(verify_session_t *session);
/* Both sides call it together. Either side's first fault is left in `fault`. */
void verify_run_case(verify_session_t *session, const verify_case_t *item,
                     char fault[TOOL_LINE_MAX]);

/* Where a task's one-sided operation aims, in the target's memory. */
size_t verify_target_offset(const verify_session_t *session, unsigned index);
/* Called as soon as a task is known to be complete. */
void verify_task_done(verify_task_t *task, ucs_status_t status);

void verify_post_send(verify_task_t *task);
void verify_post_receive(verify_task_t *task);
/* Looks whether a task is complete, unless a callback will tell. */
void verify_poll(verify_task_t *task);
/* Whether a round's first message is here, as far as that can be seen without receiving it. */
bool verify_has_arrived(verify_session_t *session);

#endif
