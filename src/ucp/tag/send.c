/* The calls that send a tagged message. */
#include <ucp/proto/send.h>

static UCS_F_NOINLINE ucs_status_ptr_t ucp_tag_send_general(ucp_ep_h ep, const void *buffer,
                                                            size_t count, ucp_tag_t tag,
                                                            unsigned flags,
                                                            const ucp_request_param_t *param)
{
    ucp_message_t message = {.kind = UCP_ID_TAG, .flags = flags, .word = tag};
    return ucp_send(ep, &message, buffer, count, param);
}

static UCS_F_ALWAYS_INLINE ucs_status_ptr_t ucp_tag_send(ucp_ep_h ep, const void *buffer,
                                                         size_t count, ucp_tag_t tag,
                                                         const ucp_request_param_t *param)
{
    ucs_status_ptr_t result;

    if (!ucp_send_inline(ep, UCP_ID_TAG, tag, buffer, count, param, &result)) {
        unsigned flags = param->op_attr_mask & UCP_OP_ATTR_FLAG_FAST_CMPL ? UCP_SEND_FAST_CMPL : 0;
        result = ucp_tag_send_general(ep, buffer, count, tag, flags, param);
    }
    return result;
}

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t *param)
{
    return ucp_tag_send(ep, buffer, count, tag, param);
}

ucs_status_ptr_t ucp_tag_send_nb(ucp_ep_h ep, const void *buffer, size_t count,
                                 ucp_datatype_t datatype, ucp_tag_t tag, ucp_send_callback_t cb)
{
    ucp_request_param_t param;
    ucp_param_old(&param, datatype, UCP_OLD_CALLBACK(cb), 0);
    return ucp_tag_send(ep, buffer, count, tag, &param);
}

ucs_status_t ucp_tag_send_nbr(ucp_ep_h ep, const void *buffer, size_t count,
                              ucp_datatype_t datatype, ucp_tag_t tag, void *req)
{
    ucp_request_param_t param;
    ucp_param_old(&param, datatype, NULL, UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FLAG_FAST_CMPL);
    param.request = req;

    ucs_status_ptr_t result = ucp_tag_send(ep, buffer, count, tag, &param);
    return UCS_PTR_STATUS(result);
}

ucs_status_ptr_t ucp_tag_send_sync_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                       const ucp_request_param_t *param)
{
    return ucp_tag_send_general(ep, buffer, count, tag, UCP_SEND_SYNC, param);
}

ucs_status_ptr_t ucp_tag_send_sync_nb(ucp_ep_h ep, const void *buffer, size_t count,
                                      ucp_datatype_t datatype, ucp_tag_t tag,
                                      ucp_send_callback_t cb)
{
    ucp_request_param_t param;
    ucp_param_old(&param, datatype, UCP_OLD_CALLBACK(cb), 0);
    return ucp_tag_send_sync_nbx(ep, buffer, count, tag, &param);
}
