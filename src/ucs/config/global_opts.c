/* The settings of the process, which libucs reads as it is loaded. */
#include <ucs/config/log_opts.h>
#include <ucs/config/source.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/string.h>
#include <ucs/sys/text.h>
#include <ucs/sys/thread.h>

ucs_global_opts_t ucs_global_opts = {
    .log_component = {.log_level = UCS_LOG_LEVEL_WARN, .name = "UCX"}, .warn_unused_env_vars = 1};

/* A program may hold its own copy of ucs_global_opts, of the size that it was linked with. */
typedef struct process_opts {
    ucs_global_opts_t shared; /* In `current`, copied from there before each use. */
    char *log_filter;
    size_t log_size;
    unsigned log_backups;
} process_opts_t;

static process_opts_t current = {.log_size = UCS_MEMUNITS_INF};

/* Guards `current` and the strings, which any thread may need for a log line. Nothing logs while it
 * is held. */
static ucs_mutex_t lock;
UCS_FORK_GUARD(lock, NULL)

/* Also takes "warning", and the names in the header, such as "trace_data". */
static int read_level(const char *text, void *dest, const void *arg)
{
    const char *rest = ucs_same_word(text, "warning") ? "warn" : ucs_skip_prefix(text, "trace_");

    return ucs_config_sscanf_enum(rest == NULL ? text : rest, dest, arg);
}

/* clang-format off */
#define TYPE_LEVEL                                                                                 \
    {read_level, ucs_config_sprintf_enum, ucs_config_clone_log_comp, ucs_config_release_nop,       \
     ucs_config_help_enum, ucs_config_doc_nop, ucs_log_level_names}
/* clang-format on */

static ucs_config_field_t process_table[] = {
    {"LOG_LEVEL", "warn", "The least serious messages to write.",
     offsetof(ucs_global_opts_t, log_component), TYPE_LEVEL},
    {"LOG_FILE", "stderr",
     "Where messages go: stderr, stdout, or a file to append to. In its name, %p is the process id "
     "and %h the host's name.",
     offsetof(ucs_global_opts_t, log_file), UCS_CONFIG_TYPE_STRING},
    {"LOG_FILE_SIZE", "inf",
     "The size at which a log file is full, and a new one is begun. It must be a regular file.",
     offsetof(process_opts_t, log_size), UCS_CONFIG_TYPE_MEMUNITS},
    {"LOG_FILE_ROTATE", "0", "How many full log files to keep, as NAME.1 (the newest) and so on.",
     offsetof(process_opts_t, log_backups), UCS_CONFIG_TYPE_UINT},
    {"LOG_FILE_FILTER", "*",
     "Write only the messages of source files whose path matches this, such as */tcp/*.",
     offsetof(process_opts_t, log_filter), UCS_CONFIG_TYPE_STRING},
    {"MODULE_DIR", "", "A folder of transport modules to load, before those that are installed.",
     offsetof(ucs_global_opts_t, module_dir), UCS_CONFIG_TYPE_STRING},
    {"WARN_UNUSED_ENV_VARS", "y",
     "Warn of each UCX_ name that is not a setting, or that asks for what Weft does not do.",
     offsetof(ucs_global_opts_t, warn_unused_env_vars), UCS_CONFIG_TYPE_BOOL},
    {0}};
UCS_CONFIG_DECLARE_TABLE(process_table, "Process", "", process_opts_t)

static void swap_strings(char **a, char **b)
{
    char *old = *a;

    *a = *b;
    *b = old;
}

/* Takes over the values in `opts`. Other threads read the numbers with no lock, so spare them. */
static void install(process_opts_t *all)
{
    ucs_global_opts_t *opts = &all->shared;

    ucs_mutex_lock(&lock);
    current.log_size = all->log_size;
    current.log_backups = all->log_backups;
    swap_strings(&current.log_filter, &all->log_filter);
    if (ucs_global_opts.log_component.log_level != opts->log_component.log_level) {
        ucs_global_opts.log_component.log_level = opts->log_component.log_level;
    }
    if (ucs_global_opts.warn_unused_env_vars != opts->warn_unused_env_vars) {
        ucs_global_opts.warn_unused_env_vars = opts->warn_unused_env_vars;
    }
    swap_strings(&ucs_global_opts.log_file, &opts->log_file);
    swap_strings(&ucs_global_opts.module_dir, &opts->module_dir);
    ucs_mutex_unlock(&lock);
    ucs_config_parser_release_opts(all, process_table);
}

static ucs_status_t snapshot(process_opts_t *opts)
{
    ucs_mutex_lock(&lock);
    current.shared = ucs_global_opts;
    ucs_status_t status = ucs_config_parser_clone_opts(&current, opts, process_table);
    ucs_mutex_unlock(&lock);
    return status;
}

ucs_status_t ucs_global_opts_set_value(const char *name, const char *value)
{
    process_opts_t opts;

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
    current.shared = ucs_global_opts;
    ucs_status_t status = ucs_config_parser_get_value(&current, process_table, name, value, max);
    ucs_mutex_unlock(&lock);
    return status;
}

bool ucs_log_output_get(const char *source, ucs_log_output_t *output)
{
    ucs_mutex_lock(&lock);
    const char *path = ucs_global_opts.log_file, *filter = current.log_filter;
    bool is_wanted = filter == NULL || *filter == '\0' || ucs_glob_match(filter, source);

    ucs_strncpy_safe(output->path, path == NULL || *path == '\0' ? "stderr" : path,
                     sizeof(output->path));
    output->size = current.log_size;
    output->backups = current.log_backups;
    ucs_mutex_unlock(&lock);
    return is_wanted;
}

void ucs_global_opts_print(FILE *stream, ucs_config_print_flags_t flags)
{
    process_opts_t opts;

    if (snapshot(&opts) == UCS_OK) {
        ucs_config_parser_print_opts(stream, process_table_config_entry.name, &opts, process_table,
                                     NULL, UCS_DEFAULT_ENV_PREFIX, flags, NULL);
        ucs_config_parser_release_opts(&opts, process_table);
    }
}

/* There is no caller to fail here, so a bad value is logged and its default stays. */
UCS_F_CTOR static void read_global_opts(void)
{
    process_opts_t opts = {0};

    ucs_config_file_vars();
    ucs_config_register(UCS_CONFIG_GET_TABLE(process_table));
    if (ucs_config_fill(&opts, UCS_CONFIG_GET_TABLE(process_table), NULL, NULL, true) == UCS_OK) {
        install(&opts);
    }
}
