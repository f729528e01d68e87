/* Making, querying and destroying a context. */
#include <ucp/worker/worker.h>

#include <ucp/rma/mem.h>
#include <ucs/sys/string.h>

#include <inttypes.h>
#include <stdlib.h>

#define UCP_FEATURES_SUPPORTED (UCP_FEATURE_DEVICE - 1)

void ucp_get_version(unsigned *major_version, unsigned *minor_version, unsigned *release_number)
{
    *major_version = UCP_API_MAJOR;
    *minor_version = UCP_API_MINOR;
    *release_number = UCT_VERNO_PATCH;
}

const char *ucp_get_version_string(void)
{
    return UCT_VERNO_STRING;
}

ucs_status_t ucp_lib_query(ucp_lib_attr_t *attr)
{
    if (attr->field_mask & UCP_LIB_ATTR_FIELD_MAX_THREAD_LEVEL) {
        attr->max_thread_level = UCS_THREAD_MODE_MULTI;
    }
    return UCS_OK;
}

static ucs_status_t ucp_context_check(unsigned major, unsigned minor, const ucp_params_t *params)
{
    if (major != UCP_API_MAJOR) {
        ucs_error("the program was built for UCP %u.%u, but this library has %s; rebuild it", major,
                  minor, UCT_VERNO_STRING);
        return UCS_ERR_UNSUPPORTED;
    }
    if (params == NULL || !(params->field_mask & UCP_PARAM_FIELD_FEATURES) ||
        params->features == 0) {
        ucs_error("ucp_init was given no features; set UCP_PARAM_FIELD_FEATURES and `features`");
        return UCS_ERR_INVALID_PARAM;
    }
    if (params->features & ~(uint64_t)UCP_FEATURES_SUPPORTED) {
        ucs_error("features 0x%" PRIx64 " are for GPU kernels, or unknown; leave them out",
                  params->features & ~(uint64_t)UCP_FEATURES_SUPPORTED);
        return UCS_ERR_UNSUPPORTED;
    }
    return UCS_OK;
}

/* UCS_MEMORY_TYPE_UNKNOWN follows the last type, so each new type has taken over its number. */
static ucs_memory_type_t ucp_unknown_memory_type(unsigned api_minor_version)
{
    return api_minor_version < 16   ? UCS_MEMORY_TYPE_RDMA
           : api_minor_version < 17 ? UCS_MEMORY_TYPE_ZE_HOST
           : api_minor_version < 22 ? UCS_MEMORY_TYPE_GAUDI
                                    : UCS_MEMORY_TYPE_UNKNOWN;
}

/* With no configuration, it takes the environment's. */
static ucs_status_t ucp_context_configure(ucp_context_t *context, const ucp_config_t *config)
{
    ucp_config_t *fresh = NULL;
    ucs_status_t status = config == NULL ? ucp_config_read(NULL, NULL, &fresh) : UCS_OK;

    config = config != NULL ? config : fresh;
    if (status == UCS_OK) {
        status = ucp_config_apply(config, &context->settings, context->transports,
                                  &context->transport_count);
    }
    status = status == UCS_OK ? ucp_memtype_open(context, config) : status;
    ucp_config_release(fresh);
    return status;
}

ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version,
                              const ucp_params_t *params, const ucp_config_t *config,
                              ucp_context_h *context_p)
{
    ucs_status_t status = ucp_context_check(api_major_version, api_minor_version, params);
    if (status != UCS_OK) {
        return status;
    }
    ucp_context_t *context = calloc(1, sizeof(*context));
    if (context == NULL) {
        return ucp_no_memory("a context");
    }

    uint64_t fields = params->field_mask;
    context->features = params->features;
    context->request_size = fields & UCP_PARAM_FIELD_REQUEST_SIZE ? params->request_size : 0;
    context->request_init = fields & UCP_PARAM_FIELD_REQUEST_INIT ? params->request_init : NULL;
    context->request_cleanup =
        fields & UCP_PARAM_FIELD_REQUEST_CLEANUP ? params->request_cleanup : NULL;
    context->estimated_num_eps = fields & UCP_PARAM_FIELD_ESTIMATED_NUM_EPS
                                     ? ucs_max(params->estimated_num_eps, (size_t)1)
                                     : 1;
    context->shared = (fields & UCP_PARAM_FIELD_MT_WORKERS_SHARED) && params->mt_workers_shared;
    context->unknown_memory = ucp_unknown_memory_type(api_minor_version);
    ucs_list_head_init(&context->rma_workers);
    ucp_entity_name(context->name, fields & UCP_PARAM_FIELD_NAME ? params->name : NULL, context);

    status = ucp_context_configure(context, config);
    if (status != UCS_OK) {
        ucp_cleanup(context);
        return status;
    }
    if (context->settings.num_eps != UCS_ULUNITS_AUTO) {
        context->estimated_num_eps = ucs_max(context->settings.num_eps, (size_t)1);
    }
    *context_p = context;
    return UCS_OK;
}

void ucp_cleanup(ucp_context_h context)
{
    ucp_mem_cleanup(context);
    ucp_memtype_close(context);
    for (unsigned i = 0; i < context->transport_count; i++) {
        ucp_transport_close(&context->transports[i]);
    }
    free(context);
}

ucs_status_t ucp_context_query(ucp_context_h context, ucp_context_attr_t *attr)
{
    if (attr->field_mask & UCP_ATTR_FIELD_REQUEST_SIZE) {
        attr->request_size = sizeof(ucp_request_t);
    }
    if (attr->field_mask & UCP_ATTR_FIELD_THREAD_MODE) {
        attr->thread_mode = context->shared ? UCS_THREAD_MODE_MULTI : UCS_THREAD_MODE_SINGLE;
    }
    if (attr->field_mask & UCP_ATTR_FIELD_MEMORY_TYPES) {
        attr->memory_types = ucp_memtype_supported(context);
    }
    if (attr->field_mask & UCP_ATTR_FIELD_NAME) {
        ucs_strncpy_safe(attr->name, context->name, sizeof(attr->name));
    }
    if (attr->field_mask & UCP_ATTR_FIELD_DEVICE_COUNTER_SIZE) {
        attr->device_counter_size = 0;
    }
    return UCS_OK;
}

void ucp_entity_name(char name[UCP_ENTITY_NAME_MAX], const char *given, const void *entity)
{
    if (given != NULL) {
        ucs_strncpy_safe(name, given, UCP_ENTITY_NAME_MAX);
    } else {
        snprintf(name, UCP_ENTITY_NAME_MAX, "%p", entity);
    }
}
