/*
 * Drives an RDMA transport through transport.h. Each case runs in a process of its own, on both
 * mock transports or, in the guest of contrib/rdma-guest, on rc_verbs.
 */
#ifndef TEST_RDMA_FIXTURE_H
#define TEST_RDMA_FIXTURE_H

#include <uct/base/transport.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))
#define CHECK_OK(call)   CHECK((call) == UCS_OK)

enum {
    KIB = 1024,
    MIB = 1024 * 1024,
    MESSAGE_ID = 7,
    ENDS_MAX = 1024
};

/* Where a case can run. */
enum {
    JOINING = 1,
    DIALLING = 2,
    VERBS = 4,
    MOCK = JOINING | DIALLING,
    ANY = MOCK | VERBS
};

typedef struct test_case {
    const char *name;
    void (*run)(void);
    unsigned where;
} test_case_t;

/* Each ends with an empty case. */
extern const test_case_t message_cases[], transfer_cases[], connection_cases[], delivery_cases[],
    registration_cases[], fabric_cases[];

/* The owner of a connection. Messages are numbered, and each is checked as it arrives. */
typedef struct end {
    uct_conn_t *conn;
    unsigned sent, received;
    unsigned to_send; /* It goes on sending whenever it is writable. */
    size_t max_length;
    bool is_unwatched;
    unsigned failures;
    ucs_status_t status;
    uct_acceptor_t *acceptor;
} end_t;

typedef struct side {
    void *config;
    uct_device_t devices[2];
    uct_md_h md;
    uct_port_t *port;
    end_t ends[ENDS_MAX];
    unsigned end_count;
    bool is_stopped; /* `progress` leaves it out. */
} side_t;

/* Registered memory, and its key. */
typedef struct window {
    side_t *side;
    uint8_t *bytes;
    size_t length;
    uct_mem_h memh;
    uct_rkey_t key;
} window_t;

typedef struct completion {
    uct_completion_t base;
    unsigned calls;
} completion_t;

typedef struct waiter {
    uct_waiter_t base;
    unsigned calls;
    ucs_status_t status;
} waiter_t;

extern const uct_tl_t *tl;
extern bool on_mock;
extern bool skips_joins;    /* Ports are opened as UCP opens them. */
extern unsigned deadline_s; /* For one case. */
extern _Thread_local uint64_t random_state;
/* The warnings and errors so far, a line each. A case must take all that it causes. */
extern char logged[];

/* Runs those that can run `where`, and that `words` choose. */
void run_cases(const test_case_t *cases, unsigned where, char **words);
/* Prints the totals, and returns the program's exit status. */
int sum_up(void);

UCS_F_NORETURN void fail(const char *condition, const char *file, int line);
UCS_F_NORETURN void skip(const char *reason);
void *allocate(size_t size);
unsigned random_below(unsigned limit);
void fill(void *bytes, size_t length, unsigned seed);
bool is_filled(const void *bytes, size_t length, unsigned seed);
/* Checks that exactly one line was logged, and that it has this text. */
void take_line(const char *text);

/* `devices` is "0", "1" or "01". `settings` is like "RC_SRQ=n RC_CREDITS=2". */
ucs_status_t side_try(const char *devices, const char *settings, side_t **side_p);
side_t *side_open(const char *devices, const char *settings);
void side_close(side_t *side);
end_t *adopt(uct_conn_t *conn);
void end_close(end_t *end);

ucs_status_t connect_to(side_t *from, side_t *to, end_t **end_p);
/* Connects from both sides at once, and joins the ends if the transport needs that. */
ucs_status_t try_pair(side_t *a, side_t *b, end_t **a_end_p, end_t **b_end_p);
/* The same, and then exchanges a message, so that both may post on every lane. */
void pair(side_t *a, side_t *b, end_t **a_end_p, end_t **b_end_p);
/* Joins a side to that of another process, which does the same at the other end of a socket. */
end_t *meet(side_t *side, int fd);

/* Progresses every side. Returns true, or fails the case if it has run for absurdly long. */
bool progress(void);
void progress_for(double seconds);

/* Queues so many more messages, of random lengths up to a limit. */
void send_more(end_t *end, unsigned count, size_t max_length);
void await_all(const end_t *from, const end_t *to);
void await_failure(const end_t *end);

window_t window_open(side_t *side, size_t length, unsigned seed);
void window_close(window_t *window);
uct_iov_t piece_of(const window_t *window, size_t offset, size_t length);

waiter_t waiter_new(void);
/* Flushes, waits, and returns the status. */
ucs_status_t flush(end_t *end);
completion_t completion_new(void);
/* Puts or gets, waits, and returns the status. */
ucs_status_t transfer(end_t *end, bool is_put, const uct_iov_t *iov, size_t count,
                      const void *remote, uct_rkey_t key);

#endif
