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
    uint64_t token;
    ucs_fd_t channel;
    uct_shm_table_t *table;
    unsigned row;
    unsigned keys;
} uct_shm_visit_t;

typedef struct uct_shm_rkey {
    uct_shm_key_t key;
    uct_shm_visit_t *visit;
    void *mapped; /* NULL unless it is a segment. */
} uct_shm_rkey_t;

static ucs_mutex_t lock;
static ucs_hash_t visits;

/* Waits for the answer to an order, passing over those to orders that were given up. */
static ucs_status_t uct_shm_await(ucs_fd_t channel, uct_shm_order_t *order, ucs_fd_t *segment_p)
{
    uint64_t id = order->id, deadline = ucs_clock_ns() + UCT_SHM_PATIENCE_NS;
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
        if (status == UCS_OK && order->id == id) {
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

static ucs_status_t uct_shm_fetch(uct_shm_visit_t *visit, uint64_t id, size_t size, void **mapped_p)
{
    uct_shm_order_t order = {.token = visit->token, .id = id};
    ucs_fd_t segment;
    ucs_status_t status;

    if ((status = ucs_channel_send(visit->channel, &order, sizeof(order), UCS_FD_NONE)) != UCS_OK ||
        (status = uct_shm_await(visit->channel, &order, &segment)) != UCS_OK) {
        return status;
    }
    if (id == 0) {
        visit->row = order.row % UCT_SHM_GUESTS_MAX;
    }
    *mapped_p = NULL;
    status = segment != UCS_FD_NONE ? ucs_shmem_map(segment, size, mapped_p) : UCS_ERR_UNREACHABLE;
    ucs_fd_close(segment);
    return status;
}

static void uct_shm_visit_leave(uct_shm_visit_t *visit)
{
    if (--visit->keys != 0) {
        return;
    }
    ucs_hash_remove(&visits, &visit->domain);
    if (visits.count == 0) {
        ucs_hash_cleanup(&visits);
    }
    if (visit->table != NULL) {
        ucs_shmem_unmap(visit->table, sizeof(*visit->table));
    }
    ucs_fd_close(visit->channel);
    free(visit);
}

/* Whatever it answers, the key has a visit to leave, or none. */
static ucs_status_t uct_shm_visit_join(uct_shm_rkey_t *rkey)
{
    uint64_t name = rkey->key.domain ^ ucs_process_id();
    uct_shm_visit_t *visit = (uct_shm_visit_t *)ucs_hash_find(&visits, name);
    void *table = NULL;

    if (visit != NULL) {
        rkey->visit = visit;
        visit->keys++;
        return visit->token == rkey->key.token ? UCS_OK : UCS_ERR_UNREACHABLE;
    }
    rkey->visit = visit = malloc(sizeof(*visit));
    if (visit == NULL) {
        return ucs_sys_error("allocate a remote key");
    }
    *visit = (uct_shm_visit_t){.token = rkey->key.token, .channel = UCS_FD_NONE, .keys = 1};
    ucs_hash_insert(&visits, &visit->domain, name);

    ucs_status_t status = ucs_channel_connect(rkey->key.domain, &visit->channel);
    if (status == UCS_OK) {
        status = uct_shm_fetch(visit, 0, sizeof(*visit->table), &table);
        visit->table = table;
    }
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
    if (rkey == NULL) {
        return ucs_sys_error("allocate a remote key");
    }
    rkey->key = key;

    ucs_mutex_lock(&lock);
    ucs_status_t status = uct_shm_visit_join(rkey);
    if (status == UCS_OK && key.is_segment) {
        status = uct_shm_fetch(rkey->visit, key.id, key.length, &rkey->mapped);
    }
    if (status != UCS_OK && rkey->visit != NULL) {
        uct_shm_visit_leave(rkey->visit);
    }
    ucs_mutex_unlock(&lock);

    if (status != UCS_OK) {
        ucs_diag("cannot reach the memory of a shared-memory key: %s", ucs_status_string(status));
        free(rkey);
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
    ucs_mutex_lock(&lock);
    uct_shm_visit_leave(rkey->visit);
    ucs_mutex_unlock(&lock);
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
