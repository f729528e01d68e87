/* The list of transports, and how settings choose among them and their devices. */
#ifndef UCT_REGISTRY_H
#define UCT_REGISTRY_H

#include <uct/base/transport.h>

BEGIN_C_DECLS

enum {
    UCT_TL_MAX = 16
};

/*
 * Stores the registered transports, sorted by name, and returns their number. Modules are loaded
 * first, unless every name in an allowing `wanted` is built in. NULL wants them all.
 */
unsigned uct_tl_list(const ucs_config_allow_list_t *wanted, const uct_tl_t *tls[UCT_TL_MAX]);

/* Whether a UCX_TLS list selects a transport. */
bool uct_tl_is_selected(const uct_tl_t *tl, const ucs_config_allow_list_t *list);

/* Whether it names a transport only to set up others' connections, as in "tcp:aux". */
bool uct_tl_is_auxiliary(const uct_tl_t *tl, const ucs_config_allow_list_t *list);

/*
 * Whether a list like UCX_NET_DEVICES selects a device. "mlx5_0" covers "mlx5_0:1", and "eth[0-3]"
 * stands for four names.
 */
bool uct_device_is_selected(const char *device, const ucs_config_allow_list_t *list);

END_C_DECLS

#endif
