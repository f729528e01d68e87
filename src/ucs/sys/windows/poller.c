/*
 * Pollers. What is ready is found by asking each member, so answers are exact. For sleeping, a
 * poller's descriptor is an event, which the system's thread pool sets when a member may have
 * turned ready. The rule is that while the event is reset, everything below it is being watched.
 *
 * UCS_POLL_EDGE reports a member for as long as it is ready, since changes cannot be seen.
 */
#include <ucs/sys/windows/descriptor.h>

#include <ucs/datastruct/list.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/thread.h>

#include <stdlib.h>

enum {
    SOCKETS_PER_CALL = 128
};

/* A poller, or a descriptor for as long as it is in one. */
typedef struct node {
    ucs_hash_entry_t entry; /* The key is the descriptor. */
    enum {
        POLLER,
        SOCKET_NODE,
        WAITABLE
    } kind;
    HANDLE event;  /* The descriptor itself, unless that is a socket. */
    PTP_WAIT wait; /* Not for a poller. */
    bool watched;  /* The wait is set, or a poller's event is reset. */
    ucs_list_link_t members, memberships;
} node_t;

typedef struct member {
    node_t *poller, *node;
    ucs_list_link_t in_poller, in_node;
    unsigned events;
    void *data;
    bool spent; /* Reported once, as asked. */
    unsigned ready;
} member_t;

static ucs_mutex_t lock;
static ucs_hash_t nodes;

static node_t *find_node(ucs_fd_t fd)
{
    return (node_t *)ucs_hash_find(&nodes, fd);
}

static node_t *find_poller(ucs_fd_t fd)
{
    node_t *node = find_node(fd);

    return node != NULL && node->kind == POLLER ? node : NULL;
}

static member_t *find_member(ucs_fd_t poller, ucs_fd_t fd)
{
    node_t *node = find_node(fd);
    member_t *member;

    if (node != NULL) {
        ucs_list_for_each (member, &node->memberships, in_node) {
            if (member->poller->entry.key == (uint64_t)poller) {
                return member;
            }
        }
    }
    return NULL;
}

/* Only a socket has anything to report but being readable. */
static bool is_active(const member_t *member)
{
    return !member->spent &&
           (member->node->kind == SOCKET_NODE || (member->events & UCS_POLL_READ));
}

static WSAPOLLFD socket_question(const node_t *node, unsigned events)
{
    return (WSAPOLLFD){.fd = node->entry.key,
                       .events = (events & UCS_POLL_READ ? POLLRDNORM : 0) |
                                 (events & UCS_POLL_WRITE ? POLLWRNORM : 0)};
}

/* POLLHUP is only the end of the peer's output, which Linux shows to readers alone. */
static unsigned socket_answer(const WSAPOLLFD *poll, unsigned events)
{
    events &= UCS_POLL_READ | UCS_POLL_WRITE;
    if (poll->revents & (POLLERR | POLLNVAL)) {
        return events | UCS_POLL_ERROR;
    }
    return events & ((poll->revents & (POLLRDNORM | POLLHUP) ? UCS_POLL_READ : 0) |
                     (poll->revents & POLLWRNORM ? UCS_POLL_WRITE : 0));
}

static void wake(node_t *node)
{
    member_t *member;

    if (node->kind == POLLER && node->watched) {
        SetEvent(node->event);
    }
    node->watched = false;
    ucs_list_for_each (member, &node->memberships, in_node) {
        if (is_active(member)) {
            wake(member->poller);
        }
    }
}

/* Winsock signals changes only, so forget those that are past and then look at the present. */
static bool select_events(node_t *node)
{
    unsigned events = 0;
    member_t *member;
    WSANETWORKEVENTS past;

    ucs_list_for_each (member, &node->memberships, in_node) {
        events |= member->spent ? 0 : member->events;
    }
    WSAEventSelect(node->entry.key, node->event,
                   FD_CONNECT | FD_CLOSE | (events & UCS_POLL_READ ? FD_READ | FD_ACCEPT : 0) |
                       (events & UCS_POLL_WRITE ? FD_WRITE : 0));
    WSAEnumNetworkEvents(node->entry.key, node->event, &past);

    WSAPOLLFD poll = socket_question(node, events);
    return WSAPoll(&poll, 1, 0) > 0 && socket_answer(&poll, events) != 0;
}

static bool is_signalled(const node_t *node)
{
    return WaitForSingleObject(node->event, 0) == WAIT_OBJECT_0;
}

static void wake_or_wait(node_t *node)
{
    if (node->kind == SOCKET_NODE ? select_events(node) : is_signalled(node)) {
        wake(node);
    } else {
        SetThreadpoolWait(node->wait, node->event, NULL);
    }
}

void ucs_poller_recheck(ucs_fd_t fd)
{
    ucs_mutex_lock(&lock);
    node_t *node = find_node(fd);
    if (node != NULL && node->kind != POLLER && node->watched) {
        wake_or_wait(node);
    }
    ucs_mutex_unlock(&lock);
}

/* Goes by descriptor, since the node may be gone by now. */
static void CALLBACK on_signal(PTP_CALLBACK_INSTANCE instance UCS_V_UNUSED, void *handle,
                               PTP_WAIT wait UCS_V_UNUSED, TP_WAIT_RESULT result UCS_V_UNUSED)
{
    ucs_poller_recheck(ucs_fd_of(handle));
}

/* Has the node's pollers woken when it is ready, which may be at once. */
static void watch(node_t *node)
{
    member_t *member;

    if (node->watched) {
        return;
    }
    node->watched = true;
    if (node->kind != POLLER) {
        wake_or_wait(node);
        return;
    }
    ResetEvent(node->event);
    ucs_list_for_each (member, &node->members, in_poller) {
        if (is_active(member)) {
            watch(member->node);
        }
    }
}

static void watch_above(node_t *node)
{
    member_t *member;

    ucs_list_for_each (member, &node->memberships, in_node) {
        if (is_active(member)) {
            watch(member->poller);
            watch_above(member->poller);
        }
    }
}

void ucs_poller_settle(ucs_fd_t fd)
{
    ucs_mutex_lock(&lock);
    node_t *node = find_node(fd);
    if (node != NULL) {
        watch_above(node);
    }
    ucs_mutex_unlock(&lock);
}

static bool ask_sockets(WSAPOLLFD *polls, member_t **members, unsigned count)
{
    bool any = false;

    if (count != 0 && WSAPoll(polls, count, 0) > 0) {
        for (unsigned i = 0; i < count; i++) {
            members[i]->ready = socket_answer(&polls[i], members[i]->events);
            any |= members[i]->ready != 0;
        }
    }
    return any;
}

/* Sets `ready` in each member, and returns whether any is. */
static bool ask_members(node_t *poller)
{
    WSAPOLLFD polls[SOCKETS_PER_CALL];
    member_t *sockets[SOCKETS_PER_CALL], *member;
    unsigned count = 0;
    bool any = false;

    ucs_list_for_each (member, &poller->members, in_poller) {
        node_t *node = member->node;
        member->ready = 0;
        if (!is_active(member)) {
            continue;
        }
        if (node->kind == SOCKET_NODE) {
            polls[count] = socket_question(node, member->events);
            sockets[count++] = member;
        } else if (node->kind == POLLER ? ask_members(node) : is_signalled(node)) {
            member->ready = UCS_POLL_READ;
            any = true;
        }
        if (count == SOCKETS_PER_CALL) {
            any |= ask_sockets(polls, sockets, count);
            count = 0;
        }
    }
    return ask_sockets(polls, sockets, count) || any;
}

static unsigned collect(node_t *poller, ucs_poll_event_t *events, unsigned max)
{
    member_t *member, *next;
    unsigned count = 0;

    ask_members(poller);
    ucs_list_for_each_safe (member, next, &poller->members, in_poller) {
        if (member->ready != 0 && count < max) {
            events[count++] = (ucs_poll_event_t){.data = member->data, .events = member->ready};
            member->spent = member->events & UCS_POLL_ONCE;
            member->ready = 0;
            /* To the back, so that a busy member cannot hide the others. */
            ucs_list_del(&member->in_poller);
            ucs_list_add_tail(&poller->members, &member->in_poller);
        }
    }
    return count;
}

unsigned ucs_poller_wait(ucs_fd_t poller, ucs_poll_event_t *events, unsigned max, int timeout_ms)
{
    uint64_t deadline = timeout_ms < 0 ? UINT64_MAX : ucs_clock_ns() + timeout_ms * UCS_NS_PER_MS;

    for (;;) {
        uint64_t now = ucs_clock_ns();
        ucs_mutex_lock(&lock);
        node_t *node = find_poller(poller);
        unsigned count = node == NULL ? 0 : collect(node, events, max);
        bool sleeps = node != NULL && count == 0 && now < deadline;
        if (sleeps) {
            watch(node);
        }
        ucs_mutex_unlock(&lock);
        if (!sleeps) {
            return count;
        }
        WaitForSingleObject(ucs_fd_handle(poller),
                            timeout_ms < 0 ? INFINITE : (deadline - now - 1) / UCS_NS_PER_MS + 1);
    }
}

static node_t *create_node(ucs_fd_t fd, bool is_poller)
{
    int type, size = sizeof(type);
    DWORD flags;

    if (fd == UCS_FD_NONE || !GetHandleInformation(ucs_fd_handle(fd), &flags)) {
        SetLastError(ERROR_INVALID_HANDLE);
        return NULL;
    }
    node_t *node = malloc(sizeof(*node));
    if (node == NULL) {
        return NULL;
    }
    *node = (node_t){.kind = POLLER, .event = ucs_fd_handle(fd), .watched = is_poller};
    if (!is_poller) {
        bool is_socket = getsockopt(fd, SOL_SOCKET, SO_TYPE, (char *)&type, &size) == 0;
        node->kind = is_socket ? SOCKET_NODE : WAITABLE;
        node->wait = CreateThreadpoolWait(on_signal, node->event, NULL);
        if (node->wait != NULL && is_socket && (node->event = WSACreateEvent()) == NULL) {
            CloseThreadpoolWait(node->wait);
            node->wait = NULL;
        }
        if (node->wait == NULL) {
            free(node);
            return NULL;
        }
    }
    ucs_list_head_init(&node->members);
    ucs_list_head_init(&node->memberships);
    ucs_hash_insert(&nodes, &node->entry, fd);
    return node;
}

static void destroy_node(node_t *node)
{
    if (node->kind != POLLER) {
        SetThreadpoolWait(node->wait, NULL, NULL);
        CloseThreadpoolWait(node->wait);
    }
    if (node->kind == SOCKET_NODE) {
        WSAEventSelect(node->entry.key, NULL, 0);
        WSACloseEvent(node->event);
    }
    ucs_hash_remove(&nodes, &node->entry);
    free(node);
}

static void remove_member(member_t *member)
{
    ucs_list_del(&member->in_poller);
    ucs_list_del(&member->in_node);
    if (member->node->kind != POLLER && ucs_list_is_empty(&member->node->memberships)) {
        destroy_node(member->node);
    }
    free(member);
}

ucs_status_t ucs_poller_open(ucs_fd_t *poller_p)
{
    ucs_fd_t fd;
    ucs_status_t status = ucs_notifier_open(&fd);

    if (status != UCS_OK) {
        return status;
    }
    ucs_mutex_lock(&lock);
    node_t *node = create_node(fd, true);
    ucs_mutex_unlock(&lock);
    if (node == NULL) {
        ucs_fd_close(fd);
        return ucs_sys_error("create a poller");
    }
    *poller_p = fd;
    return UCS_OK;
}

void ucs_poller_forget(ucs_fd_t fd)
{
    member_t *member, *next;

    ucs_mutex_lock(&lock);
    /* A node that is no poller goes with its last membership. */
    node_t *node = find_node(fd);
    while (node != NULL && !ucs_list_is_empty(&node->memberships)) {
        remove_member(ucs_list_head(&node->memberships, member_t, in_node));
        node = find_node(fd);
    }
    if (node != NULL) {
        ucs_list_for_each_safe (member, next, &node->members, in_poller) {
            remove_member(member);
        }
        destroy_node(node);
    }
    ucs_mutex_unlock(&lock);
}

static void set_interest(member_t *member, unsigned events, void *data)
{
    member->events = events;
    member->data = data;
    member->spent = false;
    if (member->node->kind == SOCKET_NODE && member->node->watched) {
        wake_or_wait(member->node);
    } else if (member->poller->watched && is_active(member)) {
        watch(member->node);
    }
}

static bool add_member(ucs_fd_t poller, ucs_fd_t fd, unsigned events, void *data)
{
    node_t *owner = find_poller(poller);

    if (owner == NULL || poller == fd || find_member(poller, fd) != NULL) {
        SetLastError(owner == NULL || poller == fd ? ERROR_INVALID_HANDLE : ERROR_ALREADY_EXISTS);
        return false;
    }
    member_t *member = malloc(sizeof(*member));
    node_t *node = find_node(fd);
    if (member == NULL || (node == NULL && (node = create_node(fd, false)) == NULL)) {
        free(member);
        return false;
    }
    *member = (member_t){.poller = owner, .node = node};
    ucs_list_add_tail(&owner->members, &member->in_poller);
    ucs_list_add_tail(&node->memberships, &member->in_node);
    set_interest(member, events, data);
    return true;
}

ucs_status_t ucs_poller_add(ucs_fd_t poller, ucs_fd_t fd, unsigned events, void *data)
{
    ucs_mutex_lock(&lock);
    bool added = add_member(poller, fd, events, data);
    ucs_mutex_unlock(&lock);
    return added ? UCS_OK : ucs_sys_error("add descriptor %d to poller %d", fd, poller);
}

ucs_status_t ucs_poller_modify(ucs_fd_t poller, ucs_fd_t fd, unsigned events, void *data)
{
    ucs_mutex_lock(&lock);
    member_t *member = find_member(poller, fd);
    if (member != NULL) {
        set_interest(member, events, data);
    }
    ucs_mutex_unlock(&lock);
    if (member == NULL) {
        SetLastError(ERROR_NOT_FOUND);
        return ucs_sys_error("change descriptor %d in poller %d", fd, poller);
    }
    return UCS_OK;
}

/* Handles have no limit to wait at, so the member is just reported again. */
void ucs_poller_postpone(ucs_fd_t poller, ucs_fd_t fd, unsigned events, void *data)
{
    ucs_poller_modify(poller, fd, events, data);
}

void ucs_poller_remove(ucs_fd_t poller, ucs_fd_t fd)
{
    ucs_mutex_lock(&lock);
    member_t *member = find_member(poller, fd);
    if (member != NULL) {
        remove_member(member);
    }
    ucs_mutex_unlock(&lock);
}
