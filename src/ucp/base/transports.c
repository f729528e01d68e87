/* Opens the transports and devices that the settings select, and explains what they miss. */
#include <ucp/base/config_table.h>

#include <ucs/datastruct/hash.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/module.h>
#include <ucs/sys/string.h>
#include <ucs/sys/text.h>
#include <uct/base/ssl.h>

#include <stdatomic.h>
#include <stdlib.h>

enum {
    TEXT_MAX = 1024
};

static const char *const rdma_names[] = {"ib", "rc", "dc", "ud", "srd", NULL};

/* UCX's GPU transports, connection managers and kernel helpers, which many job scripts name. */
static const char *const foreign_names[] = {"cuda",  "rocm",   "ze",     "gaudi", "gdr",
                                            "gga",   "sockcm", "rdmacm", "cm",    "knem",
                                            "xpmem", "ugni",   NULL};

/* A registered transport. It is open if `transport.md` is set. */
typedef struct candidate {
    ucp_transport_t transport;
    uct_device_t *found; /* All of its devices, usable or not, once it has been asked. */
    unsigned found_count;
} candidate_t;

typedef struct selection {
    const ucp_config_t *config;
    candidate_t candidates[UCT_TL_MAX];
    unsigned count;
} selection_t;

void ucp_transport_close(ucp_transport_t *transport)
{
    if (transport->md != NULL) {
        uct_ssl_md_close(transport->md);
    }
    if (transport->config != NULL) {
        ucs_config_parser_release_opts(transport->config, transport->tl->config->table);
    }
    free(transport->config);
    free(transport->devices);
    *transport = (ucp_transport_t){.tl = transport->tl};
}

/* The setting that chooses among a transport's devices. */
typedef struct device_filter {
    const char *name;
    const ucs_config_allow_list_t *list;
} device_filter_t;

static device_filter_t filter_for(const ucp_config_t *config, unsigned tl_flags)
{
    if (tl_flags & UCT_TL_NETWORK) {
        return (device_filter_t){"UCX_NET_DEVICES", &config->net_devices};
    }
    return tl_flags & UCT_TL_LOOPBACK ? (device_filter_t){"UCX_SELF_DEVICES", &config->self_devices}
                                      : (device_filter_t){"UCX_SHM_DEVICES", &config->shm_devices};
}

static uct_ssl_config_t ssl_config(const ucp_config_t *config)
{
    return (uct_ssl_config_t){.key_file = config->key_file, .transports = config->tls};
}

static ucs_status_t find_devices(candidate_t *candidate, const ucp_config_t *config)
{
    ucp_transport_t *transport = &candidate->transport;
    const uct_tl_t *tl = transport->tl;

    if (tl->config != NULL) {
        void *opts = calloc(1, tl->config->size + 1);

        if (opts == NULL) {
            return ucs_sys_error("allocate the settings of %s", tl->name);
        }
        ucs_status_t status =
            ucs_config_fill(opts, tl->config, config->env_prefix, config->vars, false);
        if (status != UCS_OK) {
            free(opts);
            return status;
        }
        transport->config = opts;
    }

    uct_device_t *found = NULL;
    unsigned count = 0;
    uct_ssl_config_t ssl = ssl_config(config);
    ucs_status_t status = uct_ssl_list_devices(&ssl, tl, transport->config, &found, &count);
    if (status == UCS_OK) {
        free(candidate->found);
        candidate->found = found;
        candidate->found_count = count;
    }
    return status;
}

static ucs_status_t open_domain(candidate_t *candidate, const ucp_config_t *config,
                                const ucs_config_allow_list_t *filter)
{
    ucp_transport_t *transport = &candidate->transport;
    uct_ssl_config_t ssl = ssl_config(config);

    transport->devices = malloc((candidate->found_count + 1) * sizeof(uct_device_t));
    if (transport->devices == NULL) {
        return ucs_sys_error("allocate the devices of %s", transport->tl->name);
    }
    for (unsigned i = 0; i < candidate->found_count; i++) {
        const uct_device_t *device = &candidate->found[i];

        if (device->problem[0] != '\0') {
            ucs_debug("%s/%s is not used: %s", transport->tl->name, device->name, device->problem);
        } else if (filter == NULL || uct_device_is_selected(device->name, filter)) {
            transport->devices[transport->device_count++] = *device;
        }
    }
    if (transport->device_count == 0) {
        return UCS_ERR_NO_DEVICE;
    }
    return uct_ssl_md_open(&ssl, transport->tl, transport->config, transport->devices,
                           transport->device_count, &transport->md);
}

/* A transport that this host cannot run stays closed, which is not an error. */
static ucs_status_t try_open(candidate_t *candidate, const ucp_config_t *config, bool selected,
                             bool filtered)
{
    device_filter_t filter = filter_for(config, candidate->transport.tl->flags);
    ucs_status_t status = find_devices(candidate, config);

    if (status == UCS_OK) {
        status = open_domain(candidate, config, filtered ? filter.list : NULL);
    }
    if (status == UCS_OK) {
        candidate->transport.selected = selected;
        return UCS_OK;
    }
    ucp_transport_close(&candidate->transport);
    return status == UCS_ERR_NO_DEVICE || status == UCS_ERR_UNSUPPORTED ? UCS_OK : status;
}

/* Whether an open transport includes this one. */
static bool is_covered(const selection_t *selection, const uct_tl_t *tl)
{
    for (unsigned i = 0; i < selection->count && tl->part_of != NULL; i++) {
        const ucp_transport_t *other = &selection->candidates[i].transport;

        if (other->selected && strcmp(other->tl->name, tl->part_of) == 0) {
            return true;
        }
    }
    return false;
}

static ucs_status_t open_all(selection_t *selection)
{
    const ucp_config_t *config = selection->config;
    unsigned needed = UCT_TL_LOOPBACK;
    ucs_status_t status = UCS_OK;

    for (unsigned i = 0; i < selection->count && status == UCS_OK; i++) {
        candidate_t *candidate = &selection->candidates[i];
        const uct_tl_t *tl = candidate->transport.tl;
        bool selected = uct_tl_is_selected(tl, &config->tls) && !is_covered(selection, tl);

        if (selected || ((tl->flags & UCT_TL_BOOTSTRAP) && uct_tl_is_auxiliary(tl, &config->tls))) {
            status = try_open(candidate, config, selected, true);
        }
        if (candidate->transport.md != NULL && candidate->transport.tl->conn_join != NULL) {
            needed |= UCT_TL_BOOTSTRAP;
        }
    }
    for (unsigned i = 0; i < selection->count && status == UCS_OK; i++) {
        candidate_t *candidate = &selection->candidates[i];

        if (candidate->transport.md == NULL && (candidate->transport.tl->flags & needed)) {
            status = try_open(candidate, config, false, false);
        }
    }
    return status;
}

/* Whether a name is one of the words, alone or followed by a suffix: "cuda", "cuda_ipc". */
static bool in_family(const char *name, const char *const *words)
{
    for (; *words != NULL; words++) {
        const char *rest = ucs_skip_prefix(name + (*name == '\\'), *words);

        if (rest != NULL && (*rest == '\0' || *rest == '_' || *rest == ':')) {
            return true;
        }
    }
    return false;
}

static ucs_config_allow_list_t list_of_one(char **name_p)
{
    return (ucs_config_allow_list_t){.array = {.names = name_p, .count = 1},
                                     .mode = UCS_CONFIG_ALLOW_LIST_ALLOW};
}

static void explain_closed(const selection_t *selection, const candidate_t *candidate, char *text)
{
    const uct_device_t *devices = candidate->found;
    device_filter_t filter = filter_for(selection->config, candidate->transport.tl->flags);
    char typed[256];

    for (unsigned i = 0; i < candidate->found_count; i++) {
        if (devices[i].problem[0] == '\0') {
            ucs_config_sprintf_allow_list(typed, sizeof(typed), filter.list,
                                          &ucs_config_array_string);
            ucs_string_appendf(text, TEXT_MAX, "%s='%s' selects none of its devices, like %s",
                               filter.name, typed, devices[i].name);
            return;
        }
    }
    if (candidate->found_count == 0) {
        ucs_string_appendf(text, TEXT_MAX, "this host has no device for it");
    } else {
        ucs_string_appendf(text, TEXT_MAX, "%s: %s", devices[0].name, devices[0].problem);
    }
}

static void explain_unknown(const char *name, bool is_rdma, char *text)
{
    const ucs_module_t *module = is_rdma ? ucs_modules_load() : NULL;

    while (module != NULL && module->problem == NULL) {
        module = module->next;
    }
    if (!is_rdma) {
        ucs_string_appendf(text, TEXT_MAX, "there is no transport '%.64s'", name);
    } else if (module != NULL) {
        ucs_string_appendf(text, TEXT_MAX, "'%.64s' is not available (%s)", name, module->problem);
    } else {
        ucs_string_appendf(text, TEXT_MAX, "'%.64s' is not available (its module is not installed)",
                           name);
    }
}

/* Adds "; why" to `text` if a name in UCX_TLS does not do what its author meant. */
static void explain_transport(const selection_t *selection, char **name_p, char *text)
{
    ucs_config_allow_list_t one = list_of_one(name_p);
    bool negated = selection->config->tls.mode == UCS_CONFIG_ALLOW_LIST_NEGATE;
    bool is_rdma = in_family(*name_p, rdma_names);
    const candidate_t *closed = NULL;

    for (unsigned i = 0; i < selection->count; i++) {
        const candidate_t *candidate = &selection->candidates[i];

        if (uct_tl_is_auxiliary(candidate->transport.tl, &one)) {
            return;
        }
        if (uct_tl_is_selected(candidate->transport.tl, &one)) {
            if (negated || candidate->transport.selected ||
                is_covered(selection, candidate->transport.tl)) {
                return;
            }
            closed = closed == NULL ? candidate : closed;
        }
    }
    /* Weft's verbs need no helper like "ud:aux". */
    if ((is_rdma && (negated || strchr(*name_p, ':') != NULL)) ||
        in_family(*name_p, foreign_names)) {
        return;
    }

    ucs_string_appendf(text, TEXT_MAX, "; ");
    if (closed == NULL) {
        explain_unknown(*name_p, is_rdma, text);
        return;
    }
    ucs_string_appendf(text, TEXT_MAX, "'%.64s' is not available (", *name_p);
    explain_closed(selection, closed, text);
    ucs_string_appendf(text, TEXT_MAX, ")");
}

/* Adds "; why" to `text` if a name in a list of devices selects nothing. */
static void explain_device(const selection_t *selection, const ucs_config_allow_list_t *list,
                           char **name_p, char *text)
{
    ucs_config_allow_list_t one = list_of_one(name_p);
    const char *problem = "no selected transport has it";

    for (unsigned i = 0; i < selection->count; i++) {
        const candidate_t *candidate = &selection->candidates[i];

        if (filter_for(selection->config, candidate->transport.tl->flags).list != list) {
            continue;
        }
        for (unsigned j = 0; j < candidate->found_count; j++) {
            const uct_device_t *device = &candidate->found[j];

            if (!uct_device_is_selected(device->name, &one)) {
                continue;
            }
            if (device->problem[0] != '\0') {
                problem = device->problem;
            } else if (candidate->transport.md != NULL) {
                return;
            }
        }
    }
    ucs_string_appendf(text, TEXT_MAX, "; '%.64s' is not available (%s)", *name_p, problem);
}

/* Lists the usable devices of the selected transports that a list is for. False if none is. */
static bool list_devices(const selection_t *selection, const ucs_config_allow_list_t *list,
                         char *text)
{
    bool any = false;

    for (unsigned i = 0; i < selection->count; i++) {
        const candidate_t *candidate = &selection->candidates[i];
        const uct_tl_t *tl = candidate->transport.tl;

        if (filter_for(selection->config, tl->flags).list != list ||
            !uct_tl_is_selected(tl, &selection->config->tls)) {
            continue;
        }
        any = true;
        for (unsigned j = 0; j < candidate->found_count; j++) {
            /* The transports within a host share one device. */
            if (candidate->found[j].problem[0] == '\0' &&
                strcmp(text, candidate->found[j].name) != 0) {
                ucs_string_appendf(text, TEXT_MAX, "%s%s", *text == '\0' ? "" : ", ",
                                   candidate->found[j].name);
            }
        }
    }
    return any;
}

/* Lists the transports that are worth naming instead. */
static void list_transports(selection_t *selection, char *text)
{
    for (unsigned i = 0; i < selection->count; i++) {
        candidate_t *candidate = &selection->candidates[i];
        bool usable = false;

        if (candidate->found == NULL) {
            find_devices(candidate, selection->config);
            ucp_transport_close(&candidate->transport);
        }
        for (unsigned j = 0; j < candidate->found_count; j++) {
            usable = usable || candidate->found[j].problem[0] == '\0';
        }
        if (usable) {
            ucs_string_appendf(text, TEXT_MAX, "%s%s", *text == '\0' ? "" : ", ",
                               candidate->transport.tl->name);
        }
    }
}

/* A program may make several contexts from the same settings, and one warning is enough. */
static bool is_news(atomic_uint_least64_t *last, const char *text)
{
    uint64_t key = ucs_hash_string(text);

    return atomic_exchange(last, key) != key && *text != '\0';
}

/* With nothing named, a transport whose every device is faulty would be passed over in silence. */
static void report_faulty(const selection_t *selection)
{
    static atomic_uint_least64_t last;
    const ucp_config_t *config = selection->config;
    uct_ssl_config_t ssl = ssl_config(config);

    for (unsigned i = 0; i < selection->count; i++) {
        const candidate_t *candidate = &selection->candidates[i];
        const uct_tl_t *tl = candidate->transport.tl;
        const uct_device_t *device = candidate->found;

        if (candidate->transport.md == NULL && candidate->found_count > 0 &&
            device->problem[0] != '\0' && (tl->flags & UCT_TL_NETWORK) &&
            !(tl->flags & UCT_TL_BOOTSTRAP) && tl->part_of == NULL &&
            uct_tl_is_selected(tl, &config->tls) &&
            uct_device_is_selected(device->name, &config->net_devices) &&
            !uct_ssl_excludes(&ssl, tl) && is_news(&last, device->problem)) {
            ucs_warn("%s/%s is not used: %s (UCX_TLS=^%s silences this)", tl->name, device->name,
                     device->problem, tl->name);
        }
    }
}

/* Warns of the names in each list of devices that select nothing. Returns whether there are any. */
static bool review_devices(const selection_t *selection)
{
    static const unsigned kinds[] = {UCT_TL_NETWORK, UCT_TL_LOOPBACK, 0};
    static atomic_uint_least64_t last[ucs_static_array_size(kinds)];
    bool any = false;

    for (size_t kind = 0; kind < ucs_static_array_size(kinds); kind++) {
        device_filter_t filter = filter_for(selection->config, kinds[kind]);
        char faults[TEXT_MAX] = "", choices[TEXT_MAX] = "";

        /* Leaving out a device that this host lacks is normal in a cluster of mixed hosts. */
        if (filter.list->mode == UCS_CONFIG_ALLOW_LIST_ALLOW &&
            list_devices(selection, filter.list, choices)) {
            for (unsigned i = 0; i < filter.list->array.count; i++) {
                explain_device(selection, filter.list, &filter.list->array.names[i], faults);
            }
        }
        if (is_news(&last[kind], faults)) {
            ucs_warn("%s:%s; choose from: %s", filter.name, faults + 1,
                     *choices == '\0' ? "none" : choices);
        }
        any = any || *faults != '\0';
    }
    return any;
}

static ucs_status_t review(selection_t *selection)
{
    static atomic_uint_least64_t last_tls;
    const ucs_config_allow_list_t *tls = &selection->config->tls;
    char tl_faults[TEXT_MAX] = "", tl_choices[TEXT_MAX] = "";
    bool any_selected = false;

    for (unsigned i = 0; i < selection->count; i++) {
        any_selected = any_selected || selection->candidates[i].transport.selected;
    }
    for (unsigned i = 0; i < tls->array.count; i++) {
        explain_transport(selection, &tls->array.names[i], tl_faults);
    }
    if (!any_selected || *tl_faults != '\0') {
        list_transports(selection, tl_choices);
    }
    if (!any_selected) {
        char typed[256];

        ucs_config_sprintf_allow_list(typed, sizeof(typed), tls, &ucs_config_array_string);
        ucs_error("UCX_TLS='%s' leaves no transport%s; choose from: %s", typed, tl_faults,
                  tl_choices);
        return UCS_ERR_NO_DEVICE;
    }

    if (!selection->config->warn_invalid) {
        return UCS_OK;
    }
    if (!review_devices(selection) && *tl_faults == '\0') {
        report_faulty(selection);
    }
    if (is_news(&last_tls, tl_faults)) {
        ucs_warn("UCX_TLS:%s; choose from: %s", tl_faults + 1, tl_choices);
    }
    return UCS_OK;
}

/* A key that is unfit is an error even where nothing needs it, so that every rank finds out. */
static ucs_status_t check_key(const selection_t *selection)
{
    uct_ssl_config_t ssl = ssl_config(selection->config);
    uct_ssl_key_t *key;

    for (unsigned i = 0; i < selection->count; i++) {
        uct_md_h md = selection->candidates[i].transport.md;

        if (md != NULL && md->ssl_key != NULL) {
            return UCS_OK;
        }
    }
    ucs_status_t status = uct_ssl_key_open(&ssl, &key);
    uct_ssl_key_close(key);
    return status;
}

ucs_status_t ucp_config_apply(const ucp_config_t *config, ucp_settings_t *settings,
                              ucp_transport_t transports[UCT_TL_MAX], unsigned *count_p)
{
    const uct_tl_t *tls[UCT_TL_MAX];
    selection_t selection = {.config = config, .count = uct_tl_list(&config->tls, tls)};

    for (unsigned i = 0; i < selection.count; i++) {
        selection.candidates[i].transport.tl = tls[i];
    }
    ucs_config_parser_print_env_vars_once(config->env_prefix);

    ucs_status_t status = open_all(&selection);
    if (status == UCS_OK) {
        status = check_key(&selection);
    }
    if (status == UCS_OK) {
        status = review(&selection);
    }

    *settings = ucp_config_settings(config);
    *count_p = 0;
    for (unsigned i = 0; i < selection.count; i++) {
        candidate_t *candidate = &selection.candidates[i];

        free(candidate->found);
        if (status != UCS_OK) {
            ucp_transport_close(&candidate->transport);
        } else if (candidate->transport.md != NULL) {
            transports[(*count_p)++] = candidate->transport;
        }
    }
    return status;
}
