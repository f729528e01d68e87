/* Opens UCT's domains and interfaces with the settings of the environment. */
#include "resources.h"

#include "parse.h"

#include <stdlib.h>

static bool visit(uct_component_h component, const char *name,
                  bool (*func)(const tool_domain_t *domain, void *arg), void *arg)
{
    tool_domain_t domain = {.component = component, .name = name};
    uct_tl_resource_desc_t *resources;
    uct_md_config_t *config;
    ucs_status_t status;
    bool kept;

    tool_check(uct_md_config_read(component, NULL, NULL, &config), "read the settings");
    status = uct_md_open(component, name, config, &domain.md);
    uct_config_release(config);
    if (status != UCS_OK) {
        tool_error("cannot open memory domain %s: %s", name, ucs_status_string(status));
        return false;
    }
    tool_check(uct_md_query_tl_resources(domain.md, &resources, &domain.count), "list devices");
    domain.resources = resources;
    kept = func(&domain, arg);
    uct_release_tl_resource_list(resources);
    if (!kept) {
        uct_md_close(domain.md);
    }
    return kept;
}

bool tool_each_domain(bool (*func)(const tool_domain_t *domain, void *arg), void *arg)
{
    uct_component_h *components;
    bool kept = false;
    unsigned count;

    tool_check(uct_query_components(&components, &count), "list components");
    for (unsigned i = 0; i < count && !kept; i++) {
        uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT};

        tool_check(uct_component_query(components[i], &attr), "query a component");
        attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES;
        attr.md_resources = tool_alloc(attr.md_resource_count, sizeof(*attr.md_resources));
        tool_check(uct_component_query(components[i], &attr), "query a component");
        for (unsigned j = 0; j < attr.md_resource_count && !kept; j++) {
            kept = visit(components[i], attr.md_resources[j].md_name, func, arg);
        }
        free(attr.md_resources);
    }
    uct_release_component_list(components);
    return kept;
}

const uct_tl_t *tool_find_transport(const char *name)
{
    ucs_config_allow_list_t list = {.array = {.names = (char **)&name, .count = 1},
                                    .mode = UCS_CONFIG_ALLOW_LIST_ALLOW};
    const uct_tl_t *tls[UCT_TL_MAX], *found = NULL;
    unsigned count = uct_tl_list(NULL, tls);

    for (unsigned i = 0; i < count; i++) {
        if (tool_same_name(name, tls[i]->name) ||
            (found == NULL && uct_tl_is_selected(tls[i], &list))) {
            found = tls[i];
        }
    }
    return found;
}

static ucs_status_t on_error(void *closing, uct_ep_h ep UCS_V_UNUSED, ucs_status_t status)
{
    if (!*(const bool *)closing) {
        tool_die("the endpoint to the other side failed: %s", ucs_status_string(status));
    }
    return UCS_OK;
}

ucs_status_t tool_open_iface(uct_md_h md, uct_worker_h worker,
                             const uct_tl_resource_desc_t *resource, const bool *closing,
                             uct_iface_h *iface_p)
{
    uct_iface_params_t params = {
        .field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE |
                      UCT_IFACE_PARAM_FIELD_ERR_HANDLER | UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG,
        .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
        .mode.device = {.tl_name = resource->tl_name, .dev_name = resource->dev_name},
        .err_handler = on_error,
        .err_handler_arg = (void *)closing};
    uct_iface_config_t *config;
    ucs_status_t status;

    tool_check(uct_md_iface_config_read(md, resource->tl_name, NULL, NULL, &config),
               "read the settings");
    status = uct_iface_open(md, worker, &params, config, iface_p);
    uct_config_release(config);
    return status;
}
