/* The tests of ucx_perftest, and the options that describe one run of one. */
#ifndef PERF_PARAMS_H
#define PERF_PARAMS_H

#include <tools/common/memory.h>
#include <tools/common/parse.h>

enum {
    PERF_PIECES_MAX = 1024,
    PERF_THREADS_MAX = 256
};

#define PERF_SIZE_MAX (UINT64_C(1) << 40)

/* Two-sided operations come first and atomics last. */
typedef enum {
    PERF_TAG,
    PERF_TAG_SYNC,
    PERF_AM,
    PERF_STREAM,
    PERF_PUT,
    PERF_GET,
    PERF_ADD,
    PERF_FADD,
    PERF_SWAP,
    PERF_CSWAP
} perf_op_t;

typedef enum {
    PERF_PING_PONG,  /* Reported as the latency of one way. */
    PERF_ROUND_TRIP, /* One-way operations that each bring an answer. */
    PERF_FLOW
} perf_pattern_t;

typedef struct perf_kind {
    const char *name;
    bool uct;
    perf_op_t op;
    perf_pattern_t pattern;
    unsigned window;
    const char *title;
} perf_kind_t;

typedef enum {
    PERF_CONTIG,
    PERF_IOV,
    PERF_SHORT,
    PERF_SHORT_IOV,
    PERF_BCOPY,
    PERF_ZCOPY
} perf_layout_t;

extern const char *const perf_layout_names[];

/* The options that are only on or off, in the order of PERF_FLAG_LETTERS. */
#define PERF_FLAG_LETTERS "oBCUIeyz"
enum {
    PERF_PASSIVE = 1,
    PERF_NONBLOCK = 2,
    PERF_WILDCARD = 4,
    PERF_UNEXPECTED = 8,
    PERF_WAKEUP = 16,
    PERF_ERRORS = 32,
    PERF_AM_COPY = 64,
    PERF_MEMH = 128,
    PERF_VERIFY = 256
};

typedef struct perf_params {
    const perf_kind_t *kind;
    size_t pieces[PERF_PIECES_MAX];
    unsigned piece_count;
    size_t size; /* Their sum. */
    size_t stride;
    uint64_t iterations; /* Until perf_params_settle, zero is the default. */
    uint64_t warmup;
    unsigned window; /* Likewise. */
    unsigned credits;
    size_t header; /* Until perf_params_settle, SIZE_MAX is the default. */
    unsigned threads;
    perf_layout_t send_layout, recv_layout;
    ucs_memory_type_t memory_types[2]; /* Of what is sent from, and of what is received into. */
    unsigned thread_mode, async_mode;
    bool recv_data, sleep;
    unsigned flags;
    double rank;
    char transport[32], device[64];
    const char *refusal; /* Why an option that was given cannot be had. */
} perf_params_t;

/* The options that are not a test's own have ids from here on, or one of these letters. */
enum {
    PERF_OPT_VERIFY = TOOL_LONG_ONLY,
    PERF_OPT_BIND,
    PERF_OPT_SWEEP,
    PERF_OPT_TAILS,
    PERF_OPT_JSON,
    PERF_OPT_SVG,
    PERF_OPT_TIMEOUT
};

extern const tool_option_t perf_options[];

void perf_print_help(void);
void perf_params_init(perf_params_t *params);
/* Returns false if the option is not a test's own. */
bool perf_params_set(perf_params_t *params, const tool_arg_t *arg);
/* For a name, and then words that may hold only a test's own options. */
void perf_params_parse(perf_params_t *params, char **words);
/* Fills in the defaults. Returns why the test cannot run, or NULL. */
const char *perf_params_settle(perf_params_t *params);
/* Returns the options of a settled test, to free(). */
char *perf_params_format(const perf_params_t *params);

#endif
