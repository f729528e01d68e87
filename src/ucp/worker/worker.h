/* A whole worker: the parts of all the layers, put together. */
#ifndef UCP_WORKER_H
#define UCP_WORKER_H

#include <ucp/am/am.h>
#include <ucp/tag/tag.h>
#include <ucp/wireup/wireup.h>
#include <ucs/sys/inspect.h>

typedef struct ucp_full_worker {
    ucp_worker_t base;
    ucp_conn_worker_t conn;
    ucp_match_t tag;
    ucp_am_worker_t am;
    ucs_list_link_t readable_streams;
    ucp_wireup_worker_t wireup;
    ucp_proto_worker_t proto;

    /* Wakeup, if the context has that feature. */
    ucs_fd_t poller, user_poller;
    ucs_fd_t ticker; /* A timer, from when the worker first sleeps with periodic work. */
    _Atomic bool signalled;

    /* For reports. */
    ucs_subject_t subject;
    const void *maker; /* The code that called ucp_worker_create, which tells whose tags it has. */
    bool has_unlogged; /* A lane's path may have yet to be logged. */
    ucp_time_t unlogged_at; /* When the last such lane was found. */

    ucs_thread_mode_t thread_mode;
    char name[UCP_ENTITY_NAME_MAX];
    uct_upcalls_t upcalls;
    ucp_port_t ports[];
} ucp_full_worker_t;

static inline ucp_full_worker_t *ucp_full_worker(ucp_worker_t *worker)
{
    return ucs_container_of(worker, ucp_full_worker_t, base);
}

/* handlers.c: registers each layer with those below it. */
void ucp_worker_register(ucp_full_worker_t *full);

/* progress.c: runs the work that has been deferred so far. */
unsigned ucp_worker_run_deferred(ucp_worker_t *worker);

/* close.c */
unsigned ucp_ep_work(ucp_work_t *work);
/* Frees an endpoint with all that the layers keep for it, and its peer if that is then unused. */
void ucp_ep_release(ucp_ep_t *ep);

/* flush.c: keeps `req` unfinished until what the endpoint has posted is flushed. */
void ucp_ep_flush_start(ucp_ep_t *ep, ucp_request_t *req, bool closing);

/* wakeup.c */
ucs_status_t ucp_wakeup_open(ucp_full_worker_t *full, const ucp_worker_params_t *params);
void ucp_wakeup_close(ucp_full_worker_t *full);

/* paths.c, which does nothing unless UCS_LOG_LEVEL_INFO is enabled. */

/* Logs the paths to a peer that are of a new kind, or leaves them for later. Takes NULL. */
void ucp_paths_log(const ucp_peer_t *peer);
/* Has progress call ucp_paths_review, until no lane is left connecting. */
void ucp_paths_expect(ucp_worker_t *worker);
/* Logs those of every lane that has finished connecting since. */
void ucp_paths_review(ucp_full_worker_t *full);

/* report_worker.c: a worker's answer to ucx_info --attach. */
void ucp_worker_describe(ucs_inquiry_t *inquiry, const ucs_subject_t *original);

/* print.c */
extern const char *const ucp_count_names[UCP_COUNT_KINDS];
void ucp_print_counters(ucp_worker_t *worker, FILE *stream);
void ucp_print_protocols(const ucp_peer_t *peer, const ucp_port_t *port, FILE *stream);

/* context.c: stores the name that the user gave, or else one made from the address. */
void ucp_entity_name(char name[UCP_ENTITY_NAME_MAX], const char *given, const void *entity);

#endif
