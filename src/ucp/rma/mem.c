/* Mapping and unmapping memory, and the table in which workers find it. */
#include <ucp/rma/rma.h>

#include <ucs/sys/host.h>
#include <ucs/sys/memcheck.h>
#include <ucs/sys/shmem.h>
#include <ucs/sys/string.h>

#include <stdlib.h>

enum {
    UCP_MEM_PLACE_BITS = 24,
    UCP_MEM_FIRST_BITS = 3, /* The first chunk has 8 places, and each other twice the last. */
    UCP_MEM_CHUNKS = UCP_MEM_PLACE_BITS - UCP_MEM_FIRST_BITS
};

typedef struct ucp_mem_table {
    _Atomic(ucp_mem_t *) chunks[UCP_MEM_CHUNKS];
    unsigned chunk_count;
    ucp_mem_t *free;
} ucp_mem_table_t;

/* A chunk's first place, which is also how many it has. */
static uint32_t ucp_mem_chunk_size(unsigned chunk)
{
    return UINT32_C(1) << (UCP_MEM_FIRST_BITS + chunk);
}

/* The place that an id names, whatever is there now, or NULL. */
static ucp_mem_t *ucp_mem_place(ucp_context_t *context, uint64_t id)
{
    ucp_mem_table_t *table = atomic_load(&context->mappings);
    uint32_t place = id & UCS_MASK(UCP_MEM_PLACE_BITS);

    if (ucs_unlikely(table == NULL || place < ucp_mem_chunk_size(0))) {
        return NULL;
    }
    unsigned chunk = 31 - __builtin_clz(place) - UCP_MEM_FIRST_BITS;
    ucp_mem_t *mem = atomic_load(&table->chunks[chunk]);
    return ucs_likely(mem != NULL) ? mem + (place - ucp_mem_chunk_size(chunk)) : NULL;
}

/* Follows a pin. Unmapping stores the id and then loads the pins, so one of us sees the other. */
static bool ucp_mem_allows(const ucp_mem_t *mem, uint64_t id, uint64_t address, uint64_t length,
                           unsigned rights)
{
    return atomic_load(&mem->id) == id && ucp_range_allows(&mem->range, address, length, rights);
}

ucp_mem_t *ucp_mem_pin(ucp_context_t *context, uint64_t id, uint64_t address, uint64_t length,
                       unsigned rights)
{
    ucp_mem_t *mem = ucp_mem_place(context, id);

    if (ucs_unlikely(mem == NULL)) {
        return NULL;
    }
    atomic_fetch_add(&mem->pins, 1);
    if (ucs_likely(ucp_mem_allows(mem, id, address, length, rights))) {
        return mem;
    }
    ucp_mem_unpin(mem);
    return NULL;
}

ucp_mem_t *ucp_mem_enter(ucp_worker_t *worker, uint64_t id, uint64_t address, uint64_t length,
                         unsigned rights)
{
    ucp_mem_t *mem = ucp_mem_place(worker->context, id);

    if (ucs_unlikely(mem == NULL || (worker->rma == NULL && ucp_rma_worker(worker) == NULL))) {
        return NULL;
    }
    ucs_assert(worker->rma->entered == NULL);
    atomic_store(&worker->rma->entered, mem);
    if (ucs_likely(ucp_mem_allows(mem, id, address, length, rights))) {
        return mem;
    }
    ucp_mem_leave(worker);
    return NULL;
}

static bool ucp_mem_is_in_use(ucp_mem_t *mem)
{
    bool found = atomic_load(&mem->pins) != 0;
    ucp_rma_worker_t *rma;

    ucs_mutex_lock(&mem->context->lock);
    ucs_list_for_each (rma, &mem->context->rma_workers, link) {
        found |= atomic_load(&rma->entered) == mem;
    }
    ucs_mutex_unlock(&mem->context->lock);
    return found;
}

static ucs_status_t ucp_mem_table_grow(ucp_context_t *context)
{
    ucp_mem_table_t *table = context->mappings;

    if (table == NULL) {
        table = calloc(1, sizeof(*table));
        if (table == NULL) {
            return ucp_no_memory("a mapping");
        }
        context->mappings = table;
    }

    uint32_t size = ucp_mem_chunk_size(table->chunk_count);
    ucp_mem_t *chunk = table->chunk_count < UCP_MEM_CHUNKS ? calloc(size, sizeof(*chunk)) : NULL;
    if (chunk == NULL) {
        return ucp_no_memory("a mapping");
    }
    for (uint32_t i = size; i-- > 0;) {
        chunk[i].place = size + i;
        chunk[i].context = context;
        chunk[i].next_free = table->free;
        table->free = &chunk[i];
    }
    table->chunks[table->chunk_count++] = chunk;
    return UCS_OK;
}

static ucs_status_t ucp_mem_take_place(ucp_context_t *context, ucp_mem_t **mem_p)
{
    ucs_mutex_lock(&context->lock);
    ucp_mem_table_t *table = context->mappings;
    ucs_status_t status =
        table != NULL && table->free != NULL ? UCS_OK : ucp_mem_table_grow(context);
    if (status == UCS_OK) {
        table = context->mappings;
        *mem_p = table->free;
        table->free = table->free->next_free;
    }
    ucs_mutex_unlock(&context->lock);
    return status;
}

static void *ucp_mem_address(const ucp_mem_t *mem)
{
    return (void *)(uintptr_t)mem->range.address;
}

/* Undoes all that was done for a place that no worker can pin, and frees it. */
static void ucp_mem_release(ucp_mem_t *mem)
{
    ucp_context_t *context = mem->context;
    const ucp_transport_t *allocator = mem->allocator;

    for (unsigned i = 0; i < context->transport_count; i++) {
        const ucp_transport_t *transport = &context->transports[i];
        if (mem->memhs[i] != NULL && transport != allocator) {
            transport->tl->mem_dereg(transport->md, mem->memhs[i]);
        }
    }
    if (allocator != NULL) {
        allocator->tl->mem_free(allocator->md, ucp_mem_registration(mem, allocator->md));
    } else if (mem->is_allocated && mem->memory_type != UCS_MEMORY_TYPE_HOST) {
        context->gpu->mem_free(ucp_mem_address(mem));
    } else if (mem->is_allocated) {
        ucs_pages_free(ucp_mem_address(mem), mem->range.length);
    }
    ucp_rkey_destroy(mem->import);
    memset(mem->memhs, 0, sizeof(mem->memhs));
    mem->allocator = NULL;
    mem->is_allocated = false;
    mem->import = NULL;

    ucs_mutex_lock(&context->lock);
    ucp_mem_table_t *table = context->mappings;
    mem->next_free = table->free;
    table->free = mem;
    ucs_mutex_unlock(&context->lock);
}

uct_mem_h ucp_mem_registration(const ucp_mem_t *mem, uct_md_h md)
{
    for (unsigned i = 0; i < mem->context->transport_count; i++) {
        if (mem->context->transports[i].md == md) {
            return mem->memhs[i];
        }
    }
    return NULL;
}

/* From a transport whose peers can map it, or else as pages that only this process has. */
static ucs_status_t ucp_mem_allocate_host(ucp_mem_t *mem, void **address_p)
{
    ucs_status_t status = UCS_ERR_UNSUPPORTED;

    for (unsigned i = 0; i < mem->context->transport_count && status != UCS_OK; i++) {
        const ucp_transport_t *transport = &mem->context->transports[i];
        if (transport->selected && transport->tl->mem_alloc != NULL) {
            status = transport->tl->mem_alloc(transport->md, mem->range.length,
                                              UCT_MD_MEM_ACCESS_ALL, address_p, &mem->memhs[i]);
            mem->allocator = status == UCS_OK ? transport : NULL;
        }
    }
    return status == UCS_OK ? UCS_OK : ucs_pages_alloc(mem->range.length, address_p);
}

static ucs_status_t ucp_mem_allocate(ucp_mem_t *mem, void *address)
{
    ucs_status_t status =
        mem->memory_type == UCS_MEMORY_TYPE_HOST
            ? ucp_mem_allocate_host(mem, &address)
            : mem->context->gpu->mem_alloc(mem->memory_type, mem->range.length, &address);

    mem->is_allocated = status == UCS_OK;
    mem->range.address = (uintptr_t)address;
    return status;
}

/* A transport that refuses the memory still reaches it by messages. */
static void ucp_mem_register(ucp_mem_t *mem, unsigned prot)
{
    unsigned flags = UCT_MD_MEM_FLAG_HIDE_ERRORS | UCT_MD_MEM_ACCESS_LOCAL_READ |
                     ucp_memtype_flags(mem->memory_type);

    flags |= prot & UCP_MEM_MAP_PROT_LOCAL_WRITE ? UCT_MD_MEM_ACCESS_LOCAL_WRITE : 0;
    flags |= prot & UCP_MEM_MAP_PROT_REMOTE_READ ? UCT_MD_MEM_ACCESS_REMOTE_GET : 0;
    flags |= prot & UCP_MEM_MAP_PROT_REMOTE_WRITE
                 ? UCT_MD_MEM_ACCESS_REMOTE_PUT | UCT_MD_MEM_ACCESS_REMOTE_ATOMIC
                 : 0;
    for (unsigned i = 0; i < mem->context->transport_count; i++) {
        const ucp_transport_t *transport = &mem->context->transports[i];
        /* A lease tells only that the memory is still mapped, whatever its type. */
        if (!transport->selected || transport->tl->mem_reg == NULL || mem->memhs[i] != NULL ||
            (transport->tl->key_lease == NULL &&
             !ucp_memtype_suits(mem->context, mem->memory_type, transport->tl))) {
            continue;
        }
        ucs_status_t status = transport->tl->mem_reg(transport->md, ucp_mem_address(mem),
                                                     mem->range.length, flags, &mem->memhs[i]);
        if (status != UCS_OK) {
            mem->memhs[i] = NULL;
            ucs_diag("%s cannot register the memory at %p (%s), so its peers will need this "
                     "process's progress to reach it",
                     transport->tl->name, ucp_mem_address(mem), ucs_status_string(status));
        }
    }
}

/* Fills in the fields that were not given. */
static ucp_mem_map_params_t ucp_mem_map_params(const ucp_mem_map_params_t *given)
{
    uint64_t fields = given->field_mask;

    return (ucp_mem_map_params_t){
        .field_mask = fields,
        .address = fields & UCP_MEM_MAP_PARAM_FIELD_ADDRESS ? given->address : NULL,
        .length = fields & UCP_MEM_MAP_PARAM_FIELD_LENGTH ? given->length : 0,
        .flags = fields & UCP_MEM_MAP_PARAM_FIELD_FLAGS ? given->flags : 0,
        .prot = fields & UCP_MEM_MAP_PARAM_FIELD_PROT ? given->prot : ~0u,
        .memory_type = fields & UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE ? given->memory_type
                                                                    : UCS_MEMORY_TYPE_UNKNOWN,
        .exported_memh_buffer = fields & UCP_MEM_MAP_PARAM_FIELD_EXPORTED_MEMH_BUFFER
                                    ? given->exported_memh_buffer
                                    : NULL};
}

static const char *ucp_mem_map_problem(const ucp_mem_map_params_t *params)
{
    uintptr_t address = (uintptr_t)params->address;
    bool allocate = params->flags & UCP_MEM_MAP_ALLOCATE;

    if (params->exported_memh_buffer != NULL) {
        return allocate ? "was asked both to import and to allocate; choose one" : NULL;
    }
    if (!(params->field_mask & UCP_MEM_MAP_PARAM_FIELD_LENGTH)) {
        return "was given no length; set UCP_MEM_MAP_PARAM_FIELD_LENGTH";
    }
    if ((params->flags & UCP_MEM_MAP_FIXED) &&
        (!allocate || address == 0 || address % ucs_page_size() != 0)) {
        return "was given UCP_MEM_MAP_FIXED, which needs UCP_MEM_MAP_ALLOCATE and a page-aligned "
               "address";
    }
    if (!allocate && address == 0 && params->length != 0) {
        return "was given no address; give one, or UCP_MEM_MAP_ALLOCATE";
    }
    return address + params->length < address
               ? "was given a range that passes the end of memory; check its length"
               : NULL;
}

/* Memory that exists is what it is. What is to be allocated is the host's unless they say. */
static ucs_status_t ucp_mem_settle_type(const ucp_context_t *context, ucp_mem_map_params_t *params)
{
    ucs_memory_type_t claimed = params->memory_type;
    bool allocate = params->flags & UCP_MEM_MAP_ALLOCATE;
    bool exists = !allocate && params->length != 0 && params->exported_memh_buffer == NULL;

    ucs_status_t status =
        ucp_memtype_find(context, NULL, exists ? params->address : NULL, &params->memory_type);
    if (status != UCS_OK || !allocate || params->length == 0 ||
        ucp_memory_is_host(context, claimed)) {
        return status;
    }
    params->memory_type = claimed;
    if (params->flags & UCP_MEM_MAP_FIXED) {
        ucs_error("a GPU chooses where its memory is; leave UCP_MEM_MAP_FIXED out");
        return UCS_ERR_UNSUPPORTED;
    }
    return UCS_OK;
}

ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t *params,
                         ucp_mem_h *memh_p)
{
    ucp_mem_map_params_t wish = ucp_mem_map_params(params);
    const char *problem = ucp_mem_map_problem(&wish);
    ucp_mem_t *mem;
    uint64_t id;

    if (problem != NULL) {
        ucs_error("ucp_mem_map %s", problem);
        return UCS_ERR_INVALID_PARAM;
    }
    /* The rest of an id is random, so that no key can be worked out from another. */
    ucs_status_t status = ucp_mem_settle_type(context, &wish);
    if (status != UCS_OK || (status = ucs_random_id(&id)) != UCS_OK ||
        (status = ucp_mem_take_place(context, &mem)) != UCS_OK) {
        return status;
    }

    mem->memory_type = wish.memory_type;
    mem->range =
        (ucp_range_t){.address = (uintptr_t)wish.address,
                      .length = wish.length,
                      .rights = (wish.prot & UCP_MEM_MAP_PROT_REMOTE_READ ? UCP_RIGHT_READ : 0) |
                                (wish.prot & UCP_MEM_MAP_PROT_REMOTE_WRITE ? UCP_RIGHT_WRITE : 0)};
    if (wish.exported_memh_buffer != NULL) {
        status = ucp_rkey_import(mem, wish.exported_memh_buffer);
    } else if ((wish.flags & UCP_MEM_MAP_ALLOCATE) && wish.length != 0) {
        status = ucp_mem_allocate(mem, wish.flags & UCP_MEM_MAP_FIXED ? wish.address : NULL);
    }
    if (status != UCS_OK) {
        ucp_mem_release(mem);
        return status;
    }
    if (mem->range.length != 0) {
        ucp_mem_register(mem, wish.prot);
    }
    if ((mem->range.rights & UCP_RIGHT_WRITE) && wish.exported_memh_buffer == NULL &&
        mem->memory_type == UCS_MEMORY_TYPE_HOST) {
        ucs_memcheck_written(ucp_mem_address(mem), mem->range.length); /* As peers may, unseen. */
    }
    atomic_store(&mem->id, id << UCP_MEM_PLACE_BITS | mem->place);
    *memh_p = mem;
    return UCS_OK;
}

ucs_status_t ucp_mem_unmap(ucp_context_h context, ucp_mem_h mem)
{
    if (mem == NULL || mem->context != context || atomic_exchange(&mem->id, 0) == 0) {
        ucs_error(
            "the handle is not a mapping of this context; unmap each once, where it was made");
        return UCS_ERR_INVALID_PARAM;
    }
    while (ucp_mem_is_in_use(mem)) {
        ucp_target_revoke(mem);
        ucs_thread_yield();
    }
    ucp_mem_release(mem);
    return UCS_OK;
}

void ucp_mem_cleanup(ucp_context_t *context)
{
    ucp_mem_table_t *table = context->mappings;

    for (unsigned chunk = 0; table != NULL && chunk < table->chunk_count; chunk++) {
        ucp_mem_t *places = table->chunks[chunk];
        for (uint32_t i = 0; i < ucp_mem_chunk_size(chunk); i++) {
            if (places[i].id != 0) {
                ucp_mem_release(&places[i]);
            }
        }
        free(places);
    }
    free(table);
}

ucs_status_t ucp_mem_query(ucp_mem_h mem, ucp_mem_attr_t *attr)
{
    if (attr->field_mask & UCP_MEM_ATTR_FIELD_ADDRESS) {
        attr->address = mem->range.length != 0 ? ucp_mem_address(mem) : NULL;
    }
    if (attr->field_mask & UCP_MEM_ATTR_FIELD_LENGTH) {
        attr->length = mem->range.length;
    }
    if (attr->field_mask & UCP_MEM_ATTR_FIELD_MEM_TYPE) {
        attr->mem_type = mem->memory_type;
    }
    return UCS_OK;
}

ucs_status_t ucp_mem_advise(UCS_V_UNUSED ucp_context_h context, ucp_mem_h mem,
                            ucp_mem_advise_params_t *params)
{
    uint64_t fields = UCP_MEM_ADVISE_PARAM_FIELD_ADDRESS | UCP_MEM_ADVISE_PARAM_FIELD_LENGTH |
                      UCP_MEM_ADVISE_PARAM_FIELD_ADVICE;

    if (!ucs_test_all_flags(params->field_mask, fields) ||
        (unsigned)params->advice > UCP_MADV_WILLNEED ||
        !ucp_range_holds(&mem->range, (uintptr_t)params->address, params->length)) {
        ucs_error("ucp_mem_advise needs a UCP_MADV_ value and a range inside the mapping; set all "
                  "three fields");
        return UCS_ERR_INVALID_PARAM;
    }
    /* Adapters have pinned the pages already, and other paths bring them in as they go. */
    return UCS_OK;
}

void ucp_mem_print_info(const char *mem_spec, ucp_context_h context, FILE *stream)
{
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                 UCP_MEM_MAP_PARAM_FIELD_FLAGS |
                                                 UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
                                   .flags = UCP_MEM_MAP_ALLOCATE};
    const char *type = strchr(mem_spec, ',');
    char size[32];
    ucp_mem_t *mem = NULL;

    snprintf(size, sizeof(size), "%.*s", (int)strcspn(mem_spec, ","), mem_spec);
    while (type != NULL && params.memory_type < UCS_MEMORY_TYPE_LAST &&
           strcmp(type + 1, ucs_memory_type_names[params.memory_type]) != 0) {
        params.memory_type++;
    }
    if (ucs_str_to_memunits(size, &params.length) != UCS_OK ||
        params.memory_type == UCS_MEMORY_TYPE_LAST) {
        fprintf(stream, "<'%s' is not a size and a type of memory, such as 4m or 4m,host>\n",
                mem_spec);
        return;
    }
    if (ucp_mem_map(context, &params, &mem) != UCS_OK || mem == NULL) {
        fprintf(stream, "<cannot allocate %s>\n", size);
        return;
    }
    fprintf(stream, "#\n# UCP memory allocation\n#\n#  allocated %s at address %p with %s\n",
            ucs_memunits_to_str(params.length, size, sizeof(size)), ucp_mem_address(mem),
            mem->allocator != NULL                     ? mem->allocator->tl->name
            : mem->memory_type != UCS_MEMORY_TYPE_HOST ? context->gpu->name
                                                       : "private pages");
    fprintf(stream, "#  registered on:");
    for (unsigned i = 0; i < context->transport_count; i++) {
        if (mem->memhs[i] != NULL) {
            fprintf(stream, " %s", context->transports[i].tl->name);
        }
    }
    fprintf(stream, "\n#  packed key: %zu bytes\n#\n", ucp_rkey_packed_length(mem));
    ucp_mem_unmap(context, mem);
}
