/* Parses, expands and prints lines like "op=tag,am size=1..64k flow=flood". */
#include "case.h"

#include <tools/common/parse.h>

#include <stdlib.h>
#include <string.h>

/* Later keys change faster. */
enum {
    KEY_OP,
    KEY_FORM,
    KEY_TYPE,
    KEY_COMPLETION,
    KEY_ARRIVAL,
    KEY_FLOW,
    KEY_MEMORY,
    KEY_ORIGIN,
    KEY_TARGET,
    KEY_HEADER,
    KEY_SIZE
};

enum {
    HEADER_MIN = 4, /* It holds the message's number. */
    HEADER_MAX = 8000,
    EDGE_MAX = 64 << 20
};

#define MESSAGE_MAX (UINT64_C(1) << 36)

const char *const verify_quick_set[] = {
    "op=tag,am,stream size=0,1,edges,300k arrival=all",
    "op=tag,tag_sync,am,stream form=all size=100,70k completion=all",
    "op=tag,tag_sync,am,stream type=iov:3,generic size=100,70k arrival=all flow=window",
    "op=tag,tag_sync,am,stream size=24 arrival=all flow=flood",
    "op=am header=4,8000 size=0,20k",
    "op=put,get form=all size=9,70k completion=all flow=window",
    "op=put,get size=1,300k memory=all flow=pingpong,flood",
    "op=put,get type=iov:4 size=100,70k memory=all flow=window",
    "op=atomics size=4,8 memory=all flow=window",
    "op=add,fadd,cswap form=all completion=all",
    NULL};

const char *const verify_full_set[] = {
    "op=tag,tag_sync,am,stream size=0,1..4m,edges type=all arrival=all",
    "op=tag,tag_sync,am,stream form=all type=all size=1,3k,70k completion=all arrival=all flow=all",
    "op=tag,tag_sync,am,stream type=iov:1,iov:2,iov:17,iov:300 size=0,5,edges,1m arrival=all",
    "op=tag,am,stream size=edges,1m arrival=all flow=window,flood",
    "op=tag,am,stream,put,get size=64m",
    "op=am header=4,255,8000 size=0,1,edges arrival=all flow=window",
    "op=put,get size=0,1..4m memory=all",
    "op=put,get form=all size=1,3k,70k,1m completion=all flow=all memory=all",
    "op=put,get form=nbx,nbr type=iov:4 size=1,3k,70k completion=all flow=all memory=all",
    "op=put,get type=iov:1,iov:2,iov:17,iov:300 size=0,5,70k,1m memory=all",
    "op=atomics form=all size=4,8 completion=all flow=all memory=all",
    NULL};

const char *const verify_gpu_set[] = {
    "op=tag,am,stream origin=all target=all size=1,70k,600k arrival=all",
    "op=tag,tag_sync,am,stream origin=cuda target=cuda form=all size=100,600k completion=all",
    "op=tag,am,stream origin=cuda target=cuda size=0,edges,64k,65537,3m flow=window",
    "op=tag,am,stream origin=cuda target=cuda type=iov:3 size=100,600k arrival=all flow=window",
    "op=put,get origin=all target=all size=1,70k,600k memory=all",
    "op=put,get origin=cuda target=cuda form=all size=9,300k completion=all flow=window",
    "op=put,get origin=cuda target=cuda type=iov:4 size=100,600k flow=window",
    "op=atomics target=cuda-managed",
    NULL};

static const char *const key_names[] = {"op",      "form",   "type",   "completion",
                                        "arrival", "flow",   "memory", "origin",
                                        "target",  "header", "size",   NULL};
static const char *const ops[] = {"tag", "tag_sync", "am",   "stream", "put",  "get",
                                  "add", "and",      "or",   "xor",    "fadd", "fand",
                                  "for", "fxor",     "swap", "cswap",  NULL};
static const char *const forms[] = {"nbx", "nb", "nbr", "nbi", NULL};
static const char *const completions[] = {"poll", "callback", "wait", "flush", NULL};
static const char *const arrivals[] = {"expected", "unexpected", NULL};
static const char *const flows[] = {"pingpong", "window", "flood", NULL};
static const char *const memories[] = {"heap", "allocated", NULL};

static const char *const *const value_names[VERIFY_KEYS] = {[KEY_OP] = ops,
                                                            [KEY_FORM] = forms,
                                                            [KEY_COMPLETION] = completions,
                                                            [KEY_ARRIVAL] = arrivals,
                                                            [KEY_FLOW] = flows,
                                                            [KEY_MEMORY] = memories,
                                                            [KEY_ORIGIN] = tool_memory_names,
                                                            [KEY_TARGET] = tool_memory_names};
static const size_t defaults[VERIFY_KEYS] = {[KEY_HEADER] = 16, [KEY_SIZE] = 8};

void verify_print_keys(void)
{
    static const char *const others[VERIFY_KEYS] = {
        [KEY_TYPE] = " contig iov:PIECES generic",
        [KEY_HEADER] = " 16, or another size from 4 to 8000",
        [KEY_SIZE] = " 8, or another size; MIN..MAX; edges"};

    for (unsigned key = 0; key < VERIFY_KEYS; key++) {
        printf("  %-11s%s", key_names[key], others[key] == NULL ? "" : others[key]);
        for (unsigned i = 0; value_names[key] != NULL && value_names[key][i] != NULL; i++) {
            printf(" %s", value_names[key][i]);
        }
        printf("\n");
    }
}

static void add_value(verify_line_t *line, unsigned key, size_t value)
{
    for (unsigned i = 0; i < line->keys[key].count; i++) {
        if (line->keys[key].values[i] == value) {
            return;
        }
    }
    if (line->keys[key].count == VERIFY_VALUES_MAX) {
        tool_die("%s has over %d values: split the line", key_names[key], VERIFY_VALUES_MAX);
    }
    line->keys[key].values[line->keys[key].count++] = value;
}

static void parse_size(verify_line_t *line, const char *text)
{
    size_t first, last;

    if (tool_same_name(text, "edges")) {
        line->edges = true;
    } else if (text[0] == '0' && text[1] >= '0' && text[1] <= '9') {
        tool_die("size: a comma separates sizes, so leave out the one before '%s'", text);
    } else if (tool_parse_range("size", text, 1, MESSAGE_MAX, &first, &last)) {
        for (size_t size = first; size <= last; size *= 2) {
            add_value(line, KEY_SIZE, tool_max(size - 1, first));
            add_value(line, KEY_SIZE, size);
            add_value(line, KEY_SIZE, tool_min(size + 1, last));
        }
    } else {
        add_value(line, KEY_SIZE, tool_parse_size("size", text, 0, MESSAGE_MAX));
    }
}

static void parse_type(verify_line_t *line, char *text)
{
    static const char *const names[] = {"contig", "iov", "generic", "all", NULL};
    static const size_t types[] = {VERIFY_CONTIG, 3, VERIFY_GENERIC};
    char *colon = strchr(text, ':');
    unsigned index;

    if (colon != NULL) {
        *colon = '\0';
    }
    index = tool_parse_name("type", text, names);
    if (colon != NULL && index != 1) {
        tool_die("type: only iov takes a count");
    }
    for (unsigned i = 0; i < TOOL_COUNT(types); i++) {
        if (index == i || index == TOOL_COUNT(types)) {
            add_value(line, KEY_TYPE,
                      colon == NULL ? types[i]
                                    : tool_parse_number("iov", colon + 1, 1, VERIFY_IOV_MAX));
        }
    }
}

static void parse_value(verify_line_t *line, unsigned key, char *text)
{
    bool atomics = key == KEY_OP && tool_same_name(text, "atomics");

    if (key == KEY_SIZE) {
        parse_size(line, text);
    } else if (key == KEY_TYPE) {
        parse_type(line, text);
    } else if (key == KEY_HEADER) {
        add_value(line, key, tool_parse_size("header", text, HEADER_MIN, HEADER_MAX));
    } else if (atomics || tool_same_name(text, "all")) {
        for (unsigned i = atomics ? VERIFY_ADD : 0; value_names[key][i] != NULL; i++) {
            add_value(line, key, i);
        }
    } else {
        add_value(line, key, tool_parse_name(key_names[key], text, value_names[key]));
    }
}

/* Joins the words, so that blanks around commas and equals signs do not matter. */
static char **regroup(char **words)
{
    char text[4 * TOOL_LINE_MAX] = "";

    for (size_t length = 0; *words != NULL; words++, length = strlen(text)) {
        bool joins =
            length == 0 || strchr(",=", text[length - 1]) != NULL || strchr(",=", **words) != NULL;

        if (length + strlen(*words) + 2 > sizeof(text)) {
            tool_die("the line is too long: split it");
        }
        tool_append(text, sizeof(text), "%s%s", joins ? "" : " ", *words);
    }
    return tool_split(text, ' ');
}

static void count_case(const verify_case_t *item UCS_V_UNUSED, void *count)
{
    ++*(size_t *)count;
}

void verify_parse_line(verify_line_t *line, char **words)
{
    char **settings = regroup(words);
    size_t count = 0;

    memset(line, 0, sizeof(*line));
    for (char **setting = settings; *setting != NULL; setting++) {
        char *equals = strchr(*setting, '=');
        char **values;
        unsigned key;

        if (equals == NULL) {
            tool_die("'%s' is not KEY=VALUE; a line looks like: op=tag,am size=1..64k", *setting);
        }
        *equals = '\0';
        key = tool_parse_name("key", *setting, key_names);
        values = tool_split(equals + 1, ',');
        for (char **value = values; *value != NULL; value++) {
            parse_value(line, key, *value);
        }
        free((void *)values);
    }
    free((void *)settings);

    for (unsigned key = 0; key < VERIFY_KEYS; key++) {
        if (line->keys[key].count == 0) {
            add_value(line, key, defaults[key]);
        }
    }
    verify_each_case(line, NULL, count_case, &count);
    if (count == 0) {
        tool_die("UCP has no call for this: a put or get is contig, or iov with nbx or nbr; "
                 "an atomic is 4 or 8 contig bytes; a stream is not empty; and nbi is one-sided, "
                 "with completion=flush. GPU memory is not generic, nor for atomics but as a "
                 "managed target");
    }
}

static bool has_value(const verify_line_t *line, unsigned key, size_t value)
{
    for (unsigned i = 0; i < line->keys[key].count; i++) {
        if (line->keys[key].values[i] == value) {
            return true;
        }
    }
    return false;
}

uint64_t verify_line_features(const verify_line_t *line)
{
    static const uint64_t features[] = {UCP_FEATURE_TAG,
                                        UCP_FEATURE_TAG,
                                        UCP_FEATURE_AM,
                                        UCP_FEATURE_STREAM,
                                        UCP_FEATURE_RMA,
                                        UCP_FEATURE_RMA,
                                        UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64};
    uint64_t wanted = has_value(line, KEY_COMPLETION, VERIFY_WAIT) ? UCP_FEATURE_WAKEUP : 0;

    for (unsigned i = 0; i < line->keys[KEY_OP].count; i++) {
        wanted |= features[tool_min(line->keys[KEY_OP].values[i], VERIFY_ADD)];
    }
    return wanted;
}

static bool is_valid(const verify_case_t *item)
{
    bool posts = item->op >= VERIFY_ADD && item->op < VERIFY_FADD;
    bool takes_iov = item->op < VERIFY_ADD && item->form != VERIFY_NB && item->form != VERIFY_NBI;

    if (item->type == VERIFY_GENERIC
            ? item->origin != UCS_MEMORY_TYPE_HOST || item->target != UCS_MEMORY_TYPE_HOST
            : item->op >= VERIFY_ADD &&
                  (item->origin != UCS_MEMORY_TYPE_HOST || item->target == UCS_MEMORY_TYPE_CUDA)) {
        return false;
    }
    if (item->op < VERIFY_PUT) {
        return item->form != VERIFY_NBI && (item->op != VERIFY_STREAM || item->size > 0);
    }
    if (item->type == VERIFY_GENERIC || (item->type != VERIFY_CONTIG && !takes_iov) ||
        (item->op >= VERIFY_ADD && item->size != 4 && item->size != 8)) {
        return false;
    }
    if (item->form == VERIFY_NBI) {
        return item->op < VERIFY_FADD && item->completion == VERIFY_FLUSH;
    }
    return item->form != VERIFY_NB || !posts;
}

/* Whether a key makes a difference to a case. */
static bool applies(const verify_case_t *item, unsigned key)
{
    if (key == KEY_HEADER) {
        return item->op == VERIFY_AM && item->form != VERIFY_NB;
    }
    return key != (item->op < VERIFY_PUT ? KEY_MEMORY : KEY_ARRIVAL);
}

static void add_edges(verify_line_t *line, const link_t *link, const verify_case_t *item)
{
    static const char *const headings[] = {"tagged message", "tagged message", "active message",
                                           "stream"};
    link_protocol_t rows[16];
    unsigned count = link_protocols(link, headings[item->op], rows, TOOL_COUNT(rows));

    for (unsigned i = 0; i < count && rows[i].last_size <= EDGE_MAX; i++) {
        /* A header may or may not count towards the limit. */
        size_t edges[] = {rows[i].last_size,
                          rows[i].last_size - tool_min(rows[i].last_size, item->header)};

        for (unsigned j = 0; j < TOOL_COUNT(edges); j++) {
            add_value(line, KEY_SIZE, edges[j] - (edges[j] > 0));
            add_value(line, KEY_SIZE, edges[j]);
            add_value(line, KEY_SIZE, edges[j] + 1);
        }
    }
}

static verify_case_t case_at(const verify_line_t *line, const unsigned at[VERIFY_KEYS])
{
    size_t values[VERIFY_KEYS];
    verify_case_t item;

    for (unsigned key = 0; key < VERIFY_KEYS; key++) {
        values[key] = line->keys[key].values[at[key]];
    }
    item = (verify_case_t){.op = values[KEY_OP],
                           .form = values[KEY_FORM],
                           .type = values[KEY_TYPE],
                           .completion = values[KEY_COMPLETION],
                           .flow = values[KEY_FLOW],
                           .origin = values[KEY_ORIGIN],
                           .target = values[KEY_TARGET]};
    item.unexpected = applies(&item, KEY_ARRIVAL) && values[KEY_ARRIVAL];
    item.allocated = applies(&item, KEY_MEMORY) && values[KEY_MEMORY];
    item.header = applies(&item, KEY_HEADER) ? values[KEY_HEADER] : 0;
    return item;
}

void verify_each_case(const verify_line_t *line, const link_t *link,
                      void (*func)(const verify_case_t *item, void *arg), void *arg)
{
    unsigned at[VERIFY_KEYS] = {0};
    unsigned turning;

    do {
        verify_case_t item = case_at(line, at);
        verify_line_t sized = *line;
        bool repeats = false;

        for (unsigned key = 0; key < KEY_SIZE; key++) {
            repeats |= at[key] > 0 && !applies(&item, key);
        }
        if (line->edges && link != NULL && item.op < VERIFY_PUT) {
            add_edges(&sized, link, &item);
        }
        for (unsigned i = 0; i < sized.keys[KEY_SIZE].count && !repeats; i++) {
            item.size = sized.keys[KEY_SIZE].values[i];
            if (is_valid(&item)) {
                func(&item, arg);
            }
        }
        for (turning = KEY_SIZE; turning > 0 && ++at[turning - 1] == line->keys[turning - 1].count;
             turning--) {
            at[turning - 1] = 0;
        }
    } while (turning > 0);
}

void verify_format_case(const verify_case_t *item, char text[TOOL_LINE_MAX])
{
    snprintf(text, TOOL_LINE_MAX, "op=%s form=%s", ops[item->op], forms[item->form]);
    if (item->type == VERIFY_CONTIG || item->type == VERIFY_GENERIC) {
        tool_append(text, TOOL_LINE_MAX, " type=%s",
                    item->type == VERIFY_CONTIG ? "contig" : "generic");
    } else {
        tool_append(text, TOOL_LINE_MAX, " type=iov:%u", item->type);
    }
    tool_append(text, TOOL_LINE_MAX, " size=%zu completion=%s flow=%s", item->size,
                completions[item->completion], flows[item->flow]);
    if (applies(item, KEY_ARRIVAL)) {
        tool_append(text, TOOL_LINE_MAX, " arrival=%s", arrivals[item->unexpected]);
    } else {
        tool_append(text, TOOL_LINE_MAX, " memory=%s", memories[item->allocated]);
    }
    if (item->origin != UCS_MEMORY_TYPE_HOST || item->target != UCS_MEMORY_TYPE_HOST) {
        tool_append(text, TOOL_LINE_MAX, " origin=%s target=%s", tool_memory_names[item->origin],
                    tool_memory_names[item->target]);
    }
    if (applies(item, KEY_HEADER)) {
        tool_append(text, TOOL_LINE_MAX, " header=%zu", item->header);
    }
}
