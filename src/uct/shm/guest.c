/* Keys to another shared-memory domain: fetching its table and segments, and mapping them. */
#include <uct/shm/memory.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/channel.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/shmem.h>

#include <stdlib.h>
#include <string.h>

/* Only an owner that is stopped takes this long to answer. */
#define UCT_SHM_PATIENCE_NS (2 * UCS_NS_PER_SEC)

/* What all of this process's keys to one domain share. */
typedef struct uct_shm_visit {
    ucs_hash_entry_t domain; /* Mixed with the process id, so a forked child makes its own. */
    unsigned keys;           /* The reference count. */
    ucs_mutex_t lock;        /* Guards the rest. It is held while waiting for the owner. */
    ucs_fd_t channel;
    uct_shm_table_t *table;
    unsigned row;
} uct_shm_visit_t;

typedef struct uct_shm_rkey {
    uct_shm_key_t key;
    uct_shm_visit_t *visit;
    void *mapped; /* NULL unless it is a segment. */
} uct_shm_rkey_t;

static ucs_mutex_t lock; /* Guards the visits' table and their reference counts. */
static ucs_hash_t visits;

UCS_FORK_GUARD(lock, NULL)

/* Waits for the answer to an order, passing over those to orders that were given up. */
static ucs_status_t uct_shm_await(ucs_fd_t channel, uct_shm_order_t *order, ucs_fd_t *segment_p)
{
    const uct_shm_order_t asked = *order;
    uint64_t deadline = ucs_clock_ns() + UCT_SHM_PATIENCE_NS;
    ucs_poll_event_t event;
    ucs_fd_t poller;

    ucs_status_t status = ucs_poller_open(&poller);
    if (status != UCS_OK) {
        return status;
    }
    status = ucs_poller_add(poller, channel, UCS_POLL_READ, NULL);
    while (status == UCS_OK) {
        ucs_poller_wait(poller, &event, 1, 100);
        status = ucs_channel_recv(channel, order, sizeof(*order), segment_p);
        if (status == UCS_OK && order->id == asked.id && order->secret == asked.secret &&
            order->wants_table == asked.wants_table) {
            break;
        }
        ucs_fd_close(*segment_p);
        if (status == UCS_OK || status == UCS_ERR_NO_PROGRESS) {
            status = ucs_clock_ns() < deadline ? UCS_OK : UCS_ERR_TIMED_OUT;
        }
    }
    ucs_poller_remove(poller, channel);
    ucs_fd_close(poller);
    return status;
}

static ucs_status_t uct_shm_fetch(const uct_shm_rkey_t *rkey, bool wants_table, void **mapped_p)
{
    uct_shm_visit_t *visit = rkey->visit;
    uct_shm_order_t order = {
        .secret = rkey->key.secret, .id = rkey->key.id, .wants_table = wants_table};
    size_t size = wants_table ? sizeof(*visit->table) : rkey->key.length;
    ucs_fd_t segment;
    ucs_status_t status;

    if ((status = ucs_channel_send(visit->channel, &order, sizeof(order), UCS_FD_NONE)) != UCS_OK ||
        (status = uct_shm_await(visit->channel, &order, &segment)) != UCS_OK) {
        return status;
    }
    if (wants_table) {
        visit->row = order.row % UCT_SHM_GUESTS_MAX;
    }
    *mapped_p = NULL;
    status = segment != UCS_FD_NONE ? ucs_shmem_map(segment, size, mapped_p) : UCS_ERR_UNREACHABLE;
    ucs_fd_close(segment);
    return status;
}

static void uct_shm_visit_leave(uct_shm_visit_t *visit)
{
    ucs_mutex_lock(&lock);
    bool last = --visit->keys == 0;
    if (last) {
        ucs_hash_remove(&visits, &visit->domain);
    }
    if (visits.count == 0) {
        ucs_hash_cleanup(&visits);
    }
    ucs_mutex_unlock(&lock);
    if (!last) {
        return;
    }
    if (visit->table != NULL) {
        ucs_shmem_unmap(visit->table, sizeof(*visit->table));
    }
    ucs_fd_close(visit->channel);
    free(visit);
}

/* Takes a reference to the visit to a domain. Returns NULL when out of memory. */
static uct_shm_visit_t *uct_shm_visit_join(uint64_t domain)
{
    uint64_t name = domain ^ ucs_process_id();

    ucs_mutex_lock(&lock);
    uct_shm_visit_t *visit = (uct_shm_visit_t *)ucs_hash_find(&visits, name);
    if (visit != NULL) {
        visit->keys++;
    } else if ((visit = malloc(sizeof(*visit))) != NULL) {
        *visit = (uct_shm_visit_t){.keys = 1, .channel = UCS_FD_NONE};
        ucs_hash_insert(&visits, &visit->domain, name);
    }
    ucs_mutex_unlock(&lock);
    return visit;
}

/* Maps the domain's table, unless an earlier key has, and the key's segment if it has one. */
static ucs_status_t uct_shm_key_attach(uct_shm_rkey_t *rkey)
{
    uct_shm_visit_t *visit = rkey->visit;
    ucs_status_t status = UCS_OK;

    ucs_mutex_lock(&visit->lock);
    if (visit->channel == UCS_FD_NONE) {
        status = ucs_channel_connect(rkey->key.domain, &visit->channel);
    }
    if (status == UCS_OK && visit->table == NULL) {
        void *table = NULL;
        status = uct_shm_fetch(rkey, true, &table);
        visit->table = table;
    }
    if (status == UCS_OK && rkey->key.is_segment) {
        status = uct_shm_fetch(rkey, false, &rkey->mapped);
    }
    ucs_mutex_unlock(&visit->lock);
    return status;
}

ucs_status_t uct_shm_key_unpack(const void *buffer, size_t length, uct_rkey_t *key_p)
{
    uct_shm_key_t key = {0};

    if (length >= sizeof(key)) {
        memcpy(&key, buffer, sizeof(key));
    }
    if (key.version != UCT_SHM_KEY_VERSION || key.id == 0 || key.length == 0) {
        ucs_warn_limited("a shared-memory key is malformed; pass it whole, from the same release "
                         "of Weft");
        return UCS_ERR_INVALID_PARAM;
    }
    uct_shm_rkey_t *rkey = calloc(1, sizeof(*rkey));
    if (rkey == NULL || (rkey->visit = uct_shm_visit_join(key.domain)) == NULL) {
        free(rkey);
        return ucs_sys_error("allocate a remote key");
    }
    rkey->key = key;

    ucs_status_t status = uct_shm_key_attach(rkey);
    if (status != UCS_OK) {
        ucs_diag("cannot reach the memory of a shared-memory key: %s", ucs_status_string(status));
        uct_shm_key_release((uct_rkey_t)rkey);
        return UCS_ERR_UNREACHABLE;
    }
    *key_p = (uct_rkey_t)rkey;
    return UCS_OK;
}

void uct_shm_key_release(uct_rkey_t key)
{
    uct_shm_rkey_t *rkey = (uct_shm_rkey_t *)key;

    if (rkey->mapped != NULL) {
        ucs_shmem_unmap(rkey->mapped, rkey->key.length);
    }
    uct_shm_visit_leave(rkey->visit);
    free(rkey);
}

ucs_status_t uct_shm_key_ptr(uct_rkey_t key, uint64_t address, void **pointer_p)
{
    const uct_shm_rkey_t *rkey = (uct_shm_rkey_t *)key;

    if (rkey->mapped == NULL) {
        return UCS_ERR_UNREACHABLE;
    }
    if (address - rkey->key.address >= rkey->key.length) {
        return UCS_ERR_INVALID_ADDR;
    }
    *pointer_p = (char *)rkey->mapped + (address - rkey->key.address);
    return UCS_OK;
}

void uct_shm_key_lease(uct_rkey_t key, uct_lease_t *lease)
{
    const uct_shm_rkey_t *rkey = (uct_shm_rkey_t *)key;
    uct_shm_table_t *table = rkey->visit->table;

    *lease = (uct_lease_t){.word = &table->ids[rkey->key.id % UCT_SHM_REGIONS_MAX],
                           .id = rkey->key.id,
                           .pins = table->pins[rkey->visit->row]};
}
