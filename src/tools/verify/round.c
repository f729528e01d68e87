/* Keeps the two sides of a case in step, and checks what each operation did. */
#include "session.h"

#include <tools/common/control.h>
#include <tools/common/pattern.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 2, /* One each way. */
    PING_PONG_ROUNDS = 4,
    WINDOW = 8,
    FLOOD = 2000,
    ROUND_BYTES = 16 << 20 /* Windows and floods are cut to about this. */
};

/* What one atomic starts with and must leave. */
typedef struct atomic_plan {
    uint64_t before, operand, swap, after;
} atomic_plan_t;

static atomic_plan_t plan_atomic(const verify_case_t *item, uint64_t seed)
{
    uint64_t mask = item->size == 4 ? UINT32_MAX : UINT64_MAX;
    atomic_plan_t plan = {.before = pattern_word(seed, 0) & mask,
                          .operand = pattern_word(seed, 1) & mask,
                          .swap = pattern_word(seed, 2) & mask};
    const uint64_t results[] = {(plan.before + plan.operand) & mask, plan.before & plan.operand,
                                plan.before | plan.operand, plan.before ^ plan.operand};

    if (item->op == VERIFY_CSWAP) {
        /* Every other comparison fails, by the top bit alone. */
        plan.operand = seed % 2 == 0 ? plan.before : plan.before ^ (mask - (mask >> 1));
        plan.after = seed % 2 == 0 ? plan.swap : plan.before;
    } else if (item->op == VERIFY_SWAP) {
        plan.after = plan.operand;
    } else {
        plan.after = results[(item->op - VERIFY_ADD) % TOOL_COUNT(results)];
    }
    return plan;
}

static void check_word(const char *what, const void *word, size_t size, uint64_t expected)
{
    uint64_t value = 0;

    memcpy(&value, word, size);
    if (value != expected) {
        verify_fault("%s 0x%" PRIx64 ", not 0x%" PRIx64, what, value, expected);
    }
}

void verify_task_done(verify_task_t *task, ucs_status_t status)
{
    const verify_case_t *item = &task->session->item;

    /* The other side may never complete after this, so the run cannot go on. */
    tool_check(status, task->is_receive ? "receive" : "send");
    if (task->is_done) {
        verify_fault("an operation completed twice");
        return;
    }
    task->is_done = true;
    task->session->pending--;
    tool_heartbeat();
    if (task->is_receive && task->length != item->size) {
        verify_fault("a receive reported %zu bytes", task->length);
    }
    if (task->is_receive || item->op == VERIFY_GET) {
        verify_buffer_check(&task->buffer);
    } else if (item->op >= VERIFY_FADD) {
        check_word("an atomic fetched", &task->result, item->size,
                   plan_atomic(item, task->buffer.seed).before);
    }
    verify_buffer_spoil(&task->buffer);
    task->operand = ~task->operand;
    if (task->header != NULL) {
        memset(task->header, 0xff, item->header);
    }
}

static size_t slot_size(const verify_session_t *session)
{
    return ((session->item.size + 7) & ~(size_t)7) + ((size_t)2 * VERIFY_GUARD);
}

size_t verify_target_offset(const verify_session_t *session, unsigned index)
{
    /* As badly aligned as the operation allows. */
    size_t skew = session->item.op >= VERIFY_ADD ? index * session->item.size : index;

    return (index * slot_size(session)) + VERIFY_GUARD + (skew % 8);
}

/* Different in each operation of a case, and the same whenever that case is run. */
static uint64_t seed_of(const verify_session_t *session, unsigned round, unsigned index)
{
    return (session->item.size << 16) + ((uint64_t)round * (FLOOD + 1)) + index;
}

static uint8_t *gpu_target(const verify_session_t *session)
{
    return session->target != session->memory.local ? session->memory.local : NULL;
}

static void prepare_target(verify_session_t *session, unsigned round)
{
    const verify_case_t *item = &session->item;

    memset(session->target, VERIFY_AROUND_TARGET, session->count * slot_size(session));
    for (unsigned i = 0; i < session->count && item->op != VERIFY_PUT; i++) {
        pattern_fill(session->target + verify_target_offset(session, i), item->size,
                     seed_of(session, round, i), 0);
    }
    tool_memory_upload(gpu_target(session), session->target, session->count * slot_size(session));
}

static void check_target(const verify_session_t *session, unsigned round)
{
    const verify_case_t *item = &session->item;
    const uint8_t *memory = session->target, *end = memory;

    tool_memory_download(gpu_target(session), session->target, session->count * slot_size(session));
    for (unsigned i = 0; i < session->count; i++) {
        const uint8_t *data = memory + verify_target_offset(session, i);
        uint64_t seed = seed_of(session, round, i);

        verify_check_guard(end, data - end, VERIFY_AROUND_TARGET);
        if (item->op >= VERIFY_ADD) {
            check_word("an atomic left", data, item->size, plan_atomic(item, seed).after);
        } else {
            verify_check_bytes("the target", data, item->size, seed, 0);
        }
        end = data + item->size;
    }
    verify_check_guard(end, memory + (session->count * slot_size(session)) - end,
                       VERIFY_AROUND_TARGET);
}

static void prepare_send(verify_task_t *task)
{
    const verify_case_t *item = &task->session->item;
    uint32_t index = task->index;

    if (item->op >= VERIFY_ADD) {
        atomic_plan_t plan = plan_atomic(item, task->buffer.seed);

        task->operand = plan.operand;
        task->result = plan.swap;
    } else if (item->op != VERIFY_GET) {
        verify_buffer_fill(&task->buffer);
    }
    if (item->header > 0) {
        task->header = tool_alloc(item->header, 1);
        pattern_fill(task->header, item->header, index, 0);
        memcpy(task->header, &index, sizeof(index));
    }
}

static verify_task_t *open_tasks(verify_session_t *session, unsigned round, bool is_receive)
{
    verify_task_t *tasks = tool_alloc(session->count, sizeof(*tasks));

    for (unsigned i = 0; i < session->count; i++) {
        tasks[i] = (verify_task_t){.session = session, .index = i, .is_receive = is_receive};
        verify_buffer_open(&tasks[i].buffer, session->item.type,
                           is_receive ? session->item.target : session->item.origin,
                           session->item.size, seed_of(session, round, i), is_receive);
        if (!is_receive) {
            prepare_send(&tasks[i]);
        }
    }
    session->pending += session->count;
    return tasks;
}

static void close_task(verify_task_t *task)
{
    verify_buffer_close(&task->buffer);
    free(task->header);
    free(task->own_request);
}

static void each_task(const verify_session_t *session, verify_task_t *tasks,
                      void (*func)(verify_task_t *task))
{
    for (unsigned i = 0; tasks != NULL && i < session->count; i++) {
        func(&tasks[i]);
    }
}

/* A send's buffer is overwritten at the first chance, even while the sides wait for each other. */
static void idle(void *arg)
{
    verify_session_t *session = arg;

    link_idle(&session->link);
    each_task(session, session->sends, verify_poll);
}

static void meet(verify_session_t *session)
{
    control_swap_number(0, idle, session);
}

/* Sends are kept until the other side is done, so that an early completion is not a crash. */
static void meet_and_close_sends(verify_session_t *session)
{
    meet(session);
    each_task(session, session->old_sends, close_task);
    free(session->old_sends);
    session->old_sends = NULL;
}

static void check_unmatched(verify_task_t *task)
{
    if (task->is_done) {
        verify_fault("a synchronous send completed before its receive was posted");
    }
}

static void await_arrival(verify_session_t *session)
{
    while (session->receives != NULL && !verify_has_arrived(session)) {
        idle(session);
    }
    if (session->item.op == VERIFY_TAG_SYNC) {
        meet(session);
        idle(session);
        each_task(session, session->sends, check_unmatched);
        meet(session);
    }
}

static void end_by_flush(verify_task_t *task)
{
    verify_poll(task);
    if (!task->is_done && task->request == NULL) {
        verify_task_done(task, UCS_OK);
    }
}

static void complete(verify_session_t *session)
{
    const verify_case_t *item = &session->item;

    /* A flush answers for one-sided operations only. Others are waited for after it. */
    if (item->completion == VERIFY_FLUSH && session->sends != NULL) {
        link_flush(&session->link);
        if (item->op >= VERIFY_PUT) {
            each_task(session, session->sends, end_by_flush);
        }
    }
    for (;;) {
        each_task(session, session->receives, verify_poll);
        each_task(session, session->sends, verify_poll);
        if (session->pending == 0) {
            return;
        }
        if (item->completion != VERIFY_WAIT) {
            link_idle(&session->link);
        } else if (ucp_worker_progress(session->link.worker) == 0) {
            tool_check(ucp_worker_wait(session->link.worker), "wait for events");
        }
    }
}

static void run_round(verify_session_t *session, unsigned round)
{
    const verify_case_t *item = &session->item;
    bool sends = round % 2 == 0 ? session->is_first : session->is_second;
    bool is_target = round % 2 == 0 ? session->is_second : session->is_first;
    bool one_sided = item->op >= VERIFY_PUT;

    session->arrivals = 0;
    session->sends = sends ? open_tasks(session, round, false) : NULL;
    session->receives = is_target && !one_sided ? open_tasks(session, round, true) : NULL;
    if (is_target && one_sided) {
        prepare_target(session, round);
    }
    if (!item->unexpected) {
        each_task(session, session->receives, verify_post_receive);
    }
    meet_and_close_sends(session);

    each_task(session, session->sends, verify_post_send);
    if (item->unexpected) {
        await_arrival(session);
        each_task(session, session->receives, verify_post_receive);
    }
    complete(session);

    if (one_sided) {
        if (sends) {
            link_flush(&session->link);
        }
        meet(session);
        if (is_target) {
            check_target(session, round);
        }
    }
    each_task(session, session->receives, close_task);
    free(session->receives);
    session->old_sends = session->sends;
    session->sends = session->receives = NULL;
}

static void start_memory(const verify_session_t *session, ucs_memory_type_t type)
{
    const char *problem = tool_memory_start(session->context, type, !session->is_first);

    if (problem != NULL) {
        tool_die("%s", problem);
    }
}

void verify_run_case(verify_session_t *session, const verify_case_t *item,
                     char fault[TOOL_LINE_MAX])
{
    static const unsigned counts[] = {1, WINDOW, FLOOD};
    unsigned rounds = item->flow == VERIFY_PING_PONG ? PING_PONG_ROUNDS : ROUNDS;
    size_t message_bytes = item->size + item->header + ((size_t)item->type * VERIFY_GUARD) + 1;
    uint8_t *heap = NULL;
    char *theirs;

    start_memory(session, item->origin);
    start_memory(session, item->target);
    session->item = *item;
    session->count = tool_min(counts[item->flow], tool_max(ROUND_BYTES / message_bytes, 2));
    if (item->op >= VERIFY_PUT) {
        size_t size = session->count * slot_size(session);

        heap = item->allocated ? NULL : tool_memory_alloc(item->target, size);
        link_memory_map(session->context, heap, size, item->target, 0, &session->memory);
        session->target =
            item->target == UCS_MEMORY_TYPE_HOST ? session->memory.local : tool_alloc(size, 1);
        link_memory_swap(&session->link, session->context, &session->memory);
    }
    for (unsigned round = 0; round < rounds; round++) {
        run_round(session, round);
    }
    meet_and_close_sends(session);

    verify_take_fault(fault);
    theirs = control_swap(fault, strlen(fault), link_idle, &session->link);
    if (fault[0] == '\0' && theirs[0] != '\0') {
        tool_append(fault, TOOL_LINE_MAX, "on the other side, %s", control_printable(theirs));
    }
    free(theirs);
    if (item->op >= VERIFY_PUT) {
        if (gpu_target(session) != NULL) {
            free(session->target);
        }
        link_memory_unmap(session->context, &session->memory);
        tool_memory_free(item->target, heap);
    }
    tool_heartbeat();
}
