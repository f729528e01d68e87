/* The clock, timers, service thread and randomness. The linker sends the engines' calls here. */
#include "sim.h"

#include <ucs/sys/host.h>

#include <stdlib.h>

enum {
    FIRST_FD = 1 << 24,
    SOURCES_MAX = 8192
};

/* A timer or an event, and its watch. */
typedef struct ucs_watch {
    bool is_open;
    uint64_t readable_ns;
    ucs_watch_func_t func;
    void *arg;
    bool is_frozen, is_paused;
} source_t;

uint64_t sim_step_ns = UCS_NS_PER_US;

static source_t sources[SOURCES_MAX];
static unsigned source_limit;
static uint64_t now_ns = UCS_NS_PER_SEC;
static uint64_t run_end_ns;
static uint64_t soonest_ns; /* No source is readable before this. */

double sim_seconds(void)
{
    return (double)now_ns / UCS_NS_PER_SEC;
}

static void set_readable(source_t *source, uint64_t when_ns)
{
    CHECK(source->is_open);
    source->readable_ns = when_ns;
    soonest_ns = ucs_min(soonest_ns, when_ns);
}

static void serve(void)
{
    static bool is_serving;

    if (is_serving || soonest_ns > now_ns) {
        return;
    }
    is_serving = true;
    soonest_ns = UINT64_MAX;
    for (source_t *source = sources; source < sources + source_limit; source++) {
        if (source->func == NULL || source->is_frozen || source->is_paused) {
            continue;
        }
        source->is_paused = true;
        if (source->readable_ns > now_ns || source->func(source->arg)) {
            source->is_paused = false;
            soonest_ns = ucs_min(soonest_ns, source->readable_ns);
        }
    }
    is_serving = false;
}

/* To the next thing that happens, but by no more than this. */
static void pass_time(uint64_t most_ns)
{
    uint64_t next_ns = ucs_min(ucs_min(fabric_next_ns(), soonest_ns), now_ns + most_ns);

    now_ns = ucs_max(next_ns, now_ns + sim_step_ns);
    fabric_advance(now_ns);
    if (random_below(4) != 0 || now_ns > soonest_ns + 20 * UCS_NS_PER_US) {
        serve();
    }
}

void sim_run(double seconds)
{
    for (run_end_ns = now_ns + (uint64_t)(seconds * UCS_NS_PER_SEC); now_ns < run_end_ns;) {
        progress();
    }
}

void sim_freeze(side_t *side, bool is_frozen)
{
    const uct_dgram_port_t *port = (uct_dgram_port_t *)side->port;

    side->is_stopped = is_frozen;
    soonest_ns = 0;
    for (source_t *source = sources; source < sources + source_limit; source++) {
        if (source->func != NULL && ((uintptr_t)source->arg - (uintptr_t)port < sizeof(*port) ||
                                     source->arg == port->pool.port)) {
            source->is_frozen = is_frozen;
        }
    }
}

static source_t *thaw_timer;

static bool thaw(void *side)
{
    *thaw_timer = (source_t){0};
    mock.objects--;
    sim_freeze(side, false);
    return false;
}

void sim_thaw_after(side_t *side, unsigned seconds)
{
    thaw_timer = &sources[sim_event_open() - FIRST_FD];
    thaw_timer->func = thaw;
    thaw_timer->arg = side;
    set_readable(thaw_timer, now_ns + seconds * UCS_NS_PER_SEC);
}

ucs_fd_t sim_event_open(void)
{
    static unsigned at;

    /* Closed ones are reused, to keep the search for those that are readable short. */
    for (unsigned tries = 0; tries < source_limit && sources[at].is_open; tries++) {
        at = (at + 1) % source_limit;
    }
    if (at == source_limit || sources[at].is_open) {
        at = source_limit++;
    }
    CHECK(at < SOURCES_MAX);
    sources[at] = (source_t){.is_open = true, .readable_ns = UINT64_MAX};
    mock.objects++;
    return FIRST_FD + at;
}

void sim_event_set(ucs_fd_t event, bool is_readable)
{
    set_readable(&sources[event - FIRST_FD], is_readable ? now_ns : UINT64_MAX);
}

#define WRAPPER(name)                                                                              \
    __attribute__((visibility("default"))) __typeof__(name) __wrap_##name, __real_##name

WRAPPER(ucs_clock_ns);
uint64_t __wrap_ucs_clock_ns(void)
{
    return now_ns;
}

WRAPPER(ucs_thread_yield);
void __wrap_ucs_thread_yield(void)
{
    /* The reliable mock moves only when it is polled, so a short step comes now and then. */
    bool is_long = now_ns < run_end_ns && (mock.qps[0] + mock.qps[1] == 0 || random_below(8) == 0);

    pass_time(is_long ? run_end_ns - now_ns : now_ns < run_end_ns ? 0 : UCS_NS_PER_MS);
}

WRAPPER(ucs_thread_nap);
void __wrap_ucs_thread_nap(void)
{
    pass_time(10 * UCS_NS_PER_MS);
}

WRAPPER(ucs_mutex_unlock);
void __wrap_ucs_mutex_unlock(ucs_mutex_t *mutex)
{
    __real_ucs_mutex_unlock(mutex);
    if (soonest_ns <= now_ns && random_below(8) == 0) {
        serve();
    }
}

WRAPPER(ucs_timer_open);
ucs_status_t __wrap_ucs_timer_open(ucs_fd_t *timer_p)
{
    if (mock_fails()) {
        return UCS_ERR_IO_ERROR;
    }
    *timer_p = sim_event_open();
    return UCS_OK;
}

WRAPPER(ucs_timer_set);
void __wrap_ucs_timer_set(ucs_fd_t timer, uint64_t delay_ns)
{
    set_readable(&sources[timer - FIRST_FD], delay_ns == 0 ? UINT64_MAX : now_ns + delay_ns);
}

WRAPPER(ucs_fd_close);
void __wrap_ucs_fd_close(ucs_fd_t fd)
{
    if (fd < FIRST_FD) {
        __real_ucs_fd_close(fd);
        return;
    }
    CHECK(sources[fd - FIRST_FD].is_open && sources[fd - FIRST_FD].func == NULL);
    sources[fd - FIRST_FD].is_open = false;
    mock.objects--;
}

WRAPPER(ucs_watch_start);
ucs_status_t __wrap_ucs_watch_start(ucs_fd_t fd, ucs_watch_func_t func, void *arg,
                                    ucs_watch_t **watch_p)
{
    if (mock_fails()) {
        return UCS_ERR_IO_ERROR;
    }
    source_t *source = *watch_p = &sources[fd - FIRST_FD];
    source->func = func;
    source->arg = arg;
    set_readable(source, source->readable_ns);
    return UCS_OK;
}

WRAPPER(ucs_watch_resume);
void __wrap_ucs_watch_resume(ucs_watch_t *watch)
{
    watch->is_paused = false;
    set_readable(watch, watch->readable_ns);
}

WRAPPER(ucs_watch_stop);
void __wrap_ucs_watch_stop(ucs_watch_t *watch)
{
    watch->func = NULL;
}

WRAPPER(ucs_random_id);
ucs_status_t __wrap_ucs_random_id(uint64_t *id_p)
{
    random_below(2);
    *id_p = ucs_hash_mix(random_state) | 1;
    return UCS_OK;
}

WRAPPER(ucs_lifeline_tie);
bool __wrap_ucs_lifeline_tie(ucs_lifeline_tie_t *tie)
{
    tie->holder = 1;
    return true;
}

WRAPPER(ucs_lifeline_untie);
void __wrap_ucs_lifeline_untie(ucs_lifeline_tie_t *tie)
{
    tie->holder = 0;
}
