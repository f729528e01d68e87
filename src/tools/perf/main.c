/*
 * ucx_perftest. The client works out the list of tests, and sends each one's options to the server
 * as text, which the server parses and checks as it would a command line.
 */
#include "report.h"

#include <tools/common/control.h>
#include <tools/common/os.h>

#include <stdlib.h>
#include <string.h>

const char tool_name[] = "ucx_perftest";

enum {
    CPU_MAX = 1024,
    /* Without -n, each size of a sweep moves about this much, within these counts. */
    SWEEP_BYTES = 1 << 30,
    SWEEP_ITERATIONS_MIN = 20,
    SWEEP_ITERATIONS_MAX = 100000
};

typedef struct batch {
    char ***lines; /* The words of each. */
    size_t count;
} batch_t;

typedef struct job {
    perf_params_t params;
    perf_output_t output;
    control_address_t address;
    const char *bind;
    bool loopback;
    unsigned cpus[CPU_MAX], cpu_count;
    unsigned timeout;
    size_t sweep_min, sweep_max;
    batch_t batches[PERF_BATCHES_MAX];
    const char *names[PERF_BATCHES_MAX];
    bool failed;
} job_t;

static void parse_cpus(job_t *job, const char *text)
{
    char **items = tool_split(text, ',');

    for (job->cpu_count = 0; items[job->cpu_count] != NULL; job->cpu_count++) {
        if (job->cpu_count == CPU_MAX) {
            tool_die("-c: give at most %d CPUs", CPU_MAX);
        }
        job->cpus[job->cpu_count] = tool_parse_number("-c", items[job->cpu_count], 0, CPU_MAX - 1);
    }
    free((void *)items);
}

static void parse_sweep(job_t *job, const char *text)
{
    if (!tool_parse_range("--sweep", text, 1, PERF_SIZE_MAX, &job->sweep_min, &job->sweep_max)) {
        tool_die("--sweep: '%s' is not a range of sizes, such as 8..4m", text);
    }
    job->output.sweep = job->output.protocol = true;
}

static void add_batch_line(char **words, void *arg)
{
    batch_t *batch = arg;
    perf_params_t scratch;

    if (words[0][0] == '-' || words[1] == NULL) {
        tool_die("a line is a one-word name and then options, such as: small -t tag_lat -s 8");
    }
    perf_params_init(&scratch);
    perf_params_parse(&scratch, words);
    batch->lines = (char ***)tool_grow((void *)batch->lines, batch->count, sizeof(char **));
    batch->lines[batch->count++] = words;
}

static void add_batch(job_t *job, const char *path)
{
    if (job->output.batch_count == PERF_BATCHES_MAX) {
        tool_die("give at most %d batch files", PERF_BATCHES_MAX);
    }
    tool_read_lines(path, add_batch_line, &job->batches[job->output.batch_count]);
    job->output.batches[job->output.batch_count++] = path;
}

static void set_host(job_t *job, const char *host)
{
    if (job->address.host != NULL) {
        tool_die("'%s' and '%s' both look like the server's name; see ucx_perftest -h",
                 job->address.host, host);
    }
    if (strncmp(host, "lid:", 4) == 0 || strncmp(host, "guid:", 5) == 0) {
        tool_die("set-up by MAD is not supported: give the server's host name or IP address");
    }
    job->address.host = host;
}

static void set_run_option(job_t *job, const tool_arg_t *arg)
{
    switch (arg->id) {
    case TOOL_OPERAND:
        set_host(job, arg->value);
        break;
    case 'l':
        job->loopback = true;
        break;
    case 'p':
        job->address.port = tool_parse_number("-p", arg->value, 0, UINT16_MAX);
        break;
    case '6':
        job->address.ipv6 = true;
        break;
    case PERF_OPT_BIND:
        job->bind = arg->value;
        break;
    case 'c':
        parse_cpus(job, arg->value);
        break;
    case 'b':
        add_batch(job, arg->value);
        break;
    case PERF_OPT_SWEEP:
        parse_sweep(job, arg->value);
        break;
    case PERF_OPT_TIMEOUT:
        job->timeout = tool_parse_number("--timeout", arg->value, 0, INT32_MAX);
        break;
    case 'f':
        job->output.final_only = true;
        break;
    case 'v':
        job->output.csv = true;
        break;
    case 'N':
        job->output.thousands = true;
        break;
    case 'X':
        job->output.protocol = true;
        break;
    case 'q':
        tool_set_quiet(true);
        break;
    case PERF_OPT_TAILS:
        job->output.tails = true;
        break;
    case PERF_OPT_JSON:
        job->output.json = arg->value;
        break;
    case PERF_OPT_SVG:
        job->output.svg = arg->value;
        break;
    default:
        perf_print_help();
        exit(tool_finish(true));
    }
}

static void parse_command_line(job_t *job, char **argv)
{
    tool_arg_t *args = tool_parse_options(argv, perf_options);
    const char *problem;

    perf_params_init(&job->params);
    for (const tool_arg_t *arg = args; arg->id != TOOL_OPTIONS_END; arg++) {
        if (!perf_params_set(&job->params, arg)) {
            set_run_option(job, arg);
        }
    }
    free(args);
    if (job->loopback && job->address.host != NULL) {
        tool_die("-l runs without a server, so leave out '%s'", job->address.host);
    }
    job->output.is_server = !job->loopback && job->address.host == NULL;

    /* What can be refused now is, before the server is disturbed. */
    problem = job->params.refusal;
    if (!job->output.is_server && job->output.batch_count == 0 &&
        (!job->output.sweep || job->params.kind == NULL)) {
        perf_params_t params = job->params;

        problem = perf_params_settle(&params);
    }
    if (problem != NULL) {
        tool_die("%s", problem);
    }
}

static void run_test(job_t *job, perf_params_t *params)
{
    const char *problem = perf_params_settle(params);
    perf_result_t result = {0};
    char *options;

    if (problem != NULL) {
        tool_error("%s", problem);
        job->failed = true;
        return;
    }
    if (!job->loopback) {
        options = perf_params_format(params);
        control_send(options, strlen(options));
        free(options);
    }
    tool_set_advice(params->flags & PERF_PASSIVE
                        ? "With -o, a transport that needs the target's help never completes."
                        : NULL);
    if (perf_run(params, job->loopback ? PERF_BOTH : PERF_CLIENT, job->cpus, job->cpu_count,
                 &result)) {
        perf_report_result(params, &result);
    } else {
        job->failed = true;
    }
}

/* Runs a test at its own size, or at each of the sweep's. */
static void run_sizes(job_t *job, const perf_params_t *base)
{
    size_t size = job->sweep_min;

    do {
        perf_params_t params = *base;
        char origin[TOOL_LINE_MAX] = "";

        for (unsigned i = 0; i < job->output.batch_count; i++) {
            tool_append(origin, sizeof(origin), "%s%s", i == 0 ? "" : "/", job->names[i]);
        }
        if (job->output.sweep) {
            params.size = params.pieces[0] = size;
            params.piece_count = 1;
            if (params.iterations == 0) {
                params.iterations =
                    tool_max(SWEEP_ITERATIONS_MIN,
                             tool_min(SWEEP_ITERATIONS_MAX, SWEEP_BYTES / tool_max(size, 1)));
            }
            tool_append(origin, sizeof(origin), "%s%zu bytes", origin[0] == '\0' ? "" : ", ", size);
        }
        tool_set_origin(origin[0] == '\0' ? NULL : origin);
        run_test(job, &params);
        tool_set_origin(NULL);
        size *= 2;
    } while (job->output.sweep && size <= job->sweep_max);
}

/* Runs every combination of one line from each batch file. */
static void run_client(job_t *job)
{
    size_t at[PERF_BATCHES_MAX] = {0};
    unsigned turning;

    perf_report_set_names(job->names);
    do {
        perf_params_t params = job->params;

        for (unsigned i = 0; i < job->output.batch_count; i++) {
            job->names[i] = job->batches[i].lines[at[i]][0];
            perf_params_parse(&params, job->batches[i].lines[at[i]]);
        }
        run_sizes(job, &params);
        for (turning = job->output.batch_count;
             turning > 0 && ++at[turning - 1] == job->batches[turning - 1].count; turning--) {
            at[turning - 1] = 0;
        }
    } while (turning > 0);
    if (!job->loopback) {
        control_send("", 0);
    }
}

static void run_server(job_t *job)
{
    char *options;

    while (*(options = control_receive(NULL, NULL, NULL)) != '\0') {
        size_t size = strlen(options) + sizeof("test ");
        char *line = tool_alloc(size, 1);

        /* Parsed like a line of a batch file, which starts with a name. */
        tool_append(line, size, "test %s", control_printable(options));

        char **words = tool_split_words(line);
        perf_params_t params;
        const char *problem;

        perf_params_init(&params);
        perf_params_parse(&params, words);
        problem = perf_params_settle(&params);
        if (problem != NULL) {
            tool_die("%s", problem);
        }
        job->failed |= !perf_run(&params, PERF_SERVER, job->cpus, job->cpu_count, NULL);
        free((void *)words);
        free(line);
        free(options);
    }
    free(options);
}

int main(int argc UCS_V_UNUSED, char **argv)
{
    static job_t job = {.address.port = 13337, .timeout = 60};

    parse_command_line(&job, argv);
    if (job.cpu_count > 0) {
        os_set_affinity(job.cpus, job.cpu_count);
    }
    if (job.output.is_server) {
        /* Scripts often give both sides the same options, but results are the client's. */
        perf_report_open(&(perf_output_t){.is_server = true});
        job.address.host = job.bind;
        control_serve(&job.address);
        run_server(&job);
    } else {
        perf_report_open(&job.output);
        if (!job.loopback) {
            control_connect(&job.address);
        }
        tool_watchdog_start(job.timeout, "if that is normal here, raise --timeout");
        run_client(&job);
    }
    control_close();
    tool_watchdog_stop();
    perf_report_close();
    return tool_finish(!job.failed);
}
