/* Reads text files as editors save them: UTF-8 or UTF-16, any line ending, typographic marks. */
#include "os.h"
#include "parse.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FILE_MAX = 1 << 20
};

/* Returns the file as UTF-8. PowerShell's > writes UTF-16, with a byte-order mark. */
static char *read_text(const char *path)
{
    char *text = tool_alloc(FILE_MAX + 1, 1);
    FILE *file = fopen(path, "rb");
    size_t length = file == NULL ? 0 : fread(text, 1, FILE_MAX + 1, file);

    if (file == NULL || ferror(file)) {
        tool_die("cannot read %s: %s", path, strerror(errno));
    }
    fclose(file);
    if (length > FILE_MAX) {
        tool_die("%s is over 1 MiB: is it the right file?", path);
    }
    if (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0) {
        char *utf16 = text;

        text = tool_alloc(length, 2);
        length = os_utf16_to_utf8(utf16, length, text, 2 * length);
        free(utf16);
    }
    if (strlen(text) != length) {
        tool_die("%s is not a text file: save it as UTF-8", path);
    }
    return text;
}

/* Undoes, in place, what editors and web pages do to plain text. */
static void make_plain(char *text)
{
    static const struct {
        const char *fancy;
        char plain;
    } marks[] = {{"\r\n", '\n'},  {"\r", '\n'},    {"\x1a", ' '},    {"\ufeff", ' '},
                 {"\u00a0", ' '}, {"\u200b", ' '}, {"\u2013", '-'},  {"\u2212", '-'},
                 {"\u201c", '"'}, {"\u201d", '"'}, {"\u2018", '\''}, {"\u2019", '\''}};
    char *out = text;

    while (*text != '\0') {
        size_t i = 0;

        while (i < TOOL_COUNT(marks) &&
               strncmp(text, marks[i].fancy, strlen(marks[i].fancy)) != 0) {
            i++;
        }
        if (i < TOOL_COUNT(marks)) {
            *out++ = marks[i].plain;
            text += strlen(marks[i].fancy);
        } else {
            *out++ = *text++;
        }
    }
    *out = '\0';
}

void tool_read_lines(const char *path, void (*func)(char **words, void *arg), void *arg)
{
    char *text = read_text(path);
    bool empty = true;
    char **lines;

    make_plain(text);
    lines = tool_split(text, '\n');
    for (unsigned i = 0; lines[i] != NULL; i++) {
        char origin[TOOL_LINE_MAX];
        char **words;

        snprintf(origin, sizeof(origin), "%s:%u", path, i + 1);
        tool_set_origin(origin);
        words = tool_split_words(lines[i]);
        if (words[0] != NULL) {
            func(words, arg);
            empty = false;
        } else {
            free((void *)words);
        }
    }
    tool_set_origin(NULL);
    if (empty) {
        tool_die("%s has no tests in it", path);
    }
    free((void *)lines);
    free(text);
}
