/* Options, numbers, names and lists. */
#include "parse.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HELP_COLUMN = 26,
    OPTIONS_MAX = 128 /* In one table. */
};

static bool is_last(const tool_option_t *option)
{
    return option->id == 0 && option->help == NULL;
}

static const tool_option_t *find_option(const tool_option_t *options, int id)
{
    for (; !is_last(options); options++) {
        if (options->id == id && id != 0) {
            return options;
        }
    }
    return NULL;
}

/* A table of options in the two forms that getopt_long takes. */
typedef struct getopt_spec {
    char letters[3 + (2 * OPTIONS_MAX)];
    struct option names[OPTIONS_MAX + 1];
} getopt_spec_t;

static void make_spec(getopt_spec_t *spec, const tool_option_t *options)
{
    /* Operands come back in their place among the options, and getopt_long prints nothing. */
    *spec = (getopt_spec_t){.letters = "-:"};
    for (size_t count = 0; !is_last(options) && count < OPTIONS_MAX; options++) {
        bool has_value = options->value != NULL;

        if (options->id != 0 && options->id < TOOL_LONG_ONLY) {
            tool_append(spec->letters, sizeof(spec->letters), "%c%s", options->id,
                        has_value ? ":" : "");
        }
        if (options->name != NULL) {
            spec->names[count++] = (struct option){
                options->name, has_value ? required_argument : no_argument, NULL, options->id};
        }
    }
}

/* Explains the option that getopt_long has just refused. `word` is the last one that it passed. */
static _Noreturn void refuse(const tool_option_t *options, const char *word)
{
    const tool_option_t *option = find_option(options, optopt);
    char label[TOOL_LINE_MAX];

    if (optopt == 0 || (option != NULL && strncmp(word, "--", 2) == 0)) {
        snprintf(label, sizeof(label), "%.*s", (int)strcspn(word, "="), word);
    } else {
        snprintf(label, sizeof(label), "-%c", optopt);
    }
    if (option == NULL) {
        tool_die("unknown option %s; see %s -h", label, tool_name);
    }
    if (option->value == NULL) {
        tool_die("%s takes no value", label);
    }
    tool_die("%s needs a value: %s %s", label, label, option->value);
}

static tool_arg_t *add_arg(tool_arg_t **args_p, size_t *count_p, int id, const char *value)
{
    *args_p = tool_grow(*args_p, *count_p, sizeof(**args_p));
    (*args_p)[*count_p] = (tool_arg_t){.id = id, .value = value};
    return &(*args_p)[(*count_p)++];
}

tool_arg_t *tool_parse_options(char **argv, const tool_option_t *options)
{
    tool_arg_t *args = NULL;
    getopt_spec_t spec;
    size_t count = 0;
    int argc = 0, name = -1, id;

    while (argv[argc] != NULL) {
        argc++;
    }
    make_spec(&spec, options);
    optind = 0; /* Starts afresh. */
    for (; (id = getopt_long(argc, argv, spec.letters, spec.names, &name)) != -1; name = -1) {
        if (id == '?' || id == ':') {
            refuse(options, argv[(optind < argc ? optind : argc) - 1]);
        }

        tool_arg_t *arg = add_arg(&args, &count, id, optarg);
        if (name >= 0) {
            snprintf(arg->label, sizeof(arg->label), "--%s", spec.names[name].name);
        } else {
            snprintf(arg->label, sizeof(arg->label), "-%c", id);
        }
    }
    for (int i = optind; i < argc; i++) {
        add_arg(&args, &count, TOOL_OPERAND, argv[i]);
    }
    add_arg(&args, &count, TOOL_OPTIONS_END, NULL);
    return args;
}

static void print_option(const tool_option_t *option)
{
    char left[80] = "";

    if (option->id < TOOL_LONG_ONLY) {
        tool_append(left, sizeof(left), "-%c%s", option->id, option->name != NULL ? ", " : "");
    }
    if (option->name != NULL) {
        tool_append(left, sizeof(left), "--%s", option->name);
    }
    if (option->value != NULL) {
        tool_append(left, sizeof(left), " %s", option->value);
    }
    printf("  %-*s ", HELP_COLUMN - 3, left);
    for (const char *c = option->help; *c != '\0'; c++) {
        printf("%c%*s", *c, *c == '\n' ? HELP_COLUMN : 0, "");
    }
    printf("\n");
}

void tool_print_options(const tool_option_t *options)
{
    for (; !is_last(options); options++) {
        if (options->id == 0) {
            printf("\n%s:\n", options->help);
        } else if (options->help != NULL) {
            print_option(options);
        }
    }
}

bool tool_same_name(const char *a, const char *b)
{
    for (; tolower((unsigned char)*a) == tolower((unsigned char)*b); a++, b++) {
        if (*a == '\0') {
            return true;
        }
    }
    return false;
}

/* Returns where the digits end, or NULL if there are none or too many. */
static const char *read_digits(const char *text, uint64_t *value_p)
{
    const char *end = text;

    for (*value_p = 0; isdigit((unsigned char)*end); end++) {
        if (*value_p > (UINT64_MAX - 9) / 10) {
            return NULL;
        }
        *value_p = (*value_p * 10) + (uint64_t)(*end - '0');
    }
    return end == text ? NULL : end;
}

uint64_t tool_parse_number(const char *label, const char *text, uint64_t min, uint64_t max)
{
    uint64_t value;
    const char *end = read_digits(text, &value);

    if (end == NULL || *end != '\0' || value < min || value > max) {
        tool_die("%s: '%s' is not a whole number from %" PRIu64 " to %" PRIu64, label, text, min,
                 max);
    }
    return value;
}

uint64_t tool_parse_size(const char *label, const char *text, uint64_t min, uint64_t max)
{
    static const char *const units[][3] = {
        {"", "b", "b"}, {"k", "kb", "kib"}, {"m", "mb", "mib"}, {"g", "gb", "gib"}};
    uint64_t value;
    const char *end = read_digits(text, &value);

    for (unsigned i = 0; end != NULL && i < 3 * TOOL_COUNT(units); i++) {
        unsigned shift = 10 * (i / 3);

        if (tool_same_name(end, units[i / 3][i % 3]) && value <= max >> shift &&
            value << shift >= min) {
            return value << shift;
        }
    }
    tool_die("%s: '%s' is not a size from %" PRIu64 " to %" PRIu64 " bytes, such as 4096 or 4k",
             label, text, min, max);
}

bool tool_parse_range(const char *label, const char *text, size_t min, size_t max, size_t *first_p,
                      size_t *last_p)
{
    const char *dots = strstr(text, "..");
    char first[32];

    if (dots == NULL) {
        return false;
    }
    snprintf(first, sizeof(first), "%.*s", (int)(dots - text), text);
    *first_p = tool_parse_size(label, first, min, max);
    *last_p = tool_parse_size(label, dots + 2, *first_p, max);
    return true;
}

unsigned tool_parse_name(const char *label, const char *text, const char *const *names)
{
    char choices[TOOL_LINE_MAX] = "";

    for (unsigned i = 0; names[i] != NULL; i++) {
        if (tool_same_name(text, names[i])) {
            return i;
        }
        tool_append(choices, sizeof(choices), "%s%s", i == 0 ? "" : ", ", names[i]);
    }
    tool_die("%s: '%s' is not one of %s", label, text, choices);
}

/* Room for as many strings as `text` could hold, and after them a copy of it. */
static char **alloc_list(const char *text, char **copy_p)
{
    size_t size = strlen(text) + 1;
    char **list = (char **)tool_alloc(size + 1, sizeof(char *) + 1);

    *copy_p = memcpy((char *)(list + size + 1), text, size);
    return list;
}

char **tool_split(const char *text, char separator)
{
    char *next;
    char **list = alloc_list(text, &next);

    for (size_t count = 0; next != NULL; count++) {
        list[count] = next;
        next = strchr(next, separator);
        if (next != NULL) {
            *next++ = '\0';
        }
    }
    return list;
}

char **tool_split_words(const char *line)
{
    char *out;
    char **list = alloc_list(line, &out);

    for (size_t count = 0;; count++) {
        char quote = '\0';

        while (isspace((unsigned char)*line)) {
            line++;
        }
        if (*line == '\0' || *line == '#') {
            return list;
        }
        list[count] = out;
        for (; *line != '\0' && (quote != '\0' || !isspace((unsigned char)*line)); line++) {
            if (*line == quote) {
                quote = '\0';
            } else if (quote == '\0' && (*line == '"' || *line == '\'')) {
                quote = *line;
            } else {
                *out++ = *line;
            }
        }
        if (quote != '\0') {
            tool_die("a %c quote is not closed", quote);
        }
        *out++ = '\0';
    }
}
