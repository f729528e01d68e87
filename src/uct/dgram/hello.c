/*
 * Opening a connection, with no socket. Each end has a random id for it, and a HELLO that bears an
 * end's own id shows that a packet of the largest size has gone each way by that path:
 *
 *   HELLO (my id) ──▶
 *                 ◀── HELLO (yours and mine)     the first end is open, and may transmit
 *   HELLO (both)  ──▶                            so is the second
 *                 ◀── HELLO (both)               now the first may report sends complete
 *
 * Ends that begin at once meet in the same steps. An open end also sends one when its peer is
 * silent, since a HELLO says where to answer: a port that has forgotten the connection says RESET.
 */
#include <uct/dgram/port.h>

#include <stdlib.h>

/* Where a HELLO goes. */
typedef struct path {
    uct_dgram_rail_t *rail;
    uct_dgram_destination_t target;
    uint32_t mtu, pair;
} path_t;

static path_t path_of(const uct_dgram_conn_t *conn)
{
    return (path_t){conn->rail, conn->target, conn->payload + sizeof(uct_dgram_header_t),
                    conn->pair};
}

static void set_path(uct_dgram_conn_t *conn, const path_t *path, unsigned peer_nic)
{
    uct_dgram_unlist(&conn->starved);
    conn->rail = path->rail;
    conn->target = path->target;
    conn->payload = path->mtu - sizeof(uct_dgram_header_t);
    conn->pair = path->pair;
    conn->peer_nic = peer_nic;
}

/* The rail has a slot. */
static void send_hello(uct_dgram_conn_t *conn, const path_t *path, uint64_t to, bool asks)
{
    const uct_port_t *port = &path->rail->port->rdma.base;
    const uct_rdma_key_t *lifeline = &path->rail->port->lifeline;
    uct_dgram_header_t *header = (uct_dgram_header_t *)path->rail->free_slots->buffer;
    size_t length = conn->is_open ? sizeof(uct_dgram_hello_t) : path->mtu - sizeof(*header);

    uct_dgram_stamp(conn, header,
                    UCT_DGRAM_HELLO | (asks ? UCT_DGRAM_ASK : 0) |
                        (conn->is_open ? UCT_DGRAM_OPEN : 0),
                    length);
    header->conn = to;
    memset(header + 1, 0, length);
    *(uct_dgram_hello_t *)(header + 1) =
        (uct_dgram_hello_t){.magic = UCT_RDMA_MAGIC,
                            .seg_size = port->caps.max_bcopy,
                            .token = conn->peer_token,
                            .own_token = port->token,
                            .port_id = port->id,
                            .conn = conn->id.key,
                            .pair = path->pair,
                            .lifeline_key = lifeline->keys[path->rail->index],
                            .lifeline = lifeline->address,
                            .nic = *path->rail->address};
    uct_dgram_rail_send(path->rail, &path->target);
}

void uct_dgram_greet(uct_dgram_conn_t *conn)
{
    uct_dgram_slot_t *slot = uct_dgram_claim(conn);
    path_t path = path_of(conn);

    /* With the peer's id it would claim that this path is proved. */
    if (slot != NULL) {
        conn->must_greet = false;
        uct_dgram_slot_assign(slot, conn, UCT_DGRAM_USE_GREETING);
        send_hello(conn, &path, conn->is_open ? conn->peer_id : 0, true);
    }
}

/* With no slot it is lost, like any other. */
static void send_reset(const path_t *path, uint64_t to, uct_dgram_reason_t reason, uint64_t gone)
{
    uct_dgram_slot_t *slot = uct_dgram_rail_slot(path->rail);

    if (slot != NULL) {
        *(uct_dgram_header_t *)slot->buffer =
            (uct_dgram_header_t){.conn = to, .early = gone, .flags = UCT_DGRAM_RESET, .id = reason};
        uct_dgram_rail_send(path->rail, &path->target);
    }
}

void uct_dgram_send_reset(uct_dgram_conn_t *conn)
{
    path_t path = path_of(conn);

    for (unsigned i = 0; i < UCT_DGRAM_LAST_WORDS && conn->is_open; i++) {
        send_reset(&path, conn->peer_id, UCT_DGRAM_GONE, conn->id.key);
    }
}

/* Any that does not suit the connection's state answers an old HELLO. */
void uct_dgram_on_reset(uct_dgram_conn_t *conn, const uct_dgram_header_t *header)
{
    bool is_gone = header->id == UCT_DGRAM_GONE && header->early == conn->peer_id;

    if (conn->is_open) {
        if (is_gone) {
            uct_dgram_conn_fail(conn, UCS_ERR_CONNECTION_RESET);
        }
    } else if (header->id == UCT_DGRAM_REFUSED || (is_gone && conn->peer_address == NULL)) {
        uct_dgram_conn_fail(conn, UCS_ERR_UNREACHABLE);
    } else if (header->id == UCT_DGRAM_BUSY) {
        conn->waiting_since = conn->port->now;
    }
}

/* Names the best path, which gave no answer, and returns the name of its port here. */
static const char *describe_first_path(const uct_dgram_conn_t *conn, char *text, size_t size)
{
    const uct_dgram_port_t *port = conn->port;
    uct_rdma_pair_t pairs[UCT_RDMA_NICS_MAX];

    uct_rdma_pair_all(&port->rdma, conn->peer_address, pairs);
    uct_dgram_address_t address = uct_dgram_address_of(pairs[0].theirs);
    port->backend->describe(port->rails[pairs[0].mine->index].nic, pairs[0].theirs->place, &address,
                            text, size);
    return uct_dgram_rail_name(&port->rails[pairs[0].mine->index]);
}

static void warn_of_first_path(const uct_dgram_conn_t *conn)
{
    char path[256];
    const char *name = describe_first_path(conn, path, sizeof(path));

    uct_rdma_warn_of_path(name, path);
}

void uct_dgram_give_up(uct_dgram_conn_t *conn)
{
    char path[256];
    const char *name = describe_first_path(conn, path, sizeof(path));

    /* A datagram to a queue pair that is gone is dropped, just as on a dead path. */
    ucs_warn_limited("%s is not used for a peer, since no answer came: either the peer has ended, "
                     "or the fault is on the path %s",
                     name, path);
    uct_dgram_conn_fail(conn, UCS_ERR_UNREACHABLE);
}

void uct_dgram_try_pair(uct_dgram_conn_t *conn, unsigned pair)
{
    uct_dgram_port_t *port = conn->port;
    uct_rdma_pair_t pairs[UCT_RDMA_NICS_MAX];
    unsigned count = uct_rdma_pair_all(&port->rdma, conn->peer_address, pairs);
    bool has_buffers = false, has_whole_rail = false;

    for (unsigned at = 0; at < count; at++) {
        has_whole_rail |=
            !port->rails[pairs[at].mine->index].is_broken && !UCS_BIT_GET(conn->dead_pairs, at);
    }
    for (unsigned tries = 0; tries < count; tries++) {
        unsigned at = (pair + tries) % count;
        path_t path = {.rail = &port->rails[pairs[at].mine->index], .pair = at};

        if ((path.rail->is_broken && has_whole_rail) || !uct_dgram_rail_activate(path.rail)) {
            continue;
        }
        has_buffers = true;
        if (!UCS_BIT_GET(conn->dead_pairs, at) &&
            (path.mtu = uct_dgram_rail_aim(path.rail, pairs[at].theirs, &path.target)) != 0) {
            set_path(conn, &path, pairs[at].theirs->index);
            conn->must_greet = true;
            return;
        }
        conn->dead_pairs |= UCS_BIT(at);
    }
    if (has_buffers) {
        warn_of_first_path(conn);
    }
    uct_dgram_conn_fail(conn, UCS_ERR_UNREACHABLE);
}

static void open_conn(uct_dgram_conn_t *conn, const path_t *path, const uct_dgram_hello_t *hello)
{
    if (conn->peer_address != NULL && path->pair != 0) {
        warn_of_first_path(conn);
    }
    free(conn->peer_address);
    conn->peer_address = NULL;
    set_path(conn, path, hello->nic.index);
    conn->lifeline = hello->lifeline;
    conn->lifeline_key = hello->lifeline_key;
    conn->is_open = true;
    conn->is_timing = conn->must_greet = false;
    uct_dgram_await(conn);
}

/* Finds or makes the connection that a HELLO with no id is for. NULL if it must come again. */
static uct_dgram_conn_t *place_hello(const path_t *path, const uct_dgram_hello_t *hello)
{
    uct_dgram_conn_t *conn = uct_dgram_conn_to(path->rail->port, hello->port_id);

    if (conn == NULL) {
        conn = uct_dgram_conn_new(path->rail, hello->port_id, hello->own_token);
        if (conn != NULL) {
            set_path(conn, path, hello->nic.index);
        }
    } else if (conn->status != UCS_OK) {
        send_reset(path, hello->conn, UCT_DGRAM_BUSY, 0);
        return NULL;
    } else if (conn->is_open && conn->peer_id != hello->conn) {
        /* Either this is old, or the peer has forgotten that one, which it will then say. */
        conn->must_greet = true;
        uct_dgram_probe(conn);
        return NULL;
    }
    return conn;
}

static bool agrees(const uct_dgram_rail_t *rail, const uct_dgram_hello_t *hello)
{
    size_t seg_size = rail->port->rdma.base.caps.max_bcopy;

    if (hello->seg_size != seg_size) {
        uct_rdma_warn_of_seg_size(seg_size, hello->seg_size);
    }
    return hello->seg_size == seg_size;
}

uct_dgram_conn_t *uct_dgram_on_hello(uct_dgram_rail_t *rail, const uct_dgram_header_t *header)
{
    const uct_dgram_hello_t *hello = (const uct_dgram_hello_t *)(header + 1);
    uct_dgram_port_t *port = rail->port;
    path_t path = {.rail = rail};

    if (header->length < sizeof(*hello) || hello->magic != UCT_RDMA_MAGIC ||
        hello->token != port->rdma.base.token || hello->conn == 0 ||
        hello->pair >= UCT_RDMA_NICS_MAX || hello->nic.index >= UCT_RDMA_NICS_MAX ||
        (path.mtu = uct_dgram_rail_aim(rail, &hello->nic, &path.target)) == 0 ||
        !uct_dgram_wake_peer(port, hello->port_id)) {
        return NULL;
    }
    path.pair = hello->pair;
    if (header->conn == 0 &&
        (port->is_closing || !agrees(rail, hello) || !uct_dgram_rail_activate(rail))) {
        send_reset(&path, hello->conn, UCT_DGRAM_REFUSED, 0);
        return NULL;
    }

    uct_dgram_conn_t *conn =
        header->conn == 0 ? place_hello(&path, hello) : uct_dgram_find(port, header->conn);
    if (conn == NULL || conn->status != UCS_OK || conn->peer_port.key != hello->port_id ||
        (conn->is_open && conn->peer_id != hello->conn)) {
        if (header->conn != 0) {
            send_reset(&path, hello->conn, UCT_DGRAM_GONE, header->conn);
        }
        return NULL;
    }
    /* Numbers start from the id, so that no packet of the peer's earlier end can pass for new. */
    if (conn->peer_id != hello->conn) {
        conn->peer_id = hello->conn;
        conn->expected = (uint32_t)hello->conn;
        uct_dgram_free_records(conn->early);
        conn->early = NULL;
        conn->early_mask = 0;
    }
    if (header->conn != 0 && !conn->is_open) {
        open_conn(conn, &path, hello);
    }
    if ((header->flags & UCT_DGRAM_ASK) && uct_dgram_rail_slot(rail) != NULL) {
        send_hello(conn, &path, conn->peer_id,
                   !conn->is_open || !(conn->is_confirmed || (header->flags & UCT_DGRAM_OPEN)));
    }
    return header->conn != 0 ? conn : NULL;
}
