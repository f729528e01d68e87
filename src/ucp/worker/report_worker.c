/* A worker's report: its own state, its peers and their paths, and its counters. */
#include <ucp/worker/report.h>

#include <ucs/sys/sock.h>

#include <inttypes.h>

/* What a peer's endpoints add up to. */
typedef struct ucp_peer_summary {
    ucp_peer_t peer;
    const ucp_peer_t *at;
    size_t endpoints;
    ucp_counters_t sent;
    char address[UCS_SOCKADDR_STRING_LEN]; /* Of a client or server, or empty. */
} ucp_peer_summary_t;

/* The place of a port in the report's, or `port_count`. */
static unsigned ucp_report_port(const ucp_report_t *report, const ucp_port_t *at)
{
    unsigned index = 0;

    while (index < report->port_count && at != &report->at->ports[index]) {
        index++;
    }
    return index;
}

static void ucp_report_read_ports(ucp_report_t *report)
{
    ucp_port_t port;
    uct_port_t uct;
    uct_tl_t tl;

    report->port_count =
        ucs_min(report->full->conn.port_count + (report->full->wireup.failover != NULL),
                (unsigned)UCT_TL_MAX);
    for (unsigned i = 0; i < report->port_count; i++) {
        const ucp_port_t *at = &report->at->ports[i];
        if (ucp_report_read(report, &port, at, sizeof(port)) && port.worker == &report->at->base &&
            port.uct != NULL && ucp_report_read(report, &uct, port.uct, sizeof(uct)) &&
            uct.owner == at && ucp_report_read(report, &tl, uct.tl, sizeof(tl)) &&
            tl.conn.reserve != NULL) {
            ucp_report_read_name(report, report->ports[i].transport, tl.name);
            report->ports[i].sent = port.closed;
        }
    }
}

/* Adds a connection's transport and device to the record, if it still has this owner. */
static void ucp_report_conn(ucp_report_t *report, const uct_conn_t *at, const void *owner)
{
    char transport[UCP_REPORT_NAME_MAX] = "", device[UCP_REPORT_NAME_MAX] = "";
    uct_conn_t conn;
    uct_port_t port;
    uct_tl_t tl;

    if (ucp_report_read(report, &conn, at, sizeof(conn)) && conn.owner == owner &&
        ucp_report_read(report, &port, conn.port, sizeof(port)) &&
        ucp_report_port(report, port.owner) < report->port_count &&
        ucp_report_read(report, &tl, port.tl, sizeof(tl))) {
        ucp_report_read_name(report, transport, tl.name);
        ucp_report_read_name(report, device, conn.device);
    }
    ucp_report_text(report, "transport", "%s", transport);
    ucp_report_text(report, "device", "%s", device);
}

static bool ucp_visit_lane(ucp_report_t *report, const void *copy, const void *at, void *arg)
{
    const ucp_peer_summary_t *summary = arg;
    const ucp_lane_t *lane = copy;
    const char *state = "ended";

    if (lane->worker != &report->at->base || lane->peer != summary->at) {
        return false;
    }
    if (lane->state < UCP_LANE_READY) {
        state = summary->peer.lane == at || lane->state == UCP_LANE_JOINING ? "connecting"
                                                                            : "for wireup";
    } else if (lane->state < UCP_LANE_ENDED) {
        state = lane->state == UCP_LANE_READY ? "ready" : "draining";
    }
    ucp_report_record(report, "path");
    ucp_report_conn(report, lane->conn, at);
    ucp_report_text(report, "state", "%s", state);
    return true;
}

static bool ucp_visit_ep(ucp_report_t *report, const void *copy, const void *at, void *arg)
{
    ucp_peer_summary_t *summary = arg;
    const ucp_ep_t *ep = copy;
    ucp_counters_t counters = {0};
    ucp_dial_t dial;
    ucp_ep_t again;

    if (ep->worker != &report->at->base || ep->peer != summary->at) {
        return false;
    }
    summary->endpoints += ep->claimed;
    ucp_report_ep_queues(report, ep, at, &summary->peer);
    if (ep->counters == NULL && ep->dial == NULL) {
        return true;
    }

    /* These two name no owner, so the endpoint must still be there once they have been read. */
    if ((ep->counters != NULL &&
         !ucp_report_read(report, &counters, ep->counters, sizeof(counters))) ||
        (ep->dial != NULL && !ucp_report_read(report, &dial, ep->dial, sizeof(dial))) ||
        !ucp_report_read(report, &again, at, sizeof(again)) || again.worker != ep->worker) {
        return false;
    }
    unsigned port = ep->counters != NULL ? ucp_report_port(report, counters.port) : UCT_TL_MAX;
    if (port < report->port_count) {
        ucp_counters_merge(&summary->sent, &counters);
        ucp_counters_merge(&report->ports[port].sent, &counters);
    }
    if (ep->dial != NULL) {
        ucs_sockaddr_str((const struct sockaddr *)&dial.remote, summary->address,
                         sizeof(summary->address));
    }
    return true;
}

static void ucp_report_peer(ucp_report_t *report, const ucp_peer_summary_t *summary)
{
    const ucp_peer_t *peer = &summary->peer;
    uint64_t messages = 0, bytes = 0;

    for (unsigned i = 0; i < UCP_COUNT_KINDS; i++) {
        messages += summary->sent.by_kind[i].messages;
        bytes += summary->sent.by_kind[i].bytes;
    }
    ucp_report_record(report, "peer");
    ucp_report_text(report, "id", "%016" PRIx64, peer->uuid.key);
    if (peer->address != NULL) {
        ucp_report_flag(report, "same_host", peer->same_host);
    }
    if (summary->address[0] != '\0') {
        ucp_report_text(report, "address", "%s", summary->address);
    }
    if (peer->status != UCS_OK) {
        ucp_report_text(report, "failure", "%s", ucs_status_string(peer->status));
    }
    ucp_report_number(report, "endpoints", summary->endpoints);
    ucp_report_number(report, "sent_messages", messages);
    ucp_report_number(report, "sent_bytes", bytes);
    ucp_report_number(report, "credit_bytes", peer->flow.tx_credit);
    ucp_report_number(report, "stored_bytes", peer->flow.stored);
    ucp_report_flag(report, "waits_for_credit", peer->flow.wanted != 0);
}

static bool ucp_visit_peer(ucp_report_t *report, const void *copy, const void *at,
                           UCS_V_UNUSED void *arg)
{
    static const ucp_report_list_t eps = UCP_REPORT_LIST(ucp_ep_t, link, ucp_visit_ep);
    static const ucp_report_list_t lanes = UCP_REPORT_LIST(ucp_lane_t, peer_link, ucp_visit_lane);
    ucp_peer_summary_t summary = {.peer = *(const ucp_peer_t *)copy, .at = at};
    const ucp_peer_t *peer = &summary.peer;

    if (peer->worker != &report->at->base) {
        return false;
    }
    ucp_report_peer_queues(report, peer);
    ucp_report_walk(report, &eps, &peer->eps, &summary.at->eps, &summary);
    ucp_report_peer(report, &summary);
    ucp_report_walk(report, &lanes, &peer->lanes, &summary.at->lanes, &summary);
    if (peer->copier != NULL && !peer->copy_forbidden) {
        ucp_report_record(report, "path");
        ucp_report_conn(report, peer->copier, at);
        ucp_report_text(report, "state", "for large transfers");
    }
    return true;
}

static void ucp_report_counters(ucp_report_t *report, const char *transport,
                                const ucp_counters_t *sent)
{
    char name[UCP_REPORT_NAME_MAX];

    ucp_report_record(report, "counters");
    ucp_report_text(report, "transport", "%s", transport);
    for (unsigned i = 0; i < UCP_COUNT_KINDS; i++) {
        ucp_report_number(report, ucp_count_names[i], sent->by_kind[i].messages);
        snprintf(name, sizeof(name), "%s_bytes", ucp_count_names[i]);
        ucp_report_number(report, name, sent->by_kind[i].bytes);
    }
    ucp_report_number(report, "waits", sent->waits);
}

static const char *ucp_report_state(const ucp_worker_t *worker, ucp_time_t quiet)
{
    if (worker->destroying) {
        return "being destroyed";
    }
    if (worker->armed) {
        return "armed";
    }
    if (quiet < UCP_TIME_PER_SEC) {
        return "active";
    }
    return worker->progressing ? "inside progress" : "not making progress";
}

static void ucp_report_worker(ucp_report_t *report)
{
    const ucp_full_worker_t *full = report->full;
    ucp_time_t quiet = ucp_worker_age(&full->base, full->base.clock, report->now).most;

    ucp_report_record(report, "worker");
    ucp_report_text(report, "id", "%016" PRIx64, full->base.uuid);
    ucp_report_text(report, "name", "%.*s", (int)sizeof(full->name), full->name);
    ucp_report_text(report, "thread_mode", "%s", ucs_thread_mode_names[full->thread_mode]);
    ucp_report_text(report, "maker_address", "%p", full->maker);
    ucp_report_text(report, "state", "%s", ucp_report_state(&full->base, quiet));
    ucp_report_seconds(report, "quiet_max", quiet);
    ucp_report_number(report, "connections", full->conn.lane_count);
    ucp_report_number(report, "stored_bytes", full->conn.budget.stored);
    ucp_report_number(report, "budget_bytes", full->conn.budget.limit);
}

void ucp_worker_describe(ucs_inquiry_t *inquiry, const ucs_subject_t *original)
{
    static const ucp_report_list_t peers = UCP_REPORT_LIST(ucp_peer_t, link, ucp_visit_peer);
    const ucp_full_worker_t *at = ucs_container_of(original, ucp_full_worker_t, subject);
    ucp_full_worker_t copy;
    const ucp_full_worker_t *full = &copy;
    ucp_report_t report = {.inquiry = inquiry, .at = at, .full = full};

    if (!ucp_report_read(&report, &copy, at, sizeof(copy)) || full->base.conn != &at->conn ||
        full->subject.describe != ucp_worker_describe || full->subject.serial == 0 ||
        full->thread_mode >= UCS_THREAD_MODE_LAST) {
        return;
    }
    report.now = ucp_time_now();
    ucp_report_worker(&report);
    ucp_report_worker_queues(&report);
    ucp_report_read_ports(&report);
    ucp_report_walk(&report, &peers, &full->conn.peers, &at->conn.peers, NULL);
    ucp_report_walk(&report, &peers, &full->conn.unused_peers, &at->conn.unused_peers, NULL);
    for (unsigned i = 0; i < report.port_count; i++) {
        if (report.ports[i].transport[0] != '\0') {
            ucp_report_counters(&report, report.ports[i].transport, &report.ports[i].sent);
        }
    }
    if (report.incomplete) {
        ucp_report_record(&report, "incomplete");
    }
}
