/*
 * Makes a transport of a datagram back end. A module links libuct_dgram.la and libuct_rdma.la, and
 * registers
 *
 *   static uct_tl_t tl = {UCT_DGRAM_OPERATIONS, .name = ..., .list_devices = ..., .md_open = ...};
 *
 * where `md_open` calls uct_dgram_md_open. With UCT_DGRAM_POOL_OPERATIONS instead, busy peers get
 * reliable connections from a pool, and any peer with no datagrams gets one as from rdma/engine.h.
 */
#ifndef UCT_DGRAM_ENGINE_H
#define UCT_DGRAM_ENGINE_H

#include <uct/dgram/backend.h>
#include <uct/rdma/engine.h>

/* The first member of a module's settings. */
typedef struct uct_dgram_config {
    uct_rdma_config_t rdma;
    double timeout;
    size_t pool_size;
} uct_dgram_config_t;

/* A module's table includes it, in place of uct_rdma_config_table. */
extern ucs_config_field_t uct_dgram_config_table[];

/* `pins` says whether the adapter will be given the user's memory. */
ucs_status_t uct_dgram_md_open(const uct_tl_t *tl, const uct_rdma_backend_t *nics,
                               const uct_dgram_backend_t *queues, bool pins, const void *config,
                               const uct_device_t *devices, unsigned count, uct_md_h *md_p);
ucs_status_t uct_dgram_borrow_mem(uct_port_t *base, void *address, size_t length, unsigned flags,
                                  uct_mem_h *memh_p);

ucs_status_t uct_dgram_port_open(uct_md_h md, const uct_port_params_t *params, uct_port_t **port_p);
void uct_dgram_port_close(uct_port_t *base);
unsigned uct_dgram_progress(uct_port_t *base);
ucs_status_t uct_dgram_arm(uct_port_t *base);

ucs_status_t uct_dgram_connect(uct_port_t *base, const void *address, size_t length,
                               uct_conn_t **conn_p);
void uct_dgram_conn_close(uct_conn_t *base);
uct_conn_t *uct_dgram_conn_resume(uct_port_t *base, uint64_t ticket);
ucs_status_t uct_dgram_conn_flush(uct_conn_t *base, uct_waiter_t *waiter);
size_t uct_dgram_conn_address(uct_conn_t *base, void *address);
ucs_status_t uct_dgram_conn_join(uct_conn_t *base, const void *address, size_t length);
ucs_status_t uct_dgram_conn_sockaddrs(uct_conn_t *base, struct sockaddr_storage *local,
                                      struct sockaddr_storage *remote);

ucs_status_t uct_dgram_reserve(uct_conn_t *base, size_t length, void **buffer_p);
ucs_status_t uct_dgram_commit(uct_conn_t *base, unsigned id, size_t length);
ucs_status_t uct_dgram_send_short(uct_conn_t *base, unsigned id, uint64_t header,
                                  const void *payload, size_t length);
ucs_status_t uct_dgram_send_zcopy(uct_conn_t *base, unsigned id, const void *header,
                                  size_t header_length, const uct_iov_t *iov, size_t count);
ucs_status_t uct_dgram_put(uct_conn_t *base, const uct_iov_t *iov, size_t count, uint64_t address,
                           uct_rkey_t key, uct_completion_t *comp);
ucs_status_t uct_dgram_put_short(uct_conn_t *base, const void *buffer, size_t length,
                                 uint64_t address, uct_rkey_t key, uct_completion_t *comp);
ucs_status_t uct_dgram_get(uct_conn_t *base, const uct_iov_t *iov, size_t count, uint64_t address,
                           uct_rkey_t key, uct_completion_t *comp);
ucs_status_t uct_dgram_atomic(uct_conn_t *base, uct_atomic_op_t kind, uint64_t value,
                              uint64_t compare, uint64_t *result, uint64_t address, uct_rkey_t key,
                              uct_completion_t *comp);

/* Those of a datagram connection, without `send_zcopy`, which is worth having only with a pool. */
#define UCT_DGRAM_CONN_OPERATIONS                                                                  \
    .reserve = uct_dgram_reserve, .commit = uct_dgram_commit, .send_short = uct_dgram_send_short,  \
    .put = uct_dgram_put, .get = uct_dgram_get, .atomic = uct_dgram_atomic,                        \
    .put_short = uct_dgram_put_short

#define UCT_DGRAM_PORT_OPERATIONS                                                                  \
    UCT_RDMA_SHARED_OPERATIONS,                                                                    \
        .borrow_mem = uct_dgram_borrow_mem, .port_open = uct_dgram_port_open,                      \
        .port_close = uct_dgram_port_close, .progress = uct_dgram_progress, .arm = uct_dgram_arm,  \
        .connect = uct_dgram_connect, .conn_close = uct_dgram_conn_close,                          \
        .conn_resume = uct_dgram_conn_resume, .conn_flush = uct_dgram_conn_flush

#define UCT_DGRAM_OPERATIONS UCT_DGRAM_PORT_OPERATIONS, .conn = {UCT_DGRAM_CONN_OPERATIONS}

#define UCT_DGRAM_POOL_OPERATIONS                                                                  \
    UCT_DGRAM_PORT_OPERATIONS, UCT_RDMA_CONN_OPERATIONS,                                           \
        .conn.atomic = uct_rdma_atomic, .conn_address = uct_dgram_conn_address,                    \
        .conn_join = uct_dgram_conn_join, .conn_sockaddrs = uct_dgram_conn_sockaddrs

#endif
