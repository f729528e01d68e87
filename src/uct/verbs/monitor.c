/*
 * Asks a host's kernel what has become of a port's process. Each port listens on a datagram service
 * of rdma_cm, with a backlog of one. A request for that service goes over the fabric, and is:
 *
 *   unsupported           if the process has gone, as its listener went with it
 *   rejected, with data   by the process, if it runs
 *   rejected, with none   by the kernel, if it is stopped and an earlier request fills the backlog
 */
#include <uct/verbs/verbs.h>

#include <infiniband/ib.h>

#include <errno.h>

/* The statuses of InfiniBand's service ID resolution. */
enum {
    SIDR_UNSUPPORTED = 1,
    SIDR_REJECTED = 2
};

static const uint8_t running = 1;

typedef struct monitor {
    uct_dgram_monitor_t base;
    struct rdma_event_channel *channel;
    struct rdma_cm_id *listeners[2]; /* By IP address, for RoCE, and by GID. Each may be NULL. */
    ucs_list_link_t questions;
} monitor_t;

/* The kernel ends each with an event, if only a timeout. */
typedef struct question {
    ucs_list_link_t link;
    struct rdma_cm_id *id;
    uint64_t conn;
} question_t;

static void end_question(question_t *question)
{
    uct_verbs_id_close(question->id);
    ucs_list_del(&question->link);
    free(question);
}

static void monitor_close(uct_dgram_monitor_t *base)
{
    monitor_t *monitor = (monitor_t *)base;
    question_t *question, *next;

    ucs_list_for_each_safe (question, next, &monitor->questions, link) {
        end_question(question);
    }
    for (size_t i = 0; i < ucs_static_array_size(monitor->listeners); i++) {
        if (monitor->listeners[i] != NULL) {
            uct_verbs_id_close(monitor->listeners[i]);
        }
    }
    uct_verbs_events_close(monitor->channel);
    free(monitor);
}

static uct_dgram_monitor_t *monitor_open(void)
{
    monitor_t *monitor = calloc(1, sizeof(*monitor));

    if (monitor == NULL ||
        uct_verbs_events_open("peers cannot tell a stop of this process from its death",
                              &monitor->channel) != UCS_OK) {
        free(monitor);
        return NULL;
    }
    ucs_list_head_init(&monitor->questions);
    monitor->base.event_fd = monitor->channel->fd;
    return &monitor->base;
}

static struct rdma_cm_id *open_listener(struct rdma_event_channel *channel, bool by_gid)
{
    struct sockaddr_storage any = {.ss_family = by_gid ? AF_IB : AF_INET6};
    struct rdma_cm_id *id = uct_verbs_id_open(channel, NULL, RDMA_PS_UDP);
    int off = 0; /* So that it takes IPv4 too. */

    if (id != NULL &&
        rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &off, sizeof(off)) == 0 &&
        uct_verbs_id_bind(id, &any) && rdma_listen(id, 1) == 0) {
        return id;
    }
    ucs_diag("rdma_cm: cannot listen for the peers that ask if this process is alive: %s",
             strerror(errno));
    if (id != NULL) {
        uct_verbs_id_close(id);
    }
    return NULL;
}

static uint16_t listen_on(uct_dgram_monitor_t *base, const uct_rdma_nic_t *nic)
{
    monitor_t *monitor = (monitor_t *)base;
    bool by_gid = ((const uct_verbs_nic_t *)nic)->place.gids[0].type == IBV_GID_TYPE_IB;
    struct rdma_cm_id **id_p = &monitor->listeners[by_gid];

    if (*id_p == NULL) {
        *id_p = open_listener(monitor->channel, by_gid);
    }
    return *id_p != NULL ? ntohs(rdma_get_src_port(*id_p)) : 0;
}

static void ask(uct_dgram_monitor_t *base, uct_rdma_nic_t *nic, const void *place, uint16_t service,
                uint64_t conn)
{
    monitor_t *monitor = (monitor_t *)base;
    question_t *question = malloc(sizeof(*question));
    struct sockaddr_storage here, there;

    if (question == NULL ||
        (question->id = uct_verbs_id_open(monitor->channel, question, RDMA_PS_UDP)) == NULL) {
        free(question);
        return;
    }
    question->conn = conn;
    ucs_list_add_tail(&monitor->questions, &question->link);
    uct_verbs_path_sockaddrs((uct_verbs_nic_t *)nic, place, service, &here, &there);
    if (!uct_verbs_id_bind(question->id, &here) ||
        rdma_resolve_addr(question->id, NULL, (struct sockaddr *)&there, UCT_VERBS_RESOLVE_MS) !=
            0) {
        ucs_diag("rdma_cm: cannot ask a silent peer's host about it: %s", strerror(errno));
        end_question(question);
    }
}

/* Takes a question one step on, and returns whether it has another event to come. */
static bool advance(const struct rdma_cm_event *event)
{
    if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED) {
        return rdma_resolve_route(event->id, UCT_VERBS_RESOLVE_MS) == 0;
    }
    return event->event == RDMA_CM_EVENT_ROUTE_RESOLVED &&
           rdma_connect(event->id, &(struct rdma_conn_param){0}) == 0;
}

static bool next_answer(uct_dgram_monitor_t *base, uint64_t *conn_p, bool *is_gone_p)
{
    struct rdma_cm_event event;
    uint8_t data;

    while (uct_verbs_events_next(((monitor_t *)base)->channel, &event, &data, sizeof(data))) {
        question_t *question = event.id->context;

        if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
            rdma_reject(event.id, &running, sizeof(running));
            uct_verbs_id_close(event.id);
        } else if (question != NULL && !advance(&event)) {
            ucs_debug("asked a silent peer's host: %s, status %d, data %d",
                      rdma_event_str(event.event), event.status, data);
            *conn_p = question->conn;
            *is_gone_p = event.status == SIDR_UNSUPPORTED;
            end_question(question);
            if (event.event == RDMA_CM_EVENT_UNREACHABLE &&
                (*is_gone_p || (event.status == SIDR_REJECTED && data != running))) {
                return true;
            }
        }
    }
    return false;
}

const uct_dgram_monitor_ops_t uct_verbs_monitor = {.open = monitor_open,
                                                   .close = monitor_close,
                                                   .listen = listen_on,
                                                   .ask = ask,
                                                   .next_answer = next_answer};
