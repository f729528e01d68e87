/*
 * Tag matching by an adapter. No interface advertises it, so every call here answers
 * UCS_ERR_UNSUPPORTED: use UCP's tags. Part of <uct/api/uct.h>.
 */
#ifndef UCT_TAG_H_
#define UCT_TAG_H_

#include <uct/api/tl.h>

BEGIN_C_DECLS

enum {
    UCT_TAG_RECV_CB_INLINE_DATA = UCS_BIT(0)
};

/* The callbacks of a posted receive. */
struct uct_tag_context {
    void (*tag_consumed_cb)(uct_tag_context_t *self);
    void (*completed_cb)(uct_tag_context_t *self, uct_tag_t stag, uint64_t imm, size_t length,
                         void *inline_data, ucs_status_t status);
    void (*rndv_cb)(uct_tag_context_t *self, uct_tag_t stag, const void *header,
                    unsigned header_length, ucs_status_t status, unsigned flags);
    char priv[UCT_TAG_PRIV_LEN];
};

/* An inline send. */
UCT_INLINE_API ucs_status_t uct_ep_tag_eager_short(uct_ep_h ep, uct_tag_t tag, const void *data,
                                                   size_t length)
{
    return ep->iface->ops.ep_tag_eager_short(ep, tag, data, length);
}

/* A packed send. */
UCT_INLINE_API ssize_t uct_ep_tag_eager_bcopy(uct_ep_h ep, uct_tag_t tag, uint64_t imm,
                                              uct_pack_callback_t pack_cb, void *arg,
                                              unsigned flags)
{
    return ep->iface->ops.ep_tag_eager_bcopy(ep, tag, imm, pack_cb, arg, flags);
}

/* A zero-copy send. */
UCT_INLINE_API ucs_status_t uct_ep_tag_eager_zcopy(uct_ep_h ep, uct_tag_t tag, uint64_t imm,
                                                   const uct_iov_t *iov, size_t iovcnt,
                                                   unsigned flags, uct_completion_t *comp)
{
    return ep->iface->ops.ep_tag_eager_zcopy(ep, tag, imm, iov, iovcnt, flags, comp);
}

/* A rendezvous carried out by the adapter. */
UCT_INLINE_API ucs_status_ptr_t uct_ep_tag_rndv_zcopy(uct_ep_h ep, uct_tag_t tag,
                                                      const void *header, unsigned header_length,
                                                      const uct_iov_t *iov, size_t iovcnt,
                                                      unsigned flags, uct_completion_t *comp)
{
    return ep->iface->ops.ep_tag_rndv_zcopy(ep, tag, header, header_length, iov, iovcnt, flags,
                                            comp);
}

/* The withdrawal of one. */
UCT_INLINE_API ucs_status_t uct_ep_tag_rndv_cancel(uct_ep_h ep, void *op)
{
    return ep->iface->ops.ep_tag_rndv_cancel(ep, op);
}

/* The announcement of a rendezvous that software carries out. */
UCT_INLINE_API ucs_status_t uct_ep_tag_rndv_request(uct_ep_h ep, uct_tag_t tag, const void *header,
                                                    unsigned header_length, unsigned flags)
{
    return ep->iface->ops.ep_tag_rndv_request(ep, tag, header, header_length, flags);
}

/* A receive. */
UCT_INLINE_API ucs_status_t uct_iface_tag_recv_zcopy(uct_iface_h iface, uct_tag_t tag,
                                                     uct_tag_t tag_mask, const uct_iov_t *iov,
                                                     size_t iovcnt, uct_tag_context_t *ctx)
{
    return iface->ops.iface_tag_recv_zcopy(iface, tag, tag_mask, iov, iovcnt, ctx);
}

/* The withdrawal of one. */
UCT_INLINE_API ucs_status_t uct_iface_tag_recv_cancel(uct_iface_h iface, uct_tag_context_t *ctx,
                                                      int force)
{
    return iface->ops.iface_tag_recv_cancel(iface, ctx, force);
}

END_C_DECLS

#endif
