/* The owner's side of the shared-memory domain. It opens nothing until it has a first region. */
#include <uct/shm/memory.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/channel.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <ucs/sys/service.h>
#include <ucs/sys/shmem.h>

#include <stdlib.h>
#include <string.h>

enum {
    UCT_SHM_STRANGERS_MAX = 1024, /* Guests that have not shown a key. The oldest gives way. */
    UCT_SHM_ORDER_BUDGET = 16,
    UCT_SHM_YIELDS_MAX = 256, /* A pin that outlasts these is a long copy's, or a stopped peer's. */
    UCT_SHM_NO_ROW = UCT_SHM_GUESTS_MAX
};

typedef struct uct_shm_region {
    ucs_hash_entry_t id;
    uint64_t secret;
    void *address;
    size_t length;
    ucs_fd_t segment;
} uct_shm_region_t;

/* A process that has keys. Its channel stays open, to show that its pins count. */
typedef struct uct_shm_guest {
    ucs_fd_t channel;
    unsigned row;
    ucs_list_link_t link;
} uct_shm_guest_t;

typedef struct uct_shm_host {
    uint64_t name;
    uint32_t process;
    ucs_fd_t listener, poller, table_segment;
    uct_shm_table_t *table;
    ucs_watch_t *watch;
    ucs_hash_t regions;
    unsigned first_free; /* No place before it is. */
    unsigned stranger_count;
    ucs_list_link_t strangers, guests;
    unsigned row_count; /* No later row has been used. */
    bool row_taken[UCT_SHM_GUESTS_MAX];
} uct_shm_host_t;

typedef struct uct_shm_md {
    struct uct_md base;
    uct_shm_host_t *host;
} uct_shm_md_t;

/* Guards each domain's `host` and all in it. A forked child may release what it has inherited. */
static ucs_mutex_t lock;
UCS_FORK_GUARD(lock, NULL)

static void uct_shm_host_dismiss(uct_shm_host_t *host, uct_shm_guest_t *guest)
{
    if (guest->row == UCT_SHM_NO_ROW) {
        host->stranger_count--;
    } else {
        for (unsigned i = 0; i < UCT_LEASE_PINS; i++) {
            uct_lease_unpin(&host->table->pins[guest->row][i]);
        }
        host->row_taken[guest->row] = false;
    }
    ucs_poller_remove(host->poller, guest->channel);
    ucs_fd_close(guest->channel);
    ucs_list_del(&guest->link);
    free(guest);
}

static void uct_shm_host_accept(uct_shm_host_t *host)
{
    ucs_fd_t channel;

    ucs_status_t status = ucs_channel_accept(host->listener, &channel);
    if (status == UCS_ERR_NO_RESOURCE) {
        ucs_poller_postpone(host->poller, host->listener, UCS_POLL_READ, NULL);
    }
    if (status != UCS_OK) {
        return;
    }
    if (host->stranger_count == UCT_SHM_STRANGERS_MAX) {
        uct_shm_host_dismiss(host, ucs_list_head(&host->strangers, uct_shm_guest_t, link));
    }
    uct_shm_guest_t *guest = malloc(sizeof(*guest));
    if (guest == NULL || ucs_poller_add(host->poller, channel, UCS_POLL_READ, guest) != UCS_OK) {
        free(guest);
        ucs_fd_close(channel);
        return;
    }
    *guest = (uct_shm_guest_t){.channel = channel, .row = UCT_SHM_NO_ROW};
    ucs_list_add_tail(&host->strangers, &guest->link);
    host->stranger_count++;
}

/* Gives a guest a row of pins, unless it has one. Returns false if none is left. */
static bool uct_shm_host_seat(uct_shm_host_t *host, uct_shm_guest_t *guest)
{
    for (unsigned row = 0; row < UCT_SHM_GUESTS_MAX && guest->row == UCT_SHM_NO_ROW; row++) {
        if (!host->row_taken[row]) {
            host->row_taken[row] = true;
            host->row_count = ucs_max(host->row_count, row + 1);
            host->stranger_count--;
            guest->row = row;
            ucs_list_del(&guest->link);
            ucs_list_add_tail(&host->guests, &guest->link);
        }
    }
    return guest->row != UCT_SHM_NO_ROW;
}

static void uct_shm_host_answer(uct_shm_host_t *host, uct_shm_guest_t *guest)
{
    uct_shm_order_t order;
    ucs_fd_t segment = UCS_FD_NONE;

    ucs_status_t status = ucs_channel_recv(guest->channel, &order, sizeof(order), NULL);
    if (status == UCS_ERR_NO_PROGRESS) {
        return;
    }
    if (status != UCS_OK) {
        uct_shm_host_dismiss(host, guest);
        return;
    }

    /* A stale key does not cost a guest its seat, since it may have pins under other keys. */
    const uct_shm_region_t *region = (uct_shm_region_t *)ucs_hash_find(&host->regions, order.id);
    if (region != NULL && region->secret == order.secret && uct_shm_host_seat(host, guest)) {
        segment = order.wants_table ? host->table_segment : region->segment;
    }
    order.row = guest->row;
    if (ucs_channel_send(guest->channel, &order, sizeof(order), segment) != UCS_OK) {
        /* A bare answer may still go, and saves the guest from waiting. */
        ucs_channel_send(guest->channel, &order, sizeof(order), UCS_FD_NONE);
    }
}

static bool uct_shm_on_service_thread(void *arg)
{
    uct_shm_md_t *md = arg;
    ucs_poll_event_t event;

    /* One event at a time, since accepting a guest can dismiss another. */
    ucs_mutex_lock(&lock);
    for (unsigned i = 0;
         i < UCT_SHM_ORDER_BUDGET && ucs_poller_wait(md->host->poller, &event, 1, 0) != 0; i++) {
        if (event.data == NULL) {
            uct_shm_host_accept(md->host);
        } else {
            uct_shm_host_answer(md->host, event.data);
        }
    }
    ucs_mutex_unlock(&lock);
    return true;
}

/* A forked child shares the table and the poller with its parent, and must leave them alone. */
static bool uct_shm_host_is_inherited(const uct_shm_host_t *host)
{
    return host->process != ucs_process_id();
}

static void uct_shm_host_close(uct_shm_host_t *host)
{
    uct_shm_guest_t *guest, *next;

    if (host->watch != NULL) {
        ucs_watch_stop(host->watch);
    }
    ucs_poller_remove(host->poller, host->listener);
    ucs_fd_close(host->poller);
    ucs_list_splice_tail(&host->guests, &host->strangers);
    ucs_list_for_each_safe (guest, next, &host->guests, link) {
        ucs_fd_close(guest->channel);
        free(guest);
    }
    if (host->table != NULL) {
        ucs_shmem_unmap(host->table, sizeof(*host->table));
    }
    ucs_fd_close(host->table_segment);
    ucs_fd_close(host->listener);
    ucs_hash_cleanup(&host->regions);
    free(host);
}

static ucs_status_t uct_shm_host_open(uct_shm_md_t *md)
{
    uct_shm_host_t *host = calloc(1, sizeof(*host));
    ucs_status_t status;
    void *table = NULL;

    if (host == NULL) {
        return ucs_sys_error("allocate a shared-memory domain");
    }
    host->process = ucs_process_id();
    host->listener = host->poller = host->table_segment = UCS_FD_NONE;
    ucs_list_head_init(&host->strangers);
    ucs_list_head_init(&host->guests);

    bool opened =
        (status = ucs_random_id(&host->name)) == UCS_OK &&
        (status = ucs_shmem_create("weft-keys", sizeof(*host->table), &host->table_segment)) ==
            UCS_OK &&
        (status = ucs_shmem_map(host->table_segment, sizeof(*host->table), &table)) == UCS_OK &&
        (status = ucs_channel_listen(host->name, &host->listener)) == UCS_OK &&
        (status = ucs_poller_open(&host->poller)) == UCS_OK &&
        (status = ucs_poller_add(host->poller, host->listener, UCS_POLL_READ, NULL)) == UCS_OK &&
        (status = ucs_watch_start(host->poller, uct_shm_on_service_thread, md, &host->watch)) ==
            UCS_OK;
    host->table = table;
    if (opened) {
        md->host = host;
    } else {
        uct_shm_host_close(host);
    }
    return status;
}

static ucs_status_t uct_shm_host_list(uct_shm_host_t *host, uct_shm_region_t *region)
{
    uint64_t random;
    ucs_status_t status;

    if (uct_shm_host_is_inherited(host)) {
        return UCS_ERR_UNSUPPORTED;
    }
    if ((status = ucs_random_id(&random)) != UCS_OK ||
        (status = ucs_random_id(&region->secret)) != UCS_OK) {
        return status;
    }
    for (; host->first_free < UCT_SHM_REGIONS_MAX; host->first_free++) {
        _Atomic uint64_t *word = &host->table->ids[host->first_free];
        if (atomic_load(word) == 0) {
            /* An odd multiple, so that no id is zero. */
            ucs_hash_insert(&host->regions, &region->id,
                            (random | 1) * UCT_SHM_REGIONS_MAX + host->first_free);
            atomic_store(word, region->id.key);
            return UCS_OK;
        }
    }
    return UCS_ERR_EXCEEDS_LIMIT;
}

static ucs_status_t uct_shm_region_add(uct_md_h base, uct_shm_region_t region, uct_mem_h *memh_p)
{
    uct_shm_md_t *md = (uct_shm_md_t *)base;
    uct_shm_region_t *copy = malloc(sizeof(*copy));

    if (copy == NULL) {
        return ucs_sys_error("allocate a shared-memory region");
    }
    *copy = region;
    ucs_mutex_lock(&lock);
    ucs_status_t status = md->host != NULL ? UCS_OK : uct_shm_host_open(md);
    if (md->host != NULL) {
        status = uct_shm_host_list(md->host, copy);
    }
    ucs_mutex_unlock(&lock);
    if (status == UCS_OK) {
        *memh_p = copy;
    } else {
        free(copy);
    }
    return status;
}

ucs_status_t uct_shm_mem_reg(uct_md_h md, void *address, size_t length, UCS_V_UNUSED unsigned flags,
                             uct_mem_h *memh_p)
{
    uct_shm_region_t region = {.address = address, .length = length, .segment = UCS_FD_NONE};
    return uct_shm_region_add(md, region, memh_p);
}

ucs_status_t uct_shm_mem_alloc(uct_md_h md, size_t length, UCS_V_UNUSED unsigned flags,
                               void **address_p, uct_mem_h *memh_p)
{
    uct_shm_region_t region = {.address = *address_p, .length = length};

    ucs_status_t status = ucs_shmem_create("weft-memory", length, &region.segment);
    if (status != UCS_OK) {
        return status;
    }
    status = ucs_shmem_map(region.segment, length, &region.address);
    if (status == UCS_OK && (status = uct_shm_region_add(md, region, memh_p)) != UCS_OK) {
        ucs_shmem_unmap(region.address, length);
    }
    if (status == UCS_OK) {
        *address_p = region.address;
    } else {
        ucs_fd_close(region.segment);
    }
    return status;
}

/* The service thread clears the pins of a guest that has died. */
static void uct_shm_await_unpin(_Atomic uint64_t *pin, uint64_t id)
{
    for (unsigned i = 0; i < UCT_SHM_YIELDS_MAX && atomic_load(pin) == id; i++) {
        ucs_thread_yield();
    }
    while (atomic_load(pin) == id) {
        ucs_thread_nap();
    }
}

void uct_shm_mem_release(uct_md_h base, uct_mem_h memh)
{
    uct_shm_md_t *md = (uct_shm_md_t *)base;
    uct_shm_region_t *region = memh;
    unsigned place = region->id.key % UCT_SHM_REGIONS_MAX, rows = 0;

    ucs_mutex_lock(&lock);
    uct_shm_host_t *host = md->host;
    ucs_hash_remove(&host->regions, &region->id);
    if (!uct_shm_host_is_inherited(host)) {
        atomic_store(&host->table->ids[place], 0);
        host->first_free = ucs_min(host->first_free, place);
        rows = host->row_count;
    }
    ucs_mutex_unlock(&lock);

    for (unsigned row = 0; row < rows; row++) {
        for (unsigned i = 0; i < UCT_LEASE_PINS; i++) {
            uct_shm_await_unpin(&host->table->pins[row][i], region->id.key);
        }
    }
    if (region->segment != UCS_FD_NONE) {
        ucs_shmem_unmap(region->address, region->length);
        ucs_fd_close(region->segment);
    }
    free(region);
}

void uct_shm_key_pack(uct_md_h md, uct_mem_h memh, void *buffer)
{
    const uct_shm_host_t *host = ((uct_shm_md_t *)md)->host;
    const uct_shm_region_t *region = memh;
    uct_shm_key_t key = {.version = UCT_SHM_KEY_VERSION,
                         .is_segment = region->segment != UCS_FD_NONE,
                         .domain = host->name,
                         .secret = region->secret,
                         .id = region->id.key,
                         .address = (uintptr_t)region->address,
                         .length = region->length};

    memcpy(buffer, &key, sizeof(key));
}

ucs_status_t uct_shm_md_open(UCS_V_UNUSED const void *config,
                             UCS_V_UNUSED const uct_device_t *devices, UCS_V_UNUSED unsigned count,
                             uct_md_h *md_p)
{
    uct_shm_md_t *md = calloc(1, sizeof(*md));
    if (md == NULL) {
        return ucs_sys_error("allocate a shared-memory domain");
    }
    md->base.packed_key_length = sizeof(uct_shm_key_t);
    *md_p = &md->base;
    return UCS_OK;
}

void uct_shm_md_close(uct_md_h base)
{
    uct_shm_md_t *md = (uct_shm_md_t *)base;

    if (md->host != NULL) {
        uct_shm_host_close(md->host);
    }
    free(md);
}
