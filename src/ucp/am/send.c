/* The calls that send an active message. */
#include <ucp/proto/send.h>

static ucs_status_t ucp_am_check(unsigned id, size_t header_length, uint32_t flags)
{
    if (id > UINT16_MAX) {
        ucs_error("active message id %u is too large; use one up to %u", id, UINT16_MAX);
    } else if (header_length > UCP_AM_HEADER_MAX) {
        ucs_error("an active message's header of %zu bytes is too long; keep it to %d",
                  header_length, UCP_AM_HEADER_MAX);
    } else if ((flags & UCP_AM_SEND_FLAG_EAGER) && (flags & UCP_AM_SEND_FLAG_RNDV)) {
        ucs_error("an active message cannot be both eager and rendezvous; drop one of the flags");
    } else {
        return UCS_OK;
    }
    return UCS_ERR_INVALID_PARAM;
}

ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h ep, unsigned id, const void *header, size_t header_length,
                                 const void *buffer, size_t count, const ucp_request_param_t *param)
{
    uint32_t flags = ucp_param_flags(param);
    ucs_status_ptr_t result;

    ucs_status_t status = ucp_am_check(id, header_length, flags);
    if (ucs_unlikely(status != UCS_OK)) {
        return ucp_request_none(ep->worker, status, param);
    }

    uint64_t word =
        ucp_am_word(id, header_length, flags & UCP_AM_SEND_FLAG_REPLY ? ep->remote_id : 0);
    if (header_length != 0 || (flags & UCP_AM_SEND_FLAG_RNDV) ||
        !ucp_send_inline(ep, UCP_ID_AM, word, buffer, count, param, &result)) {
        ucp_message_t message = {
            .kind = UCP_ID_AM,
            .flags = (flags & UCP_AM_SEND_FLAG_EAGER ? UCP_SEND_EAGER : 0) |
                     (flags & UCP_AM_SEND_FLAG_RNDV ? UCP_SEND_RNDV : 0) |
                     (flags & UCP_AM_SEND_FLAG_COPY_HEADER ? UCP_SEND_COPY_HEADER : 0),
            .word = word,
            .header = header,
            .header_length = header_length};
        result = ucp_send(ep, &message, buffer, count, param);
    }
    return result;
}

ucs_status_ptr_t ucp_am_send_nb(ucp_ep_h ep, uint16_t id, const void *buffer, size_t count,
                                ucp_datatype_t datatype, ucp_send_callback_t cb, unsigned flags)
{
    ucp_request_param_t param;
    ucp_param_old(&param, datatype, UCP_OLD_CALLBACK(cb), UCP_OP_ATTR_FIELD_FLAGS);
    param.flags = (flags & UCP_AM_SEND_FLAG_REPLY) | UCP_AM_SEND_FLAG_EAGER;
    return ucp_am_send_nbx(ep, id, NULL, 0, buffer, count, &param);
}
