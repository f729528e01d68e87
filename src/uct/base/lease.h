/*
 * How a peer on this host learns that memory is still registered, and keeps it so during a copy.
 * Only the owner writes `word`, and only the peer its pins. To end a registration the owner clears
 * the word, and then waits until no live peer has the id in a pin.
 */
#ifndef UCT_LEASE_H
#define UCT_LEASE_H

#include <ucs/arch/cpu.h>
#include <ucs/sys/thread.h>

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>

enum {
    UCT_LEASE_PINS = 64 /* For all the threads of one peer. */
};

typedef struct uct_lease_pin {
    alignas(UCS_CACHE_LINE) _Atomic uint64_t id;
} uct_lease_pin_t;

typedef struct uct_lease {
    const _Atomic uint64_t *word; /* Holds `id` while the memory is registered. */
    uint64_t id;
    /* NULL if the owner would not see them, so that nothing may be copied. */
    uct_lease_pin_t *pins;
    unsigned first_pin; /* To try. Keys take turns, so that threads seldom write the same line. */
    /* An address in the owner's private memory, and what is there. They tell it from any other. */
    uint64_t witness, proof;
} uct_lease_t;

static inline bool uct_lease_is_valid(const uct_lease_t *lease)
{
    return atomic_load(lease->word) == lease->id;
}

/* Whether what has just been read with no pin was the memory's, and not the zeros that follow it.
 */
static inline bool uct_lease_held(const uct_lease_t *lease)
{
    /* Keeps those loads from passing the one that tells whether they were in time. */
    atomic_thread_fence(memory_order_acquire);
    return uct_lease_is_valid(lease);
}

static inline void uct_lease_unpin(_Atomic uint64_t *pin)
{
    /* Releases what was copied to the owner, who may free the memory next. */
    atomic_store_explicit(pin, 0, memory_order_release);
}

/* Returns NULL if that pin is taken, or the registration has ended. */
static inline _Atomic uint64_t *uct_lease_try_pin(const uct_lease_t *lease, unsigned index)
{
    _Atomic uint64_t *pin = &lease->pins[index].id;
    uint64_t none = 0;

    /* The owner stores the word and then loads the pins, so one of us sees the other. */
    if (!atomic_compare_exchange_strong(pin, &none, lease->id)) {
        return NULL;
    }
    if (uct_lease_is_valid(lease)) {
        return pin;
    }
    uct_lease_unpin(pin);
    return NULL;
}

/* Returns NULL if the registration has ended. The owner may be waiting, so unpin soon. */
static inline _Atomic uint64_t *uct_lease_pin(const uct_lease_t *lease)
{
    for (unsigned i = 0; uct_lease_is_valid(lease); i++) {
        _Atomic uint64_t *pin = uct_lease_try_pin(lease, (lease->first_pin + i) % UCT_LEASE_PINS);

        if (pin != NULL) {
            return pin;
        }
        if (i >= UCT_LEASE_PINS) {
            ucs_thread_yield();
        }
    }
    return NULL;
}

#endif
