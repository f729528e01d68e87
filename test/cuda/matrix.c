/* Every operation, with every kind of memory on each side, at sizes that take each protocol. */
#include "pair.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct transfer {
    buffer_t from, to; /* The sender's and the receiver's. */
    ucp_request_param_t send, receive;
    void *sending, *receiving;
    bool arrived;
} transfer_t;

static void *send_tagged(transfer_t *t)
{
    return is_sender ? ucp_tag_send_nbx(ep, t->from.data, t->from.length, 1, &t->send) : NULL;
}

static void *receive_tagged(transfer_t *t)
{
    return is_receiver ? ucp_tag_recv_nbx(worker, t->to.data, t->to.length, 1, -1, &t->receive)
                       : NULL;
}

static void expected(transfer_t *t)
{
    t->receiving = receive_tagged(t);
    barrier();
    t->sending = send_tagged(t);
}

static void unexpected(transfer_t *t)
{
    t->sending = send_tagged(t);
    while (is_receiver && ucp_tag_probe_nb(worker, 1, -1, 0, &(ucp_tag_recv_info_t){0}) == NULL) {
        progress();
    }
    t->receiving = receive_tagged(t);
}

static void synchronous(transfer_t *t)
{
    if (is_sender) {
        t->sending = ucp_tag_send_sync_nbx(ep, t->from.data, t->from.length, 1, &t->send);
    }
    t->receiving = receive_tagged(t);
}

/* Cuts a buffer in four, with one part empty. */
static buffer_t as_list(buffer_t buffer, size_t first, ucp_dt_iov_t iov[4],
                        ucp_request_param_t *param)
{
    size_t lengths[] = {first, 0, 3, buffer.length - first - 3};

    for (size_t i = 0, offset = 0; i < 4; offset += lengths[i++]) {
        iov[i] = (ucp_dt_iov_t){.buffer = buffer.data + offset, .length = lengths[i]};
    }
    param->op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    param->datatype = ucp_dt_make_iov();
    return (buffer_t){.data = (char *)iov, .length = 4};
}

static void lists(transfer_t *t)
{
    static ucp_dt_iov_t from[4], to[4];
    transfer_t listed = *t;

    listed.from = as_list(t->from, t->from.length / 2, from, &listed.send);
    listed.to = as_list(t->to, t->to.length / 5, to, &listed.receive);
    t->receiving = receive_tagged(&listed);
    t->sending = send_tagged(&listed);
}

static ucs_status_t on_message(void *arg, const void *header, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *param)
{
    transfer_t *t = arg;

    CHECK(header_length == 3 && *(const char *)header == 'h' && length == t->to.length &&
          (param->recv_attr & (UCP_AM_RECV_ATTR_FLAG_DATA | UCP_AM_RECV_ATTR_FLAG_RNDV)));
    t->receiving = data;
    t->arrived = true;
    return UCS_INPROGRESS;
}

static void active(transfer_t *t)
{
    set_handler(on_message, t);
    barrier();
    if (is_sender) {
        t->sending = ucp_am_send_nbx(ep, 0, "hi", 3, t->from.data, t->from.length, &t->send);
    }
    while (is_receiver && !t->arrived) {
        progress();
    }
    if (is_receiver) {
        t->receiving =
            ucp_am_recv_data_nbx(worker, t->receiving, t->to.data, t->to.length, &t->receive);
    }
}

static void *send_stream(transfer_t *t)
{
    return is_sender ? ucp_stream_send_nbx(ep, t->from.data, t->from.length, &t->send) : NULL;
}

static void *receive_stream(transfer_t *t, size_t start, size_t end)
{
    t->receive.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    t->receive.flags = UCP_STREAM_RECV_FLAG_WAITALL;
    return is_receiver
               ? ucp_stream_recv_nbx(ep, t->to.data + start, end - start, &(size_t){0}, &t->receive)
               : NULL;
}

static void stream(transfer_t *t)
{
    t->receiving = receive_stream(t, 0, t->to.length);
    barrier();
    t->sending = send_stream(t);
}

static void stream_in_parts(transfer_t *t)
{
    t->sending = send_stream(t);
    CHECK(await(receive_stream(t, 0, t->to.length / 3)) == UCS_OK);
    t->receiving = receive_stream(t, t->to.length / 3, t->to.length);
}

static void put(transfer_t *t)
{
    window_t window = window_open(t->to);

    if (is_sender) {
        CHECK(await(ucp_put_nbx(ep, t->from.data, t->from.length, window.address, window.rkey,
                                &t->send)) == UCS_OK);
        CHECK(await(ucp_ep_flush_nbx(ep, &no_param)) == UCS_OK);
    }
    window_close(window);
}

/* Here alone the bytes go from the receiver to the sender. */
static void get(transfer_t *t)
{
    window_t window = window_open(t->to);

    CHECK(!is_sender || await(ucp_get_nbx(ep, t->from.data, t->from.length, window.address,
                                          window.rkey, &t->send)) == UCS_OK);
    window_close(window);
}

static const struct {
    const char *name;
    void (*start)(transfer_t *t);
} operations[] = {{"expected", expected},
                  {"unexpected", unexpected},
                  {"synchronous", synchronous},
                  {"lists", lists},
                  {"active", active},
                  {"stream", stream},
                  {"stream in parts", stream_in_parts},
                  {"put", put},
                  {"get", get}};

/* One call in three is told the type of its memory. */
static ucp_request_param_t param_for(kind_t kind, unsigned seed)
{
    return (ucp_request_param_t){
        .op_attr_mask = seed % 3 == 0 && kind != POOLED ? UCP_OP_ATTR_FIELD_MEMORY_TYPE : 0,
        .memory_type = kind == HOST      ? UCS_MEMORY_TYPE_HOST
                       : kind == MANAGED ? UCS_MEMORY_TYPE_CUDA_MANAGED
                                         : UCS_MEMORY_TYPE_CUDA};
}

static void run(void (*start)(transfer_t *t), kind_t from, kind_t to, size_t length)
{
    static unsigned seed;
    bool back = start == get;

    seed++;
    transfer_t t = {
        .from = buffer_new(is_sender ? from : HOST, is_sender ? length : 8, back ? 0 : seed),
        .to = buffer_new(is_receiver ? to : HOST, is_receiver ? length : 8, back ? seed : 0),
        .send = param_for(from, seed),
        .receive = param_for(to, seed / 2)};
    start(&t);
    CHECK(await(t.receiving) == UCS_OK && await(t.sending) == UCS_OK);
    CHECK(!is_sender || buffer_holds(t.from, seed));
    CHECK(!is_receiver || buffer_holds(t.to, seed));
    buffer_free(t.from);
    buffer_free(t.to);
}

void test_matrix(void)
{
    static const char *const names[] = {"host", "device", "managed", "pooled", "second GPU's"};
    static const kind_t pairs[][2] = {{HOST, HOST},        {HOST, DEVICE},    {HOST, MANAGED},
                                      {DEVICE, HOST},      {DEVICE, DEVICE},  {DEVICE, MANAGED},
                                      {MANAGED, HOST},     {MANAGED, DEVICE}, {MANAGED, MANAGED},
                                      {POOLED, DEVICE},    {DEVICE, POOLED},  {SECOND_GPU, DEVICE},
                                      {DEVICE, SECOND_GPU}};
    static const size_t lengths[] = {8, 5000, 64 * KIB, 200 * KIB + 1, MIB + 300 * KIB + 13};
    /* For emulators: one in so many is run. */
    const char *scale = getenv("WEFT_TEST_SCALE");
    unsigned long every = scale != NULL ? strtoul(scale, NULL, 10) : 1, count = 0;

    for (size_t i = 0; i < sizeof(operations) / sizeof(*operations); i++) {
        for (size_t j = 0; j < sizeof(pairs) / sizeof(*pairs); j++) {
            for (size_t k = 0; k < sizeof(lengths) / sizeof(*lengths); k++) {
                if (every > 1 && count++ % every != 0) {
                    continue;
                }
                snprintf(doing, sizeof(doing), "in %s, %zu bytes, %s and %s memory",
                         operations[i].name, lengths[k], names[pairs[j][0]], names[pairs[j][1]]);
                run(operations[i].start, pairs[j][0], pairs[j][1], lengths[k]);
            }
        }
    }
}
