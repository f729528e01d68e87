/* The settings of the process, which libucs reads as it is loaded. */
#include <ucs/config/source.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/os.h>
#include <ucs/sys/thread.h>

ucs_global_opts_t ucs_global_opts = {
    .log_component = {.log_level = UCS_LOG_LEVEL_WARN, .name = "UCX"}, .warn_unused_env_vars = 1};

/* Guards the strings, which any thread may need for a log line. Nothing logs while it is held. */
static ucs_mutex_t lock;
UCS_FORK_GUARD(lock, NULL)

static ucs_config_field_t process_table[] = {
    {"LOG_LEVEL", "warn", "The least serious messages to write.",
     offsetof(ucs_global_opts_t, log_component), UCS_CONFIG_TYPE_LOG_COMP},
    {"LOG_FILE", "stderr",
     "Where messages go: stderr, stdout, or a file to append to. In its name, %p is the process id "
     "and %h the host's name.",
     offsetof(ucs_global_opts_t, log_file), UCS_CONFIG_TYPE_STRING},
    {"MODULE_DIR", "", "A folder of transport modules to load, before those that are installed.",
     offsetof(ucs_global_opts_t, module_dir), UCS_CONFIG_TYPE_STRING},
    {"WARN_UNUSED_ENV_VARS", "y", "Warn of each UCX_ name that is not a setting.",
     offsetof(ucs_global_opts_t, warn_unused_env_vars), UCS_CONFIG_TYPE_BOOL},
    {0}};
UCS_CONFIG_DECLARE_TABLE(process_table, "Process", "", ucs_global_opts_t)

static void swap_strings(char **a, char **b)
{
    char *old = *a;

    *a = *b;
    *b = old;
}

/* Takes over the values in `opts`. Other threads read the numbers with no lock, so spare them. */
static void install(ucs_global_opts_t *opts)
{
    ucs_mutex_lock(&lock);
    if (ucs_global_opts.log_component.log_level != opts->log_component.log_level) {
        ucs_global_opts.log_component.log_level = opts->log_component.log_level;
    }
    if (ucs_global_opts.warn_unused_env_vars != opts->warn_unused_env_vars) {
        ucs_global_opts.warn_unused_env_vars = opts->warn_unused_env_vars;
    }
    swap_strings(&ucs_global_opts.log_file, &opts->log_file);
    swap_strings(&ucs_global_opts.module_dir, &opts->module_dir);
    ucs_mutex_unlock(&lock);
    ucs_config_parser_release_opts(opts, process_table);
}

static ucs_status_t snapshot(ucs_global_opts_t *opts)
{
    ucs_mutex_lock(&lock);
    ucs_status_t status = ucs_config_parser_clone_opts(&ucs_global_opts, opts, process_table);
    ucs_mutex_unlock(&lock);
    return status;
}

ucs_status_t ucs_global_opts_set_value(const char *name, const char *value)
{
    ucs_global_opts_t opts;

    if (!ucs_config_has_field(process_table, NULL, name)) {
        return UCS_ERR_NO_ELEM;
    }
    ucs_status_t status = snapshot(&opts);
    if (status != UCS_OK) {
        return status;
    }
    status = ucs_config_parser_set_value(&opts, process_table, NULL, name, value);
    if (status == UCS_OK) {
        install(&opts);
    } else {
        ucs_config_parser_release_opts(&opts, process_table);
    }
    return status;
}

ucs_status_t ucs_global_opts_get_value(const char *name, char *value, size_t max)
{
    ucs_mutex_lock(&lock);
    ucs_status_t status =
        ucs_config_parser_get_value(&ucs_global_opts, process_table, name, value, max);
    ucs_mutex_unlock(&lock);
    return status;
}

void ucs_global_opts_print(FILE *stream, ucs_config_print_flags_t flags)
{
    ucs_global_opts_t opts;

    if (snapshot(&opts) == UCS_OK) {
        ucs_config_parser_print_opts(stream, process_table_config_entry.name, &opts, process_table,
                                     NULL, UCS_DEFAULT_ENV_PREFIX, flags, NULL);
        ucs_config_parser_release_opts(&opts, process_table);
    }
}

/* There is no caller to fail here, so a bad value is logged and its default stays. */
UCS_F_CTOR static void read_global_opts(void)
{
    ucs_global_opts_t opts = {0};

    ucs_config_file_vars();
    ucs_config_register(UCS_CONFIG_GET_TABLE(process_table));
    if (ucs_config_fill(&opts, UCS_CONFIG_GET_TABLE(process_table), NULL, NULL, true) == UCS_OK) {
        install(&opts);
    }
}
