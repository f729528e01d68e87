/* What waits in a worker, for its report: posted receives, stored messages and other requests. */
#include <ucp/worker/report.h>

#include <ucp/rma/rma.h>
#include <ucp/stream/stream.h>

#include <inttypes.h>

enum {
    UCP_REPORT_SLOTS = 256 /* How many of an index's are read at once. */
};

static const char *const ucp_kind_names[] = {
    [UCP_ID_TAG] = "tagged", [UCP_ID_AM] = "active", [UCP_ID_STREAM] = "stream"};

/* The part of a message's word that means something to the user. */
static void ucp_report_word(ucp_report_t *report, unsigned kind, uint64_t word)
{
    if (kind == UCP_ID_TAG) {
        ucp_report_text(report, "tag", "0x%016" PRIx64, word);
    } else if (kind == UCP_ID_AM) {
        ucp_report_number(report, "handler", (uint16_t)word);
    }
}

static void ucp_report_peer_id(ucp_report_t *report, const ucp_peer_t *peer)
{
    ucp_report_text(report, "peer", "%016" PRIx64, peer->uuid.key);
}

/* Whether a copy is of an unfinished request of this worker, with these flags. */
static bool ucp_report_is_request(const ucp_report_t *report, const ucp_request_t *req,
                                  uint32_t flags)
{
    return req->worker == &report->at->base && (req->flags & (flags | UCP_REQUEST_DONE)) == flags;
}

static void ucp_report_request(ucp_report_t *report, const char *kind, const ucp_request_t *req,
                               const ucp_request_t *at)
{
    ucp_age_t age = ucp_worker_age(&report->full->base, req->posted_at, report->now);

    ucp_report_record(report, kind);
    ucp_report_text(report, "handle", "%p", (const void *)(at + 1));
    ucp_report_seconds(report, "age_min", age.least);
    ucp_report_seconds(report, "age_max", age.most);
}

static bool ucp_visit_posted(ucp_report_t *report, const void *copy, const void *at,
                             UCS_V_UNUSED void *arg)
{
    const ucp_request_t *req = copy;

    if (!ucp_report_is_request(report, req, UCP_REQUEST_TAG_RECV | UCP_REQUEST_POSTED)) {
        return false;
    }
    ucp_report_request(report, "posted", req, at);
    ucp_report_word(report, UCP_ID_TAG, req->posted.tag);
    ucp_report_text(report, "mask", "0x%016" PRIx64, req->posted.mask);
    ucp_report_number(report, "bytes", req->dt.length);
    return true;
}

static void ucp_report_index(ucp_report_t *report, const ucp_report_list_t *list,
                             const ucp_index_t *at)
{
    ucp_index_slot_t slots[UCP_REPORT_SLOTS];
    ucp_index_t index;

    if (!ucp_report_read(report, &index, at, sizeof(index))) {
        return;
    }
    size_t size = ucs_min(index.size, (size_t)INT32_MAX / sizeof(slots[0]));
    for (size_t first = 0; first < size; first += UCP_REPORT_SLOTS) {
        size_t count = ucs_min(size - first, (size_t)UCP_REPORT_SLOTS);
        if (!ucp_report_read(report, slots, index.slots + first, count * sizeof(slots[0]))) {
            return;
        }
        for (size_t i = 0; i < count; i++) {
            if (slots[i].oldest != NULL) {
                ucp_report_walk_circle(report, list, slots[i].oldest, NULL);
            }
        }
    }
}

/* `arg` is not NULL for a message that the program has been given, and has not finished with. */
static bool ucp_visit_message(ucp_report_t *report, const void *copy, UCS_V_UNUSED const void *at,
                              void *arg)
{
    const ucp_desc_t *desc = copy;
    const ucp_envelope_t *envelope = &desc->envelope;
    const char *payload = desc->fill != NULL ? "arriving" : "here";
    ucp_peer_t peer;

    if (!ucp_report_read_peer(report, &peer, desc->peer) || envelope->kind > UCP_ID_STREAM ||
        (envelope->kind == UCP_ID_TAG && envelope->word != desc->unexpected.tag)) {
        return false;
    }
    ucp_report_record(report, "unexpected");
    ucp_report_text(report, "kind", "%s", ucp_kind_names[envelope->kind]);
    ucp_report_word(report, envelope->kind, envelope->word);
    ucp_report_number(report, "bytes", envelope->length);
    ucp_report_peer_id(report, &peer);
    ucp_report_text(report, "payload", "%s",
                    ucp_desc_is_announced(desc) ? "with its sender" : payload);
    ucp_report_flag(report, "held", arg != NULL);
    return true;
}

/* Writes what a request does, with only those of its fields that are sure to have been set. */
static void ucp_report_operation(ucp_report_t *report, const ucp_request_t *req,
                                 const ucp_request_t *at, const char *protocol)
{
    static const char *const accesses[] = {[UCP_RMA_PUT] = "put",
                                           [UCP_RMA_GET] = "get",
                                           [UCP_RMA_ATOMIC] = "atomic",
                                           [UCP_RMA_FLUSH] = "one-sided flush"};
    bool internal = req->flags & UCP_REQUEST_INTERNAL;
    ucp_rma_op_t op;

    if ((req->flags & UCP_REQUEST_MESSAGE) && req->sent.kind <= UCP_ID_STREAM) {
        ucp_report_text(report, "operation", "%s send", ucp_kind_names[req->sent.kind]);
        ucp_report_word(report, req->sent.kind, req->sent.word);
        ucp_report_number(report, "bytes", req->dt.length);
    } else if (req->flags & UCP_REQUEST_TAG_RECV) {
        ucp_report_text(report, "operation", "tagged receive");
        ucp_report_word(report, UCP_ID_TAG, req->info.sender_tag);
        ucp_report_number(report, "bytes", req->info.length);
    } else if (req->flags & UCP_REQUEST_DATA_RECV) {
        ucp_report_text(report, "operation", "receive");
        ucp_report_number(report, "bytes", req->dt.length);
    } else if (internal && strncmp(protocol, "flush", strlen("flush")) == 0) {
        ucp_report_text(report, "operation", "flush");
    } else if (internal && req->user_data == at && req->ep != NULL &&
               ucp_report_read(report, &op, at, sizeof(op)) && op.req.ep == req->ep &&
               op.access.kind <= UCP_RMA_FLUSH) {
        ucp_report_text(report, "operation", "%s", accesses[op.access.kind]);
        ucp_report_number(report, "bytes", op.access.length);
    } else {
        ucp_report_text(report, "operation", "%s", internal ? "transfer" : "send");
    }
}

static const char *ucp_report_why_queued(ucp_report_t *report, const ucp_peer_t *peer)
{
    ucp_lane_t lane;

    if (peer->address == NULL) {
        return "the server to accept this client";
    }
    if (peer->lane == NULL || !ucp_report_read(report, &lane, peer->lane, sizeof(lane)) ||
        lane.state != UCP_LANE_READY) {
        return "a connection to the peer";
    }
    return peer->flow.asked ? "credit: the peer must make progress, and receive what it has stored"
                            : "room in the transport: both ends must make progress";
}

static const char *ucp_report_why(ucp_report_t *report, const ucp_request_t *req,
                                  const ucp_request_t *at, const ucp_peer_t *peer,
                                  const char *protocol)
{
    bool deferred = req->deferred_link.next != &at->deferred_link;

    if (peer->status != UCS_OK) {
        return "this worker's progress, to end it: the peer has failed";
    }
    if (req->flags & UCP_REQUEST_QUEUED) {
        return ucp_report_why_queued(report, peer);
    }
    if (req->awaits != 0 && (req->flags & UCP_REQUEST_MESSAGE)) {
        return deferred ? "the peer to receive it, or to have room in its budget"
                        : "the peer to receive it";
    }
    if (req->awaits != 0) {
        return req->flags & (UCP_REQUEST_TAG_RECV | UCP_REQUEST_DATA_RECV)
                   ? "the peer to send the payload: it must make progress"
                   : "the peer to answer: it must make progress";
    }
    if (req->unsent_on != NULL) {
        return "the transport to send it: the peer must be reading";
    }
    if (req->user_data == at && strcmp(protocol, "waiting") == 0) {
        return "the one-sided operations that were posted before it";
    }
    return deferred ? "earlier sends that the peer has no room for"
                    : "the transport to finish: a copy, an adapter, or the peer's host";
}

static bool ucp_visit_tracked(ucp_report_t *report, const void *copy, const void *at,
                              UCS_V_UNUSED void *arg)
{
    const ucp_request_t *req = copy;
    char protocol[UCP_REPORT_NAME_MAX];
    ucp_proto_t proto;
    ucp_peer_t peer;

    if (!ucp_report_is_request(report, req, UCP_REQUEST_TRACKED) ||
        !ucp_report_read_peer(report, &peer, req->peer) ||
        !ucp_report_read(report, &proto, req->proto, sizeof(proto))) {
        return false;
    }
    ucp_report_read_name(report, protocol, proto.name);
    ucp_report_request(report, "request", req, at);
    ucp_report_operation(report, req, at, protocol);
    ucp_report_peer_id(report, &peer);
    ucp_report_text(report, "protocol", "%s", protocol);
    ucp_report_text(report, "waits_for", "%s", ucp_report_why(report, req, at, &peer, protocol));
    return true;
}

/* `arg` is a copy of the endpoint's peer. */
static bool ucp_visit_stream_receive(ucp_report_t *report, const void *copy, const void *at,
                                     void *arg)
{
    const ucp_request_t *req = copy;

    if (!ucp_report_is_request(report, req, UCP_REQUEST_DATA_RECV)) {
        return false;
    }
    ucp_report_request(report, "request", req, at);
    ucp_report_text(report, "operation", "stream receive");
    ucp_report_number(report, "bytes", req->dt.length);
    ucp_report_peer_id(report, arg);
    ucp_report_text(report, "waits_for", "the peer to send on this stream");
    return true;
}

static const ucp_report_list_t ucp_posted_list =
    UCP_REPORT_LIST(ucp_request_t, posted.link, ucp_visit_posted);
static const ucp_report_list_t ucp_message_list =
    UCP_REPORT_LIST(ucp_desc_t, unexpected.link, ucp_visit_message);
static const ucp_report_list_t ucp_tracked_list =
    UCP_REPORT_LIST(ucp_request_t, ep_link, ucp_visit_tracked);
static const ucp_report_list_t ucp_stream_receive_list =
    UCP_REPORT_LIST(ucp_request_t, queue_link, ucp_visit_stream_receive);

void ucp_report_worker_queues(ucp_report_t *report)
{
    const ucp_full_worker_t *full = report->full, *at = report->at;

    for (unsigned i = 0; i < full->tag.posted_index_count; i++) {
        ucp_report_index(report, &ucp_posted_list, full->tag.posted_indexes + i);
    }
    ucp_report_walk(report, &ucp_posted_list, &full->tag.posted, &at->tag.posted, NULL);
    ucp_report_walk(report, &ucp_message_list, &full->tag.unexpected, &at->tag.unexpected, NULL);
    ucp_report_walk(report, &ucp_message_list, &full->proto.user_descs, &at->proto.user_descs,
                    report);
    ucp_report_walk(report, &ucp_tracked_list, &full->base.unowned, &at->base.unowned, NULL);
}

void ucp_report_peer_queues(ucp_report_t *report, const ucp_peer_t *peer)
{
    const uint32_t elsewhere = UCP_REQUEST_TRACKED | UCP_REQUEST_POSTED | UCP_REQUEST_INTERNAL;
    const ucp_request_t *at = peer->rx.request;
    ucp_request_t req;

    if (at != NULL && ucp_report_read(report, &req, at, sizeof(req)) &&
        ucp_report_is_request(report, &req, 0) && !(req.flags & elsewhere)) {
        ucp_report_request(report, "request", &req, at);
        ucp_report_operation(report, &req, at, "");
        ucp_report_peer_id(report, peer);
        ucp_report_text(report, "waits_for", "the last %zu bytes: both ends must make progress",
                        peer->rx.left);
    }
}

void ucp_report_ep_queues(ucp_report_t *report, const ucp_ep_t *ep, const ucp_ep_t *at,
                          ucp_peer_t *peer)
{
    ucp_stream_t stream;
    ucp_request_t req;

    ucp_report_walk(report, &ucp_tracked_list, &ep->requests, &at->requests, NULL);
    if (ep->stream != NULL && ucp_report_read(report, &stream, ep->stream, sizeof(stream)) &&
        stream.ep == at) {
        ucp_report_walk(report, &ucp_stream_receive_list, &stream.receives, &ep->stream->receives,
                        peer);
        ucp_report_walk(report, &ucp_message_list, &stream.descs, &ep->stream->descs, NULL);
    }
    if (ep->close_request != NULL &&
        ucp_report_read(report, &req, ep->close_request, sizeof(req)) &&
        ucp_report_is_request(report, &req, 0)) {
        ucp_report_request(report, "request", &req, ep->close_request);
        ucp_report_text(report, "operation", "close");
        ucp_report_peer_id(report, peer);
        ucp_report_text(report, "waits_for", "%s",
                        ep->flushed || ep->forced ? "this worker's progress" : "its flush");
    }
}
