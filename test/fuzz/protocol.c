/*
 * Plays a peer that sends any wireup or protocol message, between calls that an application might
 * make. The transport is a mock: the input is all that arrives, and what is sent goes nowhere.
 */
#include "fuzz.h"

#include <ucp/proto/copy.h>
#include <ucp/rma/key.h>
#include <ucp/wireup/wireup.h>

enum {
    SIZES = 4,
    MAPPED = 2
};

static const size_t sizes[SIZES] = {0, 24, 9000, 300000};
static char *buffers[SIZES];
static input_t input;
static ucp_address_t *peer_address;
static ucp_key_header_t *key; /* Of buffers[MAPPED], which stands for the memory of both ends. */
static ucp_worker_h worker;
static ucp_ep_h ep;
static ucp_datatype_t generic;
static uct_conn_t *newest;
static bool full;
static uint64_t blocks[2][UCT_CONTROL_BLOCK_WORDS];
/* What the mock's next progress does. */
static void (*event)(uct_port_t *port);

/* The mock. */

static ucs_status_t mock_reserve(UCS_V_UNUSED uct_conn_t *conn, size_t length, void **buffer_p)
{
    static uint64_t room[UCT_MESSAGE_MIN / sizeof(uint64_t)];
    require(length <= sizeof(room));
    *buffer_p = room;
    return full ? UCS_ERR_NO_RESOURCE : UCS_OK;
}

static ucs_status_t mock_commit(UCS_V_UNUSED uct_conn_t *conn, unsigned id, size_t length)
{
    require(id < UCT_ID_COUNT && length <= UCT_MESSAGE_MIN);
    return UCS_OK;
}

static ucs_status_t mock_connect(uct_port_t *port, UCS_V_UNUSED const void *address,
                                 UCS_V_UNUSED size_t length, uct_conn_t **conn_p)
{
    *conn_p = newest = calloc(1, sizeof(*newest));
    uct_conn_init(newest, port, 0);
    newest->control_block.local = blocks[0];
    newest->control_block.remote = blocks[1];
    return UCS_OK;
}

/* A copy between processes, which touches the ends of the local buffer. */
static ucs_status_t mock_copy(UCS_V_UNUSED uct_conn_t *conn, const uct_iov_t *iov, size_t count,
                              uint64_t address, UCS_V_UNUSED uct_rkey_t rkey,
                              UCS_V_UNUSED uct_completion_t *comp)
{
    require(count == 1);
    if (iov->length != 0) {
        ((char *)iov->buffer)[0] = ((char *)iov->buffer)[iov->length - 1];
    }
    return address % 2 == 0 ? UCS_OK : UCS_ERR_INVALID_ADDR;
}

static void mock_conn_close(uct_conn_t *conn)
{
    newest = conn == newest ? NULL : newest;
    uct_conn_cleanup(conn);
    free(conn);
}

static ucs_status_t mock_port_open(uct_md_h md, const uct_port_params_t *params,
                                   uct_port_t **port_p)
{
    uct_port_t *port = *port_p = calloc(1, sizeof(*port));
    require(uct_port_init(port, md, params) == UCS_OK);
    port->caps = (uct_caps_t){.flags = port->caps.flags,
                              .max_short = 64,
                              .max_bcopy = UCT_MESSAGE_MIN,
                              .piece = UCT_MESSAGE_MIN / 2,
                              .latency = 1e-6,
                              .bandwidth = 1e9};
    return UCS_OK;
}

static void mock_port_close(uct_port_t *port)
{
    uct_port_cleanup(port);
    free(port);
}

static void mock_port_address(UCS_V_UNUSED uct_port_t *port, UCS_V_UNUSED void *address)
{
}

static bool mock_reaches(UCS_V_UNUSED uct_port_t *port, UCS_V_UNUSED const void *address,
                         UCS_V_UNUSED size_t length, UCS_V_UNUSED bool same_host)
{
    return true;
}

static unsigned mock_progress(uct_port_t *port)
{
    void (*happen)(uct_port_t *) = event;
    event = NULL;
    if (happen != NULL) {
        happen(port);
    }
    return happen != NULL;
}

static uct_tl_t mock = {
    .abi = UCT_TL_ABI,
    .name = "mock",
    .flags = UCT_TL_CPU_COPY,
    .port_open = mock_port_open,
    .port_close = mock_port_close,
    .port_address = mock_port_address,
    .reaches = mock_reaches,
    .progress = mock_progress,
    .connect = mock_connect,
    .conn_close = mock_conn_close,
    .conn = {.reserve = mock_reserve, .commit = mock_commit, .put = mock_copy, .get = mock_copy}};

/* What the peer does. Each message has an allocation of its own, so that ASan sees its end. */

static void message_arrives(uct_port_t *port)
{
    unsigned id = take_number(&input, 1) % UCT_ID_COUNT, given = take_number(&input, 1);
    size_t length = given < 128 ? given : (given - 127) * (UCT_MESSAGE_MIN / 128);
    uint8_t *message = calloc(1, length + !length);
    take(&input, message, given < 128 ? given : 64);
    if (newest != NULL) {
        port->upcalls->recv[id](newest, message, length);
    }
    free(message);
}

/* The fuzzer cannot guess an address's checksum. */
static void wireup_arrives(uct_port_t *port)
{
    ucp_wireup_t header;
    take(&input, &header, sizeof(header));
    header.version = UCP_WIRE_VERSION;
    header.conn_address_length = 0;
    header.address_length = ucp_address_header(peer_address).length;

    uint8_t *message = malloc(sizeof(header) + header.address_length);
    memcpy(message, &header, sizeof(header));
    memcpy(message + sizeof(header), peer_address, header.address_length);
    if (newest != NULL) {
        port->upcalls->recv[UCP_ID_WIREUP](newest, message, sizeof(header) + header.address_length);
    }
    free(message);
}

/* Nor can it guess a key, so this one is right, and the address is near the key's range. */
static void access_arrives(uct_port_t *port)
{
    unsigned id = UCP_ID_PUT + take_number(&input, 1) % 2;
    size_t length = id == UCP_ID_RMA ? sizeof(ucp_rma_request_t)
                                     : sizeof(ucp_put_t) + take_number(&input, 1) % 32;
    uint64_t *words = malloc(length);
    words[0] = key->id;
    words[1] = key->address + (int16_t)take_number(&input, 2);
    take(&input, &words[2], length - 2 * sizeof(*words));
    if (newest != NULL) {
        port->upcalls->recv[id](newest, words, length);
    }
    free(words);
}

/* A message of failover's, with positions and ids that are small enough to fit. */
static void session_arrives(uct_port_t *port)
{
    unsigned which = take_number(&input, 1);
    ucp_session_message_t message = {.kind = UCP_SESSION_START + which % 5,
                                     .generation = which >> 5,
                                     .from = 1 + (which >> 4) % 2};

    message.received = take_number(&input, 1) * 8;
    message.start = take_number(&input, 1) * 8;
    if (newest != NULL) {
        port->upcalls->recv[UCP_ID_SESSION](newest, &message, sizeof(message));
    }
}

/* The peer changes a word that both ends share. A chunk left unfinished would only slow the close.
 */
static void block_changes(UCS_V_UNUSED uct_port_t *port)
{
    unsigned which = take_number(&input, 1);
    ucp_claims_t claims = {.front = take_number(&input, 1),
                           .back = take_number(&input, 3),
                           .joined = which >> 7,
                           .generation = take_number(&input, 1)};
    blocks[which % 2][(which / 2) % UCT_CONTROL_BLOCK_WORDS] = claims.word;
}

static void peer_connects(uct_port_t *port)
{
    mock_connect(port, NULL, 0, &newest);
    port->upcalls->accepted(newest);
}

static void peer_dies(UCS_V_UNUSED uct_port_t *port)
{
    uct_conn_t *conn = newest;
    newest = NULL;
    if (conn != NULL) {
        uct_conn_fail(conn, UCS_ERR_CONNECTION_RESET);
    }
}

static void peer_stalls_or_resumes(uct_port_t *port)
{
    full = !full;
    if (!full && newest != NULL) {
        port->upcalls->writable(newest);
    }
}

/* What the application does. Its requests go on after they are freed. */

static void forget(ucs_status_ptr_t request)
{
    if (UCS_PTR_IS_PTR(request)) {
        ucp_request_free(request);
    }
}

static ucs_status_t on_active_message(UCS_V_UNUSED void *arg, const void *header,
                                      size_t header_length, void *data, size_t length,
                                      const ucp_am_recv_param_t *param)
{
    char *all = buffers[SIZES - 1];
    if (header_length != 0) {
        memcpy(all, header, header_length);
    }
    if (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) {
        if (length <= sizes[SIZES - 1]) {
            forget(ucp_am_recv_data_nbx(worker, data, all, length, &(ucp_request_param_t){0}));
        }
    } else if (length != 0) {
        all[0] = ((char *)data)[length - 1];
    }
    return UCS_OK;
}

static void on_failure(UCS_V_UNUSED void *arg, UCS_V_UNUSED ucp_ep_h failed,
                       UCS_V_UNUSED ucs_status_t status)
{
}

static void reconnect(bool again, uint32_t close_flags)
{
    ucp_request_param_t close = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS, .flags = close_flags};
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLER,
                              .address = peer_address,
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler.cb = on_failure};
    if (ep != NULL) {
        forget(ucp_ep_close_nbx(ep, &close));
    }
    ep = NULL;
    require(!again || ucp_ep_create(worker, &params, &ep) == UCS_OK);
}

static void access_peer(unsigned which, char *buffer, size_t size)
{
    static uint64_t operand, reply;
    ucp_request_param_t plain = {0};
    ucp_request_param_t fetch = {.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER,
                                 .datatype = ucp_dt_make_contig(sizeof(operand)),
                                 .reply_buffer = &reply};
    ucp_rkey_h rkey;

    require(ucp_ep_rkey_unpack(ep, key, &rkey) == UCS_OK);
    if (which % 4 == 0) {
        forget(ucp_put_nbx(ep, buffer, size, key->address, rkey, &plain));
    } else if (which % 4 == 1) {
        forget(ucp_get_nbx(ep, buffer, size, key->address, rkey, &plain));
    } else if (which % 4 == 2) {
        forget(ucp_atomic_op_nbx(ep, UCP_ATOMIC_OP_ADD, &operand, 1, key->address, rkey, &fetch));
    } else {
        ucp_worker_fence(worker);
    }
    ucp_rkey_destroy(rkey);
}

/* A generic datatype for receives, whose state is its length. */
static void *start_unpack(UCS_V_UNUSED void *context, UCS_V_UNUSED void *buffer, size_t count)
{
    return (void *)count;
}

static size_t packed_size(void *state)
{
    return (size_t)state;
}

static ucs_status_t unpack(void *state, size_t offset, const void *data, size_t length)
{
    require(offset + length <= (size_t)state);
    if (length != 0) {
        memcpy(buffers[SIZES - 1], data, length);
    }
    return UCS_OK;
}

static void finish(UCS_V_UNUSED void *state)
{
}

static void call(unsigned which, char *buffer, size_t size)
{
    const ucp_request_param_t plain = {0};
    const ucp_request_param_t typed = {
        .op_attr_mask = which & 0x40 ? UCP_OP_ATTR_FIELD_DATATYPE : 0, .datatype = generic};
    ucp_tag_recv_info_t info;
    ucp_tag_message_h message;

    switch (which % 8) {
    case 0:
        forget(ucp_tag_recv_nbx(worker, buffer, size, 0, 1, &typed));
        break;
    case 1:
        if ((message = ucp_tag_probe_nb(worker, 0, 0, 1, &info)) != NULL) {
            forget(ucp_tag_msg_recv_nbx(worker, buffer, size, message, &typed));
        }
        break;
    case 2:
        forget(ucp_tag_send_nbx(ep, buffer, size, 0, &plain));
        break;
    case 3:
        forget(ucp_tag_send_sync_nbx(ep, buffer, size, 0, &plain));
        break;
    case 4:
        forget(ucp_am_send_nbx(ep, 0, NULL, 0, buffer, size, &plain));
        break;
    case 5:
        forget(ucp_stream_recv_nbx(ep, buffer, size, &info.length, &plain));
        break;
    case 6:
        forget(ucp_ep_flush_nbx(ep, &plain));
        break;
    default:
        reconnect(true, size == 0 ? UCP_EP_CLOSE_FLAG_FORCE : 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const events[8])(uct_port_t *) = {
        message_arrives, session_arrives, block_changes, access_arrives,
        wireup_arrives,  peer_connects,   peer_dies,     peer_stalls_or_resumes};
    static ucp_context_h context;
    static ucp_worker_h peer;
    if (context == NULL) {
        uct_tl_register(&mock);
        setenv("UCX_RELAY", "on", 1);
        context = open_context("mock", UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_STREAM |
                                           UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64);
        ucp_generic_dt_ops_t ops = {.start_unpack = start_unpack,
                                    .packed_size = packed_size,
                                    .unpack = unpack,
                                    .finish = finish};
        require(ucp_dt_create_generic(&ops, NULL, &generic) == UCS_OK);
        peer = open_worker(context);
        peer_address = peer->wireup->address;
        for (unsigned i = 0; i < SIZES; i++) {
            buffers[i] = calloc(1, sizes[i] + !sizes[i]);
        }
        ucp_mem_map_params_t map = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                  UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                    .address = buffers[MAPPED],
                                    .length = sizes[MAPPED]};
        ucp_mem_h memh;
        size_t length;
        require(ucp_mem_map(context, &map, &memh) == UCS_OK &&
                ucp_rkey_pack(context, memh, (void **)&key, &length) == UCS_OK);
    }

    ucp_am_handler_param_t handler = {.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                    UCP_AM_HANDLER_PARAM_FIELD_CB,
                                      .cb = on_active_message};
    worker = open_worker(context);
    require(ucp_worker_set_am_recv_handler(worker, &handler) == UCS_OK);
    full = false;
    memset(blocks, 0, sizeof(blocks));
    reconnect(true, 0);
    call(2, buffers[0], 0);

    for (input = (input_t){data, size}; input.left != 0;) {
        unsigned action = take_number(&input, 1), choice = (action >> 4) % SIZES;
        if ((action & 0x88) == 0x88) {
            access_peer(action, buffers[choice], sizes[choice]);
        } else if (action & 8) {
            call(action, buffers[choice], sizes[choice]);
        } else {
            event = events[action % 8];
            ucp_worker_progress(worker);
        }
    }
    reconnect(false, UCP_EP_CLOSE_FLAG_FORCE);
    /* Or it would wait for a path that the input has broken. */
    context->settings.failover_timeout = 0;
    ucp_worker_destroy(worker);
    context->settings.failover_timeout = 60;
    return 0;
}
