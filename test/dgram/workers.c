/* UCP's workers on the simulated fabric: what an idle peer costs, and that it works again. */
#include "sim.h"

#include <ucp/wireup/wireup.h>

#include <malloc.h>
#include <stdlib.h>

enum {
    RANKS_PER_HOST = 128,
    BATCH = 250,
    OTHERS = 2,
    LONG = 600 * KIB /* Which is a rendezvous. */
};

static const ucp_request_param_t plain;
static ucp_context_h hub_context, peer_context;
static side_t *crowd; /* For its domain. */
static ucp_worker_h hub;
static ucp_worker_h others[OTHERS]; /* Those that make progress beside it. */

/* Skips the case where the allocator keeps no count, as under a sanitizer. */
static size_t heap_in_use(void)
{
#ifdef __GLIBC__
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 info = mallinfo2();

    if (info.uordblks > 0) {
        mallopt(M_TRIM_THRESHOLD, INT32_MAX); /* Or most of the time goes on page faults. */
        return info.uordblks + info.hblkhd;
    }
#endif
#endif
    skip("the heap cannot be measured");
}

static ucp_context_h context_open(bool is_small)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features =
                                     UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_STREAM};
    ucp_context_h context;
    ucp_config_t *config;
    char names[32];

    snprintf(names, sizeof(names), tl->conn_join != NULL ? "%s,tcp:aux" : "%s", tl->name);
    CHECK_OK(ucp_config_read(NULL, NULL, &config));
    CHECK_OK(ucp_config_modify(config, "TLS", names));
    CHECK_OK(ucp_config_modify(config, "NET_DEVICES", tl->conn_join != NULL ? "0,lo" : "0"));
    if (is_small) {
        CHECK_OK(ucp_config_modify(config, "IB_RX_QUEUE_LEN", "8"));
        CHECK_OK(ucp_config_modify(config, "RC_TX_BUFFERS", "4"));
        CHECK_OK(ucp_config_modify(config, "RC_POOL_SIZE", "1")); /* So only if it is busy. */
    }
    CHECK_OK(ucp_init(&params, config, &context));
    ucp_config_release(config);
    return context;
}

static ucp_worker_h worker_open(ucp_context_h context)
{
    ucp_worker_h worker;

    CHECK_OK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker));
    return worker;
}

static uct_dgram_port_t *port_of(ucp_worker_h worker)
{
    const ucp_port_t *port = worker->conn->ports;

    while (port->uct->tl != tl) {
        port++;
    }
    return (uct_dgram_port_t *)port->uct;
}

static void worker_kill(ucp_worker_h *worker_p)
{
    kill_port(&port_of(*worker_p)->rdma.base);
    ucp_worker_destroy(*worker_p);
    *worker_p = NULL;
}

static void set_up(void)
{
    uct_tl_register((uct_tl_t *)tl);
    crowd = side_open("1", NO_LINKS " IB_RX_QUEUE_LEN=8 RC_TX_BUFFERS=4");
    peer_context = context_open(true);
    hub_context = context_open(false);
    hub = worker_open(hub_context);
    sim_step_ns = 10 * UCS_NS_PER_US;
}

static void tear_down(void)
{
    for (unsigned i = 0; i < OTHERS; i++) {
        if (others[i] != NULL) {
            ucp_worker_destroy(others[i]);
        }
    }
    ucp_worker_destroy(hub);
    ucp_cleanup(hub_context);
    ucp_cleanup(peer_context);
}

static void step(void)
{
    unsigned count = ucp_worker_progress(hub);

    for (unsigned i = 0; i < OTHERS; i++) {
        count += others[i] != NULL ? ucp_worker_progress(others[i]) : 0;
    }
    if (count == 0) {
        ucs_thread_nap();
    }
    CHECK(sim_seconds() < deadline_s);
}

static void run_for(double seconds)
{
    for (double end = sim_seconds() + seconds; sim_seconds() < end;) {
        step();
    }
}

static ucs_status_t finish(ucs_status_ptr_t request)
{
    ucs_status_t status;

    if (!UCS_PTR_IS_PTR(request)) {
        return UCS_PTR_STATUS(request);
    }
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
        step();
    }
    ucp_request_free(request);
    return status;
}

static ucp_ep_h ep_to(ucp_worker_h from, const void *address)
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = address};
    ucp_ep_h ep;

    CHECK_OK(ucp_ep_create(from, &params, &ep));
    return ep;
}

static ucp_ep_h ep_open(ucp_worker_h from, ucp_worker_h to)
{
    return ep_to(from, to->wireup->address);
}

static void pass(ucp_ep_h ep, ucp_worker_h to, size_t length)
{
    static char out[LONG], in[LONG];
    unsigned seed = random_below(1000);

    fill(out, length, seed);
    ucs_status_ptr_t receive = ucp_tag_recv_nbx(to, in, length, seed, UINT64_MAX, &plain);
    CHECK_OK(finish(ucp_tag_send_nbx(ep, out, length, seed, &plain)));
    CHECK(finish(receive) == UCS_OK && is_filled(in, length, seed));
}

static void ignore(uct_conn_t *conn UCS_V_UNUSED)
{
}

static void drop(uct_conn_t *conn UCS_V_UNUSED, const void *data UCS_V_UNUSED,
                 size_t length UCS_V_UNUSED)
{
}

static void echo(uct_conn_t *conn, const void *data, size_t length)
{
    CHECK(length == sizeof(ucp_tag_t) && *(const ucp_tag_t *)data == conn->port->id);
    CHECK_OK(conn->ops.send_short(conn, UCP_ID_TAG, conn->port->id, NULL, 0));
}

/* Has the hub send to a bare port, by an address like that of a worker. Returns the receive. */
static ucs_status_ptr_t greet(uct_port_t *port)
{
    ucp_address_entry_t entry = {(uint16_t)ucp_transport_id(tl), port->address_length};
    ucp_address_header_t header;
    uint8_t bytes[UCP_ADDRESS_MAX];
    size_t checked = offsetof(ucp_address_header_t, uuid);

    memcpy(&header, hub->wireup->address, sizeof(header));
    header.length = sizeof(header) + sizeof(entry) + entry.length;
    header.not_length = ~header.length;
    header.uuid = header.host = port->id;
    memcpy(bytes, &header, sizeof(header));
    memcpy(bytes + sizeof(header), &entry, sizeof(entry));
    tl->port_address(port, bytes + sizeof(header) + sizeof(entry));
    header.check = ucp_wire_hash(bytes + checked, header.length - checked);
    memcpy(bytes, &header, sizeof(header));

    ucs_status_ptr_t send = ucp_tag_send_nbx(ep_to(hub, bytes), NULL, 0, port->id, &plain);
    CHECK(UCS_PTR_IS_PTR(send));
    ucp_request_free(send);
    return ucp_tag_recv_nbx(hub, NULL, 0, port->id, UINT64_MAX, &plain);
}

/*
 * The hub swaps a message with each of a batch of new peers, and keeps its endpoints. They are bare
 * ports, which are quicker to make than workers. They would not all fit in memory, so they then end
 * with no goodbye: an idle one that is gone is not missed.
 */
static void meet_batch(void)
{
    static const uct_upcalls_t upcalls = {
        .accepted = ignore,
        .writable = ignore,
        .recv = {[UCP_ID_TAG] = echo, [UCP_ID_WIREUP] = drop, [UCP_ID_CREDIT] = drop}};
    const uct_port_params_t params = {.upcalls = &upcalls, .may_skip_join = true};
    static unsigned met;
    ucs_status_ptr_t receives[BATCH];
    uct_port_t *ports[BATCH];

    for (unsigned i = 0; i < BATCH; i++) {
        fabric.host = 1 + met++ / RANKS_PER_HOST;
        CHECK_OK(tl->port_open(crowd->md, &params, &ports[i]));
        receives[i] = greet(ports[i]);
    }
    for (unsigned heard = 0; heard < BATCH || fabric_next_ns() != UINT64_MAX;) {
        ucs_thread_yield();
        for (unsigned i = 0; i < BATCH; i++) {
            tl->progress(ports[i]);
        }
        while (ucp_worker_progress(hub) > 0) {
        }
        while (heard < BATCH && ucp_request_check_status(receives[heard]) != UCS_INPROGRESS) {
            CHECK_OK(finish(receives[heard++]));
        }
    }
    for (unsigned i = 0; i < BATCH; i++) {
        kill_port(ports[i]);
        tl->port_close(ports[i]);
    }
}

/* Returns what the heap has once they are idle. */
static size_t meet_many(unsigned count)
{
    for (unsigned i = 0; i < count; i += BATCH) {
        meet_batch();
        run_for(0.1);
    }
    uint64_t packets = fabric.packets;
    run_for(60);
    CHECK(fabric.packets == packets);
    return heap_in_use();
}

static void a_worker_talks_to_100000_peers(void)
{
    const unsigned few = 10000, all = 100000;
    size_t at_start = heap_in_use();

    set_up();
    size_t with_few = meet_many(few), each = (meet_many(all - few) - with_few) / (all - few);
    size_t besides = heap_in_use() - at_start - all * each;
    printf("     %zu bytes for each idle peer, and %zu KiB besides\n", each, besides / KIB);
    CHECK(each <= KIB && besides <= 64 * MIB);
    CHECK(hub->conn->peers_by_uuid.count == all && hub->conn->eps_by_id.count == all);
    CHECK(fabric.routes == ucs_div_round_up(all, RANKS_PER_HOST));
    tear_down();
}

/* It takes many peers, and that this one has no link. */
static void await_suspension(const ucp_peer_t *peer)
{
    while (hub->conn->peers_by_uuid.count <= 1024) {
        meet_batch();
    }
    while (peer->suspended_port == 0) {
        uct_dgram_conn_t *conn = peer->lane != NULL ? (uct_dgram_conn_t *)peer->lane->conn : NULL;
        if (conn != NULL && conn->has_link) {
            uct_dgram_link_say(conn, UCT_DGRAM_EVICT, NULL, 0);
        }
        run_for(1);
    }
}

static void put_and_get(ucp_ep_h ep, ucp_rkey_h key, const uint64_t *word, const ucp_peer_t *peer)
{
    uint64_t value = *word + 1;

    CHECK_OK(finish(ucp_put_nbx(ep, &value, sizeof(value), (uintptr_t)word, key, &plain)));
    await_suspension(peer);
    CHECK(finish(ucp_worker_flush_nbx(hub, &plain)) == UCS_OK && *word == value);
    value = 0;
    CHECK_OK(finish(ucp_get_nbx(ep, &value, sizeof(value), (uintptr_t)word, key, &plain)));
    CHECK(*word == value);
}

static void a_suspended_peer_goes_on_where_it_left_off(void)
{
    static uint64_t word;
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                   .address = &word,
                                   .length = sizeof(word)};
    ucp_mem_h memh;
    ucp_rkey_h key;
    void *packed;
    size_t length;

    set_up();
    ucp_worker_h other = others[0] = worker_open(peer_context);
    ucp_ep_h out = ep_open(hub, other), in = ep_open(other, hub);
    const ucp_peer_t *peer = out->peer;
    CHECK_OK(ucp_mem_map(peer_context, &params, &memh));
    CHECK_OK(ucp_rkey_pack(peer_context, memh, &packed, &length));
    pass(out, other, 8);
    await_suspension(peer);
    CHECK_OK(ucp_ep_rkey_unpack(out, packed, &key));

    for (unsigned round = 0; round < 12; round++) {
        size_t size = round % 4 < 2 ? 8000 : LONG;

        await_suspension(peer);
        fabric_spoil();
        round % 2 == 0 ? pass(out, other, size) : pass(in, hub, size);
        run_for(1);
        fabric.lost = fabric.repeated = fabric.late = 0;
        if (round % 4 == 0) {
            put_and_get(out, key, &word, peer);
        }
    }
    ucp_rkey_destroy(key);
    ucp_rkey_buffer_release(packed);
    CHECK_OK(ucp_mem_unmap(peer_context, memh));

    /* With no endpoint it is still heard, and a new one finds it. */
    await_suspension(peer);
    CHECK_OK(finish(ucp_ep_close_nbx(out, &plain)));
    pass(in, hub, 8);
    await_suspension(peer);
    pass(ep_open(hub, other), other, LONG);
    pass(in, hub, LONG);
    tear_down();
}

/* One says goodbye, and one is killed. */
static void a_suspended_peer_that_has_gone_fails(void)
{
    ucp_ep_h eps[2];

    set_up();
    for (unsigned i = 0; i < 2; i++) {
        others[i] = worker_open(peer_context);
        pass(eps[i] = ep_open(hub, others[i]), others[i], 8);
    }
    await_suspension(eps[0]->peer);
    await_suspension(eps[1]->peer);
    ucp_worker_destroy(others[0]);
    others[0] = NULL;
    worker_kill(&others[1]);
    run_for(1);
    CHECK(eps[0]->status == UCS_ERR_CONNECTION_RESET && eps[1]->status == UCS_OK);
    CHECK_OK(finish(ucp_tag_send_nbx(eps[1], "", 1, 0, &plain)));
    CHECK(finish(ucp_ep_flush_nbx(eps[1], &plain)) == UCS_ERR_CONNECTION_RESET);
    logged[0] = '\0';
    tear_down();
}

static void note_failure(void *arg, ucp_ep_h ep UCS_V_UNUSED, ucs_status_t status)
{
    *(ucs_status_t *)arg = status;
}

/* On a changed endpoint, and on a new one. With all suspended, the port's timer is off. */
static void a_late_error_handler_hears_of_a_death(void)
{
    set_up();
    for (unsigned is_new = 0; is_new < 2; is_new++) {
        ucs_status_t status = UCS_OK;
        ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_ERR_HANDLER,
                                  .err_handler = {note_failure, &status}};
        ucp_ep_h ep = ep_open(hub, others[0] = worker_open(peer_context));

        pass(ep, others[0], 8);
        await_suspension(ep->peer);
        run_for(10);
        CHECK(ucs_list_is_empty(&port_of(hub)->all));
        if (is_new) {
            params.field_mask |= UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
            params.address = others[0]->wireup->address;
            CHECK_OK(ucp_ep_create(hub, &params, &ep));
        } else {
            CHECK_OK(finish(ucp_ep_modify_nb(ep, &params)));
        }
        worker_kill(&others[0]);
        run_for(10);
        CHECK(status == UCS_ERR_CONNECTION_RESET);
    }
    tear_down();
}

static void a_late_stream_receive_hears_of_a_death(void)
{
    size_t length;
    char byte;

    set_up();
    ucp_ep_h ep = ep_open(hub, others[0] = worker_open(peer_context));
    pass(ep, others[0], 8);
    await_suspension(ep->peer);
    worker_kill(&others[0]);
    CHECK(finish(ucp_stream_recv_nbx(ep, &byte, 1, &length, &plain)) == UCS_ERR_CONNECTION_RESET);
    logged[0] = '\0';
    tear_down();
}

const test_case_t worker_cases[] = {CASE(a_worker_talks_to_100000_peers, POOL),
                                    CASE(a_suspended_peer_goes_on_where_it_left_off, ALL),
                                    CASE(a_suspended_peer_that_has_gone_fails, UD),
                                    CASE(a_late_error_handler_hears_of_a_death, UD),
                                    CASE(a_late_stream_receive_hears_of_a_death, UD),
                                    {0}};
