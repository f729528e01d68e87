/*
 * Tagged traffic of several shapes and layouts, to run against any libucp.so.0.
 * Usage: sweep SHAPE LAYOUT. For each size that it reads, it prints the size, the nanoseconds per
 * message, and those that handing over a cache line took just before and just after. Between sizes
 * every rank sleeps, so two libraries can take turns. The last byte of every message is checked.
 */
#include <ucp/api/ucp.h>

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(cond) ((cond) ? (void)0 : (fprintf(stderr, "rank %d: %s\n", rank, #cond), exit(1)))

enum {
    RANKS_MAX = 66,
    WINDOW_MAX = 32,
    IOV_COUNT = 4,
    WARM_UP_STEPS = 2,
    HAND_OVERS = 400,
    PATIENCE_S = 120
};

static const double WARM_UP_NS = 1e7, MEASURE_NS = 2e7;

/* What the processes share, outside UCP. */
static struct {
    char addresses[RANKS_MAX][4096];
    atomic_int arrived, resting;
    atomic_long steps;
    size_t size;
    pthread_barrier_t gate;
    alignas(128) atomic_long baton;
} * board;

/* One thread's buffers: a slot for each message of a window. */
typedef struct {
    char *out, *in;
    ucp_dt_iov_t iov[2][WINDOW_MAX][IOV_COUNT];
    uint64_t tag;
    char stamp;
} lane_t;

static int rank, busy, barriers;
static size_t size, window;
static const char *layout;
static ucp_worker_h worker;
static ucp_ep_h eps[RANKS_MAX];
static ucp_datatype_t generic;
static bool oversubscribed;

static double now_ns(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e9 + t.tv_nsec;
}

static void progress(void)
{
    if (ucp_worker_progress(worker) == 0 && oversubscribed) {
        sched_yield();
    }
}

static void barrier(void)
{
    atomic_fetch_add(&board->arrived, 1);
    for (barriers += busy; board->arrived < barriers;) {
        progress();
    }
}

/* How far apart the two cores are now: the first two ranks pass a line to and fro. */
static double time_hand_over(void)
{
    static long turn;
    double start = 0;

    for (int i = -HAND_OVERS; i < HAND_OVERS && rank < 2; i += 2, turn += 2) {
        start = i == 0 ? now_ns() : start;
        while (board->baton != turn + rank) {
        }
        atomic_store_explicit(&board->baton, turn + rank + 1, memory_order_release);
    }
    double each = (now_ns() - start) / HAND_OVERS;
    barrier();
    return each;
}

static void finish(void *request)
{
    if (request != NULL) {
        REQUIRE(!UCS_PTR_IS_ERR(request));
        while (ucp_request_check_status(request) == UCS_INPROGRESS) {
            progress();
        }
        REQUIRE(ucp_request_check_status(request) == UCS_OK);
        ucp_request_free(request);
    }
}

/* A generic datatype whose state is the buffer, and which copies it as it is. */
static void *start_pack(void *context, const void *buffer, size_t count)
{
    (void)context, (void)count;
    return (void *)buffer;
}

static void *start_unpack(void *context, void *buffer, size_t count)
{
    return start_pack(context, buffer, count);
}

static size_t packed_size(void *state)
{
    (void)state;
    return size;
}

static size_t pack(void *state, size_t offset, void *to, size_t room)
{
    size_t length = room < size - offset ? room : size - offset;
    memcpy(to, (char *)state + offset, length);
    return length;
}

static ucs_status_t unpack(void *state, size_t offset, const void *from, size_t length)
{
    memcpy((char *)state + offset, from, length);
    return UCS_OK;
}

static void finish_packing(void *state)
{
    (void)state;
}

static void *post(lane_t *lane, bool sending, int peer, size_t slot)
{
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE,
                                 .datatype = layout[0] == 'g' ? generic : ucp_dt_make_contig(1)};
    char *bytes = (sending ? lane->out : lane->in) + slot * size;
    void *buffer = bytes;
    size_t count = size;

    bytes[size - 1] = (char)(sending ? lane->stamp : ~lane->stamp);
    if (layout[0] == 'i') {
        ucp_dt_iov_t *iov = lane->iov[sending][slot];
        for (size_t i = 0; i < IOV_COUNT; i++) {
            size_t start = size * i / IOV_COUNT;
            iov[i] = (ucp_dt_iov_t){bytes + start, size * (i + 1) / IOV_COUNT - start};
        }
        param.datatype = ucp_dt_make_iov();
        buffer = iov;
        count = IOV_COUNT;
    }
    return sending ? ucp_tag_send_nbx(eps[peer], buffer, count, lane->tag + rank, &param)
                   : ucp_tag_recv_nbx(worker, buffer, count, lane->tag + peer, UINT64_MAX, &param);
}

static void finish_receive(const lane_t *lane, void *request, size_t slot)
{
    finish(request);
    REQUIRE(lane->in[(slot + 1) * size - 1] == lane->stamp);
}

/* Each step returns how many messages it counts for. */

static size_t ping_pong(lane_t *lane)
{
    void *receive = post(lane, false, !rank, 0);
    finish(rank == 0 ? post(lane, true, 1, 0) : NULL);
    finish_receive(lane, receive, 0);
    finish(rank == 1 ? post(lane, true, 0, 0) : NULL);
    return 2;
}

/* Slot i of a window goes to `to[i]` and comes from `from[i]`. A negative rank is nobody. */
static void exchange(lane_t *lane, size_t count, const int *to, const int *from)
{
    void *sends[WINDOW_MAX], *receives[WINDOW_MAX];

    for (size_t i = 0; i < count; i++) {
        receives[i] = from[i] >= 0 ? post(lane, false, from[i], i) : NULL;
    }
    for (size_t i = 0; i < count; i++) {
        sends[i] = to[i] >= 0 ? post(lane, true, to[i], i) : NULL;
    }
    for (size_t i = 0; i < count; i++) {
        finish(sends[i]);
        if (from[i] >= 0) {
            finish_receive(lane, receives[i], i);
        }
    }
}

static size_t windowed(lane_t *lane, bool both)
{
    static const ucp_request_param_t defaults;
    int to[WINDOW_MAX] = {0}, from[WINDOW_MAX] = {0};

    for (size_t i = 0; i < window; i++) {
        to[i] = both || rank == 0 ? !rank : -1;
        from[i] = both || rank == 1 ? !rank : -1;
    }
    exchange(lane, window, to, from);
    if (!both) {
        finish(rank == 1 ? ucp_tag_send_nbx(eps[0], NULL, 0, lane->tag + 1, &defaults)
                         : ucp_tag_recv_nbx(worker, NULL, 0, lane->tag + 1, UINT64_MAX, &defaults));
    }
    return window;
}

static size_t stream(lane_t *lane)
{
    return windowed(lane, false);
}

static size_t both_ways(lane_t *lane)
{
    return windowed(lane, true);
}

static size_t among_all(lane_t *lane, bool to_first_only)
{
    int to[WINDOW_MAX] = {0}, from[WINDOW_MAX] = {0};

    for (int i = 1; i < busy; i++) {
        to[i - 1] = !to_first_only || (rank + i) % busy == 0 ? (rank + i) % busy : -1;
        from[i - 1] = !to_first_only || rank == 0 ? (rank + busy - i) % busy : -1;
    }
    exchange(lane, busy - 1, to, from);
    return to_first_only ? busy - 1 : busy * (busy - 1);
}

static size_t all_to_all(lane_t *lane)
{
    return among_all(lane, false);
}

static size_t many_to_one(lane_t *lane)
{
    return among_all(lane, true);
}

static const struct shape {
    const char *name;
    size_t (*step)(lane_t *lane);
    int busy, idle, threads;
} shapes[] =
    {
        {"ping_pong", ping_pong, 2, 0, 1},     {"stream", stream, 2, 0, 1},
        {"both_ways", both_ways, 2, 0, 1},     {"all_to_all", all_to_all, 8, 0, 1},
        {"many_to_one", many_to_one, 8, 0, 1}, {"idle_peers", ping_pong, 2, 64, 1},
        {"two_threads", stream, 2, 0, 2},
},
  *shape;

/* Returns the count of messages. */
static void *run_steps(void *arg)
{
    lane_t *lane = arg;
    size_t messages = 0;

    for (long i = board->steps; i > 0; i--) {
        lane->stamp++;
        messages += shape->step(lane);
    }
    return (void *)messages;
}

static void time_size(void)
{
    static lane_t lanes[2];
    size_t fitting = ((size_t)4 << 20) / size, skew = layout[0] == 'u';
    char *memory[2] = {0};
    double each = 0, before = 0;

    window = busy > 2               ? (size_t)busy
             : fitting < 2          ? 2
             : fitting < WINDOW_MAX ? fitting
                                    : WINDOW_MAX;
    size_t span = (window * size + 8191) / 4096 * 4096;
    for (int i = 0; i < shape->threads; i++) {
        REQUIRE((memory[i] = aligned_alloc(4096, 2 * span)) != NULL);
        memset(memory[i], 1, 2 * span);
        lanes[i] = (lane_t){.out = memory[i] + 3 * skew,
                            .in = memory[i] + span + 101 * skew,
                            .tag = (uint64_t)(i + 1) << 32};
    }

    /* The first rank doubles the count of steps until warm, and then sets it for the measure. */
    board->steps = 1;
    for (bool measuring = false; barrier(), board->steps != 0; barrier()) {
        pthread_t second = 0;
        before = time_hand_over();
        double start = now_ns();
        REQUIRE(shape->threads == 1 || pthread_create(&second, NULL, run_steps, &lanes[1]) == 0);
        size_t messages = (size_t)run_steps(&lanes[0]) * shape->threads;
        REQUIRE(shape->threads == 1 || pthread_join(second, NULL) == 0);
        barrier();
        double elapsed = now_ns() - start;
        each = elapsed / (double)messages;
        if (rank == 0) {
            long scaled = (long)((double)board->steps * MEASURE_NS / elapsed) + 1;
            bool warm = elapsed >= WARM_UP_NS && board->steps >= WARM_UP_STEPS;
            board->steps = measuring ? 0 : warm ? scaled : 2 * board->steps;
            measuring = warm;
        }
    }
    double after = time_hand_over();
    for (int i = 0; i < shape->threads; i++) {
        free(memory[i]);
    }
    barrier();
    if (rank == 0) {
        printf("%zu %.1f %.0f %.0f\n", size, each, before, after);
    }
}

/* Sleeps until the first rank has read a size. Returns false when there are no more. */
static bool await_size(void)
{
    char line[32];

    if (rank == 0) {
        alarm(0);
        fflush(stdout);
        board->size = fgets(line, sizeof(line), stdin) != NULL ? strtoul(line, NULL, 10) : 0;
        alarm(PATIENCE_S);
    }
    pthread_barrier_wait(&board->gate);
    size = board->size;
    return size != 0;
}

static void connect_all(int ranks)
{
    static const ucp_generic_dt_ops_t ops = {start_pack, start_unpack, packed_size,
                                             pack,       unpack,       finish_packing};
    static const ucp_request_param_t defaults;
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_worker_params_t worker_params = {
        .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
        .thread_mode = shape->threads > 1 ? UCS_THREAD_MODE_MULTI : UCS_THREAD_MODE_SINGLE};
    ucp_context_h context;
    ucp_address_t *address;
    size_t length;

    REQUIRE(ucp_init(&params, NULL, &context) == UCS_OK);
    REQUIRE(ucp_worker_create(context, &worker_params, &worker) == UCS_OK);
    REQUIRE(ucp_dt_create_generic(&ops, NULL, &generic) == UCS_OK);
    REQUIRE(ucp_worker_get_address(worker, &address, &length) == UCS_OK);
    memcpy(board->addresses[rank], address, length);
    for (atomic_fetch_add(&board->resting, 1); board->resting < ranks;) {
        usleep(1000);
    }

    /* Every busy rank swaps a message with every other rank. */
    void *requests[2 * RANKS_MAX] = {0};
    for (int peer = 0; peer < (rank < busy ? ranks : busy); peer++) {
        ucp_ep_params_t ep = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .address = (ucp_address_t *)board->addresses[peer]};
        if (peer != rank) {
            REQUIRE(ucp_ep_create(worker, &ep, &eps[peer]) == UCS_OK);
            requests[peer] = ucp_tag_send_nbx(eps[peer], NULL, 0, 0, &defaults);
            requests[RANKS_MAX + peer] =
                ucp_tag_recv_nbx(worker, NULL, 0, 0, UINT64_MAX, &defaults);
        }
    }
    for (int i = 0; i < 2 * RANKS_MAX; i++) {
        finish(requests[i]);
    }
    for (atomic_fetch_add(&board->resting, 1); board->resting < 2 * ranks;) {
        progress();
    }
}

/* Spreads the ranks over the first two of the allowed CPUs. */
static void pin(void)
{
    cpu_set_t allowed, chosen;
    int wanted = rank % 2;

    CPU_ZERO(&chosen);
    REQUIRE(sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) >= 2);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && wanted-- == 0) {
            CPU_SET(cpu, &chosen);
        }
    }
    REQUIRE(sched_setaffinity(0, sizeof(chosen), &chosen) == 0);
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 3 && i < sizeof(shapes) / sizeof(*shapes); i++) {
        shape = strcmp(argv[1], shapes[i].name) == 0 ? &shapes[i] : shape;
    }
    if (shape == NULL || strchr("cuig", argv[2][0]) == NULL) {
        fprintf(stderr, "usage: sweep SHAPE contig|unaligned|iov|generic <SIZES\n");
        return 2;
    }
    layout = argv[2];
    busy = shape->busy;
    board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(board != MAP_FAILED);
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    REQUIRE(pthread_barrier_init(&board->gate, &shared, busy) == 0);

    pid_t first = getpid();
    for (int child = 1; child < busy + shape->idle && rank == 0; child++) {
        rank = fork() == 0 ? child : 0;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    REQUIRE(rank == 0 || getppid() == first);
    alarm(rank == 0 ? PATIENCE_S : 0);
    pin();
    oversubscribed = true;
    connect_all(busy + shape->idle);
    oversubscribed = busy * shape->threads > 2;

    while (rank < busy && await_size()) {
        time_size();
    }
    if (rank != 0) {
        pause(); /* Until the first rank's end ends it. */
    }
    _exit(0);
}
