/* The transport from a port to itself: a private ring for messages, and memcpy for put and get. */
#include <uct/base/ring.h>

#include <ucs/arch/copy.h>
#include <ucs/debug/log_def.h>

#include <stdlib.h>

enum {
    UCT_SELF_BUDGET = 64
};

typedef struct uct_self_conn {
    uct_conn_t conn;
    uct_ring_writer_t tx;
    uct_ring_reader_t rx;
    bool blocked;
} uct_self_conn_t;

typedef struct uct_self_port {
    uct_port_t port;
    uct_self_conn_t *conn;
    bool armed;
    bool used; /* Since an arm last found nothing to read. */
} uct_self_port_t;

static ucs_status_t uct_self_reserve(uct_conn_t *base, size_t length, void **buffer_p)
{
    uct_self_conn_t *conn = (uct_self_conn_t *)base;
    uct_self_port_t *port = (uct_self_port_t *)base->port;

    port->used = true;
    if (ucs_unlikely(port->armed)) {
        port->armed = false;
        ucs_notifier_signal(port->port.event_fd);
    }
    if (!uct_ring_fits(&conn->tx, length) &&
        !uct_ring_make_room(&conn->tx, length, length <= UCT_RING_SMALL)) {
        conn->blocked = true;
        return UCS_ERR_NO_RESOURCE;
    }
    *buffer_p = uct_ring_reserve(&conn->tx);
    return UCS_OK;
}

static ucs_status_t uct_self_commit(uct_conn_t *base, unsigned id, size_t length)
{
    uct_ring_commit(&((uct_self_conn_t *)base)->tx, id, length, 0);
    return UCS_OK;
}

static ucs_status_t uct_self_put(UCS_V_UNUSED uct_conn_t *conn, const uct_iov_t *iov, size_t count,
                                 uint64_t address, UCS_V_UNUSED uct_rkey_t key,
                                 UCS_V_UNUSED uct_completion_t *comp)
{
    for (size_t i = 0; i < count; address += iov[i++].length) {
        if (iov[i].length != 0) {
            ucs_move_watched((void *)(uintptr_t)address, iov[i].buffer, iov[i].length);
        }
    }
    return UCS_OK;
}

static ucs_status_t uct_self_get(UCS_V_UNUSED uct_conn_t *conn, const uct_iov_t *iov, size_t count,
                                 uint64_t address, UCS_V_UNUSED uct_rkey_t key,
                                 UCS_V_UNUSED uct_completion_t *comp)
{
    for (size_t i = 0; i < count; address += iov[i++].length) {
        if (iov[i].length != 0) {
            memmove(iov[i].buffer, (const void *)(uintptr_t)address, iov[i].length);
        }
    }
    return UCS_OK;
}

static unsigned uct_self_progress(uct_port_t *base)
{
    uct_self_conn_t *conn = ((uct_self_port_t *)base)->conn;
    unsigned count = 0;
    uint64_t header;

    if (conn == NULL) {
        return 0;
    }
    while (count < UCT_SELF_BUDGET && (header = uct_ring_peek(&conn->rx)) != 0) {
        uct_ring_read(&conn->rx, header, &conn->conn);
        uct_ring_return_space(&conn->rx, memory_order_relaxed);
        count++;
    }
    if (conn->blocked) {
        conn->blocked = false;
        base->upcalls->writable(&conn->conn);
        count++;
    }
    return count;
}

static bool uct_self_peek(uct_port_t *base)
{
    uct_self_conn_t *conn = ((uct_self_port_t *)base)->conn;
    return conn != NULL && (conn->blocked || uct_ring_peek(&conn->rx) != 0);
}

static ucs_status_t uct_self_arm(uct_port_t *base)
{
    uct_self_port_t *port = (uct_self_port_t *)base;

    if (uct_self_peek(base)) {
        return UCS_ERR_BUSY;
    }
    /*
     * On UCX, what a worker sends itself counts as an event even after progress has taken it.
     * UCXX's blocking mode goes to sleep once more after its requests are done, and relies on that.
     */
    if (port->used) {
        port->used = false;
        return UCS_ERR_BUSY;
    }
    if (!port->armed) {
        ucs_notifier_drain(base->event_fd);
        port->armed = true;
    }
    return UCS_OK;
}

static ucs_status_t uct_self_connect(uct_port_t *base, UCS_V_UNUSED const void *address,
                                     UCS_V_UNUSED size_t length, uct_conn_t **conn_p)
{
    uct_self_port_t *port = (uct_self_port_t *)base;

    if (port->conn == NULL) {
        uct_self_conn_t *conn = calloc(1, sizeof(*conn));
        uct_ring_t *ring =
            ucs_aligned_alloc(alignof(uct_ring_t), offsetof(uct_ring_t, data) + UCT_RING_FIRST_LAP);
        if (conn == NULL || ring == NULL) {
            ucs_error("out of memory for a worker's connection to itself");
            ucs_aligned_free(ring);
            free(conn);
            return UCS_ERR_NO_MEMORY;
        }
        memset(ring, 0, offsetof(uct_ring_t, data) + sizeof(uint64_t));
        uct_conn_init(&conn->conn, base, base->id);
        conn->conn.device = "memory";
        conn->tx.ring = conn->rx.ring = ring;
        conn->tx.lap = UCT_RING_FIRST_LAP;
        port->conn = conn;
    }
    port->used = true;
    *conn_p = &port->conn->conn;
    return UCS_OK;
}

static void uct_self_conn_close(uct_conn_t *base)
{
    ((uct_self_port_t *)base->port)->conn = NULL;
    uct_conn_cleanup(base);
    ucs_aligned_free(((uct_self_conn_t *)base)->tx.ring);
    free(base);
}

static void uct_self_port_close(uct_port_t *port)
{
    ucs_fd_close(port->event_fd);
    uct_port_cleanup(port);
    free(port);
}

static ucs_status_t uct_self_port_open(uct_md_h md, const uct_port_params_t *params,
                                       uct_port_t **port_p)
{
    uct_self_port_t *self = calloc(1, sizeof(*self));
    if (self == NULL) {
        ucs_error("out of memory for the self transport");
        return UCS_ERR_NO_MEMORY;
    }
    uct_port_t *port = &self->port;
    ucs_status_t status = uct_port_init(port, md, params);
    if (status != UCS_OK) {
        free(port);
        return status;
    }
    if (params->may_sleep && (status = ucs_notifier_open(&port->event_fd)) != UCS_OK) {
        port->event_fd = UCS_FD_NONE;
        uct_self_port_close(port);
        return status;
    }
    port->address_length = sizeof(port->id);
    port->caps = (uct_caps_t){.flags = port->caps.flags,
                              .max_short = 1024,
                              .max_bcopy = UCT_RING_MESSAGE_MAX,
                              .max_iov = 16,
                              .piece = UCT_RING_MESSAGE_MAX,
                              .latency = 1e-8,
                              .bandwidth = 15e9,
                              .rma_overhead = 5e-7,
                              .rma_bandwidth = 30e9};
    *port_p = port;
    return UCS_OK;
}

static void uct_self_port_address(uct_port_t *port, void *address)
{
    memcpy(address, &port->id, sizeof(port->id));
}

static bool uct_self_reaches(uct_port_t *port, const void *address, size_t length,
                             UCS_V_UNUSED bool same_host)
{
    return length == sizeof(port->id) && memcmp(address, &port->id, length) == 0;
}

static uct_tl_t uct_self_tl = {
    .abi = UCT_TL_ABI,
    .name = "self",
    .flags = UCT_TL_LOOPBACK | UCT_TL_CPU_COPY,
    .port_open = uct_self_port_open,
    .port_close = uct_self_port_close,
    .port_address = uct_self_port_address,
    .reaches = uct_self_reaches,
    .progress = uct_self_progress,
    .arm = uct_self_arm,
    .peek = uct_self_peek,
    .connect = uct_self_connect,
    .conn_close = uct_self_conn_close,
    .conn = {.reserve = uct_self_reserve,
             .commit = uct_self_commit,
             .put = uct_self_put,
             .get = uct_self_get},
};

UCT_TL_REGISTER(uct_self_tl)
