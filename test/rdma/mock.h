/*
 * A back end that moves bytes within the process, at random moments. It fails the test on anything
 * that an adapter would not forgive, and makes faults that Soft-RoCE cannot. It is as unkind as the
 * specification allows: a write that has ended may stay out of memory until a send or a read
 * follows on its queue pair, and one in the error state goes on working until it is flushed.
 */
#ifndef TEST_RDMA_MOCK_H
#define TEST_RDMA_MOCK_H

#include <uct/rdma/engine.h>

typedef struct mock {
    uct_rdma_nic_t limits; /* Of the nics that are opened from now on. */
    uint32_t max_inline;
    size_t max_locked;       /* Registered bytes, on all nics. */
    unsigned failing_call;   /* Counts down, and the call that takes it to zero fails. */
    bool is_paused;          /* Nothing is carried. */
    bool halt_drops_results; /* As destroying a queue pair may, which is how nd halts one. */
    bool never_flushes;      /* A queue pair in the error state works until it is halted. */
    size_t lost_from[2];     /* Requests of this length or more get no answer, by nic. */
    bool garbles;            /* The next send arrives with a wrong header. */

    uct_rdma_nic_t *last_nic;
    size_t locked;
    unsigned objects;        /* That are open. */
    bool has_forged_credits; /* So a send may find no receive, and then waits for one. */
    uint64_t posts, works, signalled, inlined, fenced, receive_posts;
    uint64_t probes[2];  /* Empty writes and reads, on queue pairs that are not in error. */
    unsigned qps[2];     /* That are open, by nic. */
    uint64_t carried[2]; /* Bytes, by the number in the nic's name. */
} mock_t;

extern mock_t mock;
/* Their devices are named "0" and "1", and each is on the NUMA node of that number. */
extern uct_tl_t mock_joining, mock_dialling;

/* For mock_cm.c: a back end with no connection manager, and whether this call is to fail. */
extern const uct_rdma_backend_t mock_queues;
bool mock_fails(void);
/* Whether a key on a nic gives this access. */
bool mock_allows(const uct_rdma_nic_t *nic, uint32_t key, uintptr_t start, size_t length,
                 unsigned access);

#endif
