/* The loops of a test, its threads, and the writing and checking of its data. */
#include "run.h"
#include "report.h"

#include <tools/common/control.h>
#include <tools/common/os.h>
#include <tools/common/pattern.h>

#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/thread.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    POLLS_BEFORE_YIELD = 1000,
    /* Iterations faster than this are timed in batches, or reading the clock would dominate. */
    FAST_ITERATION_NS = 500,
    FAST_BATCH = 32
};

void perf_poll(perf_thread_t *thread)
{
    if (thread->run->driver->progress(thread) != 0) {
        thread->idle_polls = 0;
    } else if (thread->idle_polls < POLLS_BEFORE_YIELD) {
        thread->idle_polls++;
    } else {
        ucs_thread_yield();
    }
}

void perf_check(const void *data, size_t length, uint64_t number, size_t offset)
{
    size_t good = pattern_check(data, length, number, offset);

    if (good != length) {
        tool_die("wrong data: byte %zu of message %" PRIu64 " is 0x%02x, not 0x%02x", offset + good,
                 number, ((const uint8_t *)data)[good], pattern_byte(number, offset + good));
    }
}

void perf_check_length(size_t length, size_t expected, uint64_t number)
{
    if (length != expected) {
        tool_die("wrong data: message %" PRIu64 " has %zu bytes, not %zu", number, length,
                 expected);
    }
}

/* Checks that the receive slot of operation `place` holds message `number`. */
static void check_shape(const perf_thread_t *thread, uint64_t place, uint64_t number)
{
    const perf_shape_t *shape = &thread->run->recv_shape;
    const uint8_t *slot = thread->memory + perf_recv_offset(thread->run, place);

    perf_download(thread, slot - thread->memory, thread->run->slot_size);
    for (size_t i = 0, offset = 0; i < shape->count; offset += shape->pieces[i++].length) {
        perf_check(slot + shape->pieces[i].offset, shape->pieces[i].length, number, offset);
    }
}

void perf_check_slot(const perf_thread_t *thread, uint64_t number)
{
    check_shape(thread, number, number);
}

static void fill_slot(perf_thread_t *thread, uint64_t number)
{
    const perf_shape_t *shape = &thread->run->send_shape;
    uint8_t *slot = thread->memory + perf_send_offset(thread->run, number);

    for (size_t i = 0, offset = 0; i < shape->count; offset += shape->pieces[i++].length) {
        pattern_fill(slot + shape->pieces[i].offset, shape->pieces[i].length, number, offset);
    }
    perf_upload(thread, slot - thread->memory, thread->run->slot_size);
}

/* The last byte of a put in a ping-pong. Never zero, and never what its slot held before. */
static uint8_t marker_of(uint64_t number)
{
    return (uint8_t)((number % 255) + 1);
}

/* Every atomic takes its target from its own number to the next. */
static void check_counter(const perf_run_t *run, const void *word, uint64_t expected)
{
    uint64_t value = 0;

    memcpy(&value, word, run->params.size);
    expected &= run->params.size == 4 ? UINT32_MAX : UINT64_MAX;
    if (value != expected) {
        tool_die("wrong data: an atomic's target held %" PRIu64 ", not %" PRIu64, value, expected);
    }
}

static void prepare_one_sided(perf_thread_t *thread)
{
    const perf_run_t *run = thread->run;
    const perf_shape_t *shape = &run->send_shape;
    perf_op_t op = run->params.kind->op;
    uint64_t number = thread->sent;

    if (op >= PERF_ADD) {
        perf_operands_t *operands = &thread->operands[number & run->ring_mask];

        operands->value = op <= PERF_FADD ? 1 : number + (op == PERF_SWAP);
        operands->result = number + 1;
    } else if (op == PERF_GET && run->verify) {
        memset(thread->memory + perf_recv_offset(run, number), 0, run->slot_size);
        perf_upload(thread, perf_recv_offset(run, number), run->slot_size);
    } else if (run->params.kind->pattern == PERF_PING_PONG) {
        size_t last = perf_send_offset(run, number) + shape->pieces[shape->count - 1].offset +
                      shape->pieces[shape->count - 1].length - 1;

        thread->memory[last] = marker_of(number);
        perf_upload(thread, last, 1);
    }
}

static void post(perf_thread_t *thread)
{
    const perf_run_t *run = thread->run;

    if (run->verify && run->params.kind->op <= PERF_PUT) {
        fill_slot(thread, thread->sent);
    }
    if (run->params.kind->op >= PERF_PUT) {
        prepare_one_sided(thread);
    }
    run->driver->post(thread);
    thread->sent++;
}

static void retire_down_to(perf_thread_t *thread, unsigned in_flight)
{
    const perf_run_t *run = thread->run;

    for (; thread->sent - thread->retired > in_flight; thread->retired++) {
        uint64_t number = thread->retired;

        run->driver->retire(thread);
        if (run->verify && run->params.kind->op == PERF_GET) {
            check_shape(thread, number, number & run->slot_mask);
        } else if (run->verify && run->params.kind->op > PERF_ADD) {
            check_counter(run, &thread->operands[number & run->ring_mask].result, number);
        }
    }
}

static void receive_put(perf_thread_t *thread)
{
    const perf_run_t *run = thread->run;
    uint8_t *slot = thread->memory + perf_recv_offset(run, thread->received);
    size_t body = run->params.size - 1;

    while (__atomic_load_n(&slot[body], __ATOMIC_ACQUIRE) != marker_of(thread->received)) {
        perf_poll(thread);
        perf_download(thread, slot + body - thread->memory, 1);
    }
    if (run->verify) {
        /* A put's bytes may land in any order. */
        uint64_t deadline = ucs_clock_ns() + (10 * UCS_NS_PER_SEC);

        while (pattern_check(slot, body, thread->received, 0) != body &&
               ucs_clock_ns() < deadline) {
            perf_poll(thread);
            perf_download(thread, slot - thread->memory, body);
        }
        perf_check(slot, body, thread->received, 0);
    }
}

static void receive(perf_thread_t *thread)
{
    const perf_run_t *run = thread->run;

    if (run->params.kind->op == PERF_PUT) {
        receive_put(thread);
    } else if (run->params.kind->op == PERF_ADD) {
        uint32_t *counter = (uint32_t *)(thread->memory + perf_recv_offset(run, 0));

        while (__atomic_load_n(counter, __ATOMIC_ACQUIRE) == (uint32_t)thread->received) {
            perf_poll(thread);
        }
    } else {
        run->driver->receive(thread);
    }
    thread->received++;
    thread->idle_polls = 0;
}

static void expect(perf_thread_t *thread)
{
    if (thread->run->driver->expect != NULL && thread->run->params.kind->op < PERF_PUT) {
        thread->run->driver->expect(thread);
    }
}

static perf_figures_t figures_of(const perf_thread_t *thread)
{
    const perf_params_t *params = &thread->run->params;
    bool two_way = params->kind->pattern == PERF_PING_PONG && thread->run->role != PERF_BOTH;

    return meter_figures(&thread->meter, two_way ? 2 : 1,
                         params->size + (params->kind->uct ? 0 : params->header), params->rank);
}

static void tick(perf_thread_t *thread, uint64_t iterations)
{
    if (--thread->meter.left != 0) {
        return;
    }
    tool_heartbeat();
    if (!meter_sample(&thread->meter)) {
        return;
    }
    meter_mark(&thread->meter, iterations);
    if (thread->run->timed) {
        perf_figures_t figures = figures_of(thread);

        perf_report_progress(&thread->run->params, thread->index, &figures);
    }
}

/* The clock is read while the message is on its way, where it costs nothing. */
static void ping(perf_thread_t *thread, uint64_t count)
{
    post(thread);
    for (uint64_t done = 1; done <= count; done++) {
        receive(thread);
        retire_down_to(thread, 0);
        if (done < count) {
            post(thread);
        }
        tick(thread, done);
    }
}

static void pong(perf_thread_t *thread, uint64_t count)
{
    for (uint64_t done = 0; done < count; done++) {
        receive(thread);
        post(thread);
        expect(thread);
        retire_down_to(thread, 0);
    }
}

static void flow(perf_thread_t *thread, uint64_t count, bool to_itself)
{
    unsigned window = thread->run->params.window;

    for (uint64_t done = 1; done <= count; done++) {
        if (to_itself) {
            expect(thread);
            post(thread);
            receive(thread);
        } else {
            post(thread);
        }
        retire_down_to(thread, window - 1);
        tick(thread, done);
    }
    retire_down_to(thread, 0);
}

/* The clock stops only when the other side has the data. */
static void initiate(perf_thread_t *thread, uint64_t count)
{
    const perf_run_t *run = thread->run;
    bool ping_pong = run->params.kind->pattern == PERF_PING_PONG;
    bool one_sided = run->params.kind->op >= PERF_PUT;

    meter_start(&thread->meter, run->batch);
    if (ping_pong && run->role == PERF_CLIENT) {
        ping(thread, count);
    } else {
        flow(thread, count, run->role == PERF_BOTH && (ping_pong || !one_sided));
        if (one_sided) {
            run->driver->flush(thread);
        } else if (run->role == PERF_CLIENT) {
            run->driver->await_acknowledgement(thread);
        }
    }
    meter_mark(&thread->meter, count);
}

static void respond(perf_thread_t *thread, uint64_t count)
{
    const perf_run_t *run = thread->run;

    if (run->params.kind->pattern == PERF_PING_PONG) {
        pong(thread, count);
    } else if (run->params.kind->op < PERF_PUT) {
        for (uint64_t done = 0; done < count; done++) {
            receive(thread);
        }
        if (run->driver->acknowledge != NULL) {
            run->driver->acknowledge(thread);
        }
    }
}

/* What a thread does when it has nothing of its own left: the other side may still need it. */
static void linger(void *arg)
{
    perf_thread_t *thread = arg;
    const perf_run_t *run = thread->run;

    if (run->timed && run->role == PERF_SERVER && (run->params.flags & PERF_PASSIVE) &&
        run->params.kind->op >= PERF_PUT && run->params.kind->pattern != PERF_PING_PONG) {
        os_sleep_ms(1);
    } else {
        perf_poll(thread);
    }
}

static void work(perf_thread_t *thread)
{
    perf_run_t *run = thread->run;
    uint64_t count = run->timed ? run->params.iterations : run->params.warmup;

    if (run->cpu_count > 0 && run->params.threads > 1) {
        os_set_affinity(&run->cpus[thread->index], 1);
    }
    thread->limit += count;
    atomic_fetch_add(&run->started, 1);
    while (atomic_load(&run->started) < run->params.threads) {
        ucs_thread_yield();
    }
    if (run->role == PERF_SERVER) {
        respond(thread, count);
    } else {
        initiate(thread, count);
    }
    tool_heartbeat();
    atomic_fetch_add(&run->finished, 1);
}

static void thread_main(void *arg)
{
    perf_thread_t *thread = arg;

    work(thread);
    while (!atomic_load(&thread->run->over)) {
        linger(thread);
    }
}

static void run_phase(perf_run_t *run)
{
    ucs_thread_t *handles[PERF_THREADS_MAX] = {NULL};
    unsigned count = run->params.threads;

    atomic_store(&run->started, 0);
    atomic_store(&run->finished, 0);
    atomic_store(&run->over, false);
    for (unsigned i = 1; i < count; i++) {
        tool_check(ucs_thread_start(thread_main, &run->threads[i], &handles[i]), "start a thread");
    }
    work(run->threads);
    while (atomic_load(&run->finished) < count) {
        linger(run->threads);
    }
    control_swap_number(0, linger, run->threads);
    atomic_store(&run->over, true);
    for (unsigned i = 1; i < count; i++) {
        ucs_thread_join(handles[i]);
    }
    if (run->cpu_count > 0) {
        os_set_affinity(run->cpus, run->cpu_count);
    }
}

/* What one-sided operations left at the target. */
static void check_target(const perf_thread_t *thread)
{
    const perf_run_t *run = thread->run;

    if (run->params.kind->op >= PERF_ADD) {
        check_counter(run, thread->memory + perf_recv_offset(run, 0), thread->limit);
    } else if (run->params.kind->op == PERF_PUT && run->params.kind->pattern != PERF_PING_PONG) {
        for (uint64_t back = 1; back <= tool_min(thread->limit, run->slot_mask + 1); back++) {
            perf_check_slot(thread, thread->limit - back);
        }
    }
}

/* Returns the extent. */
static size_t make_shape(perf_shape_t *shape, const perf_params_t *params, bool in_pieces)
{
    size_t offset = 0;

    shape->count = in_pieces ? params->piece_count : 1;
    for (unsigned i = 0; i < shape->count; i++) {
        shape->pieces[i].offset = offset;
        shape->pieces[i].length = in_pieces ? params->pieces[i] : params->size;
        offset += tool_max(shape->pieces[i].length, in_pieces ? params->stride : 0);
    }
    return offset;
}

static const char *lay_out(perf_run_t *run)
{
    const perf_params_t *params = &run->params;
    bool in_pieces = params->send_layout == PERF_IOV || params->send_layout == PERF_SHORT_IOV ||
                     params->send_layout == PERF_ZCOPY;
    bool is_get = params->kind->op == PERF_GET;
    size_t extent = tool_max(
        make_shape(&run->send_shape, params, in_pieces && !is_get),
        make_shape(&run->recv_shape, params, is_get ? in_pieces : params->recv_layout == PERF_IOV));

    while (run->ring_mask + 1 < params->window) {
        run->ring_mask = (run->ring_mask * 2) + 1;
    }
    run->slot_mask = run->verify ? run->ring_mask : 0;
    /* Apart even from the next line, which a CPU may fetch along with one that it polls. */
    run->slot_size = (extent + 128) & ~(size_t)127;
    if (run->slot_size > PERF_SIZE_MAX / (run->slot_mask + 1)) {
        return "the buffers would be over 1 TiB: lower -s, -i or -O";
    }
    run->memory_size = 2 * run->slot_size * (run->slot_mask + 1);
    if (run->cpu_count > 0 && run->cpu_count < params->threads) {
        return "-c needs a CPU for each thread";
    }
    return NULL;
}

static void open_threads(perf_run_t *run)
{
    size_t size = run->params.threads * sizeof(perf_thread_t);

    run->threads = ucs_aligned_alloc(_Alignof(perf_thread_t), size);
    if (run->threads == NULL) {
        tool_die("out of memory");
    }
    memset(run->threads, 0, size);
    for (unsigned i = 0; i < run->params.threads; i++) {
        perf_thread_t *thread = &run->threads[i];

        thread->run = run;
        thread->index = i;
        thread->operands = tool_alloc(run->ring_mask + 1, sizeof(*thread->operands));
        run->driver->connect(thread);
        memset(thread->memory, 0, run->memory_size);
        perf_upload(thread, run->memory_size / 2, run->memory_size / 2);
        for (unsigned slot = 0; slot <= run->slot_mask; slot++) {
            fill_slot(thread, slot);
        }
        tool_heartbeat();
    }
    control_swap_number(0, linger, run->threads);
}

static void close_threads(perf_run_t *run)
{
    for (unsigned i = 0; i < run->params.threads; i++) {
        if (run->verify && run->role != PERF_CLIENT) {
            check_target(&run->threads[i]);
        }
        run->driver->disconnect(&run->threads[i]);
        free(run->threads[i].operands);
    }
    ucs_aligned_free(run->threads);
}

static unsigned choose_batch(const perf_run_t *run)
{
    const meter_t *meter = &run->threads->meter;

    if ((run->params.kind->pattern == PERF_PING_PONG && run->role != PERF_BOTH) ||
        run->params.iterations < UINT64_C(10) * FAST_BATCH || run->params.warmup == 0) {
        return 1;
    }
    return meter_figures(meter, 1, 0, 50).percentile * 1e3 < FAST_ITERATION_NS ? FAST_BATCH : 1;
}

/* Over several threads, times are those of one thread, and rates are of all together. */
static void collect(perf_run_t *run, perf_result_t *result)
{
    perf_figures_t *total = &result->figures;
    meter_t *meter = &run->threads->meter;
    unsigned threads = run->params.threads;

    for (unsigned i = 1; i < threads; i++) {
        const meter_t *other = &run->threads[i].meter;

        meter_merge(meter, other);
        meter->start_ns = tool_min(meter->start_ns, other->start_ns);
        meter->latest.ns = tool_max(meter->latest.ns, other->latest.ns);
    }
    *total = figures_of(run->threads);
    if (threads > 1) {
        total->overall.rate *= threads;
        total->overall.bandwidth *= threads;
        total->average = total->overall;
    }
    result->batch = run->batch;
}

/* Returns whether both sides can run the test. */
static bool agree(const char *problem)
{
    char *theirs = control_swap(problem == NULL ? "" : problem,
                                problem == NULL ? 0 : strlen(problem), NULL, NULL);
    bool ok = problem == NULL && theirs[0] == '\0';

    if (problem != NULL) {
        tool_error("%s", problem);
    } else if (!ok) {
        tool_error("on the other side, %s", control_printable(theirs));
    }
    free(theirs);
    return ok;
}

bool perf_run(const perf_params_t *params, perf_role_t role, const unsigned *cpus,
              unsigned cpu_count, perf_result_t *result)
{
    perf_run_t run = {.params = *params,
                      .role = role,
                      .driver = params->kind->uct ? &perf_uct_driver : &perf_ucp_driver,
                      .verify = params->flags & PERF_VERIFY,
                      .cpus = cpus,
                      .cpu_count = cpu_count,
                      .batch = 1};
    const char *problem = lay_out(&run);
    bool ok;

    problem = problem != NULL ? problem : run.driver->open(&run);
    ok = agree(problem);
    if (ok) {
        open_threads(&run);
        perf_report_begin(params);
        if (params->warmup > 0) {
            run_phase(&run);
        }
        run.batch = role == PERF_SERVER ? 1 : choose_batch(&run);
        run.timed = true;
        run_phase(&run);
        if (role != PERF_SERVER) {
            collect(&run, result);
        }
        if (role != PERF_SERVER && perf_report_wants_protocol()) {
            run.driver->name_protocol(run.threads, result->protocol, sizeof(result->protocol));
        }
        close_threads(&run);
    }
    if (problem == NULL) {
        run.driver->close(&run);
    }
    return ok;
}
