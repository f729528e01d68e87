/* Command lines, values and the text files that users write. Bad input dies with the fix. */
#ifndef TOOL_PARSE_H
#define TOOL_PARSE_H

#include "tool.h"

enum {
    TOOL_OPTIONS_END = 0,
    TOOL_OPERAND = 1, /* As getopt_long has it. */
    /* The first id for an option with no letter. */
    TOOL_LONG_ONLY = 256
};

/* A row of a table that ends with an empty one. With no id, `help` is a heading. */
typedef struct tool_option {
    int id;            /* The letter, if it has one. */
    const char *name;  /* For --name, or NULL. */
    const char *value; /* What it takes, or NULL. */
    const char *help;  /* NULL hides it. */
} tool_option_t;

/* An option or operand as it was given. */
typedef struct tool_arg {
    int id;            /* The option's, or TOOL_OPERAND. */
    const char *value; /* Points into the words that were parsed. */
    char label[32];    /* The option's name, for messages. */
} tool_arg_t;

/*
 * Parses the words after argv[0], which end with NULL. Returns an array to free(), in their order,
 * that ends with TOOL_OPTIONS_END. It takes all at once because getopt_long's state is global, and
 * acting on an option may parse a batch file.
 */
tool_arg_t *tool_parse_options(char **argv, const tool_option_t *options);
void tool_print_options(const tool_option_t *options);

/* A whole number, with an optional k, m or g for powers of 1024. */
uint64_t tool_parse_size(const char *label, const char *text, uint64_t min, uint64_t max);
uint64_t tool_parse_number(const char *label, const char *text, uint64_t min, uint64_t max);
/* Two sizes, as in 8..4m. Returns false if it has no dots. */
bool tool_parse_range(const char *label, const char *text, size_t min, size_t max, size_t *first_p,
                      size_t *last_p);
/* The index of `text`, in any case, in names that end with NULL. */
unsigned tool_parse_name(const char *label, const char *text, const char *const *names);
bool tool_same_name(const char *a, const char *b);

/* Each returns one block to free(): pointers that end with NULL, and their strings. */
char **tool_split(const char *text, char separator);
/* Splits at blanks, honours quotes, and stops at a # that starts a word. */
char **tool_split_words(const char *line);

/* Gives `func` the words of each line that has any, to keep. Messages name the line meanwhile. */
void tool_read_lines(const char *path, void (*func)(char **words, void *arg), void *arg);

#endif
