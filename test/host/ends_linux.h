/* Ports of the shared-memory transport that count and check what comes to them. */
#ifndef TEST_HOST_ENDS_LINUX_H
#define TEST_HOST_ENDS_LINUX_H

#include <ucs/cases_linux.h>
#include <uct/shm/shm.h>

#include <poll.h>

enum {
    LETTER_ID = 1,
    STREAMS = 2
};

/* Starts a message of any length. */
typedef struct letter {
    uint32_t number;
    uint16_t stream, length;
} letter_t;

typedef struct end {
    uct_port_t *port;
    uct_shm_address_t address;
    uct_conn_t *accepted; /* The last one. */
    unsigned received, ended;
    uint64_t last, sum; /* Of the numbers that came. */
    bool out_of_order;
    bool is_spoilt; /* Its connections may fail in any way. */
    unsigned letters[STREAMS];
} end_t;

static uct_md_h md;
static bool isolate; /* Whether new ends connect by channels. */

static inline void on_accepted(uct_conn_t *conn)
{
    ((end_t *)conn->port->owner)->accepted = conn;
}

static inline void on_writable(UCS_V_UNUSED uct_conn_t *conn)
{
}

static inline void on_failed(uct_conn_t *conn, ucs_status_t status)
{
    end_t *end = conn->port->owner;

    CHECK(status == UCS_ERR_CONNECTION_RESET || end->is_spoilt);
    end->ended++;
}

static inline void on_number(uct_conn_t *conn, const void *data, UCS_V_UNUSED size_t length)
{
    end_t *end = conn->port->owner;
    uint64_t number = *(const uint64_t *)data;

    end->out_of_order |= number < end->last;
    end->last = number;
    end->sum += number;
    end->received++;
}

static inline uint8_t byte_of(const letter_t *letter)
{
    return (uint8_t)(letter->number * 7 + letter->stream);
}

/* Each stream's letters must come whole and in order. */
static inline void on_letter(uct_conn_t *conn, const void *data, size_t length)
{
    end_t *end = conn->port->owner;
    const letter_t *letter = data;
    const uint8_t *text = (const uint8_t *)(letter + 1);

    CHECK(length == letter->length && letter->stream < STREAMS);
    CHECK(letter->number == end->letters[letter->stream]++);
    length -= sizeof(*letter);
    CHECK(length == 0 || (text[0] == byte_of(letter) && memcmp(text, text + 1, length - 1) == 0));
}

static inline void open_end(end_t *end)
{
    static const uct_upcalls_t upcalls = {.accepted = on_accepted,
                                          .writable = on_writable,
                                          .failed = on_failed,
                                          .recv = {on_number, on_letter}};
    uct_port_params_t params = {.upcalls = &upcalls, .owner = end, .may_sleep = true};

    *end = (end_t){0};
    md = md != NULL ? md : open_domain("shm", NULL);
    CHECK(md->tl->port_open(md, &params, &end->port) == UCS_OK);
    end->port->isolate = isolate;
    md->tl->port_address(end->port, &end->address);
}

static inline uct_conn_t *dial(end_t *from, const end_t *to)
{
    uct_conn_t *conn;

    CHECK(md->tl->connect(from->port, &to->address, sizeof(to->address), &conn) == UCS_OK);
    return conn;
}

static inline uct_conn_t *say(uct_conn_t *conn, uint64_t number)
{
    CHECK(conn->ops.send_short(conn, 0, number, "", 0) == UCS_OK);
    return conn;
}

static inline ucs_status_t flush(uct_conn_t *conn)
{
    return md->tl->conn_flush(conn, &(uct_waiter_t){0});
}

static inline void progress_until(end_t *end, const unsigned *counter, unsigned count)
{
    while (*counter < count) {
        md->tl->progress(end->port);
    }
}

static inline uct_shm_port_t *port_of(const end_t *end)
{
    return (uct_shm_port_t *)end->port;
}

static inline uct_shm_conn_t *inner(uct_conn_t *conn)
{
    return (uct_shm_conn_t *)conn;
}

static inline unsigned progress(end_t *end)
{
    return md->tl->progress(end->port);
}

static inline bool try_letter(uct_conn_t *conn, unsigned stream, unsigned number, size_t length)
{
    letter_t letter = {.number = number, .stream = stream, .length = length};
    void *buffer;

    ucs_status_t status = conn->ops.reserve(conn, length, &buffer);
    CHECK(status == UCS_OK || status == UCS_ERR_NO_RESOURCE);
    if (status == UCS_OK) {
        memcpy(memset(buffer, byte_of(&letter), length), &letter, sizeof(letter));
        CHECK(conn->ops.commit(conn, LETTER_ID, length) == UCS_OK);
    }
    return status == UCS_OK;
}

/* Sends the next letter of stream 0, and has it read. */
static inline void deliver(uct_conn_t *conn, end_t *from, end_t *to, size_t length)
{
    unsigned number = to->letters[0];

    while (!try_letter(conn, 0, number, length)) {
        progress(to);
        progress(from);
    }
    progress_until(to, &to->letters[0], number + 1);
    progress(from);
}

/* Polls until the service thread has taken over the channels. */
static inline void settle(end_t *end)
{
    port_of(end)->attention = true; /* Sooner than that thread would. */
    while (progress(end) != 0 || port_of(end)->attention) {
    }
}

/* One turn of a worker that sleeps when it can. */
static inline void work_or_sleep(end_t *end, int timeout_ms)
{
    if (md->tl->progress(end->port) == 0 && md->tl->arm(end->port) == UCS_OK) {
        poll(&(struct pollfd){.fd = end->port->event_fd, .events = POLLIN}, 1, timeout_ms);
    }
}

/* Sends the longest letters, in stream 1. */
static inline void send_letters_or_sleep(uct_conn_t *conn, end_t *from, unsigned count)
{
    for (unsigned number = 0; number < count;) {
        if (try_letter(conn, 1, number, UCT_RING_MESSAGE_MAX)) {
            number++;
        } else {
            work_or_sleep(from, -1);
        }
    }
}

#endif
