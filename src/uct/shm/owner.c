/* Answering the guests of a shared-memory domain on the service thread, and reading their pins. */
#include <uct/shm/owner.h>

#include <ucs/sys/host.h>
#include <ucs/sys/shmem.h>

#include <stdlib.h>

enum {
    UCT_SHM_SWEEP_BUDGET = 16,
    UCT_SHM_YIELDS_MAX = 256 /* A pin that outlasts these is a long copy's, or a stopped peer's. */
};

typedef struct uct_shm_guest {
    ucs_list_link_t link;
    const uct_shm_pins_t *pins;
    uint64_t mark;
} uct_shm_guest_t;

ucs_mutex_t uct_shm_owner_lock;
UCS_FORK_GUARD(uct_shm_owner_lock, NULL)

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
    for (unsigned i = 0; i < UCT_SHM_SWEEP_BUDGET && owner->guest_count != 0; i++) {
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
            pinned |= atomic_load(&guest->pins->ids[i].id) == id;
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
        ucs_mutex_lock(&uct_shm_owner_lock);
        bool pinned = uct_shm_owner_is_pinned(owner, id);
        ucs_mutex_unlock(&uct_shm_owner_lock);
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

static void uct_shm_owner_answer(uct_shm_owner_t *owner, ucs_fd_t channel,
                                 const uct_shm_order_t *order, ucs_fd_t offered)
{
    const uct_shm_region_t *region =
        (uct_shm_region_t *)ucs_hash_find(&owner->regions, order->secret);
    uint64_t kind = region != NULL ? order->kind : 0;
    ucs_fd_t given = UCS_FD_NONE;
    uct_shm_grant_t grant = {0};

    if (kind == UCT_SHM_WANT_TABLE) {
        grant = (uct_shm_grant_t){
            .id = region->id, .witness = (uintptr_t)&owner->proof, .proof = owner->proof};
        given = owner->table_segment;
    } else if (kind == UCT_SHM_WANT_PAGES && region->length != 0) {
        grant = (uct_shm_grant_t){.id = region->id,
                                  .address = (uintptr_t)region->address,
                                  .length = region->length,
                                  .offset = region->offset};
        /* The segment holds other allocations too. */
        given = ucs_shmem_is_open_to(channel) ? region->segment : UCS_FD_NONE;
    } else if (kind == UCT_SHM_OFFER_PINS && ucs_shmem_is_open_to(channel) &&
               uct_shm_owner_admit(owner, offered, order->mark)) {
        grant.id = region->id; /* Not for another user, whose pin could hold up any unmap. */
    }
    /* If this cannot go, the guest sees the hang-up and calls again. */
    ucs_channel_send(channel, &grant, sizeof(grant), given);
}

static bool uct_shm_owner_serve(void *arg)
{
    uct_shm_owner_t *owner = arg;
    ucs_fd_t channel, offered;
    uct_shm_order_t order;

    ucs_mutex_lock(&uct_shm_owner_lock);
    if (uct_shm_listener_next(&owner->listener, &order, sizeof(order), &channel, &offered) ==
        UCS_OK) {
        uct_shm_owner_answer(owner, channel, &order, offered);
        ucs_fd_close(offered);
        ucs_fd_close(channel);
    }
    ucs_mutex_unlock(&uct_shm_owner_lock);
    return true;
}

static void uct_shm_owner_stop(uct_shm_owner_t *owner)
{
    uct_shm_listener_close(&owner->listener);
    ucs_shmem_unmap(owner->table, sizeof(*owner->table));
    ucs_fd_close(owner->table_segment);
    owner->table = NULL;
}

ucs_status_t uct_shm_owner_start(uct_shm_owner_t *owner)
{
    ucs_status_t status;
    uint64_t name;
    void *table;

    if ((status = ucs_random_id(&name)) != UCS_OK ||
        (status = ucs_random_id(&owner->proof)) != UCS_OK ||
        (status = ucs_shmem_publish("weft-keys", sizeof(*owner->table), &owner->table_segment,
                                    &table)) != UCS_OK) {
        return status;
    }
    owner->table = table;
    owner->process = ucs_process_id();
    if ((status = uct_shm_listener_open(&owner->listener, name >> UCT_SHM_KEY_DOMAIN_SHIFT)) !=
            UCS_OK ||
        (status = ucs_watch_start(owner->listener.poller, uct_shm_owner_serve, owner,
                                  &owner->watch)) != UCS_OK) {
        uct_shm_owner_stop(owner);
    }
    return status;
}

ucs_status_t uct_shm_md_open(UCS_V_UNUSED const void *config,
                             UCS_V_UNUSED const uct_device_t *devices, UCS_V_UNUSED unsigned count,
                             uct_md_h *md_p)
{
    uct_shm_owner_t *owner = calloc(1, sizeof(*owner));
    if (owner == NULL) {
        return ucs_sys_error("allocate a shared-memory domain");
    }
    owner->md.packed_key_length = sizeof(uct_shm_key_t);
    ucs_list_head_init(&owner->allocations);
    ucs_list_head_init(&owner->guests);
    uct_shm_guest_open();
    *md_p = &owner->md;
    return UCS_OK;
}

void uct_shm_md_close(uct_md_h md)
{
    uct_shm_owner_t *owner = (uct_shm_owner_t *)md;

    if (owner->table != NULL) {
        ucs_watch_stop(owner->watch);
        uct_shm_owner_stop(owner);
    }
    while (owner->guest_count != 0) {
        uct_shm_guest_forget(owner, ucs_list_head(&owner->guests, uct_shm_guest_t, link));
    }
    ucs_hash_cleanup(&owner->regions);
    uct_shm_guest_close();
    free(owner);
}
