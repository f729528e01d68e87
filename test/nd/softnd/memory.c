/* softnd's memory regions and windows, and the checks of tokens, bounds and rights. */
#include "softnd.h"

enum {
    SOFT_GRANTS = 1 << 16,
    /* Keeps the two tokens of a region apart, so that neither works in the other's place. */
    SOFT_LOCAL_BIT = 1 << 30
};

/* A region or a window. */
typedef struct soft_grant {
    soft_object_t object;
    UINT32 token; /* Zero while it grants nothing. */
    uintptr_t start;
    size_t length;
    ULONG rights;
    ULONG windows;             /* Of a region: how many are bound to it. */
    struct soft_grant *region; /* Of a window. */
    const soft_qp_t *qp;
} soft_grant_t;

static soft_grant_t *soft_grants[SOFT_GRANTS];

static bool soft_grant(soft_grant_t *grant, const void *buffer, size_t length, ULONG rights)
{
    static UINT32 serial;
    for (unsigned tries = 0; tries < SOFT_GRANTS; tries++) {
        serial = serial % (SOFT_LOCAL_BIT - 1) + 1;
        if (soft_grants[serial % SOFT_GRANTS] == NULL) {
            soft_grants[serial % SOFT_GRANTS] = grant;
            grant->token = serial;
            grant->start = (uintptr_t)buffer;
            grant->length = length;
            grant->rights = rights;
            return true;
        }
    }
    return false;
}

static void soft_revoke(soft_grant_t *grant)
{
    if (grant->token != 0) {
        soft_grants[grant->token % SOFT_GRANTS] = NULL;
        grant->token = 0;
    }
    if (grant->region != NULL) {
        grant->region->windows--;
        soft_put(&grant->region->object);
        grant->region = NULL;
    }
}

static bool soft_allows(const soft_qp_t *qp, UINT32 token, uint64_t start, size_t length,
                        ULONG rights)
{
    const soft_grant_t *grant = soft_grants[token % SOFT_GRANTS];
    return grant != NULL && grant->token == token && grant->object.adapter == qp->object.adapter &&
           (grant->region == NULL || grant->qp == qp) && (grant->rights & rights) == rights &&
           start >= grant->start && length <= grant->length &&
           start - grant->start <= grant->length - length;
}

bool soft_allows_local(const soft_qp_t *qp, const soft_work_t *work)
{
    ULONG rights = 0;
    if (work->type == ND_REQUEST_RECEIVE || work->type == ND_REQUEST_READ) {
        rights = ND_MR_FLAG_ALLOW_LOCAL_WRITE;
    }
    if (work->type == ND_REQUEST_READ && soft_settings.documents) {
        rights |= ND_MR_FLAG_RDMA_READ_SINK;
    }
    for (ULONG i = 0; i < work->count && !(work->flags & ND_OP_FLAG_INLINE); i++) {
        const nd_sge_t *sge = &work->sge[i];
        if (!soft_allows(qp, sge->MemoryRegionToken ^ SOFT_LOCAL_BIT, (uintptr_t)sge->Buffer,
                         sge->BufferLength, rights)) {
            return false;
        }
    }
    return true;
}

bool soft_allows_remote(const soft_qp_t *qp, const soft_slot_t *slot)
{
    return soft_allows(qp, ntohl(slot->token), slot->address, slot->total,
                       slot->type == ND_REQUEST_READ ? ND_MR_FLAG_ALLOW_REMOTE_READ
                                                     : ND_MR_FLAG_ALLOW_REMOTE_WRITE);
}

/* Whether a driver could lock these pages. */
static bool soft_is_mapped(const char *buffer, size_t length, bool writable)
{
    DWORD wanted = PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE |
                   PAGE_EXECUTE_WRITECOPY | (writable ? 0 : PAGE_READONLY | PAGE_EXECUTE_READ);
    MEMORY_BASIC_INFORMATION pages;
    for (size_t checked = 0; checked < length;
         checked = (size_t)((char *)pages.BaseAddress + pages.RegionSize - buffer)) {
        if (VirtualQuery(buffer + checked, &pages, sizeof(pages)) == 0 ||
            pages.State != MEM_COMMIT || !(pages.Protect & wanted)) {
            return false;
        }
    }
    return true;
}

static HRESULT WINAPI soft_register(nd_mr_t *self, const void *buffer, SIZE_T length, ULONG flags,
                                    OVERLAPPED *ov)
{
    SOFT_LOCKED;
    soft_grant_t *region = (soft_grant_t *)self;
    if (region->object.adapter->removed) {
        return ND_DEVICE_REMOVED;
    }
    if (region->token != 0) {
        return ND_INVALID_DEVICE_STATE;
    }
    if (length == 0 && !soft_settings.documents) {
        return buffer == NULL ? ND_INVALID_PARAMETER : ND_INVALID_BUFFER_SIZE;
    }
    if (length > soft_settings.registration) {
        return ND_INVALID_PARAMETER;
    }
    if (length == 0 || !soft_is_mapped(buffer, length, flags & ND_MR_FLAG_ALLOW_LOCAL_WRITE)) {
        return ND_ACCESS_VIOLATION;
    }
    if (soft_fault(&soft_settings.fail_register) || !soft_grant(region, buffer, length, flags)) {
        return ND_INSUFFICIENT_RESOURCES;
    }
    return soft_succeed(&region->object, ov);
}

static HRESULT WINAPI soft_deregister(nd_mr_t *self, OVERLAPPED *ov)
{
    SOFT_LOCKED;
    soft_grant_t *region = (soft_grant_t *)self;
    if (region->token == 0) {
        return ND_INVALID_DEVICE_STATE;
    }
    if (region->windows != 0) {
        return ND_DEVICE_BUSY;
    }
    soft_revoke(region);
    return soft_succeed(&region->object, ov);
}

static UINT32 WINAPI soft_local_token(nd_mr_t *self)
{
    return ((soft_grant_t *)self)->token ^ SOFT_LOCAL_BIT;
}

static UINT32 WINAPI soft_region_token(nd_mr_t *self)
{
    return htonl(((soft_grant_t *)self)->token);
}

static UINT32 WINAPI soft_window_token(nd_mw_t *self)
{
    return htonl(((soft_grant_t *)self)->token);
}

static void soft_grant_destroy(soft_object_t *object)
{
    soft_grant_t *grant = (soft_grant_t *)object;
    /* A region that was not deregistered keeps its pages locked: DllCanUnloadNow shows the leak. */
    soft_live += grant->token != 0 && grant->region == NULL;
    soft_revoke(grant);
}

HRESULT soft_window_bind(soft_qp_t *qp, nd_mr_t *mr, nd_mw_t *mw, const void *buffer, SIZE_T length,
                         ULONG flags)
{
    soft_grant_t *region = (soft_grant_t *)mr;
    soft_grant_t *window = (soft_grant_t *)mw;
    ULONG rights = (flags & ND_OP_FLAG_ALLOW_READ ? ND_MR_FLAG_ALLOW_REMOTE_READ : 0) |
                   (flags & ND_OP_FLAG_ALLOW_WRITE ? ND_MR_FLAG_ALLOW_REMOTE_WRITE : 0);
    if (!soft_is(mr, &ND_IID_MR, qp->object.adapter) ||
        !soft_is(mw, &ND_IID_MW, qp->object.adapter) || window->token != 0 ||
        (rights == 0 && soft_settings.documents)) {
        return ND_INVALID_DEVICE_REQUEST;
    }
    if (!soft_allows(qp, region->token, (uintptr_t)buffer, length,
                     rights & ND_MR_FLAG_ALLOW_LOCAL_WRITE)) {
        return ND_ACCESS_VIOLATION;
    }
    if (!soft_grant(window, buffer, length, rights)) {
        return ND_INSUFFICIENT_RESOURCES;
    }
    window->qp = qp;
    window->region = region;
    region->windows++;
    region->object.references++;
    return ND_SUCCESS;
}

HRESULT soft_window_invalidate(const soft_qp_t *qp, nd_mw_t *mw)
{
    soft_grant_t *window = (soft_grant_t *)mw;
    if (!soft_is(mw, &ND_IID_MW, qp->object.adapter) || window->token == 0 || window->qp != qp) {
        return ND_INVALID_DEVICE_REQUEST;
    }
    soft_revoke(window);
    return ND_SUCCESS;
}

HRESULT WINAPI soft_create_mr(nd_adapter_t *self, const GUID *iid, HANDLE file, nd_mr_t **out)
{
    static const nd_mr_ops_t ops = {.overlapped = SOFT_OVERLAPPED_OPS,
                                    .Register = soft_register,
                                    .Deregister = soft_deregister,
                                    .GetLocalToken = soft_local_token,
                                    .GetRemoteToken = soft_region_token};
    static const soft_class_t class = {.ops = &ops,
                                       .iid = &ND_IID_MR,
                                       .size = sizeof(soft_grant_t),
                                       .overlapped = true,
                                       .destroy = soft_grant_destroy};
    SOFT_LOCKED;
    return soft_create(&class, self, iid, file, out);
}

HRESULT WINAPI soft_create_mw(nd_adapter_t *self, const GUID *iid, nd_mw_t **out)
{
    static const nd_mw_ops_t ops = {.unknown = SOFT_UNKNOWN_OPS,
                                    .GetRemoteToken = soft_window_token};
    static const soft_class_t class = {.ops = &ops,
                                       .iid = &ND_IID_MW,
                                       .size = sizeof(soft_grant_t),
                                       .destroy = soft_grant_destroy};
    SOFT_LOCKED;
    return soft_create(&class, self, iid, NULL, out);
}
