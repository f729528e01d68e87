/*
 * The callback queue. Its public array holds at most one entry, which runs the real list, so the
 * inlined loop never sees a change half made, and an empty queue costs one load.
 */
#include <ucs/datastruct/callbackq.h>
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <ucs/sys/thread.h>

#include <stdlib.h>

typedef struct slot {
    ucs_callback_t cb; /* NULL in a free slot. */
    void *arg;
    bool once;
} slot_t;

struct ucs_callbackq_priv {
    ucs_mutex_t lock; /* Never held while a callback runs. */
    slot_t *slots;    /* Indexed by id. */
    int capacity;
    int end; /* After the last slot in use. */
};

/* With the lock held. */
static void free_slot(ucs_callbackq_t *cbq, int id)
{
    ucs_callbackq_priv_t *priv = cbq->priv;

    priv->slots[id] = (slot_t){0};
    while (priv->end > 0 && priv->slots[priv->end - 1].cb == NULL) {
        priv->end--;
    }
}

static unsigned run_slots(void *arg)
{
    ucs_callbackq_t *cbq = arg;
    ucs_callbackq_priv_t *priv = cbq->priv;
    unsigned work = 0;

    ucs_mutex_lock(&priv->lock);
    /* The end is fixed now, so that a callback that adds itself again cannot loop for ever. */
    for (int id = 0, end = priv->end; id < end; id++) {
        slot_t slot = priv->slots[id];

        if (slot.cb == NULL) {
            continue;
        }
        if (slot.once) {
            free_slot(cbq, id);
        }
        ucs_mutex_unlock(&priv->lock);
        work += slot.cb(slot.arg);
        ucs_mutex_lock(&priv->lock);
    }
    /* Only this thread clears the entry: UCX's inline loop may load it twice. */
    if (priv->end == 0) {
        __atomic_store_n(&cbq->fast_elems[0].cb, NULL, __ATOMIC_RELAXED);
    }
    ucs_mutex_unlock(&priv->lock);
    return work;
}

ucs_status_t ucs_callbackq_init(ucs_callbackq_t *cbq)
{
    *cbq = (ucs_callbackq_t){.fast_elems[0].arg = cbq, .priv = calloc(1, sizeof(*cbq->priv))};
    return cbq->priv != NULL ? UCS_OK : ucs_sys_error("allocate a callback queue");
}

void ucs_callbackq_cleanup(ucs_callbackq_t *cbq)
{
    free(cbq->priv->slots);
    free(cbq->priv);
}

static bool grow(ucs_callbackq_priv_t *priv)
{
    int capacity = 2 * priv->capacity + 4;
    slot_t *slots = realloc(priv->slots, capacity * sizeof(*slots));

    if (slots != NULL) {
        priv->slots = slots;
        priv->capacity = capacity;
    }
    return slots != NULL;
}

static int add(ucs_callbackq_t *cbq, slot_t slot)
{
    ucs_callbackq_priv_t *priv = cbq->priv;
    int id = 0;

    ucs_mutex_lock(&priv->lock);
    while (id < priv->end && priv->slots[id].cb != NULL) {
        id++;
    }
    if (id == priv->capacity && !grow(priv)) {
        ucs_mutex_unlock(&priv->lock);
        ucs_sys_error("add a progress callback");
        return UCS_CALLBACKQ_ID_NULL;
    }
    priv->slots[id] = slot;
    priv->end = ucs_max(priv->end, id + 1);
    __atomic_store_n(&cbq->fast_elems[0].cb, run_slots, __ATOMIC_RELEASE);
    ucs_mutex_unlock(&priv->lock);
    return id;
}

int ucs_callbackq_add(ucs_callbackq_t *cbq, ucs_callback_t cb, void *arg)
{
    return add(cbq, (slot_t){.cb = cb, .arg = arg});
}

int ucs_callbackq_add_safe(ucs_callbackq_t *cbq, ucs_callback_t cb, void *arg)
{
    return ucs_callbackq_add(cbq, cb, arg);
}

int ucs_callbackq_add_once(ucs_callbackq_t *cbq, ucs_callback_t cb, void *arg)
{
    return add(cbq, (slot_t){.cb = cb, .arg = arg, .once = true});
}

void *ucs_callbackq_remove(ucs_callbackq_t *cbq, int id)
{
    ucs_callbackq_priv_t *priv = cbq->priv;
    void *arg = NULL;

    ucs_mutex_lock(&priv->lock);
    if (id >= 0 && id < priv->end) {
        arg = priv->slots[id].arg;
        free_slot(cbq, id);
    }
    ucs_mutex_unlock(&priv->lock);
    return arg;
}

void *ucs_callbackq_remove_safe(ucs_callbackq_t *cbq, int id)
{
    return ucs_callbackq_remove(cbq, id);
}
