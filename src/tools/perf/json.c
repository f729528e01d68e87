/* The results as JSON, with what it takes to repeat them. */
#include "report.h"

#include <tools/common/os.h>

#include <ucp/api/ucp.h>
#include <ucs/config/parser.h>
#include <ucs/sys/host.h>

#include <inttypes.h>
#include <string.h>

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
            tool_write_json_string(file, separator, line);
            tool_write_json_string(file, ": ", equals + 1);
            separator = ",\n    ";
        }
    }
    fclose(scratch);
}

static void write_record(FILE *file, const perf_record_t *record)
{
    const perf_figures_t *figures = &record->result.figures;

    tool_write_json_string(file, "\n    {\"name\": ", record->name);
    tool_write_json_string(file, ", \"test\": ", record->kind->name);
    fprintf(file, ", \"size\": %zu", record->size);
    tool_write_json_string(file, ", \"protocol\": ", record->result.protocol);
    tool_write_json_string(file, ",\n     \"options\": ", record->options);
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
    tool_write_json_string(file, "{\n  \"weft\": ", PACKAGE_VERSION);
    tool_write_json_string(file, ",\n  \"api\": ", ucp_get_version_string());
    tool_write_json_string(file, ",\n  \"host\": ", ucs_host_name());
    fprintf(file, ",\n  \"results\": [");
    for (size_t i = 0; i < count; i++) {
        fprintf(file, "%s", i == 0 ? "" : ",");
        write_record(file, &records[i]);
    }
    fprintf(file, "\n  ],\n  \"settings\": {");
    write_settings(file);
    fprintf(file, "\n  }\n}\n");
}
