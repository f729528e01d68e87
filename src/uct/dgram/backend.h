/*
 * What the datagram engine needs from an adapter, beside the nics and regions of rdma/backend.h.
 * Packets may be lost, repeated or reordered. Calls on a queue come from any thread, one at a time.
 */
#ifndef UCT_DGRAM_BACKEND_H
#define UCT_DGRAM_BACKEND_H

#include <uct/rdma/backend.h>

enum {
    UCT_DGRAM_MTU_MIN = 256
};

/* The wire form of a queue's address, which with its nic's place says where to send. */
typedef struct uct_dgram_address {
    uint32_t number;
    uint32_t key; /* Packets without it are dropped. */
    uint16_t mtu; /* The longest packet. Zero if there is no queue. */
    /* Equal for all the queues at a place. */
    uint16_t lid;
    uint8_t needs_grh;
    uint8_t zero;
    uint16_t service; /* That of its port's monitor, or zero. The engine sets it. */
} uct_dgram_address_t;

/* A queue pair, with a completion queue for each direction. `queue_open` fills in every field. */
typedef struct uct_dgram_queue {
    uct_dgram_address_t address;
    ucs_fd_t event_fd; /* Turns readable after `arm`, or UCS_FD_NONE if it must be polled. */
    uint32_t prefix;   /* The bytes before the packet in a receive buffer: a multiple of 8. */
    uint32_t max_inline;
    uint32_t send_depth, recv_depth;
    uint32_t max_read, max_write; /* Bytes in one work request, or zero if it has no such. */
    bool reorders;                /* Even when all is well, so a gap is no sign of loss. */
    bool refuses;                 /* It reports each packet that a peer had no buffer for. */
} uct_dgram_queue_t;

/* Where a work request goes. */
typedef struct uct_dgram_target {
    void *route;
    uint32_t number, key;
} uct_dgram_target_t;

/* Has this host's kernel answer for a port whose process is stopped, and asks those of others. */
typedef struct uct_dgram_monitor {
    ucs_fd_t event_fd; /* Readable when `next_answer` has work. */
} uct_dgram_monitor_t;

typedef struct uct_dgram_monitor_ops {
    /* NULL, having said why, if there can be none. */
    uct_dgram_monitor_t *(*open)(void);
    void (*close)(uct_dgram_monitor_t *monitor);
    /* Returns the service that names it to those who ask by a nic, or zero after saying why. */
    uint16_t (*listen)(uct_dgram_monitor_t *monitor, const uct_rdma_nic_t *nic);
    /* Asks about the monitor at a place. Only that of a stopped or dead process brings an answer.
     */
    void (*ask)(uct_dgram_monitor_t *monitor, uct_rdma_nic_t *nic, const void *place,
                uint16_t service, uint64_t conn);
    /* Called until it returns false. A monitor for which it is not called counts as stopped. */
    bool (*next_answer)(uct_dgram_monitor_t *monitor, uint64_t *conn_p, bool *is_gone_p);
} uct_dgram_monitor_ops_t;

typedef struct uct_dgram_backend {
    const uct_dgram_monitor_ops_t *monitor; /* May be NULL. */

    /*
     * The depths are wishes, and the key has 31 bits. UCS_ERR_UNSUPPORTED, which is not logged,
     * means that the adapter has no datagrams.
     */
    ucs_status_t (*queue_open)(uct_rdma_nic_t *nic, uint32_t send_depth, uint32_t recv_depth,
                               uint32_t key, uct_dgram_queue_t **queue_p);
    /* Breaks it at once: on return the adapter is done with the memory of what `post` took. */
    void (*halt)(uct_dgram_queue_t *queue);
    /* Makes a halted one work again, at its address, unless its link is down. Not logged. */
    bool (*restart)(uct_dgram_queue_t *queue);
    void (*queue_close)(uct_dgram_queue_t *queue);

    /* The way to a place, which may take a second to find. NULL, not logged, if there is none. */
    void *(*route_open)(uct_rdma_nic_t *nic, const void *place, const uct_dgram_address_t *address);
    /* The queues that used it are closed already. */
    void (*route_close)(void *route);
    /* Writes "from HERE to THERE", and what to check if that is dead. */
    void (*describe)(const uct_rdma_nic_t *nic, const void *place,
                     const uct_dgram_address_t *address, char *text, size_t size);

    /* A send, read or write with one entry. It has a result, and these come in any order. */
    ucs_status_t (*post)(uct_dgram_queue_t *queue, const uct_dgram_target_t *target,
                         const uct_rdma_work_t *work);
    ucs_status_t (*receive)(uct_dgram_queue_t *queue, const uct_rdma_receive_t *receives,
                            unsigned count);
    /*
     * Stores up to UCT_RDMA_BATCH results, and returns how many. A receive's length has the prefix.
     * An adapter that hears from the peer's may answer a send with UCS_ERR_NO_RESOURCE if that had
     * no buffer, and UCS_ERR_NOT_CONNECTED if it has no such queue. The queue stays usable.
     * After UCS_ERR_IO_ERROR or UCS_ERR_CANCELED, or any failed receive, it must be restarted.
     */
    unsigned (*poll)(uct_dgram_queue_t *queue, bool of_sends, uct_rdma_result_t *results);
    /* Asks for an event at the next result. The engine polls again after it. */
    ucs_status_t (*arm)(uct_dgram_queue_t *queue, bool of_sends);
    /* Forgets old events. It may overlap the other calls. */
    void (*clear)(uct_dgram_queue_t *queue);
} uct_dgram_backend_t;

#endif
