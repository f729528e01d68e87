/*
 * A prompt send that lends its buffer. The library's clock is this program's, so each case says
 * what the receiver does while the sender waits for its answer.
 */
#include "pair.h"

#include <ucp/rndv/claims.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/thread.h>

#include <limits.h>
#include <pthread.h>

enum {
    SENDER,
    RECEIVER,
    LENGTH = 44000,
    LONG_LENGTH = 8 * 1024 * 1024,
    TICK_NS = 500,
    RACES = 300
};

static uint8_t from[2][LENGTH], to[2][LENGTH], serial;
static _Atomic uint64_t now_ns = UCS_NS_PER_SEC;
static _Thread_local bool lending;
static bool receiver_polls;
static unsigned tick_ns, ticks, passed;
static _Thread_local uint64_t half_ns; /* How much longer the sender is busy with its half. */

/* Acts as a sender who claims the second half, and gives it back unwritten when its time is up. */
static void hold_half(uint64_t spent_ns)
{
    ucp_request_t *req = ucs_list_head(&workers[RECEIVER]->reading, ucp_request_t, link);
    ucp_claims_t claims = {.word = *req->rndv.claims};

    now_ns += spent_ns;
    half_ns -= spent_ns;
    claims.writing = half_ns != 0;
    claims.back = half_ns != 0 ? claims.front : ucs_div_round_up(LENGTH, ucp_claims_unit(LENGTH));
    *req->rndv.claims = claims.word;
}

__attribute__((visibility("default"))) uint64_t ucs_clock_ns(void)
{
    if (half_ns != 0 && !ucs_list_is_empty(&workers[RECEIVER]->reading)) {
        hold_half(TICK_NS);
    }
    if (!lending || ucs_list_is_empty(&eps[SENDER]->lane->awaiting)) {
        return now_ns;
    }
    lending = false;
    if (receiver_polls) {
        ucp_worker_progress(workers[RECEIVER]);
    }
    lending = true;
    ticks++;
    now_ns += tick_ns;
    return now_ns;
}

__attribute__((visibility("default"))) bool ucs_thread_is_crowded(void)
{
    return false;
}

/* Sends a new message as if timing had chosen one copy. */
static ucs_status_ptr_t lend(unsigned index)
{
    static const ucp_request_param_t soon = {.op_attr_mask = UCP_OP_ATTR_FLAG_FAST_CMPL};
    ucp_lane_t *lane = eps[SENDER]->lane;

    lane->conn->distance = UCT_DISTANCE_FAR;
    lane->round.following = UINT_MAX;
    lane->round.one_copy = true;
    memset(from[index], ++serial, LENGTH);
    ticks = 0;
    lending = true;
    ucs_status_ptr_t request = ucp_tag_send_nbx(eps[SENDER], from[index], LENGTH, 1, &soon);
    lending = false;
    return request;
}

static ucs_status_ptr_t expect(unsigned index)
{
    return ucp_tag_recv_nbx(workers[RECEIVER], to[index], LENGTH, 1, UINT64_MAX, &plain);
}

static void check_received(ucs_status_ptr_t receive, unsigned index)
{
    CHECK(finish(receive, RECEIVER, 1) == UCS_OK && memcmp(to[index], from[index], LENGTH) == 0);
}

static uint64_t taken(void)
{
    return eps[SENDER]->counters->by_proto[UCP_PROTO_RNDV].messages;
}

static void is_read_by_the_progress_that_takes_it(void)
{
    size_t credit = eps[SENDER]->lane->credit;
    void *receive = expect(0);

    receiver_polls = true;
    void *send = lend(0);
    CHECK(ticks == 1 && taken() == 1 && eps[SENDER]->lane->credit == credit);
    CHECK(ucp_request_check_status(receive) == UCS_OK && finish(send, SENDER, 1) == UCS_OK);
    check_received(receive, 0);
}

static void is_seen_through_while_the_sender_writes_its_half(void)
{
    half_ns = 100 * (uint64_t)TICK_NS;
    is_read_by_the_progress_that_takes_it();
    CHECK(half_ns == 0);
}

static void does_not_keep_the_receiver_from_other_work_if_the_sender_stalls(void)
{
    void *receive = expect(0);

    receiver_polls = true;
    half_ns = UCS_NS_PER_SEC;
    void *send = lend(0);
    CHECK(half_ns > UCS_NS_PER_SEC / 2 && ucp_request_check_status(receive) == UCS_INPROGRESS);
    hold_half(half_ns);
    check_received(receive, 0);
    CHECK(finish(send, SENDER, 1) == UCS_OK);
}

static void is_taken_by_a_receive_deep_in_the_queue(void)
{
    void *others[20];

    for (size_t i = 0; i < ucs_static_array_size(others); i++) {
        others[i] = ucp_tag_recv_nbx(workers[RECEIVER], NULL, 0, 2 + i, UINT64_MAX, &plain);
    }
    is_read_by_the_progress_that_takes_it();
    for (size_t i = 0; i < ucs_static_array_size(others); i++) {
        ucp_request_cancel(workers[RECEIVER], others[i]);
        CHECK(finish(others[i], RECEIVER, 1) == UCS_ERR_CANCELED);
    }
}

static void is_declined_at_once_with_no_receive(void)
{
    receiver_polls = true;
    CHECK(lend(0) == NULL && ticks == 1 && taken() == 0);
    check_received(expect(0), 0);
}

static void is_declined_for_a_scattered_receive(void)
{
    const ucp_request_param_t list = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE,
                                      .datatype = ucp_dt_make_iov()};
    ucp_dt_iov_t parts[] = {{to[0], 1}, {to[0] + 1, LENGTH - 1}};
    void *receive = ucp_tag_recv_nbx(workers[RECEIVER], parts, 2, 1, UINT64_MAX, &list);

    receiver_polls = true;
    CHECK(lend(0) == NULL && ticks == 1 && taken() == 0);
    check_received(receive, 0);
}

static void is_declined_behind_a_long_read(void)
{
    static uint8_t long_from[LONG_LENGTH], long_to[LONG_LENGTH];
    void *long_receive =
        ucp_tag_recv_nbx(workers[RECEIVER], long_to, LONG_LENGTH, 2, UINT64_MAX, &plain);
    void *long_send = ucp_tag_send_nbx(eps[SENDER], long_from, LONG_LENGTH, 2, &plain);
    void *receive = expect(0);

    receiver_polls = true;
    CHECK(lend(0) == NULL && taken() == 1);
    check_received(receive, 0);
    CHECK(finish(long_receive, RECEIVER, 2) == UCS_OK && finish(long_send, SENDER, 2) == UCS_OK);
}

static void is_declined_with_no_room_to_answer(void)
{
    uct_conn_t *conn = eps[RECEIVER]->lane->conn;
    const ucp_credit_t nothing = {.kind = UCP_CREDIT_GRANT};
    void *receive = expect(0), *frame;

    while (conn->ops.reserve(conn, sizeof(nothing), &frame) == UCS_OK) {
        memcpy(frame, &nothing, sizeof(nothing));
        CHECK(conn->ops.commit(conn, UCP_ID_CREDIT, sizeof(nothing)) == UCS_OK);
    }
    receiver_polls = true;
    CHECK(lend(0) == NULL && ticks == 1 && taken() == 0);
    check_received(receive, 0);
}

static void is_withdrawn_by_a_forced_close(void)
{
    static const ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                              .flags = UCP_EP_CLOSE_FLAG_FORCE};
    void *receive = expect(0);

    receiver_polls = true;
    half_ns = UCS_NS_PER_SEC;
    void *send = lend(0);
    hold_half(half_ns);
    CHECK(finish(ucp_ep_close_nbx(eps[SENDER], &force), SENDER, 1) == UCS_OK);
    CHECK(finish(send, SENDER, 1) == UCS_ERR_CANCELED);
    CHECK(finish(receive, RECEIVER, 2) == UCS_ERR_CANCELED);
}

static _Atomic unsigned posted;

static void *receive_all(UCS_V_UNUSED void *arg)
{
    for (unsigned i = 1; i <= RACES; i++) {
        void *receive = expect(0);
        posted = i;
        CHECK(finish(receive, RECEIVER, 1) == UCS_OK);
        CHECK(to[0][0] == (uint8_t)i && memcmp(to[0], to[0] + 1, LENGTH - 1) == 0);
    }
    return NULL;
}

/* The sender's patience goes from almost none to no end, so that either end may decide first. */
static void arrives_once_whichever_end_decides(void)
{
    pthread_t receiver;

    CHECK(pthread_create(&receiver, NULL, receive_all, NULL) == 0);
    for (unsigned i = 1; i <= RACES; i++) {
        while (posted != i) {
            ucp_worker_progress(workers[SENDER]);
        }
        tick_ns = i % 10 * TICK_NS;
        CHECK(finish(lend(0), SENDER, 1) == UCS_OK);
        memset(from[0], 0, LENGTH);
    }
    CHECK(pthread_join(receiver, NULL) == 0 && taken() >= RACES / 10);
}

/* The receiver then finds two void loans, each before its message. */
static void is_taken_back_from_a_busy_receiver(void)
{
    void *receives[] = {expect(0), expect(1)};
    uint8_t sent[2];

    for (unsigned i = 0; i < 2; i++) {
        CHECK(lend(i) == NULL && ticks > 1 && taken() == 0);
        sent[i] = from[i][0]++;
    }
    for (unsigned i = 0; i < 2; i++) {
        CHECK(finish(receives[i], RECEIVER, 1) == UCS_OK && to[i][0] == sent[i]);
        CHECK(memcmp(to[i] + 1, from[i] + 1, LENGTH - 1) == 0);
    }
    is_read_by_the_progress_that_takes_it();
}

static void ends_in_a_receive_that_is_too_short(void)
{
    void *receive = ucp_tag_recv_nbx(workers[RECEIVER], to[0], 1, 1, UINT64_MAX, &plain);

    receiver_polls = true;
    CHECK(finish(lend(0), SENDER, 1) == UCS_OK && taken() == 1);
    CHECK(finish(receive, RECEIVER, 1) == UCS_ERR_MESSAGE_TRUNCATED);
}

static void is_made_once_by_a_send_that_waits_for_credit(void)
{
    eps[SENDER]->lane->credit = eps[RECEIVER]->lane->granted = 0;
    void *send = lend(0);
    uint64_t last_id = workers[SENDER]->last_request_id;
    void *receive = expect(0);
    CHECK(ticks > 1 && UCS_PTR_IS_PTR(send) && finish(send, SENDER, 2) == UCS_OK);
    CHECK(workers[SENDER]->last_request_id == last_id);
    check_received(receive, 0);
}

static void run(ucp_context_h context, void (*test)(void))
{
    receiver_polls = false;
    serial = 0;
    tick_ns = TICK_NS;
    connect_pair(context, must_not_fail);
    const ucp_lane_t *lane = eps[SENDER]->lane;
    test();
    CHECK(ucp_tag_probe_nb(workers[RECEIVER], 0, 0, 0, &(ucp_tag_recv_info_t){0}) == NULL);
    CHECK(ucs_list_is_empty(&lane->awaiting));
    ucp_worker_destroy(workers[SENDER]);
    ucp_worker_destroy(workers[RECEIVER]);
    passed++;
}

int main(void)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;

    skip_without_cma();
    alarm(120);
    setenv("UCX_TLS", "sm", 1);
    CHECK(ucp_init(&params, NULL, &context) == UCS_OK);
    run(context, is_read_by_the_progress_that_takes_it);
    run(context, is_seen_through_while_the_sender_writes_its_half);
    run(context, does_not_keep_the_receiver_from_other_work_if_the_sender_stalls);
    run(context, is_taken_by_a_receive_deep_in_the_queue);
    run(context, is_declined_at_once_with_no_receive);
    run(context, is_declined_for_a_scattered_receive);
    run(context, is_declined_behind_a_long_read);
    run(context, is_declined_with_no_room_to_answer);
    run(context, is_withdrawn_by_a_forced_close);
    run(context, arrives_once_whichever_end_decides);
    run(context, is_taken_back_from_a_busy_receiver);
    run(context, ends_in_a_receive_that_is_too_short);
    run(context, is_made_once_by_a_send_that_waits_for_credit);
    ucp_cleanup(context);
    printf("%u passed, 0 failed, 0 skipped\n", passed);
    return 0;
}
