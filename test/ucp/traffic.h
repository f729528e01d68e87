/* Seeded traffic of every kind between a pair. Each message must arrive once, whole and in order.
 */
#ifndef TEST_UCP_TRAFFIC_H
#define TEST_UCP_TRAFFIC_H

#include "pair.h"

enum {
    BATCH = 12
};

typedef enum {
    TAGGED,
    SYNC,
    ACTIVE,
    STREAM,
    PUT,
    GET,
    ADD,
    KINDS
} kind_t;

/* One message or access, from the side that it is listed under. */
typedef struct {
    kind_t kind;
    size_t length, received;
    uint8_t *from, *to;
    void *requests[2];
} transfer_t;

static transfer_t transfers[2][BATCH];
static unsigned next_active[2]; /* No active message before this one may arrive any more. */
static uint8_t *windows[2];
static ucp_mem_h mappings[2];
static ucp_rkey_h keys[2];
static uint64_t random_state;
static size_t longest = 3 << 20; /* A multiple of 8. */
static uint64_t added[2];        /* By each side, to the word that follows the other's window. */

static size_t below(size_t limit)
{
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (random_state >> 33) % limit;
}

static ucs_status_t on_active(void *arg, const void *header, UCS_V_UNUSED size_t header_length,
                              void *data, size_t length,
                              UCS_V_UNUSED const ucp_am_recv_param_t *param)
{
    size_t side = !(uintptr_t)arg;
    unsigned index = *(const uint8_t *)header;

    CHECK(index >= next_active[side] && length == transfers[side][index].length);
    next_active[side] = index + 1;
    memcpy(transfers[side][index].to, data, length);
    transfers[side][index].received = length;
    return UCS_OK;
}

/* It must fetch the number of those before it. */
static void post_add(unsigned side, transfer_t *it)
{
    static const uint64_t one = 1;
    ucp_request_param_t fetch = {.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER,
                                 .datatype = ucp_dt_make_contig(sizeof(one)),
                                 .reply_buffer = it->to};

    memcpy(it->from, &added[side], sizeof(one));
    added[side]++;
    it->requests[0] =
        ucp_atomic_op_nbx(eps[side], UCP_ATOMIC_OP_ADD, &one, 1,
                          (uintptr_t)windows[!side] + BATCH * longest, keys[side], &fetch);
}

static void post(unsigned side, uint8_t index)
{
    const ucp_request_param_t eager = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                       .flags =
                                           UCP_AM_SEND_FLAG_EAGER | UCP_AM_SEND_FLAG_COPY_HEADER};
    const ucp_request_param_t all = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                     .flags = UCP_STREAM_RECV_FLAG_WAITALL};
    transfer_t *it = &transfers[side][index];
    uint8_t *remote = windows[!side] + (size_t)index * longest;
    ucp_ep_h ep = eps[side];
    size_t length = 1 + below(1 + ((longest - 1) >> below(longest > 1000 ? 20 : 2)));

    *it = (transfer_t){.kind = below(KINDS)};
    it->length = length = it->kind == ADD ? sizeof(uint64_t) : length;
    it->from = it->kind == GET ? remote : malloc(length);
    it->to = it->kind == PUT ? remote : calloc(1, length);
    for (size_t i = 0, salt = below(251); i < length; i += 61) {
        memset(it->from + i, (int)(1 + (i + salt) % 251), ucs_min(length - i, (size_t)61));
    }
    /* Every tag is the same, so a message that overtakes another meets the wrong receive. */
    switch (it->kind) {
    case TAGGED:
    case SYNC:
        it->requests[0] = (it->kind == SYNC ? ucp_tag_send_sync_nbx
                                            : ucp_tag_send_nbx)(ep, it->from, length, 1, &plain);
        it->requests[1] = ucp_tag_recv_nbx(workers[!side], it->to, length, 1, UINT64_MAX, &plain);
        break;
    case ACTIVE:
        it->requests[0] = ucp_am_send_nbx(ep, 0, &index, 1, it->from, length, &eager);
        break;
    case STREAM:
        it->requests[0] = ucp_stream_send_nbx(ep, it->from, length, &plain);
        it->requests[1] = ucp_stream_recv_nbx(eps[!side], it->to, length, &it->received, &all);
        break;
    case PUT:
        it->requests[0] = ucp_put_nbx(ep, it->from, length, (uintptr_t)remote, keys[side], &plain);
        break;
    case ADD:
        post_add(side, it);
        break;
    default:
        it->requests[0] = ucp_get_nbx(ep, it->to, length, (uintptr_t)remote, keys[side], &plain);
    }
}

static void check_batch(unsigned side)
{
    CHECK(finish(ucp_ep_flush_nbx(eps[side], &plain), side, 2) == UCS_OK);
    for (transfer_t *it = transfers[side]; it < transfers[side] + BATCH; it++) {
        CHECK(finish(it->requests[0], side, 2) == UCS_OK);
        CHECK(finish(it->requests[1], side, 2) == UCS_OK);
        while (it->kind == ACTIVE && it->received == 0) {
            ucp_worker_progress(workers[0]);
            ucp_worker_progress(workers[1]);
        }
        CHECK(memcmp(it->from, it->to, it->length) == 0);
        free(it->kind != GET ? it->from : NULL);
        free(it->kind != PUT ? it->to : NULL);
    }
    next_active[side] = 0;
}

static void open_window(ucp_context_h context, unsigned side)
{
    ucp_am_handler_param_t handler = {.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                    UCP_AM_HANDLER_PARAM_FIELD_CB |
                                                    UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                      .cb = on_active,
                                      .arg = (void *)(uintptr_t)side};
    ucp_mem_map_params_t map = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                              UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                .address = windows[side] = calloc(BATCH * longest + 8, 1),
                                .length = BATCH * longest + 8};
    size_t length;
    void *packed;

    added[side] = 0;
    CHECK(ucp_worker_set_am_recv_handler(workers[side], &handler) == UCS_OK);
    CHECK(ucp_mem_map(context, &map, &mappings[side]) == UCS_OK);
    CHECK(ucp_rkey_pack(context, mappings[side], &packed, &length) == UCS_OK);
    CHECK(ucp_ep_rkey_unpack(eps[!side], packed, &keys[!side]) == UCS_OK);
    ucp_rkey_buffer_release(packed);
}

static ucp_context_h open_context(void)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_STREAM |
                                       UCP_FEATURE_RMA | UCP_FEATURE_AMO64};
    ucp_context_h context;

    CHECK(ucp_init(&params, NULL, &context) == UCS_OK);
    return context;
}

/* Posts a batch each way, with `between` after each post, and checks them. */
static inline void exchange(void (*between)(void))
{
    for (unsigned i = 0; i < 2 * BATCH; i++) {
        post(i % 2, i / 2);
        for (size_t turns = below(4); turns > 0; turns--) {
            ucp_worker_progress(workers[below(2)]);
        }
        between();
    }
    check_batch(0);
    check_batch(1);
}

static inline void close_pair(ucp_context_h context)
{
    for (unsigned side = 0; side < 2; side++) {
        ucp_rkey_destroy(keys[side]);
        ucp_worker_destroy(workers[side]);
        ucp_mem_unmap(context, mappings[side]);
        free(windows[side]);
    }
}

static inline void seed_traffic(void)
{
    const char *seed = getenv("WEFT_TEST_SEED");
    random_state = seed != NULL ? strtoull(seed, NULL, 10) : 1;
}

#endif
