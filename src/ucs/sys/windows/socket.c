/* TCP sockets and network interfaces on Windows. */
#include <ucs/sys/host.h>
#include <ucs/sys/math.h>
#include <ucs/sys/socket.h>
#include <ucs/sys/windows/system.h>

#include <iphlpapi.h>
#include <limits.h>
#include <mstcpip.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Winsock takes a send whole, whatever its size, so keep what it has to hold in bounds. */
    TRANSFER_MAX = 4 << 20,
    OPTION_MAXRT = 5, /* TCP_MAXRT, in seconds. */
    KEEP_PROBES = 10  /* Windows always sends so many. */
};

static BOOL CALLBACK start_winsock(INIT_ONCE *once UCS_V_UNUSED, void *arg UCS_V_UNUSED,
                                   void **context UCS_V_UNUSED)
{
    WSADATA data;

    return WSAStartup(MAKEWORD(2, 2), &data) == 0;
}

void ucs_winsock_start(void)
{
    static INIT_ONCE once;

    InitOnceExecuteOnce(&once, start_winsock, NULL, NULL);
}

/* Returns a list to free(), or NULL with the last error set. */
static IP_ADAPTER_ADDRESSES *list_adapters(void)
{
    const ULONG flags = GAA_FLAG_SKIP_ANYCAST | GAA_FLAG_SKIP_MULTICAST | GAA_FLAG_SKIP_DNS_SERVER;
    ULONG size = 16384, error = ERROR_BUFFER_OVERFLOW;

    while (error == ERROR_BUFFER_OVERFLOW) {
        IP_ADAPTER_ADDRESSES *adapters = malloc(size);
        error = adapters == NULL ? ERROR_NOT_ENOUGH_MEMORY
                                 : GetAdaptersAddresses(AF_UNSPEC, flags, NULL, adapters, &size);
        if (error == NO_ERROR) {
            return adapters;
        }
        free(adapters);
    }
    SetLastError(error);
    return NULL;
}

/* Like "ethernet_32768". Friendly names are translated, and may hold spaces and commas. */
static void name_adapter(const IP_ADAPTER_ADDRESSES *adapter, ucs_netif_t *netif)
{
    if (adapter->IfType == IF_TYPE_SOFTWARE_LOOPBACK) {
        snprintf(netif->name, sizeof(netif->name), "lo");
    } else if (ConvertInterfaceLuidToNameA(&adapter->Luid, netif->name, sizeof(netif->name)) != 0) {
        snprintf(netif->name, sizeof(netif->name), "if%lu", adapter->IfIndex);
    }
}

static bool has_family(const IP_ADAPTER_UNICAST_ADDRESS *unicast, int family)
{
    return family == (unicast == NULL ? AF_UNSPEC : unicast->Address.lpSockaddr->sa_family);
}

/* Adds the entries of one family after the first `count`, or only counts if `netifs` is NULL. */
static unsigned describe_family(const IP_ADAPTER_ADDRESSES *adapter, int family,
                                ucs_netif_t *netifs, unsigned count)
{
    for (; adapter != NULL; adapter = adapter->Next) {
        const IP_ADAPTER_UNICAST_ADDRESS *unicast = adapter->FirstUnicastAddress;
        do {
            if (has_family(unicast, family) && netifs != NULL) {
                netifs[count].is_up = adapter->OperStatus == IfOperStatusUp;
                name_adapter(adapter, &netifs[count]);
                if (unicast != NULL) {
                    ucs_sockaddr_import(&netifs[count].address, unicast->Address.lpSockaddr,
                                        unicast->Address.iSockaddrLength);
                }
            }
            count += has_family(unicast, family);
        } while (unicast != NULL && (unicast = unicast->Next) != NULL);
    }
    return count;
}

/* IPv4 comes before IPv6, as on Linux, so that both try a peer's addresses in the same order. */
static unsigned describe_adapters(const IP_ADAPTER_ADDRESSES *adapters, ucs_netif_t *netifs)
{
    unsigned count = describe_family(adapters, AF_UNSPEC, netifs, 0);

    count = describe_family(adapters, AF_INET, netifs, count);
    return describe_family(adapters, AF_INET6, netifs, count);
}

ucs_status_t ucs_netif_list(ucs_netif_t **netifs_p, unsigned *count_p)
{
    IP_ADAPTER_ADDRESSES *adapters = list_adapters();
    ucs_netif_t *netifs =
        adapters == NULL ? NULL : calloc(describe_adapters(adapters, NULL) + 1, sizeof(*netifs));
    ucs_status_t status = netifs == NULL ? ucs_sys_error("list the network interfaces") : UCS_OK;

    if (netifs != NULL) {
        *count_p = describe_adapters(adapters, netifs);
        *netifs_p = netifs;
    }
    free(adapters);
    return status;
}

uint32_t ucs_netif_speed(const char *name)
{
    MIB_IF_ROW2 row = {0};

    if (ConvertInterfaceNameToLuidA(name, &row.InterfaceLuid) != 0 || GetIfEntry2(&row) != 0 ||
        row.TransmitLinkSpeed == UINT64_MAX) {
        return 0;
    }
    return row.TransmitLinkSpeed / 1000000;
}

/* Every option set here only tunes, so a system that refuses one still works. */
static void set_option(ucs_fd_t fd, int level, int name, size_t value)
{
    int clamped = (int)ucs_min(value, (size_t)INT_MAX);

    (void)setsockopt(fd, level, name, (char *)&clamped, sizeof(clamped));
}

static ucs_status_t last_status(void)
{
    switch (WSAGetLastError()) {
    case WSAECONNRESET:
    case WSAECONNABORTED:
    case WSAESHUTDOWN:
    case WSAENOTCONN:
        return UCS_ERR_CONNECTION_RESET;
    case WSAECONNREFUSED:
        return UCS_ERR_NOT_CONNECTED;
    case WSAETIMEDOUT:
    case WSAENETRESET: /* Keep-alive probes went unanswered. */
    case WSAEHOSTUNREACH:
    case WSAEHOSTDOWN:
    case WSAENETUNREACH:
    case WSAENETDOWN:
        return UCS_ERR_ENDPOINT_TIMEOUT;
    case WSAEADDRINUSE:
        return UCS_ERR_BUSY;
    case WSAEAFNOSUPPORT:
        return UCS_ERR_UNSUPPORTED;
    default:
        return UCS_ERR_IO_ERROR;
    }
}

ucs_status_t ucs_sock_open(int family, size_t send_buffer, size_t receive_buffer, ucs_fd_t *fd_p)
{
    u_long on = 1;

    ucs_winsock_start();
    ucs_fd_t fd = (ucs_fd_t)WSASocketW(family, SOCK_STREAM, IPPROTO_TCP, NULL, 0,
                                       WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
    if (fd == UCS_FD_NONE || ioctlsocket(fd, (long)FIONBIO, &on) != 0) {
        ucs_fd_close(fd);
        return last_status();
    }
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    if (family == AF_INET6) {
        /* As on Linux, a listener on :: takes IPv4 too. */
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    }
    if (send_buffer != 0) {
        set_option(fd, SOL_SOCKET, SO_SNDBUF, send_buffer);
    }
    if (receive_buffer != 0) {
        set_option(fd, SOL_SOCKET, SO_RCVBUF, receive_buffer);
    }
    *fd_p = fd;
    return UCS_OK;
}

/* Closed connections never hold a port here, and SO_REUSEADDR would take over a live one. */
ucs_status_t ucs_sock_bind(ucs_fd_t fd, const ucs_sockaddr_t *address)
{
    if (bind(fd, &address->any, (int)ucs_sockaddr_size(&address->any)) == 0) {
        return UCS_OK;
    }
    if (WSAGetLastError() == WSAEACCES) {
        return UCS_ERR_BUSY; /* Its owner asked to have it alone. */
    }
    return WSAGetLastError() == WSAEADDRNOTAVAIL ? UCS_ERR_INVALID_ADDR : last_status();
}

ucs_status_t ucs_sock_listen(ucs_fd_t fd, int backlog)
{
    return listen(fd, backlog) == 0 ? UCS_OK : last_status();
}

ucs_status_t ucs_sock_accept(ucs_fd_t listener, ucs_fd_t *fd_p, ucs_sockaddr_t *peer)
{
    int size = sizeof(*peer);
    SOCKET accepted = accept(listener, &peer->any, &size);

    if (accepted == INVALID_SOCKET) {
        bool is_empty = WSAGetLastError() == WSAEWOULDBLOCK || WSAGetLastError() == WSAECONNRESET;
        return is_empty ? UCS_ERR_NO_PROGRESS : UCS_ERR_IO_ERROR;
    }
    /* It has inherited the event by which a poller watches the listener. */
    WSAEventSelect(accepted, NULL, 0);
    SetHandleInformation((HANDLE)accepted, HANDLE_FLAG_INHERIT, 0);
    *fd_p = (ucs_fd_t)accepted;
    return UCS_OK;
}

ucs_status_t ucs_sock_connect(ucs_fd_t fd, const ucs_sockaddr_t *address)
{
    if (connect(fd, &address->any, (int)ucs_sockaddr_size(&address->any)) == 0 ||
        WSAGetLastError() == WSAEWOULDBLOCK) {
        return UCS_OK;
    }
    bool has_no_port = WSAGetLastError() == WSAEADDRINUSE || WSAGetLastError() == WSAENOBUFS;
    return has_no_port ? UCS_ERR_EXCEEDS_LIMIT : last_status();
}

ucs_status_t ucs_sock_local(ucs_fd_t fd, ucs_sockaddr_t *address)
{
    int size = sizeof(*address);

    memset(address, 0, sizeof(*address));
    return getsockname(fd, &address->any, &size) == 0 ? UCS_OK : last_status();
}

/* Lists what follows the first `skip` bytes, up to TRANSFER_MAX. Returns the number of entries. */
static DWORD list_buffers(const ucs_iovec_t *iov, size_t count, size_t skip, WSABUF *buffers)
{
    size_t room = TRANSFER_MAX - skip;
    DWORD used = 0;

    for (size_t i = 0; i < count && used < UCS_IOVEC_MAX; i++) {
        size_t skipped = ucs_min(skip, iov[i].length);
        size_t length = ucs_min(iov[i].length - skipped, room);
        if (length != 0) {
            buffers[used++] = (WSABUF){.len = length, .buf = (char *)iov[i].base + skipped};
        }
        skip -= skipped;
        room -= length;
    }
    return used;
}

/* A socket is "not connected" while it is trying too, and only SO_ERROR says why that failed. */
static ucs_status_t transfer_failure(ucs_fd_t fd)
{
    int error = WSAGetLastError(), cause = 0, size = sizeof(cause);

    if (error == WSAEWOULDBLOCK) {
        return UCS_OK;
    }
    (void)getsockopt(fd, SOL_SOCKET, SO_ERROR, (char *)&cause, &size);
    WSASetLastError(cause != 0 ? cause : error);
    return cause == 0 && error == WSAENOTCONN ? UCS_OK : last_status();
}

/* Goes on until it is refused, since only then does Winsock promise to signal new room. */
ucs_status_t ucs_sock_send(ucs_fd_t fd, const ucs_iovec_t *iov, size_t count, size_t *moved_p)
{
    WSABUF buffers[UCS_IOVEC_MAX];
    DWORD used, sent;

    for (*moved_p = 0; (used = list_buffers(iov, count, *moved_p, buffers)) != 0;
         *moved_p += sent) {
        if (WSASend(fd, buffers, used, &sent, 0, NULL, NULL) != 0) {
            return *moved_p != 0 ? UCS_OK : transfer_failure(fd);
        }
    }
    return UCS_OK;
}

ucs_status_t ucs_sock_recv(ucs_fd_t fd, const ucs_iovec_t *iov, size_t count, size_t *moved_p)
{
    WSABUF buffers[UCS_IOVEC_MAX];
    DWORD received, flags = 0;

    *moved_p = 0;
    if (WSARecv(fd, buffers, list_buffers(iov, count, 0, buffers), &received, &flags, NULL, NULL)) {
        return transfer_failure(fd);
    }
    *moved_p = received;
    return received == 0 ? UCS_ERR_CONNECTION_RESET : UCS_OK;
}

void ucs_sock_tune_local(ucs_fd_t fd UCS_V_UNUSED)
{
}

/* Setting a size would end the system's own tuning. */
ucs_status_t ucs_sock_widen(ucs_fd_t fd UCS_V_UNUSED, size_t bytes UCS_V_UNUSED)
{
    return UCS_OK;
}

bool ucs_sock_cork(ucs_fd_t fd UCS_V_UNUSED, bool is_corked UCS_V_UNUSED)
{
    return false;
}

/* Windows ends the connection itself after ten unanswered probes, so fit those in three intervals.
 */
void ucs_sock_keep_alive(ucs_fd_t fd, const ucs_keepalive_t *keepalive)
{
    struct tcp_keepalive settings = {
        .onoff = 1,
        .keepalivetime = keepalive->idle_s * 1000,
        .keepaliveinterval = keepalive->interval_s * (keepalive->count + 1) * (1000 / KEEP_PROBES)};
    DWORD size;

    (void)WSAIoctl(fd, SIO_KEEPALIVE_VALS, &settings, sizeof(settings), NULL, 0, &size, NULL, NULL);
}

void ucs_sock_limit_unacked(ucs_fd_t fd, unsigned limit_ms)
{
    set_option(fd, IPPROTO_TCP, OPTION_MAXRT, (limit_ms + 999) / 1000);
}

bool ucs_sock_is_silent(ucs_fd_t fd UCS_V_UNUSED, unsigned limit_s UCS_V_UNUSED)
{
    return false;
}

/*
 * Winsock counts no unsent bytes, so this knows only of all or nothing: all has arrived once
 * nothing is in flight and nothing can be waiting. Wine has no SIO_TCP_INFO: there, written counts
 * as acknowledged unless the socket is full.
 */
ucs_sock_output_t ucs_sock_output(ucs_fd_t fd, uint64_t written)
{
    WSAPOLLFD poll = {.fd = fd, .events = POLLRDNORM | POLLWRNORM};
    ucs_sock_output_t output = {.is_peer_gone = WSAPoll(&poll, 1, 0) < 0 ||
                                                (poll.revents & (POLLHUP | POLLERR | POLLNVAL))};
    TCP_INFO_v0 info;
    DWORD version = 0, size;

    if (WSAIoctl(fd, SIO_TCP_INFO, &version, sizeof(version), &info, sizeof(info), &size, NULL,
                 NULL) != 0) {
        bool may_hold = output.is_peer_gone || !(poll.revents & POLLWRNORM);
        output.unacked = output.unsent = may_hold ? written : 0;
        return output;
    }
    bool has_left = info.BytesOut >= written && info.SndWnd != 0;
    output.unsent = has_left ? 0 : written;
    output.unacked = has_left && info.BytesInFlight == 0 ? 0 : written;
    output.window = info.SndWnd;
    output.is_peer_gone |= info.State != TCPSTATE_ESTABLISHED;
    output.has_peer_closed = info.State == TCPSTATE_CLOSE_WAIT;
    return output;
}

bool ucs_sock_ignore_input(ucs_fd_t fd UCS_V_UNUSED)
{
    return false;
}

/* Winsock does not tell what it still holds, so only the peer's close shows that all arrived. */
bool ucs_sock_is_sending(ucs_fd_t fd UCS_V_UNUSED, bool is_local UCS_V_UNUSED)
{
    return true;
}

bool ucs_sock_tells_sending(void)
{
    return false;
}

void ucs_sock_reset_on_close(ucs_fd_t fd)
{
    (void)setsockopt(fd, SOL_SOCKET, SO_LINGER, (char *)&(LINGER){1, 0}, sizeof(LINGER));
}

void ucs_sock_shutdown(ucs_fd_t fd, bool both)
{
    (void)shutdown(fd, both ? SD_BOTH : SD_SEND);
}
