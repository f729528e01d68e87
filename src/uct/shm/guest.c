/* Keys to another shared-memory domain: asking its owner for the table and pages, and mapping them.
 */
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
    ucs_list_link_t link;    /* In `idle`, while that is zero. */
    ucs_mutex_t lock;        /* Guards the rest. It is held while waiting for the owner. */
    const uct_shm_table_t *table;
    uint64_t witness, proof;
    uct_lease_pin_t *pins; /* NULL unless the owner reads them. */
    void *mark;
    uint32_t process;
    bool cannot_pin; /* The system does not allow it. */
} uct_shm_visit_t;

typedef struct uct_shm_rkey {
    uct_shm_visit_t *visit;
    uct_lease_t lease;
    void *mapped; /* NULL unless the memory is. Then it has this range at its owner. */
    uint64_t address, length;
} uct_shm_rkey_t;

static ucs_mutex_t lock; /* Guards these, and the reference counts. */
static ucs_hash_t visits;
static UCS_LIST_HEAD(idle); /* Oldest first. Some programs unpack a key for each transfer. */
static unsigned domains;
/* The process's pins, from the first visit that needs them until there is no visit. */
static void *own_pins;
static ucs_fd_t own_pins_segment;

/* The mapping stays, for the keys that the child has inherited. */
static void uct_shm_forget_parent(void)
{
    ucs_fd_close(own_pins != NULL ? own_pins_segment : UCS_FD_NONE);
    own_pins = NULL;
}

UCS_FORK_GUARD(lock, uct_shm_forget_parent)

/* Calls a key's owner with one order. The caller closes *segment_p, which may be UCS_FD_NONE. */
static ucs_status_t uct_shm_call(const uct_shm_key_t *key, uct_shm_order_t order, ucs_fd_t offered,
                                 uct_shm_grant_t *grant, ucs_fd_t *segment_p)
{
    uint64_t deadline = ucs_clock_ns() + UCT_SHM_PATIENCE_NS;
    ucs_status_t status;
    ucs_fd_t channel;

    order.secret = key->secret;
    *segment_p = UCS_FD_NONE;
    while ((status = ucs_channel_connect(uct_shm_key_domain(key), 0, &channel)) == UCS_OK) {
        status = ucs_channel_send(channel, &order, sizeof(order), offered);
        bool must_wait = status == UCS_ERR_NO_RESOURCE;
        for (bool waiting = status == UCS_OK; waiting;) {
            ucs_channel_wait(channel, 100);
            status = ucs_channel_recv(channel, grant, sizeof(*grant), segment_p);
            waiting = status == UCS_ERR_NO_PROGRESS && ucs_clock_ns() < deadline;
        }
        ucs_fd_close(channel);
        /* An owner that has too many callers, or is short of descriptors, hangs up. */
        if ((status != UCS_ERR_CONNECTION_RESET && !must_wait) || ucs_clock_ns() >= deadline) {
            break;
        }
        ucs_thread_nap();
    }
    status = status == UCS_ERR_NO_PROGRESS ? UCS_ERR_TIMED_OUT : status;
    return status == UCS_OK && grant->id == 0 ? UCS_ERR_NO_ELEM : status;
}

/*
 * Has the owner read this process's pins. It has only just answered, so the descriptor is not left
 * in flight to one that was stopped before.
 */
static ucs_status_t uct_shm_offer_pins(uct_shm_visit_t *visit, const uct_shm_key_t *key,
                                       ucs_fd_t table)
{
    uct_shm_order_t order = {.kind = UCT_SHM_OFFER_PINS};
    uct_shm_grant_t grant;
    ucs_status_t status;
    ucs_fd_t none;

    if ((status = ucs_random_id(&order.mark)) != UCS_OK ||
        (status = ucs_shmem_mark(table, order.mark, &visit->mark)) != UCS_OK) {
        return status;
    }
    ucs_mutex_lock(&lock);
    if (own_pins == NULL) {
        status =
            ucs_shmem_publish("weft-pins", sizeof(uct_shm_pins_t), &own_pins_segment, &own_pins);
    }
    ucs_mutex_unlock(&lock);
    if (status == UCS_OK) {
        status = uct_shm_call(key, order, own_pins_segment, &grant, &none);
        ucs_fd_close(none);
    }
    if (status == UCS_OK) {
        visit->pins = ((uct_shm_pins_t *)own_pins)->ids;
    } else {
        ucs_shmem_unmark(visit->mark);
    }
    return status;
}

/* Maps the domain's table unless an earlier key has, and gets pins if they are wanted. */
static ucs_status_t uct_shm_visit_prepare(uct_shm_visit_t *visit, const uct_shm_key_t *key,
                                          bool wants_pins)
{
    uct_shm_order_t order = {.kind = UCT_SHM_WANT_TABLE};
    uct_shm_grant_t grant;
    ucs_fd_t segment;

    wants_pins &= visit->pins == NULL && !visit->cannot_pin;
    if (visit->table != NULL && !wants_pins) {
        return UCS_OK;
    }
    ucs_status_t status = uct_shm_call(key, order, UCS_FD_NONE, &grant, &segment);
    if (status == UCS_OK && visit->table == NULL) {
        const void *table = NULL;
        status = ucs_shmem_view(segment, sizeof(*visit->table), &table);
        visit->table = table;
        visit->witness = grant.witness;
        visit->proof = grant.proof;
    }
    if (status == UCS_OK && wants_pins) {
        ucs_status_t offer = uct_shm_offer_pins(visit, key, segment);
        visit->cannot_pin = offer == UCS_ERR_UNSUPPORTED;
        if (offer != UCS_OK) {
            ucs_diag("cannot copy under the leases of another process (%s), so puts and gets will "
                     "need its progress",
                     ucs_status_string(offer));
        }
    }
    ucs_fd_close(segment);
    return status;
}

static void uct_shm_visit_end(uct_shm_visit_t *visit)
{
    ucs_hash_remove(&visits, &visit->domain);
    if (visit->pins != NULL && visit->process == ucs_process_id()) {
        ucs_shmem_unmark(visit->mark);
    }
    if (visit->table != NULL) {
        ucs_shmem_unmap((void *)visit->table, sizeof(*visit->table));
    }
    free(visit);
}

/* Ends the idle visits that are too many, and releases the lock. */
static void uct_shm_trim_and_unlock(void)
{
    while (ucs_list_length(&idle) > (domains != 0 ? UCT_SHM_IDLE_VISITS_MAX : 0)) {
        uct_shm_visit_end(ucs_list_extract_head(&idle, uct_shm_visit_t, link));
    }
    if (visits.count == 0) {
        ucs_hash_cleanup(&visits);
    }
    if (visits.count == 0 && own_pins != NULL) {
        ucs_shmem_unmap(own_pins, sizeof(uct_shm_pins_t));
        ucs_fd_close(own_pins_segment);
        own_pins = NULL;
    }
    ucs_mutex_unlock(&lock);
}

static void uct_shm_visit_leave(uct_shm_visit_t *visit)
{
    ucs_mutex_lock(&lock);
    if (--visit->keys == 0) {
        ucs_list_add_tail(&idle, &visit->link);
    }
    uct_shm_trim_and_unlock();
}

void uct_shm_guest_open(void)
{
    ucs_mutex_lock(&lock);
    domains++;
    ucs_mutex_unlock(&lock);
}

void uct_shm_guest_close(void)
{
    ucs_mutex_lock(&lock);
    domains--;
    uct_shm_trim_and_unlock();
}

/* Takes a reference to the visit to a domain. Returns NULL when out of memory. */
static uct_shm_visit_t *uct_shm_visit_join(uint64_t domain)
{
    uint64_t name = domain ^ (uint64_t)ucs_process_id() << 32;

    ucs_mutex_lock(&lock);
    uct_shm_visit_t *visit = (uct_shm_visit_t *)ucs_hash_find(&visits, name);
    if (visit != NULL) {
        if (visit->keys++ == 0) {
            ucs_list_del(&visit->link);
        }
    } else if ((visit = malloc(sizeof(*visit))) != NULL) {
        *visit = (uct_shm_visit_t){.keys = 1, .process = ucs_process_id()};
        ucs_hash_insert(&visits, &visit->domain, name);
    }
    ucs_mutex_unlock(&lock);
    return visit;
}

/* Learns an allocation's id, and maps it if it can. If not, it is as good as registered memory. */
static ucs_status_t uct_shm_key_map(uct_shm_rkey_t *rkey, const uct_shm_key_t *key, uint64_t *id_p)
{
    uct_shm_order_t order = {.kind = UCT_SHM_WANT_PAGES};
    uct_shm_grant_t grant;
    ucs_fd_t segment;

    ucs_status_t status = uct_shm_call(key, order, UCS_FD_NONE, &grant, &segment);
    if (status == UCS_OK) {
        *id_p = grant.id;
        rkey->address = grant.address;
        rkey->length = grant.length;
        if (ucs_shmem_map(segment, grant.offset, grant.length, &rkey->mapped) != UCS_OK) {
            ucs_diag("cannot map a peer's allocation: %s",
                     segment == UCS_FD_NONE ? "it is another user's"
                                            : "see ulimit -v and vm.max_map_count");
        }
    }
    ucs_fd_close(segment);
    return status;
}

static ucs_status_t uct_shm_key_attach(uct_shm_rkey_t *rkey, const uct_shm_key_t *key)
{
    static atomic_uint keys_made;
    uct_shm_visit_t *visit = rkey->visit;
    uint64_t id = key->secret;

    ucs_status_t status =
        key->header & UCT_SHM_KEY_ALLOCATED ? uct_shm_key_map(rkey, key, &id) : UCS_OK;
    if (status != UCS_OK) {
        return status;
    }
    ucs_mutex_lock(&visit->lock);
    status = uct_shm_visit_prepare(visit, key, rkey->mapped == NULL);
    if (status == UCS_OK) {
        rkey->lease = (uct_lease_t){.word = &visit->table->ids[id % UCT_SHM_REGIONS_MAX],
                                    .id = id,
                                    .pins = visit->pins,
                                    .first_pin = keys_made++,
                                    .witness = visit->witness,
                                    .proof = visit->proof};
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
    if (((uint16_t)key.header & ~UCT_SHM_KEY_ALLOCATED) != UCT_SHM_KEY_VERSION || key.secret == 0) {
        ucs_warn_limited("a shared-memory key is malformed; pass it whole, from the same release "
                         "of Weft");
        return UCS_ERR_INVALID_PARAM;
    }
    uct_shm_rkey_t *rkey = calloc(1, sizeof(*rkey));
    if (rkey == NULL || (rkey->visit = uct_shm_visit_join(uct_shm_key_domain(&key))) == NULL) {
        free(rkey);
        return ucs_sys_error("allocate a remote key");
    }

    ucs_status_t status = uct_shm_key_attach(rkey, &key);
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
        ucs_shmem_unmap(rkey->mapped, rkey->length);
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
    if (address - rkey->address >= rkey->length) {
        return UCS_ERR_INVALID_ADDR;
    }
    *pointer_p = (char *)rkey->mapped + (address - rkey->address);
    return UCS_OK;
}

void uct_shm_key_lease(uct_rkey_t key, uct_lease_t *lease)
{
    *lease = ((uct_shm_rkey_t *)key)->lease;
}
