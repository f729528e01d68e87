/* Cuts a process's answer into records and workers. */
#include "attach.h"

#include <stdlib.h>
#include <string.h>

bool attach_is(attach_record_t record, const char *kind)
{
    return strcmp(record, kind) == 0;
}

const char *attach_next(const char *field)
{
    return field + strlen(field) + 1;
}

const char *attach_find(attach_record_t record, const char *name)
{
    size_t length = strlen(name);

    for (const char *field = attach_next(record); *field != '\0'; field = attach_next(field)) {
        if (strncmp(field, name, length) == 0 && field[length] == '=') {
            return field + length + 1 + (field[length + 1] == '"');
        }
    }
    return NULL;
}

const char *attach_get(attach_record_t record, const char *name)
{
    const char *value = attach_find(record, name);

    return value != NULL ? value : "";
}

/* Returns the records of an answer, which point into *text_p. Both are to free(). */
static attach_record_t *cut_records(const char *answer, char **text_p, size_t *count_p)
{
    size_t lines = 1, count = 0;

    for (const char *c = answer; *c != '\0'; c++) {
        lines += *c == '\n';
    }
    attach_record_t *records = (attach_record_t *)tool_alloc(lines, sizeof(*records));
    char *to = *text_p = tool_alloc(strlen(answer) + lines + 2, 1);

    for (const char *c = answer + strspn(answer, "\n"); *c != '\0'; c += strspn(c, "\n")) {
        records[count++] = to;
        for (; *c != '\0' && *c != '\n'; c++, to++) {
            /* It goes to a terminal, and only ASCII is expected. */
            *to = (char)(*c == '\t' ? '\0' : *c < ' ' || *c > '~' ? '?' : *c);
        }
        to += 2;
    }
    *count_p = count;
    return records;
}

static void start_worker(attach_worker_t *worker, unsigned pid, info_tags_t tags)
{
    const char *address = attach_get(worker->records[0], "maker_address");

    attach_file_at(pid, strtoull(address, NULL, 16), worker->maker);
    worker->tags = tags != INFO_TAGS_AUTO ? tags : attach_guess_tags(worker->maker);
    worker->complete = true;
}

void info_print_attached(unsigned pid, info_tags_t tags, bool json)
{
    attach_process_t process = {.pid = pid};
    char *answer = attach_ask(&process), *text;
    attach_worker_t *workers = NULL;
    size_t count, worker_count = 0;
    attach_record_t *records = cut_records(answer, &text, &count);

    if (count != 0 && attach_is(records[count - 1], "shortage")) {
        tool_die("process %u has too few free descriptors to answer; give it more with prlimit "
                 "--pid %u --nofile=COUNT",
                 pid, pid);
    }
    if (count == 0 || !attach_is(records[count - 1], "end")) {
        tool_die("process %u broke off its answer; ask again if it is still running", pid);
    }
    for (size_t i = 0; i < count - 1; i++) {
        if (attach_is(records[i], "worker")) {
            workers = tool_grow(workers, worker_count, sizeof(*workers));
            workers[worker_count].records = &records[i];
            start_worker(&workers[worker_count++], pid, tags);
        }
        if (worker_count != 0) {
            workers[worker_count - 1].count++;
            workers[worker_count - 1].complete &= !attach_is(records[i], "incomplete");
        }
    }
    (json ? attach_print_json : attach_print_text)(&process, workers, worker_count);
    free(workers);
    free((void *)records);
    free(text);
    free(answer);
}
