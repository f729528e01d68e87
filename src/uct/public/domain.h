/* What stands behind the public handles of components, settings and memory domains. */
#ifndef UCT_PUBLIC_DOMAIN_H
#define UCT_PUBLIC_DOMAIN_H

#include <uct/base/ssl.h>

/* Whether a struct of parameters or attributes has a field. */
#define UCT_HAS(params, field) (((params)->field_mask & (field)) != 0)

/* All three public kinds of settings. */
typedef struct uct_config {
    const uct_tl_t *tl;
    void *values; /* NULL if the transport has no table. */
    uct_ssl_config_t ssl;
} uct_config_t;

/*
 * A transport's domain, with the settings and devices that must outlive it.
 *
 * A registration is good only in the domain that made it. So interfaces share the public domain of
 * a transport with keys, and a network transport with keys has one for each device. The public
 * domain of any other only lists the devices, and each interface opens its own.
 */
typedef struct uct_domain {
    uct_md_t handle;
    uct_config_t config;
    uct_device_t *devices; /* The usable ones. */
    unsigned count;
    uct_md_h md; /* NULL if it only lists. */
} uct_domain_t;

static inline const uct_tl_t *uct_component_tl(uct_component_h component)
{
    return (const uct_tl_t *)component;
}

static inline uct_domain_t *uct_domain_of(uct_md_h md)
{
    return ucs_container_of(md, uct_domain_t, handle);
}

static inline bool uct_tl_has_keys(const uct_tl_t *tl)
{
    return tl->mem_reg != NULL || tl->mem_alloc != NULL;
}

/* Opens a domain on one device, or on all if that is NULL. A NULL `config` is read afresh. */
ucs_status_t uct_domain_open(const uct_tl_t *tl, const uct_config_t *config, const char *device,
                             uct_domain_t **domain_p);
void uct_domain_close(uct_domain_t *domain);

/* The UCT_MD_FLAG_ bits. */
uint64_t uct_domain_flags(const uct_domain_t *domain);

/* Logs it, and returns UCS_ERR_NO_MEMORY. */
ucs_status_t uct_no_memory(const char *what);

#endif
