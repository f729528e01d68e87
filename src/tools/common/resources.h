/* Walks UCT's components, memory domains and devices. */
#ifndef TOOL_RESOURCES_H
#define TOOL_RESOURCES_H

#include "tool.h"

#include <uct/api/uct.h>
#include <uct/base/registry.h>

typedef struct tool_domain {
    uct_component_h component;
    const char *name;
    uct_md_h md;
    const uct_tl_resource_desc_t *resources;
    unsigned count;
} tool_domain_t;

/* Calls `func` for each domain that opens, until it returns true to keep that domain's `md`. */
bool tool_each_domain(bool (*func)(const tool_domain_t *domain, void *arg), void *arg);

/* The transport with this name or, failing that, the first with it as an alias. Or NULL. */
const uct_tl_t *tool_find_transport(const char *name);

/* An endpoint that fails is fatal until *closing is set. */
ucs_status_t tool_open_iface(uct_md_h md, uct_worker_h worker,
                             const uct_tl_resource_desc_t *resource, const bool *closing,
                             uct_iface_h *iface_p);

#endif
