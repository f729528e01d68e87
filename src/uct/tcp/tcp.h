/*
 * The tcp transport's objects. It has two halves. Set-up (setup.c, dial.c, accept.c) turns
 * addresses into sockets, under the port's lock, on the service thread or the owner's. It hands
 * them over as events to the data half (port.c, conn.c, send.c, cork.c, flush.c, receive.c), which
 * only the owner runs. background.c writes for an owner that is away, and linger.c and exit.c for
 * one that has gone.
 *
 * With a key, each socket has a TLS session, which goes wherever the socket goes. Every count of
 * bytes here is of those inside it. With an end on Windows, receipts.c takes that session's place.
 */
#ifndef UCT_TCP_H
#define UCT_TCP_H

#include <ucs/debug/log_def.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <ucs/sys/service.h>
#include <ucs/sys/socket.h>
#include <ucs/sys/thread.h>
#include <uct/base/ssl.h>
#include <uct/tcp/wire.h>

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    UCT_TCP_BCOPY_MAX = 64 * 1024,
    UCT_TCP_IOV_MAX = 64,
    /* A bulk frame of this size is worth a system call, or a rail, of its own. */
    UCT_TCP_LARGE = 32 * 1024,
    /* The size of the blocks that a connection borrows while it has bytes to write or parse. */
    UCT_TCP_BLOCK = UCT_TCP_FRAME_MAX + 4096,
    UCT_TCP_FREE_BLOCKS_MAX = 8,
    /*
     * What a socket holds for an owner that is away. It is the most that a sender's socket holds by
     * default, so an exit waits for a peer only where a library that never waits would block.
     */
    UCT_TCP_UNREAD_BYTES = 4 * 1024 * 1024,
    /* Being in a poller slows each packet by about 5%, and leaving it takes two system calls. */
    UCT_TCP_STREAK = 32,
    /* This many short messages, each written alone and soon after the last, cork the socket. */
    UCT_TCP_CORK_AFTER = 128,
    /* A port that has polled this often for nothing leaves its sockets to the service thread. */
    UCT_TCP_IDLE_POLLS = 1 << 16
};

#define UCT_TCP_NEVER UINT64_MAX
/* How often lingering sockets are looked at. */
#define UCT_TCP_SWEEP_NS (100 * UCS_NS_PER_MS)
/* A send that comes later than this after the last write starts no burst, and ends corking. */
#define UCT_TCP_BURST_NS (100 * UCS_NS_PER_US)

typedef struct uct_tcp_config {
    ucs_range_spec_t ports;
    UCS_CONFIG_ARRAY_FIELD(unsigned, items) families;
    size_t send_buffer;
    size_t receive_buffer;
    double connect_timeout;
    size_t syn_count;
    unsigned max_hang_ups;
    unsigned max_handshakes;
    size_t backlog;
    double keep_idle, keep_interval, user_timeout; /* Negative for auto. */
    double linger;                                 /* Likewise. */
    size_t keep_count;
} uct_tcp_config_t;

/* An address of this host. */
typedef struct uct_tcp_local {
    ucs_sockaddr_t address;
    const char *name; /* The interface's, or NULL if that was not selected. */
    uint32_t speed;
    uint8_t device;
    bool is_advertised;
} uct_tcp_local_t;

typedef struct uct_tcp_md {
    struct uct_md super;
    const uct_tcp_config_t *config;
    ucs_range_spec_t ports;
    size_t send_buffer, receive_buffer; /* Zero leaves it to the system. */
    uint64_t connect_ns;                /* For a peer's host to answer. */
    uint64_t timeout_ns;                /* For a caller's handshake. */
    uint64_t linger_ns;                 /* For a peer to take more, as a port closes. */
    uint64_t exit_ns;                   /* And as the process exits. */
    unsigned user_timeout_ms;           /* Zero for none. */
    int backlog;
    unsigned count;
    uct_tcp_local_t locals[];
} uct_tcp_md_t;

typedef struct uct_tcp_port uct_tcp_port_t;
typedef struct uct_tcp_conn uct_tcp_conn_t;
typedef struct uct_tcp_connector uct_tcp_connector_t;
typedef struct uct_tcp_flush uct_tcp_flush_t;
typedef struct uct_tcp_record uct_tcp_record_t;

/*
 * A connection's unwritten output. It lives in a block, and starts afresh once it is empty. All
 * rails share it: the peer reads them in this order, and their sockets' buffers keep them busy side
 * by side.
 */
typedef struct uct_tcp_queue {
    unsigned first, count; /* Of `iov`. */
    unsigned detached;     /* The entries before this one point into `copy`. */
    size_t used;           /* Of `data`. Aligned. */
    void *copy;            /* What `detach` allocated. */
    uint8_t rails[UCS_IOVEC_MAX];
    ucs_iovec_t iov[UCS_IOVEC_MAX];
    char data[];
} uct_tcp_queue_t;

/* A socket in the set-up poller, as the first member of whatever it serves. */
typedef struct uct_tcp_waiting {
    void (*ready)(uct_tcp_port_t *port, struct uct_tcp_waiting *self);
    ucs_fd_t fd;
    uct_ssl_t *ssl;
    unsigned received; /* Bytes of `hello`. */
    bool is_unsent;    /* `hello` is this end's, and waits for TLS's handshake. */
    uct_tcp_hello_t hello;
} uct_tcp_waiting_t;

typedef struct uct_tcp_setup {
    ucs_mutex_t lock;
    ucs_fd_t poller;
    ucs_fd_t timer;
    ucs_watch_t *watch;
    uint64_t due_ns;       /* When the timer is set for. */
    uint64_t check_due_ns; /* When to look for silent peers. */
    uint64_t close_due_ns; /* When to look for those that wait for a receipt or a close. */
    uint64_t write_due_ns; /* When to look at `unwritten`. */
    uint64_t wake_due_ns;  /* When to wake a sleeping owner. */
    uint64_t quiet_until_ns;
    uint32_t sessions;
    ucs_list_link_t listeners;
    ucs_list_link_t callers; /* Accepted sockets in their handshake, the oldest first. */
    unsigned caller_count;
    ucs_list_link_t connectors; /* Those that are running. */
    ucs_list_link_t conns;
    ucs_hash_t by_peer;
    ucs_list_link_t unwritten; /* Connections whose queues the timer looks at. */
    ucs_list_link_t events;
} uct_tcp_setup_t;

struct uct_tcp_port {
    uct_port_t super;
    unsigned polls_left;      /* Until it stops polling. */
    atomic_bool has_events;   /* Set with the lock held. */
    atomic_bool has_input;    /* Set by `watch`, which then pauses. */
    uint64_t epoch;           /* Changes with each progress call that polls. */
    ucs_list_link_t pending;  /* Connections with something to write or report. */
    ucs_list_link_t flushing; /* Connections with a flush that is waiting. */
    uct_tcp_conn_t *hot;      /* Read without asking the poller. */
    unsigned streak;          /* Its reads in a row. After UCT_TCP_STREAK it leaves the poller. */
    uint64_t look_ns;         /* When a sender does background.c's work itself. */
    uint64_t uncork_ns;       /* When a corking sender does the set-up timer's work itself. */
    unsigned idle_calls;
    unsigned open_count; /* Of connections with sockets. */
    unsigned dial_count;
    ucs_fd_t poller;
    ucs_fd_t notifier; /* In `poller`, if the owner may sleep. Signalled with each event. */
    ucs_watch_t *watch;
    unsigned free_count;
    void *free_blocks[UCT_TCP_FREE_BLOCKS_MAX];

    /* Constant. */
    const uct_tcp_md_t *md;
    unsigned max_rails;
    ucs_keepalive_t keepalive; /* All zeros for none. */
    uint64_t process;
    uct_tcp_address_t address;

    uct_tcp_setup_t setup;
};

/* The part of a connection that the set-up half sees. It needs the port's lock. */
typedef struct uct_tcp_link {
    ucs_list_link_t link;
    ucs_list_link_t events; /* Points to itself when there is none. */
    ucs_hash_entry_t peer;  /* The key is zero while it is not in the table. */
    ucs_status_t status;    /* Why dialling failed, or why the peer was given up. */
    ucs_fd_t fds[UCT_TCP_RAILS_MAX];
    uct_ssl_t *ssls[UCT_TCP_RAILS_MAX];
    uct_tcp_record_t *records[UCT_TCP_RAILS_MAX];
    uct_tcp_connector_t *connector; /* Kept after success if it may find more rails. */
    uct_acceptor_t *acceptor;
    ucs_sockaddr_t local, remote;
    uint32_t session;
    uint16_t check;        /* Of the peer's token, while it is in the table. */
    bool is_local;         /* Both ends are on this host. */
    bool is_same_process;  /* Both ends are in this process. */
    bool needs_close;      /* Either end has UCT_TCP_FLAG_NEEDS_CLOSE. */
    atomic_bool is_corked; /* The owner may read it without the lock. */

    /* For background.c. */
    atomic_bool is_watched;    /* The timer will look twice more. The owner reads it unlocked. */
    ucs_list_link_t unwritten; /* Points to itself when it is not listed. */
    uct_tcp_waiting_t full;    /* The socket that had no room, if any. */
} uct_tcp_link_t;

typedef enum uct_tcp_state {
    UCT_TCP_UNREPORTED, /* Accepted, but the owner does not know of it yet. */
    UCT_TCP_DIALLING,
    UCT_TCP_OPEN,
    UCT_TCP_FAILED
} uct_tcp_state_t;

struct uct_tcp_conn {
    uct_conn_t super;
    uct_tcp_port_t *port;
    uct_tcp_state_t state;
    ucs_status_t send_status; /* What a send is answered before it is looked at. */
    bool is_self;             /* To its own port: it has no socket, and reads its own queue. */
    bool is_pending;
    bool may_add_rails;
    uint8_t rail_tries;
    uint64_t rails_due_ns; /* When to look for more of them again. */
    ucs_list_link_t pending;

    struct {
        uct_tcp_queue_t *queue; /* May be NULL if it would be empty. */
        /* While the queue is published: for writing it, and any change but adding to its end. */
        ucs_mutex_t lock;
        uint64_t written;           /* Bytes that have left the queue, counted like super.posted. */
        _Atomic uint64_t published; /* How far the service thread may write, or zero. */
        uint64_t ahead;             /* What it has written that is still in the queue. */
        uct_tcp_offsets_t in_socket; /* What either thread has written. */
        uct_tcp_offsets_t striped;   /* What was queued for each rail but the first. */
        uint64_t epoch;              /* The port's, at the last write by a send. */
        uint64_t written_ns;         /* When the last write ended. */
        uint8_t small_writes;        /* In the current run. See cork.c. */
        bool was_worthwhile;         /* The last corked run. */
        bool is_bursting;            /* Until the next progress call. */
        bool is_blocked;
        bool owes_writable;
        uint8_t blocked_rail;
        uint8_t last_rail;
        uint8_t peer_rails; /* A bit for each rail that the peer reads. */
        uint8_t unannounced_rails;
    } tx;

    struct {
        char *block; /* May be NULL if it would be empty. */
        uint32_t start, end;
        uint32_t bulk;      /* What is left of the current bulk frame. */
        uint16_t padding;   /* To skip before the next header. */
        uint8_t rail;       /* Where the next bytes are. */
        bool expects_large; /* A large payload is likely next, so stage little. */
        bool is_gap;        /* The current bulk frame is to be skipped. */
        bool is_closed;     /* The peer has sent UCT_TCP_ID_CLOSE. */
        uct_tcp_offsets_t read;
        uct_tcp_offsets_t peer_read; /* From that frame. */
    } rx;

    struct {
        ucs_list_link_t waiting;       /* Of uct_tcp_flush_t, the oldest first. */
        ucs_list_link_t link;          /* In the port's list, while there are any. */
        uint64_t since_ns;             /* When a flush last began, or more was acknowledged. */
        uint64_t due_ns;               /* When to ask the system again. */
        uint64_t control_end;          /* super.posted, after the last frame that was no message. */
        uct_tcp_offsets_t message_end; /* Of the last message before that frame. */
        uct_tcp_offsets_t acked;
        uct_tcp_offsets_t prompted; /* How far an acknowledgement has been asked for. */
    } flush;

    struct {
        ucs_fd_t fd;
        unsigned events; /* As the port's poller has them. */
        uct_ssl_t *ssl;
    } rails[UCT_TCP_RAILS_MAX];

    uct_tcp_link_t shared;
};

static inline uct_tcp_port_t *uct_tcp_port(uct_port_t *port)
{
    return (uct_tcp_port_t *)port;
}

static inline uct_tcp_conn_t *uct_tcp_conn(uct_conn_t *conn)
{
    return (uct_tcp_conn_t *)conn;
}

static inline uint16_t uct_tcp_port_number(const ucs_sockaddr_t *address)
{
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

static inline void *uct_tcp_block_get(uct_tcp_port_t *port)
{
    return port->free_count > 0 ? port->free_blocks[--port->free_count] : malloc(UCT_TCP_BLOCK);
}

static inline void uct_tcp_block_put(uct_tcp_port_t *port, void *block)
{
    if (port->free_count < UCT_TCP_FREE_BLOCKS_MAX) {
        port->free_blocks[port->free_count++] = block;
    } else {
        free(block);
    }
}

/* ucs_sock_send and ucs_sock_recv, for a socket whose session is `ssl`, or NULL. */
static inline ucs_status_t uct_tcp_sock_send(ucs_fd_t fd, uct_ssl_t *ssl, const ucs_iovec_t *iov,
                                             size_t count, size_t *moved_p)
{
    return ucs_likely(ssl == NULL) ? ucs_sock_send(fd, iov, count, moved_p)
                                   : ssl->ops->send(ssl, iov, count, moved_p);
}

static inline ucs_status_t uct_tcp_sock_recv(ucs_fd_t fd, uct_ssl_t *ssl, const ucs_iovec_t *iov,
                                             size_t count, size_t *moved_p)
{
    return ucs_likely(ssl == NULL) ? ucs_sock_recv(fd, iov, count, moved_p)
                                   : ssl->ops->recv(ssl, iov, count, moved_p);
}

static inline void uct_tcp_ssl_close(uct_ssl_t **ssl_p)
{
    if (*ssl_p != NULL) {
        (*ssl_p)->ops->close(*ssl_p);
        *ssl_p = NULL;
    }
}

/* Whether the next bytes to parse have left their socket, so that no poller will report them. */
static inline bool uct_tcp_has_input(const uct_tcp_conn_t *conn)
{
    const uct_ssl_t *ssl = conn->rails[conn->rx.rail].ssl;

    return ucs_unlikely(ssl != NULL) && __atomic_load_n(&ssl->has_input, __ATOMIC_RELAXED);
}

/* Has the next progress call run uct_tcp_conn_serve. */
static inline void uct_tcp_conn_schedule(uct_tcp_conn_t *conn)
{
    if (!conn->is_pending) {
        conn->is_pending = true;
        ucs_list_add_tail(&conn->port->pending, &conn->pending);
    }
    conn->port->polls_left = UCT_TCP_IDLE_POLLS;
}

/* For how long a host may answer nothing, or zero if there is no limit. */
static inline unsigned uct_tcp_silence_limit_s(const uct_tcp_port_t *port)
{
    return port->keepalive.idle_s + port->keepalive.count * port->keepalive.interval_s;
}

static inline bool uct_tcp_wants_cork(const uct_tcp_conn_t *conn)
{
    return conn->tx.small_writes >= UCT_TCP_CORK_AFTER;
}

/* Has the service thread write the queue, unless the owner does so first. See background.c. */
void uct_tcp_background_watch(uct_tcp_conn_t *conn);
void uct_tcp_background_look(uct_tcp_port_t *port);

static inline void uct_tcp_publish(uct_tcp_conn_t *conn)
{
    atomic_store_explicit(&conn->tx.published, conn->super.posted, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    if (ucs_unlikely(!atomic_load_explicit(&conn->shared.is_watched, memory_order_relaxed))) {
        uct_tcp_background_watch(conn);
    }
}

/* config.c */
extern ucs_config_global_list_entry_t uct_tcp_config_entry;
/* Sets all of a domain but its addresses. A bad setting is logged. */
ucs_status_t uct_tcp_config_apply(const uct_tcp_config_t *config, uct_tcp_md_t *md);
/* An address family's place in UCX_TCP_AF_PRIO, or UINT_MAX if it has none. */
unsigned uct_tcp_family_rank(const uct_tcp_config_t *config, int family);
ucs_keepalive_t uct_tcp_keepalive(const uct_tcp_config_t *config, uint64_t keepalive_ns);

/* device.c */
ucs_status_t uct_tcp_list_devices(const void *config, uct_device_t **devices_p, unsigned *count_p);
ucs_status_t uct_tcp_md_open(const void *config, const uct_device_t *devices, unsigned count,
                             uct_md_h *md_p);
void uct_tcp_md_close(uct_md_h md);
/* NULL if the host did not have this address when the domain was opened. */
const uct_tcp_local_t *uct_tcp_md_find(const uct_tcp_md_t *md, const ucs_sockaddr_t *address);
uct_tcp_path_t uct_tcp_path_pack(const uct_tcp_local_t *local, const ucs_sockaddr_t *bound);
ucs_sockaddr_t uct_tcp_path_unpack(const uct_tcp_path_t *path);
/* Keeps the paths that can lead to the peer from here. Returns false if it is bad or has none. */
bool uct_tcp_address_unpack(const uct_tcp_port_t *port, const void *packed, size_t length,
                            uct_tcp_address_t *address);

/* setup.c. Those after uct_tcp_setup_step need the lock. */
void uct_tcp_setup_init(uct_tcp_port_t *port);
ucs_status_t uct_tcp_setup_open(uct_tcp_port_t *port);
void uct_tcp_setup_close(uct_tcp_port_t *port);
void uct_tcp_setup_step(uct_tcp_port_t *port);
/* What the timer does. It may run early, and clears the timer. */
void uct_tcp_setup_tick(uct_tcp_port_t *port);
void uct_tcp_setup_wake_at(uct_tcp_port_t *port, uint64_t time_ns);
void uct_tcp_waiting_close(uct_tcp_port_t *port, uct_tcp_waiting_t *waiting);
/* Logs and returns NULL when out of memory. */
uct_tcp_conn_t *uct_tcp_link_new(uct_tcp_port_t *port, uint64_t peer_id);
uct_tcp_conn_t *uct_tcp_link_find(uct_tcp_port_t *port, uint64_t peer_id);
/* Takes the socket of a finished handshake, and tells the owner. */
void uct_tcp_link_attach(uct_tcp_conn_t *conn, unsigned rail, uct_tcp_waiting_t *waiting,
                         const ucs_sockaddr_t *remote);
/* Has the system, and the timer, watch for the peer going silent, or closing if that is needed. */
void uct_tcp_link_watch_peer(uct_tcp_conn_t *conn, ucs_fd_t fd);
/* Has the owner's next progress call look at the connection, and wakes the owner. */
void uct_tcp_link_notify(uct_tcp_conn_t *conn);
void uct_tcp_link_fail(uct_tcp_conn_t *conn, ucs_status_t status);
/* Closes its sockets and ends all set-up for it. May be repeated. */
void uct_tcp_link_close(uct_tcp_conn_t *conn, bool is_clean);

/* hello.c, with the lock. The first starts TLS on a new socket, if the port has a key. */
ucs_status_t uct_tcp_hello_begin(const uct_tcp_port_t *port, uct_tcp_waiting_t *waiting,
                                 bool is_caller);
/* Fills in what is the same in every hello from this port. */
ucs_status_t uct_tcp_hello_send(const uct_tcp_port_t *port, uct_tcp_waiting_t *waiting,
                                uct_tcp_hello_t hello);
/* UCS_INPROGRESS until it is whole. UCS_ERR_INVALID_PARAM, logged, for another protocol or key. */
ucs_status_t uct_tcp_hello_receive(uct_tcp_waiting_t *waiting, const ucs_sockaddr_t *peer);
/* If TLS is why a socket's last call failed, logs that and returns true. It needs no lock. */
bool uct_tcp_ssl_explain(uct_ssl_t *ssl, const ucs_sockaddr_t *peer);

/* background.c, all with the lock. */
void uct_tcp_background_start(uct_tcp_conn_t *conn);
void uct_tcp_background_stop(uct_tcp_conn_t *conn);
void uct_tcp_background_tick(uct_tcp_port_t *port, uint64_t now);

/* accept.c. The first three need the lock, or that the service thread is not watching. */
ucs_status_t uct_tcp_accept_open(uct_tcp_port_t *port);
void uct_tcp_accept_close(uct_tcp_port_t *port);
void uct_tcp_accept_tick(uct_tcp_port_t *port, uint64_t now);
ucs_status_t uct_tcp_listen(uct_port_t *port, const ucs_sock_addr_t *address,
                            uct_acceptor_t **acceptor_p);
void uct_tcp_acceptor_close(uct_acceptor_t *acceptor);

/* dial.c, all with the lock. A start fails only for want of resources: the rest comes as an event.
 */
ucs_status_t uct_tcp_connector_start(uct_tcp_conn_t *conn, const uct_tcp_address_t *address,
                                     const struct sockaddr_storage *last_or_null);
ucs_status_t uct_tcp_connector_start_client(uct_tcp_conn_t *conn, const ucs_sockaddr_t *remote,
                                            const ucs_sockaddr_t *local_or_null);
/* Does nothing while it is still looking. */
void uct_tcp_connector_add_rails(uct_tcp_connector_t *connector);
/* Whether it has asked for the connection, so that the peer may already have said yes. */
bool uct_tcp_connector_has_asked(const uct_tcp_connector_t *connector);
void uct_tcp_connector_free(uct_tcp_connector_t *connector);
void uct_tcp_connector_tick(uct_tcp_port_t *port, uint64_t now);

/* linger.c. Closes a socket once that can lose nothing, and returns whether that is yet to come. */
bool uct_tcp_linger(uct_tcp_conn_t *conn, unsigned rail, uint64_t linger_ns);
/* Closes those that it can, and returns until when the rest are worth waiting for, or zero. */
uint64_t uct_tcp_linger_sweep(void);
/* Waits for them as a port closes, and leaves the rest to the service thread. */
void uct_tcp_linger_wait(void);
/* Those with bytes left for a port of this process, whose progress calls then sweep. */
extern atomic_uint uct_tcp_linger_own_count;
/* Discards a socket's input, and returns whether that has ended. */
bool uct_tcp_discard_input(ucs_fd_t fd);

/* exit.c. A socket with no record, which is NULL, is not waited for at exit. */
extern atomic_bool uct_tcp_is_exiting; /* The process is exiting, and discards its input. */
uct_tcp_record_t *uct_tcp_record_open(const uct_tcp_conn_t *conn, ucs_fd_t fd);
void uct_tcp_record_linger(uct_tcp_record_t *record, uint64_t now);
/* Tells whether the process has bytes that it has yet to write to the socket. */
void uct_tcp_record_unwritten(uct_tcp_record_t *record, bool has_unwritten);
/* Closes the socket too, unless the exit is waiting. */
void uct_tcp_record_close(uct_tcp_record_t *record, ucs_fd_t fd);

/* conn.c */
ucs_status_t uct_tcp_connect(uct_port_t *port, const void *packed, size_t length,
                             uct_conn_t **conn_p);
ucs_status_t uct_tcp_reconnect(uct_port_t *port, const void *packed, size_t length,
                               const struct sockaddr_storage *last, uct_conn_t **conn_p);
ucs_status_t uct_tcp_dial(uct_port_t *port, const ucs_sock_addr_t *remote,
                          const ucs_sock_addr_t *local_or_null, uct_conn_t **conn_p);
ucs_status_t uct_tcp_conn_sockaddrs(uct_conn_t *conn, struct sockaddr_storage *local,
                                    struct sockaddr_storage *remote);
void uct_tcp_conn_close(uct_conn_t *conn);
unsigned uct_tcp_take_events(uct_tcp_port_t *port);
/* Writes what is queued, and makes the upcalls that are due. */
unsigned uct_tcp_conn_serve(uct_tcp_conn_t *conn);
/* Makes the poller watch for just what the connection is waiting for. */
ucs_status_t uct_tcp_conn_try_watch(uct_tcp_conn_t *conn);
/* The same within progress, where an error can fail the connection. */
void uct_tcp_conn_watch(uct_tcp_conn_t *conn);
/* Takes it out of its port's poller and lists. */
void uct_tcp_conn_unwatch(uct_tcp_conn_t *conn);
/* Sets its `device` by the local address. */
void uct_tcp_conn_name_device(uct_tcp_conn_t *conn, const ucs_sockaddr_t *address);
/* For each large frame while `may_add_rails`: now and then, tries the paths that are no rails. */
void uct_tcp_conn_want_rails(uct_tcp_conn_t *conn);
/* Logs the error that a rail has just given, unless the peer only closed, and returns it. */
ucs_status_t uct_tcp_conn_explain(const uct_tcp_conn_t *conn, unsigned rail, ucs_status_t status);
/* Refuses further sends. The connection fails once what has arrived has been read. */
void uct_tcp_conn_break(uct_tcp_conn_t *conn, ucs_status_t status);
void uct_tcp_conn_fail(uct_tcp_conn_t *conn, ucs_status_t status);

/* move.c */
bool uct_tcp_conn_park(uct_conn_t *conn);
void uct_tcp_conn_adopt(uct_port_t *port, uct_conn_t *conn);

/* send.c */
ucs_status_t uct_tcp_reserve(uct_conn_t *conn, size_t length, void **buffer_p);
ucs_status_t uct_tcp_commit(uct_conn_t *conn, unsigned id, size_t length);
ucs_status_t uct_tcp_send_short(uct_conn_t *conn, unsigned id, uint64_t header, const void *payload,
                                size_t length);
ucs_status_t uct_tcp_send_zcopy(uct_conn_t *conn, unsigned id, const void *header,
                                size_t header_length, const uct_iov_t *iov, size_t count);
ucs_status_t uct_tcp_detach(uct_conn_t *conn);
/* Writes as much of the queue as the sockets take. */
void uct_tcp_write(uct_tcp_conn_t *conn);
/* Writes a gap on a rail by itself. The queue must be empty. */
void uct_tcp_send_gap(uct_tcp_conn_t *conn, unsigned rail, uint32_t length);
/*
 * For closing, with the port's lock: copies the queue, up to the first bytes that are in a sender's
 * buffer. The copy is to free(), and has room for a uct_tcp_close_t after it.
 */
ucs_iovec_t uct_tcp_queue_copy_rest(uct_tcp_conn_t *conn, bool *is_whole_p);
/* Where the last message that was accepted ends. */
uct_tcp_offsets_t uct_tcp_message_end(const uct_tcp_conn_t *conn);
/* Queues a frame for each of tx.unannounced_rails that there is room for. */
void uct_tcp_announce_rails(uct_tcp_conn_t *conn);
/* Moves bytes from the queue of a connection to itself, and returns how many. */
size_t uct_tcp_queue_read(uct_tcp_conn_t *conn, ucs_iovec_t to);
void uct_tcp_queue_drop(uct_tcp_conn_t *conn);

/* cork.c. The first is for a short message that found the queue empty. */
void uct_tcp_cork_count(uct_tcp_conn_t *conn);
/* Corks the socket of a connection that wants it, and uncorks any other. */
void uct_tcp_cork_update(uct_tcp_conn_t *conn);
void uct_tcp_cork_end(uct_conn_t *conn);
/* Uncorks if the sender has paused. */
void uct_tcp_cork_serve(uct_tcp_conn_t *conn);
/* Needs the lock. */
void uct_tcp_link_uncork(uct_tcp_link_t *link);

/* flush.c */
ucs_status_t uct_tcp_conn_flush(uct_conn_t *conn, uct_waiter_t *waiter);
/* Ends the flushes that are done, and returns how many. */
unsigned uct_tcp_flush_serve(uct_tcp_conn_t *conn);
/* Schedules the connections whose flushes are due a look. Returns when the next of the rest is. */
uint64_t uct_tcp_flush_poll(uct_tcp_port_t *port);
/* For a connection that is failing, while it has its sockets: finds out what the peer had. */
void uct_tcp_flush_settle(uct_tcp_conn_t *conn);
/* Ends every flush: those that are not done, with `status`. */
void uct_tcp_flush_abort(uct_tcp_conn_t *conn, ucs_status_t status);

/* receipts.c. The first returns NULL when out of memory. */
uct_ssl_t *uct_tcp_receipts_open(ucs_fd_t fd);
/* Reads and answers for an owner that may be away, and returns whether it must be told of input. */
bool uct_tcp_receipts_serve(uct_ssl_t *receipts_or_other);

/* receive.c */
unsigned uct_tcp_receive(uct_tcp_conn_t *conn);

#endif
