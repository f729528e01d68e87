/* The public calls that register and allocate memory, and that pack and unpack keys to it. */
#include <uct/public/iface.h>

#include <ucs/arch/cpu.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/string.h>

enum {
    UCT_HUGE_PAGE = 2 << 20
};

const char *uct_alloc_method_names[] = {
    [UCT_ALLOC_METHOD_THP] = "thp",   [UCT_ALLOC_METHOD_MD] = "md",
    [UCT_ALLOC_METHOD_HEAP] = "heap", [UCT_ALLOC_METHOD_MMAP] = "mmap",
    [UCT_ALLOC_METHOD_HUGE] = "huge", [UCT_ALLOC_METHOD_LAST] = NULL};

ucs_status_t uct_md_mem_reg(uct_md_h md, void *address, size_t length, unsigned flags,
                            uct_mem_h *memh_p)
{
    uct_domain_t *domain = uct_domain_of(md);

    if (!(uct_domain_flags(domain) & UCT_MD_FLAG_REG)) {
        return UCS_ERR_UNSUPPORTED;
    }
    if (address == NULL || length == 0) {
        ucs_log((flags & UCT_MD_MEM_FLAG_HIDE_ERRORS) ? UCS_LOG_LEVEL_DEBUG : UCS_LOG_LEVEL_ERROR,
                "cannot register %zu bytes at %p: give an address and a length", length, address);
        return UCS_ERR_INVALID_PARAM;
    }
    if (md->tl->mem_reg == NULL) {
        /* The transport reaches any address, but callers take NULL for "not registered". */
        *memh_p = domain;
        return UCS_OK;
    }
    return md->tl->mem_reg(domain->md, address, length, flags, memh_p);
}

ucs_status_t uct_md_mem_dereg(uct_md_h md, uct_mem_h memh)
{
    if (memh == UCT_MEM_HANDLE_NULL) {
        return UCS_ERR_INVALID_PARAM;
    }
    if (md->tl->mem_reg != NULL) {
        md->tl->mem_dereg(uct_domain_of(md)->md, memh);
    }
    return UCS_OK;
}

ucs_status_t uct_md_mem_advise(uct_md_h md UCS_V_UNUSED, uct_mem_h memh, void *addr, size_t length,
                               uct_mem_advice_t advice UCS_V_UNUSED)
{
    return memh == NULL || addr == NULL || length == 0 ? UCS_ERR_INVALID_PARAM : UCS_OK;
}

ucs_status_t uct_md_mem_query(uct_md_h md UCS_V_UNUSED, const void *address UCS_V_UNUSED,
                              size_t length UCS_V_UNUSED, uct_md_mem_attr_t *mem_attr UCS_V_UNUSED)
{
    return UCS_ERR_UNSUPPORTED;
}

ucs_status_t uct_md_detect_memory_type(uct_md_h md UCS_V_UNUSED, const void *addr UCS_V_UNUSED,
                                       size_t length UCS_V_UNUSED,
                                       ucs_memory_type_t *mem_type_p UCS_V_UNUSED)
{
    return UCS_ERR_UNSUPPORTED;
}

static bool alloc_from_domains(const uct_mem_alloc_params_t *params, unsigned flags,
                               uct_allocated_memory_t *mem)
{
    unsigned count = UCT_HAS(params, UCT_MEM_ALLOC_PARAM_FIELD_MDS) ? params->mds.count : 0;

    for (unsigned i = 0; i < count; i++) {
        uct_md_h md = params->mds.mds[i];

        mem->address = (flags & UCT_MD_MEM_FLAG_FIXED) ? params->address : NULL;
        if (md->tl->mem_alloc != NULL &&
            md->tl->mem_alloc(uct_domain_of(md)->md, mem->length, flags, &mem->address,
                              &mem->memh) == UCS_OK) {
            mem->md = md;
            return true;
        }
    }
    return false;
}

static bool alloc_by(uct_alloc_method_t method, size_t length, const uct_mem_alloc_params_t *params,
                     unsigned flags, uct_allocated_memory_t *mem)
{
    size_t unit = method == UCT_ALLOC_METHOD_HEAP ? UCS_CACHE_LINE : ucs_page_size();

    if (method == UCT_ALLOC_METHOD_THP) {
        unit = UCT_HUGE_PAGE;
    }
    *mem = (uct_allocated_memory_t){.length = ucs_align_up(length, unit),
                                    .method = method,
                                    .mem_type = UCS_MEMORY_TYPE_HOST,
                                    .sys_device = UCS_SYS_DEVICE_ID_UNKNOWN};
    if (mem->length < length) {
        return false;
    }
    if (method == UCT_ALLOC_METHOD_MD) {
        return alloc_from_domains(params, flags, mem);
    }
    if (method >= UCT_ALLOC_METHOD_HUGE || (flags & UCT_MD_MEM_FLAG_FIXED) ||
        (method == UCT_ALLOC_METHOD_THP && length < unit / 2)) {
        return false;
    }
    mem->address = ucs_aligned_alloc(unit, mem->length);
    if (mem->address != NULL && method == UCT_ALLOC_METHOD_MMAP) {
        memset(mem->address, 0, mem->length);
    }
    return mem->address != NULL;
}

ucs_status_t uct_mem_alloc(size_t length, const uct_alloc_method_t *methods, unsigned num_methods,
                           const uct_mem_alloc_params_t *params, uct_allocated_memory_t *mem)
{
    const char *name = UCT_HAS(params, UCT_MEM_ALLOC_PARAM_FIELD_NAME) ? params->name : NULL;
    unsigned flags = UCT_HAS(params, UCT_MEM_ALLOC_PARAM_FIELD_FLAGS) ? params->flags : 0;

    if (UCT_HAS(params, UCT_MEM_ALLOC_PARAM_FIELD_MEM_TYPE) &&
        params->mem_type != UCS_MEMORY_TYPE_HOST) {
        return UCS_ERR_UNSUPPORTED;
    }
    if (length == 0 || num_methods == 0) {
        ucs_error("uct_mem_alloc needs a length and at least one method");
        return UCS_ERR_INVALID_PARAM;
    }
    if ((flags & UCT_MD_MEM_FLAG_FIXED) &&
        (!UCT_HAS(params, UCT_MEM_ALLOC_PARAM_FIELD_ADDRESS) || params->address == NULL ||
         (uintptr_t)params->address % ucs_page_size() != 0)) {
        ucs_error("UCT_MD_MEM_FLAG_FIXED needs a page-aligned address");
        return UCS_ERR_INVALID_PARAM;
    }
    for (unsigned i = 0; i < num_methods; i++) {
        if (alloc_by(methods[i], length, params, flags, mem)) {
            return UCS_OK;
        }
    }
    ucs_log((flags & UCT_MD_MEM_FLAG_HIDE_ERRORS) ? UCS_LOG_LEVEL_DEBUG : UCS_LOG_LEVEL_ERROR,
            "cannot allocate %zu bytes for %s by any of the methods given", length,
            name != NULL ? name : "the caller");
    return UCS_ERR_NO_MEMORY;
}

ucs_status_t uct_mem_free(const uct_allocated_memory_t *mem)
{
    if (mem->method == UCT_ALLOC_METHOD_MD) {
        mem->md->tl->mem_free(uct_domain_of(mem->md)->md, mem->memh);
    } else {
        ucs_aligned_free(mem->address);
    }
    return UCS_OK;
}

ucs_status_t uct_iface_mem_alloc(uct_iface_h iface, size_t length, unsigned flags, const char *name,
                                 uct_allocated_memory_t *mem)
{
    static const uct_alloc_method_t methods[] = {UCT_ALLOC_METHOD_MD, UCT_ALLOC_METHOD_THP,
                                                 UCT_ALLOC_METHOD_HEAP};
    uct_md_h md = uct_public_iface(iface)->md;
    uct_mem_alloc_params_t params = {.field_mask = UCT_MEM_ALLOC_PARAM_FIELD_FLAGS |
                                                   UCT_MEM_ALLOC_PARAM_FIELD_MDS |
                                                   UCT_MEM_ALLOC_PARAM_FIELD_NAME,
                                     .flags = flags,
                                     .mds = {&md, 1},
                                     .name = name};
    uint64_t md_flags = uct_domain_flags(uct_domain_of(md));
    /* Heap memory would be out of reach of peers that can only map. */
    unsigned count = (md_flags & UCT_MD_FLAG_ALLOC) ? 1 : ucs_static_array_size(methods);

    ucs_status_t status = uct_mem_alloc(length, methods, count, &params, mem);
    if (status != UCS_OK || mem->method == UCT_ALLOC_METHOD_MD) {
        return status;
    }
    mem->md = md;
    if (md_flags & UCT_MD_FLAG_REG) {
        status = uct_md_mem_reg(md, mem->address, mem->length, flags, &mem->memh);
    }
    if (status != UCS_OK) {
        uct_mem_free(mem);
    }
    return status;
}

void uct_iface_mem_free(const uct_allocated_memory_t *mem)
{
    if (mem->method != UCT_ALLOC_METHOD_MD && mem->memh != UCT_MEM_HANDLE_NULL) {
        uct_md_mem_dereg(mem->md, mem->memh);
    }
    uct_mem_free(mem);
}

ucs_status_t uct_md_mkey_pack(uct_md_h md, uct_mem_h memh, void *rkey_buffer)
{
    if (md->packed_key_length == 0) {
        return UCS_OK;
    }
    if (memh == UCT_MEM_HANDLE_NULL) {
        ucs_error("cannot pack a key to memory that is not registered with %s", md->tl->name);
        return UCS_ERR_INVALID_PARAM;
    }
    md->tl->key_pack(uct_domain_of(md)->md, memh, rkey_buffer);
    return UCS_OK;
}

ucs_status_t uct_rkey_unpack(uct_component_h component, const void *rkey_buffer,
                             uct_rkey_bundle_t *rkey_ob)
{
    const uct_tl_t *tl = uct_component_tl(component);

    *rkey_ob = (uct_rkey_bundle_t){0};
    return tl->key_unpack == NULL ? UCS_OK : tl->key_unpack(rkey_buffer, SIZE_MAX, &rkey_ob->rkey);
}

ucs_status_t uct_rkey_ptr(uct_component_h component, uct_rkey_bundle_t *rkey_ob,
                          uint64_t remote_addr, void **addr_p)
{
    const uct_tl_t *tl = uct_component_tl(component);

    return tl->key_ptr == NULL ? UCS_ERR_UNSUPPORTED
                               : tl->key_ptr(rkey_ob->rkey, remote_addr, addr_p);
}

ucs_status_t uct_rkey_release(uct_component_h component, const uct_rkey_bundle_t *rkey_ob)
{
    const uct_tl_t *tl = uct_component_tl(component);

    if (tl->key_release != NULL) {
        tl->key_release(rkey_ob->rkey);
    }
    return UCS_OK;
}
