/*
 * The TCP connection over which the two sides of a tool agree on what to do. A thread reads it, and
 * ends the process as soon as the other side fails or vanishes. A process has at most one. Without
 * one it is its own other side, and receives what it sends.
 */
#ifndef TOOL_CONTROL_H
#define TOOL_CONTROL_H

#include "tool.h"

typedef struct control_address {
    const char *host; /* To listen on, NULL is every address. */
    unsigned port;    /* To listen on, zero is any free one. */
    bool ipv6;        /* Use only IPv6. */
} control_address_t;

/* Runs again and again while waiting, and should yield when it finds no work. NULL sleeps. */
typedef void (*control_idle_t)(void *arg);

/* Returns the port. */
unsigned control_listen(const control_address_t *address);
/* Takes one connection and returns its "host:port". A negative timeout waits for ever. */
const char *control_accept(int timeout_ms);
/* Listens and accepts, saying so on standard output. */
void control_serve(const control_address_t *address);
void control_connect(const control_address_t *address);
void control_close(void);

void control_send(const void *data, size_t length);
/* Returns a message to free(), followed by a zero byte. `length_p` may be NULL. */
void *control_receive(size_t *length_p, control_idle_t idle, void *arg);

/* Each sends, and returns what the other side sent. */
void *control_swap(const void *data, size_t length, control_idle_t idle, void *arg);
uint64_t control_swap_number(uint64_t number, control_idle_t idle, void *arg);

/* Changes a peer's text in place, so that it cannot drive the terminal. */
char *control_printable(char *text);

#endif
