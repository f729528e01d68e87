/* A process's answer for a person to read. */
#include "attach.h"

#include <ucs/sys/host.h>

#include <stdlib.h>
#include <string.h>

enum {
    NOTES_MAX = 5,
    NOTED_RECEIVES_MAX = 64 /* Each is compared with every unexpected message. */
};

#define ADD(line, ...) tool_append(line, TOOL_LINE_MAX, __VA_ARGS__)

/* Writes the line of the worker's nth record. */
typedef void (*format_t)(char *line, const attach_worker_t *worker, size_t index);

static void add_seconds(char *line, double seconds)
{
    if (seconds < 100) {
        ADD(line, "%.1f s", seconds);
    } else if (seconds < 100 * 60) {
        ADD(line, "%.1f min", seconds / 60);
    } else {
        ADD(line, "%.1f h", seconds / 3600);
    }
}

static void add_age(char *line, attach_record_t record)
{
    double least = strtod(attach_get(record, "age_min"), NULL);
    double most = strtod(attach_get(record, "age_max"), NULL);

    ADD(line, ", age ");
    if (most - least > 0.5 + (most / 20)) {
        add_seconds(line, least);
        ADD(line, " to ");
    }
    add_seconds(line, most);
}

static void add_mpi_tag(char *line, const attach_mpi_tag_t *mpi)
{
    if (mpi->any_tag) {
        ADD(line, "any tag");
    } else {
        ADD(line, "%stag %ld", mpi->collective ? "a collective's " : "", mpi->tag);
    }
    if (mpi->any_source) {
        ADD(line, " from any rank");
    } else {
        ADD(line, " from rank %ld", mpi->source);
    }
    if (mpi->context == 0) {
        ADD(line, " in MPI_COMM_WORLD");
    } else {
        ADD(line, " in communicator %ld", mpi->context);
    }
}

/* Each of a message's tag, handler and size that the record has, after `lead`. */
static void add_message(char *line, const char *lead, const attach_worker_t *worker,
                        attach_record_t record)
{
    attach_mpi_tag_t mpi;
    const char *value;

    if (attach_decode(worker->tags, record, &mpi)) {
        ADD(line, "%s", lead);
        add_mpi_tag(line, &mpi);
    } else if ((value = attach_find(record, "tag")) != NULL) {
        ADD(line, "%stag %s", lead, value);
        if ((value = attach_find(record, "mask")) != NULL) {
            ADD(line, ", mask %s", value);
        }
    } else if ((value = attach_find(record, "handler")) != NULL) {
        ADD(line, "%shandler %s", lead, value);
    }
    if ((value = attach_find(record, "bytes")) != NULL) {
        ADD(line, ", %s bytes", value);
    }
}

static bool is_true(attach_record_t record, const char *name)
{
    return strcmp(attach_get(record, name), "true") == 0;
}

static void format_posted(char *line, const attach_worker_t *worker, size_t index)
{
    add_message(line, "", worker, worker->records[index]);
    add_age(line, worker->records[index]);
}

static void format_unexpected(char *line, const attach_worker_t *worker, size_t index)
{
    attach_record_t record = worker->records[index];
    bool tagged = attach_find(record, "tag") != NULL;

    if (!tagged) {
        ADD(line, "%s message", attach_get(record, "kind"));
    }
    add_message(line, tagged ? "" : ", ", worker, record);
    ADD(line, ", from peer %s, payload %s%s", attach_get(record, "peer"),
        attach_get(record, "payload"), is_true(record, "held") ? ", held by the program" : "");
}

static void format_request(char *line, const attach_worker_t *worker, size_t index)
{
    attach_record_t record = worker->records[index];

    ADD(line, "%s", attach_get(record, "operation"));
    add_message(line, ", ", worker, record);
    ADD(line, ", peer %s", attach_get(record, "peer"));
    add_age(line, record);
    ADD(line, "\n      waits for %s", attach_get(record, "waits_for"));
    if (attach_find(record, "protocol") != NULL) {
        ADD(line, " (protocol: %s)", attach_get(record, "protocol"));
    }
}

static void format_peer(char *line, const attach_worker_t *worker, size_t index)
{
    attach_record_t record = worker->records[index];
    const char *address = attach_find(record, "address");
    const char *failure = attach_find(record, "failure");
    size_t path = index + 1;

    ADD(line, "%s", attach_get(record, "id"));
    if (attach_find(record, "same_host") != NULL) {
        ADD(line, " on %s host", is_true(record, "same_host") ? "this" : "another");
    }
    if (address != NULL) {
        ADD(line, " at %s", address);
    }
    for (; path < worker->count && attach_is(worker->records[path], "path"); path++) {
        ADD(line, "%s %s/%s %s", path == index + 1 ? ":" : ",",
            attach_get(worker->records[path], "transport"),
            attach_get(worker->records[path], "device"),
            attach_get(worker->records[path], "state"));
    }
    if (failure != NULL) {
        ADD(line, "; failed: %s", failure);
    } else if (path == index + 1) {
        snprintf(line, TOOL_LINE_MAX, "not connected yet");
        return;
    }
    ADD(line, "; sent %s messages (%s bytes)%s", attach_get(record, "sent_messages"),
        attach_get(record, "sent_bytes"),
        is_true(record, "waits_for_credit") ? "; it waits for credit from this worker" : "");
}

/* The fields after the transport are a count and its bytes for each protocol, and then the waits.
 */
static void format_counters(char *line, const attach_worker_t *worker, size_t index)
{
    attach_record_t record = worker->records[index];
    char name[ATTACH_NAME_MAX];

    ADD(line, "sent by %s:", attach_get(record, "transport"));
    for (const char *field = attach_next(record); *field != '\0'; field = attach_next(field)) {
        int length = (int)strcspn(field, "=");

        snprintf(name, sizeof(name), "%.*s_bytes", length, field);
        if (field[length] == '=' && attach_find(record, name) != NULL &&
            strcmp(field + length, "=0") != 0) {
            ADD(line, " %.*s %s (%s bytes),", length, field, field + length + 1,
                attach_get(record, name));
        }
    }
    ADD(line, " waits %s", attach_get(record, "waits"));
}

static void print_line(const char *line, size_t times)
{
    if (times > 1) {
        printf("    %zu x %s\n", times, line);
    } else if (times == 1) {
        printf("    %s\n", line);
    }
}

/* Neighbours that read the same share a line. */
static void print_section(const attach_worker_t *worker, const char *title, const char *kind,
                          format_t format)
{
    char last[TOOL_LINE_MAX] = "", line[TOOL_LINE_MAX];
    size_t total = 0, times = 0;

    for (size_t i = 0; i < worker->count; i++) {
        total += attach_is(worker->records[i], kind);
    }
    if (format == format_counters) {
        printf("  %s:\n", title);
    } else {
        printf("  %s: %zu\n", title, total);
    }
    for (size_t i = 0; i < worker->count; i++) {
        if (attach_is(worker->records[i], kind)) {
            line[0] = '\0';
            format(line, worker, i);
            if (strcmp(line, last) != 0) {
                print_line(last, times);
                memcpy(last, line, sizeof(last));
                times = 0;
            }
            times++;
        }
    }
    print_line(last, times);
}

/* How a message misses a receive, from the least telling way to the most. */
typedef enum {
    MISS_WIDELY,
    MISS_KIND,
    MISS_CONTEXT,
    MISS_SOURCE,
    MISS_TAG
} miss_t;

static miss_t compare(const attach_mpi_tag_t *wanted, const attach_mpi_tag_t *come)
{
    bool tag = !wanted->any_tag && wanted->tag != come->tag;
    bool source = !wanted->any_source && wanted->source != come->source;
    bool context = wanted->context != come->context;

    if (wanted->collective != come->collective) {
        return source || context || wanted->any_source ? MISS_WIDELY : MISS_KIND;
    }
    /* A receive for any tag is often kept posted on a communicator of its own. */
    if (tag + source + context != 1 || (context && wanted->any_tag)) {
        return MISS_WIDELY;
    }
    return tag ? MISS_TAG : source ? MISS_SOURCE : MISS_CONTEXT;
}

/* Points out the message that a receive misses most narrowly. Returns whether there is one. */
static bool print_note(const attach_worker_t *worker, const attach_mpi_tag_t *wanted)
{
    static const char *const names[] = {[MISS_KIND] = "kind of call",
                                        [MISS_CONTEXT] = "communicator",
                                        [MISS_SOURCE] = "source",
                                        [MISS_TAG] = "tag"};
    char line[TOOL_LINE_MAX] = "a receive wants ";
    attach_mpi_tag_t come, nearest = {0};
    miss_t miss = MISS_WIDELY;

    for (size_t i = 0; i < worker->count && miss != MISS_TAG; i++) {
        attach_record_t record = worker->records[i];
        if (attach_is(record, "unexpected") && !is_true(record, "held") &&
            attach_decode(worker->tags, record, &come) && compare(wanted, &come) > miss) {
            miss = compare(wanted, &come);
            nearest = come;
        }
    }
    if (miss != MISS_WIDELY) {
        add_mpi_tag(line, wanted);
        ADD(line, ", but what came has ");
        add_mpi_tag(line, &nearest);
        printf("  The %s differs: %s.\n", names[miss], line);
    }
    return miss != MISS_WIDELY;
}

static void print_notes(const attach_worker_t *worker)
{
    size_t notes = 0, receives = 0;
    attach_mpi_tag_t wanted;

    for (size_t i = 0; i < worker->count && notes < NOTES_MAX && receives < NOTED_RECEIVES_MAX;
         i++) {
        if (attach_is(worker->records[i], "posted") &&
            attach_decode(worker->tags, worker->records[i], &wanted)) {
            receives++;
            notes += print_note(worker, &wanted);
        }
    }
    if (!worker->complete) {
        printf("  The worker changed while it was read, so some entries are missing.\n");
    }
}

static void print_worker(const attach_worker_t *worker)
{
    static const char *const owners[] = {[INFO_TAGS_OPENMPI] = ", with Open MPI's tags",
                                         [INFO_TAGS_MPICH] = ", with MPICH's tags",
                                         [INFO_TAGS_RAW] = ""};
    attach_record_t record = worker->records[0];
    char state[TOOL_LINE_MAX] = "";

    printf("\nWorker %s (%s), made by %s%s\n", attach_get(record, "id"), attach_get(record, "name"),
           worker->maker[0] != '\0' ? worker->maker : "unknown code", owners[worker->tags]);
    ADD(state, "%s", attach_get(record, "state"));
    if (strcmp(state, "active") != 0) {
        ADD(state, ", for up to ");
        add_seconds(state, strtod(attach_get(record, "quiet_max"), NULL));
    }
    printf("  State: %s; thread mode %s; stores %s bytes, of a budget of %s\n", state,
           attach_get(record, "thread_mode"), attach_get(record, "stored_bytes"),
           attach_get(record, "budget_bytes"));
    print_section(worker, "Peers", "peer", format_peer);
    print_section(worker, "Counters", "counters", format_counters);
    print_section(worker, "Posted receives", "posted", format_posted);
    print_section(worker, "Unexpected messages", "unexpected", format_unexpected);
    print_section(worker, "Other unfinished requests", "request", format_request);
    print_notes(worker);
}

void attach_print_text(const attach_process_t *process, const attach_worker_t *workers,
                       size_t count)
{
    printf("Process %u (%s) on %s", process->pid, process->command, ucs_host_name());
    if (process->rank >= 0) {
        printf(", rank %ld", process->rank);
    }
    printf("\n");
    for (size_t i = 0; i < count; i++) {
        print_worker(&workers[i]);
    }
}
