/* Reaching a peer by datagrams: routes, dead paths, and peers that are gone or differ. */
#include "sim.h"

static void a_host_with_no_route_is_not_looked_for_by_each_rank(void)
{
    side_t *a = side_open("0", "");
    end_t *ab;

    fabric.unroutable = 1;
    for (unsigned i = 0; i < 10; i++) {
        CHECK(connect_to(a, side_open("1", SMALL), &ab) == UCS_ERR_UNREACHABLE);
    }
    CHECK(fabric.route_calls == 1 && strstr(logged, "no answer came") != NULL);
    logged[0] = '\0';
    fabric.unroutable = 0;
    sim_run(11);
    CHECK_OK(connect_to(a, side_open("1", SMALL), &ab));
    CHECK_OK(flush(ab));
}

static void a_slow_route_holds_up_no_other_peer(void)
{
    side_t *a = side_open("0", NO_LINKS);
    end_t *ab, *ba, *ac;

    pair(a, side_open("1", ""), &ab, &ba);
    send_more(ab, 100, 8000);
    fabric.host = 1;
    fabric.route_naps = 1000;
    CHECK_OK(connect_to(a, side_open("1", ""), &ac));
    CHECK(conn_of(ab)->delivered == ab->sent);
    fabric.route_naps = 0;
    CHECK_OK(flush(ac));
}

static void a_port_that_takes_over_a_queue_number_hears_nothing_old(void)
{
    side_t *b = side_open("1", "");
    end_t *ab, *ba;

    pair(side_open("0", NO_LINKS), b, &ab, &ba);
    kill_side(b);
    b = side_open("1", "");
    CHECK(((uct_dgram_port_t *)b->port)->rails[0].queue->address.number ==
          conn_of(ab)->target.number);
    /* Even if its key were the same. */
    conn_of(ab)->target.key = ((uct_dgram_port_t *)b->port)->rails[0].queue->address.key;
    send_more(ab, 5, 8);
    await_failure(ab);
    CHECK(b->end_count == 0);
    take_line("UCX_UD_TIMEOUT");
}

static void a_port_reaches_itself(void)
{
    side_t *a = side_open("0", "");
    end_t *aa;

    CHECK_OK(connect_to(a, a, &aa));
    send_more(aa, 1000, 8000);
    await_all(aa, aa);
}

static bool lose_answers(unsigned from_nic, uct_dgram_header_t *packet UCS_V_UNUSED)
{
    return from_nic == 1;
}

static bool lose_long_packets(unsigned from_nic UCS_V_UNUSED, uct_dgram_header_t *packet)
{
    return packet->length > 1500;
}

static void nothing_is_reported_sent_by_a_dead_path(void)
{
    bool (*filters[])(unsigned, uct_dgram_header_t *) = {lose_all, lose_answers, lose_long_packets};

    for (unsigned i = 0; i < ucs_static_array_size(filters); i++) {
        side_t *b = side_open("1", "");
        waiter_t waiter = waiter_new();
        double start = sim_seconds();
        end_t *ab;

        fabric.filter = filters[i];
        CHECK_OK(connect_to(side_open("0", ""), b, &ab));
        CHECK(ab->conn->ops.send_short(ab->conn, MESSAGE_ID, 0, NULL, 0) == UCS_INPROGRESS);
        uct_conn_wait_sent(ab->conn, &waiter.base);
        await_failure(ab);
        CHECK(ab->status == UCS_ERR_UNREACHABLE && waiter.status == UCS_ERR_UNREACHABLE);
        CHECK(sim_seconds() - start < 17);
        take_line("from nic 0 to host 0");
        sim_run(35);
        CHECK(b->end_count == 0 && ucs_list_is_empty(&((uct_dgram_port_t *)b->port)->all));
    }
}

static void a_peer_that_has_ended_is_named_as_a_cause(void)
{
    side_t *a = side_open("0", ""), *b = side_open("1", "");
    char address[UCT_PORT_ADDRESS_MAX];
    size_t length = b->port->address_length;
    uct_conn_t *conn;

    tl->port_address(b->port, address);
    side_close(b);
    CHECK_OK(tl->connect(a->port, address, length, &conn));
    end_t *ab = adopt(conn);
    await_failure(ab);
    CHECK(ab->status == UCS_ERR_UNREACHABLE);
    take_line("the peer has ended");
}

static unsigned dead_nic;

static bool lose_by_dead_nic(unsigned from_nic, uct_dgram_header_t *packet UCS_V_UNUSED)
{
    return from_nic == dead_nic;
}

/* The first pair leads to another host, whose answer comes late. Then it has no route. */
static void the_next_pair_of_ports_is_tried(void)
{
    for (unsigned round = 0; round < 2; round++) {
        side_t *a = side_open("01", ""), *b = side_open("01", "");
        uct_rdma_pair_t pairs[UCT_RDMA_NICS_MAX];
        end_t *ab;

        CHECK(uct_rdma_pair_all((uct_rdma_port_t *)a->port, &((uct_rdma_port_t *)b->port)->address,
                                pairs) == 2);
        dead_nic = pairs[0].mine->index;
        fabric.filter = round == 0 ? lose_by_dead_nic : NULL;
        fabric.unroutable = round == 0 ? 0 : UCS_BIT(dead_nic);
        fabric.misled = UCS_BIT(dead_nic);
        mock.lost_from[dead_nic] = 0;
        CHECK_OK(connect_to(a, b, &ab));
        send_more(ab, 1000, 8000);
        await_all(ab, &b->ends[0]);
        if (conn_of(ab)->port->monitor != NULL) {
            sim_event_set(conn_of(ab)->port->monitor->event_fd, true);
            sim_run(0.1);
        }
        CHECK(ab->failures == 0);
        CHECK(conn_of(ab)->sends_by_link == (tl->conn_join != NULL));
        take_line("is not used for a peer");
        side_close(a);
        side_close(b);
        mock.lost_from[dead_nic] = SIZE_MAX;
    }
}

static void unequal_settings_are_refused(void)
{
    end_t *ab;

    CHECK_OK(connect_to(side_open("0", "RC_SEG_SIZE=16k"), side_open("1", ""), &ab));
    await_failure(ab);
    CHECK(ab->status == UCS_ERR_UNREACHABLE);
    take_line("UCX_RC_SEG_SIZE");
}

const test_case_t connecting_cases[] = {
    CASE(a_host_with_no_route_is_not_looked_for_by_each_rank, UD),
    CASE(a_slow_route_holds_up_no_other_peer, UD),
    CASE(a_port_that_takes_over_a_queue_number_hears_nothing_old, UD),
    CASE(a_port_reaches_itself, ALL),
    CASE(nothing_is_reported_sent_by_a_dead_path, ALL),
    CASE(a_peer_that_has_ended_is_named_as_a_cause, ALL),
    CASE(the_next_pair_of_ports_is_tried, ALL),
    CASE(unequal_settings_are_refused, UD),
    {0}};
