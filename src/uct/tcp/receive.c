/* Receiving: reads a connection's sockets, checks the frames, and makes the upcalls. */
#include <uct/tcp/tcp.h>

enum {
    READS_PER_CALL = 16,
    READS_PER_TURN = 2, /* If other connections may be waiting for theirs. */
    /* How much to read for headers and small messages, and how much with a large payload near. */
    STAGE_BYTES = 64 * 1024,
    SHORT_STAGE_BYTES = 1024,
    ALIGNMENT = 8
};

static ucs_status_t read_rail(uct_tcp_conn_t *conn, const ucs_iovec_t *iov, size_t count,
                              size_t *length_p)
{
    unsigned rail = conn->rx.rail;

    if (ucs_unlikely(conn->is_self)) {
        *length_p = uct_tcp_queue_read(conn, *iov);
        return UCS_OK;
    }
    ucs_status_t status =
        uct_tcp_sock_recv(conn->rails[rail].fd, conn->rails[rail].ssl, iov, count, length_p);
    if (ucs_unlikely(uct_tcp_is_exiting)) {
        *length_p = 0; /* Some bytes before these may be missing. */
        return UCS_ERR_CONNECTION_RESET;
    }
    conn->rx.read.rails[rail] += *length_p;
    return ucs_likely(status == UCS_OK) ? UCS_OK : uct_tcp_conn_explain(conn, rail, status);
}

static void deliver_bulk(uct_tcp_conn_t *conn, const void *data, size_t length)
{
    conn->rx.bulk -= (uint32_t)length;
    if (conn->rx.bulk == 0) {
        conn->rx.rail = 0;
    }
    if (!conn->rx.is_gap) {
        conn->super.port->upcalls->recv[UCT_ID_BULK](&conn->super, data, length);
    }
}

/* Whether its payload is taken piece by piece, and may be on any rail. */
static bool is_bulk(uct_tcp_frame_t frame)
{
    return frame.id == UCT_ID_BULK || frame.id == UCT_TCP_ID_GAP;
}

static bool is_valid(const uct_tcp_conn_t *conn, uct_tcp_frame_t frame)
{
    if (frame.length > UCT_TCP_FRAME_MAX || frame.padding >= ALIGNMENT ||
        frame.rail >= UCT_TCP_RAILS_MAX) {
        return false;
    }
    if (frame.id == UCT_TCP_ID_RAIL) {
        return frame.length == 0;
    }
    if (frame.rail != 0) {
        return is_bulk(frame) && frame.length != 0 && conn->rails[frame.rail].fd != UCS_FD_NONE;
    }
    return frame.id <= UCT_TCP_ID_GAP ||
           (frame.id == UCT_TCP_ID_CLOSE && frame.length == sizeof(uct_tcp_offsets_t));
}

static ucs_status_t reject(const uct_tcp_conn_t *conn, uct_tcp_frame_t frame)
{
    char name[UCS_SOCKADDR_STRING_LEN];

    ucs_warn_limited("tcp: closed the connection with %s, which sent a bad frame (id %u, rail %u, "
                     "%u bytes, where the limit is %u): the peer is faulty or not Weft",
                     ucs_sockaddr_str(&conn->shared.remote.any, name, sizeof(name)), frame.id,
                     frame.rail, frame.length, UCT_TCP_FRAME_MAX);
    return UCS_ERR_IO_ERROR;
}

static void begin_bulk(uct_tcp_conn_t *conn, uct_tcp_frame_t frame)
{
    conn->rx.bulk = frame.length;
    conn->rx.rail = frame.rail;
    conn->rx.is_gap = frame.id == UCT_TCP_ID_GAP;
    if (frame.length >= UCT_TCP_LARGE) {
        conn->rx.expects_large = true;
        if (conn->may_add_rails) {
            uct_tcp_conn_want_rails(conn);
        }
    }
}

/* Delivers what is staged, until it needs more bytes from rx.rail. */
static ucs_status_t parse(uct_tcp_conn_t *conn)
{
    const uct_upcalls_t *upcalls = conn->super.port->upcalls;
    uct_tcp_frame_t frame;

    while (conn->rx.start < conn->rx.end && conn->rx.rail == 0) {
        char *data = conn->rx.block + conn->rx.start;
        uint32_t staged = conn->rx.end - conn->rx.start;

        if (conn->rx.bulk != 0) {
            uint32_t length = ucs_min(staged, conn->rx.bulk);
            conn->rx.start += length;
            deliver_bulk(conn, data, length);
            continue;
        }
        if (conn->rx.padding != 0) {
            uint32_t length = ucs_min(staged, (uint32_t)conn->rx.padding);
            conn->rx.start += length;
            conn->rx.padding -= length;
            continue;
        }
        if (staged < sizeof(frame)) {
            break;
        }
        memcpy(&frame, data, sizeof(frame));
        if (ucs_unlikely(!is_valid(conn, frame))) {
            return reject(conn, frame);
        }
        if (!is_bulk(frame) && staged - sizeof(frame) < frame.length) {
            break;
        }

        conn->rx.start += sizeof(frame);
        conn->rx.padding = frame.padding;
        if (is_bulk(frame)) {
            begin_bulk(conn, frame);
        } else if (frame.id == UCT_TCP_ID_RAIL) {
            conn->tx.peer_rails |= 1u << frame.rail;
        } else if (frame.id == UCT_TCP_ID_CLOSE) {
            memcpy(&conn->rx.peer_read, data + sizeof(frame), sizeof(conn->rx.peer_read));
            conn->rx.is_closed = true;
            conn->rx.start += frame.length;
        } else {
            /* After a zero-copy frame of odd length, a payload moves back over its own header. */
            char *payload = data + sizeof(frame) - (uintptr_t)data % ALIGNMENT;
            if (ucs_unlikely(payload != data + sizeof(frame))) {
                memmove(payload, data + sizeof(frame), frame.length);
            }
            conn->rx.start += frame.length;
            upcalls->recv[frame.id](&conn->super, payload, frame.length);
        }
    }
    return UCS_OK;
}

/* Where to read next on rail 0. Only the start of a frame that is not bulk can be left staged. */
static ucs_iovec_t stage_room(uct_tcp_conn_t *conn)
{
    uint32_t staged = conn->rx.end - conn->rx.start;
    size_t length = conn->rx.expects_large ? SHORT_STAGE_BYTES : STAGE_BYTES;
    uct_tcp_frame_t frame;

    if (staged != 0 && conn->rx.start != 0) {
        memmove(conn->rx.block, conn->rx.block + conn->rx.start, staged);
    }
    conn->rx.start = 0;
    conn->rx.end = staged;
    if (staged >= sizeof(frame)) {
        memcpy(&frame, conn->rx.block, sizeof(frame));
        length = ucs_max(length, sizeof(frame) + frame.length - staged + SHORT_STAGE_BYTES);
    }
    return (ucs_iovec_t){conn->rx.block + staged, ucs_min(length, (size_t)UCT_TCP_BLOCK - staged)};
}

/* Bulk bytes on another rail pass through a block of their own, as frames may be staged. */
static ucs_status_t read_aside(uct_tcp_conn_t *conn, size_t *length_p)
{
    ucs_iovec_t iov = {uct_tcp_block_get(conn->port), conn->rx.bulk};

    if (iov.base == NULL) {
        return ucs_sys_error("allocate a tcp receive buffer");
    }
    ucs_status_t status = read_rail(conn, &iov, 1, length_p);
    if (*length_p != 0) {
        deliver_bulk(conn, iov.base, *length_p);
    }
    uct_tcp_block_put(conn->port, iov.base);
    return status;
}

/* How much to read straight into the sink. A short part of a list is not worth a call to itself. */
static size_t direct_length(const uct_tcp_conn_t *conn)
{
    size_t length = conn->rx.is_gap ? 0 : ucs_min((size_t)conn->rx.bulk, conn->super.sink.length);
    return length < conn->rx.bulk && length < UCT_TCP_LARGE && conn->rx.rail == 0 ? 0 : length;
}

/* Makes one system call. Stores how much it got, and whether more is likely to be waiting. */
static ucs_status_t read_once(uct_tcp_conn_t *conn, size_t *length_p, bool *is_more_p)
{
    size_t direct = direct_length(conn);
    ucs_iovec_t iov[2] = {{conn->super.sink.buffer, direct}, {NULL, 0}};
    size_t count = direct != 0;
    ucs_status_t status;

    if (conn->rx.rail != 0 && direct == 0) {
        status = read_aside(conn, length_p);
        *is_more_p = conn->rx.bulk == 0;
    } else {
        if (conn->rx.rail == 0 && (direct == 0 || direct == conn->rx.bulk)) {
            iov[count] = stage_room(conn);
            if (direct == 0 && conn->rx.bulk != 0) {
                iov[count].length = STAGE_BYTES;
            }
            count++;
        }
        status = read_rail(conn, iov, count, length_p);
        *is_more_p = *length_p == iov[0].length + iov[1].length || conn->is_self;

        direct = ucs_min(direct, *length_p);
        conn->rx.end += (uint32_t)(*length_p - direct);
        if (direct != 0) {
            deliver_bulk(conn, iov[0].base, direct);
        }
    }
    /* A stream of small messages has taken over, unless parsing now finds a large frame. */
    if (*is_more_p && *length_p > direct && conn->rx.bulk == 0) {
        conn->rx.expects_large = false;
    }
    return status == UCS_OK ? parse(conn) : status;
}

unsigned uct_tcp_receive(uct_tcp_conn_t *conn)
{
    ucs_status_t status = UCS_OK;
    unsigned rail = conn->rx.rail, count = 0;
    unsigned limit = conn->port->open_count > 1 ? READS_PER_TURN : READS_PER_CALL;
    bool is_more = true;

    if (conn->rx.block == NULL && (conn->rx.block = uct_tcp_block_get(conn->port)) == NULL) {
        uct_tcp_conn_fail(conn, ucs_sys_error("allocate a tcp receive buffer"));
        return 1;
    }
    while (status == UCS_OK && is_more && count < limit) {
        unsigned before = conn->rx.rail;
        size_t length = 0;
        status = read_once(conn, &length, &is_more);
        count += length != 0;
        is_more = length != 0 && (is_more || conn->rx.rail != before || conn->rx.is_closed);
    }

    if (count != 0) {
        conn->tx.small_writes = 0; /* Corking would delay a conversation. */
    }
    /* After a reset on one rail, the peer's last bytes may still be on their way by another. */
    if (ucs_unlikely(conn->send_status != UCS_OK)) {
        if (conn->send_status != UCS_ERR_CONNECTION_RESET && (status != UCS_OK || count == 0)) {
            status = conn->send_status;
        } else if (status == UCS_OK && count != 0) {
            uct_tcp_conn_schedule(conn);
        }
    }
    if (status != UCS_OK) {
        uct_tcp_conn_fail(conn, status);
        return count + 1;
    }
    if (conn->rx.start == conn->rx.end) {
        uct_tcp_block_put(conn->port, conn->rx.block);
        conn->rx.block = NULL;
    }
    if (uct_tcp_has_input(conn)) {
        uct_tcp_conn_schedule(conn);
    }
    if (conn->rx.rail != rail) {
        uct_tcp_conn_watch(conn);
    }
    return count;
}
