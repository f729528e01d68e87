/* UCP's version, settings and contexts. Part of <ucp/api/ucp.h>. */
#ifndef UCP_CONTEXT_H_
#define UCP_CONTEXT_H_

#include <ucp/api/ucp_def.h>
#include <ucp/api/ucp_version.h>
#include <ucs/type/thread_mode.h>

#include <stdio.h>

BEGIN_C_DECLS

/* Reports the level of UCX's interface, 1.22.0, rather than Weft's own version. */
void ucp_get_version(unsigned *major_version, unsigned *minor_version, unsigned *release_number);

/* The same as a string, which the library owns. */
const char *ucp_get_version_string(void);

enum ucp_lib_attr_field {
    UCP_LIB_ATTR_FIELD_MAX_THREAD_LEVEL = UCS_BIT(0)
};

typedef struct ucp_lib_attr {
    uint64_t field_mask;
    ucs_thread_mode_t max_thread_level;
} ucp_lib_attr_t;

/* Reports what the library can do. It needs no context. */
ucs_status_t ucp_lib_query(ucp_lib_attr_t *attr);

/*
 * Reads the settings from ucx.conf and the environment. With an `env_prefix` of "MPI", MPI_UCX_TLS
 * and UCX_MPI_TLS override UCX_TLS. It and `filename` may be NULL. A bad value gets
 * UCS_ERR_INVALID_PARAM.
 */
ucs_status_t ucp_config_read(const char *env_prefix, const char *filename, ucp_config_t **config_p);

/* Frees settings. A context made from them keeps its own copy. */
void ucp_config_release(ucp_config_t *config);

/*
 * Changes a setting of UCP, of a transport or of the whole library, named without "UCX_". An
 * unknown name or a bad value gets UCS_ERR_INVALID_PARAM.
 */
ucs_status_t ucp_config_modify(ucp_config_t *config, const char *name, const char *value);

/* Prints settings. With UCS_CONFIG_PRINT_CONFIG alone, every line is UCX_NAME=value. */
void ucp_config_print(const ucp_config_t *config, FILE *stream, const char *title,
                      ucs_config_print_flags_t print_flags);

enum ucp_feature {
    UCP_FEATURE_TAG = UCS_BIT(0),
    UCP_FEATURE_RMA = UCS_BIT(1),
    UCP_FEATURE_AMO32 = UCS_BIT(2),
    UCP_FEATURE_AMO64 = UCS_BIT(3),
    UCP_FEATURE_WAKEUP = UCS_BIT(4), /* Sleeping until a worker has work. */
    UCP_FEATURE_STREAM = UCS_BIT(5),
    UCP_FEATURE_AM = UCS_BIT(6),
    UCP_FEATURE_EXPORTED_MEMH = UCS_BIT(7),
    UCP_FEATURE_DEVICE = UCS_BIT(8) /* Calls from GPU kernels. Gets UCS_ERR_UNSUPPORTED. */
};

enum ucp_params_field {
    UCP_PARAM_FIELD_FEATURES = UCS_BIT(0),
    UCP_PARAM_FIELD_REQUEST_SIZE = UCS_BIT(1),
    UCP_PARAM_FIELD_REQUEST_INIT = UCS_BIT(2),
    UCP_PARAM_FIELD_REQUEST_CLEANUP = UCS_BIT(3),
    UCP_PARAM_FIELD_TAG_SENDER_MASK = UCS_BIT(4),
    UCP_PARAM_FIELD_MT_WORKERS_SHARED = UCS_BIT(5),
    UCP_PARAM_FIELD_ESTIMATED_NUM_EPS = UCS_BIT(6),
    UCP_PARAM_FIELD_ESTIMATED_NUM_PPN = UCS_BIT(7),
    UCP_PARAM_FIELD_NAME = UCS_BIT(8),
    UCP_PARAM_FIELD_NODE_LOCAL_ID = UCS_BIT(9)
};

typedef struct ucp_params {
    uint64_t field_mask;
    uint64_t features;   /* enum ucp_feature. Required. */
    size_t request_size; /* Bytes of user area at each request pointer. Never written by Weft. */
    ucp_request_init_callback_t request_init;
    ucp_request_cleanup_callback_t request_cleanup;
    uint64_t tag_sender_mask; /* A hint: the bits of a tag that name its sender. */
    int mt_workers_shared;    /* Whether several threads will use the context. */
    size_t estimated_num_eps; /* A hint. */
    size_t estimated_num_ppn; /* A hint: processes on each host. */
    const char *name;
    size_t node_local_id; /* A hint: this process's number on its host. */
} ucp_params_t;

/* What ucp_init calls, with the version of the headers that the program was built with. */
ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version,
                              const ucp_params_t *params, const ucp_config_t *config,
                              ucp_context_h *context_p);

/*
 * Creates a context. A NULL `config` reads the settings afresh. If they leave no usable transport,
 * the answer is UCS_ERR_NO_DEVICE.
 */
static inline ucs_status_t ucp_init(const ucp_params_t *params, const ucp_config_t *config,
                                    ucp_context_h *context_p)
{
    return ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, params, config, context_p);
}

/* Destroys a context, after its workers and its mapped memory. */
void ucp_cleanup(ucp_context_h context);

enum ucp_context_attr_field {
    UCP_ATTR_FIELD_REQUEST_SIZE = UCS_BIT(0),
    UCP_ATTR_FIELD_THREAD_MODE = UCS_BIT(1),
    UCP_ATTR_FIELD_MEMORY_TYPES = UCS_BIT(2),
    UCP_ATTR_FIELD_NAME = UCS_BIT(3),
    UCP_ATTR_FIELD_DEVICE_COUNTER_SIZE = UCS_BIT(4)
};

typedef struct ucp_context_attr {
    uint64_t field_mask;
    size_t request_size; /* Bytes that a caller-owned request needs before its pointer. */
    ucs_thread_mode_t thread_mode;
    uint64_t memory_types; /* A UCS_BIT for each type that the context can move. */
    char name[UCP_ENTITY_NAME_MAX];
    size_t device_counter_size;
} ucp_context_attr_t;

/* Describes a context. */
ucs_status_t ucp_context_query(ucp_context_h context, ucp_context_attr_t *attr);

/* Prints a context's transports and devices, in the form that Open MPI parses. */
void ucp_context_print_info(ucp_context_h context, FILE *stream);

END_C_DECLS

#endif
