/*
 * UCP's older calls, which MPI libraries still use. Each is described by the one that replaced it.
 *
 * Inside a callback no call can make progress. A put, get or atomic that would have to then does
 * nothing and answers UCS_ERR_NO_RESOURCE, and a flush goes on and answers UCS_INPROGRESS.
 */
#ifndef UCP_COMPAT_H_
#define UCP_COMPAT_H_

#include <ucp/api/ucp_def.h>

BEGIN_C_DECLS

/* For a listener that accepts every client. */
typedef struct ucp_listener_accept_handler {
    ucp_listener_accept_callback_t cb;
    void *arg;
} ucp_listener_accept_handler_t;

/* Whether ucp_request_check_status would answer other than UCS_INPROGRESS. */
int ucp_request_is_completed(void *request);

/* ucp_tag_recv_request_test for a tagged receive, and ucp_request_check_status for any other. */
ucs_status_t ucp_request_test(void *request, ucp_tag_recv_info_t *info);

/* Like ucp_request_free, but the callback of a request in flight still runs. */
void ucp_request_release(void *request);

/* Gives a request that is complete already, for ucp_request_free, or NULL when out of memory. */
void *ucp_request_alloc(ucp_worker_h worker);

/* ucp_worker_query for the full address, to be freed by ucp_worker_release_address. */
ucs_status_t ucp_worker_get_address(ucp_worker_h worker, ucp_address_t **address_p,
                                    size_t *address_length_p);

/* ucp_worker_flush_nbx. `flags` is zero. */
ucs_status_ptr_t ucp_worker_flush_nb(ucp_worker_h worker, unsigned flags, ucp_send_callback_t cb);

/* ucp_worker_flush_nbx, making progress until it completes. */
ucs_status_t ucp_worker_flush(ucp_worker_h worker);

/* ucp_ep_flush_nbx. `flags` is zero. */
ucs_status_ptr_t ucp_ep_flush_nb(ucp_ep_h ep, unsigned flags, ucp_send_callback_t cb);

/* ucp_ep_flush_nbx, making progress until it completes. */
ucs_status_t ucp_ep_flush(ucp_ep_h ep);

enum ucp_ep_close_mode {
    UCP_EP_CLOSE_MODE_FORCE = 0,
    UCP_EP_CLOSE_MODE_FLUSH = 1
};

/* ucp_ep_close_nbx, forced or not by `mode`. */
ucs_status_ptr_t ucp_ep_close_nb(ucp_ep_h ep, unsigned mode);

/* ucp_ep_close_nb with UCP_EP_CLOSE_MODE_FLUSH. */
ucs_status_ptr_t ucp_disconnect_nb(ucp_ep_h ep);

/* ucp_disconnect_nb, making progress until it completes. */
void ucp_ep_destroy(ucp_ep_h ep);

/* Changes an endpoint's error handler or user data. Its peer and mode cannot change. */
ucs_status_ptr_t ucp_ep_modify_nb(ucp_ep_h ep, const ucp_ep_params_t *params);

/* ucp_tag_send_nbx. */
ucs_status_ptr_t ucp_tag_send_nb(ucp_ep_h ep, const void *buffer, size_t count,
                                 ucp_datatype_t datatype, ucp_tag_t tag, ucp_send_callback_t cb);

/*
 * ucp_tag_send_nbx on a caller-owned request, with UCP_OP_ATTR_FLAG_FAST_CMPL. Answers UCS_OK,
 * UCS_INPROGRESS or an error.
 */
ucs_status_t ucp_tag_send_nbr(ucp_ep_h ep, const void *buffer, size_t count,
                              ucp_datatype_t datatype, ucp_tag_t tag, void *req);

/* ucp_tag_send_sync_nbx. */
ucs_status_ptr_t ucp_tag_send_sync_nb(ucp_ep_h ep, const void *buffer, size_t count,
                                      ucp_datatype_t datatype, ucp_tag_t tag,
                                      ucp_send_callback_t cb);

/* ucp_tag_recv_nbx with UCP_OP_ATTR_FLAG_NO_IMM_CMPL: the callback may run before it returns. */
ucs_status_ptr_t ucp_tag_recv_nb(ucp_worker_h worker, void *buffer, size_t count,
                                 ucp_datatype_t datatype, ucp_tag_t tag, ucp_tag_t tag_mask,
                                 ucp_tag_recv_callback_t cb);

/* ucp_tag_recv_nbx on a caller-owned request. Learn the outcome from ucp_tag_recv_request_test. */
ucs_status_t ucp_tag_recv_nbr(ucp_worker_h worker, void *buffer, size_t count,
                              ucp_datatype_t datatype, ucp_tag_t tag, ucp_tag_t tag_mask,
                              void *req);

/* ucp_tag_msg_recv_nbx with UCP_OP_ATTR_FLAG_NO_IMM_CMPL. */
ucs_status_ptr_t ucp_tag_msg_recv_nb(ucp_worker_h worker, void *buffer, size_t count,
                                     ucp_datatype_t datatype, ucp_tag_message_h message,
                                     ucp_tag_recv_callback_t cb);

/* ucp_worker_set_am_recv_handler, for the messages of ucp_am_send_nb. */
ucs_status_t ucp_worker_set_am_handler(ucp_worker_h worker, uint16_t id, ucp_am_callback_t cb,
                                       void *arg, uint32_t flags);

/* ucp_am_send_nbx with no header and UCP_AM_SEND_FLAG_EAGER, so delivered whole and in order. */
ucs_status_ptr_t ucp_am_send_nb(ucp_ep_h ep, uint16_t id, const void *buffer, size_t count,
                                ucp_datatype_t datatype, ucp_send_callback_t cb, unsigned flags);

/* ucp_stream_send_nbx. `flags` is zero. */
ucs_status_ptr_t ucp_stream_send_nb(ucp_ep_h ep, const void *buffer, size_t count,
                                    ucp_datatype_t datatype, ucp_send_callback_t cb,
                                    unsigned flags);

/* ucp_stream_recv_nbx. */
ucs_status_ptr_t ucp_stream_recv_nb(ucp_ep_h ep, void *buffer, size_t count,
                                    ucp_datatype_t datatype, ucp_stream_recv_callback_t cb,
                                    size_t *length, unsigned flags);

/* ucp_memh_pack. */
ucs_status_t ucp_rkey_pack(ucp_context_h context, ucp_mem_h memh, void **rkey_buffer_p,
                           size_t *size_p);

/* Frees the buffer that ucp_rkey_pack gave. */
void ucp_rkey_buffer_release(void *rkey_buffer);

/* ucp_put_nbx, of bytes. */
ucs_status_ptr_t ucp_put_nb(ucp_ep_h ep, const void *buffer, size_t length, uint64_t remote_addr,
                            ucp_rkey_h rkey, ucp_send_callback_t cb);

/* A put with no request. After UCS_INPROGRESS, the buffer is free only after a flush. */
ucs_status_t ucp_put_nbi(ucp_ep_h ep, const void *buffer, size_t length, uint64_t remote_addr,
                         ucp_rkey_h rkey);

/* A put that makes progress until the buffer is free. */
ucs_status_t ucp_put(ucp_ep_h ep, const void *buffer, size_t length, uint64_t remote_addr,
                     ucp_rkey_h rkey);

/* ucp_get_nbx, of bytes. */
ucs_status_ptr_t ucp_get_nb(ucp_ep_h ep, void *buffer, size_t length, uint64_t remote_addr,
                            ucp_rkey_h rkey, ucp_send_callback_t cb);

/* A get with no request. After UCS_INPROGRESS, the buffer holds the data only after a flush. */
ucs_status_t ucp_get_nbi(ucp_ep_h ep, void *buffer, size_t length, uint64_t remote_addr,
                         ucp_rkey_h rkey);

/* A get that makes progress until the buffer holds the data. */
ucs_status_t ucp_get(ucp_ep_h ep, void *buffer, size_t length, uint64_t remote_addr,
                     ucp_rkey_h rkey);

typedef enum {
    UCP_ATOMIC_POST_OP_ADD,
    UCP_ATOMIC_POST_OP_AND,
    UCP_ATOMIC_POST_OP_OR,
    UCP_ATOMIC_POST_OP_XOR,
    UCP_ATOMIC_POST_OP_LAST
} ucp_atomic_post_op_t;

/* ucp_atomic_op_nbx on `op_size` bytes, 4 or 8, with no reply. A flush tells when it is done. */
ucs_status_t ucp_atomic_post(ucp_ep_h ep, ucp_atomic_post_op_t opcode, uint64_t value,
                             size_t op_size, uint64_t remote_addr, ucp_rkey_h rkey);

typedef enum {
    UCP_ATOMIC_FETCH_OP_FADD,
    UCP_ATOMIC_FETCH_OP_SWAP,
    UCP_ATOMIC_FETCH_OP_CSWAP,
    UCP_ATOMIC_FETCH_OP_FAND,
    UCP_ATOMIC_FETCH_OP_FOR,
    UCP_ATOMIC_FETCH_OP_FXOR,
    UCP_ATOMIC_FETCH_OP_LAST
} ucp_atomic_fetch_op_t;

/* ucp_atomic_op_nbx on `op_size` bytes, with `value` as the operand and `result` for the reply. */
ucs_status_ptr_t ucp_atomic_fetch_nb(ucp_ep_h ep, ucp_atomic_fetch_op_t opcode, uint64_t value,
                                     void *result, size_t op_size, uint64_t remote_addr,
                                     ucp_rkey_h rkey, ucp_send_callback_t cb);

/* Each adds to a remote word, as ucp_atomic_post does. */
ucs_status_t ucp_atomic_add32(ucp_ep_h ep, uint32_t add, uint64_t remote_addr, ucp_rkey_h rkey);
ucs_status_t ucp_atomic_add64(ucp_ep_h ep, uint64_t add, uint64_t remote_addr, ucp_rkey_h rkey);

/* Each adds to a remote word, and makes progress until `result` holds its earlier value. */
ucs_status_t ucp_atomic_fadd32(ucp_ep_h ep, uint32_t add, uint64_t remote_addr, ucp_rkey_h rkey,
                               uint32_t *result);
ucs_status_t ucp_atomic_fadd64(ucp_ep_h ep, uint64_t add, uint64_t remote_addr, ucp_rkey_h rkey,
                               uint64_t *result);

/* The same, but each sets the word to `swap`. */
ucs_status_t ucp_atomic_swap32(ucp_ep_h ep, uint32_t swap, uint64_t remote_addr, ucp_rkey_h rkey,
                               uint32_t *result);
ucs_status_t ucp_atomic_swap64(ucp_ep_h ep, uint64_t swap, uint64_t remote_addr, ucp_rkey_h rkey,
                               uint64_t *result);

/* The same, but only if the word equals `compare`. */
ucs_status_t ucp_atomic_cswap32(ucp_ep_h ep, uint32_t compare, uint32_t swap, uint64_t remote_addr,
                                ucp_rkey_h rkey, uint32_t *result);
ucs_status_t ucp_atomic_cswap64(ucp_ep_h ep, uint64_t compare, uint64_t swap, uint64_t remote_addr,
                                ucp_rkey_h rkey, uint64_t *result);

END_C_DECLS

#endif
