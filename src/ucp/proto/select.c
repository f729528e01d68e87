/* The tables of protocols, and the cost model behind the sizes at which they start. */
#include <ucp/proto/proto.h>

/* Bytes per second of the copy that a zero-copy send saves. */
#define UCP_COPY_BANDWIDTH 10e9

const ucp_proto_t *const ucp_send_protos[] = {&ucp_proto_rndv,
                                              &ucp_proto_deferred,
                                              &ucp_proto_staged,
                                              &ucp_proto_zcopy,
                                              &ucp_proto_short,
                                              &ucp_proto_bcopy,
                                              NULL};

const ucp_proto_t *const ucp_fetch_protos[] = {&ucp_proto_rndv_ipc,
                                               &ucp_proto_rndv_copy,
                                               &ucp_proto_rndv_get,
                                               &ucp_proto_rndv_put,
                                               &ucp_proto_rndv_staged,
                                               &ucp_proto_rndv_segments,
                                               NULL};

const ucp_proto_t *ucp_proto_select(const ucp_proto_t *const *table, const ucp_select_t *select)
{
    while (*table != NULL && (*table)->applies != NULL && !(*table)->applies(select)) {
        table++;
    }
    return *table;
}

/*
 * The size from which the bytes that a `get` moves faster pay for the handshake. However cheap an
 * eager message is to move, one that is unexpected has to be stored, so there is a ceiling.
 */
static size_t ucp_rndv_break_even(const uct_caps_t *caps, const uct_caps_t *reader)
{
    /* With nothing to gain, it starts where the handshake is a small part of the cost. */
    if (reader == NULL && (caps->flags & UCT_TL_NETWORK)) {
        return (size_t)2 * UCP_FLOW_LARGE;
    }
    if (reader == NULL || reader->rma_bandwidth <= caps->bandwidth) {
        return UCP_FLOW_LARGE;
    }
    double cost = 2 * caps->latency + reader->rma_overhead;
    double size = cost / (1 / caps->bandwidth - 1 / reader->rma_bandwidth);
    return size < (double)UCP_FLOW_LARGE ? (size_t)size : UCP_FLOW_LARGE;
}

static size_t ucp_threshold(const ucp_threshold_t *setting, bool same_host, size_t automatic)
{
    size_t value = same_host ? setting->intra : setting->inter;
    return value == UCS_MEMUNITS_AUTO ? automatic : value;
}

ucp_figures_t ucp_proto_figures(const uct_caps_t *caps, const uct_caps_t *reader,
                                const ucp_settings_t *settings, bool same_host)
{
    size_t room = caps->max_bcopy - sizeof(ucp_envelope_t), fast_cmpl = settings->fast_cmpl_thresh;
    ucp_figures_t figures = {
        .bcopy = caps->max_short + 1,
        .zcopy = SIZE_MAX,
        .rndv = ucp_threshold(&settings->rndv_thresh, same_host, ucp_rndv_break_even(caps, reader)),
        .fast_cmpl = ucp_threshold(&settings->rndv_thresh, same_host,
                                   fast_cmpl != UCS_MEMUNITS_AUTO ? fast_cmpl : UCP_FLOW_LARGE),
        .piece = caps->piece != 0 && caps->piece < room ? caps->piece : room};

    figures.max_unsplit = ucs_min(figures.piece + figures.piece / 4, room);
    if (caps->max_zcopy != 0) {
        size_t even = ucs_max((size_t)(caps->zcopy_overhead * UCP_COPY_BANDWIDTH), figures.bcopy);
        /* An empty message has no buffer to send from. */
        figures.zcopy = ucs_max(ucp_threshold(&settings->zcopy_thresh, same_host, even), (size_t)1);
    }
    return figures;
}
