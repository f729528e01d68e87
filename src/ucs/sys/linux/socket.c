/* TCP sockets and network interfaces on Linux. */
#include <ucs/sys/host.h>
#include <ucs/sys/linux/fd.h>
#include <ucs/sys/socket.h>

#include <errno.h>
#include <ifaddrs.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/filter.h>
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

_Static_assert(sizeof(ucs_iovec_t) == sizeof(struct iovec) &&
                   offsetof(ucs_iovec_t, length) == offsetof(struct iovec, iov_len),
               "lists go to the system as they are");

enum {
    OPTION_RTO_MAX_MS = 44, /* TCP_RTO_MAX_MS, which Linux has had since 6.15. */
    STATE_CLOSED = 7,       /* TCP_CLOSE, whose header clashes with <linux/tcp.h>. */
    STATE_ESTABLISHED = 1,
    STATE_CLOSE_WAIT = 8,
    RTO_MAX_S = 120,
    /* The system probes on for this much longer, so that the caller is first to see a silence. */
    SPARE_PROBES = 7
};

static bool has_ip(const struct ifaddrs *entry)
{
    return entry->ifa_addr != NULL && ucs_sockaddr_size(entry->ifa_addr) != 0;
}

/* The system lists each interface once with no IP address, and once more for each that it has. */
static bool is_redundant(const struct ifaddrs *entry, const struct ifaddrs *all)
{
    for (; !has_ip(entry) && all != NULL; all = all->ifa_next) {
        if (has_ip(all) && strcmp(all->ifa_name, entry->ifa_name) == 0) {
            return true;
        }
    }
    return false;
}

ucs_status_t ucs_netif_list(ucs_netif_t **netifs_p, unsigned *count_p)
{
    struct ifaddrs *all;
    unsigned count = 0;

    /* This opens a socket for a moment, which another thread's output must not reach. */
    ucs_fd_create_begin();
    int failed = getifaddrs(&all);
    ucs_fd_create_end(-1);
    if (failed != 0) {
        return ucs_sys_error("list the network interfaces");
    }
    for (const struct ifaddrs *entry = all; entry != NULL; entry = entry->ifa_next) {
        count++;
    }
    ucs_netif_t *netifs = calloc(count + 1, sizeof(*netifs));
    if (netifs == NULL) {
        freeifaddrs(all);
        return ucs_sys_error("list the network interfaces");
    }

    count = 0;
    for (const struct ifaddrs *entry = all; entry != NULL; entry = entry->ifa_next) {
        if (!is_redundant(entry, all)) {
            ucs_netif_t *netif = &netifs[count++];
            snprintf(netif->name, sizeof(netif->name), "%s", entry->ifa_name);
            ucs_sockaddr_import(&netif->address, entry->ifa_addr, sizeof(netif->address));
            netif->is_up = (entry->ifa_flags & IFF_UP) && (entry->ifa_flags & IFF_RUNNING);
        }
    }
    freeifaddrs(all);
    *netifs_p = netifs;
    *count_p = count;
    return UCS_OK;
}

/* Asks the driver, since /sys may describe another network namespace. */
uint32_t ucs_netif_speed(const char *name)
{
    struct ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
    struct ifreq request = {.ifr_data = (void *)&settings};
    int fd = ucs_fd_avoid_stdio(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));

    if (fd < 0) {
        return 0;
    }
    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
    uint32_t speed = ioctl(fd, SIOCETHTOOL, &request) == 0
                         ? (uint32_t)settings.speed_hi << 16 | settings.speed
                         : 0;
    close(fd);
    return speed == (uint32_t)SPEED_UNKNOWN ? 0 : speed;
}

/* Every option set here only tunes, so a system that refuses one still works. */
static void set_option(ucs_fd_t fd, int level, int name, size_t value)
{
    int clamped = value > INT_MAX ? INT_MAX : (int)value;
    (void)setsockopt(fd, level, name, &clamped, sizeof(clamped));
}

static ucs_status_t last_status(void)
{
    switch (errno) {
    case ECONNRESET:
    case ECONNABORTED:
    case EPIPE:
    case ENOTCONN:
        return UCS_ERR_CONNECTION_RESET;
    case ECONNREFUSED:
        return UCS_ERR_NOT_CONNECTED;
    case ETIMEDOUT:
    case EHOSTUNREACH:
    case EHOSTDOWN:
    case ENETUNREACH:
    case ENETDOWN:
        return UCS_ERR_ENDPOINT_TIMEOUT;
    case EADDRINUSE:
        return UCS_ERR_BUSY;
    case EAFNOSUPPORT:
        return UCS_ERR_UNSUPPORTED;
    default:
        return UCS_ERR_IO_ERROR;
    }
}

ucs_status_t ucs_sock_open(int family, size_t send_buffer, size_t receive_buffer, ucs_fd_t *fd_p)
{
    ucs_fd_create_begin();
    int fd = ucs_fd_create_end(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));

    if (fd < 0) {
        return last_status();
    }
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    if (send_buffer != 0) {
        set_option(fd, SOL_SOCKET, SO_SNDBUF, send_buffer);
    }
    if (receive_buffer != 0) {
        set_option(fd, SOL_SOCKET, SO_RCVBUF, receive_buffer);
    }
    *fd_p = fd;
    return UCS_OK;
}

ucs_status_t ucs_sock_bind(ucs_fd_t fd, const ucs_sockaddr_t *address)
{
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (bind(fd, &address->any, ucs_sockaddr_size(&address->any)) == 0) {
        return UCS_OK;
    }
    return errno == EADDRNOTAVAIL ? UCS_ERR_INVALID_ADDR : last_status();
}

ucs_status_t ucs_sock_listen(ucs_fd_t fd, int backlog)
{
    return listen(fd, backlog) == 0 ? UCS_OK : last_status();
}

ucs_status_t ucs_sock_accept(ucs_fd_t listener, ucs_fd_t *fd_p, ucs_sockaddr_t *peer)
{
    socklen_t size = sizeof(*peer);

    ucs_fd_create_begin();
    int fd = ucs_fd_create_end(accept4(listener, &peer->any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (fd >= 0) {
        *fd_p = fd;
        return UCS_OK;
    }
    bool is_empty = errno == EAGAIN || errno == EINTR || errno == ECONNABORTED;
    return is_empty ? UCS_ERR_NO_PROGRESS : UCS_ERR_IO_ERROR;
}

ucs_status_t ucs_sock_connect(ucs_fd_t fd, const ucs_sockaddr_t *address)
{
    if (connect(fd, &address->any, ucs_sockaddr_size(&address->any)) == 0 || errno == EINPROGRESS) {
        return UCS_OK;
    }
    return errno == EADDRNOTAVAIL ? UCS_ERR_EXCEEDS_LIMIT : last_status();
}

ucs_status_t ucs_sock_local(ucs_fd_t fd, ucs_sockaddr_t *address)
{
    socklen_t size = sizeof(*address);

    memset(address, 0, sizeof(*address));
    return getsockname(fd, &address->any, &size) == 0 ? UCS_OK : last_status();
}

static ucs_status_t transfer_status(ssize_t result, size_t *moved_p)
{
    *moved_p = result < 0 ? 0 : (size_t)result;
    return result >= 0 || errno == EAGAIN || errno == EINTR ? UCS_OK : last_status();
}

/* The plain calls spare the system a copy of the list. */
ucs_status_t ucs_sock_send(ucs_fd_t fd, const ucs_iovec_t *iov, size_t count, size_t *moved_p)
{
    if (count == 1) {
        return transfer_status(send(fd, iov->base, iov->length, MSG_NOSIGNAL), moved_p);
    }
    struct msghdr message = {.msg_iov = (struct iovec *)iov, .msg_iovlen = count};
    return transfer_status(sendmsg(fd, &message, MSG_NOSIGNAL), moved_p);
}

ucs_status_t ucs_sock_recv(ucs_fd_t fd, const ucs_iovec_t *iov, size_t count, size_t *moved_p)
{
    struct msghdr message = {.msg_iov = (struct iovec *)iov, .msg_iovlen = count};
    ssize_t result = count == 1 ? recv(fd, iov->base, iov->length, 0) : recvmsg(fd, &message, 0);
    ucs_status_t status = transfer_status(result, moved_p);

    return result == 0 ? UCS_ERR_CONNECTION_RESET : status;
}

/* There is no network to congest, so pacing only delays. Any user may choose Reno. */
void ucs_sock_tune_local(ucs_fd_t fd)
{
    static const char name[] = "reno";
    (void)setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, sizeof(name) - 1);
}

/*
 * A low-water mark grows the buffer to hold it, and the buffer stays. SO_RCVBUF would stop at
 * net.core.rmem_max, and end the system's own tuning.
 */
ucs_status_t ucs_sock_widen(ucs_fd_t fd, size_t bytes)
{
    int high = (int)bytes, low = 1;

    return setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &high, sizeof(high)) != 0 ||
                   setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &low, sizeof(low)) == 0
               ? UCS_OK
               : UCS_ERR_IO_ERROR;
}

bool ucs_sock_cork(ucs_fd_t fd, bool is_corked)
{
    int value = is_corked;
    return setsockopt(fd, IPPROTO_TCP, TCP_CORK, &value, sizeof(value)) == 0;
}

/* TCP_USER_TIMEOUT would be simpler, but it also ends a connection whose peer is not reading. */
void ucs_sock_keep_alive(ucs_fd_t fd, const ucs_keepalive_t *keepalive)
{
    unsigned interval = keepalive->interval_s;

    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, keepalive->idle_s);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, keepalive->count + SPARE_PROBES);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, interval);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    if (interval < RTO_MAX_S) {
        set_option(fd, IPPROTO_TCP, OPTION_RTO_MAX_MS, (size_t)interval * 1000);
    }
}

void ucs_sock_limit_unacked(ucs_fd_t fd, unsigned limit_ms)
{
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, limit_ms);
}

bool ucs_sock_is_silent(ucs_fd_t fd, unsigned limit_s)
{
    struct tcp_info info;
    socklen_t size = sizeof(info);
    uint64_t limit_ms = (uint64_t)limit_s * 1000;

    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 ||
        info.tcpi_last_ack_recv < limit_ms || info.tcpi_last_data_recv < limit_ms) {
        return false;
    }
    /* Probes of a full window may be minutes apart, so silence counts only after two questions. */
    return info.tcpi_probes >= 2 ||
           (info.tcpi_retransmits >= 2 && info.tcpi_last_data_sent < info.tcpi_last_ack_recv / 2);
}

ucs_sock_output_t ucs_sock_output(ucs_fd_t fd, uint64_t written)
{
    struct tcp_info info = {0};
    socklen_t size = sizeof(info);
    int unacked;

    if (ioctl(fd, SIOCOUTQ, &unacked) != 0 ||
        getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) {
        return (ucs_sock_output_t){.unacked = written, .unsent = written, .is_peer_gone = true};
    }
    return (ucs_sock_output_t){.unacked = (uint64_t)unacked,
                               .unsent = info.tcpi_notsent_bytes,
                               .window = info.tcpi_snd_wnd,
                               .is_peer_gone = info.tcpi_state != STATE_ESTABLISHED,
                               .has_peer_closed = info.tcpi_state == STATE_CLOSE_WAIT};
}

/* The filter cuts each packet down to its header, so acknowledgements still count. */
bool ucs_sock_ignore_input(ucs_fd_t fd)
{
    struct sock_filter keep_header = BPF_STMT(BPF_RET | BPF_K, 1);
    struct sock_fprog program = {.len = 1, .filter = &keep_header};

    /* A closed socket is given up when the pause between its probes reaches this. */
    set_option(fd, IPPROTO_TCP, OPTION_RTO_MAX_MS, (size_t)RTO_MAX_S * 1000);
    /* Recent kernels allow this only with CAP_NET_ADMIN. */
    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)) == 0;
}

bool ucs_sock_is_sending(ucs_fd_t fd, bool is_local)
{
    struct tcp_info info = {0};
    socklen_t size = sizeof(info);
    int bytes;

    if (ioctl(fd, SIOCOUTQ, &bytes) != 0 || bytes == 0) {
        return false;
    }
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) {
        return true;
    }
    /* An acknowledgement may take 40 ms. On one host, what left for an open window has arrived. */
    return info.tcpi_state != STATE_CLOSED &&
           (!is_local || info.tcpi_notsent_bytes != 0 || info.tcpi_snd_wnd < (uint32_t)bytes);
}

bool ucs_sock_tells_sending(void)
{
    return true;
}

void ucs_sock_reset_on_close(ucs_fd_t fd)
{
    (void)setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
}

void ucs_sock_shutdown(ucs_fd_t fd, bool both)
{
    (void)shutdown(fd, both ? SHUT_RDWR : SHUT_WR);
}
