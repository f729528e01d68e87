/*
 * What the reliable-connection engine needs from an RDMA interface. A back end wraps the objects
 * below, each the first member of a struct of its own, and decides nothing: credits, buffers,
 * splitting, handshakes and crossed connects are the engine's. engine.h makes it a transport.
 *
 * Calls on a nic and its regions come from any thread. So do `cq_poll`, `srq_post` and `qp_post`,
 * one at a time for a port. All others come from the thread that is using the port. A call that
 * fails logs why, unless its comment says otherwise.
 */
#ifndef UCT_RDMA_BACKEND_H
#define UCT_RDMA_BACKEND_H

#include <uct/base/transport.h>

#include <stdatomic.h>

enum {
    UCT_RDMA_NICS_MAX = 8,
    UCT_RDMA_SGE_MAX = 8,     /* In one work request. */
    UCT_RDMA_BATCH = 16,      /* The most that one call posts or polls. */
    UCT_RDMA_HELLO_MAX = 48,  /* Private data, in either direction. */
    UCT_RDMA_PLACE_SIZE = 80, /* See uct_rdma_nic_t.place. */
    UCT_RDMA_QP_ADDRESS_SIZE = 40
};

typedef enum uct_rdma_atomics {
    UCT_RDMA_ATOMICS_NONE,
    UCT_RDMA_ATOMICS_ADAPTER, /* Atomic only against the same adapter. */
    UCT_RDMA_ATOMICS_GLOBAL
} uct_rdma_atomics_t;

/* One port of an adapter, with its limits. `nic_open` fills in every field. */
typedef struct uct_rdma_nic {
    int numa_node;    /* Or -1. */
    double latency;   /* Seconds. */
    double bandwidth; /* Bytes per second. */
    uct_rdma_atomics_t atomics;
    uint8_t paths;         /* How many queue pairs it takes to fill it, as when it is a bond. */
    uint32_t max_transfer; /* Bytes in one work request. */
    uint32_t max_send_sge; /* For a send or a write. */
    uint32_t max_read_sge;
    uint32_t max_send_depth;
    uint32_t max_recv_depth;
    uint32_t max_srq_depth; /* Zero if it has no shared receive queues. */
    uint32_t max_cq_depth;
    atomic_bool dead; /* Set from any thread when the adapter is gone and may report no more. */
    /* What peers need to find it: `place` if the back end has `qp_join`, else `ip`. */
    uint8_t place[UCT_RDMA_PLACE_SIZE];
    struct sockaddr_storage ip;
} uct_rdma_nic_t;

enum {
    UCT_RDMA_LOCAL_WRITE = 1, /* Covers being the destination of a read. */
    UCT_RDMA_REMOTE_READ = 2,
    UCT_RDMA_REMOTE_WRITE = 4, /* This and the next come only with UCT_RDMA_LOCAL_WRITE. */
    UCT_RDMA_REMOTE_ATOMIC = 8,
    UCT_RDMA_ORDERED = 16, /* The engine's own buffers: no relaxed ordering. */
    UCT_RDMA_TRANSIENT =
        32,             /* For one transfer. Nothing polls it, so any order of writes will do. */
    UCT_RDMA_GPU = 256, /* It is a GPU's, so the CPU must never touch it. */
    /* These two mean nothing to a back end. */
    UCT_RDMA_CPU_ATOMIC = 64, /* Peers may have this CPU do atomics on it. */
    UCT_RDMA_COHERENT = 128   /* The adapter's atomics on it are atomic against the CPU. */
};

typedef struct uct_rdma_region {
    void *handle;
    uint32_t local_key;
    uint32_t remote_key; /* Travels unchanged. */
} uct_rdma_region_t;

/* A completion queue for both directions, and the shared receive queue that feeds it, if any. */
typedef struct uct_rdma_cq {
    ucs_fd_t event_fd; /* Turns readable after `cq_arm`, or UCS_FD_NONE if uct_rdma_wake is used. */
} uct_rdma_cq_t;

#define UCT_RDMA_NO_QP UINT32_MAX /* No queue pair has this number. */

typedef struct uct_rdma_qp {
    uint32_t number;     /* Names it in results. No two open ones on a cq have the same. */
    uint32_t max_inline; /* As granted, which may be anything from zero up. */
} uct_rdma_qp_t;

typedef struct uct_rdma_qp_params {
    uint32_t send_depth;
    uint32_t recv_depth; /* Zero if it uses the cq's shared receive queue, or receives nothing. */
    uint32_t max_sge;    /* For sending. A receive has one. */
    uint32_t max_inline; /* A wish. */
} uct_rdma_qp_params_t;

/* Laid out like the scatter/gather entries of both interfaces, on 64 bits. */
typedef struct uct_rdma_sge {
    const void *address;
    uint32_t length;
    uint32_t key;
} uct_rdma_sge_t;

typedef enum uct_rdma_opcode {
    UCT_RDMA_SEND,
    UCT_RDMA_WRITE, /* Its result says that the peer's adapter has it, and not that the CPU sees it.
                     */
    UCT_RDMA_READ,
    UCT_RDMA_FETCH_ADD,
    UCT_RDMA_COMPARE_SWAP
} uct_rdma_opcode_t;

enum {
    UCT_RDMA_SIGNALLED = 1, /* Without it, a request has a result only if it fails. */
    UCT_RDMA_INLINE = 2,    /* Copied during the call; the entries' keys mean nothing. */
    UCT_RDMA_FENCE = 4      /* Starts only when earlier reads have ended. */
};

typedef struct uct_rdma_work {
    uint64_t id;
    uct_rdma_opcode_t opcode;
    unsigned flags;
    const uct_rdma_sge_t *sges;
    uint32_t sge_count;
    uint32_t remote_key;
    uint64_t remote_address;
    uint64_t value, compare; /* For atomics. */
} uct_rdma_work_t;

typedef struct uct_rdma_receive {
    uint64_t id;
    uct_rdma_sge_t sge;
} uct_rdma_receive_t;

/*
 * Not logged by the back end. The status is UCS_ERR_CANCELED for a flushed request,
 * UCS_ERR_CONNECTION_RESET when the peer does not answer, UCS_ERR_INVALID_ADDR when it refused a
 * key, and otherwise the nearest. Results of closed queue pairs are harmless.
 */
typedef struct uct_rdma_result {
    uint64_t id;
    uint32_t qp_number;
    uint32_t length; /* Of a receive. */
    ucs_status_t status;
    const char *cause; /* Static text. Set only with an error. */
} uct_rdma_result_t;

/* A port's connection manager, through which it listens and dials by socket address. */
typedef struct uct_rdma_cm uct_rdma_cm_t;

typedef struct uct_rdma_listener {
    void *owner;                     /* The engine's. */
    struct sockaddr_storage address; /* As bound. */
} uct_rdma_listener_t;

/* One connection by socket address, at either end. */
typedef struct uct_rdma_link {
    void *owner;  /* The engine's. */
    unsigned nic; /* An index into what `cm_open` was given. */
    struct sockaddr_storage local, remote;
} uct_rdma_link_t;

typedef enum uct_rdma_event_type {
    /* A new link came to `listener`, with the dialler's data. The engine must close the link. */
    UCT_RDMA_REQUESTED,
    /* The dialling end may post, and has the other's data. Optional at the accepting end. */
    UCT_RDMA_ESTABLISHED,
    /*
     * The link's last event, not logged. UCS_ERR_NOT_CONNECTED is a refusal, with the rejecter's
     * data if there was any; UCS_ERR_UNREACHABLE is no route or no answer; and
     * UCS_ERR_CONNECTION_RESET is a peer that gave up or disconnected. UCS_ERR_TIMED_OUT is a
     * handshake that the peer began and left, on a link that can have carried no message.
     */
    UCT_RDMA_ENDED
} uct_rdma_event_type_t;

typedef struct uct_rdma_event {
    uct_rdma_event_type_t type;
    ucs_status_t status;
    uct_rdma_link_t *link;
    uct_rdma_listener_t *listener;
    uint8_t data[UCT_RDMA_HELLO_MAX]; /* Cut, or padded with zeros. */
} uct_rdma_event_t;

typedef struct uct_rdma_backend {
    /* A read or a write that, with no entries and a key of zero, only a live peer answers. */
    uct_rdma_opcode_t probe;

    /* `config` is the transport's, and `name` is from its `list_devices`. Both outlive the nic. */
    ucs_status_t (*nic_open)(const void *config, const char *name, uct_rdma_nic_t **nic_p);
    void (*nic_close)(uct_rdma_nic_t *nic);
    /* Not logged. UCS_ERR_EXCEEDS_LIMIT means that too much memory is locked. */
    ucs_status_t (*region_open)(uct_rdma_nic_t *nic, void *address, size_t length, unsigned access,
                                uct_rdma_region_t *region);
    void (*region_close)(uct_rdma_region_t *region);

    /* A `srq_depth` of zero asks for no shared receive queue. `port` is for uct_rdma_wake. */
    ucs_status_t (*cq_open)(uct_rdma_nic_t *nic, uct_port_t *port, uint32_t depth,
                            uint32_t srq_depth, uct_rdma_cq_t **cq_p);
    /* Its queue pairs are closed already. */
    void (*cq_close)(uct_rdma_cq_t *cq);
    /* Stores up to UCT_RDMA_BATCH results, and returns how many. */
    unsigned (*cq_poll)(uct_rdma_cq_t *cq, uct_rdma_result_t *results);
    /* Forgets old wake-ups and asks for one at the next result. The engine polls again after it. */
    ucs_status_t (*cq_arm)(uct_rdma_cq_t *cq);
    ucs_status_t (*srq_post)(uct_rdma_cq_t *cq, const uct_rdma_receive_t *receives, unsigned count);

    /* Receives may be posted at once. */
    ucs_status_t (*qp_open)(uct_rdma_cq_t *cq, const uct_rdma_qp_params_t *params,
                            uct_rdma_qp_t **qp_p);
    /*
     * Breaks it for good. The adapter may go on moving data until each request, and any that is
     * posted later, has had its result. Optional.
     */
    void (*qp_flush)(uct_rdma_qp_t *qp);
    /*
     * Breaks it at once: on return the adapter is done with the memory of what `qp_post` took.
     * Results that are not yet polled may be dropped.
     */
    void (*qp_halt)(uct_rdma_qp_t *qp);
    /* It is flushed or halted, and its link is closed. */
    void (*qp_close)(uct_rdma_qp_t *qp);
    /* The engine never overfills a queue, and gives the connection up if either call fails. */
    ucs_status_t (*qp_post)(uct_rdma_qp_t *qp, const uct_rdma_work_t *works, unsigned count);
    ucs_status_t (*qp_receive)(uct_rdma_qp_t *qp, const uct_rdma_receive_t *receives,
                               unsigned count);

    /*
     * Only for back ends that join queue pairs point to point. Without them each port listens on
     * every nic's `ip`, and `connect` dials. Places and addresses from the peer are untrusted.
     */
    /* Zero if two places cannot talk, else higher for a better path. Symmetric; no system call. */
    unsigned (*affinity)(const void *place, const void *other);
    /* Picks the path towards a place and writes UCT_RDMA_QP_ADDRESS_SIZE bytes. */
    void (*qp_address)(uct_rdma_qp_t *qp, const void *peer_place, void *address);
    ucs_status_t (*qp_join)(uct_rdma_qp_t *qp, const void *peer_address);
    /* Writes "from HERE to THERE" for one that is joined, and what to check if that is dead. */
    void (*qp_describe)(const uct_rdma_qp_t *qp, char *text, size_t size);

    /* The cm calls uct_rdma_wake(port) whenever `cm_next` may have an event. */
    ucs_status_t (*cm_open)(uct_rdma_nic_t *const *nics, unsigned count, uct_port_t *port,
                            uct_rdma_cm_t **cm_p);
    /* Its listeners and links are closed already. */
    void (*cm_close)(uct_rdma_cm_t *cm);
    /* Called after a wake until it returns false. Closed listeners and links have no events. */
    bool (*cm_next)(uct_rdma_cm_t *cm, uct_rdma_event_t *event);

    /* Not logged: UCS_ERR_BUSY for an address in use, UCS_ERR_NO_DEVICE for one on no nic. */
    ucs_status_t (*listener_open)(uct_rdma_cm_t *cm, const struct sockaddr *address,
                                  uct_rdma_listener_t **listener_p);
    void (*listener_close)(uct_rdma_listener_t *listener);

    /* Finds the nic that leads to `remote`, or answers UCS_ERR_NO_DEVICE, which is not logged. */
    ucs_status_t (*link_open)(uct_rdma_cm_t *cm, const struct sockaddr *remote,
                              const struct sockaddr *local_or_null, uct_rdma_link_t **link_p);
    /*
     * None of these waits. `data` has UCT_RDMA_HELLO_MAX bytes, and the queue pair is on the link's
     * nic. The accepting end posts no work before its first receive completes.
     */
    ucs_status_t (*link_connect)(uct_rdma_link_t *link, uct_rdma_qp_t *qp, const void *data);
    ucs_status_t (*link_accept)(uct_rdma_link_t *link, uct_rdma_qp_t *qp, const void *data);
    void (*link_reject)(uct_rdma_link_t *link, const void *data);
    /* Gives up or disconnects, in any state. Its queue pair, if it has one, is still open. */
    void (*link_close)(uct_rdma_link_t *link);
} uct_rdma_backend_t;

/* Wakes a sleeping port, and makes its next progress call ask `cm_next`. From any thread. */
void uct_rdma_wake(uct_port_t *port);

#endif
