/* A whole worker: the parts of all the layers, put together. */
#ifndef UCP_WORKER_H
#define UCP_WORKER_H

#include <ucp/am/am.h>
#include <ucp/tag/tag.h>
#include <ucp/wireup/wireup.h>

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

/* print.c */
void ucp_print_counters(ucp_worker_t *worker, FILE *stream);
void ucp_print_protocols(const ucp_peer_t *peer, const ucp_port_t *port, FILE *stream);

/* context.c: stores the name that the user gave, or else one made from the address. */
void ucp_entity_name(char name[UCP_ENTITY_NAME_MAX], const char *given, const void *entity);

#endif
