/* UCT's workers and interfaces: limits, addresses, progress and events. Part of <uct/api/uct.h>. */
#ifndef UCT_IFACE_H_
#define UCT_IFACE_H_

#include <ucs/async/async_fwd.h>
#include <ucs/datastruct/callbackq_compat.h>
#include <ucs/stats/stats_fwd.h>
#include <ucs/time/time_def.h>
#include <ucs/type/thread_mode.h>
#include <uct/api/tl.h>
#include <uct/api/uct_md.h>

BEGIN_C_DECLS

/*
 * Creates a worker. Callbacks run only inside progress calls, so `async` is not used. Whatever the
 * `thread_mode`, only one thread at a time may use the worker and what is made from it.
 */
ucs_status_t uct_worker_create(ucs_async_context_t *async, ucs_thread_mode_t thread_mode,
                               uct_worker_h *worker_p);

/* Destroys a worker, after its interfaces and connection managers. */
void uct_worker_destroy(uct_worker_h worker);

/*
 * Has uct_worker_progress call `func` each time, unless *id_p is already other than
 * UCS_CALLBACKQ_ID_NULL. Any thread may call it. `flags` takes enum ucs_callbackq_flags.
 */
void uct_worker_progress_register_safe(uct_worker_h worker, ucs_callback_t func, void *arg,
                                       unsigned flags, uct_worker_cb_id_t *id_p);

/* Undoes that, if it was done, and sets *id_p to UCS_CALLBACKQ_ID_NULL. */
void uct_worker_progress_unregister_safe(uct_worker_h worker, uct_worker_cb_id_t *id_p);

/* Advances connection managers and enabled interfaces. Returns zero if there was nothing to do. */
UCT_INLINE_API unsigned uct_worker_progress(uct_worker_h worker)
{
    return ucs_callbackq_dispatch(&worker->progress_q);
}

/* For cap.flags. First, the calls that an interface has. */
#define UCT_IFACE_FLAG_AM_SHORT  UCS_BIT(0)
#define UCT_IFACE_FLAG_AM_BCOPY  UCS_BIT(1)
#define UCT_IFACE_FLAG_AM_ZCOPY  UCS_BIT(2)
#define UCT_IFACE_FLAG_PENDING   UCS_BIT(3)
#define UCT_IFACE_FLAG_PUT_SHORT UCS_BIT(4)
#define UCT_IFACE_FLAG_PUT_BCOPY UCS_BIT(5)
#define UCT_IFACE_FLAG_PUT_ZCOPY UCS_BIT(6)
#define UCT_IFACE_FLAG_GET_SHORT UCS_BIT(8)
#define UCT_IFACE_FLAG_GET_BCOPY UCS_BIT(9)
#define UCT_IFACE_FLAG_GET_ZCOPY UCS_BIT(10)
#define UCT_IFACE_FLAG_EP_CHECK  UCS_BIT(39)

/* Whether atomics are atomic against the target's CPU, or only against each other. */
#define UCT_IFACE_FLAG_ATOMIC_CPU    UCS_BIT(30)
#define UCT_IFACE_FLAG_ATOMIC_DEVICE UCS_BIT(31)

/* The faults that are answered with a status. */
#define UCT_IFACE_FLAG_ERRHANDLE_SHORT_BUF    UCS_BIT(32)
#define UCT_IFACE_FLAG_ERRHANDLE_BCOPY_BUF    UCS_BIT(33)
#define UCT_IFACE_FLAG_ERRHANDLE_ZCOPY_BUF    UCS_BIT(34)
#define UCT_IFACE_FLAG_ERRHANDLE_AM_ID        UCS_BIT(35)
#define UCT_IFACE_FLAG_ERRHANDLE_REMOTE_MEM   UCS_BIT(36)
#define UCT_IFACE_FLAG_ERRHANDLE_BCOPY_LEN    UCS_BIT(37)
#define UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE UCS_BIT(38)

/* How endpoints connect: see uct_ep_create. */
#define UCT_IFACE_FLAG_CONNECT_TO_IFACE UCS_BIT(40)
#define UCT_IFACE_FLAG_CONNECT_TO_EP    UCS_BIT(41)

#define UCT_IFACE_FLAG_CB_SYNC    UCS_BIT(44) /* Callbacks run inside progress calls. */
#define UCT_IFACE_FLAG_INTER_NODE UCS_BIT(54) /* It reaches other hosts. */

/* No interface has these. */
#define UCT_IFACE_FLAG_CONNECT_TO_SOCKADDR UCS_BIT(42)
#define UCT_IFACE_FLAG_AM_DUP              UCS_BIT(43)
#define UCT_IFACE_FLAG_CB_ASYNC            UCS_BIT(45)
#define UCT_IFACE_FLAG_EP_KEEPALIVE        UCS_BIT(46)
#define UCT_IFACE_FLAG_PUT_AM_ORDER        UCS_BIT(47)
#define UCT_IFACE_FLAG_TAG_EAGER_SHORT     UCS_BIT(50)
#define UCT_IFACE_FLAG_TAG_EAGER_BCOPY     UCS_BIT(51)
#define UCT_IFACE_FLAG_TAG_EAGER_ZCOPY     UCS_BIT(52)
#define UCT_IFACE_FLAG_TAG_RNDV_ZCOPY      UCS_BIT(53)
#define UCT_IFACE_FLAG_DEVICE_EP           UCS_BIT(55)
#define UCT_IFACE_FLAG_DEVICE_LKEY         UCS_BIT(56)

/* For cap.event_flags: what can wake a sleeper, and how. */
#define UCT_IFACE_FLAG_EVENT_SEND_COMP UCS_BIT(0)
#define UCT_IFACE_FLAG_EVENT_RECV      UCS_BIT(1)
#define UCT_IFACE_FLAG_EVENT_RECV_SIG  UCS_BIT(2)
#define UCT_IFACE_FLAG_EVENT_FD        UCS_BIT(3)
#define UCT_IFACE_FLAG_EVENT_ASYNC_CB  UCS_BIT(4)

/* Bytes per second: a process's own, and what the processes of a host divide. */
typedef struct uct_ppn_bandwidth {
    double dedicated;
    double shared;
} uct_ppn_bandwidth_t;

struct uct_iface_attr {
    struct {
        struct {
            size_t max_short;
            size_t max_bcopy;
            size_t min_zcopy;
            size_t max_zcopy;
            size_t opt_zcopy_align;
            size_t align_mtu;
            size_t max_iov;
        } put, get;
        struct {
            size_t max_short; /* With the 8-byte header. */
            size_t max_bcopy;
            size_t min_zcopy;
            size_t max_zcopy; /* With the header. */
            size_t opt_zcopy_align;
            size_t align_mtu;
            size_t max_hdr;
            size_t max_iov;
        } am;
        struct {
            struct {
                size_t min_recv;
                size_t max_zcopy;
                size_t max_iov;
                size_t max_outstanding;
            } recv;
            struct {
                size_t max_short;
                size_t max_bcopy;
                size_t max_zcopy;
                size_t max_iov;
            } eager;
            struct {
                size_t max_zcopy;
                size_t max_hdr;
                size_t max_iov;
            } rndv;
        } tag; /* All zeros. */
        struct {
            uint64_t op_flags;  /* UCS_BIT(uct_atomic_op_t) for each that can be posted. */
            uint64_t fop_flags; /* The same for each that can fetch. */
        } atomic32, atomic64;
        uint64_t flags;
        uint64_t event_flags;
    } cap;
    size_t device_addr_len;
    size_t iface_addr_len;
    size_t ep_addr_len;
    size_t max_conn_priv;
    struct sockaddr_storage listen_sockaddr;
    double overhead; /* Seconds for each message. */
    uct_ppn_bandwidth_t bandwidth;
    ucs_linear_func_t latency; /* Seconds, by the number of endpoints. */
    uint8_t priority;
    size_t max_num_eps;
    unsigned dev_num_paths;
    ucs_sys_device_t ctl_device;
};

enum uct_iface_open_mode {
    UCT_IFACE_OPEN_MODE_DEVICE = UCS_BIT(0),
    /* These get UCS_ERR_UNSUPPORTED. */
    UCT_IFACE_OPEN_MODE_SOCKADDR_SERVER = UCS_BIT(1),
    UCT_IFACE_OPEN_MODE_SOCKADDR_CLIENT = UCS_BIT(2),
    UCT_IFACE_OPEN_MODE_STUB = UCS_BIT(3)
};

enum uct_iface_feature {
    UCT_IFACE_FEATURE_AM = UCS_BIT(0),
    UCT_IFACE_FEATURE_PUT = UCS_BIT(1),
    UCT_IFACE_FEATURE_GET = UCS_BIT(2),
    UCT_IFACE_FEATURE_AMO32 = UCS_BIT(3),
    UCT_IFACE_FEATURE_AMO64 = UCS_BIT(4),
    UCT_IFACE_FEATURE_TAG = UCS_BIT(5),
    UCT_IFACE_FEATURE_FLUSH_REMOTE = UCS_BIT(6),
    UCT_IFACE_FEATURE_LAST = UCS_BIT(7)
};

enum uct_cb_flags {
    UCT_CB_FLAG_RESERVED = UCS_BIT(1),
    UCT_CB_FLAG_ASYNC = UCS_BIT(2) /* Allows a call from any thread. None is made. */
};

enum uct_iface_params_field {
    UCT_IFACE_PARAM_FIELD_CPU_MASK = UCS_BIT(0),
    UCT_IFACE_PARAM_FIELD_OPEN_MODE = UCS_BIT(1),
    UCT_IFACE_PARAM_FIELD_DEVICE = UCS_BIT(2),
    UCT_IFACE_PARAM_FIELD_SOCKADDR = UCS_BIT(3),
    UCT_IFACE_PARAM_FIELD_STATS_ROOT = UCS_BIT(4),
    UCT_IFACE_PARAM_FIELD_RX_HEADROOM = UCS_BIT(5),
    UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG = UCS_BIT(6),
    UCT_IFACE_PARAM_FIELD_ERR_HANDLER = UCS_BIT(7),
    UCT_IFACE_PARAM_FIELD_ERR_HANDLER_FLAGS = UCS_BIT(8),
    UCT_IFACE_PARAM_FIELD_HW_TM_EAGER_ARG = UCS_BIT(9),
    UCT_IFACE_PARAM_FIELD_HW_TM_EAGER_CB = UCS_BIT(10),
    UCT_IFACE_PARAM_FIELD_HW_TM_RNDV_ARG = UCS_BIT(11),
    UCT_IFACE_PARAM_FIELD_HW_TM_RNDV_CB = UCS_BIT(12),
    UCT_IFACE_PARAM_FIELD_ASYNC_EVENT_ARG = UCS_BIT(13),
    UCT_IFACE_PARAM_FIELD_ASYNC_EVENT_CB = UCS_BIT(14),
    UCT_IFACE_PARAM_FIELD_KEEPALIVE_INTERVAL = UCS_BIT(15),
    UCT_IFACE_PARAM_FIELD_AM_ALIGNMENT = UCS_BIT(16),
    UCT_IFACE_PARAM_FIELD_AM_ALIGN_OFFSET = UCS_BIT(17),
    UCT_IFACE_PARAM_FIELD_FEATURES = UCS_BIT(18)
};

/* `open_mode` and `mode.device` are required. Other fields without a comment are ignored. */
struct uct_iface_params {
    uint64_t field_mask;
    ucs_cpu_set_t cpu_mask;
    uint64_t open_mode;
    union {
        struct {
            const char *tl_name;
            const char *dev_name;
        } device;
        struct {
            ucs_sock_addr_t listen_sockaddr;
            void *conn_request_arg;
            uct_sockaddr_conn_request_callback_t conn_request_cb;
            uint32_t cb_flags;
        } sockaddr;
        struct {
            ucs_status_t status;
        } stub;
    } mode;
    ucs_stats_node_t *stats_root;
    size_t rx_headroom;
    void *err_handler_arg;           /* Passed to `err_handler`. */
    uct_error_handler_t err_handler; /* Told of each endpoint that breaks. */
    uint32_t err_handler_flags;
    void *eager_arg;
    uct_tag_unexp_eager_cb_t eager_cb;
    void *rndv_arg;
    uct_tag_unexp_rndv_cb_t rndv_cb;
    void *async_event_arg;
    uct_async_event_cb_t async_event_cb;
    ucs_time_t keepalive_interval; /* How soon to notice a silent peer: 20 s unless given. */
    size_t am_alignment;
    size_t am_align_offset;
    uint64_t features;
};

/* Reads the settings of a domain's transport, as uct_md_config_read does. `tl_name` may be NULL. */
ucs_status_t uct_md_iface_config_read(uct_md_h md, const char *tl_name, const char *env_prefix,
                                      const char *filename, uct_iface_config_t **config_p);

/*
 * Opens an interface on one of a domain's devices, or answers UCS_ERR_NO_DEVICE. A transport that
 * registers or allocates memory keeps the settings that its domain was opened with.
 */
ucs_status_t uct_iface_open(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                            const uct_iface_config_t *config, uct_iface_h *iface_p);

/* Closes an interface and any endpoints left on it. Not from its own callbacks. Flush it first. */
void uct_iface_close(uct_iface_h iface);

/* Fills in every field of `iface_attr`. */
ucs_status_t uct_iface_query(uct_iface_h iface, uct_iface_attr_t *iface_attr);

/* Writes device_addr_len bytes, which name the host. */
ucs_status_t uct_iface_get_device_address(uct_iface_h iface, uct_device_addr_t *addr);

/* Writes iface_addr_len bytes, which let their holder connect. */
ucs_status_t uct_iface_get_address(uct_iface_h iface, uct_iface_addr_t *addr);

/* Whether an endpoint to these addresses is worth trying. Nothing is sent to find out. */
int uct_iface_is_reachable(uct_iface_h iface, const uct_device_addr_t *dev_addr,
                           const uct_iface_addr_t *iface_addr);

/* Allocates memory that the interface's one-sided calls can reach, and registers it if need be. */
ucs_status_t uct_iface_mem_alloc(uct_iface_h iface, size_t length, unsigned flags, const char *name,
                                 uct_allocated_memory_t *mem);

/* Frees what uct_iface_mem_alloc gave. */
void uct_iface_mem_free(const uct_allocated_memory_t *mem);

/*
 * Sets the receiver of the messages with an id below UCT_AM_ID_MAX, or removes it if `cb` is NULL.
 * A message without one is dropped, with a warning.
 */
ucs_status_t uct_iface_set_am_handler(uct_iface_h iface, uint8_t id, uct_am_callback_t cb,
                                      void *arg, uint32_t flags);

/* Sets the function that describes received messages when UCX_LOG_LEVEL is `data`. */
ucs_status_t uct_iface_set_am_tracer(uct_iface_h iface, uct_am_tracer_t tracer, void *arg);

/* Frees a message kept by UCT_CB_PARAM_FLAG_DESC, which no interface gives. */
UCT_INLINE_API void uct_iface_release_desc(void *desc)
{
    uct_recv_desc_t *owner = uct_recv_desc(desc);

    owner->cb(owner, desc);
}

/* Both are for interfaces on socket addresses, so they answer UCS_ERR_UNSUPPORTED. */
ucs_status_t uct_iface_accept(uct_iface_h iface, uct_conn_request_h conn_request);
ucs_status_t uct_iface_reject(uct_iface_h iface, uct_conn_request_h conn_request);

enum uct_progress_types {
    UCT_PROGRESS_SEND = UCS_BIT(0),
    UCT_PROGRESS_RECV = UCS_BIT(1),
    UCT_PROGRESS_THREAD_SAFE = UCS_BIT(7) /* The caller need not be the worker's thread. */
};

/* Has uct_worker_progress advance an interface, which at first it does not. */
UCT_INLINE_API void uct_iface_progress_enable(uct_iface_h iface, unsigned flags)
{
    iface->ops.iface_progress_enable(iface, flags);
}

/* Undoes that, once neither UCT_PROGRESS_SEND nor UCT_PROGRESS_RECV is left enabled. */
UCT_INLINE_API void uct_iface_progress_disable(uct_iface_h iface, unsigned flags)
{
    iface->ops.iface_progress_disable(iface, flags);
}

/* Advances one interface. Returns zero if there was nothing to do, or inside its own callbacks. */
UCT_INLINE_API unsigned uct_iface_progress(uct_iface_h iface)
{
    return iface->ops.iface_progress(iface);
}

/*
 * UCS_OK if what was posted on every endpoint is complete, as uct_ep_flush means it; otherwise
 * UCS_INPROGRESS, so make progress and ask again. If an endpoint broke with data undelivered, it
 * answers that error in place of UCS_OK, once, unless the endpoint has been flushed or destroyed
 * since. `comp` must be NULL.
 */
UCT_INLINE_API ucs_status_t uct_iface_flush(uct_iface_h iface, unsigned flags,
                                            uct_completion_t *comp)
{
    return iface->ops.iface_flush(iface, flags, comp);
}

/* Does uct_ep_fence on every endpoint. */
UCT_INLINE_API ucs_status_t uct_iface_fence(uct_iface_h iface, unsigned flags)
{
    return iface->ops.iface_fence(iface, flags);
}

enum uct_iface_event_types {
    UCT_EVENT_SEND_COMP = UCS_BIT(0),
    UCT_EVENT_RECV = UCS_BIT(1),
    UCT_EVENT_RECV_SIG = UCS_BIT(2),
    UCT_EVENT_SPEED_CHANGE = UCS_BIT(3)
};

/* Gives the descriptor to sleep on, with UCT_IFACE_FLAG_EVENT_FD. The interface owns it. */
ucs_status_t uct_iface_event_fd_get(uct_iface_h iface, int *fd_p);

/*
 * UCS_OK: the descriptor turns readable when there is work, of these `events` or any other.
 * UCS_ERR_BUSY: there is some now, so make progress and arm again.
 */
ucs_status_t uct_iface_event_arm(uct_iface_h iface, unsigned events);

END_C_DECLS

#endif
