/* Each operation, between each kind of memory and at each size, with a kill or a driver's error. */
#include "pair.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    KINDS = MANAGED + 1,
    SIZES = 3,
    TRANSFERS = KINDS * KINDS * SIZES
};

/* One process's part in a transfer. */
typedef struct part {
    buffer_t buffer;
    window_t window;
    unsigned seed;
    void *request;
    bool is_posted;
} part_t;

static const size_t lengths[SIZES] = {5000, 200 * KIB + 1, MIB + 13};
static part_t parts[TRANSFERS];

static bool is_one_sided(void)
{
    return operation == PUT || operation == GET;
}

static bool is_source(void)
{
    return is_sender != (operation == GET);
}

static ucs_status_t on_message(void *arg, const void *header, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *param)
{
    part_t *part = &parts[*(const uint8_t *)header];

    (void)arg, (void)header_length, (void)param;
    part->request = ucp_am_recv_data_nbx(worker, data, part->buffer.data, length, &no_param);
    part->is_posted = true;
    return UCS_OK;
}

static void prepare(unsigned index, kind_t kind, size_t length)
{
    static unsigned seed;
    part_t *part = &parts[index];

    seed++;
    *part = (part_t){.buffer = buffer_new(kind, length, seed * is_source()), .seed = seed};
    set_handler(on_message, NULL);
    if (is_one_sided()) {
        part->window = window_open(part->buffer);
    }
}

static void *start_sending(unsigned index, char *data, size_t length, window_t window)
{
    ucp_request_param_t with_header = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                       .flags = UCP_AM_SEND_FLAG_COPY_HEADER};

    switch (operation) {
    case TAG:
        return post(parts[index].buffer);
    case ACTIVE:
        return ucp_am_send_nbx(ep, 0, &(uint8_t){index}, 1, data, length, &with_header);
    case STREAM:
        return ucp_stream_send_nbx(ep, data, length, &no_param);
    case PUT:
        return ucp_put_nbx(ep, data, length, window.address, window.rkey, &no_param);
    default:
        return ucp_get_nbx(ep, data, length, window.address, window.rkey, &no_param);
    }
}

static void start(unsigned index)
{
    part_t *part = &parts[index];

    if (is_sender) {
        part->request = start_sending(index, part->buffer.data, part->buffer.length, part->window);
    } else if (operation == TAG || operation == STREAM) {
        part->request = operation == TAG ? post(part->buffer) : post_stream(part->buffer);
    } else {
        return;
    }
    part->is_posted = true;
}

/* For a receiver whose sender has given up. A receive that has begun has to end by itself. */
static ucs_status_t await_unless_unheard(part_t *part)
{
    if (is_pending(part->request)) {
        ucp_request_cancel(worker, part->request);
    }
    return part->is_posted ? await(part->request) : UCS_ERR_CANCELED;
}

/* With `is_whole`, every byte should be there. */
static void release(const part_t *part, bool is_whole)
{
    if (part->window.rkey != NULL) {
        ucp_rkey_destroy(part->window.rkey);
    }
    CHECK(part->window.memh == NULL || ucp_mem_unmap(context, part->window.memh) == UCS_OK);
    CHECK(!has_stand_in() || !is_busy(part->buffer));
    CHECK(!is_whole || buffer_holds(part->buffer, part->seed));
    buffer_free(part->buffer);
}

/* The kill comes with most transfers under way, and before the last has been sent. */
static void survive(bool is_victim)
{
    pid_t own = getpid(), victim;

    for (unsigned i = 0; i < TRANSFERS; i++) {
        unsigned kinds = i / SIZES;
        prepare(i, is_sender ? kinds / KINDS : kinds % KINDS, lengths[i % SIZES]);
    }
    exchange(&own, &victim, sizeof(victim));
    for (unsigned i = 0; i < TRANSFERS - (unsigned)is_sender; i++) {
        start(i);
    }
    if (is_sender) {
        while (is_pending(parts[TRANSFERS / 3].request)) {
            progress();
        }
        kill(is_victim ? own : victim, SIGKILL);
    }
    while (!peer_has_failed) {
        progress();
    }
    if (is_sender) {
        start(TRANSFERS - 1);
    }
    for (unsigned i = 0; i < TRANSFERS; i++) {
        snprintf(doing, sizeof(doing), "in transfer %u", i);
        ucs_status_t status = is_sender ? await(parts[i].request) : await_unless_unheard(&parts[i]);
        CHECK(status != UCS_OK || i != TRANSFERS - 1);
        release(&parts[i], status == UCS_OK || is_source());
    }
}

void test_killed_sender(void)
{
    survive(is_sender);
}

void test_killed_receiver(void)
{
    survive(is_receiver);
}

/* Ends both parts of a transfer, and returns whether this one has failed. */
static bool conclude(part_t *part)
{
    ucs_status_t mine = is_sender ? await(part->request) : UCS_OK, theirs;

    if (is_sender && is_one_sided()) {
        ucs_status_t flushed = await(ucp_ep_flush_nbx(ep, &no_param));
        mine = mine != UCS_OK ? mine : flushed;
    }
    exchange(&mine, &theirs, sizeof(mine));
    /* This comes after all that the sender had to say of it. */
    CHECK(await(is_sender ? ucp_tag_send_nbx(ep, NULL, 0, 2, &no_param)
                          : ucp_tag_recv_nbx(worker, NULL, 0, 2, -1, &no_param)) == UCS_OK);
    if (is_receiver && !is_one_sided()) {
        mine = theirs != UCS_OK ? await_unless_unheard(part) : await(part->request);
        CHECK(part->is_posted || theirs != UCS_OK);
    }
    return mine != UCS_OK;
}

/* Returns whether the transfer met the error, which one that takes another path may not. */
static bool pass_with_error(bool is_faulty, kind_t kind, size_t length, const char *call,
                            unsigned skip, int error)
{
    struct {
        bool has_failed;
        unsigned lines;
    } mine = {0}, theirs;

    snprintf(doing, sizeof(doing), "with %s %s failing after %u, %zu bytes of kind %d",
             is_faulty ? "its" : "the other's", call, skip, length, kind);
    prepare(0, kind, length);
    CU(softcuda_fail)(call, skip, is_faulty ? error : 0);
    barrier();
    /* Some receives are posted only once the message, or the news of its failure, has come. */
    for (int i = 0; is_receiver && skip == 0 && i < 100; i++) {
        progress();
    }
    start(0);
    mine.has_failed = conclude(&parts[0]);
    CU(softcuda_fail)(call, 0, 0);
    mine.lines = logged_lines;
    logged_lines = 0;
    exchange(&mine, &theirs, sizeof(mine));

    /* One line tells of it, and it ends whichever request needed that copy. */
    bool is_met = mine.lines + theirs.lines != 0;
    CHECK(mine.lines <= (unsigned)is_faulty && (mine.has_failed || theirs.has_failed) == is_met);
    CHECK(mine.has_failed || !is_met || (is_one_sided() ? is_receiver : is_sender && !is_faulty));
    release(&parts[0], !is_met);
    if (is_met && operation == STREAM) {
        pair_reconnect(); /* A stream with a gap stays broken. */
    }
    return is_met;
}

void test_driver_errors(void)
{
    static const char *const calls[] = {"cuEventRecord", "cuMemcpyAsync", "cuCtxPushCurrent_v2"};
    unsigned met = 0, tried = 0;

    need_stand_in();
    for (unsigned call = 0; call < 3; call++) {
        for (unsigned i = 0; i < 4 * SIZES; i++, tried++) {
            bool is_faulty = is_sender == i % 2;
            kind_t kind = is_faulty ? DEVICE + i / 2 % 2 : (i + call) % KINDS;
            met += pass_with_error(is_faulty, kind, lengths[i / 4], calls[call],
                                   i >= 8 && i % 4 != call, CUDA_OUT_OF_MEMORY);
            pass(DEVICE, DEVICE, 8);
        }
    }
    CHECK(met > tried / 2);

    /* A context that has failed stays so, and host memory goes on working. */
    for (int i = 0; i < 2; i++) {
        bool is_faulty = is_sender == i;
        CHECK(pass_with_error(is_faulty, is_faulty ? DEVICE : HOST, MIB, "copy", 1,
                              CUDA_ILLEGAL_ADDRESS));
    }
    CHECK(strstr(last_line, "illegal memory access") != NULL);
    pass(HOST, HOST, MIB);
}
