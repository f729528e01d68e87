/* The inside of a ucp_config_t, shared by the code that reads one and the code that applies it. */
#ifndef UCP_CONFIG_TABLE_H
#define UCP_CONFIG_TABLE_H

#include <ucp/base/config.h>
#include <ucs/config/source.h>

struct ucp_config {
    ucs_config_allow_list_t tls;
    char *key_file;
    ucs_config_allow_list_t net_devices, shm_devices, self_devices;
    int warn_invalid;
    unsigned max_rma_rails;
    ucp_settings_t settings; /* As typed; ucp_config_settings puts them in range. */

    /* From ucp_config_modify and a named file. Transports' tables are filled only when opened. */
    ucs_config_var_t *vars;
    char env_prefix[64];
};

ucp_settings_t ucp_config_settings(const ucp_config_t *config);

#endif
