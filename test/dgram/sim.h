/*
 * The datagram engine in simulated time, on one thread. Time passes only when everything is idle.
 * The service thread's functions run then, and at random after any unlock, as if it had cut in.
 */
#ifndef TEST_DGRAM_SIM_H
#define TEST_DGRAM_SIM_H

#include <rdma/fixture.h>
#include <rdma/mock.h>
#include <uct/dgram/port.h>

/* Where a case can run. */
enum {
    UD = 1,
    POOL = 2,
    SRD = 4,
    ALL = UD | POOL | SRD
};

extern const test_case_t connecting_cases[], dgram_delivery_cases[], dgram_transfer_cases[],
    pool_cases[], scale_cases[], silence_cases[], worker_cases[];

/* clang-format off */
#define CASE(name, where) {#name, name, where}
/* clang-format on */

#define NO_LINKS "RC_POOL_SIZE=0"
/* Small queues, for sides that there are many of. */
#define SMALL "IB_RX_QUEUE_LEN=16 RC_TX_BUFFERS=8 RC_CQ_LEN=128"

static inline uct_dgram_conn_t *conn_of(const end_t *end)
{
    return (uct_dgram_conn_t *)end->conn;
}

/* sim.c */

extern uint64_t sim_step_ns; /* The least that time passes by. */

double sim_seconds(void);
/* Stops a side's whole process, or lets it go on. Its adapter still works. */
void sim_freeze(side_t *side, bool is_frozen);
/* Lets a stopped side go on after so long, even if nothing else makes progress. */
void sim_thaw_after(side_t *side, unsigned seconds);
/* Lets time pass, with progress by the sides that are not stopped whenever anything happens. */
void sim_run(double seconds);
/* A descriptor that can be watched, and is closed with ucs_fd_close. */
ucs_fd_t sim_event_open(void);
void sim_event_set(ucs_fd_t event, bool is_readable);

/* fabric.c: a back end that fails the test on anything that an adapter would not forgive. */

typedef struct fabric {
    bool is_srd; /* It reports the fate of each packet, and reorders nearly all. */
    bool can_read, can_write, has_no_events, has_no_datagrams, has_no_monitors, cannot_listen;
    unsigned mtu;
    unsigned lost, repeated, late; /* Percentages. */
    unsigned host;                 /* Of the queues that are opened from now on. */
    unsigned down;                 /* The nics, as bits, whose sends fail and stop their queue. */
    unsigned route_naps;           /* How long making a route takes. */
    unsigned unroutable;           /* The nics, as bits, from which no route can be made. */
    /* The nics, as bits, whose questions reach another host. Its answer raises no event. */
    unsigned misled;
    /* May change a packet, and returns whether it is lost. */
    bool (*filter)(unsigned from_nic, uct_dgram_header_t *packet);

    uint64_t packets, bare_acks, overflows, transferred;
    unsigned routes, route_calls, questions;
} fabric_t;

extern fabric_t fabric;
extern const uct_dgram_backend_t fabric_backend;
extern const uct_dgram_monitor_ops_t fabric_monitor; /* In monitor.c. */

/* When its next event is, or UINT64_MAX. */
uint64_t fabric_next_ns(void);
void fabric_advance(uint64_t now_ns);
/* From now on it loses 5% of packets, repeats 5% and delays 5%. */
void fabric_spoil(void);
bool fabric_loses(const uct_rdma_nic_t *from, uct_dgram_header_t *packet);
bool lose_all(unsigned from_nic, uct_dgram_header_t *packet);

/* main.c */

/* Has a port close with no word to its peers, and with no wait. The second then closes it. */
void kill_port(uct_port_t *base);
void kill_side(side_t *side);
/* As if it were killed, and a child kept its device open. */
void orphan_side(side_t *side);

/* libefa.c: the product's EFA back end, on a stand-in for libefa that is built on the fabric. */
uct_dgram_backend_t efa_on_fabric(void);

#endif
