/*
 * Messages through a shared-memory ring that is often full, as between near cores and as between
 * distant ones. The way of copying depends on that, and a machine may show only one of them.
 */
#include "pair.h"

#include <uct/shm/shm.h>

#include <unistd.h>

enum {
    WINDOW = 16384,
    ROUNDS = 40,
    LENGTH_MAX = 40000,
    IOV_COUNT = 3,
    STREAMING_MIN = 768
};

static struct message {
    const uint8_t *from;
    size_t length;
    size_t most; /* That the generic datatype packs at a time. */
    ucp_dt_iov_t iov[IOV_COUNT];
    uint8_t *to;
    void *send, *receive;
} messages[WINDOW];

static uint8_t source[2 * LENGTH_MAX];
static ucp_datatype_t generic;

static size_t draw(size_t below)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % below;
}

static void *start_pack(UCS_V_UNUSED void *context, const void *message, UCS_V_UNUSED size_t count)
{
    return (void *)message;
}

static size_t packed_size(void *message)
{
    return ((struct message *)message)->length;
}

static size_t pack(void *state, size_t offset, void *to, size_t room)
{
    const struct message *message = state;
    size_t wanted = ucs_min(message->length - offset, message->most),
           length = ucs_min(wanted, room);

    memcpy(to, message->from + offset, length);
    return length;
}

static void finish_packing(UCS_V_UNUSED void *state)
{
}

static void *send_in_any_layout(struct message *message)
{
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE};

    switch (draw(4)) {
    case 0:
        param.datatype = generic;
        message->most = 1000 + draw(LENGTH_MAX) / (1 + draw(40));
        return ucp_tag_send_nbx(eps[0], message, 1, 0, &param);
    case 1:
        for (size_t i = 0; i < IOV_COUNT; i++) {
            size_t start = message->length * i / IOV_COUNT;
            message->iov[i] = (ucp_dt_iov_t){(uint8_t *)message->from + start,
                                             message->length * (i + 1) / IOV_COUNT - start};
        }
        param.datatype = ucp_dt_make_iov();
        return ucp_tag_send_nbx(eps[0], message->iov, IOV_COUNT, 0, &param);
    default:
        return ucp_tag_send_nbx(eps[0], message->from, message->length, 0, &plain);
    }
}

static void send_a_window(void)
{
    for (struct message *message = messages; message < messages + WINDOW; message++) {
        message->length = draw(16) ? draw(17) : draw(64) ? 17 + draw(1600) : draw(LENGTH_MAX);
        message->from = source + draw(LENGTH_MAX);
        CHECK((message->to = calloc(1, message->length + 1)) != NULL);
        message->receive = ucp_tag_recv_nbx(workers[1], message->to, message->length, 0, 0, &plain);
        message->send = send_in_any_layout(message);
    }
    for (struct message *message = messages; message < messages + WINDOW; message++) {
        /* One record at a time, so that the writer is often right behind one that is unread. */
        while (ucp_request_check_status(message->receive) == UCS_INPROGRESS) {
            ((uct_shm_conn_t *)eps[1]->lane->conn)->streaming = false;
            ucp_worker_progress(workers[1]);
            ucp_worker_progress(workers[0]);
        }
        CHECK(finish(message->send, 0, 2) == UCS_OK && finish(message->receive, 0, 2) == UCS_OK);
        CHECK(memcmp(message->to, message->from, message->length) == 0);
        free(message->to);
    }
}

/* Returns the first worker's connection, which will keep to that distance. */
static uct_shm_conn_t *set_distance(uct_distance_t distance)
{
    uct_shm_conn_t *conn = (uct_shm_conn_t *)eps[0]->lane->conn;

    conn->conn.distance = distance;
    conn->streaming_min = distance == UCT_DISTANCE_FAR ? STREAMING_MIN : SIZE_MAX;
    conn->conn.streaming_min = conn->streaming_min;
    conn->early_gaps = distance == UCT_DISTANCE_FAR;
    conn->far_votes = distance == UCT_DISTANCE_FAR ? INT32_MAX : 0;
    return conn;
}

static void send_at(ucp_context_h context, uct_distance_t distance)
{
    connect_pair(context, must_not_fail);
    uct_shm_conn_t *conn = set_distance(distance);

    /* Credit would otherwise run out before the ring does. */
    eps[0]->lane->credit += INT32_MAX;
    eps[1]->lane->granted += INT32_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        set_distance(distance);
        /* For half the rounds, the port has as many long rings as it may. */
        uct_shm_port_of(conn)->long_rings += round == 0 ? 100 : round == ROUNDS / 2 ? -100 : 0;
        send_a_window();
        CHECK(round >= ROUNDS / 2 || conn->tx.lap == UCT_RING_FIRST_LAP);
    }
    CHECK(conn->tx.lap == UCT_RING_SIZE);
    ucp_worker_destroy(workers[0]);
    ucp_worker_destroy(workers[1]);
}

/* Sends so many messages and takes an answer. Returns whether the last was streamed. */
static bool take_a_turn(unsigned count, size_t length)
{
    static uint8_t received[LENGTH_MAX];

    for (unsigned i = 0; i < count; i++) {
        CHECK(ucp_tag_send_nbx(eps[0], source + i, length, 0, &plain) == NULL);
    }
    bool streamed = eps[0]->lane->conn->cleared_line != NULL;
    ucp_worker_progress(workers[0]);
    for (unsigned i = 0; i < count; i++) {
        CHECK(finish(ucp_tag_recv_nbx(workers[1], received, length, 0, 0, &plain), 1, 1) == UCS_OK);
        CHECK(memcmp(received, source + i, length) == 0);
    }
    CHECK(finish(ucp_tag_send_nbx(eps[1], NULL, 0, 0, &plain), 1, 1) == UCS_OK);
    CHECK(finish(ucp_tag_recv_nbx(workers[0], NULL, 0, 0, 0, &plain), 0, 1) == UCS_OK);
    return streamed;
}

static void streams_only_long_messages_while_taking_turns(ucp_context_h context)
{
    connect_pair(context, must_not_fail);
    set_distance(UCT_DISTANCE_FAR);

    take_a_turn(1, STREAMING_MIN);
    take_a_turn(1, STREAMING_MIN);
    CHECK(!take_a_turn(1, STREAMING_MIN) && !take_a_turn(1, UCT_SHM_TURN_MAX - 1));
    CHECK(take_a_turn(1, UCT_SHM_TURN_MAX) && !take_a_turn(1, STREAMING_MIN));
    CHECK(take_a_turn(3, STREAMING_MIN) && take_a_turn(1, STREAMING_MIN));
    ucp_worker_destroy(workers[0]);
    ucp_worker_destroy(workers[1]);
}

int main(void)
{
    static const ucp_generic_dt_ops_t ops = {.start_pack = start_pack,
                                             .packed_size = packed_size,
                                             .pack = pack,
                                             .finish = finish_packing};
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;

    alarm(120);
    setenv("UCX_TLS", "sm", 1);
    setenv("UCX_RNDV_THRESH", "inf", 1);
    for (size_t i = 0; i < sizeof(source); i++) {
        source[i] = 1 + draw(255);
    }
    CHECK(ucp_init(&params, NULL, &context) == UCS_OK &&
          ucp_dt_create_generic(&ops, NULL, &generic) == UCS_OK);
    send_at(context, UCT_DISTANCE_NEAR);
    send_at(context, UCT_DISTANCE_FAR);
    streams_only_long_messages_while_taking_turns(context);
    ucp_dt_destroy(generic);
    ucp_cleanup(context);
    printf("3 passed, 0 failed, 0 skipped\n");
    return 0;
}
