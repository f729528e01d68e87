/* Pollers, notifiers and timers by epoll, eventfd and timerfd. */
#include <ucs/sys/clock.h>
#include <ucs/sys/host.h>
#include <ucs/sys/linux/fd.h>
#include <ucs/sys/linux/postpone.h>
#include <ucs/sys/math.h>
#include <ucs/sys/poller.h>

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

enum {
    EVENTS_PER_WAIT = 64
};

/* A forked child shares pollers and timers with its parent, and must not change them. */
static ucs_status_t finish_creating(int fd, const char *what, ucs_fd_t *fd_p)
{
    fd = ucs_fd_create_end(fd);
    if (fd < 0) {
        return ucs_sys_error("create %s", what);
    }
    *fd_p = fd;
    return UCS_OK;
}

ucs_status_t ucs_poller_open(ucs_fd_t *poller_p)
{
    ucs_fd_create_begin();
    return finish_creating(epoll_create1(EPOLL_CLOEXEC), "an epoll set", poller_p);
}

static ucs_status_t control(ucs_fd_t poller, int op, ucs_fd_t fd, unsigned events, void *data)
{
    struct epoll_event event = {.events = (events & UCS_POLL_READ ? EPOLLIN : 0) |
                                          (events & UCS_POLL_WRITE ? EPOLLOUT : 0) |
                                          (events & UCS_POLL_EDGE ? EPOLLET : 0) |
                                          (events & UCS_POLL_ONCE ? EPOLLONESHOT : 0),
                                .data.ptr = data};

    if (epoll_ctl(poller, op, fd, &event) != 0) {
        return ucs_sys_error("watch descriptor %d with epoll", fd);
    }
    return UCS_OK;
}

ucs_status_t ucs_poller_add(ucs_fd_t poller, ucs_fd_t fd, unsigned events, void *data)
{
    return control(poller, EPOLL_CTL_ADD, fd, events, data);
}

ucs_status_t ucs_poller_modify(ucs_fd_t poller, ucs_fd_t fd, unsigned events, void *data)
{
    return control(poller, EPOLL_CTL_MOD, fd, events, data);
}

void ucs_poller_remove(ucs_fd_t poller, ucs_fd_t fd)
{
    ucs_postpone_cancel(poller, fd);
    epoll_ctl(poller, EPOLL_CTL_DEL, fd, NULL);
}

unsigned ucs_poller_wait(ucs_fd_t poller, ucs_poll_event_t *events, unsigned max, int timeout_ms)
{
    struct epoll_event ready[EVENTS_PER_WAIT];
    int count = epoll_wait(poller, ready, (int)ucs_min(max, (unsigned)EVENTS_PER_WAIT), timeout_ms);

    for (int i = 0; i < count; i++) {
        events[i].data = ready[i].data.ptr;
        events[i].events = (ready[i].events & EPOLLIN ? UCS_POLL_READ : 0) |
                           (ready[i].events & EPOLLOUT ? UCS_POLL_WRITE : 0) |
                           (ready[i].events & (EPOLLERR | EPOLLHUP) ? UCS_POLL_ERROR : 0);
    }
    return ucs_max(count, 0);
}

ucs_status_t ucs_notifier_open(ucs_fd_t *notifier_p)
{
    int fd = ucs_fd_avoid_stdio(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));

    if (fd < 0) {
        return ucs_sys_error("create an eventfd");
    }
    *notifier_p = fd;
    return UCS_OK;
}

void ucs_notifier_signal(ucs_fd_t notifier)
{
    /* This fails only when the counter is full, which leaves it readable. */
    eventfd_write(notifier, 1);
}

bool ucs_notifier_drain(ucs_fd_t notifier)
{
    eventfd_t count;

    return eventfd_read(notifier, &count) == 0;
}

ucs_status_t ucs_timer_open(ucs_fd_t *timer_p)
{
    ucs_fd_create_begin();
    return finish_creating(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "a timerfd",
                           timer_p);
}

void ucs_timer_set(ucs_fd_t timer, uint64_t delay_ns)
{
    struct itimerspec setting = {.it_value = {.tv_sec = (time_t)(delay_ns / UCS_NS_PER_SEC),
                                              .tv_nsec = (long)(delay_ns % UCS_NS_PER_SEC)}};

    timerfd_settime(timer, 0, &setting, NULL);
}
