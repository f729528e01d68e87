/*
 * A worker's answer to ucx_info --attach, which another thread writes while the worker runs on.
 *
 * That thread never follows a pointer. It asks for a copy of what is there, which may be torn or
 * long freed, and uses it only if its links and its owner agree with what led to it. So freed
 * memory that has come to hold a payload is not shown. A pointer named `at` is an original's
 * address.
 *
 * The answer is a line for each record: its kind, and then a tab and NAME=VALUE for each field. A
 * value is a number, true or false, or a quote and then text. Only ucx_info knows how to show them.
 */
#ifndef UCP_REPORT_H
#define UCP_REPORT_H

#include <ucp/worker/worker.h>

enum {
    UCP_REPORT_NAME_MAX = 64
};

typedef struct ucp_report {
    ucs_inquiry_t *inquiry;
    const ucp_full_worker_t *at;
    const ucp_full_worker_t *full; /* A copy, without its ports. */
    ucp_time_t now;
    bool incomplete; /* Something changed while it was being read. */

    unsigned port_count;
    struct {
        char transport[UCP_REPORT_NAME_MAX]; /* Empty if it carries no messages. */
        ucp_counters_t sent;
    } ports[UCT_TL_MAX];
} ucp_report_t;

/* A kind of list. */
typedef struct ucp_report_list {
    size_t size, link_offset; /* Of a member. */
    /* Reports a member, or returns false if it does not belong to the worker. */
    bool (*visit)(ucp_report_t *report, const void *copy, const void *at, void *arg);
} ucp_report_list_t;

/* clang-format off */
#define UCP_REPORT_LIST(type, link, visit) {sizeof(type), offsetof(type, link), (visit)}
/* clang-format on */

/* report.c. The first two note that the report is incomplete when they fail. */

bool ucp_report_read(ucp_report_t *report, void *copy, const void *at, size_t size);
/* Leaves an empty string if it fails. */
void ucp_report_read_name(ucp_report_t *report, char name[UCP_REPORT_NAME_MAX], const char *at);
/* Copies a peer, and returns whether it is the worker's. */
bool ucp_report_read_peer(ucp_report_t *report, ucp_peer_t *copy, const ucp_peer_t *at);

/* Visits the members of a list. `head` is a copy of the head, which saves reading an empty one. */
void ucp_report_walk(ucp_report_t *report, const ucp_report_list_t *list,
                     const ucs_list_link_t *head, const ucs_list_link_t *at, void *arg);
/* The same for a circle with no head. */
void ucp_report_walk_circle(ucp_report_t *report, const ucp_report_list_t *list,
                            const ucs_list_link_t *first_at, void *arg);

/* Starts a record, to which the calls below add. */
void ucp_report_record(ucp_report_t *report, const char *kind);
void ucp_report_text(ucp_report_t *report, const char *name, const char *format, ...)
    UCS_F_PRINTF(3, 4);
void ucp_report_number(ucp_report_t *report, const char *name, uint64_t value);
void ucp_report_flag(ucp_report_t *report, const char *name, bool value);
void ucp_report_seconds(ucp_report_t *report, const char *name, ucp_time_t time);

/* report_queues.c */

/* What belongs to no endpoint: tagged receives and messages, and the other requests. */
void ucp_report_worker_queues(ucp_report_t *report);
/* A receive whose payload is arriving from a peer. */
void ucp_report_peer_queues(ucp_report_t *report, const ucp_peer_t *peer);
void ucp_report_ep_queues(ucp_report_t *report, const ucp_ep_t *ep, const ucp_ep_t *at,
                          ucp_peer_t *peer);

#endif
