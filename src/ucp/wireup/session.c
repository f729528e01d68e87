/*
 * A session's sending side. A message goes to the path and into a list of frames. A zero-copy one
 * is copied only when progress finds that the path has sent it and the peer has yet to acknowledge
 * it, so a busy stream is not copied at all.
 */
#include <ucp/wireup/session.h>

#include <ucp/proto/proto.h>

#include <stdlib.h>

static ucp_session_t *ucp_session_of(uct_conn_t *conn)
{
    return ucs_container_of(conn, ucp_session_t, conn);
}

static uint64_t ucp_frame_end(const ucp_frame_t *frame)
{
    return frame->start + ucp_session_span(frame->id, frame->length);
}

/* The path's connection, if its START has gone. */
static uct_conn_t *ucp_session_real(const ucp_session_t *session)
{
    const ucp_lane_t *lane = session->path != NULL ? session->path->lane : NULL;

    return lane != NULL && lane->state == UCP_LANE_READY &&
                   ucs_list_is_empty(&lane->control.messages)
               ? lane->conn
               : NULL;
}

static bool ucp_session_has_room(const ucp_session_t *session)
{
    return ucp_session_real(session) != NULL && session->tx.unpassed == NULL &&
           !session->lane->worker->destroying &&
           (session->tx.first == NULL ||
            session->conn.posted - session->tx.first->start < UCP_SESSION_WINDOW);
}

/* NULL if the message has to wait. */
static ucp_frame_t *ucp_frame_new(ucp_session_t *session, size_t room)
{
    if (!ucp_session_has_room(session)) {
        return NULL;
    }
    ucp_frame_t *frame =
        ucp_freelist_get(&session->lane->worker->proto->large_descs, sizeof(*frame) + room);

    if (ucs_unlikely(frame == NULL)) {
        ucp_lane_end(session->lane, ucp_no_memory("a message that failover has to keep"));
        return NULL;
    }
    *frame = (ucp_frame_t){.room = room};
    return frame;
}

/* Takes NULL. */
static void ucp_frame_free(ucp_session_t *session, ucp_frame_t *frame)
{
    if (frame != NULL) {
        ucp_freelist_put(&session->lane->worker->proto->large_descs, frame,
                         sizeof(*frame) + frame->room);
    }
}

static void ucp_session_keep(ucp_session_t *session, ucp_frame_t *frame, unsigned id, size_t length)
{
    frame->id = id;
    frame->length = length;
    frame->start = session->conn.posted;
    *(session->tx.first == NULL ? &session->tx.first : &session->tx.last->next) = frame;
    session->tx.last = frame;
    session->conn.posted = ucp_frame_end(frame);
    session->tx.message_end = id != UCT_ID_NOTICE ? session->conn.posted : session->tx.message_end;
    ucp_session_activate(session);
}

/* Lets go of the oldest buffer of the user's, which the path has finished with. */
static void ucp_session_release_held(ucp_session_t *session, bool copy)
{
    ucp_frame_t *frame = session->tx.first_held;

    if (copy) {
        memcpy(frame->data, frame->held, frame->length);
    }
    frame->held = NULL;
    while (frame != NULL && frame->held == NULL) {
        frame = frame->next;
    }
    session->tx.first_held = frame;
}

static ucs_status_t ucp_session_detach(uct_conn_t *conn)
{
    ucp_session_t *session = ucp_session_of(conn);

    if (session->tx.first_held != NULL) {
        /* If this fails it breaks the path, which frees the buffers too. */
        uct_conn_t *real = session->path->lane->conn;
        real->ops.detach(real);
    }
    while (session->tx.first_held != NULL) {
        ucp_session_release_held(session, session->lane->state != UCP_LANE_ENDED);
    }
    return UCS_OK;
}

static void ucp_session_free_until(ucp_session_t *session, uint64_t position)
{
    while (session->tx.first != NULL && ucp_frame_end(session->tx.first) <= position) {
        ucp_frame_t *frame = session->tx.first;
        if (frame->held != NULL) {
            ucp_session_release_held(session, false);
        }
        session->tx.first = frame->next;
        ucp_frame_free(session, frame);
    }
}

/* Passing messages to the path. */

static void ucp_path_await_sent(ucp_path_t *path)
{
    path->awaits_sent = true;
    path->sent_position = path->session->tx.passed;
    uct_conn_wait_sent(path->lane->conn, &path->sent);
    path->sent.ticket = path->last_ticket;
}

static void ucp_path_on_sent(uct_waiter_t *waiter, ucs_status_t status)
{
    ucp_path_t *path = ucs_container_of(waiter, ucp_path_t, sent);
    ucp_session_t *session = path->session;

    path->awaits_sent = false;
    if (status == UCS_OK) {
        session->tx.sent = ucs_max(session->tx.sent, path->sent_position);
        if (session->tx.sent < session->tx.passed && path->last_ticket > waiter->ticket) {
            ucp_path_await_sent(path);
        }
        ucp_session_defer(session);
    }
}

/* Takes the path's answer to a send that ends at `end`. After an error it is sent by the next. */
static ucs_status_t ucp_session_passed(ucp_session_t *session, uint64_t end, ucs_status_t status)
{
    ucp_path_t *path = session->path;
    uct_conn_t *real = path->lane->conn;

    real->more = real->urgent = false;
    session->tx.passed = end;
    if (status == UCS_OK) {
        session->tx.sent = end;
        return UCS_OK;
    }
    if (status == UCS_INPROGRESS) {
        path->last_ticket = real->posted;
        if (!path->awaits_sent) {
            path->sent.func = ucp_path_on_sent;
            ucp_path_await_sent(path);
        }
    }
    return UCS_INPROGRESS;
}

/* The path's connection, with the sender's hints. */
static uct_conn_t *ucp_session_hinted(const ucp_session_t *session)
{
    uct_conn_t *real = session->path->lane->conn;

    real->more = session->conn.more;
    real->urgent = session->conn.urgent;
    return real;
}

static ucs_status_t ucp_session_turn_away(ucp_session_t *session, ucp_frame_t *frame)
{
    if (session->path != NULL) {
        session->path->lane->conn->more = session->path->lane->conn->urgent = false;
    }
    ucp_frame_free(session, frame);
    session->tx.owes_writable = true;
    ucp_session_activate(session);
    return UCS_ERR_NO_RESOURCE;
}

static void ucp_session_resend(ucp_session_t *session)
{
    uct_conn_t *real = ucp_session_real(session);
    ucp_frame_t *frame;
    void *buffer;

    /* First, since a peer that is busy may have no room for all that follows. */
    if (!session->is_confirmed) {
        ucp_session_probe(session, false);
    }
    while (real != NULL && (frame = session->tx.unpassed) != NULL) {
        size_t offset = session->tx.passed - frame->start;
        size_t length = ucs_min(frame->length - offset, real->port->caps.max_bcopy);

        if (real->ops.reserve(real, length, &buffer) != UCS_OK) {
            return;
        }
        memcpy(buffer, frame->data + offset, length);
        session->tx.unpassed = offset + length == frame->length ? frame->next : frame;
        real->more = session->tx.unpassed != NULL;
        ucp_session_passed(session, session->tx.passed + ucp_session_span(frame->id, length),
                           real->ops.commit(real, frame->id, length));
    }
}

void ucp_session_set_path(ucp_session_t *session, ucp_path_t *path)
{
    ucp_path_t *old = session->path;

    ucp_session_detach(&session->conn);
    if (old != NULL && old->awaits_sent) {
        old->awaits_sent = false;
        uct_conn_cancel_wait(old->lane->conn, &old->sent);
    }
    ucp_session_free_until(session, session->tx.acked);
    session->path = path;
    session->tx.unpassed = session->tx.first;
    session->tx.passed = session->tx.sent = session->tx.arrived =
        session->tx.first != NULL ? session->tx.first->start : session->conn.posted;
    if (path != NULL) {
        ucp_session_say(path, UCP_SESSION_START);
        ucp_session_resend(session);
        ucp_session_defer(session);
    }
    ucp_session_note_stranded(session);
}

/* The operations of its connection. */

static ucs_status_t ucp_session_reserve(uct_conn_t *conn, size_t length, void **buffer_p)
{
    ucp_session_t *session = ucp_session_of(conn);

    ucp_frame_free(session, session->tx.reserved);
    session->tx.reserved = ucp_frame_new(session, length);

    uct_conn_t *real = session->tx.reserved != NULL ? session->path->lane->conn : NULL;
    if (real == NULL || real->ops.reserve(real, length, &session->tx.buffer) != UCS_OK) {
        return ucp_session_turn_away(session, NULL);
    }
    *buffer_p = session->tx.reserved->data;
    return UCS_OK;
}

static ucs_status_t ucp_session_commit(uct_conn_t *conn, unsigned id, size_t length)
{
    ucp_session_t *session = ucp_session_of(conn);
    ucp_frame_t *frame = session->tx.reserved;
    uct_conn_t *real = ucp_session_hinted(session);

    /* The path has wireup messages of its own. */
    id = id == UCP_ID_WIREUP ? UCP_ID_KEPT_WIREUP : id;
    session->tx.reserved = NULL;
    ucp_session_keep(session, frame, id, length);
    memcpy(session->tx.buffer, frame->data, length);
    return ucp_session_passed(session, conn->posted, real->ops.commit(real, id, length));
}

static ucs_status_t ucp_session_send_short(uct_conn_t *conn, unsigned id, uint64_t header,
                                           const void *payload, size_t length)
{
    ucp_session_t *session = ucp_session_of(conn);
    ucp_frame_t *frame = ucp_frame_new(session, sizeof(header) + length);
    uct_conn_t *real = frame != NULL ? ucp_session_hinted(session) : NULL;
    ucs_status_t status = real != NULL ? real->ops.send_short(real, id, header, payload, length)
                                       : UCS_ERR_NO_RESOURCE;

    if (status == UCS_ERR_NO_RESOURCE) {
        return ucp_session_turn_away(session, frame);
    }
    memcpy(frame->data, &header, sizeof(header));
    ucs_copy(frame->data + sizeof(header), payload, length);
    ucp_session_keep(session, frame, id, sizeof(header) + length);
    return ucp_session_passed(session, conn->posted, status);
}

/* UCP sends only bulk data this way, with no header. */
static ucs_status_t ucp_session_send_zcopy(uct_conn_t *conn, unsigned id,
                                           UCS_V_UNUSED const void *header, size_t header_length,
                                           const uct_iov_t *iov, size_t count)
{
    ucp_session_t *session = ucp_session_of(conn);
    ucp_frame_t *frame = ucp_frame_new(session, iov->length);
    uct_conn_t *real = frame != NULL ? ucp_session_hinted(session) : NULL;

    ucs_assert(id == UCP_ID_BULK && header_length == 0 && count == 1);
    if (real == NULL) {
        return ucp_session_turn_away(session, frame);
    }
    if (real->ops.detach == NULL || iov->length > real->port->caps.max_zcopy) {
        memcpy(frame->data, iov->buffer, iov->length);
        ucp_session_keep(session, frame, id, iov->length);
        session->tx.unpassed = frame;
        ucp_session_resend(session);
        real->more = real->urgent = false;
        return session->tx.sent == conn->posted ? UCS_OK : UCS_INPROGRESS;
    }
    ucs_status_t status = real->ops.send_zcopy(real, id, NULL, header_length, iov, count);
    if (status == UCS_ERR_NO_RESOURCE) {
        return ucp_session_turn_away(session, frame);
    }
    frame->held = iov->buffer;
    session->tx.first_held = session->tx.first_held != NULL ? session->tx.first_held : frame;
    ucp_session_keep(session, frame, id, iov->length);
    ucp_session_passed(session, conn->posted, status);
    ucp_session_defer(session);
    return UCS_INPROGRESS;
}

/* Flushes. */

static void ucp_path_on_probed(uct_waiter_t *waiter, ucs_status_t status)
{
    ucp_path_t *path = ucs_container_of(waiter, ucp_path_t, probe);
    ucp_session_t *session = path->session;

    path->awaits_probe = false;
    if (status == UCS_OK && session != NULL && session->path == path) {
        session->tx.arrived = ucs_max(session->tx.arrived, path->probe_position);
        ucp_failover_confirm(session);
        ucp_session_defer(session);
    }
}

void ucp_session_probe(ucp_session_t *session, bool with_ping)
{
    uct_conn_t *real = ucp_session_real(session);
    ucp_path_t *path = session->path;

    if (real == NULL || path->awaits_probe ||
        (session->is_confirmed && session->tx.arrived >= session->tx.passed)) {
        return;
    }
    if (with_ping) {
        ucp_session_say(path, UCP_SESSION_PING); /* A transport overlooks notices. */
    }
    const uct_tl_t *tl = real->port->tl;
    path->probe.func = ucp_path_on_probed;
    path->probe_position = tl->conn_flush != NULL ? session->tx.passed : session->tx.sent;
    uct_conn_push(real);
    ucs_status_t status = tl->conn_flush != NULL ? tl->conn_flush(real, &path->probe) : UCS_OK;
    path->awaits_probe = status == UCS_INPROGRESS;
    if (status == UCS_OK) {
        ucp_path_on_probed(&path->probe, UCS_OK);
    }
}

/* How far the sends are complete. */
static uint64_t ucp_session_done(const ucp_session_t *session)
{
    const ucp_frame_t *held = session->tx.first_held;

    return held != NULL ? ucs_min(held->start, session->tx.sent) : session->tx.sent;
}

static bool ucp_session_has_arrived(const ucp_session_t *session, uint64_t position)
{
    return session->was_confirmed && position <= ucp_session_done(session) &&
           position <= ucs_max(session->tx.arrived, session->tx.acked);
}

static ucs_status_t ucp_session_flush(uct_conn_t *conn, uct_waiter_t *waiter)
{
    ucp_session_t *session = ucp_session_of(conn);

    ucp_session_probe(session, false);
    if (ucs_unlikely(session->tx.is_stranded)) {
        ucp_session_note_stranded(session);
    }
    if (session->tx.first_flush == NULL && conn->first_waiter == NULL &&
        ucp_session_has_arrived(session, session->tx.message_end)) {
        return UCS_OK;
    }
    waiter->ticket = session->tx.message_end;
    waiter->next = NULL;
    *(session->tx.first_flush == NULL ? &session->tx.first_flush : &session->tx.last_flush->next) =
        waiter;
    session->tx.last_flush = waiter;
    ucp_session_defer(session);
    return UCS_INPROGRESS;
}

static void ucp_session_end_flush(ucp_session_t *session, ucs_status_t status)
{
    uct_waiter_t *waiter = session->tx.first_flush;

    session->tx.first_flush = waiter->next;
    waiter->func(waiter, status);
}

void ucp_session_serve(ucp_session_t *session)
{
    ucp_session_resend(session);
    if (ucs_unlikely(session->tx.is_stranded)) {
        ucp_session_note_stranded(session);
    }
    ucp_session_free_until(session, ucs_min(session->tx.acked, session->tx.sent));
    /* One at a time, as the next poll may bring the acknowledgement of the others. */
    if (session->tx.first_held != NULL &&
        ucp_frame_end(session->tx.first_held) <= session->tx.sent) {
        ucp_session_release_held(session, true);
        ucp_session_defer(session);
    }
    uct_conn_sent(&session->conn, ucp_session_done(session));

    while (session->tx.first_flush != NULL &&
           ucp_session_has_arrived(session, session->tx.first_flush->ticket)) {
        ucp_session_end_flush(session, UCS_OK);
    }
    if (session->tx.first_flush != NULL) {
        ucp_session_probe(session, false);
    }
    if (session->tx.owes_writable) {
        session->tx.owes_writable = false;
        ucp_lane_on_writable(&session->conn);
    }
}

void ucp_session_leave(ucp_session_t *session)
{
    ucp_session_say_end(session);
    ucp_session_set_path(session, NULL);
}

static void ucp_session_close(uct_conn_t *conn)
{
    ucp_session_t *session = ucp_session_of(conn);
    ucp_peer_t *peer = session->lane->peer;
    ucp_wired_t *wired;

    ucp_session_leave(session);
    ucs_list_for_each (wired, &peer->lanes, lane.peer_link) {
        if (wired->path != NULL) {
            wired->path->session = NULL;
            wired->lane.conn->abandoned = false;
        }
    }
    peer->session = NULL;
    uct_conn_cleanup(conn);
    while (session->tx.first_flush != NULL) {
        ucp_session_end_flush(session, UCS_ERR_CANCELED);
    }
    ucp_session_free_until(session, UINT64_MAX);
    ucp_frame_free(session, session->tx.reserved);
    ucs_list_del(&session->work.link);
    free(session);
}

const uct_tl_t ucp_session_tl = {.abi = UCT_TL_ABI,
                                 .name = "failover",
                                 .flags = UCT_TL_NETWORK,
                                 .conn_close = ucp_session_close,
                                 .conn_flush = ucp_session_flush,
                                 .conn = {.reserve = ucp_session_reserve,
                                          .commit = ucp_session_commit,
                                          .send_short = ucp_session_send_short,
                                          .send_zcopy = ucp_session_send_zcopy,
                                          .detach = ucp_session_detach}};
