/* What the targets that run on the mock adapter have in common. */
#ifndef TEST_FUZZ_MOCK_SUPPORT_H
#define TEST_FUZZ_MOCK_SUPPORT_H

#include <rdma/fixture.h>

#include "fuzz.h"

// NOLINTBEGIN(misc-definitions-in-headers)
_Thread_local uint64_t random_state;
static volatile char seen;

void fail(const char *condition, const char *file, int line)
{
    printf("%s:%d: expected %s\n", file, line, condition);
    abort();
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size);

    require(memory != NULL);
    return memory;
}

unsigned random_below(unsigned limit)
{
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (random_state >> 33) % limit;
}

// NOLINTEND(misc-definitions-in-headers)

static void on_message(uct_conn_t *conn, const void *data, size_t length)
{
    require(length <= conn->port->caps.max_bcopy);
    if (length > 0) {
        seen = ((const char *)data)[length - 1];
    }
}

static void on_event(UCS_V_UNUSED uct_conn_t *conn)
{
}

static void on_failure(UCS_V_UNUSED uct_conn_t *conn, ucs_status_t status)
{
    require(status != UCS_OK);
}

static void on_completion(UCS_V_UNUSED uct_completion_t *comp)
{
}

static const uct_upcalls_t *harmless_upcalls(void)
{
    static const uct_upcalls_t upcalls = {.accepted = on_event,
                                          .writable = on_event,
                                          .failed = on_failure,
                                          .recv = {[0 ... UCT_ID_COUNT - 1] = on_message}};

    return &upcalls;
}

/* The input has a count of changes, and for each an offset and the bits to flip. */
static void spoil(input_t *input, void *bytes, size_t length)
{
    for (unsigned count = take_number(input, 1) % 8; count > 0; count--) {
        size_t at = take_number(input, length > 1024 ? 2 : 1) % length;

        ((uint8_t *)bytes)[at] ^= take_number(input, 1);
    }
}

#endif
