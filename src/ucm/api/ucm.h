/*
 * Memory events. UCX patches the allocator to learn of unmapped memory, lest its registration cache
 * go stale. Weft patches nothing and caches a registration only when the kernel will report its
 * unmapping. So it has no events to offer and needs none; these calls are the ones Open MPI makes.
 */
#ifndef UCM_H
#define UCM_H

#include <ucs/config/types.h>
#include <ucs/memory/memory_type.h>
#include <ucs/type/status.h>

BEGIN_C_DECLS

typedef enum ucm_event_type {
    UCM_EVENT_NONE = 0,
    UCM_EVENT_MMAP = UCS_BIT(0),
    UCM_EVENT_MUNMAP = UCS_BIT(1),
    UCM_EVENT_MREMAP = UCS_BIT(2),
    UCM_EVENT_SHMAT = UCS_BIT(3),
    UCM_EVENT_SHMDT = UCS_BIT(4),
    UCM_EVENT_SBRK = UCS_BIT(5),
    UCM_EVENT_MADVISE = UCS_BIT(6),
    UCM_EVENT_BRK = UCS_BIT(7),
    UCM_EVENT_VM_MAPPED = UCS_BIT(16),
    UCM_EVENT_VM_UNMAPPED = UCS_BIT(17),
    UCM_EVENT_MEM_TYPE_ALLOC = UCS_BIT(20),
    UCM_EVENT_MEM_TYPE_FREE = UCS_BIT(21),
    UCM_EVENT_FLAG_NO_INSTALL = UCS_BIT(24),
    UCM_EVENT_FLAG_EXISTING_ALLOC = UCS_BIT(25)
} ucm_event_type_t;

/* Only the members of the two summary events, which are at the start of UCX's larger union. */
typedef union ucm_event {
    struct {
        void *address;
        size_t size;
    } vm_mapped, vm_unmapped;
} ucm_event_t;

typedef void (*ucm_event_callback_t)(ucm_event_type_t type, ucm_event_t *event, void *arg);

/*
 * Callers ask these two in order to learn whether a stale registration could be used. In Weft none
 * can, so they always return UCS_OK. That is no promise to deliver events.
 */
ucs_status_t ucm_test_events(int events);
ucs_status_t ucm_test_external_events(int events);

/* Returns UCS_ERR_UNSUPPORTED, since the handler would never be called. */
ucs_status_t ucm_set_event_handler(int events, int priority, ucm_event_callback_t cb, void *arg);
void ucm_unset_event_handler(int events, ucm_event_callback_t cb, void *arg);

/* A caller's offer to report events itself, and its reports. Weft does not depend on them. */
void ucm_set_external_event(int events);
void ucm_unset_external_event(int events);
void ucm_vm_mmap(void *address, size_t length);
void ucm_vm_munmap(void *address, size_t length);

END_C_DECLS

#endif
