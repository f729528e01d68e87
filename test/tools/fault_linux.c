/* Preloaded to break UCP in the way that $FAULT names, which the tools must then report. */
#include <ucp/api/ucp.h>

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static bool is_fault(const char *name)
{
    const char *fault = getenv("FAULT");

    return fault != NULL && strcmp(fault, name) == 0;
}

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t *param)
{
    ucs_status_ptr_t request;

    if (is_fault("lose")) {
        return NULL;
    }
    if (is_fault("flip") && count > 40) {
        ((char *)buffer)[40] ^= 1;
    }
    request = REAL(ucp_tag_send_nbx)(ep, buffer, count, tag, param);
    if (is_fault("early") && UCS_PTR_IS_PTR(request)) {
        ucp_request_free(request);
        return NULL;
    }
    return request;
}

ucs_status_ptr_t ucp_tag_send_sync_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                       const ucp_request_param_t *param)
{
    return (is_fault("unsynchronised") ? REAL(ucp_tag_send_nbx) : REAL(ucp_tag_send_sync_nbx))(
        ep, buffer, count, tag, param);
}

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void *buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t *param)
{
    count += is_fault("overrun");
    count -= is_fault("underrun");
    return REAL(ucp_put_nbx)(ep, buffer, count, remote_addr, rkey, param);
}

ucs_status_ptr_t ucp_atomic_op_nbx(ucp_ep_h ep, ucp_atomic_op_t opcode, const void *buffer,
                                   size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
                                   const ucp_request_param_t *param)
{
    return REAL(ucp_atomic_op_nbx)(ep, is_fault("xor") ? UCP_ATOMIC_OP_XOR : opcode, buffer, count,
                                   remote_addr, rkey, param);
}
