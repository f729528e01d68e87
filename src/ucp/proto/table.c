/* The cost model behind the protocol table. */
#include <ucp/proto/table.h>

#include <ucp/proto/wire.h>
#include <ucs/sys/math.h>
#include <ucs/sys/string.h>

/* Bytes per second of the copy that a zero-copy send saves. */
#define UCP_COPY_BANDWIDTH 10e9

/* However cheap an eager message is to move, one that is unexpected has to be stored. */
#define UCP_RNDV_USUAL ((size_t)256 * 1024)

/* The size from which the bytes that a `get` moves faster pay for the handshake. */
static size_t ucp_rndv_break_even(const uct_caps_t *caps, const uct_port_t *reader)
{
    /* With nothing to gain, it starts where the handshake is a small part of the cost. */
    if (reader == NULL && (caps->flags & UCT_TL_NETWORK)) {
        return 2 * UCP_RNDV_USUAL;
    }
    if (reader == NULL || reader->caps.rma_bandwidth <= caps->bandwidth) {
        return UCP_RNDV_USUAL;
    }
    double cost = 2 * caps->latency + reader->caps.rma_overhead;
    double size = cost / (1 / caps->bandwidth - 1 / reader->caps.rma_bandwidth);
    return size < (double)UCP_RNDV_USUAL ? (size_t)size : UCP_RNDV_USUAL;
}

static size_t ucp_threshold(const ucp_threshold_t *setting, bool same_host, size_t automatic)
{
    size_t value = same_host ? setting->intra : setting->inter;
    return value == UCS_MEMUNITS_AUTO ? automatic : value;
}

void ucp_proto_table_init(ucp_proto_table_t *table, const uct_port_t *port,
                          const uct_port_t *reader, const ucp_settings_t *settings, bool same_host)
{
    const uct_caps_t *caps = &port->caps;

    table->rndv =
        ucp_threshold(&settings->rndv_thresh, same_host, ucp_rndv_break_even(caps, reader));
    table->credited = ucp_threshold(&settings->rndv_thresh, same_host, UCP_RNDV_USUAL);
    table->prompt = ucp_threshold(
        &settings->rndv_thresh, same_host,
        settings->prompt_thresh != UCS_MEMUNITS_AUTO ? settings->prompt_thresh : UCP_RNDV_USUAL);

    table->zcopy = SIZE_MAX;
    if (port->tl->conn.send_zcopy != NULL && caps->max_zcopy != 0) {
        size_t even = (size_t)(caps->zcopy_overhead * UCP_COPY_BANDWIDTH);
        size_t automatic = ucs_max(even, caps->max_short + 1);
        table->zcopy = ucp_threshold(&settings->zcopy_thresh, same_host, automatic);
        table->zcopy += table->zcopy == 0; /* An empty message has no buffer to send from. */
    }
    table->bcopy = caps->max_short + 1;

    size_t room = caps->max_bcopy - sizeof(ucp_envelope_t);
    table->piece = caps->piece != 0 && caps->piece < room ? caps->piece : room;
    table->last_piece = ucs_min(table->piece + table->piece / 4, room);
}
