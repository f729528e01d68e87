/* Feeds a ucx.conf to the parser, and checks that each value it accepts prints and reads back. */
#include <ucs/config/source.h>
#include <ucs/debug/log_def.h>
#include <uct/base/registry.h>

#include <stdlib.h>
#include <string.h>

static const char *const words[] = {"a", "b", NULL};

/* One of each type, each under a name of one letter, which the fuzzer finds at once. */
typedef struct slot {
    uint64_t bytes[4];
} slot_t;

static ucs_config_field_t types[] = {
    {"S", "", "", 0 * sizeof(slot_t), UCS_CONFIG_TYPE_STRING},
    {"I", "0", "", 1 * sizeof(slot_t), UCS_CONFIG_TYPE_INT},
    {"U", "0", "", 2 * sizeof(slot_t), UCS_CONFIG_TYPE_ULUNITS},
    {"H", "0x0", "", 3 * sizeof(slot_t), UCS_CONFIG_TYPE_HEX},
    {"D", "0", "", 4 * sizeof(slot_t), UCS_CONFIG_TYPE_DOUBLE},
    {"B", "", "", 5 * sizeof(slot_t), UCS_CONFIG_TYPE_BITMAP(words)},
    {"T", "0", "", 6 * sizeof(slot_t), UCS_CONFIG_TYPE_TIME},
    {"M", "0", "", 7 * sizeof(slot_t), UCS_CONFIG_TYPE_MEMUNITS},
    {"R", "0", "", 8 * sizeof(slot_t), UCS_CONFIG_TYPE_RANGE_SPEC},
    {"L", "all", "", 9 * sizeof(slot_t), UCS_CONFIG_TYPE_ALLOW_LIST},
    {0}};
UCS_CONFIG_DECLARE_TABLE(types, "Types", "", slot_t[10])

static ucs_log_func_rc_t discard(const char *file UCS_V_UNUSED, unsigned line UCS_V_UNUSED,
                                 const char *function UCS_V_UNUSED,
                                 ucs_log_level_t level UCS_V_UNUSED,
                                 const ucs_log_component_config_t *component UCS_V_UNUSED,
                                 const char *format, va_list args)
{
    char text[256];

    vsnprintf(text, sizeof(text), format, args);
    return UCS_LOG_FUNC_RC_STOP;
}

/* Text and floating point are left out: quotes and rounding may rightly change them. */
static void check_reprint(slot_t *opts)
{
    for (const char *letter = "IUHBMR"; *letter != '\0'; letter++) {
        char name[] = {*letter, '\0'}, first[64], second[64];

        if (ucs_config_parser_get_value(opts, types, name, first, sizeof(first)) != UCS_OK ||
            ucs_config_parser_set_value(opts, types, NULL, name, first) != UCS_OK ||
            ucs_config_parser_get_value(opts, types, name, second, sizeof(second)) != UCS_OK ||
            strcmp(first, second) != 0) {
            abort();
        }
    }
}

static void fill(const ucs_config_global_list_entry_t *entry, const ucs_config_var_t *vars)
{
    void *opts = calloc(1, entry->size + 1);

    if (opts != NULL && ucs_config_fill(opts, entry, "UCX_MPI_", vars, true) == UCS_OK) {
        for (const ucs_config_field_t *field = entry->table; field->name != NULL; field++) {
            char short_buffer[8];

            ucs_config_parser_get_value(opts, entry->table, field->name, short_buffer,
                                        sizeof(short_buffer));
        }
        if (entry->table == types) {
            check_reprint(opts);
            uct_device_is_selected("a10:1", (ucs_config_allow_list_t *)((slot_t *)opts + 9));
        }
        ucs_config_parser_release_opts(opts, entry->table);
    }
    free(opts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const ucs_config_global_list_entry_t *entry;
    ucs_config_var_t *vars = NULL;
    char *text = calloc(1, size + 1);

    if (text == NULL) {
        return 0;
    }
    ucs_config_register(UCS_CONFIG_GET_TABLE(types));
    ucs_log_push_handler(discard);
    ucs_config_vars_parse(&vars, UCS_CONFIG_FROM_FILE, "fuzz", memcpy(text, data, size), size);
    ucs_list_for_each (entry, &ucs_config_global_list, list) {
        fill(entry, vars);
    }

    /* Looking for the nearest name is slow, so only the last one is checked, of some inputs. */
    if (vars != NULL && size % 8 == 0) {
        ucs_config_var_t last = *vars;

        last.next = NULL;
        ucs_config_vars_check(&last, "UCX_MPI_");
    }
    ucs_log_pop_handler();
    ucs_config_vars_free(vars);
    free(text);
    return 0;
}
