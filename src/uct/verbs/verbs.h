/* The libibverbs back end of the RDMA engine: what its files share. */
#ifndef UCT_VERBS_H
#define UCT_VERBS_H

#include <ucs/debug/log_def.h>
#include <ucs/sys/math.h>
#include <ucs/sys/service.h>
#include <ucs/sys/socket.h>
#include <ucs/sys/string.h>
#include <uct/rdma/engine.h>

#include <infiniband/verbs.h>

enum {
    UCT_VERBS_GIDS_MAX = 4,
    UCT_VERBS_PROBLEM_MAX = sizeof(((uct_device_t *)0)->problem)
};

typedef struct uct_verbs_config {
    uct_rdma_config_t engine;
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
    bool is_soft_roce;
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
    unsigned gid; /* Which of the nic's it sends from. */
    uint16_t peer_lid;
    uint8_t peer_gid[16];
} uct_verbs_qp_t;

/* device.c */
ucs_status_t uct_verbs_list_devices(const void *config, uct_device_t **devices_p,
                                    unsigned *count_p);
ucs_status_t uct_verbs_nic_open(const void *config, const char *name, uct_rdma_nic_t **nic_p);
void uct_verbs_nic_close(uct_rdma_nic_t *base);
ucs_status_t uct_verbs_region_open(uct_rdma_nic_t *base, void *address, size_t length,
                                   unsigned access, uct_rdma_region_t *region);
void uct_verbs_region_close(uct_rdma_region_t *region);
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

/* path.c. The first fills in `place` and the indexes, or writes a problem and returns false. */
bool uct_verbs_find_place(uct_verbs_nic_t *nic, char *problem);
unsigned uct_verbs_affinity(const void *place, const void *other);
void uct_verbs_qp_address(uct_rdma_qp_t *base, const void *peer_place, void *address);
ucs_status_t uct_verbs_qp_join(uct_rdma_qp_t *base, const void *peer_address);
void uct_verbs_qp_describe(const uct_rdma_qp_t *base, char *text, size_t size);
/* Adds this end's terms to `attr`, which is for RTR or RTS, and moves the queue pair there. */
ucs_status_t uct_verbs_qp_move(uct_verbs_qp_t *qp, struct ibv_qp_attr *attr, int mask);
uint8_t uct_verbs_traffic_class(const uct_verbs_nic_t *nic);
/* Asks the routing table which local address leads to `remote`. Nothing is sent. */
bool uct_verbs_route(const ucs_sockaddr_t *remote, ucs_sockaddr_t *local);
/* Finds an address of a RoCE port in the subnet of `remote`. */
bool uct_verbs_find_neighbour(const uct_verbs_nic_t *nic, const struct sockaddr *remote,
                              ucs_sockaddr_t *local);

/* queue.c */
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
