/*
 * What a transport implements, and what UCP and the public UCT calls are built on.
 *
 *   uct_tl_t      the registration: a name, settings, and a table of operations
 *   uct_md        a memory domain: the chosen devices and their registrations; thread safe
 *   uct_port_t    a worker's interface on all of a domain's devices; used by one thread at a time
 *   uct_conn_t    a reliable, ordered, two-way connection between two ports
 *
 * A transport extends each by making it the first member of a struct of its own. Using several
 * devices or paths at once is the transport's own business.
 *
 * Upcalls, completions and waiters run only inside the `progress` operation. They may post and
 * connect, but they never call `progress`, `conn_close` or `port_close`.
 */
#ifndef UCT_TRANSPORT_H
#define UCT_TRANSPORT_H

#include <ucs/config/parser.h>
#include <ucs/datastruct/hash.h>
#include <ucs/datastruct/list.h>
#include <ucs/sys/poller.h>
#include <uct/api/uct.h>

#include <stdbool.h>

BEGIN_C_DECLS

/* Changes whenever a struct in this file does. A module built for another value is refused. */
#define UCT_TL_ABI 4

enum {
    UCT_PORT_ADDRESS_MAX = 1024,
    UCT_CONN_ADDRESS_MAX = 512,
    UCT_PACKED_KEY_MAX = 256,
    /* Every transport that carries messages takes one of this size by reserve and commit. */
    UCT_MESSAGE_MIN = 8192,
    UCT_ZCOPY_HEADER_MAX = 128,
    /* The ids of messages. Those below UCT_AM_ID_MAX are the public API's active messages. */
    UCT_ID_COUNT = 64,
    /* Bytes with no boundaries: the receiver may get one such message in several pieces. */
    UCT_ID_BULK = UCT_ID_COUNT - 1,
    /* Harmless if a peer leaves it unread, as credit is. `peer_read_all` overlooks these. */
    UCT_ID_NOTICE = UCT_ID_COUNT - 2,
    UCT_CONTROL_BLOCK_WORDS = 16,
    /* Added to a uct_atomic_op_t: the word, and the result, have 32 bits. */
    UCT_ATOMIC_32_BITS = 0x100
};

typedef struct uct_tl uct_tl_t;
typedef struct uct_port uct_port_t;
typedef struct uct_conn uct_conn_t;
typedef struct uct_acceptor uct_acceptor_t;
struct uct_lease;
struct uct_ssl_key;

/* What a transport can do, beyond what its table shows. */
enum {
    UCT_TL_NETWORK = 1,   /* Reaches other hosts. */
    UCT_TL_LOOPBACK = 2,  /* Reaches only the port itself. */
    UCT_TL_BOOTSTRAP = 4, /* May carry wireup for another transport even if it was not selected. */
    /* The CPU does `put` and `get`: they finish at once, and reach any address with no key. */
    UCT_TL_CPU_COPY = 8,
    /* `atomic` is atomic against the target's CPU too. */
    UCT_TL_CPU_ATOMICS = 16,
    /* It uses its domain's `ssl_key`. With UCX_KEY_FILE, other network transports are left out. */
    UCT_TL_ENCRYPTS = 32,
    /* A connection by socket address lacks something, so it should only carry wireup. */
    UCT_TL_PREFERS_CONNECT = 512,
    /* It knows UCT_MEM_FLAG_GPU (see gpu.h), though it may still refuse a registration. */
    UCT_TL_GPU_MEMORY = 1024
};

/* A port's limits, and the figures that protocols are chosen by. */
typedef struct uct_caps {
    unsigned flags;   /* The registration's, and any that depend on the device. */
    size_t max_short; /* The payload of `send_short`, not counting its 8-byte header. */
    size_t max_bcopy; /* A whole message by `reserve`. At least UCT_MESSAGE_MIN. */
    size_t max_zcopy; /* The payload of `send_zcopy`. */
    size_t max_iov;   /* For `send_zcopy`, `put` and `get`. */
    size_t piece;     /* The best size for the pieces of a long copied message. */
    /* Seconds, and bytes per second. */
    double latency;        /* One way, for a small message. */
    double bandwidth;      /* Of messages. */
    double zcopy_overhead; /* What `send_zcopy` costs beyond a copied send of nothing. */
    double rma_overhead;   /* What one `get` costs, registration included, beyond its bytes. */
    double rma_bandwidth;
} uct_caps_t;

/* `data` is aligned to 8 bytes, except for UCT_ID_BULK, and is valid only during the call. */
typedef void (*uct_recv_func_t)(uct_conn_t *conn, const void *data, size_t length);

/* A put or get that a peer is asked to do. `key` is whatever the ports' owners make it. */
typedef struct uct_access {
    uint64_t key, address;
    size_t length;
    bool is_put;
} uct_access_t;

/* How a port tells its owner what happened. Only the entries after `recv` may be NULL. */
typedef struct uct_upcalls {
    /* A peer made a connection. It comes before any message, and the owner must close it. */
    void (*accepted)(uct_conn_t *conn);
    /* A call that was answered UCS_ERR_NO_RESOURCE is worth trying again. */
    void (*writable)(uct_conn_t *conn);
    /*
     * The last upcall for a connection, after every message that arrived whole and after its
     * waiters and completions have ended. UCS_ERR_CONNECTION_RESET means that the peer closed or
     * died, which the transport does not log: only the owner knows whether it matters.
     */
    void (*failed)(uct_conn_t *conn, ucs_status_t status);
    uct_recv_func_t recv[UCT_ID_COUNT];
    /* Whether the owner must learn now if a silent peer is gone, so it is worth a probe. NULL: yes.
     */
    bool (*is_watched)(uct_conn_t *conn);
    /*
     * Offers to shrink a connection that is idle, unwatched and wholly delivered. An owner that
     * agrees lets go of it, and returns something other than NULL. It comes back with that as its
     * `owner`: from `conn_resume`, or else by `accepted` once the peer has sent something.
     */
    void *(*suspend)(uct_conn_t *conn, uint64_t ticket);
    /*
     * For a peer's `delegate`: keeps the memory there until `unpin`, or refuses with false. These
     * two run inside the port's own `delegate` too, and must not post.
     */
    bool (*pin)(uct_port_t *port, const uct_access_t *access);
    void (*unpin)(uct_port_t *port);
} uct_upcalls_t;

struct uct_md {
    const uct_tl_t *tl;
    size_t packed_key_length;    /* At most UCT_PACKED_KEY_MAX. Zero if it has no keys. */
    bool cpu_atomics;            /* Peers' `atomic` on its memory is atomic against this CPU too. */
    struct uct_ssl_key *ssl_key; /* Set with `tl`. NULL unless it is to encrypt: see ssl.h. */
};

typedef struct uct_port_params {
    const uct_upcalls_t *upcalls;
    void *owner;
    bool may_sleep;        /* `arm` may be called. */
    bool may_skip_join;    /* The owner heeds each connection's `needs_no_join`. */
    unsigned max_rails;    /* How many devices or paths one large transfer may use. */
    uint64_t keepalive_ns; /* How soon a silent partition must be noticed. Zero is never. */
    /* A port of the same worker, or NULL. One that takes its id and token has a shorter address. */
    const uct_port_t *twin;
} uct_port_params_t;

struct uct_port {
    const uct_tl_t *tl;
    uct_md_h md;
    const uct_upcalls_t *upcalls;
    void *owner;
    uint64_t id;    /* Random. Names the port to its peers. */
    uint64_t token; /* Random. Known only from the address, and demanded in handshakes. */
    uct_caps_t caps;
    size_t address_length; /* At most UCT_PORT_ADDRESS_MAX. */
    ucs_fd_t event_fd;     /* Readable when an armed port has work. May be UCS_FD_NONE. */
    /* Set around a `connect` whose peer must share no memory with this port's other peers. */
    bool isolate;
    ucs_list_link_t conns;
    ucs_hash_t by_peer;
};

/* Waits for the messages that a connection had accepted when the waiter was added. */
typedef struct uct_waiter {
    struct uct_waiter *next;
    uint64_t ticket;
    void (*func)(struct uct_waiter *self, ucs_status_t status);
} uct_waiter_t;

/*
 * The calls that post on a connection. A send answers:
 *
 *   UCS_OK               it will arrive with no further call, and the buffers are free
 *   UCS_INPROGRESS       accepted, and leaves within 10 ms if there is room, with no further call;
 *                        uct_conn_wait_sent tells when the above is true
 *   UCS_ERR_NO_RESOURCE  nothing was sent, and the `writable` upcall will follow
 *   another error        the connection is broken, and `failed` has come or will
 */
typedef struct uct_conn_ops {
    /* Lends an 8-aligned buffer. Leaving it uncommitted sends nothing. NULL if no messages. */
    ucs_status_t (*reserve)(uct_conn_t *conn, size_t length, void **buffer_p);
    /* Sends the first `length` bytes of it. Never answers UCS_ERR_NO_RESOURCE. */
    ucs_status_t (*commit)(uct_conn_t *conn, unsigned id, size_t length);

    /* The rest are optional. This one has a default. The peer gets header and payload as one. */
    ucs_status_t (*send_short)(uct_conn_t *conn, unsigned id, uint64_t header, const void *payload,
                               size_t length);
    /* Copies the header and the list, but not the bytes that it points to. A memh may be NULL. */
    ucs_status_t (*send_zcopy)(uct_conn_t *conn, unsigned id, const void *header,
                               size_t header_length, const uct_iov_t *iov, size_t count);
    /* Copies what held zero-copy sends still need, so that their buffers are free at once. */
    ucs_status_t (*detach)(uct_conn_t *conn);

    /*
     * One-sided calls of any length; a memh may be NULL. UCS_OK means done at the target. After
     * UCS_INPROGRESS, uct_completion_finish(comp) is called once, when it is or when it has failed.
     */
    ucs_status_t (*put)(uct_conn_t *conn, const uct_iov_t *iov, size_t count, uint64_t address,
                        uct_rkey_t key, uct_completion_t *comp);
    ucs_status_t (*get)(uct_conn_t *conn, const uct_iov_t *iov, size_t count, uint64_t address,
                        uct_rkey_t key, uct_completion_t *comp);
    /* On 64 bits, for UCT_ATOMIC_OP_ADD and UCT_ATOMIC_OP_CSWAP. `result` may be NULL. */
    ucs_status_t (*atomic)(uct_conn_t *conn, uct_atomic_op_t op, uint64_t value, uint64_t compare,
                           uint64_t *result, uint64_t address, uct_rkey_t key,
                           uct_completion_t *comp);
    /*
     * A `put` that is done with `buffer` when it returns UCS_INPROGRESS, and then arrives as a send
     * does. If it cannot be, it does nothing and answers UCS_ERR_NO_RESOURCE, with no upcall later.
     */
    ucs_status_t (*put_short)(uct_conn_t *conn, const void *buffer, size_t length, uint64_t address,
                              uct_rkey_t key, uct_completion_t *comp);
    /*
     * Has a peer that is polling do a short put or get now. Only for one that this process may
     * trace. UCS_ERR_NO_RESOURCE: it has not, and never will. UCS_INPROGRESS: it has a put's bytes,
     * and will write them before it reads another message.
     */
    ucs_status_t (*delegate)(uct_conn_t *conn, const uct_access_t *access, void *buffer);
} uct_conn_ops_t;

struct uct_conn {
    uct_conn_ops_t ops; /* A copy of the registration's, to save a load on each send. */
    uct_port_t *port;
    void *owner; /* NULL until the owner sets it. */
    /* A hint, set around a send that need not go before the next send or `progress`. */
    bool more;
    /* The opposite: set around a send that the owner has no way to wait for. */
    bool urgent;
    /* Set before a close, if what it has yet to send is of no use. */
    bool abandoned;
    /* Set before a peer's end is reported, if it is known to have taken every message first. */
    bool peer_read_all;
    /*
     * Set before a peer's end is reported, if the network cannot be the cause: its owner closed it,
     * or its process ended. One that is `abandoned` never shows its peer such an end.
     */
    bool peer_closed;
    /* Set before `accepted` if the owner must not post on it. `connect` then finds no way there. */
    bool receive_only;
    /* Its transport has `conn_join`, but this one goes straight to the peer's port. */
    bool needs_no_join;
    /* `atomic` takes every operation, on 32 bits too, and is atomic against the target's CPU. */
    bool has_all_atomics;

    /*
     * Where the owner wants the next UCT_ID_BULK bytes, or a length of zero. A transport may read
     * up to that many straight into it, and must then make the `recv` upcall, with `data` equal to
     * `buffer`, before any other. It looks again before each read, so the owner may change it.
     */
    struct {
        void *buffer;
        size_t length;
    } sink;

    /*
     * If the two ends share memory: a block of words each, which both can use atomically. `local`
     * here is `remote` at the peer. They start as zeros. Each is NULL until a message has gone that
     * way. Such a transport's `conn_flush` answers at once, and with a NULL waiter always looks.
     */
    struct {
        uint64_t *local;
        uint64_t *remote;
    } control_block;

    /* The transport counts accepted messages here, in units of its own. See uct_conn_sent. */
    uint64_t posted;
    uct_waiter_t *first_waiter, *last_waiter;

    uct_acceptor_t *acceptor; /* During `accepted`: where it came in, or NULL if by the port. */
    const char *device;       /* For reports. Lives as long as the domain. */
    ucs_hash_entry_t peer;    /* The key is the peer port's id, or zero. */
    ucs_list_link_t link;
};

/* Takes connections on a socket address. */
struct uct_acceptor {
    uct_port_t *port;
    void *owner;
    struct sockaddr_storage address; /* As bound. */
};

/* A device, usable or not. */
typedef struct uct_device {
    char name[UCT_DEVICE_NAME_MAX];
    char problem[160]; /* Empty, or why it cannot be used and what to change. */
} uct_device_t;

struct uct_tl {
    unsigned abi; /* UCT_TL_ABI */
    const char *name;
    /* More names for UCX_TLS, separated by commas. Excluding any alias excludes the transport. */
    const char *aliases;
    /* Names that select it too, but exclude it only when all of them are excluded. */
    const char *variants;
    /* A transport that includes this one, and whose name sorts first. UCP opens only one of them.
     */
    const char *part_of;
    unsigned flags;
    ucs_config_global_list_entry_t *config; /* May be NULL. */

    /* Returns an array to free(). With no hardware it is empty, and nothing is logged. */
    ucs_status_t (*list_devices)(const void *config, uct_device_t **devices_p, unsigned *count_p);

    /* `config` and `devices`, which are usable and at least one, outlive the domain. */
    ucs_status_t (*md_open)(const void *config, const uct_device_t *devices, unsigned count,
                            uct_md_h *md_p);
    void (*md_close)(uct_md_h md);

    /* Memory, all optional. A packed key is untrusted, and has the length that its packer gave. */
    ucs_status_t (*mem_reg)(uct_md_h md, void *address, size_t length, unsigned flags,
                            uct_mem_h *memh_p);
    void (*mem_dereg)(uct_md_h md, uct_mem_h memh);
    /*
     * For an adapter that breaks a connection over a key that has ended. Returns a handle that is
     * only for `mem_dereg`. Until then the adapter honours the key, even once `memh` is released.
     */
    uct_mem_h (*mem_keep)(uct_md_h md, uct_mem_h memh);
    /* Memory that peers can map. A non-NULL *address_p asks for that address. */
    ucs_status_t (*mem_alloc)(uct_md_h md, size_t length, unsigned flags, void **address_p,
                              uct_mem_h *memh_p);
    void (*mem_free)(uct_md_h md, uct_mem_h memh);
    /* Writes packed_key_length bytes. */
    void (*key_pack)(uct_md_h md, uct_mem_h memh, void *buffer);
    /* `length` is SIZE_MAX when the caller does not know it. */
    ucs_status_t (*key_unpack)(const void *buffer, size_t length, uct_rkey_t *key_p);
    void (*key_release)(uct_rkey_t key);
    ucs_status_t (*key_ptr)(uct_rkey_t key, uint64_t address, void **pointer_p);
    /* For memory that a peer's CPU reaches: see lease.h. It lasts as long as the key. */
    void (*key_lease)(uct_rkey_t key, struct uct_lease *lease);

    /*
     * `mem_reg` and `key_unpack` for one transfer, which a port may serve from a cache or a pool
     * that no other thread uses. They are released as usual, by that thread, before the port
     * closes.
     */
    ucs_status_t (*borrow_mem)(uct_port_t *port, void *address, size_t length, unsigned flags,
                               uct_mem_h *memh_p);
    ucs_status_t (*borrow_key)(uct_port_t *port, const void *buffer, size_t length,
                               uct_rkey_t *key_p);

    /* Calls uct_port_init, then fills in caps, address_length and event_fd. */
    ucs_status_t (*port_open)(uct_md_h md, const uct_port_params_t *params, uct_port_t **port_p);
    /* Its connections and acceptors are closed already. What was reported sent still arrives. */
    void (*port_close)(uct_port_t *port);
    void (*port_address)(uct_port_t *port, void *address);
    /* Judges an untrusted address, without a system call. `same_host` is true if it may be. */
    bool (*reaches)(uct_port_t *port, const void *address, size_t length, bool same_host);
    /* Does a bounded amount of work, and returns zero if there was none. Optional. */
    unsigned (*progress)(uct_port_t *port);
    /* UCS_OK: event_fd turns readable once progress has work. UCS_ERR_BUSY: it has. Optional. */
    ucs_status_t (*arm)(uct_port_t *port);
    /* Whether progress is likely to have work, if that is far cheaper than a sleep. Optional. */
    bool (*peek)(uct_port_t *port);

    /*
     * Gives the connection to the port at an address that `reaches` accepted, without waiting for
     * the peer. Two ports have one between them, whoever asks first and even if both ask at once,
     * so this may return one that has an owner. It makes no `accepted` upcall for what it returns.
     * UCS_ERR_UNREACHABLE, from here or from `failed`, is not logged: the owner may try elsewhere.
     */
    ucs_status_t (*connect)(uct_port_t *port, const void *address, size_t length,
                            uct_conn_t **conn_p);
    /*
     * Optional. Makes a new connection to a port that has had one, beside any that is left, and by
     * whichever path works. It cannot be found. If none works, and the host at `last` (or any, if
     * that has no family) says that the port is gone, it fails as UCS_ERR_NOT_CONNECTED.
     */
    ucs_status_t (*reconnect)(uct_port_t *port, const void *address, size_t length,
                              const struct sockaddr_storage *last, uct_conn_t **conn_p);
    /*
     * Waiters and completions that are left end here, with UCS_ERR_CANCELED. It waits for nothing,
     * but for an adapter to let go of the owner's memory.
     */
    void (*conn_close)(uct_conn_t *conn);
    /* For a transport that makes the `suspend` upcall. NULL, for good, if there is no memory. */
    uct_conn_t *(*conn_resume)(uct_port_t *port, uint64_t ticket);
    /* For a flush: stops the system from keeping back what was reported sent. Optional. */
    void (*conn_push)(uct_conn_t *conn);
    /*
     * Finds out whether the peer's host has every message that the connection has accepted, so that
     * they arrive even if this process is killed. That needs no call by a peer that has room.
     *
     *   UCS_OK          it has, and the peer is not known to be gone
     *   UCS_INPROGRESS  the transport lists `waiter`, and runs its `func` once with the answer: in
     *                   `progress`, before `failed`, or in `conn_close`. It wakes an armed port.
     *   another error   the peer has gone, and `failed` has come or will
     *
     * Optional. Without it, a message that is sent counts as being at the peer's host.
     */
    ucs_status_t (*conn_flush)(uct_conn_t *conn, uct_waiter_t *waiter);

    /*
     * Only for point-to-point transports, where `connect` makes just the local end. The owners swap
     * the ends' addresses by other means and join them. Neither posts until both have joined.
     * A post may then be answered UCS_ERR_NO_RESOURCE while the path is tried, and if that carries
     * nothing, the connection fails as UCS_ERR_UNREACHABLE with nothing sent.
     * The public calls know no peer yet, so their `connect` has a NULL address, on a port with one
     * device: it makes a new end that cannot be found, to be joined to another such.
     */
    size_t (*conn_address)(uct_conn_t *conn, void *address);
    ucs_status_t (*conn_join)(uct_conn_t *conn, const void *address, size_t length);

    /*
     * Connections by socket address, optional. They need no token, and each is a new one. `listen`
     * answers UCS_ERR_BUSY for an address in use. A refused `dial` fails as UCS_ERR_NOT_CONNECTED.
     * Either answers UCS_ERR_NO_DEVICE, silently, for an address that is not this transport's.
     */
    ucs_status_t (*listen)(uct_port_t *port, const ucs_sock_addr_t *address,
                           uct_acceptor_t **acceptor_p);
    void (*acceptor_close)(uct_acceptor_t *acceptor);
    ucs_status_t (*dial)(uct_port_t *port, const ucs_sock_addr_t *remote,
                         const ucs_sock_addr_t *local_or_null, uct_conn_t **conn_p);
    ucs_status_t (*conn_sockaddrs)(uct_conn_t *conn, struct sockaddr_storage *local,
                                   struct sockaddr_storage *remote);
    /*
     * Optional. Takes a connection that came by an acceptor, and on which nothing has been sent,
     * out of its port, outside any upcall. Returns false if it cannot. Any port of this transport
     * in the process may then take it in, and one must. It has no owner there, and no `accepted`
     * upcall.
     */
    bool (*conn_park)(uct_conn_t *conn);
    void (*conn_adopt)(uct_port_t *port, uct_conn_t *conn);

    uct_conn_ops_t conn;
};

/*
 * Adds a transport to the registry. `list_devices`, `md_open`, `md_close`, `borrow_*` and
 * `conn.send_short` have defaults: one device named "memory", a bare domain, the domain's own
 * calls, and a send by reserve and commit. Whoever calls `md_open` then sets the domain's `tl`.
 */
void uct_tl_register(uct_tl_t *tl);

#define UCT_TL_REGISTER(tl)                                                                        \
    __attribute__((constructor)) static void tl##_register(void)                                   \
    {                                                                                              \
        uct_tl_register(&(tl));                                                                    \
    }

/* Sets every field of a port: a fresh id and token, caps.flags, no event_fd, zeros elsewhere. */
ucs_status_t uct_port_init(uct_port_t *port, uct_md_h md, const uct_port_params_t *params);
void uct_port_cleanup(uct_port_t *port);
/* The connection to the port with this id, or NULL. */
uct_conn_t *uct_port_find(const uct_port_t *port, uint64_t peer_id);

/* Sets every field and lists it in the port. With a `peer_id` of zero it cannot be found. */
void uct_conn_init(uct_conn_t *conn, uct_port_t *port, uint64_t peer_id);
/* Ends its waiters with UCS_ERR_CANCELED and takes it out of the port. */
void uct_conn_cleanup(uct_conn_t *conn);
/* Ends the waiters that were added while `posted` was at most `count`. Returns how many. */
unsigned uct_conn_sent(uct_conn_t *conn, uint64_t count);
/* Makes it unfindable, ends its waiters with `status`, and makes the `failed` upcall. */
void uct_conn_fail(uct_conn_t *conn, ucs_status_t status);

static inline void uct_conn_push(uct_conn_t *conn)
{
    if (conn->port->tl->conn_push != NULL) {
        conn->port->tl->conn_push(conn);
    }
}

/* For the owner, after a send answered UCS_INPROGRESS and before the next `progress`. */
static inline void uct_conn_wait_sent(uct_conn_t *conn, uct_waiter_t *waiter)
{
    waiter->ticket = conn->posted;
    waiter->next = NULL;
    *(conn->first_waiter == NULL ? &conn->first_waiter : &conn->last_waiter->next) = waiter;
    conn->last_waiter = waiter;
}

/* Takes a waiter out again, without running it. */
static inline void uct_conn_cancel_wait(uct_conn_t *conn, uct_waiter_t *waiter)
{
    uct_waiter_t *before = NULL;

    for (uct_waiter_t *at = conn->first_waiter; at != waiter; at = at->next) {
        before = at;
    }
    *(before == NULL ? &conn->first_waiter : &before->next) = waiter->next;
    conn->last_waiter = conn->last_waiter == waiter ? before : conn->last_waiter;
}

/* Counts one operation off a completion, which keeps the first error and runs at zero. */
static inline void uct_completion_finish(uct_completion_t *comp, ucs_status_t status)
{
    uct_completion_update_status(comp, status);
    if (--comp->count == 0) {
        comp->func(comp);
    }
}

END_C_DECLS

#endif
