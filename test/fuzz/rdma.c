/*
 * Feeds the RDMA engine untrusted bytes, on the mock adapter. Two ports connect, and the input is
 * laid by exclusive or over what one tells the other: its address, its hello and a key. So zeros
 * make a good connection. The rest of the input is sent on it as raw messages.
 */
// NOLINTBEGIN(bugprone-suspicious-include)
#include <rdma/mock.c>
#include <rdma/mock_cm.c>
// NOLINTEND(bugprone-suspicious-include)

#include <uct/rdma/port.h>

#include "fuzz.h"
#include "mock_support.h"

enum {
    CREDITS = 2,
    RAW_MAX = 64
};

static struct host {
    uct_port_t *port;
    uct_mem_h memh;
    uint64_t memory[8];
} hosts[2][2]; /* Joining and dialling; the one under test, and its peer. */

static input_t input;

static void open_host(struct host *host, const uct_tl_t *transport)
{
    static const uct_device_t devices[] = {{.name = "0"}, {.name = "1"}};
    static uct_rdma_config_t config;
    uct_rdma_rail_t *rail;
    uct_md_h md;

    CHECK_OK(ucs_config_parser_set_default_values(&config, uct_rdma_config_table));
    config.srq = false;
    config.credits = CREDITS;
    config.tx_queue_len = config.tx_buffers = 8;
    CHECK_OK(transport->md_open(&config, devices, 2, &md));
    CHECK_OK(transport->port_open(
        md, &(uct_port_params_t){.upcalls = harmless_upcalls(), .max_rails = 2}, &host->port));
    CHECK_OK(transport->mem_reg(md, host->memory, sizeof(host->memory), UCT_MD_MEM_ACCESS_ALL,
                                &host->memh));
    /* With no node, a connection's buffers cost no system call. */
    ((uct_rdma_port_t *)host->port)->numa_node = -1;
    for (unsigned nic = 0; nic < 2; nic++) {
        ((uct_rdma_md_t *)md)->nics[nic]->numa_node = -1;
        CHECK_OK(uct_rdma_rail_get((uct_rdma_port_t *)host->port, nic, true, &rail));
    }
}

static void settle(const struct host *two)
{
    for (unsigned i = 0; i < 6; i++) {
        uct_rdma_progress(two[i % 2].port);
    }
}

/* A spoilt copy, perhaps cut short, on the heap so that reading past its end is seen. */
static void *spoilt(const void *bytes, size_t *length_p)
{
    *length_p -= take_number(&input, 1) % *length_p;
    void *copy = memcpy(allocate(*length_p), bytes, *length_p);
    spoil(&input, copy, *length_p);
    return copy;
}

static uct_conn_t *connect_spoilt(uct_port_t *from, uct_port_t *to)
{
    size_t length = to->address_length;
    void *address = spoilt(&((uct_rdma_port_t *)to)->address, &length);
    uct_conn_t *conn = NULL;

    if (uct_rdma_reaches(from, address, length, true) &&
        uct_rdma_connect(from, address, length, &conn) != UCS_OK) {
        conn = NULL;
    }
    free(address);
    return conn;
}

/* The mock trusts the numbers of queue pairs, so only the hello is spoilt. */
static bool join_spoilt(uct_conn_t *conn, uct_conn_t *peer)
{
    uct_rdma_conn_address_t address;
    size_t length = uct_rdma_conn_address(peer, &address);

    spoil(&input, &address.hello, sizeof(address.hello));
    length -= take_number(&input, 1) % length;
    void *copy = memcpy(allocate(length), &address, length);
    ucs_status_t status = uct_rdma_conn_join(conn, copy, length);
    free(copy);
    return status == UCS_OK;
}

/* Spoils each hello of a handshake by links while it waits as an event. */
static void shake_spoilt(const struct host *two)
{
    for (unsigned i = 0; i < 4; i++) {
        uct_rdma_cm_t *cm = ((uct_rdma_port_t *)two[i % 2].port)->cm;

        for (unsigned j = 0; j < cm->count; j++) {
            spoil(&input, cm->events[j].data, UCT_RDMA_HELLO_MAX);
        }
        uct_rdma_progress(cm->port);
    }
}

static void use_spoilt_key(struct host *two, uct_conn_t *conn)
{
    static uct_completion_t comp;
    uct_iov_t iov = {two[0].memory, sizeof(two[0].memory), two[0].memh, 0, 1};
    size_t length = two[1].port->md->packed_key_length;
    uct_rdma_key_t good;
    uct_rkey_t key;

    uct_rdma_key_pack(two[1].port->md, two[1].memh, &good);
    void *packed = spoilt(&good, &length);
    if (uct_rdma_key_unpack(packed, length, &key) == UCS_OK) {
        comp = (uct_completion_t){.func = on_completion, .count = 3};
        uct_rdma_put(conn, &iov, 1, good.address, key, &comp);
        uct_rdma_get(conn, &iov, 1, good.address, key, &comp);
        uct_rdma_atomic(conn, UCT_ATOMIC_OP_ADD, 1, 0, NULL, good.address, key, &comp);
        settle(two);
        uct_rdma_key_release(key);
    }
    free(packed);
}

/* Puts messages in the receive buffers as an adapter would, whether or not there are credits. */
static void receive_raw(const struct host *two, const uct_rdma_conn_t *conn)
{
    while (input.left > 0 && conn->lane_count > 0) {
        qp_t *qp = (qp_t *)conn->lanes[0].qp;
        size_t control = take_number(&input, 1);
        size_t length = control % RAW_MAX;

        if (qp->receives.count == 0 || qp->peer == 0) {
            return;
        }
        const uct_rdma_receive_t *receive = fifo_pop(&qp->receives);
        take(&input, (void *)receive->sge.address, length);
        report(qp, receive->id, length, UCS_OK, 0);
        if (control < 128) {
            uct_rdma_progress(two[0].port);
        }
    }
}

static void close_conns(const struct host *two)
{
    uct_rdma_conn_t *conn, *next;

    for (unsigned i = 0; i < 2; i++) {
        ucs_list_for_each_safe (conn, next, &((uct_rdma_port_t *)two[i].port)->all, all) {
            uct_rdma_conn_break(conn, UCS_ERR_CANCELED);
            if (!conn->is_closed) {
                uct_rdma_conn_close(&conn->base);
            }
        }
    }
    settle(two);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (hosts[0][0].port == NULL) {
        for (unsigned i = 0; i < 4; i++) {
            open_host(&hosts[i / 2][i % 2], i < 2 ? &mock_joining : &mock_dialling);
        }
    }
    unsigned objects = mock.objects, kept_regions = region_count, kept_ports = last_port;
    input = (input_t){data, size};
    mock.has_forged_credits = false;
    random_state = take_number(&input, 1);
    bool dials = random_state % 2;
    struct host *two = hosts[dials];
    /* With this bit set, the peer's connection is the one that it accepts. */
    bool is_passive = dials && (random_state & 2);

    uct_conn_t *conn = connect_spoilt(two[0].port, two[1].port);
    uct_conn_t *peer = is_passive ? NULL : connect_spoilt(two[1].port, two[0].port);
    if (dials) {
        shake_spoilt(two);
    }
    if (conn != NULL &&
        (dials || (peer != NULL && join_spoilt(conn, peer) && join_spoilt(peer, conn)))) {
        uct_rdma_proof_start((uct_rdma_conn_t *)conn);
        settle(two);
        use_spoilt_key(two, conn);
        mock.has_forged_credits = true;
        receive_raw(two, (uct_rdma_conn_t *)conn);
        settle(two);
    }
    close_conns(two);

    /* Nothing is left open, so the mock can give out the same numbers again. */
    require(mock.objects == objects);
    region_count = kept_regions;
    last_port = kept_ports;
    qp_count = 0;
    return 0;
}
