/* The libibverbs back ends of the two RDMA engines: what their files share. */
#ifndef UCT_VERBS_H
#define UCT_VERBS_H

#include <ucs/debug/log_def.h>
#include <ucs/sys/math.h>
#include <ucs/sys/service.h>
#include <ucs/sys/socket.h>
#include <ucs/sys/string.h>
#include <uct/dgram/engine.h>

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include <stdlib.h>

enum {
    UCT_VERBS_GIDS_MAX = 4,
    UCT_VERBS_RESOLVE_MS = 4000, /* For rdma_cm to find an address, or a route. */
    UCT_VERBS_PROBLEM_MAX = sizeof(((uct_device_t *)0)->problem)
};

typedef struct uct_verbs_config {
    uct_dgram_config_t engine;
    size_t gid_index;
    size_t service_level;
    size_t traffic_class;
    unsigned pkey;
    double timeout;
    unsigned retry_count;
    unsigned path_mtu; /* enum ibv_mtu, or zero for the port's. */
    unsigned hop_limit;
    int is_global;
    size_t max_reads;
    size_t paths;
    ucs_ternary_auto_value_t relaxed_ordering;
    ucs_ternary_auto_value_t fork_init;
} uct_verbs_config_t;

typedef struct uct_verbs_gid {
    uint8_t raw[16];
    uint8_t type;   /* enum ibv_gid_type */
    uint8_t prefix; /* How many leading bits name its subnet. */
} uct_verbs_gid_t;

/* The wire form of uct_rdma_nic_t.place. */
typedef struct uct_verbs_place {
    uint8_t partition[2]; /* The key without its membership bit, low byte first. */
    uint8_t count;
    uct_verbs_gid_t gids[UCT_VERBS_GIDS_MAX]; /* Best first. */
} uct_verbs_place_t;

/* The wire form of a queue pair's address. */
typedef struct uct_verbs_qp_address {
    uint32_t number;
    uint32_t first_packet;
    uint16_t lid;
    uint8_t mtu;       /* enum ibv_mtu */
    uint8_t max_reads; /* That it answers at once. */
    uint8_t gid[16];
    uint8_t needs_grh;
    uint8_t zero[11];
} uct_verbs_qp_address_t;

UCS_STATIC_ASSERT(sizeof(uct_verbs_place_t) == 75);
UCS_STATIC_ASSERT(sizeof(uct_verbs_qp_address_t) == UCT_RDMA_QP_ADDRESS_SIZE);

typedef struct uct_verbs_nic {
    uct_rdma_nic_t base;
    const uct_verbs_config_t *config;
    const char *name;
    struct ibv_context *context;
    struct ibv_pd *pd;
    ucs_watch_t *watch;
    uint8_t port;
    struct ibv_port_attr attr;
    uint8_t reads_in, reads_out;
    bool is_soft_roce, is_efa;
    unsigned refused_access;
    uint32_t interface; /* The index of a RoCE port's network interface, or zero. */
    uint16_t pkey_index;
    uct_verbs_place_t place;
    uint32_t gid_indexes[UCT_VERBS_GIDS_MAX];
} uct_verbs_nic_t;

typedef struct uct_verbs_qp {
    uct_rdma_qp_t base;
    uct_verbs_nic_t *nic;
    struct ibv_qp *qp;
    uint32_t first_packet;
    unsigned gid;            /* Which of the nic's it sends from. */
    struct ibv_ah_attr path; /* Once it is joined. */
} uct_verbs_qp_t;

typedef struct uct_verbs_queue {
    uct_dgram_queue_t base;
    uct_verbs_nic_t *nic;
    struct ibv_comp_channel *channel; /* NULL if the device raises no events. */
    struct ibv_cq *cqs[2];            /* For receives, and for sends. */
    struct ibv_qp *qp;
    struct ibv_qp_ex *extended; /* The same, on EFA. */
    uint8_t rnr_retries; /* Before a peer with no buffer is reported. Zero leaves that unset. */
} uct_verbs_queue_t;

/* device.c */
/* Lists the ports of EFA devices, or of the others. */
ucs_status_t uct_verbs_list_devices(const void *config, bool of_efa, uct_device_t **devices_p,
                                    unsigned *count_p);
ucs_status_t uct_verbs_nic_open(const void *config, const char *name, uct_rdma_nic_t **nic_p);
void uct_verbs_nic_close(uct_rdma_nic_t *base);
ucs_status_t uct_verbs_region_open(uct_rdma_nic_t *base, void *address, size_t length,
                                   unsigned access, uct_rdma_region_t *region);
void uct_verbs_region_close(uct_rdma_region_t *region);
/* dmabuf.c. NULL if the GPU's driver or the adapter does not take it. */
struct ibv_mr *uct_verbs_register_dmabuf(struct ibv_pd *pd, void *address, size_t length,
                                         unsigned flags);
/* Warns "NAME: cannot <what>: <error>", with a fix if one is known, and returns a status. */
ucs_status_t uct_verbs_error(const char *name, const char *what, int error);

/* sysfs.c. Each takes the folder of the device or interface. */
int uct_verbs_numa_node(const char *device);
/* Bytes per second that its PCIe link carries, or zero if that is unknown. */
double uct_verbs_pci_bandwidth(const char *device);
/* How many links a bond spreads its traffic over. Any other interface has one. */
unsigned uct_verbs_bonded_links(const char *interface);

/* library.c */
/* These go around a call in which rdma-core takes a process-wide lock. `fork` waits for them. */
void uct_verbs_library_lock(void);
void uct_verbs_library_unlock(void);
/* Each moves an object's descriptors off 0 to 2, or returns false with errno set. */
bool uct_verbs_adopt_context(struct ibv_context *context);
/* This one also makes the descriptor non-blocking. */
bool uct_verbs_adopt_channel(int *fd);
/* An rdma_cm channel that no forked child keeps. `loss` says what it means that there is none. */
ucs_status_t uct_verbs_events_open(const char *loss, struct rdma_event_channel **channel_p);
void uct_verbs_events_close(struct rdma_event_channel *channel);
/* Takes the next event, if there is one, and its private data, cut or padded with zeros. */
bool uct_verbs_events_next(struct rdma_event_channel *channel, struct rdma_cm_event *event,
                           void *data, size_t size);
/* These two set errno if they fail. */
struct rdma_cm_id *uct_verbs_id_open(struct rdma_event_channel *channel, void *context,
                                     enum rdma_port_space space);
bool uct_verbs_id_bind(struct rdma_cm_id *id, const void *sockaddr);
void uct_verbs_id_close(struct rdma_cm_id *id);

/* path.c. The first fills in `place` and the indexes, or writes a problem and returns false. */
bool uct_verbs_find_place(uct_verbs_nic_t *nic, char *problem);
unsigned uct_verbs_affinity(const void *place, const void *other);
void uct_verbs_qp_address(uct_rdma_qp_t *base, const void *peer_place, void *address);
ucs_status_t uct_verbs_qp_join(uct_rdma_qp_t *base, const void *peer_address);
void uct_verbs_qp_describe(const uct_rdma_qp_t *base, char *text, size_t size);
/* The way to a peer's datagram queue. */
struct ibv_ah_attr uct_verbs_path_to(const uct_verbs_nic_t *nic, const void *peer_place,
                                     const uct_dgram_address_t *address);
void uct_verbs_path_describe(const uct_verbs_nic_t *nic, const struct ibv_ah_attr *path, char *text,
                             size_t size);
/* The ends of that way as rdma_cm names them, with a datagram service at the peer's. */
void uct_verbs_path_sockaddrs(const uct_verbs_nic_t *nic, const void *peer_place, uint16_t service,
                              struct sockaddr_storage *here, struct sockaddr_storage *there);
bool uct_verbs_needs_grh(const uct_verbs_nic_t *nic);
enum ibv_mtu uct_verbs_mtu(const uct_verbs_nic_t *nic);
/* Adds this end's terms to `attr`, which is for RTR or RTS, and moves the queue pair there. */
ucs_status_t uct_verbs_qp_move(uct_verbs_qp_t *qp, struct ibv_qp_attr *attr, int mask);
uint8_t uct_verbs_traffic_class(const uct_verbs_nic_t *nic);
/* Asks the routing table which local address leads to `remote`. Nothing is sent. */
bool uct_verbs_route(const ucs_sockaddr_t *remote, ucs_sockaddr_t *local);
/* Finds an address of a RoCE port in the subnet of `remote`. */
bool uct_verbs_find_neighbour(const uct_verbs_nic_t *nic, const struct sockaddr *remote,
                              ucs_sockaddr_t *local);

/* queue.c: what all kinds of queue pair use. Those that give no status set errno. */
ucs_status_t uct_verbs_channel_open(const uct_verbs_nic_t *nic,
                                    struct ibv_comp_channel **channel_p);
void uct_verbs_channel_clear(struct ibv_comp_channel *channel);
struct ibv_cq *uct_verbs_create_cq(const uct_verbs_nic_t *nic, uint32_t depth,
                                   struct ibv_comp_channel *channel);
/* Stores how much it takes inline, which may be less than `attr` asks for. */
struct ibv_qp *uct_verbs_create_qp(const uct_verbs_nic_t *nic, const struct ibv_qp_init_attr *attr,
                                   uint32_t *max_inline_p);
ucs_status_t uct_verbs_status_of(enum ibv_wc_status status);
unsigned uct_verbs_poll(uct_verbs_nic_t *nic, struct ibv_cq *cq,
                        ucs_status_t (*status_of)(enum ibv_wc_status), uct_rdma_result_t *results);
ucs_status_t uct_verbs_notify(const uct_verbs_nic_t *nic, struct ibv_cq *cq);
ucs_status_t uct_verbs_post_receives(const uct_verbs_nic_t *nic, struct ibv_qp *qp,
                                     const uct_rdma_receive_t *receives, unsigned count);

static inline ucs_status_t uct_verbs_post_send(const uct_verbs_nic_t *nic, struct ibv_qp *qp,
                                               struct ibv_send_wr *chain)
{
    struct ibv_send_wr *failed;
    int error = ibv_post_send(qp, chain, &failed);

    return ucs_likely(error == 0) ? UCS_OK : uct_verbs_error(nic->name, "post a send", abs(error));
}

/* And the reliable ones. */
ucs_status_t uct_verbs_cq_open(uct_rdma_nic_t *nic, uct_port_t *port, uint32_t depth,
                               uint32_t srq_depth, uct_rdma_cq_t **cq_p);
void uct_verbs_cq_close(uct_rdma_cq_t *cq);
unsigned uct_verbs_cq_poll(uct_rdma_cq_t *cq, uct_rdma_result_t *results);
ucs_status_t uct_verbs_cq_arm(uct_rdma_cq_t *cq);
ucs_status_t uct_verbs_srq_post(uct_rdma_cq_t *cq, const uct_rdma_receive_t *receives,
                                unsigned count);
ucs_status_t uct_verbs_qp_open(uct_rdma_cq_t *cq, const uct_rdma_qp_params_t *params,
                               uct_rdma_qp_t **qp_p);
void uct_verbs_qp_flush(uct_rdma_qp_t *qp);
void uct_verbs_qp_halt(uct_rdma_qp_t *qp);
void uct_verbs_qp_close(uct_rdma_qp_t *qp);
ucs_status_t uct_verbs_qp_post(uct_rdma_qp_t *base, const uct_rdma_work_t *works, unsigned count);
ucs_status_t uct_verbs_qp_receive(uct_rdma_qp_t *base, const uct_rdma_receive_t *receives,
                                  unsigned count);

/* datagram.c */
extern const uct_dgram_backend_t uct_verbs_ud;
/* `model` has all but the descriptor, and of the address only the key and the MTU. */
ucs_status_t uct_verbs_queue_open(uct_verbs_nic_t *nic, const uct_dgram_queue_t *model,
                                  struct ibv_qp *(*create_qp)(uct_verbs_queue_t *queue),
                                  uct_dgram_queue_t **queue_p);
void uct_verbs_queue_halt(uct_dgram_queue_t *base);
bool uct_verbs_queue_restart(uct_dgram_queue_t *base);
void uct_verbs_queue_close(uct_dgram_queue_t *base);
void *uct_verbs_route_open(uct_rdma_nic_t *base, const void *place,
                           const uct_dgram_address_t *address);
void uct_verbs_route_close(void *route);
void uct_verbs_route_describe(const uct_rdma_nic_t *base, const void *place,
                              const uct_dgram_address_t *address, char *text, size_t size);
ucs_status_t uct_verbs_queue_receive(uct_dgram_queue_t *base, const uct_rdma_receive_t *receives,
                                     unsigned count);
ucs_status_t uct_verbs_queue_arm(uct_dgram_queue_t *base, bool of_sends);
void uct_verbs_queue_clear(uct_dgram_queue_t *base);

#define UCT_VERBS_DATAGRAM_CALLS                                                                   \
    .halt = uct_verbs_queue_halt, .restart = uct_verbs_queue_restart,                              \
    .queue_close = uct_verbs_queue_close, .route_open = uct_verbs_route_open,                      \
    .route_close = uct_verbs_route_close, .describe = uct_verbs_route_describe,                    \
    .receive = uct_verbs_queue_receive, .arm = uct_verbs_queue_arm, .clear = uct_verbs_queue_clear

/* monitor.c */
extern const uct_dgram_monitor_ops_t uct_verbs_monitor;

/* efa.c */
#ifdef HAVE_EFA
extern const uct_dgram_backend_t uct_verbs_srd;
/* If it is one, this also stores the IBV_ACCESS_ bits that it refuses. */
bool uct_verbs_is_efa(struct ibv_context *context, unsigned *refused_p);
#else
#define uct_verbs_is_efa(context, refused_p) false
#endif

/* cm.c */
ucs_status_t uct_verbs_cm_open(uct_rdma_nic_t *const *nics, unsigned count, uct_port_t *port,
                               uct_rdma_cm_t **cm_p);
void uct_verbs_cm_close(uct_rdma_cm_t *cm);
bool uct_verbs_cm_next(uct_rdma_cm_t *cm, uct_rdma_event_t *event);
ucs_status_t uct_verbs_listener_open(uct_rdma_cm_t *cm, const struct sockaddr *address,
                                     uct_rdma_listener_t **listener_p);
void uct_verbs_listener_close(uct_rdma_listener_t *listener);
ucs_status_t uct_verbs_link_open(uct_rdma_cm_t *cm, const struct sockaddr *remote,
                                 const struct sockaddr *local_or_null, uct_rdma_link_t **link_p);
ucs_status_t uct_verbs_link_connect(uct_rdma_link_t *base, uct_rdma_qp_t *qp, const void *data);
ucs_status_t uct_verbs_link_accept(uct_rdma_link_t *base, uct_rdma_qp_t *qp, const void *data);
void uct_verbs_link_reject(uct_rdma_link_t *link, const void *data);
void uct_verbs_link_close(uct_rdma_link_t *link);

#endif
