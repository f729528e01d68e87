/*
 * Usage: probe init|print|all|modules|log [FILE]
 * Reads the settings as Open MPI does, and makes a context, or prints UCP's, all, or the modules,
 * or logs 500 numbered lines.
 */
#include <ucp/api/ucp.h>
#include <ucs/config/parser.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/module.h>

#include <string.h>

static ucs_status_t init(const ucp_config_t *config)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;
    ucs_status_t status = ucp_init(&params, config, &context);

    if (status == UCS_OK) {
        ucp_context_print_info(context, stdout);
        ucp_cleanup(context);
    }
    return status;
}

int main(int argc, char **argv)
{
    ucs_status_t status = UCS_OK;
    ucp_config_t *config;

    if (argc < 2 || ucp_config_read("MPI", argv[2], &config) != UCS_OK) {
        return 1;
    }
    if (strcmp(argv[1], "init") == 0) {
        status = init(config);
    } else if (strcmp(argv[1], "print") == 0) {
        ucp_config_print(config, stdout, NULL, UCS_CONFIG_PRINT_CONFIG);
    } else if (strcmp(argv[1], "all") == 0) {
        ucs_config_parser_print_all_opts(stdout, UCS_DEFAULT_ENV_PREFIX,
                                         UCS_CONFIG_PRINT_CONFIG | UCS_CONFIG_PRINT_DOC,
                                         &ucs_config_global_list, NULL);
    } else if (strcmp(argv[1], "log") == 0) {
        for (int i = 1; i <= 500; i++) {
            ucs_warn("line %d", i);
        }
    } else {
        for (const ucs_module_t *module = ucs_modules_load(); module; module = module->next) {
            printf("%s: %s\n", module->path, module->problem ? module->problem : "loaded");
        }
    }
    ucp_config_release(config);
    return status != UCS_OK;
}
