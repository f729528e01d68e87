/*
 * A worker's copies to, from and between GPU buffers. It waits for short ones, whose time is mostly
 * that of starting them. Progress polls the others, and each keeps its request unfinished.
 */
#ifndef UCP_GPU_H
#define UCP_GPU_H

#include <ucp/proto/proto.h>

#define UCP_GPU_SHORT_MAX   ((size_t)64 * 1024)
#define UCP_GPU_BOUNCE_SIZE ((size_t)256 * 1024)

/* Runs in progress when a copy has ended, after its status has been noted in the request. */
typedef void (*ucp_gpu_done_t)(ucp_request_t *req, void *arg);

/* Runs before that, on any thread: within 10 ms of the end, even if the worker makes no progress.
 */
typedef void (*ucp_gpu_release_t)(void *arg);

/*
 * A bounce buffer for up to `length` bytes of GPU memory, or NULL. With no pinned one left, it is
 * ordinary memory if it is `needed`.
 */
ucp_bounce_t *ucp_gpu_get_bounce(ucp_worker_t *worker, void *memory, size_t length, bool needed);
/* Fills or empties one, which `done` gets. After an error nothing has started, and that does not
 * run. */
ucs_status_t ucp_gpu_copy_bounce(ucp_request_t *req, uct_gpu_stream_t stream, ucp_bounce_t *bounce,
                                 ucp_gpu_done_t done);
/* Waits until one is filled, and runs its `done`. Inside progress it gives up on a late copy. */
void ucp_gpu_await_bounce(ucp_worker_t *worker, const ucp_bounce_t *bounce);

/* Whether copies are in progress on a stream. */
bool ucp_gpu_is_busy(const ucp_worker_t *worker, uct_gpu_stream_t stream);
/* Keeps a request unfinished until those have ended. `done` may be NULL. */
ucs_status_t ucp_gpu_after(ucp_request_t *req, uct_gpu_stream_t stream, ucp_gpu_done_t done);
/* Waits until a request's copies have left its buffer alone. Progress still ends them. */
void ucp_gpu_wait_for(const ucp_request_t *req);

/* Each is done when it returns. The host's side need not be pinned. */
ucs_status_t ucp_gpu_read(ucp_worker_t *worker, void *to, const void *from, size_t length);
ucs_status_t ucp_gpu_write(ucp_worker_t *worker, void *to, const void *from, size_t length);

/*
 * Where `rndv.length` bytes that a key from the request's peer holds are here, or NULL if the GPU
 * cannot reach them. `rndv.ipc_mapping` is then NULL if they are this process's own.
 */
void *ucp_gpu_open_shared(ucp_request_t *req, const void *key, uint64_t address);
/*
 * Starts a copy from there to the request's buffer, and closes that memory when it ends. With a
 * `release`, for what keeps the peer's memory from being unmapped, it goes the other way. Both
 * functions run even if it cannot start.
 */
void ucp_gpu_copy_shared(ucp_request_t *req, void *remote, ucp_gpu_done_t done,
                         ucp_gpu_release_t release, void *arg);
/* For memory that is not copied after all. */
void ucp_gpu_close_shared(ucp_request_t *req);

/* Starts to fill `rndv.length` bytes of the request's buffer with zeros. `done` may be NULL. */
static inline void ucp_gpu_wipe(ucp_request_t *req, ucp_gpu_done_t done)
{
    ucp_gpu_copy_shared(req, NULL, done, NULL, NULL);
}

/* Closes what is open of its peer's memory. */
void ucp_gpu_on_lane_ended(const ucp_lane_t *lane);

/* For a worker that is being destroyed: ends every copy, and later frees all. */
void ucp_gpu_drain(ucp_worker_t *worker);
void ucp_gpu_cleanup(ucp_worker_t *worker);

/* staged.c: the payloads of GPU memory, which pass through the host. */

/* Packs the next bytes, which are few. */
ucs_status_t ucp_staged_pack(ucp_worker_t *worker, ucp_dt_t *dt, void *to, size_t length);
/* Unpacks bytes that `coming` more are to follow at once. */
void ucp_staged_unpack(ucp_request_t *req, const char *data, size_t length, size_t coming);
/* Where a transport may put the next of `coming` bytes, and how many. May be none. */
size_t ucp_staged_span(ucp_request_t *req, size_t coming, void **start_p);

#endif
