/* What the cases share: two connected processes, and buffers of each kind with checked bytes. */
#ifndef TEST_CUDA_PAIR_H
#define TEST_CUDA_PAIR_H

#include "softcuda/driver.h"

#include <ucp/api/ucp.h>

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

/* The driver is loaded when a case asks, so its calls are found by name. */
#define CU(name) ((__typeof__(&(name)))driver_symbol(#name))

typedef enum {
    HOST,
    DEVICE,
    MANAGED,
    POOLED,
    SECOND_GPU
} kind_t;

typedef enum {
    TAG,
    ACTIVE,
    STREAM,
    PUT,
    GET,
    OPERATIONS
} operation_t;

typedef struct buffer {
    kind_t kind;
    char *data; /* Misaligned, with guard bytes on both sides. */
    size_t length;
} buffer_t;

/* With UCX_TLS=self, one process is both. */
extern bool is_sender, is_receiver;
extern bool on_ucx;
extern const char *tls;
extern operation_t operation; /* For the cases that run once for each. */
extern bool peer_has_failed;
extern char doing[128]; /* For the report of a failure. */
extern ucp_context_h context;
extern ucp_worker_h worker;
extern ucp_ep_h ep;
extern const ucp_request_param_t no_param;
/* Warnings and errors. A case that expects some clears the count. */
extern unsigned logged_lines;
extern char last_line[512];

_Noreturn void fail(const char *file, int line, const char *condition);
_Noreturn void skip(const char *reason);
void *driver_symbol(const char *name);
bool driver_has(const char *name);
bool has_stand_in(void);
/* Skips the case on a real driver. */
void need_stand_in(void);
/* Loads and starts the driver, and makes the first GPU's context current. */
void start_cuda(void);

void pair_open(int socket);
void pair_close(void);
/* Each replaces `ep`: by another from the address, or by a client's and its listener's. */
void pair_reconnect(void);
void pair_dial(void);
/* Each makes progress while it waits for the other process. */
void exchange(const void *mine, void *theirs, size_t length);
void barrier(void);
/* The same with no progress by the sender. */
void barrier_with_idle_sender(void);
void progress(void);
/* Takes what a posting call returned, and frees it. */
ucs_status_t await(void *request);
bool is_pending(void *request);
void close_by_force(void);

/* It holds the pattern for `seed`. That of zero is all zeros. */
buffer_t buffer_new(kind_t kind, size_t length, unsigned seed);
bool buffer_holds(buffer_t buffer, unsigned seed);
void buffer_free(buffer_t buffer);
/* Whether the stand-in has an unfinished copy there. */
bool is_busy(buffer_t buffer);

/* The receiver's buffer, mapped there, as the sender reaches it. */
typedef struct window {
    ucp_mem_h memh;
    uint64_t address;
    ucp_rkey_h rkey;
} window_t;

window_t window_open(buffer_t buffer);
void window_close(window_t window);

/* The sender's send or the receiver's receive of a tagged message. */
void *post(buffer_t buffer);
/* The same on the stream, whose receive waits for all of it. */
void *post_stream(buffer_t buffer);
/* For active messages with id zero, whose data it may keep. */
void set_handler(ucp_am_recv_callback_t callback, void *arg);
/* Passes a tagged one between new buffers, and checks it. */
void pass(kind_t from, kind_t to, size_t length);

/* matrix.c */
void test_matrix(void);

/* memory.c */
void test_queries(void);
void test_switched_off(void);
void test_unlisted(void);
void test_old_driver(void);
void test_reused_address(void);
void test_no_context(void);
void test_second_gpu(void);
void test_reset_context(void);
void test_late_driver(void);
void test_closed_library(void);
void test_no_marker(void);
void test_idle_driver(void);
void test_atomics(void);
void test_mixed_list(void);
void test_at_once(void);

/* paths.c */
void test_path(void);
void test_refused_ipc(void);
void test_ipc_cache(void);
void test_freed_allocation(void);
void test_idle_importer(void);
void test_slow_close(void);
void test_client(void);
void test_many_at_once(void);
void test_stored(void);
void test_stopped_peers(void);
void test_idle_sender(void);
void test_late_copy(void);
void test_fence(void);
void test_sleep(void);

/* faults.c */
void test_hands_off(void);
void test_closed_stream(void);
void test_destroyed_when_behind(void);
void test_withdrawn(void);
void test_unmap_in_mid_put(void);
void test_sender_dies_in_copy(void);
void test_receiver_dies_in_copy(void);
void test_failed_target(void);
void test_failed_origin(void);
void test_untouched(void);

/* breaks.c */
void test_killed_sender(void);
void test_killed_receiver(void);
void test_driver_errors(void);

/* timing.c */
void test_timing(void);

#endif
