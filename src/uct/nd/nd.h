/* The NetworkDirect back end of the RDMA engine: what its files share. */
#ifndef UCT_ND_ND_H
#define UCT_ND_ND_H

#include <uct/nd/catalog.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/math.h>
#include <uct/rdma/engine.h>

typedef struct uct_nd_nic {
    uct_rdma_nic_t base;
    uct_nd_place_t place;
    nd_adapter_t *adapter;
    nd_adapter_info_t info;
    double connect_timeout; /* Seconds. */
    HANDLE file;
    HANDLE completion_port; /* Never read. */
} uct_nd_nic_t;

typedef struct uct_nd_link uct_nd_link_t;

typedef struct uct_nd_qp {
    uct_rdma_qp_t base;
    uct_nd_nic_t *nic;
    nd_qp_t *qp; /* NULL once halted. */
    uct_nd_link_t *link;
    bool accepting; /* Its link may not have seen the end of Accept yet. */
} uct_nd_qp_t;

/* status.c */
typedef struct uct_nd_meaning {
    HRESULT result;
    ucs_status_t status;
    const char *cause;
} uct_nd_meaning_t;

const uct_nd_meaning_t *uct_nd_meaning(HRESULT result);
/* The status for a call's result. Notes a removed adapter, and logs that once. */
ucs_status_t uct_nd_status(uct_nd_nic_t *nic, HRESULT result);
/* The same, but logs any other failure as "cannot <what>". */
ucs_status_t uct_nd_check(uct_nd_nic_t *nic, HRESULT result, const char *what);

/* nic.c */
/* Gives an OVERLAPPED an event of its own. Returns false with the last error set. */
bool uct_nd_overlapped_init(OVERLAPPED *ov);
HANDLE uct_nd_overlapped_event(const OVERLAPPED *ov);
/* Cancels the request, if it is pending, and waits until the provider has let go of `ov`. */
void uct_nd_overlapped_cancel(void *object, OVERLAPPED *ov, HRESULT result);

/* queue.c */
ucs_status_t uct_nd_cq_open(uct_rdma_nic_t *nic, uct_port_t *port, uint32_t depth,
                            uint32_t srq_depth, uct_rdma_cq_t **cq_p);
void uct_nd_cq_close(uct_rdma_cq_t *cq);
unsigned uct_nd_cq_poll(uct_rdma_cq_t *cq, uct_rdma_result_t *results);
ucs_status_t uct_nd_cq_arm(uct_rdma_cq_t *cq);
ucs_status_t uct_nd_qp_open(uct_rdma_cq_t *cq, const uct_rdma_qp_params_t *params,
                            uct_rdma_qp_t **qp_p);
void uct_nd_qp_halt(uct_rdma_qp_t *qp);
void uct_nd_qp_close(uct_rdma_qp_t *qp);
ucs_status_t uct_nd_qp_post(uct_rdma_qp_t *qp, const uct_rdma_work_t *works, unsigned count);
ucs_status_t uct_nd_qp_receive(uct_rdma_qp_t *qp, const uct_rdma_receive_t *receives,
                               unsigned count);

/* cm.c */
ucs_status_t uct_nd_cm_open(uct_rdma_nic_t *const *nics, unsigned count, uct_port_t *port,
                            uct_rdma_cm_t **cm_p);
void uct_nd_cm_close(uct_rdma_cm_t *cm);
bool uct_nd_cm_next(uct_rdma_cm_t *cm, uct_rdma_event_t *event);
ucs_status_t uct_nd_listener_open(uct_rdma_cm_t *cm, const struct sockaddr *address,
                                  uct_rdma_listener_t **listener_p);
void uct_nd_listener_close(uct_rdma_listener_t *listener);
ucs_status_t uct_nd_link_open(uct_rdma_cm_t *cm, const struct sockaddr *remote,
                              const struct sockaddr *local_or_null, uct_rdma_link_t **link_p);
ucs_status_t uct_nd_link_connect(uct_rdma_link_t *link, uct_rdma_qp_t *qp, const void *data);
ucs_status_t uct_nd_link_accept(uct_rdma_link_t *link, uct_rdma_qp_t *qp, const void *data);
void uct_nd_link_reject(uct_rdma_link_t *link, const void *data);
void uct_nd_link_close(uct_rdma_link_t *link);
/* Waits for the end of Accept. It is near, once a message has arrived. */
void uct_nd_link_finish_accept(uct_nd_link_t *link);
/* Disconnects and lets go of the queue pair. The link has no more events. */
void uct_nd_link_halt(uct_nd_link_t *link);

#endif
