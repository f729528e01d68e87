/*
 * Usage: [WEFT_TEST_SEED=N] test_dgram [PART-OF-A-NAME...]
 * Runs each case on the simulated fabric: as UD, as UD with a pool of reliable connections, and as
 * EFA's SRD.
 */
#include "sim.h"

#include <stdlib.h>

static uct_dgram_backend_t backend;
static uct_tl_t ud, pool, srd;

static ucs_status_t md_open(const void *config, const uct_device_t *devices, unsigned count,
                            uct_md_h *md_p)
{
    return uct_dgram_md_open(tl, &mock_queues, &backend, tl != &ud, config, devices, count, md_p);
}

static ucs_config_global_list_entry_t settings = {.name = "Mock",
                                                  .prefix = "",
                                                  .table = uct_dgram_config_table,
                                                  .size = sizeof(uct_dgram_config_t)};

static ucs_status_t list_devices(const void *config UCS_V_UNUSED, uct_device_t **devices_p,
                                 unsigned *count_p)
{
    *devices_p = allocate(sizeof(**devices_p));
    (*devices_p)->name[0] = '0';
    *count_p = 1;
    return UCS_OK;
}

#define MOCK_TL(text)                                                                              \
    .name = (text), .list_devices = list_devices, .config = &settings, .md_open = md_open

static uct_tl_t ud = {UCT_DGRAM_OPERATIONS, MOCK_TL("mock_ud")};
static uct_tl_t pool = {UCT_DGRAM_POOL_OPERATIONS, MOCK_TL("mock_pool")};
static uct_tl_t srd = {UCT_DGRAM_OPERATIONS, MOCK_TL("mock_srd")};

void kill_port(uct_port_t *base)
{
    uct_dgram_port_t *port = (uct_dgram_port_t *)base;
    uct_dgram_conn_t *conn;
    uct_rdma_conn_t *rc;

    ucs_list_for_each (conn, &port->all, all) {
        conn->is_open = false;
        uct_dgram_conn_fail(conn, UCS_ERR_CANCELED);
    }
    if (port->pool.port != NULL) {
        ucs_list_for_each (rc, &port->pool.port->all, all) {
            uct_rdma_conn_break(rc, UCS_ERR_CANCELED);
        }
    }
}

void kill_side(side_t *side)
{
    sim_freeze(side, true);
    kill_port(side->port);
    side_close(side);
}

void orphan_side(side_t *side)
{
    uct_dgram_port_t *port = (uct_dgram_port_t *)side->port;

    sim_freeze(side, true);
    if (port->vitals != NULL) {
        ucs_lifeline_untie(&port->vitals->tie);
    }
    if (port->monitor != NULL) {
        ucs_watch_stop(port->monitor_watch);
        port->backend->monitor->close(port->monitor);
        port->monitor = NULL;
        port->monitor_watch = NULL;
    }
}

int main(int argc UCS_V_UNUSED, char **argv)
{
    const test_case_t *groups[] = {connecting_cases, dgram_delivery_cases, dgram_transfer_cases,
                                   pool_cases,       scale_cases,          silence_cases,
                                   worker_cases};
    const char *seed = getenv("WEFT_TEST_SEED");

    random_state = seed != NULL ? strtoull(seed, NULL, 0) : 1;
    on_mock = skips_joins = true;
    deadline_s = 3600;
    for (unsigned where = UD; where <= SRD; where *= 2) {
        tl = where == UD ? &ud : where == POOL ? &pool : &srd;
        fabric.is_srd = fabric.can_read = fabric.can_write = where == SRD;
        fabric.mtu = where == SRD ? 8928 : 4096;
        backend = fabric_backend;
        backend.monitor = where != SRD ? &fabric_monitor : NULL;
#ifdef HAVE_EFA
        backend = where == SRD ? efa_on_fabric() : backend;
#endif
        for (size_t i = 0; i < ucs_static_array_size(groups); i++) {
            run_cases(groups[i], where, argv + 1);
        }
    }
    return sum_up();
}
