/*
 * Judges a peer that does not answer. Its service thread would if it ran, so it is stopped, dead or
 * cut off. A stopped one is waited for, which takes the word of something on its host:
 *
 *   its link       the adapter answers a read of the peer's vitals, whose clock stands still
 *   the monitor    the kernel says that the process is stopped, or has gone
 *   EFA            the adapter takes packets until the queue has no buffer, and then says so
 *
 * With no such word for UCX_UD_TIMEOUT, it is dead.
 */
#include <uct/dgram/port.h>

#include <ucs/sys/host.h>

enum {
    /* Several questions fit in a timeout, as the first to a stopped peer may get no answer. */
    QUESTIONS = 8,
    QUESTION_GAP_MAX = 4 * UCT_DGRAM_SECOND
};

static void open_vitals(uct_dgram_port_t *port)
{
    uct_dgram_vitals_t *vitals = ucs_aligned_alloc(ucs_page_size(), ucs_page_size());

    if (vitals == NULL) {
        return;
    }
    *vitals = (uct_dgram_vitals_t){0};
    vitals->has_tie = ucs_lifeline_tie(&vitals->tie);
    uct_rdma_mem_reg(port->rdma.base.md, vitals, UCT_DGRAM_VITALS_SIZE,
                     UCT_MD_MEM_ACCESS_REMOTE_GET | UCT_MD_MEM_ACCESS_LOCAL_WRITE |
                         UCT_MD_MEM_FLAG_HIDE_ERRORS,
                     &port->vitals_memh);
    ucs_mutex_lock(&port->lock);
    vitals->clock = port->now;
    port->vitals = vitals;
    ucs_mutex_unlock(&port->lock);
}

void uct_dgram_lifeline_pack(uct_dgram_port_t *port, uct_rdma_key_t *key)
{
    if (port->vitals == NULL) {
        open_vitals(port);
    }
    if (port->vitals_memh != NULL) {
        uct_rdma_key_pack(port->rdma.base.md, port->vitals_memh, key);
    }
}

void uct_dgram_lifeline_close(uct_dgram_port_t *port)
{
    uct_dgram_vitals_t *vitals = port->vitals;

    ucs_mutex_lock(&port->lock);
    port->vitals = NULL;
    ucs_mutex_unlock(&port->lock);
    if (port->vitals_memh != NULL) {
        uct_rdma_mem_dereg(port->rdma.base.md, port->vitals_memh);
    }
    if (vitals != NULL) {
        ucs_lifeline_untie(&vitals->tie);
        ucs_aligned_free(vitals);
    }
}

static bool has_ended(const uct_dgram_vitals_t *vitals)
{
    return vitals->has_tie && !ucs_lifeline_is_tied(&vitals->tie);
}

/* A dead process's queue has no buffers either, while a child of it keeps the device open. */
static void read_lifeline(uct_dgram_conn_t *conn)
{
    uct_dgram_slot_t *slot = uct_dgram_rail_slot(conn->rail);

    if (slot != NULL) {
        uct_rdma_sge_t sge = {slot->buffer, UCT_DGRAM_VITALS_SIZE, slot->key};
        uct_rdma_work_t work = {.opcode = UCT_RDMA_READ,
                                .sges = &sge,
                                .sge_count = 1,
                                .remote_key = conn->lifeline_key,
                                .remote_address = conn->lifeline};

        uct_dgram_slot_assign(slot, conn, UCT_DGRAM_USE_LIFELINE);
        uct_dgram_rail_post(conn->rail, &conn->target, &work);
    }
}

/* The answer to a question by an unproved path may come after another path has been proved. */
static uint64_t question_id(const uct_dgram_conn_t *conn)
{
    return conn->is_open ? conn->id.key : ~conn->id.key;
}

static void ask_host(uct_dgram_conn_t *conn)
{
    uct_dgram_port_t *port = conn->port;

    conn->ask_at = port->now + ucs_min(port->timeout / QUESTIONS, (uint32_t)QUESTION_GAP_MAX);
    if (port->monitor != NULL && conn->target.service != 0) {
        port->backend->monitor->ask(port->monitor, conn->rail->nic, conn->target.route->place,
                                    conn->target.service, question_id(conn));
    } else if (conn->lifeline != 0 && conn->rail->queue->max_read > 0) {
        read_lifeline(conn);
    }
}

/* A path that is not proved may lead to the wrong host, so the word of a death counts for none. */
static void on_gone(uct_dgram_conn_t *conn)
{
    if (conn->is_open) {
        uct_dgram_conn_fail(conn, UCS_ERR_CONNECTION_RESET);
    }
}

void uct_dgram_take_answers(uct_dgram_port_t *port)
{
    uint64_t id;
    bool is_gone;

    while (port->backend->monitor->next_answer(port->monitor, &id, &is_gone)) {
        uct_dgram_conn_t *conn = uct_dgram_find(port, id);

        conn = conn != NULL ? conn : uct_dgram_find(port, ~id);
        if (conn == NULL || question_id(conn) != id) {
            continue;
        }
        if (is_gone) {
            on_gone(conn);
        } else {
            conn->vouched_at = port->now;
        }
    }
}

static uint32_t silence_of(const uct_dgram_conn_t *conn)
{
    return conn->is_timing ? conn->port->now - conn->waiting_since : 0;
}

void uct_dgram_on_fate(uct_dgram_conn_t *conn, const uct_dgram_slot_t *slot, ucs_status_t status)
{
    if (status == UCS_ERR_NO_RESOURCE) {
        conn->vouched_at = conn->port->now;
        uct_dgram_on_refusal(conn, slot->number);
    } else if (status == UCS_ERR_NOT_CONNECTED ||
               (status == UCS_OK && slot->use == UCT_DGRAM_USE_LIFELINE &&
                has_ended((const uct_dgram_vitals_t *)slot->buffer))) {
        on_gone(conn);
    } else if (status == UCS_OK && slot->use == UCT_DGRAM_USE_GREETING &&
               conn->rail->queue->refuses && silence_of(conn) >= UCT_DGRAM_PATIENCE) {
        /* Its queue took that, and only more will show whether anybody reads it. */
        conn->resend_at = conn->port->now;
        uct_dgram_schedule(conn, conn->resend_at);
    }
}

static void wait_for_peer(uct_dgram_conn_t *conn)
{
    if (!conn->told_of_silence) {
        conn->told_of_silence = true;
        ucs_warn_limited("a peer on %s is waited for: it is alive, but answers no datagram; let it "
                         "go on if it is stopped, or else check the fabric",
                         uct_dgram_rail_name(conn->rail));
    }
}

static void time_out(uct_dgram_conn_t *conn)
{
    if (conn->peer_address != NULL) {
        uct_dgram_give_up(conn);
        return;
    }
    if (conn->is_open && conn->delivered < conn->needed) {
        ucs_warn_limited("a peer on %s is taken for dead, and its last messages may be lost, as "
                         "neither it nor its host has answered for %g s: check the fabric and that "
                         "both hosts have /dev/infiniband/rdma_cm, or raise UCX_UD_TIMEOUT",
                         uct_dgram_rail_name(conn->rail), conn->port->config->timeout);
    }
    uct_dgram_conn_fail(conn, UCS_ERR_CONNECTION_RESET);
}

/* A link carries no credit, so a running peer that only the link reaches is cut off too. */
void uct_dgram_on_vitals(uct_dgram_link_t *link)
{
    uct_dgram_conn_t *conn = link->conn;
    uint32_t silence = silence_of(conn);

    if (has_ended(&link->vitals)) {
        uct_dgram_conn_fail(conn, UCS_ERR_CONNECTION_RESET);
    } else if (conn->status != UCS_OK || silence < UCT_DGRAM_PATIENCE) {
        link->has_first_clock = false;
    } else if (!link->has_first_clock || link->silent_since != conn->waiting_since) {
        link->has_first_clock = true;
        link->first_clock = link->vitals.clock;
        link->silent_since = conn->waiting_since;
    } else if (ucs_min(silence, link->vitals.clock - link->first_clock) > conn->port->timeout) {
        ucs_warn_limited("a peer on %s is given up, and its last messages may be lost, as it has "
                         "run for %g s and answered only by its reliable connection: check that "
                         "the fabric carries datagrams, or raise UCX_UD_TIMEOUT",
                         uct_dgram_rail_name(conn->rail), conn->port->config->timeout);
        uct_dgram_conn_fail(conn, UCS_ERR_CONNECTION_RESET);
    }
}

void uct_dgram_judge(uct_dgram_conn_t *conn)
{
    const uct_dgram_port_t *port = conn->port;
    uint32_t silence = silence_of(conn);
    uint32_t timeout = port->timeout / (conn->peer_address != NULL ? 2 : 1);
    bool link_answers = conn->has_link && !port->is_exiting; /* That takes progress. */

    if (silence < UCT_DGRAM_PATIENCE) {
        conn->ask_at = port->now;
    } else if (conn->is_leaving || (conn->is_closed && conn->delivered >= conn->needed)) {
        uct_dgram_conn_fail(conn, UCS_ERR_CONNECTION_RESET);
        return;
    } else if ((conn->is_open || conn->peer_address != NULL) &&
               !uct_dgram_is_before(port->now, conn->ask_at)) {
        ask_host(conn);
    }
    conn->is_silent = link_answers && silence >= UCT_DGRAM_PATIENCE;
    if (conn->is_silent) {
        uct_dgram_conn_nudge(conn);
    }
    if (silence >= timeout && (link_answers || port->now - conn->vouched_at < timeout)) {
        wait_for_peer(conn);
    } else if (silence >= timeout) {
        time_out(conn);
    }
}
