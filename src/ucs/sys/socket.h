/*
 * Non-blocking TCP sockets, and the host's network interfaces. Only ucs_netif_list logs: after any
 * other failure the thread's last system error is left for ucs_sys_error.
 */
#ifndef UCS_SYS_SOCKET_H
#define UCS_SYS_SOCKET_H

#include <ucs/sys/poller.h>
#include <ucs/sys/sock.h>

BEGIN_C_DECLS

typedef union ucs_sockaddr {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} ucs_sockaddr_t;

/* These four are in sock.c, for every OS. The size is zero for another family than IP. */
size_t ucs_sockaddr_size(const struct sockaddr *address);
/* Returns false, and reads no more than `length` bytes, if it is not a whole IP address. */
bool ucs_sockaddr_import(ucs_sockaddr_t *to, const struct sockaddr *from, size_t length);
bool ucs_sockaddr_same_ip(const ucs_sockaddr_t *a, const ucs_sockaddr_t *b);
bool ucs_sockaddr_is_loopback(const ucs_sockaddr_t *address);

/* One address of an interface. An interface with none is listed once, as AF_UNSPEC. */
typedef struct ucs_netif {
    char name[32];
    ucs_sockaddr_t address;
    bool is_up;
} ucs_netif_t;

/* Returns an array to free(). */
ucs_status_t ucs_netif_list(ucs_netif_t **netifs_p, unsigned *count_p);
/* In megabits per second, or zero if unknown. */
uint32_t ucs_netif_speed(const char *name);

/*
 * Opens a socket that sends without delay. A buffer size of zero leaves it to the system. Accepted
 * sockets inherit all this. Answers UCS_ERR_UNSUPPORTED if the host lacks the family.
 */
ucs_status_t ucs_sock_open(int family, size_t send_buffer, size_t receive_buffer, ucs_fd_t *fd_p);

/*
 * Binds even if closed connections still hold the port. Answers UCS_ERR_BUSY for an address in
 * use, as ucs_sock_listen may too, and UCS_ERR_INVALID_ADDR for one that is not this host's.
 */
ucs_status_t ucs_sock_bind(ucs_fd_t fd, const ucs_sockaddr_t *address);
/* The system lowers the backlog to its own limit. */
ucs_status_t ucs_sock_listen(ucs_fd_t fd, int backlog);

/* Answers UCS_ERR_NO_PROGRESS if nobody is waiting. */
ucs_status_t ucs_sock_accept(ucs_fd_t listener, ucs_fd_t *fd_p, ucs_sockaddr_t *peer);

/*
 * Starts to connect. The socket polls as writable when that has ended, and a failure then comes
 * from the first send. Answers UCS_ERR_EXCEEDS_LIMIT if no local port is left, or as a send does.
 */
ucs_status_t ucs_sock_connect(ucs_fd_t fd, const ucs_sockaddr_t *address);

ucs_status_t ucs_sock_local(ucs_fd_t fd, ucs_sockaddr_t *address);

/* Laid out as struct iovec. */
typedef struct ucs_iovec {
    void *base;
    size_t length;
} ucs_iovec_t;

enum {
    UCS_IOVEC_MAX = 256
};

/*
 * Move what they can of a list that is not empty, and store how much, which is zero when they
 * would block. Neither raises a signal. Their errors:
 *
 *   UCS_ERR_CONNECTION_RESET  the peer closed or reset the connection
 *   UCS_ERR_NOT_CONNECTED     it refused the connection
 *   UCS_ERR_ENDPOINT_TIMEOUT  it cannot be reached, or stopped answering
 *   UCS_ERR_IO_ERROR          anything else
 */
ucs_status_t ucs_sock_send(ucs_fd_t fd, const ucs_iovec_t *iov, size_t count, size_t *moved_p);
ucs_status_t ucs_sock_recv(ucs_fd_t fd, const ucs_iovec_t *iov, size_t count, size_t *moved_p);

/* Tunes a socket whose two ends are on this host. */
void ucs_sock_tune_local(ucs_fd_t fd);

/*
 * Lets the system hold about so much unread input, which it would allow only to a busy reader.
 * After an error the socket is of no use.
 */
ucs_status_t ucs_sock_widen(ucs_fd_t fd, size_t bytes);

/* While corked, a socket sends only full packets. Returns false if the system cannot do that. */
bool ucs_sock_cork(ucs_fd_t fd, bool is_corked);

/* A peer that has been quiet for `idle_s` is probed `count` times, `interval_s` apart. */
typedef struct ucs_keepalive {
    unsigned idle_s, interval_s; /* From 1 to 32767. */
    unsigned count;              /* From 1 to 120. */
} ucs_keepalive_t;

void ucs_sock_keep_alive(ucs_fd_t fd, const ucs_keepalive_t *keepalive);
/* Has the system end the connection when data has gone unacknowledged for so long. */
void ucs_sock_limit_unacked(ucs_fd_t fd, unsigned limit_ms);
/* Whether the peer's system has answered nothing for so long. A full window is an answer. */
bool ucs_sock_is_silent(ucs_fd_t fd, unsigned limit_s);

/* What has become of the bytes that were written to a socket. */
typedef struct ucs_sock_output {
    uint64_t unacked;     /* The last so many may not be at the peer's host. */
    uint64_t unsent;      /* The last so many may not have left this one. */
    uint32_t window;      /* The room that the peer's host last announced. */
    bool is_peer_gone;    /* It has closed or reset the connection. */
    bool has_peer_closed; /* In good order, and this end has not. */
} ucs_sock_output_t;

/* `written` is how many bytes the caller has written to it. */
ucs_sock_output_t ucs_sock_output(ucs_fd_t fd, uint64_t written);

/*
 * Has the system ignore the bytes that arrive from now on. They would otherwise reset the socket
 * once it is closed, and so destroy what it has yet to send. Returns false if it may not.
 */
bool ucs_sock_ignore_input(ucs_fd_t fd);

/* Whether bytes that were sent may not have reached the peer's system. True if unknown. */
bool ucs_sock_is_sending(ucs_fd_t fd, bool is_local);
/* Whether this system lets that be known. */
bool ucs_sock_tells_sending(void);

/* Has closing it reset the connection. */
void ucs_sock_reset_on_close(ucs_fd_t fd);
/* Ends the output after what was sent. With `both`, wakes whoever polls and stops a listener. */
void ucs_sock_shutdown(ucs_fd_t fd, bool both);

END_C_DECLS

#endif
