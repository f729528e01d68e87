/*
 * What a worker does with messages that no correct peer sends. Two workers are connected over
 * shared memory, and the test writes frames of its own into the connection of one, the forger.
 */
#include "pair.h"

#include <ucp/proto/copy.h>
#include <ucp/rma/key.h>
#include <ucs/debug/log_def.h>

#include <sys/wait.h>
#include <unistd.h>

enum {
    VICTIM,
    FORGER,
    LENGTH = 1024 * 1024
};

static ucp_rkey_h rkey; /* The forger's, to `memory`. */
static char memory[LENGTH], buffer[LENGTH];
static ucs_status_t failure;

static ucs_log_func_rc_t keep_line(UCS_V_UNUSED const char *file, UCS_V_UNUSED unsigned line,
                                   UCS_V_UNUSED const char *function,
                                   UCS_V_UNUSED ucs_log_level_t level,
                                   UCS_V_UNUSED const ucs_log_component_config_t *config,
                                   const char *format, va_list arguments)
{
    vsnprintf(logged, sizeof(logged), format, arguments);
    return UCS_LOG_FUNC_RC_STOP;
}

static void on_failure(UCS_V_UNUSED void *arg, ucp_ep_h ep, ucs_status_t status)
{
    failure = ep == eps[VICTIM] ? status : failure;
}

static void connect_workers(ucp_context_h context, const void *key)
{
    connect_pair(context, on_failure);
    CHECK(ucp_ep_rkey_unpack(eps[FORGER], key, &rkey) == UCS_OK);
    failure = UCS_OK;
    logged[0] = '\0';
}

/* Returns false if the ring is full. */
static bool forge(unsigned id, const void *message, size_t length)
{
    uct_conn_t *conn = eps[FORGER]->peer->lane->conn;
    void *frame;

    if (conn->ops.reserve(conn, length, &frame) != UCS_OK) {
        return false;
    }
    memcpy(frame, message, length);
    return conn->ops.commit(conn, id, length) == UCS_OK;
}

static void expect_refusal(unsigned id, const void *message, size_t length, const char *words)
{
    CHECK(forge(id, message, length));
    while (failure == UCS_OK) {
        ucp_worker_progress(workers[VICTIM]);
    }
    CHECK(failure == UCS_ERR_IO_ERROR && strstr(logged, words) != NULL);
}

static void refuse_envelope(ucp_envelope_t envelope, const char *words)
{
    expect_refusal(UCP_ID_ENVELOPE, &envelope, sizeof(envelope), words);
    CHECK(workers[VICTIM]->conn->budget.stored == 0 && workers[VICTIM]->tag->depth == 0);
}

static void more_than_its_credit(void)
{
    refuse_envelope((ucp_envelope_t){.length = LENGTH}, "credit");
}

static void too_long_to_be_eager(void)
{
    refuse_envelope((ucp_envelope_t){.length = UCP_EAGER_MAX + 1, .kind = UCP_ID_AM}, "envelope");
}

static void too_long_for_memory(void)
{
    refuse_envelope((ucp_envelope_t){.length = UCP_MESSAGE_MAX + 1, .flags = UCP_ENVELOPE_RNDV},
                    "envelope");
}

static void too_many_endpoints(void)
{
    uint64_t frame[2] = {2};

    while (frame[0] < 2 + 65536) {
        frame[0] += forge(UCP_ID_STREAM, frame, sizeof(frame));
        ucp_worker_progress(workers[VICTIM]);
    }
    while (ucp_worker_progress(workers[VICTIM]) != 0) {
    }
    CHECK(failure == UCS_OK);
    expect_refusal(UCP_ID_STREAM, frame, sizeof(frame), "endpoints");
}

static void end_without_data(void *request, const char *words)
{
    ucp_answer_t end = {.id = workers[VICTIM]->conn->last_request_id};
    expect_refusal(UCP_ID_END, &end, sizeof(end), words);
    CHECK(finish(request, VICTIM, 1) == UCS_ERR_IO_ERROR);
}

static void the_end_of_a_receive_that_is_empty(void)
{
    ucp_envelope_t envelope = {.length = LENGTH, .send_id = 1, .flags = UCP_ENVELOPE_RNDV};
    uint64_t before = workers[VICTIM]->conn->last_request_id;

    void *receive = ucp_tag_recv_nbx(workers[VICTIM], buffer, LENGTH, 0, 0, &plain);
    CHECK(forge(UCP_ID_ENVELOPE, &envelope, sizeof(envelope)));
    while (workers[VICTIM]->conn->last_request_id == before) {
        ucp_worker_progress(workers[VICTIM]);
    }
    end_without_data(receive, "without its data");
}

static void the_end_of_a_send(void)
{
    end_without_data(ucp_tag_send_nbx(eps[VICTIM], buffer, LENGTH, 0, &plain), "not asked for");
}

/* The count starts near its limit, which would take a gigabyte to reach. */
static void ask_and_never_read(size_t length)
{
    ucp_rma_request_t get = {.key = rkey->id,
                             .address = (uintptr_t)memory,
                             .length = length,
                             .request_id = 1,
                             .kind = UCP_RMA_GET};

    eps[VICTIM]->peer->control.bytes = (size_t)1023 * LENGTH;
    for (unsigned i = 0; i < 5000 && failure == UCS_OK; i++) {
        forge(UCP_ID_RMA, &get, sizeof(get));
        ucp_worker_progress(workers[VICTIM]);
    }
    CHECK(failure == UCS_ERR_IO_ERROR && strstr(logged, "without reading") != NULL);
}

static void short_gets_that_it_never_reads(void)
{
    ask_and_never_read(UCP_RESULT_MAX);
}

static void long_gets_that_it_never_reads(void)
{
    ask_and_never_read(LENGTH);
}

/* If they did, one could come round to that of an invitation which the target has yet to read. */
static void invitations_with_no_room_use_no_generation(void)
{
    const ucp_credit_t nothing = {.kind = UCP_CREDIT_GRANT};
    const ucp_lane_t *lane = eps[FORGER]->peer->lane;

    for (int round = 0; round < 3; round++) {
        while (round == 2 && forge(UCP_ID_CREDIT, &nothing, sizeof(nothing))) {
        }
        unsigned before = lane->copy != NULL ? lane->copy->generation : 0;
        memset(memory, round + 1, LENGTH);
        void *get = ucp_get_nbx(eps[FORGER], buffer, LENGTH, (uintptr_t)memory, rkey, &plain);
        CHECK(finish(get, FORGER, round == 2 ? 1 : 2) == UCS_OK);
        CHECK(memcmp(buffer, memory, LENGTH) == 0);
        CHECK(lane->copy != NULL && lane->copy->generation == before + (round != 2));
    }
}

int main(void)
{
    static void (*const cases[])(void) = {more_than_its_credit,
                                          too_long_to_be_eager,
                                          too_long_for_memory,
                                          too_many_endpoints,
                                          the_end_of_a_receive_that_is_empty,
                                          the_end_of_a_send,
                                          short_gets_that_it_never_reads,
                                          long_gets_that_it_never_reads,
                                          invitations_with_no_room_use_no_generation};
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_STREAM |
                                       UCP_FEATURE_RMA};
    ucp_mem_map_params_t map = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                              UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                .address = memory,
                                .length = LENGTH};

    /* Each has a process, since the log drops all but the first few warnings of a kind. */
    for (size_t i = 0; i < ucs_static_array_size(cases); i++) {
        int status = -1;
        pid_t child = fork();
        if (child != 0) {
            CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
            continue;
        }
        ucp_context_h context;
        ucp_mem_h memh;
        void *key;
        size_t length;

        alarm(60);
        setenv("UCX_TLS", "sm", 1);
        ucs_log_push_handler(keep_line);
        CHECK(ucp_init(&params, NULL, &context) == UCS_OK &&
              ucp_mem_map(context, &map, &memh) == UCS_OK &&
              ucp_rkey_pack(context, memh, &key, &length) == UCS_OK);
        connect_workers(context, key);
        cases[i]();
        ucp_rkey_destroy(rkey);
        ucp_rkey_buffer_release(key);
        ucp_worker_destroy(workers[VICTIM]);
        ucp_worker_destroy(workers[FORGER]);
        CHECK(ucp_mem_unmap(context, memh) == UCS_OK);
        ucp_cleanup(context);
        return 0;
    }
    printf("%zu passed, 0 failed, 0 skipped\n", ucs_static_array_size(cases));
    return 0;
}
