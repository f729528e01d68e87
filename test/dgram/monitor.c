/* Monitors that answer as the kernel does for those of verbs, and reuse their services at once. */
#include "sim.h"

#include <stdlib.h>

enum {
    SERVICES_MAX = 2048,
    ANSWERS_MAX = 16
};

typedef struct monitor {
    uct_dgram_monitor_t base;
    uint16_t service;
    bool has_request; /* That fills its backlog. */
    unsigned count;
    struct {
        uint64_t conn;
        bool is_gone;
    } answers[ANSWERS_MAX];
} monitor_t;

static monitor_t *monitors[SERVICES_MAX];

static uct_dgram_monitor_t *monitor_open(void)
{
    uint16_t service = 1;

    if (fabric.has_no_monitors || mock_fails()) {
        return NULL;
    }
    while (monitors[service] != NULL) {
        CHECK(++service < SERVICES_MAX);
    }
    monitors[service] = allocate(sizeof(monitor_t));
    *monitors[service] = (monitor_t){.base = {sim_event_open()}, .service = service};
    return &monitors[service]->base;
}

static void monitor_close(uct_dgram_monitor_t *monitor)
{
    monitors[((monitor_t *)monitor)->service] = NULL;
    ucs_fd_close(monitor->event_fd);
    free(monitor);
}

static uint16_t listen_on(uct_dgram_monitor_t *monitor, const uct_rdma_nic_t *nic UCS_V_UNUSED)
{
    return fabric.cannot_listen || mock_fails() ? 0 : ((monitor_t *)monitor)->service;
}

static void ask(uct_dgram_monitor_t *base, uct_rdma_nic_t *nic, const void *place UCS_V_UNUSED,
                uint16_t service, uint64_t conn)
{
    monitor_t *monitor = (monitor_t *)base, *peer = monitors[service];

    fabric.questions++;
    if (UCS_BIT_GET(fabric.misled, nic->numa_node) && monitor->count < ANSWERS_MAX) {
        monitor->answers[monitor->count].conn = conn;
        monitor->answers[monitor->count++].is_gone = true;
        return;
    }
    if (fabric_loses(nic, &(uct_dgram_header_t){0}) || monitor->count == ANSWERS_MAX) {
        return;
    }
    if (peer != NULL && !peer->has_request) {
        peer->has_request = true;
        sim_event_set(peer->base.event_fd, true);
        return;
    }
    monitor->answers[monitor->count].conn = conn;
    monitor->answers[monitor->count++].is_gone = peer == NULL;
    sim_event_set(base->event_fd, true);
}

static bool next_answer(uct_dgram_monitor_t *base, uint64_t *conn_p, bool *is_gone_p)
{
    monitor_t *monitor = (monitor_t *)base;

    monitor->has_request = false;
    if (monitor->count == 0) {
        sim_event_set(base->event_fd, false);
        return false;
    }
    *conn_p = monitor->answers[--monitor->count].conn;
    *is_gone_p = monitor->answers[monitor->count].is_gone;
    return true;
}

const uct_dgram_monitor_ops_t fabric_monitor = {.open = monitor_open,
                                                .close = monitor_close,
                                                .listen = listen_on,
                                                .ask = ask,
                                                .next_answer = next_answer};
