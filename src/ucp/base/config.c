/* The table of UCP's settings, and the public calls that read, change and print them. */
#include <ucp/base/config_table.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/string.h>
#include <ucs/sys/text.h>
#include <uct/base/ssl.h>

#include <stdlib.h>

/* One item: "8k", "intra:8k" or "inter:8k". A plain size is for whichever is not named. */
static bool read_threshold_item(char *item, size_t sizes[3])
{
    char *colon = strchr(item, ':');

    if (colon == NULL) {
        return ucs_str_to_memunits(ucs_strtrim(item), &sizes[0]) == UCS_OK;
    }
    *colon = '\0';
    bool intra = ucs_same_word(ucs_strtrim(item), "intra");
    return (intra || ucs_same_word(item, "inter")) &&
           ucs_str_to_memunits(ucs_strtrim(colon + 1), &sizes[intra ? 1 : 2]) == UCS_OK;
}

static int read_threshold(const char *text, void *dest, const void *arg UCS_V_UNUSED)
{
    const size_t unset = UCS_MEMUNITS_AUTO - 1;
    size_t sizes[3] = {UCS_MEMUNITS_AUTO, unset, unset};

    do {
        size_t length = strcspn(text, ",");
        char item[64];

        ucs_strncpy_safe(item, text, ucs_min(length + 1, sizeof(item)));
        if (length >= sizeof(item) || !read_threshold_item(item, sizes)) {
            return 0;
        }
        text += length + (text[length] == ',');
    } while (*text != '\0');

    *(ucp_threshold_t *)dest = (ucp_threshold_t){.intra = sizes[sizes[1] == unset ? 0 : 1],
                                                 .inter = sizes[sizes[2] == unset ? 0 : 2]};
    return 1;
}

static int write_threshold(char *text, size_t max, const void *source, const void *arg UCS_V_UNUSED)
{
    const ucp_threshold_t *threshold = source;
    char intra[24], inter[24];

    ucs_memunits_to_str(threshold->intra, intra, sizeof(intra));
    ucs_memunits_to_str(threshold->inter, inter, sizeof(inter));
    return (threshold->intra == threshold->inter
                ? snprintf(text, max, "%s", intra)
                : snprintf(text, max, "intra:%s,inter:%s", intra, inter)) >= 0;
}

static ucs_status_t clone_threshold(const void *source, void *dest, const void *arg UCS_V_UNUSED)
{
    *(ucp_threshold_t *)dest = *(const ucp_threshold_t *)source;
    return UCS_OK;
}

static const char *const schemes[] = {"auto", "get_zcopy", "put_zcopy", "am", NULL};

/* UCX's other schemes are for GPUs and XPMEM. Each is read as the one that works the same way. */
static int read_scheme(const char *text, void *dest, const void *arg)
{
    if (ucs_same_word(text, "get_ppln") || ucs_same_word(text, "rkey_ptr")) {
        text = schemes[UCP_RNDV_SCHEME_GET];
    } else if (ucs_same_word(text, "put_ppln")) {
        text = schemes[UCP_RNDV_SCHEME_PUT];
    }
    return ucs_config_sscanf_enum(text, dest, arg);
}

/* UCX takes any other text as a pattern that picks some of the tables. Weft then prints all. */
static int read_proto_info(const char *text, void *dest, const void *arg)
{
    if (!ucs_config_sscanf_bool(text, dest, arg)) {
        *(int *)dest = *text != '\0' && !ucs_same_word(text, "auto");
    }
    return 1;
}

/* clang-format off */
#define TYPE_THRESHOLD                                                                             \
    {read_threshold, write_threshold, clone_threshold, ucs_config_release_nop,                     \
     ucs_config_help_generic, ucs_config_doc_nop,                                                  \
     "a size like 8192 or 8k, inf, auto, or a pair like intra:8k,inter:auto"}
#define TYPE_SCHEME                                                                                \
    {read_scheme, ucs_config_sprintf_enum, ucs_config_clone_uint, ucs_config_release_nop,          \
     ucs_config_help_enum, ucs_config_doc_nop, schemes}
#define TYPE_PROTO_INFO                                                                            \
    {read_proto_info, ucs_config_sprintf_bool, ucs_config_clone_int, ucs_config_release_nop,       \
     ucs_config_help_generic, ucs_config_doc_nop, "y or n"}
/* clang-format on */

#define SETTING(member) offsetof(ucp_config_t, settings.member)

static ucs_config_field_t ucp_table[] = {
    {"TLS", "all",
     "The transports to use. sm and shm include cma, while posix and sysv stand for shm alone. "
     "rc and dc stand for rc_verbs, ud for ud_verbs, and ib for those and srd. tcp:aux allows tcp "
     "only for setting up connections. A worker can always reach itself.",
     offsetof(ucp_config_t, tls), UCS_CONFIG_TYPE_ALLOW_LIST},
    {"NET_DEVICES", "all",
     "The network devices to use, as ucx_info -d names them. mlx5_0 stands for all of its ports, "
     "and mlx5_[0-3] for four devices.",
     offsetof(ucp_config_t, net_devices), UCS_CONFIG_TYPE_ALLOW_LIST},
    {"SHM_DEVICES", "all",
     "The devices to use within a host. There is one, memory, and without it shm and cma are off.",
     offsetof(ucp_config_t, shm_devices), UCS_CONFIG_TYPE_ALLOW_LIST},
    {"SELF_DEVICES", "all",
     "The same for self. Leaving it out is like leaving self out of UCX_TLS.",
     offsetof(ucp_config_t, self_devices), UCS_CONFIG_TYPE_ALLOW_LIST},
    {"KEY_FILE", UCT_SSL_NO_KEY,
     "A file of at least 32 secret bytes, the same on every host, with which TCP is encrypted. "
     "RDMA "
     "cannot be, so it is then used only if UCX_TLS names it.",
     offsetof(ucp_config_t, key_file), UCS_CONFIG_TYPE_STRING},
    {"WARN_INVALID_CONFIG", "y", "Warn of transports and devices that are named but not available.",
     offsetof(ucp_config_t, warn_invalid), UCS_CONFIG_TYPE_BOOL},
    {"RNDV_THRESH", "auto",
     "The size from which a message waits for its receive and then moves by rendezvous. intra is "
     "within a host, and inter is between hosts.",
     SETTING(rndv_thresh), TYPE_THRESHOLD},
    {"RNDV_SEND_NBR_THRESH", "256K",
     "Below this size a tagged send that asks to complete soon, as Open MPI's MPI_Send does, does "
     "not wait for its receive while the receiver has room for it. It applies while "
     "UCX_RNDV_THRESH is auto.",
     SETTING(fast_cmpl_thresh), UCS_CONFIG_TYPE_MEMUNITS},
    {"ZCOPY_THRESH", "auto",
     "The size from which a message is sent straight from the user's buffer, if the transport can.",
     SETTING(zcopy_thresh), TYPE_THRESHOLD},
    {"RNDV_SCHEME", "auto",
     "How a rendezvous moves its data: the receiver reads, the sender writes, or the sender sends "
     "messages (am).",
     SETTING(rndv_scheme), TYPE_SCHEME},
    {"RELAY", "auto",
     "Whether a long message, put or get on one host goes through shared memory while both ends "
     "are making progress, in place of a copy by the kernel. auto times both and takes the "
     "quicker.",
     SETTING(relay), UCS_CONFIG_TYPE_ON_OFF_AUTO},
    {"MAX_RNDV_LANES", NULL, NULL, SETTING(max_rndv_rails), UCS_CONFIG_TYPE_UINT},
    {"MAX_RNDV_RAILS", "2", "How many devices or paths one large transfer may use at once.",
     SETTING(max_rndv_rails), UCS_CONFIG_TYPE_UINT},
    {"MAX_RMA_LANES", NULL, NULL, offsetof(ucp_config_t, max_rma_rails), UCS_CONFIG_TYPE_UINT},
    {"MAX_RMA_RAILS", "inf",
     "The same for puts and gets. They share their paths with rendezvous, so the lower of the two "
     "limits applies to both.",
     offsetof(ucp_config_t, max_rma_rails), UCS_CONFIG_TYPE_UINT},
    {"UNEXPECTED_BUDGET", "auto",
     "How much memory a worker uses for messages that no receive has asked for yet. A size is a "
     "hard limit. auto is 256M, which gives way where it would be a deadlock.",
     SETTING(unexpected_budget), UCS_CONFIG_TYPE_MEMUNITS},
    {"NUM_EPS", "auto",
     "How many peers to expect, which sets each one's first share of that budget. auto is the "
     "program's own estimate.",
     SETTING(num_eps), UCS_CONFIG_TYPE_ULUNITS},
    {"KEEPALIVE_INTERVAL", "20s",
     "How soon a peer that the network has silently cut off is noticed. 0 and inf mean never.",
     SETTING(keepalive_interval), UCS_CONFIG_TYPE_TIME},
    {"FAILOVER", "n",
     "Have every endpoint outlive its connections, as with UCP_ERR_HANDLING_MODE_FAILOVER.",
     SETTING(failover), UCS_CONFIG_TYPE_BOOL},
    {"FAILOVER_TIMEOUT", "60s", "How long such an endpoint may have no path before it fails.",
     SETTING(failover_timeout), UCS_CONFIG_TYPE_TIME},
    {"GPU_IPC_CLIENTS", "n",
     "Copy from GPU to GPU between a listener and its clients too, if they are one user's. Each "
     "can then reach the whole of any allocation that the other has sent from or mapped.",
     SETTING(gpu_ipc_clients), UCS_CONFIG_TYPE_BOOL},
    {"WAIT_SPIN", "20us", "How long ucp_worker_wait polls before it sleeps.", SETTING(wait_spin),
     UCS_CONFIG_TYPE_TIME},
    {"PROTO_INFO", "n", "Print the protocol chosen for each range of sizes.", SETTING(proto_info),
     TYPE_PROTO_INFO},
    {"PRINT_STATS", "n", "Print a worker's counters when it is destroyed.", SETTING(print_stats),
     UCS_CONFIG_TYPE_BOOL},
    {0}};
UCS_CONFIG_DECLARE_TABLE(ucp_table, "UCP", "", ucp_config_t)

UCS_F_CTOR static void register_table(void)
{
    ucs_config_register(UCS_CONFIG_GET_TABLE(ucp_table));
}

ucp_settings_t ucp_config_settings(const ucp_config_t *config)
{
    /* A year, which still fits 64 bits as nanoseconds. */
    const double forever = 365.0 * 24 * 3600;
    ucp_settings_t settings = config->settings;

    settings.max_rndv_rails = ucs_min(settings.max_rndv_rails, config->max_rma_rails);
    settings.max_rndv_rails = ucs_max(settings.max_rndv_rails, 1U);
    settings.wait_spin = ucs_min(settings.wait_spin, forever);
    if (settings.keepalive_interval >= forever) {
        settings.keepalive_interval = 0;
    }
    return settings;
}

/* The process's own settings were read before this file was known, so they are set from it now. */
static ucs_status_t set_process_settings(const ucs_config_var_t *vars)
{
    for (const ucs_config_var_t *var = vars; var != NULL; var = var->next) {
        const char *name = ucs_skip_prefix(var->name, UCS_DEFAULT_ENV_PREFIX);
        const ucs_config_var_t *newest = vars;

        while (!ucs_same_word(newest->name, var->name)) {
            newest = newest->next;
        }
        if (newest != var || name == NULL || getenv(var->name) != NULL) {
            continue;
        }
        ucs_status_t status = ucs_global_opts_set_value(name, var->value);
        if (status != UCS_OK && status != UCS_ERR_NO_ELEM) {
            return status;
        }
    }
    return UCS_OK;
}

static ucs_status_t read_named_file(ucp_config_t *config, const char *filename)
{
    ucs_status_t status = ucs_config_vars_read(&config->vars, UCS_CONFIG_FROM_NAMED_FILE, filename);

    if (status == UCS_OK) {
        status = set_process_settings(config->vars);
    }
    if (status == UCS_OK) {
        ucs_config_vars_check(config->vars, config->env_prefix);
    }
    return status;
}

ucs_status_t ucp_config_read(const char *env_prefix, const char *filename, ucp_config_t **config_p)
{
    ucp_config_t *config = calloc(1, sizeof(*config));
    ucs_status_t status = UCS_OK;

    if (config == NULL) {
        return ucs_sys_error("allocate the settings");
    }
    bool prefixed = env_prefix != NULL && *env_prefix != '\0';
    snprintf(config->env_prefix, sizeof(config->env_prefix), UCS_DEFAULT_ENV_PREFIX "%.50s%s",
             prefixed ? env_prefix : "", prefixed ? "_" : "");

    if (filename != NULL && *filename != '\0') {
        status = read_named_file(config, filename);
    }
    if (status == UCS_OK) {
        status = ucs_config_fill(config, UCS_CONFIG_GET_TABLE(ucp_table), config->env_prefix,
                                 config->vars, false);
    }
    if (status != UCS_OK) {
        ucs_config_vars_free(config->vars);
        free(config);
        return status;
    }
    *config_p = config;
    return UCS_OK;
}

void ucp_config_release(ucp_config_t *config)
{
    if (config != NULL) {
        ucs_config_parser_release_opts(config, ucp_table);
        ucs_config_vars_free(config->vars);
        free(config);
    }
}

/* Drops what ucp_config_modify gave earlier for the name that it has just been given. */
static void drop_older(ucs_config_var_t *newest)
{
    for (ucs_config_var_t **at = &newest->next; *at != NULL; at = &(*at)->next) {
        ucs_config_var_t *older = *at;

        if (ucs_same_word(older->name, newest->name)) {
            *at = older->next;
            older->next = NULL;
            ucs_config_vars_free(older);
            return;
        }
    }
}

ucs_status_t ucp_config_modify(ucp_config_t *config, const char *name, const char *value)
{
    if (config == NULL || name == NULL || value == NULL) {
        ucs_error("ucp_config_modify needs a configuration, a name and a value, but one is NULL");
        return UCS_ERR_INVALID_PARAM;
    }

    ucs_status_t status = ucs_config_validate(name, value);
    if (status != UCS_OK) {
        return status;
    }
    status = ucs_config_parser_set_value(config, ucp_table, NULL, name, value);
    if (status != UCS_ERR_NO_ELEM) {
        return status;
    }
    status = ucs_global_opts_set_value(name, value);
    if (status != UCS_OK && status != UCS_ERR_NO_ELEM) {
        return status;
    }
    status = ucs_config_vars_add(&config->vars, UCS_CONFIG_FROM_PROGRAM, UCS_DEFAULT_ENV_PREFIX,
                                 name, value);
    if (status == UCS_OK) {
        drop_older(config->vars);
    }
    return status;
}

void ucp_config_print(const ucp_config_t *config, FILE *stream, const char *title,
                      ucs_config_print_flags_t print_flags)
{
    ucs_config_parser_print_opts(stream, title, config, ucp_table, NULL, UCS_DEFAULT_ENV_PREFIX,
                                 print_flags, NULL);
    if (print_flags & UCS_CONFIG_PRINT_CONFIG) {
        ucs_config_print_assigned(stream, config->env_prefix, config->vars, ucp_table);
    }
}
