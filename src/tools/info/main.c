/* ucx_info: its options, and the order of its reports. */
#include "info.h"

#include <tools/common/parse.h>

#include <ucp/api/ucp.h>

#include <stdlib.h>
#include <string.h>

#define REPORTS "vbysTMdcfCaFpwem" /* The letters that each ask for one. */

const char tool_name[] = "ucx_info";

enum {
    OPTION_ATTACH = TOOL_LONG_ONLY,
    OPTION_JSON,
    OPTION_TAGS,
    OPTION_COUNT
};

static const tool_option_t options[] = {
    {0, NULL, NULL, "Reports"},
    {'v', "version", NULL, "Weft's version, and the level of UCX's interface that it has"},
    {'d', NULL, NULL, "transports and devices, and why any is not used"},
    {'t', NULL, "TRANSPORT", "with -d: only this one"},
    {'c', NULL, NULL, "the settings in effect"},
    {'f', NULL, NULL, "the settings with their descriptions, as a ucx.conf"},
    {'C', NULL, NULL, "with -c or -f: comment out those left at their default"},
    {'a', NULL, NULL, "with -c or -f: add those that are accepted but have no effect"},
    {'F', NULL, "TEXT", "with -c or -f: only those with this in their name"},
    {'b', NULL, NULL, "how this copy was built"},
    {'y', NULL, NULL, "the sizes of public types"},
    {'s', NULL, NULL, "the host"},
    {'T', NULL, NULL, "its NUMA placement"},
    {'M', NULL, NULL, "how fast it copies memory"},
    {0, NULL, NULL, "A running process"},
    {OPTION_ATTACH, "attach", "PID", "its peers and paths, and all that waits in its workers"},
    {OPTION_JSON, "json", NULL, "with --attach: as JSON"},
    {OPTION_TAGS, "tags", "WHOSE", "with --attach: read tags as openmpi, mpich or raw (auto)"},
    {0, NULL, NULL, "Reports on UCP, which need -u"},
    {'p', NULL, NULL, "a context"},
    {'w', NULL, NULL, "a worker"},
    {'e', NULL, NULL, "an endpoint, with the protocol for each size"},
    {'m', NULL, "SIZE[,TYPE]", "an allocation of host, cuda or cuda-managed memory"},
    {'u', NULL, "LETTERS",
     "features: t tags, m active messages, s streams, r put and get,\n"
     "a atomics, x exported handles; and w wakeup, e error handling"},
    {'D', NULL, "KIND", "use only these transports: all, shm, net or self (all)"},
    {'P', NULL, "PLACE", "where the endpoint's peer is: self, intra or inter (self)"},
    {'A', NULL, "ADDRESS", "make the endpoint by listening on this local IP address"},
    {'6', NULL, NULL, "that address is IPv6"},
    {'n', NULL, "COUNT", "the number of endpoints to plan for"},
    {'N', NULL, "COUNT", "the number of those on each host"},
    {'h', "help", NULL, "this text"},
    {0}};

typedef struct request {
    bool given[OPTION_COUNT]; /* By id. */
    const char *transport, *filter;
    info_ucp_t ucp;
    unsigned pid;
    info_tags_t tags;
} request_t;

static void parse_features(info_ucp_t *ucp, const char *text)
{
    static const char letters[] = "tmsraxwe";
    static const uint64_t features[] = {UCP_FEATURE_TAG,
                                        UCP_FEATURE_AM,
                                        UCP_FEATURE_STREAM,
                                        UCP_FEATURE_RMA,
                                        UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64,
                                        UCP_FEATURE_EXPORTED_MEMH,
                                        UCP_FEATURE_WAKEUP,
                                        0};

    for (; *text != '\0'; text++) {
        const char *letter = strchr(letters, *text);

        if (letter == NULL) {
            tool_die("-u: %s'%c' is not one of the letters %s",
                     *text == 'd' ? "Weft has no calls from GPU kernels, so " : "", *text, letters);
        }
        ucp->features |= features[letter - letters];
        ucp->handle_errors |= *text == 'e';
    }
}

static ucs_memory_type_t parse_memory(const char *text)
{
    char **items = tool_split(text, ',');

    tool_parse_size("-m", items[0], 1, SIZE_MAX / 2);
    ucs_memory_type_t type = items[1] != NULL
                                 ? tool_parse_name("-m", strchr(text, ',') + 1, tool_memory_names)
                                 : UCS_MEMORY_TYPE_HOST;
    free((void *)items);
    return type;
}

static void set_option(request_t *request, int id, const char *value)
{
    static const char *const kinds[] = {"all", "shm", "net", "self", NULL};
    static const char *const placements[] = {"self", "intra", "inter", NULL};

    request->given[id] = true;
    switch (id) {
    case TOOL_OPERAND:
        tool_die("'%s' is not an option; see ucx_info -h", value);
    case 't':
        request->transport = value;
        break;
    case 'F':
        request->filter = value;
        break;
    case 'm':
        request->ucp.memory_type = parse_memory(value);
        request->ucp.memory = value;
        break;
    case 'u':
        parse_features(&request->ucp, value);
        break;
    case 'D':
        request->ucp.kind = tool_parse_name("-D", value, kinds);
        break;
    case 'P':
        request->ucp.placement = tool_parse_name("-P", value, placements);
        break;
    case 'A':
        request->ucp.ip = value;
        break;
    case 'n':
        request->ucp.endpoints = tool_parse_number("-n", value, 1, UINT32_MAX);
        break;
    case 'N':
        request->ucp.per_node = tool_parse_number("-N", value, 1, UINT32_MAX);
        break;
    case OPTION_ATTACH:
        request->pid = tool_parse_number("--attach", value, 1, INT32_MAX);
        break;
    case OPTION_TAGS:
        request->tags = tool_parse_name("--tags", value, info_tags_names);
        break;
    default:
        break;
    }
}

static bool has_any(const request_t *request, const char *letters)
{
    while (*letters != '\0' && !request->given[(int)*letters]) {
        letters++;
    }
    return *letters != '\0';
}

static void print_settings(const request_t *request)
{
    unsigned flags = UCS_CONFIG_PRINT_CONFIG;

    flags |= request->given['f'] ? UCS_CONFIG_PRINT_HEADER | UCS_CONFIG_PRINT_DOC : 0;
    flags |= request->given['a'] ? UCS_CONFIG_PRINT_HIDDEN : 0;
    flags |= request->given['C'] ? UCS_CONFIG_PRINT_COMMENT_DEFAULT : 0;
    ucs_config_parser_print_all_opts(stdout, UCS_DEFAULT_ENV_PREFIX, flags, &ucs_config_global_list,
                                     request->filter);
    ucs_config_parser_print_env_vars_once(UCS_DEFAULT_ENV_PREFIX);
}

int main(int argc UCS_V_UNUSED, char **argv)
{
    static const struct {
        const char *letter;
        void (*print)(void);
    } reports[] = {{"v", info_print_version},  {"b", info_print_build},
                   {"y", info_print_types},    {"s", info_print_system},
                   {"T", info_print_topology}, {"M", info_print_copy_speed}};
    request_t request = {.ucp = {.endpoints = 1, .per_node = 1}};
    tool_arg_t *args = tool_parse_options(argv, options);

    for (const tool_arg_t *arg = args; arg->id != TOOL_OPTIONS_END; arg++) {
        set_option(&request, arg->id, arg->value);
    }
    free(args);
    if (request.given['h']) {
        printf("Shows what Weft can use on this host, and how it is set up.\n\n"
               "  ucx_info OPTION...\n");
        tool_print_options(options);
        return tool_finish(true);
    }
    if (request.given[OPTION_ATTACH] && has_any(&request, REPORTS)) {
        tool_die("--attach goes with no other report; ask for each by itself");
    }
    if (request.given[OPTION_ATTACH]) {
        info_print_attached(request.pid, request.tags, request.given[OPTION_JSON]);
        return tool_finish(true);
    }
    if (request.given[OPTION_JSON] || request.given[OPTION_TAGS]) {
        tool_die("--json and --tags need --attach PID");
    }
    if (!has_any(&request, REPORTS)) {
        tool_die("name a report, such as -v, -d, -c or -u t -e; see ucx_info -h");
    }
    if (has_any(&request, "pwem") && (request.ucp.features & ~UCP_FEATURE_WAKEUP) == 0) {
        tool_die("-p, -w, -e and -m need a feature, such as -u t for tags");
    }

    for (size_t i = 0; i < TOOL_COUNT(reports); i++) {
        if (has_any(&request, reports[i].letter)) {
            reports[i].print();
        }
    }
    if (request.given['d']) {
        info_print_devices(request.transport);
    }
    if (has_any(&request, "cfCaF")) {
        print_settings(&request);
    }
    if (has_any(&request, "pwem")) {
        request.ucp.context = request.given['p'];
        request.ucp.worker = request.given['w'];
        request.ucp.endpoint = request.given['e'];
        request.ucp.ipv6 = request.given['6'];
        info_print_ucp(&request.ucp);
    }
    return tool_finish(true);
}
