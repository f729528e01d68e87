/* The table of tests, and the parsing, checking and printing of their options. */
#include "params.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WINDOW_MAX = 1 << 20,
    HEADER_MAX = 1 << 20
};

#define ITERATIONS_MAX (UINT64_C(1) << 60)

static const perf_kind_t kinds[] = {
    {"am_lat", true, PERF_AM, PERF_PING_PONG, 1, "active message latency"},
    {"put_lat", true, PERF_PUT, PERF_PING_PONG, 1, "put latency"},
    {"add_lat", true, PERF_ADD, PERF_PING_PONG, 1, "atomic add latency"},
    {"get", true, PERF_GET, PERF_ROUND_TRIP, 1, "get latency / bandwidth / message rate"},
    {"fadd", true, PERF_FADD, PERF_ROUND_TRIP, 1, "atomic fetch-and-add latency / rate"},
    {"swap", true, PERF_SWAP, PERF_ROUND_TRIP, 1, "atomic swap latency / rate"},
    {"cswap", true, PERF_CSWAP, PERF_ROUND_TRIP, 1, "atomic compare-and-swap latency / rate"},
    {"am_bw", true, PERF_AM, PERF_FLOW, 1, "active message bandwidth / message rate"},
    {"put_bw", true, PERF_PUT, PERF_FLOW, 32, "put bandwidth / message rate"},
    {"get_bw", true, PERF_GET, PERF_FLOW, 32, "get bandwidth / message rate"},
    {"add_mr", true, PERF_ADD, PERF_FLOW, 1, "atomic add message rate"},
    {"tag_lat", false, PERF_TAG, PERF_PING_PONG, 1, "tag match latency"},
    {"tag_bw", false, PERF_TAG, PERF_FLOW, 32, "tag match bandwidth"},
    {"tag_sync_lat", false, PERF_TAG_SYNC, PERF_PING_PONG, 1, "tag sync match latency"},
    {"tag_sync_bw", false, PERF_TAG_SYNC, PERF_FLOW, 32, "tag sync match bandwidth"},
    {"ucp_put_lat", false, PERF_PUT, PERF_PING_PONG, 1, "put latency"},
    {"ucp_put_bw", false, PERF_PUT, PERF_FLOW, 32, "put bandwidth"},
    {"ucp_get", false, PERF_GET, PERF_ROUND_TRIP, 1, "get latency / bandwidth / message rate"},
    {"ucp_add", false, PERF_ADD, PERF_FLOW, 1, "atomic add bandwidth / message rate"},
    {"ucp_fadd", false, PERF_FADD, PERF_ROUND_TRIP, 1,
     "atomic fetch-and-add latency / bandwidth / rate"},
    {"ucp_swap", false, PERF_SWAP, PERF_ROUND_TRIP, 1, "atomic swap latency / bandwidth / rate"},
    {"ucp_cswap", false, PERF_CSWAP, PERF_ROUND_TRIP, 1,
     "atomic compare-and-swap latency / bandwidth / rate"},
    {"stream_bw", false, PERF_STREAM, PERF_FLOW, 1, "stream bandwidth"},
    {"stream_lat", false, PERF_STREAM, PERF_PING_PONG, 1, "stream latency"},
    {"ucp_am_lat", false, PERF_AM, PERF_PING_PONG, 1, "am latency"},
    {"ucp_am_bw", false, PERF_AM, PERF_FLOW, 32, "am bandwidth / message rate"}};

const char *const perf_layout_names[] = {"contig", "iov",   "short", "shortiov",
                                         "bcopy",  "zcopy", NULL};
/* These two are in the order of ucs_thread_mode_t and ucs_async_mode_t. */
static const char *const thread_modes[] = {"single", "serialized", "multi", NULL};
static const char *const async_modes[] = {"signal", "thread_spinlock", "thread_mutex", NULL};
static const char *const recv_modes[] = {"recv", "recv_data", NULL};
static const char *const wait_modes[] = {"poll", "sleep", NULL};

const tool_option_t perf_options[] = {
    {0, NULL, NULL, "Options for a test (give them to the client, or in a batch file)"},
    {'t', NULL, "TEST", "the test to run"},
    {'s', NULL, "SIZE[:N],...", "message size (8); a list gives its pieces, :N repeats one"},
    {'i', NULL, "BYTES", "distance from the start of one piece to the next (packed)"},
    {'n', NULL, "COUNT", "iterations (1000000)"},
    {'w', NULL, "COUNT", "iterations to warm up with (10000, and at most a tenth of -n)"},
    {'O', NULL, "COUNT", "operations in flight at once (depends on the test)"},
    {'H', NULL, "BYTES",
     "active message header: with UCP beyond the size (0),\nwith UCT part of it (8)"},
    {'R', NULL, "RANK", "the percentile to show (50)"},
    {'m', NULL, "TYPE[,TYPE]",
     "host, cuda or cuda-managed memory, to send from and to\nreceive into (host; the second is "
     "like the first)"},
    {'o', NULL, NULL, "the target of one-sided operations makes no progress calls"},
    {'B', NULL, NULL, "register memory with the NONBLOCK flag"},
    {PERF_OPT_VERIFY, "verify", NULL, "check the data; the time includes writing and checking it"},
    {0, NULL, NULL, "Options for a UCP test (choose transports with UCX_TLS and UCX_NET_DEVICES)"},
    {'D', NULL, "LAYOUT[,LAYOUT]", "contig or iov, for the sender and the receiver (contig)"},
    {'T', NULL, "COUNT", "threads on each side, each with a worker (1)"},
    {'M', NULL, "MODE", "the workers' thread mode: single, serialized or multi (single)"},
    {'E', NULL, "MODE", "how to wait: poll, or sleep in ucp_worker_wait (poll)"},
    {'r', NULL, "MODE", "how to read a stream: recv or recv_data (recv)"},
    {'C', NULL, NULL, "receive with a wildcard tag"},
    {'U', NULL, NULL, "probe first, so that every tagged message is unexpected"},
    {'I', NULL, NULL, "ask for the wakeup feature"},
    {'e', NULL, NULL, "ask for peer error handling"},
    {'y', NULL, NULL, "copy each active message out in its handler"},
    {'z', NULL, NULL, "pass a handle of registered memory"},
    {0, NULL, NULL, "Options for a UCT test"},
    {'x', NULL, "TRANSPORT", "the transport, as ucx_info -d names it"},
    {'d', NULL, "DEVICE", "its device (the first)"},
    {'D', NULL, "LAYOUT", "short, shortiov, bcopy or zcopy (short)"},
    {'W', NULL, "COUNT", "active messages that the sender may be ahead by (127)"},
    {'A', NULL, "MODE", "asynchronous mode: thread_spinlock, thread_mutex or signal"},
    {0, NULL, NULL, "Options for the run"},
    {'l', NULL, NULL, "talk to itself in one process, with no server"},
    {'p', NULL, "PORT", "the server's TCP port (13337); 0 makes it pick and print one"},
    {'6', NULL, NULL, "use IPv6 between client and server"},
    {PERF_OPT_BIND, "bind", "ADDRESS", "the server listens only there"},
    {'c', NULL, "CPU,...", "run on these CPUs, one for each thread"},
    {'b', NULL, "FILE",
     "run each line, 'NAME OPTION...', as a test; with several\nfiles, every combination"},
    {PERF_OPT_SWEEP, "sweep", "MIN..MAX", "run at sizes that double, and show each one's protocol"},
    {PERF_OPT_TIMEOUT, "timeout", "SECONDS", "fail if nothing completes for so long (60; 0 never)"},
    {0, NULL, NULL, "Output"},
    {'f', NULL, NULL, "only final figures"},
    {'v', NULL, NULL, "CSV"},
    {'N', NULL, NULL, "separate thousands"},
    {'X', NULL, NULL, "show the protocol"},
    {'q', NULL, NULL, "no error messages"},
    {PERF_OPT_TAILS, "tails", NULL, "add the 90th, 99th and 99.9th percentiles and the maximum"},
    {PERF_OPT_JSON, "json", "FILE", "write results and settings as JSON; - replaces the table"},
    {PERF_OPT_SVG, "svg", "FILE", "plot the results against size"},
    {'h', "help", NULL, "this text"},
    {'a', NULL, "DEVICE", NULL},
    {'L', NULL, "LEVEL", NULL},
    {'F', NULL, "SIZE", NULL},
    {'Y', NULL, "MODE", NULL},
    {'K', NULL, "PORT", NULL},
    {'g', "daemon-local", "ADDRESS", NULL},
    {'G', "daemon-remote", "ADDRESS", NULL},
    {0}};

void perf_print_help(void)
{
    printf("Measures latency, bandwidth and message rate between two processes.\n\n"
           "  ucx_perftest [OPTION...]               the server\n"
           "  ucx_perftest HOST -t TEST [OPTION...]  the client\n"
           "  ucx_perftest -l -t TEST [OPTION...]    both in one\n\nTests:\n");
    for (size_t i = 0; i < TOOL_COUNT(kinds); i++) {
        printf("  %-23s %s %s\n", kinds[i].name, kinds[i].uct ? "UCT" : "UCP", kinds[i].title);
    }
    tool_print_options(perf_options);
}

void perf_params_init(perf_params_t *params)
{
    *params = (perf_params_t){.pieces = {8},
                              .piece_count = 1,
                              .size = 8,
                              .warmup = 10000,
                              .credits = 127,
                              .header = SIZE_MAX,
                              .threads = 1,
                              .async_mode = 1,
                              .rank = 50};
}

static const perf_kind_t *parse_kind(const char *text)
{
    const char *names[TOOL_COUNT(kinds) + 1] = {NULL};

    for (size_t i = 0; i < TOOL_COUNT(kinds); i++) {
        names[i] = kinds[i].name;
    }
    return &kinds[tool_parse_name("-t", text, names)];
}

static void parse_sizes(perf_params_t *params, const char *text)
{
    char **items = tool_split(text, ',');

    params->piece_count = 0;
    params->size = 0;
    for (char **item = items; *item != NULL; item++) {
        char *colon = strchr(*item, ':');
        uint64_t repeats = 1, size;

        if (colon != NULL) {
            *colon = '\0';
            repeats = tool_parse_number("-s", colon + 1, 1, PERF_PIECES_MAX);
        }
        if (item != items && (*item)[0] == '0') {
            tool_die("-s: a comma separates pieces, so write '%s' without one", text);
        }
        size =
            tool_parse_size("-s", *item, items[1] == NULL && repeats == 1 ? 0 : 1, PERF_SIZE_MAX);
        if (params->piece_count + repeats > PERF_PIECES_MAX) {
            tool_die("-s: a message has at most %d pieces", PERF_PIECES_MAX);
        }
        for (; repeats > 0; repeats--) {
            params->pieces[params->piece_count++] = size;
            params->size += size;
        }
    }
    free((void *)items);
}

static void parse_layouts(perf_params_t *params, const char *text)
{
    char **items = tool_split(text, ',');

    params->send_layout = tool_parse_name("-D", items[0], perf_layout_names);
    params->recv_layout = PERF_CONTIG;
    if (items[1] != NULL) {
        params->recv_layout = tool_parse_name("-D", items[1], perf_layout_names);
        if (items[2] != NULL || params->recv_layout > PERF_IOV) {
            tool_die("-D: '%s' should end with the receiver's layout, contig or iov", text);
        }
    }
    free((void *)items);
}

/* A type that Weft lacks fails only its own test, so that the rest of a batch can run. */
static void parse_memory_types(perf_params_t *params, const char *text)
{
    char **items = tool_split(text, ',');

    for (unsigned i = 0; i < 2; i++) {
        const char *name = items[i] != NULL ? items[i] : items[0];
        unsigned type = 0;

        while (tool_memory_names[type] != NULL && !tool_same_name(name, tool_memory_names[type])) {
            type++;
        }
        if (tool_memory_names[type] == NULL || (items[1] != NULL && items[2] != NULL)) {
            params->refusal = "-m takes one or two of host, cuda and cuda-managed";
        } else {
            params->memory_types[i] = type;
        }
    }
    free((void *)items);
}

static double parse_rank(const char *text)
{
    char *end;
    double rank = strtod(text, &end);

    if (end == text || *end != '\0' || !(rank >= 0 && rank <= 100)) {
        tool_die("-R: '%s' is not a number from 0 to 100, such as 99.9", text);
    }
    return rank;
}

static void parse_label(char *label, size_t size, const tool_arg_t *arg)
{
    if (strlen(arg->value) >= size || arg->value[strcspn(arg->value, "\"")] != '\0') {
        tool_die("%s: '%s' is not a name that ucx_info -d shows", arg->label, arg->value);
    }
    snprintf(label, size, "%s", arg->value);
}

/* Returns why, for the options of UCX's that Weft has nothing behind. */
static const char *refusal_of(int id, const char *value)
{
    if (id == 'a' || id == 'L' || id == 'F' || id == 'Y' ||
        (id == 'T' && strchr(value, ':') != NULL)) {
        return "Weft has no calls from GPU kernels: leave out -a, -L, -F, -Y and the blocks of -T";
    }
    if (id == 'K') {
        return "set-up by MAD (-K) is not supported: give the server's host name or IP address";
    }
    if (id == 'g' || id == 'G') {
        return "Weft has no offload daemon: leave out -g and -G";
    }
    return NULL;
}

bool perf_params_set(perf_params_t *params, const tool_arg_t *arg)
{
    static const char letters[] = PERF_FLAG_LETTERS;
    int id = arg->id;
    const char *letter = id < TOOL_LONG_ONLY ? strchr(letters, id) : NULL;
    const char *label = arg->label, *value = arg->value;
    const char *refusal = refusal_of(id, value);

    if (refusal != NULL) {
        params->refusal = refusal;
        return true;
    }
    if (letter != NULL) {
        params->flags |= 1U << (letter - letters);
        return true;
    }
    switch (id) {
    case PERF_OPT_VERIFY:
        params->flags |= PERF_VERIFY;
        return true;
    case 't':
        params->kind = parse_kind(value);
        return true;
    case 's':
        parse_sizes(params, value);
        return true;
    case 'i':
        params->stride = tool_parse_size(label, value, 0, PERF_SIZE_MAX);
        return true;
    case 'n':
        params->iterations = tool_parse_number(label, value, 1, ITERATIONS_MAX);
        return true;
    case 'w':
        params->warmup = tool_parse_number(label, value, 0, ITERATIONS_MAX);
        return true;
    case 'O':
        params->window = tool_parse_number(label, value, 0, WINDOW_MAX);
        return true;
    case 'W':
        params->credits = tool_parse_number(label, value, 1, WINDOW_MAX);
        return true;
    case 'H':
        params->header = tool_parse_size(label, value, 0, HEADER_MAX);
        return true;
    case 'T':
        params->threads = tool_parse_number(label, value, 1, PERF_THREADS_MAX);
        return true;
    case 'R':
        params->rank = parse_rank(value);
        return true;
    case 'D':
        parse_layouts(params, value);
        return true;
    case 'M':
        params->thread_mode = tool_parse_name(label, value, thread_modes);
        return true;
    case 'A':
        params->async_mode = tool_parse_name(label, value, async_modes);
        return true;
    case 'r':
        params->recv_data = tool_parse_name(label, value, recv_modes);
        return true;
    case 'E':
        params->sleep = tool_parse_name(label, value, wait_modes);
        return true;
    case 'x':
        parse_label(params->transport, sizeof(params->transport), arg);
        return true;
    case 'd':
        parse_label(params->device, sizeof(params->device), arg);
        return true;
    case 'm':
        parse_memory_types(params, value);
        return true;
    default:
        return false;
    }
}

void perf_params_parse(perf_params_t *params, char **words)
{
    tool_arg_t *args = tool_parse_options(words, perf_options);

    for (const tool_arg_t *arg = args; arg->id != TOOL_OPTIONS_END; arg++) {
        if (arg->id == TOOL_OPERAND) {
            tool_die("'%s' is not an option; a line is a one-word name and then options, such as: "
                     "small -t tag_lat -s 8",
                     arg->value);
        }
        if (!perf_params_set(params, arg)) {
            tool_die("%s applies to the whole run, so give it on the command line", arg->label);
        }
    }
    free(args);
}

static const char *settle_uct(perf_params_t *params)
{
    perf_op_t op = params->kind->op;

    if (params->transport[0] == '\0') {
        return "a UCT test needs -x and one of the transports that ucx_info -d shows";
    }
    if (params->threads > 1) {
        return "-T is for UCP tests";
    }
    if (params->send_layout == PERF_CONTIG) {
        params->send_layout = op == PERF_GET ? PERF_BCOPY : PERF_SHORT;
    }
    if (params->send_layout == PERF_IOV || params->recv_layout == PERF_IOV) {
        return "-D iov is for UCP tests; with UCT, zcopy and shortiov take pieces";
    }
    if (op >= PERF_ADD && params->send_layout != PERF_SHORT) {
        return "atomics take only -D short";
    }
    if (op != PERF_AM && params->send_layout == PERF_SHORT_IOV) {
        return "-D shortiov is for active messages";
    }
    if (op != PERF_AM || params->send_layout != PERF_ZCOPY) {
        params->header = op == PERF_AM && params->send_layout == PERF_SHORT ? 8 : 0;
    } else if (params->header == SIZE_MAX) {
        params->header = 8;
    }
    if (params->header > (params->send_layout == PERF_ZCOPY ? params->pieces[0] : params->size)) {
        return "the message, or its first piece, is smaller than its header (-H; 8 with -D short)";
    }
    return NULL;
}

/* Scripts for UCX give these to every test, so they are no error. */
static void warn_of_uct_options(void)
{
    static bool warned;

    if (!warned) {
        warned = true;
        tool_error("-x and -d have no effect on a UCP test; set UCX_TLS and UCX_NET_DEVICES");
    }
}

static const char *settle_ucp(perf_params_t *params)
{
    if (params->send_layout > PERF_IOV) {
        return "UCP chooses the protocol itself, so -D takes contig or iov";
    }
    if (params->send_layout == PERF_IOV || params->recv_layout == PERF_IOV) {
        if (params->kind->op >= PERF_ADD) {
            return "an atomic is one word, so -D takes only contig";
        }
        /* Only the origin of a put or get has a list. */
        if (params->kind->op >= PERF_PUT) {
            params->send_layout = PERF_IOV;
            params->recv_layout = params->kind->op == PERF_GET ? PERF_IOV : PERF_CONTIG;
        }
    }
    if (params->transport[0] != '\0' || params->device[0] != '\0') {
        warn_of_uct_options();
    }
    if (params->header == SIZE_MAX || params->kind->op != PERF_AM) {
        params->header = 0;
    }
    return NULL;
}

const char *perf_params_settle(perf_params_t *params)
{
    const perf_kind_t *kind = params->kind;

    if (params->refusal != NULL) {
        return params->refusal;
    }
    if (kind == NULL) {
        return "no test was named: give -t and one of those that ucx_perftest -h lists";
    }
    if (kind->op >= PERF_ADD && params->size != 4 && params->size != 8) {
        return "an atomic is 4 or 8 bytes: give -s 4 or -s 8";
    }
    if ((kind->uct || kind->op >= PERF_ADD) && (params->memory_types[0] != UCS_MEMORY_TYPE_HOST ||
                                                params->memory_types[1] != UCS_MEMORY_TYPE_HOST)) {
        return "UCT tests and atomics take only -m host";
    }
    if (kind->op >= PERF_STREAM && params->size == 0) {
        return "this test needs a size of at least 1";
    }
    for (unsigned i = 0; i < params->piece_count; i++) {
        if (params->stride != 0 && params->stride < params->pieces[i]) {
            return "the pieces would overlap: make -i at least as large as each";
        }
    }
    params->iterations = params->iterations != 0 ? params->iterations : 1000000;
    params->warmup = tool_min(params->warmup, (params->iterations + 9) / 10);
    params->window = params->window != 0 ? params->window : kind->window;
    return kind->uct ? settle_uct(params) : settle_ucp(params);
}

char *perf_params_format(const perf_params_t *params)
{
    size_t size = TOOL_LINE_MAX + ((size_t)params->piece_count * 16);
    char *text = tool_alloc(size, 1);

    tool_append(text, size, "-t %s -s ", params->kind->name);
    for (unsigned i = 0; i < params->piece_count; i++) {
        tool_append(text, size, "%s%zu", i == 0 ? "" : ",", params->pieces[i]);
    }
    tool_append(text, size, " -i %zu -n %" PRIu64 " -w %" PRIu64 " -O %u -H %zu -D %s",
                params->stride, params->iterations, params->warmup, params->window, params->header,
                perf_layout_names[params->send_layout]);
    if (params->kind->uct) {
        tool_append(text, size, " -W %u -A %s -x \"%s\" -d \"%s\"", params->credits,
                    async_modes[params->async_mode], params->transport, params->device);
    } else {
        tool_append(text, size, ",%s -T %u -M %s -E %s -r %s",
                    perf_layout_names[params->recv_layout], params->threads,
                    thread_modes[params->thread_mode], wait_modes[params->sleep],
                    recv_modes[params->recv_data]);
    }
    if (params->memory_types[0] != UCS_MEMORY_TYPE_HOST ||
        params->memory_types[1] != UCS_MEMORY_TYPE_HOST) {
        tool_append(text, size, " -m %s,%s", tool_memory_names[params->memory_types[0]],
                    tool_memory_names[params->memory_types[1]]);
    }
    for (unsigned i = 0; PERF_FLAG_LETTERS[i] != '\0'; i++) {
        if (params->flags & 1U << i) {
            tool_append(text, size, " -%c", PERF_FLAG_LETTERS[i]);
        }
    }
    tool_append(text, size, "%s", params->flags & PERF_VERIFY ? " --verify" : "");
    return text;
}
