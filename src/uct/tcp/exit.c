/*
 * A process that exits with sockets still open. The system would drop what they have yet to send,
 * as linger.c explains, so the exit waits for it. Other threads may still be using them, and `exit`
 * may have been called by a signal handler that interrupted the holder of any lock. So each socket
 * has a record that is never freed, and the wait frees and closes nothing. It takes no lock, but
 * for the log's if it ends in a warning.
 */
#include <uct/tcp/tcp.h>

/* For a peer that is reading: longer than an acknowledgement is delayed. */
#define GRACE_NS (250 * UCS_NS_PER_MS)

struct uct_tcp_record {
    uct_tcp_record_t *older; /* Constant. */
    uct_tcp_record_t *next_free;
    _Atomic ucs_fd_t fd;       /* Stored last. UCS_FD_NONE while it is free. */
    _Atomic uint64_t since_ns; /* When it began to linger or the peer last took more, or zero. */
    atomic_bool has_unwritten; /* The service thread has more to write. */
    uint64_t unacked;          /* As the exit last saw it. */
    uint64_t linger_ns;
    ucs_sockaddr_t remote;
    bool is_local;
};

atomic_bool uct_tcp_is_exiting;

static atomic_bool is_waiting;
static uct_tcp_record_t *_Atomic newest;
static ucs_mutex_t lock; /* For adding records, and for `free_records`. */
static uct_tcp_record_t *free_records;

uct_tcp_record_t *uct_tcp_record_open(const uct_tcp_link_t *link, ucs_fd_t fd, uint64_t linger_ns)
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
        record->linger_ns = linger_ns;
        record->remote = link->remote;
        record->is_local = link->is_local;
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
    if (!uct_tcp_is_exiting) {
        return !has_unwritten && !ucs_sock_is_sending(fd, record->is_local);
    }
    if (!has_unwritten) {
        ucs_sock_shutdown(fd, false);
    }
    return uct_tcp_linger_is_done(fd, record->is_local) && !has_unwritten;
}

/* A peer is waited for as long as it goes on taking bytes. */
static bool is_overdue(uct_tcp_record_t *record, uint64_t start, uint64_t now)
{
    uint64_t unacked = ucs_sock_output(record->fd, 0).unacked;

    if (record->unacked != UINT64_MAX && unacked != record->unacked) {
        record->since_ns = now;
    }
    record->unacked = unacked;
    return now >= (record->since_ns != 0 ? record->since_ns : start) + record->linger_ns;
}

/* Leaves the rest to the system, which goes on trying for minutes unless input resets the socket.
 */
static void abandon_sockets(void)
{
    for (const uct_tcp_record_t *record = newest; record != NULL; record = record->older) {
        ucs_fd_t fd = record->fd;
        if (fd != UCS_FD_NONE) {
            (void)ucs_sock_ignore_input(fd);
            (void)uct_tcp_linger_is_done(fd, record->is_local);
        }
    }
}

/*
 * At first it only looks, so that a later destructor can still use the connections. Then it ends
 * them all and discards their input, since any peer may be exiting too, and waiting in the same
 * way.
 */
UCS_F_DTOR static void wait_at_exit(void)
{
    char name[UCS_SOCKADDR_STRING_LEN];
    const uct_tcp_record_t *overdue = NULL;
    uint64_t start = ucs_clock_ns();

    if (!ucs_sock_tells_sending()) {
        return;
    }
    is_waiting = true;
    for (bool is_last = false;; ucs_thread_nap()) {
        uint64_t now = ucs_clock_ns();
        bool is_awaited = false;

        if (is_last || now - start > GRACE_NS) {
            uct_tcp_is_exiting = true; /* For good, since the input has a hole from here on. */
        }
        overdue = NULL;
        for (uct_tcp_record_t *record = newest; record != NULL; record = record->older) {
            if (is_delivered(record)) {
                continue;
            }
            if (!is_overdue(record, start, now)) {
                is_awaited = true;
            } else {
                overdue = record;
            }
        }
        /* Input that is left unread would reset an overdue socket, so that is discarded first. */
        is_last = !is_awaited;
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
