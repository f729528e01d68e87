/*
 * The protocols, and the one function that chooses among them. Each is a ucp_proto_t in a file of
 * its own, and a row of one of the tables in select.c.
 */
#ifndef UCP_PROTO_H
#define UCP_PROTO_H

#include <ucp/base/freelist.h>
#include <ucp/conn/ep.h>

enum {
    /* What the caller of a send asks for. */
    UCP_SEND_SYNC = 1 << 0,
    UCP_SEND_EAGER = 1 << 1, /* It does not wait for its receive. */
    UCP_SEND_RNDV = 1 << 2,  /* It does. */
    UCP_SEND_FAST_CMPL =
        1 << 3, /* The caller blocks, and may post the matching receive afterwards. */
    UCP_SEND_COPY_HEADER = 1 << 4,
    /* What else is true of it. */
    UCP_SEND_HAS_HEADER = 1 << 5,
    UCP_SEND_NO_CREDIT = 1 << 6,
    UCP_SEND_OWNS_HEADER = 1 << 7,

    /* How this end can reach the other's buffer, in a rendezvous or a one-sided operation. */
    UCP_CAN_LOAD_STORE = 1 << 8, /* By loads and stores. */
    UCP_CAN_COPY = 1 << 9,       /* By a copy between processes. */
    UCP_CAN_RDMA = 1 << 10,      /* By this end's adapter, with a key. */
    UCP_PEER_CAN_RDMA = 1 << 11, /* The other end's adapter could reach this one's. */
    UCP_CAN_IPC = 1 << 12        /* By this end's GPU. */
};

/* All that a choice depends on. */
typedef struct ucp_select {
    size_t length;
    unsigned flags;
    enum ucp_dt_type datatype;
    ucs_memory_type_t memory_type;
    ucp_rndv_scheme_t scheme;
    const ucp_figures_t *figures;
} ucp_select_t;

/* A table for each operation, ending in NULL: sending a message, and fetching one announced. */
extern const ucp_proto_t *const ucp_send_protos[], *const ucp_fetch_protos[];

extern const ucp_proto_t ucp_proto_short, ucp_proto_bcopy, ucp_proto_zcopy, ucp_proto_deferred,
    ucp_proto_staged, ucp_proto_rndv;
extern const ucp_proto_t ucp_proto_rndv_ipc, ucp_proto_rndv_copy, ucp_proto_rndv_get,
    ucp_proto_rndv_put, ucp_proto_rndv_staged, ucp_proto_rndv_segments;

/* The first row that applies. It is pure. */
const ucp_proto_t *ucp_proto_select(const ucp_proto_t *const *table, const ucp_select_t *select);

static inline ucp_select_t ucp_select_for(const ucp_lane_t *lane, const ucp_dt_t *dt,
                                          unsigned flags)
{
    return (ucp_select_t){.length = dt->length,
                          .flags = flags,
                          .datatype = dt->kind,
                          .memory_type = dt->memory_type,
                          .scheme = lane->worker->context->settings.rndv_scheme,
                          .figures = lane->figures};
}

/* Whether a copy between such memory here and a peer's GPU may be tried. */
bool ucp_proto_may_share(const ucp_peer_t *peer, ucs_memory_type_t type);

/* Works out a port's figures. `reader` has the `get` that a rendezvous would use, or is NULL. */
ucp_figures_t ucp_proto_figures(const uct_caps_t *caps, const uct_caps_t *reader,
                                const ucp_settings_t *settings, bool same_host);

struct ucp_arrival;

/* How tags, active messages or streams are given their messages. */
typedef struct ucp_receiver {
    void (*arrive)(const struct ucp_arrival *arrival);
    /* A stored message's payload has stopped arriving. May be NULL. */
    void (*filled)(ucp_desc_t *desc);
} ucp_receiver_t;

enum {
    UCP_GPU_REGISTERED = UCT_GPU_DIRECT + 1 /* Follows the streams in `gpu_bytes`. */
};

/* This layer's part of a worker. */
typedef struct ucp_proto_worker {
    const ucp_receiver_t *receivers; /* By the kind of message. */
    ucs_mpool_t descs;
    ucs_list_link_t user_descs;       /* Those that the user has, and may never give back. */
    ucs_list_link_t leading, helping; /* See copy.h. */
    ucp_work_t copy_work;
    ucp_freelist_t large_descs;
    struct ucp_gpu_worker *gpu; /* NULL until it first copies GPU memory. */
    uint64_t gpu_bytes[UCP_GPU_REGISTERED + 1];
} ucp_proto_worker_t;

#endif
