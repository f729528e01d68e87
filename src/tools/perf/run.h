/*
 * One run of one test. run.c owns the loops, the clock and the data; a driver turns their steps
 * into UCP or UCT calls. Operations are numbered from zero in each direction, and are retired in
 * that order.
 */
#ifndef PERF_RUN_H
#define PERF_RUN_H

#include "meter.h"
#include "params.h"

#include <ucs/arch/cpu.h>

#include <stdatomic.h>

typedef enum {
    PERF_CLIENT,
    PERF_SERVER,
    PERF_BOTH
} perf_role_t;

/* Where a message's bytes lie in its slot. */
typedef struct perf_shape {
    unsigned count;
    struct {
        size_t offset, length;
    } pieces[PERF_PIECES_MAX];
} perf_shape_t;

typedef struct perf_run perf_run_t;

/* An atomic's operands, which must last until it completes. The low bytes of each count. */
typedef struct perf_operands {
    uint64_t value;  /* For compare-and-swap, what to compare with. */
    uint64_t result; /* And before it starts, what to write. */
} perf_operands_t;

/* A thread's share of the run. */
typedef struct perf_thread {
    _Alignas(UCS_CACHE_LINE_PAIR) perf_run_t *run;
    unsigned index;
    void *state;     /* The driver's. */
    uint8_t *memory; /* The driver's too: the slots to send from, then those to receive into. */
    /* For each of those halves, GPU memory with the same layout that is used in its place, or NULL.
     */
    uint8_t *gpu_memory[2];
    perf_operands_t *operands;
    uint64_t sent, retired, received;
    uint64_t limit; /* The count at which this phase ends. */
    unsigned idle_polls;
    meter_t meter;
} perf_thread_t;

typedef struct perf_driver {
    /* Returns why this side cannot run the test, or NULL. It does not talk to the other side. */
    const char *(*open)(perf_run_t *run);
    void (*close)(perf_run_t *run);
    void (*connect)(perf_thread_t *thread);
    void (*disconnect)(perf_thread_t *thread);
    void (*name_protocol)(perf_thread_t *thread, char *name, size_t size);
    unsigned (*progress)(perf_thread_t *thread);

    /* Starts operation `sent`. */
    void (*post)(perf_thread_t *thread);
    /* Waits until operation `retired` has completed here. */
    void (*retire)(perf_thread_t *thread);
    /* Posts receives ahead, as far as the window allows. Optional. */
    void (*expect)(perf_thread_t *thread);
    /* Waits for message `received`, and checks it if asked to. */
    void (*receive)(perf_thread_t *thread);
    /* The receiver says that it has every message. Optional. */
    void (*acknowledge)(perf_thread_t *thread);
    void (*await_acknowledgement)(perf_thread_t *thread);
    /* Waits until one-sided operations are done at the target. */
    void (*flush)(perf_thread_t *thread);
} perf_driver_t;

extern const perf_driver_t perf_ucp_driver, perf_uct_driver;

struct perf_run {
    perf_params_t params;
    perf_role_t role;
    const perf_driver_t *driver;
    void *state; /* The driver's. */
    bool verify;

    /* Operations in flight have places in a ring. Only when verifying has each its own slot. */
    unsigned ring_mask, slot_mask;
    size_t slot_size, memory_size;
    perf_shape_t send_shape, recv_shape;

    const unsigned *cpus;
    unsigned cpu_count;
    perf_thread_t *threads;
    bool timed;
    unsigned batch;
    atomic_uint started, finished;
    atomic_bool over;
};

typedef struct perf_result {
    perf_figures_t figures;
    unsigned batch;
    char protocol[96]; /* Empty if unknown. */
} perf_result_t;

/* Both sides call it together. Returns false, having said why, if either cannot run the test. */
bool perf_run(const perf_params_t *params, perf_role_t role, const unsigned *cpus,
              unsigned cpu_count, perf_result_t *result);

static inline size_t perf_send_offset(const perf_run_t *run, uint64_t number)
{
    return (number & run->slot_mask) * run->slot_size;
}

static inline size_t perf_recv_offset(const perf_run_t *run, uint64_t number)
{
    return (run->memory_size / 2) + perf_send_offset(run, number);
}

/* Where UCP finds an offset in a thread's memory. */
static inline uint8_t *perf_address(const perf_thread_t *thread, size_t offset)
{
    uint8_t *gpu = thread->gpu_memory[offset >= thread->run->memory_size / 2];

    return (gpu != NULL ? gpu : thread->memory) + offset;
}

/* Each copies a part of `memory`, if that stands for a GPU's. */
static inline void perf_upload(const perf_thread_t *thread, size_t offset, size_t length)
{
    if (perf_address(thread, offset) != thread->memory + offset) {
        tool_memory_upload(perf_address(thread, offset), thread->memory + offset, length);
    }
}

static inline void perf_download(const perf_thread_t *thread, size_t offset, size_t length)
{
    if (perf_address(thread, offset) != thread->memory + offset) {
        tool_memory_download(perf_address(thread, offset), thread->memory + offset, length);
    }
}

/* For waiting loops. Spins, but gives the CPU away once the other side seems to need it. */
void perf_poll(perf_thread_t *thread);
/* Dies unless these are the bytes of message `number` from `offset` on. */
void perf_check(const void *data, size_t length, uint64_t number, size_t offset);
void perf_check_length(size_t length, size_t expected, uint64_t number);
/* The same for a whole message in its receive slot. */
void perf_check_slot(const perf_thread_t *thread, uint64_t number);

#endif
