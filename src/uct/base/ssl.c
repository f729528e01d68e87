/* Loads the module that encrypts, and keeps a job with a key from transports that cannot use it. */
#include <uct/base/ssl.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/module.h>
#include <ucs/sys/string.h>
#include <ucs/sys/text.h>
#include <uct/base/registry.h>

#include <stdatomic.h>

static ucs_config_field_t table[] = {
    {"KEY_FILE", UCT_SSL_NO_KEY, "", offsetof(uct_ssl_config_t, key_file), UCS_CONFIG_TYPE_STRING},
    {"TLS", "all", "", offsetof(uct_ssl_config_t, transports), UCS_CONFIG_TYPE_ALLOW_LIST},
    {0}};

ucs_config_global_list_entry_t uct_ssl_config_entry = {
    .name = "Encryption", .prefix = "", .table = table, .size = sizeof(uct_ssl_config_t)};

static const uct_ssl_ops_t *_Atomic registered;

void uct_ssl_register(const uct_ssl_ops_t *ops)
{
    if (ops->abi == UCT_SSL_ABI && registered == NULL) {
        registered = ops;
    }
}

static const uct_ssl_ops_t *load_module(void)
{
    const ucs_module_t *module = registered == NULL ? ucs_modules_load_subfolder("ssl") : NULL;
    const uct_ssl_ops_t *ops = registered;

    if (ops == NULL && module == NULL) {
        ucs_error("UCX_KEY_FILE is set, but the module that encrypts is not installed: build Weft "
                  "on Linux, with OpenSSL 3's headers (libssl-dev)");
    } else if (ops == NULL) {
        ucs_error("UCX_KEY_FILE is set, but %s cannot be used (%s): install OpenSSL 3, or rebuild "
                  "the module",
                  module->path,
                  module->problem != NULL ? module->problem : "it is of another version of Weft");
    }
    return ops;
}

static bool has_key(const uct_ssl_config_t *config)
{
    return !ucs_same_word(config->key_file, UCT_SSL_NO_KEY);
}

ucs_status_t uct_ssl_key_open(const uct_ssl_config_t *config, uct_ssl_key_t **key_p)
{
    *key_p = NULL;
    if (!has_key(config)) {
        return UCS_OK;
    }
    if (config->key_file[0] == '\0') {
        ucs_error("UCX_KEY_FILE is empty: give the path of a key, or " UCT_SSL_NO_KEY
                  " to send in the clear");
        return UCS_ERR_INVALID_PARAM;
    }
    /* Not UCS_ERR_UNSUPPORTED, which callers take for a transport to do without. */
    const uct_ssl_ops_t *ops = load_module();
    return ops == NULL ? UCS_ERR_INVALID_PARAM : ops->key_open(config->key_file, key_p);
}

void uct_ssl_key_close(uct_ssl_key_t *key)
{
    if (key != NULL) {
        key->ops->key_close(key);
    }
}

static bool ignores_key(const uct_ssl_config_t *config, const uct_tl_t *tl)
{
    return has_key(config) && (tl->flags & (UCT_TL_NETWORK | UCT_TL_ENCRYPTS)) == UCT_TL_NETWORK;
}

bool uct_ssl_excludes(const uct_ssl_config_t *config, const uct_tl_t *tl)
{
    return ignores_key(config, tl) && !(config->transports.mode == UCS_CONFIG_ALLOW_LIST_ALLOW &&
                                        uct_tl_is_selected(tl, &config->transports));
}

ucs_status_t uct_ssl_list_devices(const uct_ssl_config_t *config, const uct_tl_t *tl,
                                  const void *tl_config, uct_device_t **devices_p,
                                  unsigned *count_p)
{
    ucs_status_t status = tl->list_devices(tl_config, devices_p, count_p);

    if (status == UCS_OK && uct_ssl_excludes(config, tl)) {
        for (unsigned i = 0; i < *count_p; i++) {
            snprintf((*devices_p)[i].problem, sizeof((*devices_p)->problem),
                     "UCX_KEY_FILE is set, and %s cannot encrypt; to use it in the clear, name it "
                     "in UCX_TLS",
                     tl->name);
        }
    }
    return status;
}

/* Once for each transport, however many domains a process opens. */
static void warn_of_clear_text(const uct_tl_t *tl)
{
    static const uct_tl_t *_Atomic warned[UCT_TL_MAX];

    for (unsigned i = 0; i < UCT_TL_MAX && warned[i] != tl; i++) {
        const uct_tl_t *none = NULL;

        if (atomic_compare_exchange_strong(&warned[i], &none, tl)) {
            ucs_warn("UCX_TLS names %s, which does not use UCX_KEY_FILE: what it carries is not "
                     "encrypted, and its peers need no key",
                     tl->name);
            return;
        }
    }
}

ucs_status_t uct_ssl_md_open(const uct_ssl_config_t *config, const uct_tl_t *tl,
                             const void *tl_config, const uct_device_t *devices, unsigned count,
                             uct_md_h *md_p)
{
    uct_ssl_key_t *key = NULL;
    uct_md_h md;
    ucs_status_t status = tl->flags & UCT_TL_ENCRYPTS ? uct_ssl_key_open(config, &key) : UCS_OK;

    if (status == UCS_OK) {
        status = tl->md_open(tl_config, devices, count, &md);
    }
    if (status != UCS_OK) {
        uct_ssl_key_close(key);
        return status;
    }
    if (ignores_key(config, tl)) {
        warn_of_clear_text(tl);
    }
    md->tl = tl;
    md->ssl_key = key;
    *md_p = md;
    return UCS_OK;
}

void uct_ssl_md_close(uct_md_h md)
{
    uct_ssl_key_t *key = md->ssl_key;

    md->tl->md_close(md);
    uct_ssl_key_close(key);
}
