/*
 * Tagged messages, with UCP_FEATURE_TAG. Part of <ucp/api/ucp.h>.
 *
 * A message matches a receive when their tags agree in the bits of the receive's mask. It goes to
 * the earliest such receive, and one endpoint's messages are matched in the order they were sent.
 */
#ifndef UCP_TAG_H_
#define UCP_TAG_H_

#include <ucp/api/ucp_request.h>

BEGIN_C_DECLS

struct ucp_tag_recv_info {
    ucp_tag_t sender_tag;
    size_t length; /* The message's, in bytes. */
};

/*
 * Sends a message. It completes when the buffer is free and the message will arrive with no further
 * call, which for a long one may be only after it is matched.
 */
ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t *param);

/* The same, but it completes only after the message is matched, and so never at once. */
ucs_status_ptr_t ucp_tag_send_sync_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                       const ucp_request_param_t *param);

/*
 * Receives a matching message from any peer. One longer than the buffer is used up, and ends the
 * receive with UCS_ERR_MESSAGE_TRUNCATED. If it returns NULL, see param->recv_info.tag_info.
 */
ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void *buffer, size_t count, ucp_tag_t tag,
                                  ucp_tag_t tag_mask, const ucp_request_param_t *param);

/* Like ucp_request_check_status, and fills in `info` once the receive has ended. */
ucs_status_t ucp_tag_recv_request_test(void *request, ucp_tag_recv_info_t *info);

/*
 * Describes the earliest waiting message that matches, or returns NULL. It makes no progress. With
 * `remove`, no receive can match the message any more, and it must go to ucp_tag_msg_recv_nbx.
 */
ucp_tag_message_h ucp_tag_probe_nb(ucp_worker_h worker, ucp_tag_t tag, ucp_tag_t tag_mask,
                                   int remove, ucp_tag_recv_info_t *info);

/* Receives a message that a probe removed, as ucp_tag_recv_nbx would. The handle is used up. */
ucs_status_ptr_t ucp_tag_msg_recv_nbx(ucp_worker_h worker, void *buffer, size_t count,
                                      ucp_tag_message_h message, const ucp_request_param_t *param);

END_C_DECLS

#endif
