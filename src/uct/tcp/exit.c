/*
 * A process that exits with sockets still open. The system would drop what they have yet to send,
 * as linger.c explains, so the exit waits for it. Other threads may still be using them, and `exit`
 * may have been called by a signal handler that interrupted the holder of any lock. So each socket
 * has a record that is never freed, and the wait frees and closes nothing. It takes no lock, but
 * for the log's if it warns.
 */
#include <uct/tcp/tcp.h>

/* For a peer that is reading: longer than an acknowledgement is delayed. */
#define GRACE_NS (250 * UCS_NS_PER_MS)
/* A longer wait is explained. */
#define SILENT_NS (10 * UCS_NS_PER_SEC)

struct uct_tcp_record {
    uct_tcp_record_t *older; /* Constant. */
    uct_tcp_record_t *next_free;
    _Atomic ucs_fd_t fd;       /* Stored last. UCS_FD_NONE while it is free. */
    _Atomic uint64_t since_ns; /* When it began to linger or the peer last took more, or zero. */
    atomic_bool has_unwritten; /* The service thread has more to write. */
    uint64_t unacked;          /* As the exit last saw it. */
    uint64_t linger_ns, exit_ns;
    unsigned silence_s;
    ucs_sockaddr_t remote;
    bool is_local, needs_close;
};

atomic_bool uct_tcp_is_exiting;

static atomic_bool is_waiting;
static uct_tcp_record_t *_Atomic newest;
static ucs_mutex_t lock; /* For adding records, and for `free_records`. */
static uct_tcp_record_t *free_records;

uct_tcp_record_t *uct_tcp_record_open(const uct_tcp_conn_t *conn, ucs_fd_t fd)
{
    ucs_mutex_lock(&lock);
    uct_tcp_record_t *record = free_records;
    if (record != NULL) {
        free_records = record->next_free;
    } else if ((record = malloc(sizeof(*record))) != NULL) {
        record->older = newest;
        record->fd = UCS_FD_NONE;
        newest = record;
    }
    ucs_mutex_unlock(&lock);

    if (record != NULL) {
        record->since_ns = 0;
        record->unacked = UINT64_MAX;
        record->has_unwritten = false;
        record->linger_ns = conn->port->md->linger_ns;
        record->exit_ns = conn->port->md->exit_ns;
        record->silence_s = uct_tcp_silence_limit_s(conn->port);
        record->remote = conn->shared.remote;
        record->is_local = conn->shared.is_local;
        record->needs_close = conn->shared.needs_close;
        record->fd = fd;
    }
    return record;
}

void uct_tcp_record_linger(uct_tcp_record_t *record, uint64_t now)
{
    if (record != NULL) {
        record->since_ns = now;
    }
}

void uct_tcp_record_unwritten(uct_tcp_record_t *record, bool has_unwritten)
{
    if (record != NULL) {
        record->has_unwritten = has_unwritten;
    }
}

void uct_tcp_record_close(uct_tcp_record_t *record, ucs_fd_t fd)
{
    if (record != NULL) {
        record->has_unwritten = false;
        if (is_waiting) {
            return;
        }
        /* The wait sets its flag and then loads this, so one of us sees the other. */
        record->fd = UCS_FD_NONE;
        if (is_waiting) {
            return;
        }
        ucs_mutex_lock(&lock);
        record->next_free = free_records;
        free_records = record;
        ucs_mutex_unlock(&lock);
    }
    ucs_fd_close(fd);
}

static void forget_parent(void)
{
    for (uct_tcp_record_t *record = newest; record != NULL; record = record->older) {
        record->fd = UCS_FD_NONE;
    }
    free_records = NULL;
    is_waiting = uct_tcp_is_exiting = false;
}

UCS_FORK_GUARD(lock, forget_parent)

static bool is_delivered(const uct_tcp_record_t *record)
{
    ucs_fd_t fd = record->fd;

    if (fd == UCS_FD_NONE) {
        return true;
    }
    bool has_unwritten = record->has_unwritten;
    (void)ucs_sock_cork(fd, false);
    if (uct_tcp_is_exiting && !has_unwritten) {
        ucs_sock_shutdown(fd, false);
    }
    bool has_ended = uct_tcp_is_exiting && uct_tcp_discard_input(fd);
    return !has_unwritten &&
           (has_ended || (!record->needs_close && !ucs_sock_is_sending(fd, record->is_local)));
}

/* The time allowed starts again whenever the peer takes more. */
static bool is_overdue(uct_tcp_record_t *record, uint64_t start, uint64_t now)
{
    uint64_t unacked = ucs_sock_output(record->fd, 1).unacked;

    if (record->unacked != UINT64_MAX && unacked != record->unacked) {
        record->since_ns = now;
    }
    record->unacked = unacked;
    if (record->silence_s != 0 && !record->is_local &&
        ucs_sock_is_silent(record->fd, record->silence_s)) {
        return true;
    }
    /* An empty socket waits for the service thread, which may need a lock that this one holds. */
    return now >= (record->since_ns != 0 ? record->since_ns : start) +
                      (unacked == 0 && record->has_unwritten ? record->linger_ns : record->exit_ns);
}

/* Leaves the rest to the system, which goes on trying for minutes unless input resets the socket.
 */
static void abandon_sockets(void)
{
    for (const uct_tcp_record_t *record = newest; record != NULL; record = record->older) {
        ucs_fd_t fd = record->fd;
        if (fd != UCS_FD_NONE) {
            (void)ucs_sock_ignore_input(fd);
            (void)uct_tcp_discard_input(fd);
        }
    }
}

/*
 * At first it only looks, so that a later destructor can still use the connections. Then it ends
 * them all and discards their input, since any peer may be exiting too, and waiting in the same
 * way.
 */
static void wait_at_exit(void)
{
    char name[UCS_SOCKADDR_STRING_LEN];
    const uct_tcp_record_t *overdue = NULL;
    uint64_t start = ucs_clock_ns(), explain_ns = start + SILENT_NS;
    uint64_t grace_ns = ucs_sock_tells_sending() ? GRACE_NS : 0;

    is_waiting = true;
    for (bool is_last = false;; ucs_thread_nap()) {
        uint64_t now = ucs_clock_ns();
        const uct_tcp_record_t *awaited = NULL;

        if (is_last || now - start >= grace_ns) {
            uct_tcp_is_exiting = true; /* For good, since the input has a hole from here on. */
        }
        overdue = NULL;
        for (uct_tcp_record_t *record = newest; record != NULL; record = record->older) {
            if (is_delivered(record)) {
                continue;
            }
            if (!is_overdue(record, start, now)) {
                awaited = record;
            } else {
                overdue = record;
            }
        }
        if (awaited != NULL && now > explain_ns) {
            explain_ns = UINT64_MAX;
            ucs_warn("tcp: exiting waits for %s to take what was sent: let it make progress or end "
                     "it, or limit the wait with UCX_TCP_LINGER",
                     ucs_sockaddr_str(&awaited->remote.any, name, sizeof(name)));
        }
        /* Input that is left unread would reset an overdue socket, so that is discarded first. */
        is_last = awaited == NULL;
        if (is_last && (overdue == NULL || uct_tcp_is_exiting)) {
            break;
        }
    }
    if (overdue != NULL) {
        abandon_sockets();
        ucs_warn("tcp: exiting before %s has taken all that was sent, which may be lost: flush "
                 "first, or raise UCX_TCP_LINGER",
                 ucs_sockaddr_str(&overdue->remote.any, name, sizeof(name)));
    }
    is_waiting = false;
}

UCS_AT_EXIT(wait_at_exit)
