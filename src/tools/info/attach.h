/* ucx_info --attach: asking a running process for its state, and showing the answer. */
#ifndef INFO_ATTACH_H
#define INFO_ATTACH_H

#include "info.h"

enum {
    ATTACH_NAME_MAX = 256
};

typedef struct attach_process {
    unsigned pid;
    char command[ATTACH_NAME_MAX];
    long rank; /* As its launcher gave it, or -1. */
} attach_process_t;

/*
 * A line of the answer, which ucp/worker/report.h describes. Its kind is followed by its NAME=VALUE
 * fields, each a string, and then by an empty one.
 */
typedef const char *attach_record_t;

typedef struct attach_worker {
    attach_record_t *records; /* Its own, and then those about it. */
    size_t count;
    char maker[ATTACH_NAME_MAX]; /* The file whose code made it, or empty. */
    info_tags_t tags;            /* Never INFO_TAGS_AUTO. */
    bool complete;
} attach_worker_t;

/* The fields of an MPI's tag. */
typedef struct attach_mpi_tag {
    long tag, source, context;
    bool any_tag, any_source;
    bool collective; /* The MPI's own message, and not the program's. */
} attach_mpi_tag_t;

/* attach_linux.c and attach_windows.c */

/* Fills in the rest of `process`, and returns its answer, to free(). Dies if there is none. */
char *attach_ask(attach_process_t *process);
/* The name of the file that a process has mapped at an address, without its folder, or "". */
void attach_file_at(unsigned pid, uint64_t address, char name[ATTACH_NAME_MAX]);

/* attach.c */

bool attach_is(attach_record_t record, const char *kind);
/* The field after a kind or another field. An empty one is the end. */
const char *attach_next(const char *field);
/* A field's value, without the quote that marks a text, or NULL. */
const char *attach_find(attach_record_t record, const char *name);
/* The same, with "" for a missing one. */
const char *attach_get(attach_record_t record, const char *name);

/* attach_tags.c */

/* Whose tags a worker has, from the name of the file that made it. */
info_tags_t attach_guess_tags(const char *maker);
/* Returns false if the record has no tag, or the tags are no MPI's. */
bool attach_decode(info_tags_t tags, attach_record_t record, attach_mpi_tag_t *decoded);

/* attach_text.c and attach_json.c */

void attach_print_text(const attach_process_t *process, const attach_worker_t *workers,
                       size_t count);
void attach_print_json(const attach_process_t *process, const attach_worker_t *workers,
                       size_t count);

#endif
