/* The cases of ucx_verify, and the lines of text that stand for sets of them. */
#ifndef VERIFY_CASE_H
#define VERIFY_CASE_H

#include <tools/common/link.h>
#include <tools/common/memory.h>

/* Two-sided operations come first. Of the atomics, those from VERIFY_FADD on fetch. */
typedef enum {
    VERIFY_TAG,
    VERIFY_TAG_SYNC,
    VERIFY_AM,
    VERIFY_STREAM,
    VERIFY_PUT,
    VERIFY_GET,
    VERIFY_ADD,
    VERIFY_AND,
    VERIFY_OR,
    VERIFY_XOR,
    VERIFY_FADD,
    VERIFY_FAND,
    VERIFY_FOR,
    VERIFY_FXOR,
    VERIFY_SWAP,
    VERIFY_CSWAP
} verify_op_t;

typedef enum {
    VERIFY_NBX,
    VERIFY_NB,
    VERIFY_NBR, /* The caller owns the request. */
    VERIFY_NBI  /* There is no request. */
} verify_form_t;

typedef enum {
    VERIFY_POLL,
    VERIFY_CALLBACK,
    VERIFY_WAIT,
    VERIFY_FLUSH
} verify_completion_t;

typedef enum {
    VERIFY_PING_PONG,
    VERIFY_WINDOW,
    VERIFY_FLOOD
} verify_flow_t;

/* A datatype is one of these, or the number of pieces of an IOV. */
enum {
    VERIFY_CONTIG = 0,
    VERIFY_IOV_MAX = 4096,
    VERIFY_GENERIC
};

typedef struct verify_case {
    verify_op_t op;
    verify_form_t form;
    unsigned type;
    size_t size, header;
    verify_completion_t completion;
    bool unexpected;
    verify_flow_t flow;
    bool allocated; /* By the library, where one-sided operations aim. */
    /* Of the side that sends, puts or gets, and of the other. */
    ucs_memory_type_t origin, target;
} verify_case_t;

enum {
    VERIFY_KEYS = 11,
    VERIFY_VALUES_MAX = 256
};

/* The values that a line gives each key. It stands for their valid combinations. */
typedef struct verify_line {
    struct {
        size_t values[VERIFY_VALUES_MAX];
        unsigned count;
    } keys[VERIFY_KEYS];
    bool edges; /* The sizes include those around each change of protocol. */
} verify_line_t;

/* Dies unless the words are a line with at least one case. */
void verify_parse_line(verify_line_t *line, char **words);
void verify_print_keys(void);
uint64_t verify_line_features(const verify_line_t *line);
/* Calls `func` for each case. Without a link there are no edges. */
void verify_each_case(const verify_line_t *line, const link_t *link,
                      void (*func)(const verify_case_t *item, void *arg), void *arg);
/* Writes the line that stands for just this case. */
void verify_format_case(const verify_case_t *item, char text[TOOL_LINE_MAX]);

/* The built-in sets: lines that end with NULL. */
extern const char *const verify_quick_set[], *const verify_full_set[], *const verify_gpu_set[];

#endif
