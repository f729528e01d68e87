/* The results as JSON, with what it takes to repeat them. */
#include "report.h"

#include <tools/common/os.h>

#include <ucp/api/ucp.h>
#include <ucs/config/parser.h>
#include <ucs/sys/host.h>

#include <inttypes.h>
#include <string.h>

/* The length of the UTF-8 sequence that starts here, or zero if it is not one. */
static size_t utf8_length(const uint8_t *text)
{
    size_t length = 2 + (text[0] >= 0xe0) + (text[0] >= 0xf0);

    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
    }
    return text[0] >= 0xc2 && text[0] <= 0xf4 ? length : 0;
}

static void write_string(FILE *file, const char *before, const char *text)
{
    fprintf(file, "%s\"", before);
    for (const uint8_t *c = (const uint8_t *)text; *c != '\0'; c++) {
        size_t length = *c < 0x80 ? 1 : utf8_length(c);

        if (*c == '"' || *c == '\\') {
            fprintf(file, "\\%c", *c);
        } else if (*c < ' ' || length == 0) {
            fprintf(file, "\\u%04x", *c);
        } else {
            fwrite(c, 1, length, file);
            c += length - 1;
        }
    }
    fprintf(file, "\"");
}

static void write_settings(FILE *file)
{
    FILE *scratch = os_scratch_file();
    const char *separator = "\n    ";
    char line[4096];

    ucs_config_parser_print_all_opts(scratch, UCS_DEFAULT_ENV_PREFIX, UCS_CONFIG_PRINT_CONFIG,
                                     &ucs_config_global_list, NULL);
    fseek(scratch, 0, SEEK_SET);
    while (fgets(line, sizeof(line), scratch) != NULL) {
        char *equals = strchr(line, '=');

        if (strncmp(line, "UCX_", 4) == 0 && equals != NULL) {
            equals[strcspn(equals, "\r\n")] = '\0';
            *equals = '\0';
            write_string(file, separator, line);
            write_string(file, ": ", equals + 1);
            separator = ",\n    ";
        }
    }
    fclose(scratch);
}

static void write_record(FILE *file, const perf_record_t *record)
{
    const perf_figures_t *figures = &record->result.figures;

    write_string(file, "\n    {\"name\": ", record->name);
    write_string(file, ", \"test\": ", record->kind->name);
    fprintf(file, ", \"size\": %zu", record->size);
    write_string(file, ", \"protocol\": ", record->result.protocol);
    write_string(file, ",\n     \"options\": ", record->options);
    fprintf(file,
            ",\n     \"iterations\": %" PRIu64 ", \"iterations_per_sample\": %u, \"usec\": %.6g, "
            "\"mib_per_sec\": %.6g, \"messages_per_sec\": %.6g,\n     \"percentiles_usec\": {",
            figures->iterations, record->result.batch, figures->overall.time,
            figures->overall.bandwidth, figures->overall.rate);
    for (unsigned i = 0; i < METER_TAILS; i++) {
        fprintf(file, "%s\"%g\": %.6g", i == 0 ? "" : ", ", meter_tail_ranks[i], figures->tails[i]);
    }
    fprintf(file, "},\n     \"rank\": %g, \"rank_usec\": %.6g}", record->rank, figures->percentile);
}

void perf_write_json(FILE *file, const perf_record_t *records, size_t count)
{
    write_string(file, "{\n  \"weft\": ", PACKAGE_VERSION);
    write_string(file, ",\n  \"api\": ", ucp_get_version_string());
    write_string(file, ",\n  \"host\": ", ucs_host_name());
    fprintf(file, ",\n  \"results\": [");
    for (size_t i = 0; i < count; i++) {
        fprintf(file, "%s", i == 0 ? "" : ",");
        write_record(file, &records[i]);
    }
    fprintf(file, "\n  ],\n  \"settings\": {");
    write_settings(file);
    fprintf(file, "\n  }\n}\n");
}
