/*
 * Sockets whose connection is closed, but whose last bytes have not reached the peer. The system
 * would go on sending after a close, but it drops the rest as soon as there is input that nobody
 * will read. So they stay open, and belong to the process, since they may outlive their port.
 */
#include <uct/tcp/tcp.h>

enum {
    READS_PER_LOOK = 256
};

typedef struct uct_tcp_lingering {
    struct uct_tcp_lingering *next;
    uct_tcp_record_t *record;
    ucs_fd_t fd;
    bool is_local;
    uint64_t until_ns;
} uct_tcp_lingering_t;

static ucs_mutex_t lock;
static uct_tcp_lingering_t *_Atomic first;

static void forget_parent(void)
{
    for (uct_tcp_lingering_t *entry; (entry = first) != NULL; free(entry)) {
        first = entry->next;
        ucs_fd_close(entry->fd);
    }
}

UCS_FORK_GUARD(lock, forget_parent)

bool uct_tcp_linger_is_done(ucs_fd_t fd, bool is_local)
{
    char waste[8192];
    ucs_iovec_t iov = {waste, sizeof(waste)};
    size_t length = 1;

    for (unsigned i = 0; i < READS_PER_LOOK && length != 0; i++) {
        if (ucs_sock_recv(fd, &iov, 1, &length) != UCS_OK) {
            return true;
        }
    }
    return !ucs_sock_is_sending(fd, is_local);
}

bool uct_tcp_linger(const uct_tcp_conn_t *conn, unsigned rail, uint64_t patience_ns)
{
    const uct_tcp_link_t *link = &conn->shared;
    ucs_fd_t fd = link->fds[rail];
    uint64_t now = ucs_clock_ns();
    uct_tcp_lingering_t *entry =
        uct_tcp_linger_is_done(fd, link->is_local) ? NULL : malloc(sizeof(*entry));

    /* Only now, since this frame is not worth waiting for. */
    if (rail == 0) {
        uct_tcp_send_close(conn);
    }
    if (entry == NULL) {
        uct_tcp_record_close(link->records[rail], fd);
        return false;
    }
    ucs_sock_shutdown(fd, false);
    uct_tcp_record_linger(link->records[rail], now);
    ucs_mutex_lock(&lock);
    *entry = (uct_tcp_lingering_t){.next = first,
                                   .record = link->records[rail],
                                   .fd = fd,
                                   .is_local = link->is_local,
                                   .until_ns = now + patience_ns};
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
        if (uct_tcp_linger_is_done(entry->fd, entry->is_local)) {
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
