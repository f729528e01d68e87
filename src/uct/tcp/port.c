/* The tcp transport's registration, and a port: opening, progress and sleeping. */
#include <uct/tcp/tcp.h>

enum {
    EVENTS_PER_CALL = 32,
    /* After this many polls for nothing, a connection is no longer hot. */
    HOT_POLLS = 512,
    /* The service thread may get no processor for a long time if the owner spins on the same one.
     */
    IDLE_CALLS_PER_POLL = 1 << 15
};

static void port_close(uct_port_t *tl_port)
{
    uct_tcp_port_t *port = uct_tcp_port(tl_port);

    if (port->watch != NULL) {
        ucs_watch_stop(port->watch);
    }
    uct_tcp_setup_close(port);
    if (port->notifier != UCS_FD_NONE) {
        ucs_poller_remove(port->poller, port->notifier);
    }
    ucs_fd_close(port->notifier);
    ucs_fd_close(port->poller);
    while (port->free_count > 0) {
        free(port->free_blocks[--port->free_count]);
    }
    uct_port_cleanup(tl_port);
    free(port);
}

static ucs_status_t open_poller(uct_tcp_port_t *port, bool may_sleep)
{
    ucs_status_t status = ucs_poller_open(&port->poller);

    if (status == UCS_OK && may_sleep) {
        status = ucs_notifier_open(&port->notifier);
    }
    if (status == UCS_OK && may_sleep) {
        status = ucs_poller_add(port->poller, port->notifier, UCS_POLL_READ, NULL);
    }
    return status;
}

/* The system's id tells a forked child from its parent, but is the same in many containers. */
static uint64_t process_id(uint64_t random)
{
    static _Atomic uint64_t salt;
    uint64_t none = 0;

    atomic_compare_exchange_strong(&salt, &none, random);
    return salt ^ ucs_process_id();
}

/* The fastest interface that leads to other hosts, or a fair figure for loopback. */
static double bandwidth(const uct_tcp_address_t *address)
{
    uint32_t speed = 0;

    for (unsigned i = 0; i < address->count; i++) {
        if (address->paths[i].speed != UINT32_MAX) {
            speed = ucs_max(speed, address->paths[i].speed);
        }
    }
    return speed == 0 ? 5e9 : speed * 1e6 / 8;
}

static ucs_status_t port_open(uct_md_h md, const uct_port_params_t *params, uct_port_t **port_p)
{
    uct_tcp_port_t *port = calloc(1, sizeof(*port));

    if (port == NULL) {
        return ucs_sys_error("allocate a tcp port");
    }
    uint64_t salt;
    ucs_status_t status = ucs_random_id(&salt);
    if (status == UCS_OK) {
        status = uct_port_init(&port->super, md, params);
    }
    if (status != UCS_OK) {
        free(port);
        return status;
    }
    if (params->twin != NULL) {
        port->super.id = params->twin->id;
        port->super.token = params->twin->token;
    }
    port->md = (const uct_tcp_md_t *)md;
    port->epoch = 1;
    port->poller = port->notifier = UCS_FD_NONE;
    port->max_rails = params->max_rails == 0 ? 1 : params->max_rails;
    port->max_rails = ucs_min(port->max_rails, (unsigned)UCT_TCP_RAILS_MAX);
    port->keepalive = uct_tcp_keepalive(port->md->config, params->keepalive_ns);
    port->process = process_id(salt);
    port->address.id = port->super.id;
    port->address.token = port->super.token;
    port->address.host = ((uint32_t)ucs_host_id() & ~UCT_TCP_HOST_HAS_KEY) |
                         (md->ssl_key != NULL ? UCT_TCP_HOST_HAS_KEY : 0);
    ucs_list_head_init(&port->pending);
    ucs_list_head_init(&port->flushing);
    uct_tcp_setup_init(port);

    status = open_poller(port, params->may_sleep);
    if (status == UCS_OK) {
        status = uct_tcp_setup_open(port);
    }
    if (status != UCS_OK) {
        port_close(&port->super);
        return status;
    }
    uint8_t packed[UCT_TCP_ADDRESS_MAX];
    port->super.event_fd = port->poller;
    port->super.address_length = uct_tcp_address_write(&port->address, packed);
    port->super.caps = (uct_caps_t){.flags = port->super.caps.flags,
                                    .max_short = UCT_MESSAGE_MIN - sizeof(uint64_t),
                                    .max_bcopy = UCT_TCP_BCOPY_MAX,
                                    .max_zcopy = UCT_TCP_ZCOPY_MAX,
                                    .max_iov = UCT_TCP_IOV_MAX,
                                    .piece = UCT_TCP_BCOPY_MAX,
                                    .latency = 1e-5,
                                    .bandwidth = bandwidth(&port->address),
                                    .zcopy_overhead = 1.6e-6};
    *port_p = &port->super;
    return UCS_OK;
}

static void port_address(uct_port_t *port, void *address)
{
    uct_tcp_address_write(&uct_tcp_port(port)->address, address);
}

static bool reaches(uct_port_t *port, const void *packed, size_t length,
                    UCS_V_UNUSED bool same_host)
{
    uct_tcp_address_t address;
    return uct_tcp_address_unpack(uct_tcp_port(port), packed, length, &address);
}

/* Serves each at most once, though an upcall may schedule it again. */
static unsigned serve_pending(uct_tcp_port_t *port)
{
    ucs_list_link_t batch;
    unsigned count = 0;

    if (ucs_list_is_empty(&port->pending)) {
        return 0;
    }
    ucs_list_head_init(&batch);
    ucs_list_splice_tail(&batch, &port->pending);
    ucs_list_head_init(&port->pending);
    while (!ucs_list_is_empty(&batch)) {
        uct_tcp_conn_t *conn = ucs_list_extract_head(&batch, uct_tcp_conn_t, pending);
        conn->is_pending = false;
        count += uct_tcp_conn_serve(conn);
    }
    return count;
}

/* Puts the hot connection back in the poller. If that fails, serving it tries again. */
static void end_streak(uct_tcp_port_t *port)
{
    bool was_direct = port->hot != NULL && port->streak == UCT_TCP_STREAK;

    port->streak = 0;
    if (was_direct && uct_tcp_conn_try_watch(port->hot) != UCS_OK) {
        uct_tcp_conn_schedule(port->hot);
    }
}

static unsigned read_hot(uct_tcp_port_t *port)
{
    unsigned count = uct_tcp_receive(port->hot);

    if (count != 0 && port->hot != NULL && port->streak < UCT_TCP_STREAK &&
        ++port->streak == UCT_TCP_STREAK) {
        uct_tcp_conn_watch(port->hot);
    }
    return count;
}

static unsigned poll_sockets(uct_tcp_port_t *port)
{
    ucs_poll_event_t events[EVENTS_PER_CALL];
    unsigned ready = ucs_poller_wait(port->poller, events, EVENTS_PER_CALL, 0), count = 0;

    for (unsigned i = 0; i < ready; i++) {
        uct_tcp_conn_t *conn = events[i].data;
        if (conn == NULL || conn->state != UCT_TCP_OPEN) {
            continue;
        }
        if (conn->tx.is_blocked && (events[i].events & (UCS_POLL_WRITE | UCS_POLL_ERROR))) {
            uct_tcp_conn_schedule(conn);
        }
        if (events[i].events & (UCS_POLL_READ | UCS_POLL_ERROR)) {
            if (port->hot != conn) {
                end_streak(port);
                port->hot = conn;
            }
            count += read_hot(port);
        }
    }
    return count;
}

static bool on_input(void *arg)
{
    atomic_store(&((uct_tcp_port_t *)arg)->has_input, true);
    return false;
}

/* Leaves the sockets to the service thread, so that progress calls cost no system call. */
static void go_idle(uct_tcp_port_t *port)
{
    if (port->open_count == 0) {
        return;
    }
    if (port->watch == NULL) {
        if (ucs_watch_start(port->poller, on_input, port, &port->watch) != UCS_OK) {
            port->polls_left = UCT_TCP_IDLE_POLLS;
        }
    } else if (atomic_exchange(&port->has_input, false)) {
        ucs_watch_resume(port->watch);
    }
}

static UCS_F_NOINLINE unsigned progress_awake(uct_tcp_port_t *port)
{
    unsigned count = 0;

    port->epoch++;
    /* The service thread would do it too, but may have to wait for this thread's processor. */
    if (port->dial_count > 0) {
        uct_tcp_setup_step(port);
    }
    if (atomic_load_explicit(&port->has_events, memory_order_relaxed)) {
        count += uct_tcp_take_events(port);
    }
    if (!ucs_list_is_empty(&port->flushing)) {
        uct_tcp_flush_poll(port);
    }
    count += serve_pending(port);

    if (port->polls_left == UCT_TCP_IDLE_POLLS - HOT_POLLS) {
        end_streak(port);
        port->hot = port->open_count > 1 ? NULL : port->hot;
    }
    /* Among several connections, only one that has had a streak is worth a read on the chance. */
    if (port->hot != NULL && (port->open_count == 1 || port->streak == UCT_TCP_STREAK)) {
        count += read_hot(port);
    }
    if (port->hot == NULL ? port->open_count > 0
                          : port->open_count > 1 || port->hot->tx.is_blocked) {
        count += poll_sockets(port);
    }
    count += serve_pending(port);
    port->epoch++;
    if (ucs_unlikely(atomic_load_explicit(&uct_tcp_linger_own_count, memory_order_relaxed) != 0) &&
        count != 0) {
        (void)uct_tcp_linger_sweep();
    }

    if (count != 0 || port->polls_left == 0 || !ucs_list_is_empty(&port->pending) ||
        !ucs_list_is_empty(&port->flushing)) {
        port->polls_left = UCT_TCP_IDLE_POLLS;
    } else if (--port->polls_left == 0 || port->open_count + port->dial_count == 0) {
        port->polls_left = 0;
        go_idle(port);
    }
    return count;
}

static inline bool is_idle(uct_tcp_port_t *port)
{
    return port->polls_left == 0 &&
           !atomic_load_explicit(&port->has_events, memory_order_relaxed) &&
           !(port->open_count > 0 && atomic_load_explicit(&port->has_input, memory_order_relaxed));
}

static unsigned progress(uct_port_t *tl_port)
{
    uct_tcp_port_t *port = uct_tcp_port(tl_port);

    if (is_idle(port)) {
        if (port->open_count == 0 || ++port->idle_calls % IDLE_CALLS_PER_POLL != 0) {
            return 0;
        }
        port->polls_left = 1;
    }
    return progress_awake(port);
}

static ucs_status_t arm(uct_port_t *tl_port)
{
    uct_tcp_port_t *port = uct_tcp_port(tl_port);
    ucs_poll_event_t event;
    uint64_t due_ns = ucs_list_is_empty(&port->flushing) ? UCT_TCP_NEVER : uct_tcp_flush_poll(port);

    end_streak(port);
    if (!ucs_list_is_empty(&port->pending) || atomic_load(&port->has_events)) {
        return UCS_ERR_BUSY;
    }
    /* An acknowledgement makes no socket ready, so the timer wakes the owner to look for it. */
    if (due_ns != UCT_TCP_NEVER) {
        ucs_mutex_lock(&port->setup.lock);
        port->setup.wake_due_ns = due_ns;
        uct_tcp_setup_wake_at(port, due_ns);
        ucs_mutex_unlock(&port->setup.lock);
    }
    if (port->open_count == 0) {
        return UCS_OK;
    }
    /* The first progress call after the sleep must look for itself. */
    port->polls_left = ucs_max(port->polls_left, 2u);
    return ucs_poller_wait(port->poller, &event, 1, 0) == 0 ? UCS_OK : UCS_ERR_BUSY;
}

/* Arming commits to nothing. With connections it takes a system call, but a sleep takes longer. */
static bool peek(uct_port_t *port)
{
    return !is_idle(uct_tcp_port(port)) && arm(port) != UCS_OK;
}

static uct_tl_t uct_tcp_tl = {
    .abi = UCT_TL_ABI,
    .name = "tcp",
    /* A connection manager in UCX: it chooses tcp, but excluding it does not. */
    .variants = "tcp,sockcm",
    .flags = UCT_TL_NETWORK | UCT_TL_BOOTSTRAP | UCT_TL_ENCRYPTS,
    .config = &uct_tcp_config_entry,
    .list_devices = uct_tcp_list_devices,
    .md_open = uct_tcp_md_open,
    .md_close = uct_tcp_md_close,
    .port_open = port_open,
    .port_close = port_close,
    .port_address = port_address,
    .reaches = reaches,
    .progress = progress,
    .arm = arm,
    .peek = peek,
    .connect = uct_tcp_connect,
    .reconnect = uct_tcp_reconnect,
    .conn_close = uct_tcp_conn_close,
    .conn_push = uct_tcp_cork_end,
    .conn_flush = uct_tcp_conn_flush,
    .listen = uct_tcp_listen,
    .acceptor_close = uct_tcp_acceptor_close,
    .dial = uct_tcp_dial,
    .conn_sockaddrs = uct_tcp_conn_sockaddrs,
    .conn_park = uct_tcp_conn_park,
    .conn_adopt = uct_tcp_conn_adopt,
    .conn = {.reserve = uct_tcp_reserve,
             .commit = uct_tcp_commit,
             .send_short = uct_tcp_send_short,
             .send_zcopy = uct_tcp_send_zcopy,
             .detach = uct_tcp_detach}};

UCT_TL_REGISTER(uct_tcp_tl)
