/*
 * Sockets whose connection is closed, but whose last bytes have not reached the peer. The system
 * would go on sending after a close, but it drops the rest as soon as there is input that nobody
 * will read. So they stay open, and belong to the process, since they may outlive their port.
 *
 * Copied messages that were still queued go with them, since the user may have been told that a put
 * or a send with no request is complete.
 */
#include <uct/tcp/tcp.h>

enum {
    READS_PER_LOOK = 256
};

typedef struct uct_tcp_lingering {
    struct uct_tcp_lingering *next;
    uct_tcp_record_t *record;
    ucs_fd_t fd;
    uct_ssl_t *ssl; /* For `copy`. */
    bool is_local;
    bool is_same_process;
    bool needs_close;
    uint64_t linger_ns;
    uint64_t until_ns; /* Put off whenever the peer takes more. */
    uint64_t unacked;
    char *copy;       /* To free(). NULL once the output has ended. */
    ucs_iovec_t rest; /* What is left of it to write. */
} uct_tcp_lingering_t;

atomic_uint uct_tcp_linger_own_count;

static ucs_mutex_t lock;
static uct_tcp_lingering_t *_Atomic first;
/* While these exist the service thread sweeps, as no port may be left to. */
static ucs_fd_t timer = UCS_FD_NONE;
static ucs_watch_t *watch;

static void stop_sweeping(void)
{
    if (watch != NULL) {
        ucs_watch_stop(watch);
    }
    ucs_fd_close(timer);
    watch = NULL;
    timer = UCS_FD_NONE;
}

static void forget_parent(void)
{
    stop_sweeping();
    for (uct_tcp_lingering_t *entry; (entry = first) != NULL; free(entry)) {
        first = entry->next;
        ucs_fd_close(entry->fd);
        uct_tcp_ssl_close(&entry->ssl);
        free(entry->copy);
    }
    uct_tcp_linger_own_count = 0;
}

UCS_FORK_GUARD(lock, forget_parent)

bool uct_tcp_discard_input(ucs_fd_t fd)
{
    char waste[8192];
    ucs_iovec_t iov = {waste, sizeof(waste)};
    size_t length = 1;

    for (unsigned i = 0; i < READS_PER_LOOK && length != 0; i++) {
        if (ucs_sock_recv(fd, &iov, 1, &length) != UCS_OK) {
            return true;
        }
    }
    return false;
}

/* Discards the input, and returns whether the peer has all that was written, or has closed too. */
static bool is_taken(const uct_tcp_lingering_t *entry)
{
    return uct_tcp_discard_input(entry->fd) ||
           (!entry->needs_close && !ucs_sock_is_sending(entry->fd, entry->is_local));
}

static void end_output(uct_tcp_lingering_t *entry)
{
    uct_tcp_linger_own_count -= entry->is_same_process && entry->copy != NULL;
    free(entry->copy);
    entry->copy = NULL;
    uct_tcp_ssl_close(&entry->ssl);
    ucs_sock_shutdown(entry->fd, false);
    uct_tcp_record_unwritten(entry->record, false);
}

/* Writes what it can of the rest, and returns whether the socket may be closed. */
static bool advance(uct_tcp_lingering_t *entry)
{
    uint64_t unacked = ucs_sock_output(entry->fd, 0).unacked;
    size_t sent;

    if (unacked != entry->unacked) {
        uint64_t now = ucs_clock_ns();
        entry->unacked = unacked;
        entry->until_ns = now + entry->linger_ns;
        uct_tcp_record_linger(entry->record, now);
    }
    if (entry->copy != NULL) {
        ucs_status_t status = uct_tcp_sock_send(entry->fd, entry->ssl, &entry->rest, 1, &sent);
        entry->rest = (ucs_iovec_t){(char *)entry->rest.base + sent, entry->rest.length - sent};
        if (status != UCS_OK || entry->rest.length == 0) {
            end_output(entry);
        }
    }
    return is_taken(entry) && entry->copy == NULL;
}

/*
 * Returns what the first rail has yet to write, with the closing frame if that can follow. Alone,
 * that frame is not worth waiting for, and is written here.
 */
static ucs_iovec_t take_rest(uct_tcp_conn_t *conn)
{
    uct_tcp_close_t last = {{.length = sizeof(last.read), .id = UCT_TCP_ID_CLOSE}, conn->rx.read};
    bool is_whole;
    size_t sent;
    ucs_iovec_t rest = uct_tcp_queue_copy_rest(conn, &is_whole);

    if (rest.length == 0) {
        free(rest.base);
        if (is_whole) {
            (void)uct_tcp_sock_send(conn->shared.fds[0], conn->shared.ssls[0],
                                    &(ucs_iovec_t){&last, sizeof(last)}, 1, &sent);
        }
        return (ucs_iovec_t){NULL, 0};
    }
    if (is_whole) {
        memcpy((char *)rest.base + rest.length, &last, sizeof(last));
        rest.length += sizeof(last);
    }
    return rest;
}

bool uct_tcp_linger(uct_tcp_conn_t *conn, unsigned rail, uint64_t linger_ns)
{
    uct_tcp_link_t *link = &conn->shared;
    uint64_t now = ucs_clock_ns();
    uct_tcp_lingering_t closing = {.record = link->records[rail],
                                   .fd = link->fds[rail],
                                   .is_local = link->is_local,
                                   .is_same_process = link->is_same_process,
                                   .needs_close = link->needs_close,
                                   .linger_ns = linger_ns,
                                   .until_ns = now + linger_ns};
    bool is_done = is_taken(&closing);

    closing.rest = rail == 0 ? take_rest(conn) : closing.rest;
    closing.copy = closing.rest.base;
    closing.unacked = ucs_sock_output(closing.fd, 0).unacked;
    if (closing.copy != NULL) {
        closing.ssl = link->ssls[rail];
        link->ssls[rail] = NULL;
        uct_tcp_linger_own_count += closing.is_same_process;
        uct_tcp_record_unwritten(closing.record, true);
        is_done = advance(&closing);
    }
    uct_tcp_lingering_t *entry = is_done ? NULL : malloc(sizeof(*entry));
    if (!is_done && (closing.copy == NULL || entry == NULL)) {
        end_output(&closing);
    }
    if (entry == NULL) {
        uct_tcp_record_close(closing.record, closing.fd);
        return false;
    }
    uct_tcp_record_linger(closing.record, now);
    ucs_mutex_lock(&lock);
    closing.next = first;
    *entry = closing;
    first = entry;
    ucs_mutex_unlock(&lock);
    return true;
}

uint64_t uct_tcp_linger_sweep(void)
{
    uint64_t until_ns = 0;

    if (first == NULL) {
        return 0;
    }
    ucs_mutex_lock(&lock);
    uct_tcp_lingering_t *entry = first, *kept = NULL;
    while (entry != NULL) {
        uct_tcp_lingering_t *next = entry->next;
        if (advance(entry)) {
            uct_tcp_record_close(entry->record, entry->fd);
            free(entry);
        } else {
            until_ns = ucs_max(until_ns, entry->until_ns);
            entry->next = kept;
            kept = entry;
        }
        entry = next;
    }
    first = kept;
    ucs_mutex_unlock(&lock);
    return until_ns;
}

/* Whether a peer in another process is owed bytes that the system does not have. Needs the lock. */
static bool has_unwritten(void)
{
    const uct_tcp_lingering_t *entry = first;

    while (entry != NULL && (entry->copy == NULL || entry->is_same_process)) {
        entry = entry->next;
    }
    return entry != NULL;
}

static bool on_timer(UCS_V_UNUSED void *arg)
{
    (void)uct_tcp_linger_sweep();
    ucs_mutex_lock(&lock);
    if (has_unwritten()) {
        ucs_timer_set(timer, UCT_TCP_SWEEP_NS);
    } else {
        stop_sweeping();
    }
    ucs_mutex_unlock(&lock);
    return true;
}

void uct_tcp_linger_wait(void)
{
    while (uct_tcp_linger_sweep() > ucs_clock_ns()) {
        ucs_thread_nap();
    }
    ucs_mutex_lock(&lock);
    if (watch == NULL && has_unwritten()) {
        /* After a failure, which is logged, it is left to the next port that is opened. */
        if (ucs_timer_open(&timer) == UCS_OK &&
            ucs_watch_start(timer, on_timer, NULL, &watch) == UCS_OK) {
            ucs_timer_set(timer, UCT_TCP_SWEEP_NS);
        } else {
            stop_sweeping();
        }
    }
    ucs_mutex_unlock(&lock);
}
