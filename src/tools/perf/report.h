/* What ucx_perftest prints and writes. */
#ifndef PERF_REPORT_H
#define PERF_REPORT_H

#include "run.h"

#include <stdio.h>

enum {
    PERF_BATCHES_MAX = 8
};

typedef struct perf_output {
    bool is_server, final_only, csv, thousands, protocol, tails, sweep;
    const char *json, *svg; /* Paths, or NULL. */
    const char *batches[PERF_BATCHES_MAX];
    unsigned batch_count;
} perf_output_t;

/* A finished test. */
typedef struct perf_record {
    char name[256]; /* Its batch lines' names, or else the test's. */
    char *options;
    const perf_kind_t *kind;
    size_t size;
    double rank;
    perf_result_t result;
} perf_record_t;

/* Opens the files now, so that a bad path does not waste a run. */
void perf_report_open(const perf_output_t *output);
void perf_report_close(void);
bool perf_report_wants_protocol(void);

/* The names of the next test's lines, one from each batch file. They must outlive the test. */
void perf_report_set_names(const char *const *names);
void perf_report_begin(const perf_params_t *params);
void perf_report_progress(const perf_params_t *params, unsigned thread,
                          const perf_figures_t *figures);
void perf_report_result(const perf_params_t *params, const perf_result_t *result);

void perf_write_json(FILE *file, const perf_record_t *records, size_t count);
void perf_write_svg(FILE *file, const perf_record_t *records, size_t count);

#endif
