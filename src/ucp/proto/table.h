/* Which protocol carries a message of each size, worked out from what a transport reports. */
#ifndef UCP_TABLE_H
#define UCP_TABLE_H

#include <ucp/config/config.h>
#include <ucp/core/types.h>

/* Each protocol starts at its size, unless a later one has. SIZE_MAX is never. */
typedef struct ucp_proto_table {
    size_t bcopy;
    size_t zcopy;
    size_t rndv;
    size_t prompt;   /* Below this a send with UCP_SEND_PROMPT is eager or a loan, given credit. */
    size_t credited; /* From here a message is eager only if there is credit for it already. */
    size_t last_piece; /* So much may go in one, since a scrap after a piece costs more. */
    size_t piece;      /* What a longer copied message is cut into. */
} ucp_proto_table_t;

/* `reader` is the port whose `get` a rendezvous would use, or NULL. */
void ucp_proto_table_init(ucp_proto_table_t *table, const uct_port_t *port,
                          const uct_port_t *reader, const ucp_settings_t *settings, bool same_host);

static inline ucp_proto_t ucp_proto_eager(const ucp_proto_table_t *table, size_t length)
{
    if (length >= table->zcopy) {
        return UCP_PROTO_ZCOPY;
    }
    return length >= table->bcopy ? UCP_PROTO_BCOPY : UCP_PROTO_SHORT;
}

static inline ucp_proto_t ucp_proto_choose(const ucp_proto_table_t *table, size_t length)
{
    return length >= table->rndv ? UCP_PROTO_RNDV : ucp_proto_eager(table, length);
}

#endif
