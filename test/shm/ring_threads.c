/*
 * Two threads on one ring, for ThreadSanitizer, which follows C11's ordering rules rather than this
 * processor's. Between processes it would see nothing, as each maps the ring at its own address.
 */
#include <uct/base/ring.h>

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MESSAGES = 20000
};

/* The check that the check can fail builds this with memory_order_relaxed. */
#ifndef RETURN_ORDER
#define RETURN_ORDER memory_order_release
#endif

static uct_ring_t ring;
static uint64_t received;

static size_t length_of(uint64_t number)
{
    uint64_t mixed = number * 2654435761u >> 7;
    return number % 97 == 0 ? mixed % (UCT_RING_MESSAGE_MAX - sizeof(number)) : mixed % 100;
}

static void *write_all(UCS_V_UNUSED void *arg)
{
    static uint8_t payload[UCT_RING_MESSAGE_MAX];
    uct_ring_writer_t writer = {.ring = &ring, .lap = UCT_RING_FIRST_LAP};

    for (uint64_t number = 0; number < MESSAGES; number++) {
        size_t length = length_of(number), size = sizeof(number) + length;
        while (!uct_ring_fits(&writer, size) && !uct_ring_make_room(&writer, size, size % 2)) {
            sched_yield();
        }
        memset(payload, (uint8_t)number, length);
        writer.lap = number < MESSAGES / 4 ? UCT_RING_FIRST_LAP : UCT_RING_SIZE;
        if (number % 3 != 0 && length <= UCS_COPY_SMALL) {
            uct_ring_write(&writer, 0, number, payload, length);
        } else {
            uint8_t *buffer = uct_ring_reserve(&writer);
            if (number % 5 == 0) {
                uct_ring_clear_after(&writer, size);
            }
            memcpy(buffer, &number, sizeof(number));
            memcpy(buffer + sizeof(number), payload, length);
            uct_ring_commit(&writer, 0, size, number % 2 * uct_ring_gap(&writer, size));
        }
    }
    return NULL;
}

static void check_message(UCS_V_UNUSED uct_conn_t *conn, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    bool good = size == sizeof(received) + length_of(received) &&
                memcmp(data, &received, sizeof(received)) == 0;

    for (size_t i = sizeof(received); good && i < size; i++) {
        good = bytes[i] == (uint8_t)received;
    }
    if (!good) {
        printf("message %u is wrong\n", (unsigned)received);
        exit(1);
    }
    received++;
}

int main(void)
{
    uct_upcalls_t upcalls = {.recv = {check_message}};
    uct_port_t port = {.upcalls = &upcalls};
    uct_conn_t conn = {.port = &port};
    uct_ring_reader_t reader = {.ring = &ring};
    pthread_t writer;

    if (pthread_create(&writer, NULL, write_all, NULL) != 0) {
        return 1;
    }
    while (received < MESSAGES) {
        uint64_t header = uct_ring_peek(&reader);
        if (header == 0) {
            sched_yield();
        } else if (!uct_ring_read(&reader, header, &conn)) {
            return 1;
        } else if (uct_ring_owes_space(&reader)) {
            uct_ring_return_space(&reader, RETURN_ORDER);
        }
    }
    return pthread_join(writer, NULL);
}
