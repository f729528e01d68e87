/*
 * Feeds the datagram engine untrusted packets, as from a peer that knows a port's address. Each is
 * a sound one of some kind, with the input laid over it by exclusive or. What the port sends is
 * dropped, and its reliable connections are the mock's.
 */
// NOLINTNEXTLINE(bugprone-suspicious-include)
#include <rdma/mock.c>

#include <uct/dgram/port.h>

#include "fuzz.h"
#include "mock_support.h"

enum {
    MTU = 2048,
    DEPTH = 8,
    PEER = 77 /* Its port's id, its token, and its id for the connection. */
};

typedef struct sink {
    uct_dgram_queue_t base;
    uint64_t ids[DEPTH];
    unsigned count;
} sink_t;

static uct_md_h md;
static uct_rdma_key_t key;
static uint64_t memory[512];

static ucs_status_t sink_open(UCS_V_UNUSED uct_rdma_nic_t *nic, UCS_V_UNUSED uint32_t send_depth,
                              UCS_V_UNUSED uint32_t recv_depth, UCS_V_UNUSED uint32_t queue_key,
                              uct_dgram_queue_t **queue_p)
{
    *queue_p = allocate(sizeof(sink_t));
    **queue_p = (uct_dgram_queue_t){
        .address.mtu = MTU, .event_fd = UCS_FD_NONE, .send_depth = DEPTH, .recv_depth = DEPTH};
    return UCS_OK;
}

static void sink_close(uct_dgram_queue_t *queue)
{
    free(queue);
}

static void *sink_route(UCS_V_UNUSED uct_rdma_nic_t *nic, UCS_V_UNUSED const void *place,
                        UCS_V_UNUSED const uct_dgram_address_t *address)
{
    return allocate(1);
}

static ucs_status_t sink_post(uct_dgram_queue_t *queue,
                              UCS_V_UNUSED const uct_dgram_target_t *target,
                              const uct_rdma_work_t *work)
{
    sink_t *sink = (sink_t *)queue;

    require(work->sges->length <= MTU && sink->count < DEPTH);
    sink->ids[sink->count++] = work->id;
    return UCS_OK;
}

static ucs_status_t sink_receive(UCS_V_UNUSED uct_dgram_queue_t *queue,
                                 UCS_V_UNUSED const uct_rdma_receive_t *receives,
                                 UCS_V_UNUSED unsigned count)
{
    return UCS_OK;
}

static unsigned sink_poll(uct_dgram_queue_t *queue, bool of_sends, uct_rdma_result_t *results)
{
    sink_t *sink = (sink_t *)queue;
    unsigned count = 0;

    while (of_sends && sink->count > 0) {
        results[count++] = (uct_rdma_result_t){.id = sink->ids[--sink->count]};
    }
    return count;
}

static uct_dgram_port_t *open_port(void)
{
    uct_port_params_t params = {.upcalls = harmless_upcalls(), .may_skip_join = true};
    uct_port_t *port;

    CHECK_OK(uct_dgram_port_open(md, &params, &port));
    return (uct_dgram_port_t *)port;
}

static void set_up(void)
{
    static const uct_dgram_backend_t sinks = {.queue_open = sink_open,
                                              .queue_close = sink_close,
                                              .route_open = sink_route,
                                              .route_close = free,
                                              .post = sink_post,
                                              .receive = sink_receive,
                                              .poll = sink_poll};
    static const uct_tl_t pooled = {UCT_DGRAM_POOL_OPERATIONS, .name = "fuzzed"};
    static const uct_device_t device = {.name = "0"};
    static uct_dgram_config_t config;
    static uct_dgram_port_t *idle; /* Which keeps the service thread. */
    static uct_mem_h memh;

    CHECK_OK(ucs_config_parser_set_default_values(&config, uct_dgram_config_table));
    config.rdma.srq = false;
    config.rdma.credits = 2;
    config.rdma.tx_queue_len = config.rdma.tx_buffers = 4;
    config.rdma.cq_len = 64;
    CHECK_OK(uct_dgram_md_open(&pooled, &mock_queues, &sinks, true, &config, &device, 1, &md));
    ((uct_rdma_md_t *)md)->nics[0]->numa_node = -1;
    CHECK_OK(uct_rdma_mem_reg(md, memory, sizeof(memory), UCT_MD_MEM_ACCESS_ALL, &memh));
    uct_rdma_key_pack(md, memh, &key);
    idle = open_port();
    require(idle->rail_count == 1);
}

/* Writes what follows the header of a sound packet, and returns its length. */
static size_t write_body(const uct_dgram_port_t *port, const uct_dgram_header_t *header, void *body)
{
    uct_dgram_kind_t kind = header->flags & UCT_DGRAM_KIND_MASK;
    const uct_port_t *base = &port->rdma.base;

    if (kind == UCT_DGRAM_HELLO) {
        *(uct_dgram_hello_t *)body = (uct_dgram_hello_t){.magic = UCT_RDMA_MAGIC,
                                                         .seg_size = base->caps.max_bcopy,
                                                         .token = base->token,
                                                         .own_token = PEER,
                                                         .port_id = PEER,
                                                         .conn = PEER,
                                                         .nic = port->rdma.address.nics[0]};
        return sizeof(uct_dgram_hello_t);
    }
    if (kind == UCT_DGRAM_LINK && header->id <= UCT_DGRAM_JOIN) {
        uct_dgram_offer_t *offer = body;

        offer->port = port->rdma.address;
        offer->port.id = PEER;
        offer->conn.hello = (uct_rdma_hello_t){.magic = UCT_RDMA_MAGIC,
                                               .lane_count = 1,
                                               .window = 2,
                                               .seg_size = base->caps.max_bcopy,
                                               .port_id = PEER,
                                               .token = base->token};
        return sizeof(*offer);
    }
    if (kind >= UCT_DGRAM_PUT && kind <= UCT_DGRAM_ATOMIC) {
        *(uct_dgram_request_t *)body = (uct_dgram_request_t){key.id, key.address, 8};
        return sizeof(uct_dgram_request_t) + 8 * (kind == UCT_DGRAM_PUT) +
               16 * (kind == UCT_DGRAM_ATOMIC);
    }
    return kind == UCT_DGRAM_BYE || (kind == UCT_DGRAM_LINK && header->id == UCT_DGRAM_FIN) ? 4
           : kind == UCT_DGRAM_MESSAGE || kind == UCT_DGRAM_ANSWER                          ? 8
                                                                                            : 0;
}

/* It is on the heap, so that reading past its end is seen. */
static void feed(uct_dgram_port_t *port, unsigned flags, unsigned id, input_t *input)
{
    uint64_t packet[MTU / sizeof(uint64_t)] = {0};
    uct_dgram_header_t *header = (uct_dgram_header_t *)packet;

    ucs_mutex_lock(&port->lock);
    const uct_dgram_conn_t *conn = uct_dgram_conn_to(port, PEER);
    *header = (uct_dgram_header_t){.conn = conn != NULL ? conn->id.key : 0,
                                   .number = conn != NULL ? conn->expected : 0,
                                   .ack = conn != NULL ? conn->acked : 0,
                                   .flags = flags,
                                   .id = id};
    header->length = write_body(port, header, header + 1);
    spoil(input, packet, sizeof(*header) + header->length);
    if (header->length == sizeof(uct_dgram_offer_t)) {
        /* The mock trusts the numbers of queue pairs. */
        memcpy(((uct_dgram_offer_t *)(header + 1))->conn.lanes[0].qp, &(uint32_t){PEER}, 4);
    }
    size_t length = ucs_min(sizeof(*header) + header->length, sizeof(packet));
    void *copy = memcpy(allocate(length), packet, length);
    uct_dgram_receive(&port->rails[0], copy, length, true);
    free(copy);
    ucs_mutex_unlock(&port->lock);
    uct_dgram_progress(&port->rdma.base);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input_t input = {data, size}, nothing = {data, 0};
    uint64_t result[3];
    uct_iov_t iov = {.buffer = result, .length = 16, .count = 1};
    uct_completion_t comp = {.func = on_completion, .count = 3};

    if (md == NULL) {
        set_up();
    }
    unsigned objects = mock.objects;
    random_state = take_number(&input, 1);
    uct_dgram_port_t *port = open_port();

    /* With this bit set, the connection opens soundly, and has operations to be answered. */
    if (random_state % 2) {
        feed(port, UCT_DGRAM_HELLO | UCT_DGRAM_ASK, 0, &nothing);
        feed(port, UCT_DGRAM_HELLO | UCT_DGRAM_OPEN, 0, &nothing);
        uct_conn_t *conn = ucs_list_head(&port->rdma.base.conns, uct_conn_t, link);
        require(ucs_list_length(&port->rdma.base.conns) == 1);
        uct_dgram_get(conn, &iov, 1, key.address, (uct_rkey_t)&key, &comp);
        uct_dgram_put(conn, &iov, 1, key.address, (uct_rkey_t)&key, &comp);
        uct_dgram_atomic(conn, UCT_ATOMIC_OP_SWAP, 1, 0, result + 2, key.address, (uct_rkey_t)&key,
                         &comp);
    }
    while (input.left > 0) {
        unsigned flags = take_number(&input, 1);

        feed(port, flags, take_number(&input, 1) % 16, &input);
    }

    uct_conn_t *conn;
    ucs_list_for_each (conn, &port->rdma.base.conns, link) {
        conn->abandoned = true;
    }
    uct_dgram_port_close(&port->rdma.base);
    require(mock.objects == objects);
    qp_count = 0;
    return 0;
}
