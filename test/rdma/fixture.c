/* The fixture, and the running of cases. */
#include "fixture.h"
#include "mock.h"

#include <ucs/debug/log_def.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/thread.h>
#include <uct/rdma/port.h>

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIDES_MAX = 1024,
    LOG_MAX = 8192,
    ALARM_S = 240
};

typedef enum outcome {
    PASSED,
    FAILED,
    SKIPPED
} outcome_t;

const uct_tl_t *tl;
bool on_mock, skips_joins;
unsigned deadline_s = 120;
_Thread_local uint64_t random_state = 1;
char logged[LOG_MAX];

static side_t *sides[SIDES_MAX];
static unsigned side_limit; /* None from here on has been used. */
static unsigned counts[SKIPPED + 1];
static uint64_t started;

void fail(const char *condition, const char *file, int line)
{
    printf("%s%s:%d: expected %s\n", logged, file, line, condition);
    fflush(stdout);
    _exit(1);
}

void skip(const char *reason)
{
    printf("     %s\n", reason);
    fflush(stdout);
    _exit(77);
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size);

    CHECK(memory != NULL);
    return memory;
}

unsigned random_below(unsigned limit)
{
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (random_state >> 33) % limit;
}

static uint8_t byte_at(size_t at, unsigned seed)
{
    return at * 7 + (at >> 8) * 13 + (at >> 16) + seed * 31;
}

void fill(void *bytes, size_t length, unsigned seed)
{
    for (size_t i = 0; i < length; i++) {
        ((uint8_t *)bytes)[i] = byte_at(i, seed);
    }
}

bool is_filled(const void *bytes, size_t length, unsigned seed)
{
    size_t i = 0;

    while (i < length && ((const uint8_t *)bytes)[i] == byte_at(i, seed)) {
        i++;
    }
    return i == length;
}

static ucs_log_func_rc_t keep_line(const char *file UCS_V_UNUSED, unsigned line UCS_V_UNUSED,
                                   const char *function UCS_V_UNUSED, ucs_log_level_t level,
                                   const ucs_log_component_config_t *component UCS_V_UNUSED,
                                   const char *format, va_list args)
{
    char text[512];
    size_t used = strlen(logged);

    if (level > UCS_LOG_LEVEL_WARN) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }
    vsnprintf(text, sizeof(text), format, args);
    snprintf(logged + used, LOG_MAX - used, "%s\n", text);
    return UCS_LOG_FUNC_RC_STOP;
}

void take_line(const char *text)
{
    CHECK(strstr(logged, text) != NULL && strchr(logged, '\n') == strrchr(logged, '\n'));
    logged[0] = '\0';
}

end_t *adopt(uct_conn_t *conn)
{
    side_t *side = conn->port->owner;

    if (conn->owner == NULL) {
        CHECK(side->end_count < ENDS_MAX);
        side->ends[side->end_count] = (end_t){.conn = conn, .acceptor = conn->acceptor};
        conn->owner = &side->ends[side->end_count++];
    }
    return conn->owner;
}

static void on_accepted(uct_conn_t *conn)
{
    CHECK(conn->owner == NULL);
    adopt(conn);
}

/* A message is its number and length, and then bytes that follow from the number. */
static ucs_status_t send_one(end_t *end)
{
    static uint8_t payload[UCT_MESSAGE_MIN];
    size_t length = random_below(end->max_length + 1);
    uint64_t header = (uint64_t)length << 32 | end->sent;
    uct_conn_t *conn = end->conn;
    void *buffer;

    if (end->sent % 2 == 0) {
        fill(payload, length, end->sent);
        return conn->ops.send_short(conn, MESSAGE_ID, header, payload, length);
    }
    ucs_status_t status = conn->ops.reserve(conn, sizeof(header) + end->max_length, &buffer);
    if (status != UCS_OK) {
        return status;
    }
    *(uint64_t *)buffer = header;
    fill((uint64_t *)buffer + 1, length, end->sent);
    return conn->ops.commit(conn, MESSAGE_ID, sizeof(header) + length);
}

static void on_writable(uct_conn_t *conn)
{
    end_t *end = conn->owner;

    CHECK(end->failures == 0);
    while (end->to_send > 0 && send_one(end) >= UCS_OK) {
        end->sent++;
        end->to_send--;
    }
}

static void on_failed(uct_conn_t *conn, ucs_status_t status)
{
    end_t *end = conn->owner;

    CHECK(end->failures++ == 0 && status != UCS_OK);
    end->status = status;
}

static bool is_watched(uct_conn_t *conn)
{
    return !((end_t *)conn->owner)->is_unwatched;
}

static void on_message(uct_conn_t *conn, const void *data, size_t length)
{
    end_t *end = conn->owner;
    const uint64_t *header = data;

    CHECK(end->failures == 0 && (uintptr_t)data % 8 == 0 && length >= sizeof(*header));
    length -= sizeof(*header);
    CHECK(*header == ((uint64_t)length << 32 | end->received));
    CHECK(is_filled(header + 1, length, end->received));
    end->received++;
}

void send_more(end_t *end, unsigned count, size_t max_length)
{
    end->to_send += count;
    end->max_length = max_length;
    on_writable(end->conn);
}

void await_all(const end_t *from, const end_t *to)
{
    while ((from->to_send > 0 || to->received < from->sent) && progress()) {
        CHECK(from->failures == 0 && (to->failures == 0 || to->received == from->sent));
    }
}

void await_failure(const end_t *end)
{
    while (end->failures == 0) {
        progress();
    }
}

ucs_status_t side_try(const char *devices, const char *settings, side_t **side_p)
{
    static const uct_upcalls_t upcalls = {.accepted = on_accepted,
                                          .writable = on_writable,
                                          .failed = on_failed,
                                          .recv[MESSAGE_ID] = on_message,
                                          .is_watched = is_watched};
    side_t *side = *side_p = allocate(sizeof(*side));
    char name[64], value[64];
    unsigned at = 0;

    while (sides[at] != NULL) {
        CHECK(++at < SIDES_MAX);
    }
    sides[at] = side;
    side_limit = ucs_max(side_limit, at + 1);
    side->config = allocate(tl->config->size);
    CHECK_OK(ucs_config_parser_fill_opts(side->config, tl->config, UCS_DEFAULT_ENV_PREFIX, 0));
    for (int used = 0; sscanf(settings, " %63[^=]=%63s%n", name, value, &used) == 2;) {
        CHECK_OK(ucs_config_parser_set_value(side->config, tl->config->table, NULL, name, value));
        settings += used;
    }
    for (size_t i = 0; i < strlen(devices); i++) {
        snprintf(side->devices[i].name, UCT_DEVICE_NAME_MAX, on_mock ? "%c" : "rxe%c:1",
                 devices[i]);
    }

    uct_port_params_t params = {.upcalls = &upcalls,
                                .owner = side,
                                .may_sleep = true,
                                .may_skip_join = skips_joins,
                                .max_rails = 2};
    ucs_status_t status = tl->md_open(side->config, side->devices, strlen(devices), &side->md);
    return status == UCS_OK ? tl->port_open(side->md, &params, &side->port) : status;
}

side_t *side_open(const char *devices, const char *settings)
{
    side_t *side;

    CHECK_OK(side_try(devices, settings, &side));
    return side;
}

void end_close(end_t *end)
{
    if (end->conn != NULL) {
        tl->conn_close(end->conn);
        end->conn = NULL;
    }
}

void side_close(side_t *side)
{
    for (unsigned i = 0; i < SIDES_MAX; i++) {
        sides[i] = sides[i] == side ? NULL : sides[i];
    }
    for (unsigned i = 0; i < side->end_count; i++) {
        end_close(&side->ends[i]);
    }
    if (side->port != NULL) {
        tl->port_close(side->port);
    }
    if (side->md != NULL) {
        tl->md_close(side->md);
    }
    ucs_config_parser_release_opts(side->config, tl->config->table);
    free(side->config);
    free(side);
}

ucs_status_t connect_to(side_t *from, side_t *to, end_t **end_p)
{
    char address[UCT_PORT_ADDRESS_MAX];
    uct_conn_t *conn;

    tl->port_address(to->port, address);
    CHECK(tl->reaches(from->port, address, to->port->address_length, true));
    ucs_status_t status = tl->connect(from->port, address, to->port->address_length, &conn);
    if (status == UCS_OK) {
        *end_p = adopt(conn);
    }
    return status;
}

static ucs_status_t join(end_t *end, const end_t *peer)
{
    char address[UCT_CONN_ADDRESS_MAX];
    size_t length = tl->conn_address(peer->conn, address);

    return tl->conn_join(end->conn, address, length);
}

ucs_status_t try_pair(side_t *a, side_t *b, end_t **a_end_p, end_t **b_end_p)
{
    ucs_status_t status = connect_to(a, b, a_end_p);

    if (status == UCS_OK) {
        status = connect_to(b, a, b_end_p);
    }
    if (status != UCS_OK || tl->conn_join == NULL || (*a_end_p)->conn->needs_no_join) {
        return status;
    }
    status = join(*a_end_p, *b_end_p);
    return status == UCS_OK ? join(*b_end_p, *a_end_p) : status;
}

static void await_proofs(const end_t *end)
{
    const uct_rdma_conn_t *conn = (uct_rdma_conn_t *)end->conn;

    for (unsigned i = 0; !end->conn->needs_no_join && i < conn->lane_count; i++) {
        while (conn->lanes[i].is_confirming && progress()) {
        }
    }
}

void pair(side_t *a, side_t *b, end_t **a_end_p, end_t **b_end_p)
{
    CHECK_OK(try_pair(a, b, a_end_p, b_end_p));
    send_more(*a_end_p, 1, 0);
    send_more(*b_end_p, 1, 0);
    await_all(*a_end_p, *b_end_p);
    await_all(*b_end_p, *a_end_p);
    await_proofs(*a_end_p);
    await_proofs(*b_end_p);
}

static void swap(int fd, const void *mine, void *theirs, size_t length)
{
    CHECK(write(fd, mine, length) == (ssize_t)length);
    CHECK(recv(fd, theirs, length, MSG_WAITALL) == (ssize_t)length);
}

end_t *meet(side_t *side, int fd)
{
    char mine[UCT_PORT_ADDRESS_MAX], theirs[UCT_PORT_ADDRESS_MAX];
    uct_conn_t *conn;

    tl->port_address(side->port, mine);
    swap(fd, mine, theirs, side->port->address_length);
    CHECK_OK(tl->connect(side->port, theirs, side->port->address_length, &conn));
    size_t length = tl->conn_address(conn, mine);
    swap(fd, mine, theirs, length);
    CHECK_OK(tl->conn_join(conn, theirs, length));
    swap(fd, mine, theirs, 1);
    for (void *buffer; conn->ops.reserve(conn, 0, &buffer) == UCS_ERR_NO_RESOURCE;) {
        adopt(conn);
        progress();
    }
    swap(fd, mine, theirs, 1);
    return adopt(conn);
}

bool progress(void)
{
    unsigned count = 0;

    for (unsigned i = 0; i < side_limit; i++) {
        if (sides[i] != NULL && sides[i]->port != NULL && !sides[i]->is_stopped) {
            count += tl->progress(sides[i]->port);
        }
    }
    if (count == 0) {
        ucs_thread_yield();
    }
    CHECK(ucs_clock_ns() - started < deadline_s * UCS_NS_PER_SEC);
    return true;
}

void progress_for(double seconds)
{
    uint64_t end = ucs_clock_ns() + (uint64_t)(seconds * UCS_NS_PER_SEC);

    while (progress() && ucs_clock_ns() < end) {
        ucs_thread_nap();
    }
}

window_t window_open(side_t *side, size_t length, unsigned seed)
{
    window_t window = {.side = side, .bytes = allocate(length), .length = length};
    char packed[UCT_PACKED_KEY_MAX];

    fill(window.bytes, length, seed);
    CHECK_OK(tl->mem_reg(side->md, window.bytes, length, UCT_MD_MEM_ACCESS_ALL, &window.memh));
    tl->key_pack(side->md, window.memh, packed);
    CHECK_OK(tl->key_unpack(packed, side->md->packed_key_length, &window.key));
    return window;
}

void window_close(window_t *window)
{
    tl->key_release(window->key);
    if (window->memh != NULL) {
        tl->mem_dereg(window->side->md, window->memh);
    }
    free(window->bytes);
}

uct_iov_t piece_of(const window_t *window, size_t offset, size_t length)
{
    return (uct_iov_t){window->bytes + offset, length, window->memh, 0, 1};
}

static void on_waited(uct_waiter_t *self, ucs_status_t status)
{
    ((waiter_t *)self)->calls++;
    ((waiter_t *)self)->status = status;
}

waiter_t waiter_new(void)
{
    return (waiter_t){.base.func = on_waited};
}

ucs_status_t flush(end_t *end)
{
    waiter_t waiter = waiter_new();
    ucs_status_t status = tl->conn_flush(end->conn, &waiter.base);

    while (status == UCS_INPROGRESS && waiter.calls == 0) {
        progress();
    }
    CHECK(waiter.calls == (status == UCS_INPROGRESS));
    return status == UCS_INPROGRESS ? waiter.status : status;
}

static void on_completion(uct_completion_t *comp)
{
    ((completion_t *)comp)->calls++;
}

completion_t completion_new(void)
{
    return (completion_t){.base = {.func = on_completion, .count = 1, .status = UCS_OK}};
}

ucs_status_t transfer(end_t *end, bool is_put, const uct_iov_t *iov, size_t count,
                      const void *remote, uct_rkey_t key)
{
    completion_t comp = completion_new();
    ucs_status_t status;

    do {
        status = (is_put ? end->conn->ops.put : end->conn->ops.get)(
            end->conn, iov, count, (uintptr_t)remote, key, &comp.base);
    } while (status == UCS_ERR_NO_RESOURCE && progress());
    while (status == UCS_INPROGRESS && comp.calls == 0) {
        progress();
    }
    CHECK(comp.base.count == (status != UCS_INPROGRESS));
    return status == UCS_INPROGRESS ? comp.base.status : status;
}

static outcome_t run_case(const test_case_t *test)
{
    static const char *const words[] = {[PASSED] = "ok  ", [FAILED] = "FAIL", [SKIPPED] = "skip"};
    int status = 0;
    pid_t child = fork();

    CHECK(child >= 0);
    started = ucs_clock_ns();
    if (child == 0) {
        alarm(ALARM_S);
        ucs_log_push_handler(keep_line);
        test->run();
        for (unsigned i = 0; i < SIDES_MAX; i++) {
            if (sides[i] != NULL) {
                side_close(sides[i]);
            }
        }
        CHECK(mock.objects == 0 && logged[0] == '\0');
        exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child);
    outcome_t outcome = status == 0 ? PASSED : WEXITSTATUS(status) == 77 ? SKIPPED : FAILED;
    printf("%s %s/%s (%.1f s)\n", words[outcome], tl->name, test->name,
           (double)(ucs_clock_ns() - started) / UCS_NS_PER_SEC);
    fflush(stdout);
    return outcome;
}

/* Options are for the Google Test programs that run beside this one. */
static bool is_chosen(const char *name, char **words)
{
    bool is_any_named = false;

    for (; *words != NULL; words++) {
        if (strstr(name, *words) != NULL) {
            return true;
        }
        is_any_named |= **words != '-';
    }
    return !is_any_named;
}

void run_cases(const test_case_t *cases, unsigned where, char **words)
{
    for (const test_case_t *test = cases; test->name != NULL; test++) {
        if ((test->where & where) && is_chosen(test->name, words)) {
            counts[run_case(test)]++;
        }
    }
}

int sum_up(void)
{
    printf("%u passed, %u failed, %u skipped\n", counts[PASSED], counts[FAILED], counts[SKIPPED]);
    return counts[FAILED] > 0 || counts[PASSED] + counts[SKIPPED] == 0;
}
