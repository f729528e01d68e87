/*
 * Short puts and gets that a polling peer does, which is several times as quick as a system call.
 *
 * The origin asks in the target's mailbox, and waits in the call. Meanwhile it serves its own, as
 * the target may be waiting for it. If the answer is late it withdraws the request, and its caller
 * copies by the kernel. So nothing is left pending, and no target has to poll.
 *
 * Each ticket is decided in `copy.permit`: the target stores the ticket to take the request, and
 * the origin the ticket plus one to withdraw it. That also revokes a put which has been begun.
 *
 * A word may be a flag that its reader clears, so it must not be put twice. If a signal handler
 * hides whether the target has written one, the origin permits it again and leaves it to the
 * target.
 */
#include <uct/shm/shm.h>

#include <ucs/sys/clock.h>
#include <ucs/sys/thread.h>

enum {
    /* An origin waits about as long as the system call would take. */
    UCT_SHM_PATIENCE_NS = 3000,
    UCT_SHM_BYTES_PER_NS = 4,
    /* And this long for a target that has begun, before it looks for the reason. */
    UCT_SHM_BEGUN_PATIENCE_NS = 100000,
    UCT_SHM_SPINS_PER_CLOCK = 256,
    UCT_SHM_BACK_OFF_MAX = 256
};

static uint8_t *uct_shm_mailbox_data(uct_shm_mailbox_t *box, const uct_access_t *access)
{
    if (access->length > UCS_CACHE_LINE) {
        return box->data + -(uintptr_t)box->data % UCS_CACHE_LINE;
    }
    return box->data + (access->is_put ? 0 : ucs_align_down(sizeof(box->data) - access->length, 8));
}

/* The target's side. */

static bool uct_shm_mailbox_take(uct_shm_mailbox_t *box, uint64_t ticket)
{
    uint64_t last = atomic_load(&box->copy.permit);

    return last < ticket && atomic_compare_exchange_strong(&box->copy.permit, &last, ticket);
}

/* For a put that was revoked. Returns false if the origin has permitted it again. */
static bool uct_shm_mailbox_give_up(uct_shm_mailbox_t *box, uint64_t ticket)
{
    uint64_t permit = ticket + 1;

    return atomic_compare_exchange_strong(&box->copy.permit, &permit, 0) || permit != ticket;
}

static bool uct_shm_mailbox_do(uct_shm_mailbox_t *box, uint64_t ticket, const uct_access_t *access)
{
    void *memory = (void *)(uintptr_t)access->address, *data = uct_shm_mailbox_data(box, access);

    if ((access->is_put && !ucs_revocable_prepare(&box->copy)) ||
        !uct_shm_mailbox_take(box, ticket)) {
        return false;
    }
    if (!access->is_put) {
        ucs_copy(data, memory, access->length);
        return true;
    }
    while (!ucs_revocable_copy(&box->copy, ticket, memory, data, access->length)) {
        if (uct_shm_mailbox_give_up(box, ticket)) {
            return false;
        }
    }
    return true;
}

void uct_shm_mailbox_serve(uct_shm_port_t *port)
{
    const uct_upcalls_t *upcalls = port->port.upcalls;
    uct_shm_mailbox_t *box = &uct_shm_own(port)->mailbox;
    uint64_t ticket = port->served = atomic_load(&box->asked);
    uct_access_t access = {
        .key = box->key, .address = box->address, .length = box->length, .is_put = box->is_put};

    /* What is checked must be what is used, whatever the peer writes meanwhile. */
    atomic_signal_fence(memory_order_seq_cst);
    bool pinned = upcalls->pin != NULL && access.length - 1 < UCT_SHM_MAILBOX_MAX &&
                  upcalls->pin(&port->port, &access);
    bool done = pinned && uct_shm_mailbox_do(box, ticket, &access);
    atomic_store_explicit(&box->answered, ticket + !done, memory_order_release);
    if (pinned) {
        upcalls->unpin(&port->port);
    }
}

/* The origin's side. */

static bool uct_shm_mailbox_has_answered(const uct_shm_mailbox_t *box, uint64_t ticket)
{
    return atomic_load(&box->answered) - ticket <= 1;
}

static bool uct_shm_mailbox_await(uct_shm_port_t *port, const uct_shm_mailbox_t *box,
                                  uint64_t ticket, uint64_t patience_ns)
{
    uint64_t since_ns = 0;

    for (unsigned spins = 1; !uct_shm_mailbox_has_answered(box, ticket); spins++) {
        if (uct_shm_mailbox_is_asked(port)) {
            uct_shm_mailbox_serve(port);
        }
        if (spins % UCT_SHM_SPINS_PER_CLOCK == 0) {
            uint64_t now_ns = ucs_clock_ns();
            since_ns = since_ns != 0 ? since_ns : now_ns;
            if (now_ns - since_ns >= patience_ns) {
                return false;
            }
        }
    }
    return true;
}

/* Waits until the outcome of a request is certain, and returns it as `delegate` does. */
static ucs_status_t uct_shm_mailbox_settle(uct_shm_conn_t *conn, uint64_t ticket,
                                           const uct_access_t *access)
{
    uct_shm_port_t *port = uct_shm_port_of(conn);
    uct_shm_mailbox_t *box = &uct_shm_peer(conn)->mailbox;

    if (!uct_shm_mailbox_await(port, box, ticket,
                               UCT_SHM_PATIENCE_NS + access->length / UCT_SHM_BYTES_PER_NS) &&
        atomic_exchange(&box->copy.permit, ticket + 1) != ticket) {
        return UCS_ERR_NO_RESOURCE;
    }
    while (!uct_shm_mailbox_await(port, box, ticket, UCT_SHM_BEGUN_PATIENCE_NS)) {
        /* A late get writes only the mailbox, which nobody uses until it has been answered. */
        ucs_revocable_state_t state = access->is_put && ucs_segment_is_owned(&conn->slots.peer)
                                          ? ucs_revocable_watch(&box->copy, ticket, &port->spare)
                                          : UCS_REVOCABLE_CUT_OFF;
        if (state == UCS_REVOCABLE_INTERRUPTED && access->length <= sizeof(uint64_t)) {
            if (atomic_compare_exchange_strong(&box->copy.permit, &(uint64_t){ticket + 1},
                                               ticket)) {
                return UCS_INPROGRESS;
            }
        } else if (state != UCS_REVOCABLE_MAY_WRITE && !uct_shm_mailbox_has_answered(box, ticket)) {
            return state == UCS_REVOCABLE_FINISHED ? UCS_OK : UCS_ERR_NO_RESOURCE;
        }
        ucs_thread_nap(); /* It is waiting for a processor, perhaps this one. */
    }
    return atomic_load(&box->answered) == ticket ? UCS_OK : UCS_ERR_NO_RESOURCE;
}

static ucs_status_t uct_shm_mailbox_ask(uct_shm_conn_t *conn, const uct_access_t *access,
                                        void *buffer)
{
    uct_shm_mailbox_t *box = &uct_shm_peer(conn)->mailbox;
    uint64_t ticket = atomic_load(&box->asked) + 2;

    if (!uct_shm_mailbox_has_answered(box, ticket - 2) ||
        (access->is_put && !conn->slots.can_watch &&
         !(conn->slots.can_watch =
               ucs_revocable_can_watch(&box->copy, &uct_shm_port_of(conn)->spare)))) {
        return UCS_ERR_NO_RESOURCE;
    }
    if (access->is_put) {
        ucs_copy(uct_shm_mailbox_data(box, access), buffer, access->length);
    }
    box->key = access->key;
    box->address = access->address;
    box->length = access->length;
    box->is_put = access->is_put;
    atomic_store_explicit(&box->asked, ticket, memory_order_release);

    ucs_status_t status = uct_shm_mailbox_settle(conn, ticket, access);
    if (status == UCS_OK && !access->is_put) {
        ucs_copy(buffer, uct_shm_mailbox_data(box, access), access->length);
    }
    return status;
}

ucs_status_t uct_shm_delegate(uct_conn_t *base, const uct_access_t *access, void *buffer)
{
    uct_shm_conn_t *conn = (uct_shm_conn_t *)base;
    uct_shm_port_t *port = uct_shm_port_of(conn);
    uct_shm_slots_t *slots = &conn->slots;
    uint32_t nobody = 0;

    if (!conn->by_slots || conn->stopped || slots->out == NULL ||
        access->length - 1 >= UCT_SHM_MAILBOX_MAX) {
        return UCS_ERR_NO_RESOURCE;
    }
    if (uct_shm_mailbox_is_asked(port)) {
        uct_shm_mailbox_serve(port);
    }
    uct_shm_mailbox_t *box = &uct_shm_peer(conn)->mailbox;
    if (slots->unasked != 0 || (access->is_put && !slots->can_watch && box->copy.process == 0)) {
        slots->unasked -= slots->unasked != 0;
        return UCS_ERR_NO_RESOURCE;
    }
    if (!atomic_compare_exchange_strong(&box->holder, &nobody, slots->out_index + 1)) {
        return UCS_ERR_NO_RESOURCE;
    }
    ucs_status_t status = uct_shm_mailbox_ask(conn, access, buffer);
    atomic_store_explicit(&box->holder, 0, memory_order_release);

    /* A miss costs more than a hit saves, so it takes several hits to make up for one. */
    slots->unasked = status == UCS_OK ? 0 : slots->back_off;
    slots->back_off = status == UCS_OK
                          ? slots->back_off * 3 / 4
                          : ucs_min(3 * slots->back_off + 1, (int)UCT_SHM_BACK_OFF_MAX);
    return status;
}
