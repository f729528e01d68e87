/* A process's answer as JSON: an object for each record, with all of its fields. */
#include "attach.h"

#include <ucs/sys/host.h>

#include <string.h>

static bool is_plain(const char *value)
{
    return strcmp(value, "true") == 0 || strcmp(value, "false") == 0 ||
           (*value != '\0' && value[strspn(value, "0123456789.")] == '\0');
}

/* Opens an object, and leaves it open. */
static void print_fields(attach_record_t record)
{
    const char *separator = "";

    printf("{");
    for (const char *field = attach_next(record); *field != '\0'; field = attach_next(field)) {
        int length = (int)strspn(field, "abcdefghijklmnopqrstuvwxyz_");
        const char *value = field + length + (field[length] == '=');

        printf("%s\"%.*s\": ", separator, length, field);
        if (is_plain(value)) {
            printf("%s", value);
        } else {
            tool_write_json_string(stdout, "", value + (*value == '"'));
        }
        separator = ", ";
    }
}

static void print_unless(const char *before, long value, bool is_null)
{
    if (is_null) {
        printf("%snull", before);
    } else {
        printf("%s%ld", before, value);
    }
}

/* A peer's paths are the records that follow it. */
static void print_paths(const attach_worker_t *worker, size_t peer)
{
    printf(", \"paths\": [");
    for (size_t i = peer + 1; i < worker->count && attach_is(worker->records[i], "path"); i++) {
        printf("%s", i == peer + 1 ? "" : ", ");
        print_fields(worker->records[i]);
        printf("}");
    }
    printf("]");
}

static void print_list(const attach_worker_t *worker, const char *name, const char *kind)
{
    const char *separator = "";
    attach_mpi_tag_t mpi;

    printf(",\n   \"%s\": [", name);
    for (size_t i = 0; i < worker->count; i++) {
        if (!attach_is(worker->records[i], kind)) {
            continue;
        }
        printf("%s\n    ", separator);
        separator = ",";
        print_fields(worker->records[i]);
        if (attach_decode(worker->tags, worker->records[i], &mpi)) {
            print_unless(", \"mpi\": {\"tag\": ", mpi.tag, mpi.any_tag);
            print_unless(", \"source\": ", mpi.source, mpi.any_source);
            printf(", \"context\": %ld, \"collective\": %s}", mpi.context,
                   mpi.collective ? "true" : "false");
        }
        if (attach_is(worker->records[i], "peer")) {
            print_paths(worker, i);
        }
        printf("}");
    }
    printf("]");
}

void attach_print_json(const attach_process_t *process, const attach_worker_t *workers,
                       size_t count)
{
    printf("{\"pid\": %u", process->pid);
    tool_write_json_string(stdout, ", \"command\": ", process->command);
    tool_write_json_string(stdout, ", \"host\": ", ucs_host_name());
    print_unless(", \"rank\": ", process->rank, process->rank < 0);
    printf(",\n \"workers\": [");
    for (const attach_worker_t *worker = workers; worker < workers + count; worker++) {
        printf("%s\n  ", worker == workers ? "" : ",");
        print_fields(worker->records[0]);
        tool_write_json_string(stdout, ", \"maker\": ", worker->maker);
        printf(", \"tags\": \"%s\", \"complete\": %s", info_tags_names[worker->tags],
               worker->complete ? "true" : "false");
        print_list(worker, "peers", "peer");
        print_list(worker, "posted", "posted");
        print_list(worker, "unexpected", "unexpected");
        print_list(worker, "requests", "request");
        print_list(worker, "counters", "counters");
        printf("}");
    }
    printf("]}\n");
}
