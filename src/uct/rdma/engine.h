/*
 * Makes a transport of a back end. A module links libuct_rdma.la and registers
 *
 *   static uct_tl_t tl = {UCT_RDMA_OPERATIONS, .name = ..., .list_devices = ..., .md_open = ...};
 *
 * where `md_open` calls uct_rdma_md_open. A point-to-point back end adds `conn_address` and
 * `conn_join`, and one whose adapters may have atomics adds `conn.atomic`.
 */
#ifndef UCT_RDMA_ENGINE_H
#define UCT_RDMA_ENGINE_H

#include <uct/rdma/backend.h>

typedef enum uct_rdma_fence {
    UCT_RDMA_FENCE_NONE,
    UCT_RDMA_FENCE_WEAK,
    UCT_RDMA_FENCE_AUTO
} uct_rdma_fence_t;

typedef enum uct_rdma_atomic_mode {
    UCT_RDMA_ATOMIC_MODE_CPU,
    UCT_RDMA_ATOMIC_MODE_DEVICE,
    UCT_RDMA_ATOMIC_MODE_GUESS
} uct_rdma_atomic_mode_t;

/* The first member of a module's settings. */
typedef struct uct_rdma_config {
    size_t seg_size;
    size_t max_inline;
    size_t max_transfer;
    size_t credits;
    unsigned tx_queue_len;
    unsigned tx_buffers;
    unsigned rx_queue_len;
    unsigned cq_len;
    int srq;
    uct_rdma_fence_t fence;
    uct_rdma_atomic_mode_t atomic_mode;
    double linger;
} uct_rdma_config_t;

/* A module's table includes it: {"", "", NULL, 0, UCS_CONFIG_TYPE_TABLE(uct_rdma_config_table)} */
extern ucs_config_field_t uct_rdma_config_table[];

/* Logs an error if it is not. `name` has no prefix. */
bool uct_rdma_setting_in_range(const char *name, size_t value, size_t least, size_t most);

ucs_status_t uct_rdma_md_open(const uct_tl_t *tl, const uct_rdma_backend_t *backend,
                              const void *config, const uct_device_t *devices, unsigned count,
                              uct_md_h *md_p);
void uct_rdma_md_close(uct_md_h base);
ucs_status_t uct_rdma_mem_reg(uct_md_h base, void *address, size_t length, unsigned flags,
                              uct_mem_h *memh_p);
void uct_rdma_mem_dereg(uct_md_h base, uct_mem_h handle);
uct_mem_h uct_rdma_mem_keep(uct_md_h base, uct_mem_h handle);
void uct_rdma_key_pack(uct_md_h base, uct_mem_h handle, void *buffer);
ucs_status_t uct_rdma_key_unpack(const void *buffer, size_t length, uct_rkey_t *key_p);
void uct_rdma_key_release(uct_rkey_t key);
ucs_status_t uct_rdma_borrow_mem(uct_port_t *base, void *address, size_t length, unsigned flags,
                                 uct_mem_h *memh_p);
ucs_status_t uct_rdma_borrow_key(uct_port_t *port, const void *buffer, size_t length,
                                 uct_rkey_t *key_p);

ucs_status_t uct_rdma_port_open(uct_md_h md, const uct_port_params_t *params, uct_port_t **port_p);
void uct_rdma_port_close(uct_port_t *base);
void uct_rdma_port_address(uct_port_t *port, void *address);
bool uct_rdma_reaches(uct_port_t *base, const void *address, size_t length, bool same_host);
unsigned uct_rdma_progress(uct_port_t *base);
ucs_status_t uct_rdma_arm(uct_port_t *base);

/* Waits until what open ports have reported sent has arrived. A module calls it at exit. */
void uct_rdma_wait_at_exit(void);

ucs_status_t uct_rdma_connect(uct_port_t *base, const void *address, size_t length,
                              uct_conn_t **conn_p);
void uct_rdma_conn_close(uct_conn_t *base);
ucs_status_t uct_rdma_conn_flush(uct_conn_t *base, uct_waiter_t *waiter);
size_t uct_rdma_conn_address(uct_conn_t *base, void *address);
ucs_status_t uct_rdma_conn_join(uct_conn_t *base, const void *address, size_t length);

ucs_status_t uct_rdma_listen(uct_port_t *base, const ucs_sock_addr_t *address,
                             uct_acceptor_t **acceptor_p);
void uct_rdma_acceptor_close(uct_acceptor_t *acceptor);
ucs_status_t uct_rdma_dial(uct_port_t *base, const ucs_sock_addr_t *remote,
                           const ucs_sock_addr_t *local_or_null, uct_conn_t **conn_p);
ucs_status_t uct_rdma_conn_sockaddrs(uct_conn_t *base, struct sockaddr_storage *local,
                                     struct sockaddr_storage *remote);

ucs_status_t uct_rdma_reserve(uct_conn_t *conn, size_t length, void **buffer_p);
ucs_status_t uct_rdma_commit(uct_conn_t *conn, unsigned id, size_t length);
ucs_status_t uct_rdma_send_short(uct_conn_t *conn, unsigned id, uint64_t header,
                                 const void *payload, size_t length);
ucs_status_t uct_rdma_send_zcopy(uct_conn_t *base, unsigned id, const void *header,
                                 size_t header_length, const uct_iov_t *iov, size_t count);
ucs_status_t uct_rdma_put(uct_conn_t *conn, const uct_iov_t *iov, size_t count, uint64_t address,
                          uct_rkey_t key, uct_completion_t *comp);
ucs_status_t uct_rdma_put_short(uct_conn_t *base, const void *buffer, size_t length,
                                uint64_t address, uct_rkey_t key, uct_completion_t *comp);
ucs_status_t uct_rdma_get(uct_conn_t *conn, const uct_iov_t *iov, size_t count, uint64_t address,
                          uct_rkey_t key, uct_completion_t *comp);
ucs_status_t uct_rdma_atomic(uct_conn_t *base, uct_atomic_op_t kind, uint64_t value,
                             uint64_t compare, uint64_t *result, uint64_t address, uct_rkey_t key,
                             uct_completion_t *comp);

/* These two are parts of the third, for the datagram engine to share. */
#define UCT_RDMA_SHARED_OPERATIONS                                                                 \
    .abi = UCT_TL_ABI, .flags = UCT_TL_NETWORK | UCT_TL_GPU_MEMORY, .md_close = uct_rdma_md_close, \
    .mem_reg = uct_rdma_mem_reg, .mem_dereg = uct_rdma_mem_dereg, .mem_keep = uct_rdma_mem_keep,   \
    .key_pack = uct_rdma_key_pack, .key_unpack = uct_rdma_key_unpack,                              \
    .key_release = uct_rdma_key_release, .borrow_key = uct_rdma_borrow_key,                        \
    .port_address = uct_rdma_port_address, .reaches = uct_rdma_reaches

#define UCT_RDMA_CONN_OPERATIONS                                                                   \
    .listen = uct_rdma_listen, .acceptor_close = uct_rdma_acceptor_close, .dial = uct_rdma_dial,   \
    .conn.reserve = uct_rdma_reserve, .conn.commit = uct_rdma_commit,                              \
    .conn.send_short = uct_rdma_send_short, .conn.send_zcopy = uct_rdma_send_zcopy,                \
    .conn.put = uct_rdma_put, .conn.get = uct_rdma_get, .conn.put_short = uct_rdma_put_short

#define UCT_RDMA_OPERATIONS                                                                        \
    UCT_RDMA_SHARED_OPERATIONS, UCT_RDMA_CONN_OPERATIONS,                                          \
        .borrow_mem = uct_rdma_borrow_mem, .port_open = uct_rdma_port_open,                        \
        .port_close = uct_rdma_port_close, .progress = uct_rdma_progress, .arm = uct_rdma_arm,     \
        .connect = uct_rdma_connect, .conn_close = uct_rdma_conn_close,                            \
        .conn_flush = uct_rdma_conn_flush, .conn_sockaddrs = uct_rdma_conn_sockaddrs

#endif
