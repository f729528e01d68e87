/* Answering the guests of a shared-memory domain on the service thread, and reading their pins. */
#include <uct/shm/owner.h>

#include <ucs/sys/channel.h>
#include <ucs/sys/host.h>
#include <ucs/sys/shmem.h>

#include <stdlib.h>

enum {
    UCT_SHM_CALLERS_MAX = 4, /* Then the oldest gives way, and will call again. */
    UCT_SHM_ORDER_BUDGET = 16,
    UCT_SHM_YIELDS_MAX = 256 /* A pin that outlasts these is a long copy's, or a stopped peer's. */
};

typedef struct uct_shm_caller {
    ucs_list_link_t link;
    ucs_fd_t channel;
} uct_shm_caller_t;

typedef struct uct_shm_guest {
    ucs_list_link_t link;
    const uct_shm_pins_t *pins;
    uint64_t mark;
} uct_shm_guest_t;

static void uct_shm_guest_forget(uct_shm_owner_t *owner, uct_shm_guest_t *guest)
{
    ucs_shmem_unmap((void *)guest->pins, sizeof(*guest->pins));
    ucs_list_del(&guest->link);
    owner->guest_count--;
    free(guest);
}

/* Forgets a guest that has died or let go of the table, and returns whether it did. */
static bool uct_shm_guest_reap(uct_shm_owner_t *owner, uct_shm_guest_t *guest)
{
    if (ucs_shmem_is_marked(owner->table_segment, guest->mark)) {
        return false;
    }
    uct_shm_guest_forget(owner, guest);
    return true;
}

/* Nothing tells of a guest that has left. So this reaps them in turn, up to one that has not. */
static void uct_shm_owner_sweep(uct_shm_owner_t *owner)
{
    for (unsigned i = 0; i < UCT_SHM_ORDER_BUDGET && owner->guest_count != 0; i++) {
        if (!uct_shm_guest_reap(owner, ucs_list_head(&owner->guests, uct_shm_guest_t, link))) {
            ucs_list_add_tail(&owner->guests, ucs_list_pop(&owner->guests));
            return;
        }
    }
}

static bool uct_shm_owner_admit(uct_shm_owner_t *owner, ucs_fd_t segment, uint64_t mark)
{
    const void *pins;

    uct_shm_owner_sweep(owner);
    if (owner->guest_count == UCT_SHM_GUESTS_MAX ||
        !ucs_shmem_is_marked(owner->table_segment, mark)) {
        return false;
    }
    uct_shm_guest_t *guest = malloc(sizeof(*guest));
    if (guest == NULL || ucs_shmem_view(segment, sizeof(*guest->pins), &pins) != UCS_OK) {
        free(guest);
        return false;
    }
    *guest = (uct_shm_guest_t){.pins = pins, .mark = mark};
    ucs_list_add_tail(&owner->guests, &guest->link);
    owner->guest_count++;
    return true;
}

static bool uct_shm_owner_is_pinned(uct_shm_owner_t *owner, uint64_t id)
{
    uct_shm_guest_t *guest, *next;

    ucs_list_for_each_safe (guest, next, &owner->guests, link) {
        bool pinned = false;
        for (unsigned i = 0; i < UCT_LEASE_PINS; i++) {
            pinned |= atomic_load(&guest->pins->ids[i]) == id;
        }
        if (pinned && !uct_shm_guest_reap(owner, guest)) {
            return true;
        }
    }
    uct_shm_owner_sweep(owner);
    return false;
}

void uct_shm_owner_await_unpin(uct_shm_owner_t *owner, uint64_t id)
{
    for (uint64_t tries = 0;; tries++) {
        ucs_mutex_lock(owner->lock);
        bool pinned = uct_shm_owner_is_pinned(owner, id);
        ucs_mutex_unlock(owner->lock);
        if (!pinned) {
            return;
        }
        if (tries < UCT_SHM_YIELDS_MAX) {
            ucs_thread_yield();
        } else {
            ucs_thread_nap();
        }
    }
}

/* Answers a caller's order. Returns false if it has sent none yet. */
static bool uct_shm_owner_answer(uct_shm_owner_t *owner, ucs_fd_t channel)
{
    ucs_fd_t offered, given = UCS_FD_NONE;
    uct_shm_grant_t grant = {0};
    uct_shm_order_t order;

    ucs_status_t status = ucs_channel_recv(channel, &order, sizeof(order), &offered);
    if (status != UCS_OK) {
        return status != UCS_ERR_NO_PROGRESS;
    }
    const uct_shm_region_t *region =
        (uct_shm_region_t *)ucs_hash_find(&owner->regions, order.secret);
    uint64_t kind = region != NULL ? order.kind : 0;

    if (kind == UCT_SHM_WANT_TABLE) {
        grant = (uct_shm_grant_t){
            .id = region->id, .witness = (uintptr_t)&owner->proof, .proof = owner->proof};
        given = owner->table_segment;
    } else if (kind == UCT_SHM_WANT_PAGES && region->extent.arena != NULL) {
        grant = (uct_shm_grant_t){.id = region->id,
                                  .address = (uintptr_t)region->extent.address,
                                  .length = region->length,
                                  .offset = region->extent.offset};
        /* The segment holds other allocations too. */
        given = ucs_shmem_is_open_to(channel) ? region->extent.arena->segment : UCS_FD_NONE;
    } else if (kind == UCT_SHM_OFFER_PINS && uct_shm_owner_admit(owner, offered, order.mark)) {
        grant.id = region->id;
    }
    ucs_fd_close(offered);
    /* If this cannot go, the guest sees the hang-up and calls again. */
    ucs_channel_send(channel, &grant, sizeof(grant), given);
    return true;
}

static void uct_shm_owner_hang_up(uct_shm_owner_t *owner, uct_shm_caller_t *caller)
{
    ucs_poller_remove(owner->poller, caller->channel);
    ucs_fd_close(caller->channel);
    ucs_list_del(&caller->link);
    free(caller);
}

static void uct_shm_owner_accept(uct_shm_owner_t *owner)
{
    ucs_fd_t channel;

    ucs_status_t status = ucs_channel_accept(owner->listener, &channel);
    if (status == UCS_ERR_NO_RESOURCE) {
        ucs_poller_postpone(owner->poller, owner->listener, UCS_POLL_READ, NULL);
    }
    if (status != UCS_OK) {
        return;
    }
    uct_shm_caller_t *caller =
        uct_shm_owner_answer(owner, channel) ? NULL : malloc(sizeof(*caller));
    if (caller == NULL || ucs_poller_add(owner->poller, channel, UCS_POLL_READ, caller) != UCS_OK) {
        free(caller);
        ucs_fd_close(channel);
        return;
    }
    if (ucs_list_length(&owner->callers) == UCT_SHM_CALLERS_MAX) {
        uct_shm_owner_hang_up(owner, ucs_list_head(&owner->callers, uct_shm_caller_t, link));
    }
    caller->channel = channel;
    ucs_list_add_tail(&owner->callers, &caller->link);
}

static bool uct_shm_owner_serve(void *arg)
{
    uct_shm_owner_t *owner = arg;
    ucs_poll_event_t event;

    /* One event at a time, since accepting a caller can hang up on another. */
    ucs_mutex_lock(owner->lock);
    for (unsigned i = 0;
         i < UCT_SHM_ORDER_BUDGET && ucs_poller_wait(owner->poller, &event, 1, 0) != 0; i++) {
        uct_shm_caller_t *caller = event.data;
        if (caller == NULL) {
            uct_shm_owner_accept(owner);
        } else if (uct_shm_owner_answer(owner, caller->channel)) {
            uct_shm_owner_hang_up(owner, caller);
        }
    }
    ucs_mutex_unlock(owner->lock);
    return true;
}

void uct_shm_owner_close(uct_shm_owner_t *owner)
{
    uct_shm_caller_t *caller, *next_caller;
    uct_shm_guest_t *guest, *next_guest;

    if (owner->watch != NULL) {
        ucs_watch_stop(owner->watch);
    }
    ucs_list_for_each_safe (caller, next_caller, &owner->callers, link) {
        uct_shm_owner_hang_up(owner, caller);
    }
    ucs_list_for_each_safe (guest, next_guest, &owner->guests, link) {
        uct_shm_guest_forget(owner, guest);
    }
    ucs_poller_remove(owner->poller, owner->listener);
    ucs_fd_close(owner->poller);
    ucs_fd_close(owner->listener);
    if (owner->table != NULL) {
        ucs_shmem_unmap(owner->table, sizeof(*owner->table));
        ucs_fd_close(owner->table_segment);
    }
    ucs_hash_cleanup(&owner->regions);
    free(owner);
}

ucs_status_t uct_shm_owner_open(ucs_mutex_t *lock, uct_shm_owner_t **owner_p)
{
    uct_shm_owner_t *owner = malloc(sizeof(*owner));
    ucs_status_t status;
    void *table = NULL;

    if (owner == NULL) {
        return ucs_sys_error("allocate a shared-memory domain");
    }
    *owner = (uct_shm_owner_t){
        .lock = lock, .process = ucs_process_id(), .listener = UCS_FD_NONE, .poller = UCS_FD_NONE};
    ucs_list_head_init(&owner->arenas);
    ucs_list_head_init(&owner->callers);
    ucs_list_head_init(&owner->guests);

    bool opened = (status = ucs_random_id(&owner->name)) == UCS_OK &&
                  (status = ucs_random_id(&owner->proof)) == UCS_OK &&
                  (status = ucs_shmem_publish("weft-keys", sizeof(*owner->table),
                                              &owner->table_segment, &table)) == UCS_OK;
    owner->name &= UCS_MASK(8 * sizeof((uct_shm_key_t){0}.domain));
    owner->table = table;
    opened =
        opened && (status = ucs_channel_listen(owner->name, &owner->listener)) == UCS_OK &&
        (status = ucs_poller_open(&owner->poller)) == UCS_OK &&
        (status = ucs_poller_add(owner->poller, owner->listener, UCS_POLL_READ, NULL)) == UCS_OK &&
        (status = ucs_watch_start(owner->poller, uct_shm_owner_serve, owner, &owner->watch)) ==
            UCS_OK;
    if (opened) {
        *owner_p = owner;
    } else {
        uct_shm_owner_close(owner);
    }
    return status;
}
