/*
 * Streams, with UCP_FEATURE_STREAM: ordered bytes with no boundaries, between two endpoints that
 * lead to each other. Part of <ucp/api/ucp.h>.
 */
#ifndef UCP_STREAM_H_
#define UCP_STREAM_H_

#include <ucp/api/ucp_request.h>

#include <sys/types.h>

BEGIN_C_DECLS

/* Appends to an endpoint's stream. It completes when the buffer is free. */
ucs_status_ptr_t ucp_stream_send_nbx(ucp_ep_h ep, const void *buffer, size_t count,
                                     const ucp_request_param_t *param);

typedef enum {
    UCP_STREAM_RECV_FLAG_WAITALL = UCS_BIT(0) /* Complete only when the buffer is full. */
} ucp_stream_recv_flags_t;

/*
 * Receives the next bytes, and completes as soon as it has some whole elements. If it returns NULL,
 * *length is their size in bytes. param->flags takes ucp_stream_recv_flags_t.
 */
ucs_status_ptr_t ucp_stream_recv_nbx(ucp_ep_h ep, void *buffer, size_t count, size_t *length,
                                     const ucp_request_param_t *param);

/* Like ucp_request_check_status, and stores the bytes received once the receive has ended. */
ucs_status_t ucp_stream_recv_request_test(void *request, size_t *length_p);

/* Lends the next *length bytes that have arrived, without a copy. NULL if none, or an error. */
ucs_status_ptr_t ucp_stream_recv_data_nb(ucp_ep_h ep, size_t *length);

/* Gives back what ucp_stream_recv_data_nb lent. */
void ucp_stream_data_release(ucp_ep_h ep, void *data);

typedef struct ucp_stream_poll_ep {
    ucp_ep_h ep;
    void *user_data; /* The endpoint's. */
    unsigned flags;  /* Reserved. */
    uint8_t reserved[16];
} ucp_stream_poll_ep_t;

/*
 * Stores up to `max_eps` endpoints that have bytes waiting, and returns how many, or a negative
 * status. Each is reported again only when more arrive. It makes no progress. `flags` is zero.
 */
ssize_t ucp_stream_worker_poll(ucp_worker_h worker, ucp_stream_poll_ep_t *poll_eps, size_t max_eps,
                               unsigned flags);

END_C_DECLS

#endif
