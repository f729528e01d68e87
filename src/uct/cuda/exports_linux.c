/*
 * The IPC handles of this process's allocations. One opens a whole allocation to whoever has it,
 * and cannot be taken back, so no key holds one. They are in a table in System V shared memory,
 * which the kernel lets only this user's processes read, and a key names a slot there.
 */
#include <uct/cuda/cuda.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/segment.h>
#include <ucs/sys/thread.h>

#include <stdatomic.h>

enum {
    SLOTS = 4096,
    SWEEP_MAX = 64 /* Slots that each new export checks for allocations that have been freed. */
};

struct uct_cuda_exports {
    char reserved[UCS_SEGMENT_RESERVED];
    uint64_t process;
    _Atomic uint64_t buffer_ids[SLOTS]; /* Zero in a free slot. */
    struct {
        cu_ipc_handle_t handle;
        uint64_t base;
    } slots[SLOTS];
};

static ucs_mutex_t lock;
static uct_cuda_exports_t *_Atomic own; /* It lasts as long as the process. */
static uint32_t own_name;
static unsigned slots_used, last_swept;

UCS_FORK_GUARD(lock, NULL)

static bool create_table(void)
{
    ucs_segment_t segment;
    uint64_t process;

    if (ucs_random_id(&process) != UCS_OK ||
        ucs_segment_create_unowned(sizeof(uct_cuda_exports_t), &segment) != UCS_OK) {
        ucs_diag("no System V segment can be made, so GPU memory goes through the host");
        return false;
    }
    uct_cuda_exports_t *table = segment.address;
    table->process = process;
    own_name = segment.name;
    own = table;
    return true;
}

/* The driver tells nobody of a free, so it is asked. */
static void sweep(uct_cuda_exports_t *table)
{
    uct_cuda_pointer_t pointer;

    for (unsigned i = 0; i < SWEEP_MAX && i < slots_used; i++) {
        last_swept = (last_swept + 1) % slots_used;
        if (uct_cuda_describe((void *)(uintptr_t)table->slots[last_swept].base, &pointer) ==
                CU_OK &&
            pointer.buffer_id != table->buffer_ids[last_swept]) {
            table->buffer_ids[last_swept] = 0;
        }
    }
}

/* The first slot with an id, or else `slots_used`. */
static unsigned find_slot(const uct_cuda_exports_t *table, uint64_t buffer_id)
{
    unsigned slot = 0;

    while (slot < slots_used && table->buffer_ids[slot] != buffer_id) {
        slot++;
    }
    return slot;
}

static bool add(uct_cuda_exports_t *table, uct_cuda_key_t *key)
{
    key->process = table->process;
    key->table = own_name;
    if ((key->slot = find_slot(table, key->buffer_id)) < slots_used) {
        return true;
    }
    sweep(table);
    if ((key->slot = find_slot(table, 0)) == SLOTS) {
        ucs_diag("%d GPU allocations are shared already, so more go through the host", SLOTS);
        return false;
    }
    if (uct_cuda.cuIpcGetMemHandle(&table->slots[key->slot].handle, key->base) != CU_OK) {
        return false;
    }
    table->slots[key->slot].base = key->base;
    table->buffer_ids[key->slot] = key->buffer_id;
    slots_used += key->slot == slots_used;
    return true;
}

bool uct_cuda_export(uct_cuda_key_t *key)
{
    ucs_mutex_lock(&lock);
    bool added = key->buffer_id != 0 && (own != NULL || create_table()) && add(own, key);
    ucs_mutex_unlock(&lock);
    return added;
}

bool uct_cuda_is_own(const uct_cuda_key_t *key)
{
    const uct_cuda_exports_t *table = own;

    return table != NULL && table->process == key->process;
}

const uct_cuda_exports_t *uct_cuda_exports_open(const uct_cuda_key_t *key)
{
    ucs_segment_t segment;

    return ucs_segment_attach(key->table, sizeof(uct_cuda_exports_t), &segment) == UCS_OK
               ? segment.address
               : NULL;
}

bool uct_cuda_exports_find(const uct_cuda_exports_t *table, const uct_cuda_key_t *key,
                           cu_ipc_handle_t *handle)
{
    if (table->process != key->process || key->slot >= SLOTS || key->buffer_id == 0) {
        return false;
    }
    /* An id is never used again, so if it is there after this, the handle was not being changed. */
    *handle = table->slots[key->slot].handle;
    atomic_thread_fence(memory_order_acquire);
    return table->buffer_ids[key->slot] == key->buffer_id;
}

void uct_cuda_exports_close(const uct_cuda_exports_t *table)
{
    ucs_segment_detach(&(ucs_segment_t){.address = (void *)table});
}
