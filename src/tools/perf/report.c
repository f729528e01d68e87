/* The table and the CSV, whose columns are UCX's. Extras go after them. */
#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char frame[] = "+-----------------------------------------------------------------"
                            "-----------------------------------------+";
static const char group_rule[] = "+--------------+--------------+------------------------------+"
                                 "---------------------+-----------------------+";
static const char column_rule[] = "+--------------+--------------+----------+---------+---------+"
                                  "----------+----------+-----------+-----------+";

static struct {
    perf_output_t output;
    bool silent; /* JSON has standard output. */
    FILE *json, *svg;
    const char *const *names;
    /* What the last heading said. */
    bool has_heading;
    double rank;
    perf_record_t *records;
    size_t count;
} report;

static FILE *open_file(const char *path)
{
    FILE *file = path == NULL ? NULL : fopen(path, "w");

    if (path != NULL && file == NULL) {
        tool_die("cannot write %s: %s", path, strerror(errno));
    }
    return file;
}

static void close_file(FILE *file, const char *path)
{
    if (ferror(file) || (file != stdout && fclose(file) != 0)) {
        tool_die("cannot write %s: %s", path, strerror(errno));
    }
}

void perf_report_open(const perf_output_t *output)
{
    report.output = *output;
    report.silent = output->json != NULL && strcmp(output->json, "-") == 0;
    report.json = report.silent ? stdout : open_file(output->json);
    report.svg = open_file(output->svg);
}

void perf_report_close(void)
{
    if (report.json != NULL) {
        perf_write_json(report.json, report.records, report.count);
        close_file(report.json, report.output.json);
    }
    if (report.svg != NULL) {
        perf_write_svg(report.svg, report.records, report.count);
        close_file(report.svg, report.output.svg);
    }
    for (size_t i = 0; i < report.count; i++) {
        free(report.records[i].options);
    }
    free(report.records);
}

bool perf_report_wants_protocol(void)
{
    return report.output.protocol || report.json != NULL || report.svg != NULL;
}

void perf_report_set_names(const char *const *names)
{
    report.names = names;
}

static void join_names(char *text, size_t size, const perf_params_t *sized)
{
    text[0] = '\0';
    for (unsigned i = 0; i < report.output.batch_count; i++) {
        tool_append(text, size, "%s%s", i == 0 ? "" : "/", report.names[i]);
    }
    if (sized != NULL && report.output.sweep) {
        tool_append(text, size, "%s%zu", text[0] == '\0' ? "" : "/", sized->size);
    }
}

static void print_csv_field(const char *text, const char *end)
{
    const char *quote = strpbrk(text, ",\"") != NULL ? "\"" : "";

    printf("%s", quote);
    for (; *text != '\0'; text++) {
        printf("%c%s", *text, *text == '"' ? "\"" : "");
    }
    printf("%s%s", quote, end);
}

static void print_description(const perf_params_t *params)
{
    printf("%s\n", frame);
    printf("| API:          %-91s|\n", params->kind->uct ? "transport layer" : "protocol layer");
    printf("| Test:         %-91s|\n", params->kind->title);
    printf("| Data layout:  %-91s|\n",
           params->kind->uct ? perf_layout_names[params->send_layout] : "(automatic)");
    printf("| Send memory:  %-91s|\n| Recv memory:  %-91s|\n", "host", "host");
    if (!report.output.sweep) {
        printf("| Message size: %-91zu|\n", params->size);
    }
    printf("| Window size:  %-91u|\n", params->window);
    if (params->kind->op == PERF_AM && !params->kind->uct) {
        printf("| AM header size: %-89zu|\n", params->header);
    }
}

static void print_csv_heading(void)
{
    for (unsigned i = 0; i < report.output.batch_count; i++) {
        const char *name = report.output.batches[i];

        while (strpbrk(name, "/\\") != NULL) {
            name = strpbrk(name, "/\\") + 1;
        }
        print_csv_field(name, ",");
    }
    printf("%siterations,%.1f_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,"
           "overall_mr%s%s\n",
           report.output.sweep ? "size," : "", report.rank,
           report.output.tails ? ",p90_lat,p99_lat,p99.9_lat,max_lat" : "",
           report.output.protocol ? ",protocol" : "");
}

static void print_table_heading(bool is_latency)
{
    const char *first = report.output.final_only ? "     Test     " : "    Stage     ";

    printf("%s\n|              |              |%s|   bandwidth (MB/s)  |  message rate (msg/s) |\n",
           group_rule,
           is_latency ? "        latency (usec)        " : "       overhead (usec)        ");
    printf("%s\n|%s| # iterations | %4.1f%%ile | average | overall |  average |  overall |  average"
           "  |  overall  |%s%s\n%s\n",
           column_rule, report.output.sweep ? "     Size     " : first, report.rank,
           report.output.tails ? "   90%ile    99%ile  99.9%ile   maximum" : "",
           report.output.protocol ? "  protocol" : "", column_rule);
}

void perf_report_begin(const perf_params_t *params)
{
    const perf_output_t *output = &report.output;
    bool changed = params->rank != report.rank;
    char name[sizeof(column_rule) - 2];

    if (report.silent) {
        return;
    }
    report.rank = params->rank;
    if (output->is_server) {
        print_description(params);
        printf("%s\n", frame);
    } else if (output->csv && !report.has_heading) {
        print_csv_heading();
    } else if (!output->csv && (changed || !report.has_heading)) {
        if (output->batch_count == 0) {
            print_description(params);
        }
        print_table_heading(params->kind->pattern != PERF_FLOW);
    }
    report.has_heading = true;
    if (output->batch_count > 0 && !output->csv && !output->final_only) {
        join_names(name, sizeof(name), params);
        printf("+%s%s\n", name, column_rule + 1 + strlen(name));
    }
    fflush(stdout);
}

/* Adds a number, with commas between its thousands if they were asked for. */
static void add_number(char *line, int width, int decimals, double value)
{
    char digits[64], grouped[96] = "";
    size_t whole;

    snprintf(digits, sizeof(digits), "%.*f", decimals, value);
    whole = strcspn(digits, ".");
    for (size_t i = 0; digits[i] != '\0'; i++) {
        bool comma = report.output.thousands && i > 0 && i < whole && (whole - i) % 3 == 0;

        tool_append(grouped, sizeof(grouped), "%s%c", comma ? "," : "", digits[i]);
    }
    tool_append(line, TOOL_LINE_MAX, " %*s", width - 1, grouped);
}

/* One write, so that threads do not mix their rows. */
static void print_table_row(const char *label, const perf_figures_t *figures, const char *protocol)
{
    char line[TOOL_LINE_MAX] = "";

    tool_append(line, sizeof(line), "%-14s", label);
    add_number(line, 14, 0, (double)figures->iterations);
    add_number(line, 11, 3, figures->percentile);
    add_number(line, 10, 3, figures->average.time);
    add_number(line, 10, 3, figures->overall.time);
    add_number(line, 12, 2, figures->average.bandwidth);
    add_number(line, 11, 2, figures->overall.bandwidth);
    add_number(line, 12, 0, figures->average.rate);
    add_number(line, 12, 0, figures->overall.rate);
    for (unsigned i = 1; report.output.tails && i < METER_TAILS; i++) {
        add_number(line, i == 1 ? 11 : 10, 3, figures->tails[i]);
    }
    if (report.output.protocol && protocol[0] != '\0') {
        tool_append(line, sizeof(line), "%s%s", report.output.tails ? "  " : "    ", protocol);
    }
    puts(line);
}

static void print_csv_row(const perf_params_t *params, const perf_figures_t *figures,
                          const char *protocol)
{
    for (unsigned i = 0; i < report.output.batch_count; i++) {
        print_csv_field(report.names[i], ",");
    }
    if (report.output.sweep) {
        printf("%zu,", params->size);
    }
    printf("%" PRIu64 ",%.3f,%.3f,%.3f,%.2f,%.2f,%.0f,%.0f", figures->iterations,
           figures->percentile, figures->average.time, figures->overall.time,
           figures->average.bandwidth, figures->overall.bandwidth, figures->average.rate,
           figures->overall.rate);
    for (unsigned i = 1; report.output.tails && i < METER_TAILS; i++) {
        printf(",%.3f", figures->tails[i]);
    }
    if (report.output.protocol) {
        printf(",");
        print_csv_field(protocol, "");
    }
    printf("\n");
}

void perf_report_progress(const perf_params_t *params, unsigned thread,
                          const perf_figures_t *figures)
{
    char label[32];

    if (report.silent || report.output.final_only) {
        return;
    }
    if (!report.output.csv) {
        snprintf(label, sizeof(label), "[thread %u]", thread);
        print_table_row(label, figures, "");
    } else if (params->threads == 1) {
        print_csv_row(params, figures, "");
    }
    fflush(stdout);
}

void perf_report_result(const perf_params_t *params, const perf_result_t *result)
{
    perf_record_t *record;
    char label[sizeof(record->name)];

    report.records = tool_grow(report.records, report.count, sizeof(*record));
    record = &report.records[report.count++];
    *record = (perf_record_t){.options = perf_params_format(params),
                              .kind = params->kind,
                              .size = params->size,
                              .rank = params->rank,
                              .result = *result};
    join_names(record->name, sizeof(record->name), NULL);
    if (record->name[0] == '\0') {
        tool_append(record->name, sizeof(record->name), "%s", params->kind->name);
    }

    if (report.silent) {
        return;
    }
    if (report.output.csv) {
        print_csv_row(params, &result->figures, result->protocol);
    } else {
        join_names(label, sizeof(label), params);
        print_table_row(report.output.final_only || report.output.sweep ? label : "Final:",
                        &result->figures, result->protocol);
    }
    fflush(stdout);
}
