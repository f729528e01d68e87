/* The public calls on components, settings and memory domains. */
#include <uct/base/registry.h>
#include <uct/public/domain.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/string.h>
#include <ucs/sys/thread.h>

#include <stdlib.h>

const char *uct_device_type_names[] = {[UCT_DEVICE_TYPE_NET] = "network",
                                       [UCT_DEVICE_TYPE_SHM] = "intra-node",
                                       [UCT_DEVICE_TYPE_ACC] = "accelerator",
                                       [UCT_DEVICE_TYPE_SELF] = "loopback",
                                       [UCT_DEVICE_TYPE_LAST] = NULL};

ucs_status_t uct_no_memory(const char *what)
{
    ucs_error("out of memory for %s", what);
    return UCS_ERR_NO_MEMORY;
}

static ucs_status_t fill(void *values, ucs_config_global_list_entry_t *entry, const void *source,
                         const char *prefix)
{
    return source != NULL ? ucs_config_parser_clone_opts(source, values, entry->table)
                          : ucs_config_parser_fill_opts(values, entry, prefix, 0);
}

/* Copies `source` or, if that is NULL, reads the environment. A failure leaves nothing to clean up.
 */
static ucs_status_t config_init(uct_config_t *config, const uct_tl_t *tl,
                                const uct_config_t *source, const char *env_prefix)
{
    char prefix[128] = "";
    uct_ssl_config_t ssl;
    void *values = NULL;

    *config = (uct_config_t){.tl = tl};
    if (source != NULL && source->tl != tl) {
        ucs_error("transport %s was given the settings of %s; read its own", tl->name,
                  source->tl->name);
        return UCS_ERR_INVALID_PARAM;
    }
    if (env_prefix != NULL && env_prefix[0] != '\0') {
        ucs_string_appendf(prefix, sizeof(prefix), "%s_", env_prefix);
    }
    ucs_string_appendf(prefix, sizeof(prefix), UCS_DEFAULT_ENV_PREFIX);

    ucs_status_t status =
        fill(&ssl, &uct_ssl_config_entry, source == NULL ? NULL : &source->ssl, prefix);
    if (status != UCS_OK) {
        return status;
    }
    if (tl->config != NULL) {
        values = calloc(1, tl->config->size);
        status = values == NULL
                     ? uct_no_memory("a transport's settings")
                     : fill(values, tl->config, source == NULL ? NULL : source->values, prefix);
    }
    if (status != UCS_OK) {
        ucs_config_parser_release_opts(&ssl, uct_ssl_config_entry.table);
        free(values);
        return status;
    }
    config->values = values;
    config->ssl = ssl;
    return UCS_OK;
}

static void config_cleanup(uct_config_t *config)
{
    if (config->values != NULL) {
        ucs_config_parser_release_opts(config->values, config->tl->config->table);
        free(config->values);
    }
    if (config->ssl.key_file != NULL) {
        ucs_config_parser_release_opts(&config->ssl, uct_ssl_config_entry.table);
    }
}

/* Returns NULL on failure. */
static void *config_read(const uct_tl_t *tl, const char *env_prefix, ucs_status_t *status_p)
{
    uct_config_t *config = malloc(sizeof(*config));

    *status_p = config == NULL ? uct_no_memory("a transport's settings")
                               : config_init(config, tl, NULL, env_prefix);
    if (*status_p != UCS_OK) {
        free(config);
        return NULL;
    }
    return config;
}

ucs_status_t uct_md_config_read(uct_component_h component, const char *env_prefix,
                                const char *filename UCS_V_UNUSED, uct_md_config_t **config_p)
{
    ucs_status_t status;

    *config_p = config_read(uct_component_tl(component), env_prefix, &status);
    return status;
}

ucs_status_t uct_cm_config_read(uct_component_h component, const char *env_prefix,
                                const char *filename, uct_cm_config_t **config_p)
{
    uct_md_config_t *config;
    ucs_status_t status = uct_md_config_read(component, env_prefix, filename, &config);

    *config_p = (uct_cm_config_t *)config;
    return status;
}

ucs_status_t uct_md_iface_config_read(uct_md_h md, const char *tl_name, const char *env_prefix,
                                      const char *filename UCS_V_UNUSED,
                                      uct_iface_config_t **config_p)
{
    ucs_status_t status;

    if (tl_name != NULL && strcmp(tl_name, md->tl->name) != 0) {
        ucs_error("this memory domain has no transport %s, only %s", tl_name, md->tl->name);
        return UCS_ERR_NO_DEVICE;
    }
    *config_p = config_read(md->tl, env_prefix, &status);
    return status;
}

void uct_config_release(void *config)
{
    config_cleanup(config);
    free(config);
}

ucs_status_t uct_config_get(void *config, const char *name, char *value, size_t max)
{
    const uct_config_t *self = config;

    if (self->values == NULL) {
        return UCS_ERR_NO_ELEM;
    }

    const ucs_config_global_list_entry_t *entry = self->tl->config;
    size_t length = strlen(entry->prefix);

    name += strncmp(name, entry->prefix, length) == 0 ? length : 0;
    return ucs_config_parser_get_value(self->values, entry->table, name, value, max);
}

ucs_status_t uct_config_modify(void *config, const char *name, const char *value)
{
    const uct_config_t *self = config;

    if (self->values == NULL) {
        return UCS_ERR_NO_ELEM;
    }
    return ucs_config_parser_set_value(self->values, self->tl->config->table,
                                       self->tl->config->prefix, name, value);
}

void uct_domain_close(uct_domain_t *domain)
{
    if (domain->md != NULL) {
        uct_ssl_md_close(domain->md);
    }
    config_cleanup(&domain->config);
    free(domain->devices);
    free(domain);
}

/* Makes a domain that lists the usable devices, of which there may be none. */
static ucs_status_t domain_list(const uct_tl_t *tl, const uct_config_t *config,
                                uct_domain_t **domain_p)
{
    uct_domain_t *domain = calloc(1, sizeof(*domain));
    uct_device_t *devices = NULL;
    unsigned count = 0;

    if (domain == NULL) {
        return uct_no_memory("a memory domain");
    }
    domain->handle.tl = tl;

    ucs_status_t status = config_init(&domain->config, tl, config, NULL);
    if (status == UCS_OK) {
        status =
            uct_ssl_list_devices(&domain->config.ssl, tl, domain->config.values, &devices, &count);
    }
    if (status != UCS_OK) {
        uct_domain_close(domain);
        return status;
    }
    for (unsigned i = 0; i < count; i++) {
        if (devices[i].problem[0] == '\0') {
            devices[domain->count++] = devices[i];
        }
    }
    domain->devices = devices;
    *domain_p = domain;
    return UCS_OK;
}

/* Leaves only the device with this index, or none if there is no such. */
static void domain_narrow(uct_domain_t *domain, unsigned index)
{
    bool exists = index < domain->count;

    if (exists) {
        domain->devices[0] = domain->devices[index];
    }
    domain->count = exists;
}

/* Opens the transport's domain if `open`. Takes `domain` even when it fails. */
static ucs_status_t domain_start(uct_domain_t *domain, bool open, const char *wanted)
{
    const uct_tl_t *tl = domain->handle.tl;
    ucs_status_t status = UCS_OK;
    uct_md_h md = NULL;

    if (domain->count == 0) {
        ucs_error("transport %s has no usable device or domain %s; ucx_info -d lists them",
                  tl->name, wanted != NULL ? wanted : "at all");
        status = UCS_ERR_NO_DEVICE;
    } else if (open) {
        status = uct_ssl_md_open(&domain->config.ssl, tl, domain->config.values, domain->devices,
                                 domain->count, &md);
    }
    if (status != UCS_OK) {
        uct_domain_close(domain);
    } else if (md != NULL) {
        domain->md = md;
        domain->handle.packed_key_length = md->packed_key_length;
    }
    return status;
}

ucs_status_t uct_domain_open(const uct_tl_t *tl, const uct_config_t *config, const char *device,
                             uct_domain_t **domain_p)
{
    ucs_status_t status = domain_list(tl, config, domain_p);
    if (status != UCS_OK) {
        return status;
    }

    uct_domain_t *domain = *domain_p;
    if (device != NULL) {
        unsigned index = 0;

        while (index < domain->count && strcmp(domain->devices[index].name, device) != 0) {
            index++;
        }
        domain_narrow(domain, index);
    }
    return domain_start(domain, true, device);
}

/* Whether each of a transport's devices is a public domain of its own. */
static bool is_split(const uct_domain_t *all)
{
    return uct_tl_has_keys(all->handle.tl) && (all->handle.tl->flags & UCT_TL_NETWORK);
}

static unsigned count_public_domains(const uct_domain_t *all)
{
    return is_split(all) ? all->count : all->count > 0;
}

static uct_md_resource_desc_t name_public_domain(const uct_domain_t *all, unsigned index)
{
    uct_md_resource_desc_t resource = {""};
    const char *name = is_split(all) ? all->devices[index].name : all->handle.tl->name;

    if (strlen(name) < UCT_MD_NAME_MAX) {
        ucs_strncpy_safe(resource.md_name, name, UCT_MD_NAME_MAX);
    } else {
        ucs_string_appendf(resource.md_name, UCT_MD_NAME_MAX, "%s%u", all->handle.tl->name, index);
    }
    return resource;
}

ucs_status_t uct_query_components(uct_component_h **components_p, unsigned *num_components_p)
{
    const uct_tl_t *tls[UCT_TL_MAX];
    uct_component_h *components = calloc(UCT_TL_MAX, sizeof(uct_component_h));

    if (components == NULL) {
        return uct_no_memory("the list of components");
    }
    *num_components_p = uct_tl_list(NULL, tls);
    for (unsigned i = 0; i < *num_components_p; i++) {
        components[i] = (uct_component_h)tls[i];
    }
    *components_p = components;
    return UCS_OK;
}

void uct_release_component_list(uct_component_h *components)
{
    free(components);
}

/* The names of a component's domains. Once made it never changes, and is never freed. */
typedef struct uct_census {
    const struct uct_census *next;
    const uct_tl_t *tl;
    unsigned count;
    uct_md_resource_desc_t resources[];
} uct_census_t;

static ucs_mutex_t lock; /* For the censuses. */

UCS_FORK_GUARD(lock, NULL)

static ucs_status_t census_add(const uct_tl_t *tl, const uct_census_t **head_p)
{
    uct_domain_t *all;

    ucs_status_t status = domain_list(tl, NULL, &all);
    if (status != UCS_OK) {
        return status;
    }

    unsigned count = count_public_domains(all);
    uct_census_t *census = malloc(sizeof(*census) + (count * sizeof(*census->resources)));
    if (census != NULL) {
        *census = (uct_census_t){.next = *head_p, .tl = tl, .count = count};
        for (unsigned i = 0; i < count; i++) {
            census->resources[i] = name_public_domain(all, i);
        }
        *head_p = census;
    }
    uct_domain_close(all);
    return census != NULL ? UCS_OK : uct_no_memory("a list of memory domains");
}

/*
 * A caller sizes its array by one query and has it filled by another, which is not told that size.
 * So every query gives the first one's answer, whatever devices come and go.
 */
static ucs_status_t census_get(const uct_tl_t *tl, const uct_census_t **census_p)
{
    static const uct_census_t *head;

    ucs_mutex_lock(&lock);
    const uct_census_t *census = head;
    while (census != NULL && census->tl != tl) {
        census = census->next;
    }
    ucs_status_t status = census != NULL ? UCS_OK : census_add(tl, &head);
    *census_p = census != NULL ? census : head;
    ucs_mutex_unlock(&lock);
    return status;
}

ucs_status_t uct_component_query(uct_component_h component, uct_component_attr_t *component_attr)
{
    const uct_tl_t *tl = uct_component_tl(component);
    uct_component_attr_t *attr = component_attr;
    const uct_census_t *census;

    if (UCT_HAS(attr, UCT_COMPONENT_ATTR_FIELD_NAME)) {
        ucs_strncpy_safe(attr->name, tl->name, sizeof(attr->name));
    }
    if (UCT_HAS(attr, UCT_COMPONENT_ATTR_FIELD_FLAGS)) {
        attr->flags = (tl->listen != NULL ? UCT_COMPONENT_FLAG_CM : 0) |
                      (tl->key_ptr != NULL ? UCT_COMPONENT_FLAG_RKEY_PTR : 0);
    }
    if (!UCT_HAS(attr, UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT |
                           UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES)) {
        return UCS_OK;
    }

    ucs_status_t status = census_get(tl, &census);
    if (status != UCS_OK) {
        return status;
    }
    if (UCT_HAS(attr, UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT)) {
        attr->md_resource_count = census->count;
    }
    if (UCT_HAS(attr, UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES)) {
        for (unsigned i = 0; i < census->count; i++) {
            attr->md_resources[i] = census->resources[i];
        }
    }
    return UCS_OK;
}

ucs_status_t uct_md_open(uct_component_h component, const char *md_name,
                         const uct_md_config_t *config, uct_md_h *md_p)
{
    const uct_tl_t *tl = uct_component_tl(component);
    uct_domain_t *domain;
    unsigned index = 0;

    ucs_status_t status = domain_list(tl, (const uct_config_t *)config, &domain);
    if (status != UCS_OK) {
        return status;
    }
    while (index < domain->count &&
           strcmp(name_public_domain(domain, index).md_name, md_name) != 0) {
        index++;
    }
    if (is_split(domain) || index == domain->count) {
        domain_narrow(domain, index);
    }
    status = domain_start(domain, uct_tl_has_keys(tl), md_name);
    if (status == UCS_OK) {
        *md_p = &domain->handle;
    }
    return status;
}

void uct_md_close(uct_md_h md)
{
    uct_domain_close(uct_domain_of(md));
}

uint64_t uct_domain_flags(const uct_domain_t *domain)
{
    const uct_tl_t *tl = domain->handle.tl;
    uint64_t flags = domain->handle.packed_key_length > 0 ? UCT_MD_FLAG_NEED_RKEY : 0;

    /* Without `put`, peers reach only what they can map, so registering would promise too much. */
    if (tl->conn.put != NULL) {
        flags |= UCT_MD_FLAG_REG;
        flags |= tl->mem_reg != NULL && !(tl->flags & UCT_TL_CPU_COPY) ? UCT_MD_FLAG_NEED_MEMH : 0;
    }
    if (tl->mem_alloc != NULL) {
        flags |= UCT_MD_FLAG_ALLOC | UCT_MD_FLAG_FIXED;
        flags |= tl->key_ptr != NULL ? UCT_MD_FLAG_RKEY_PTR : 0;
    }
    return flags;
}

ucs_status_t uct_md_query(uct_md_h md, uct_md_attr_t *md_attr)
{
    const uint64_t host = UCS_BIT(UCS_MEMORY_TYPE_HOST);
    uint64_t flags = uct_domain_flags(uct_domain_of(md));

    *md_attr = (uct_md_attr_t){.cap = {.flags = flags, .access_mem_types = host},
                               .rkey_packed_size = md->packed_key_length};
    if (flags & UCT_MD_FLAG_REG) {
        md_attr->cap.max_reg = SIZE_MAX;
        md_attr->cap.reg_mem_types = host;
    }
    if (flags & UCT_MD_FLAG_ALLOC) {
        md_attr->cap.max_alloc = SIZE_MAX;
        md_attr->cap.alloc_mem_types = host;
    }
    ucs_strncpy_safe(md_attr->component_name, md->tl->name, sizeof(md_attr->component_name));
    memset(&md_attr->local_cpus, 0xff, sizeof(md_attr->local_cpus));
    return UCS_OK;
}

static uct_device_type_t device_type(const uct_tl_t *tl)
{
    if (tl->flags & UCT_TL_NETWORK) {
        return UCT_DEVICE_TYPE_NET;
    }
    return (tl->flags & UCT_TL_LOOPBACK) ? UCT_DEVICE_TYPE_SELF : UCT_DEVICE_TYPE_SHM;
}

ucs_status_t uct_md_query_tl_resources(uct_md_h md, uct_tl_resource_desc_t **resources_p,
                                       unsigned *num_resources_p)
{
    const uct_domain_t *domain = uct_domain_of(md);
    uct_tl_resource_desc_t *resources = calloc(domain->count, sizeof(*resources));

    if (resources == NULL) {
        return uct_no_memory("a list of devices");
    }
    for (unsigned i = 0; i < domain->count; i++) {
        ucs_strncpy_safe(resources[i].tl_name, md->tl->name, UCT_TL_NAME_MAX);
        ucs_strncpy_safe(resources[i].dev_name, domain->devices[i].name, UCT_DEVICE_NAME_MAX);
        resources[i].dev_type = device_type(md->tl);
        resources[i].sys_device = UCS_SYS_DEVICE_ID_UNKNOWN;
    }
    *resources_p = resources;
    *num_resources_p = domain->count;
    return UCS_OK;
}

void uct_release_tl_resource_list(uct_tl_resource_desc_t *resources)
{
    free(resources);
}

int uct_md_is_sockaddr_accessible(uct_md_h md UCS_V_UNUSED,
                                  const ucs_sock_addr_t *sockaddr UCS_V_UNUSED,
                                  uct_sockaddr_accessibility_t mode UCS_V_UNUSED)
{
    return 0;
}
