/*
 * ucx_verify. The first side works out the cases, and sends each to the second as a line of text.
 * On one host the second side is a copy of this program that the first one starts.
 */
#include "session.h"

#include <tools/common/control.h>
#include <tools/common/os.h>
#include <tools/common/parse.h>

#include <ucs/sys/clock.h>

#include <stdlib.h>
#include <string.h>

const char tool_name[] = "ucx_verify";

enum {
    OPT_BIND = TOOL_LONG_ONLY,
    OPT_TIMEOUT,
    OPT_JOIN
};

enum {
    CHILD_START_MS = 60000,
    PROGRESS_SECONDS = 5
};

static const tool_option_t options[] = {
    {0, NULL, NULL, "What to run (the quick set, unless any is given)"},
    {'t', "set", "NAME", "a built-in set: quick, full or gpu"},
    {'f', "file", "FILE", "the lines of a text file"},
    {'c', "case", "LINE", "one line"},
    {'e', "errors", NULL, "ask for peer error handling"},
    {0, NULL, NULL, "Where"},
    {'s', "server", NULL, "wait for a client"},
    {'l', "loopback", NULL, "in one process, whose worker talks to itself"},
    {'p', "port", "PORT", "the server's TCP port (13338); 0 makes it pick and print one"},
    {'6', "ipv6", NULL, "use IPv6 between client and server"},
    {OPT_BIND, "bind", "ADDRESS", "the server listens only there"},
    {OPT_JOIN, "join", "PORT", NULL},
    {0, NULL, NULL, "Other options"},
    {OPT_TIMEOUT, "timeout", "SECONDS", "fail if nothing completes for so long (60; 0 never)"},
    {'n', "list", NULL, "print the cases, less those at edges, and run nothing"},
    {'v', "verbose", NULL, "print each case that passes too"},
    {'h', "help", NULL, "this text"},
    {0}};

typedef struct job {
    verify_line_t *lines;
    size_t line_count;
    control_address_t address;
    const char *bind;
    bool server, loopback, child, list, verbose, handle_errors;
    unsigned timeout;

    verify_session_t session;
    size_t passed, failed, total;
    uint64_t reported_ns;
} job_t;

static void print_help(void)
{
    printf("Checks that UCP delivers every byte, in every way that it can be called.\n\n"
           "  ucx_verify [OPTION...]       between two processes on this host\n"
           "  ucx_verify -s                on one host, and then\n"
           "  ucx_verify HOST [OPTION...]  on the other\n\n"
           "Choose transports with UCX_TLS and UCX_NET_DEVICES.\n");
    tool_print_options(options);
    printf("\nA line, such as \"op=tag,am size=1..64k flow=all\", runs every combination of its "
           "values.\nA key that is left out has the first of these:\n");
    verify_print_keys();
}

static void add_words(char **words, void *arg)
{
    job_t *job = arg;

    job->lines = tool_grow(job->lines, job->line_count, sizeof(*job->lines));
    verify_parse_line(&job->lines[job->line_count++], words);
    free((void *)words);
}

static void add_set(job_t *job, const char *name)
{
    static const char *const names[] = {"quick", "full", "gpu", NULL};
    static const char *const *const sets[] = {verify_quick_set, verify_full_set, verify_gpu_set};
    const char *const *lines = sets[tool_parse_name("--set", name, names)];

    for (; *lines != NULL; lines++) {
        add_words(tool_split_words(*lines), job);
    }
}

static void set_option(job_t *job, const tool_arg_t *arg)
{
    int id = arg->id;

    switch (id) {
    case TOOL_OPERAND:
        if (job->address.host != NULL || strchr(arg->value, '=') != NULL) {
            tool_die("what is '%s'? Give one host, and a line in quotes after -c", arg->value);
        }
        job->address.host = arg->value;
        break;
    case 't':
        add_set(job, arg->value);
        break;
    case 'f':
        tool_read_lines(arg->value, add_words, job);
        break;
    case 'c':
        add_words(tool_split_words(arg->value), job);
        break;
    case OPT_JOIN:
    case 'p':
        job->child = id == OPT_JOIN;
        job->address.port = tool_parse_number(arg->label, arg->value, 0, UINT16_MAX);
        break;
    case OPT_BIND:
        job->bind = arg->value;
        break;
    case OPT_TIMEOUT:
        job->timeout = tool_parse_number(arg->label, arg->value, 0, INT32_MAX);
        break;
    case 'h':
        print_help();
        exit(tool_finish(true));
    default:
        job->handle_errors |= id == 'e';
        job->server |= id == 's';
        job->loopback |= id == 'l';
        job->address.ipv6 |= id == '6';
        job->list |= id == 'n';
        job->verbose |= id == 'v';
    }
}

/* Writes the command that runs one case again. */
static void describe_rerun(const job_t *job, const char *line, char text[TOOL_LINE_MAX])
{
    char settings[TOOL_LINE_MAX / 2] = "";

    for (char **entry = os_environment(); *entry != NULL; entry++) {
        const char *value = strchr(*entry, '=');

        if (strncmp(*entry, "UCX_", 4) == 0 && value != NULL) {
            const char *quote = strpbrk(value, " *?;&|<>()$^") != NULL ? "'" : "";

            tool_append(settings, sizeof(settings), "%.*s%s%s%s ", (int)(value + 1 - *entry),
                        *entry, quote, value + 1, quote);
        }
    }
    snprintf(text, TOOL_LINE_MAX, "  to repeat: %sucx_verify%s%s -c \"%.300s\"", settings,
             job->loopback ? " -l" : "", job->handle_errors ? " -e" : "", line);
    if (job->address.host != NULL && !job->child) {
        tool_append(text, TOOL_LINE_MAX, " -p %u%s %s", job->address.port,
                    job->address.ipv6 ? " -6" : "", job->address.host);
    }
}

static void run_case(const verify_case_t *item, void *arg)
{
    char line[TOOL_LINE_MAX], rerun[TOOL_LINE_MAX], fault[TOOL_LINE_MAX];
    job_t *job = arg;

    verify_format_case(item, line);
    describe_rerun(job, line, rerun);
    tool_set_advice(rerun);
    if (!job->session.is_second) {
        control_send(line, strlen(line));
    }
    verify_run_case(&job->session, item, fault);
    tool_set_advice(NULL);
    *(fault[0] == '\0' ? &job->passed : &job->failed) += 1;

    if (!job->session.is_first) {
        return;
    }
    if (fault[0] != '\0') {
        printf("FAIL %s\n%s\n", fault, rerun);
    } else if (job->verbose) {
        printf("ok   %s\n", line);
    } else if (ucs_clock_ns() - job->reported_ns > PROGRESS_SECONDS * UCS_NS_PER_SEC) {
        job->reported_ns = ucs_clock_ns();
        printf("%zu of %zu cases run\n", job->passed + job->failed, job->total);
    }
    fflush(stdout);
}

static void list_case(const verify_case_t *item, void *arg UCS_V_UNUSED)
{
    char line[TOOL_LINE_MAX];

    verify_format_case(item, line);
    puts(line);
}

static void count_case(const verify_case_t *item UCS_V_UNUSED, void *job)
{
    ((job_t *)job)->total++;
    tool_heartbeat();
}

static void each_case(job_t *job, const link_t *link,
                      void (*func)(const verify_case_t *item, void *arg))
{
    for (size_t i = 0; i < job->line_count; i++) {
        verify_each_case(&job->lines[i], link, func, job);
    }
}

static void print_transport(const link_t *link)
{
    ucp_transport_entry_t entries[16];
    ucp_ep_attr_t attr = {.field_mask = UCP_EP_ATTR_FIELD_TRANSPORTS,
                          .transports = {.entries = entries,
                                         .num_entries = TOOL_COUNT(entries),
                                         .entry_size = sizeof(*entries)}};

    tool_check(ucp_ep_query(link->ep, &attr), "query the endpoint");
    for (unsigned i = 0; i < attr.transports.num_entries; i++) {
        printf("%s%s/%s", i == 0 ? " over " : ", ", entries[i].transport_name,
               entries[i].device_name);
    }
}

static void lead(job_t *job)
{
    uint64_t features = 0;

    for (size_t i = 0; i < job->line_count; i++) {
        features |= verify_line_features(&job->lines[i]);
    }
    job->session.is_first = true;
    job->session.is_second = job->loopback;
    tool_watchdog_start(job->timeout, "if that is normal here, raise --timeout");
    control_swap_number(features, NULL, NULL);
    control_swap_number(job->handle_errors, NULL, NULL);
    verify_session_open(&job->session, features, job->handle_errors);

    each_case(job, &job->session.link, count_case);
    printf("Running %zu case%s", job->total, job->total == 1 ? "" : "s");
    print_transport(&job->session.link);
    printf("\n");
    fflush(stdout);
    job->reported_ns = ucs_clock_ns();
    each_case(job, &job->session.link, run_case);
    if (!job->loopback) {
        control_send("", 0);
    }
}

static void follow(job_t *job)
{
    uint64_t features = control_swap_number(0, NULL, NULL);
    verify_line_t line;
    char *text;

    job->handle_errors = control_swap_number(0, NULL, NULL) != 0;
    job->session.is_second = true;
    verify_session_open(&job->session, features, job->handle_errors);
    while (*(text = control_receive(NULL, link_idle, &job->session.link)) != '\0') {
        char **words = tool_split_words(control_printable(text));

        verify_parse_line(&line, words);
        verify_each_case(&line, NULL, run_case, job);
        free((void *)words);
        free(text);
    }
    free(text);
}

static intptr_t start_child(void)
{
    char argument[32];
    intptr_t child;

    snprintf(argument, sizeof(argument), "--join=%u",
             control_listen(&(control_address_t){.host = "127.0.0.1"}));
    child = os_spawn_self(argument);
    control_accept(CHILD_START_MS);
    return child;
}

static bool run(job_t *job)
{
    bool local = !job->server && !job->child && !job->loopback && job->address.host == NULL;
    intptr_t child = local ? start_child() : 0;

    if (job->server) {
        control_serve(&(control_address_t){job->bind, job->address.port, job->address.ipv6});
        follow(job);
    } else if (job->child) {
        control_connect(&(control_address_t){.host = "127.0.0.1", .port = job->address.port});
        /* The parent repeats what the child has to say. */
        tool_set_quiet(true);
        follow(job);
    } else {
        if (job->address.host != NULL) {
            control_connect(&job->address);
        }
        lead(job);
    }
    verify_session_close(&job->session);
    control_close();
    if (local && !os_wait_for_child(child)) {
        tool_die("the second process failed as it exited");
    }
    tool_watchdog_stop();
    if (!job->child) {
        printf("%zu passed, %zu failed, 0 skipped\n", job->passed, job->failed);
    }
    return job->child || job->failed == 0;
}

int main(int argc UCS_V_UNUSED, char **argv)
{
    static job_t job = {.address.port = 13338, .timeout = 60};
    tool_arg_t *args = tool_parse_options(argv, options);
    bool ok = true;

    for (const tool_arg_t *arg = args; arg->id != TOOL_OPTIONS_END; arg++) {
        set_option(&job, arg);
    }
    free(args);
    if (job.server + job.loopback + (job.address.host != NULL) > 1) {
        tool_die("give only one of -s, -l and a host");
    }
    if (job.line_count == 0) {
        add_set(&job, "quick");
    }
    if (job.list) {
        each_case(&job, NULL, list_case);
    } else {
        ok = run(&job);
    }
    free(job.lines);
    return tool_finish(ok);
}
