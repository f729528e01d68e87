/* Socket addresses: what is the same on every OS. */
#include <ucs/sys/socket.h>

#include <stdio.h>
#include <string.h>

const char *ucs_sockaddr_str(const struct sockaddr *sock_addr, char *str, size_t max_size)
{
    ucs_sockaddr_t address;
    char ip[INET6_ADDRSTRLEN] = "";

    if (!ucs_sockaddr_import(&address, sock_addr, sizeof(address))) {
        snprintf(str, max_size, "%s", sock_addr == NULL ? "<null>" : "<invalid address family>");
        return str;
    }
    bool is_v4 = address.any.sa_family == AF_INET;
    inet_ntop(address.any.sa_family,
              is_v4 ? (void *)&address.v4.sin_addr : (void *)&address.v6.sin6_addr, ip, sizeof(ip));
    snprintf(str, max_size, "%s:%u", ip, ntohs(is_v4 ? address.v4.sin_port : address.v6.sin6_port));
    return str;
}

size_t ucs_sockaddr_size(const struct sockaddr *address)
{
    switch (address->sa_family) {
    case AF_INET:
        return sizeof(struct sockaddr_in);
    case AF_INET6:
        return sizeof(struct sockaddr_in6);
    default:
        return 0;
    }
}

bool ucs_sockaddr_import(ucs_sockaddr_t *to, const struct sockaddr *from, size_t length)
{
    size_t size = from == NULL || length < sizeof(*from) ? 0 : ucs_sockaddr_size(from);

    memset(to, 0, sizeof(*to));
    if (size == 0 || size > length) {
        return false;
    }
    memcpy(to, from, size);
    return true;
}

bool ucs_sockaddr_same_ip(const ucs_sockaddr_t *a, const ucs_sockaddr_t *b)
{
    if (a->any.sa_family != b->any.sa_family) {
        return false;
    }
    if (a->any.sa_family == AF_INET) {
        return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
    }
    return memcmp(&a->v6.sin6_addr, &b->v6.sin6_addr, sizeof(a->v6.sin6_addr)) == 0;
}

bool ucs_sockaddr_is_loopback(const ucs_sockaddr_t *address)
{
    if (address->any.sa_family == AF_INET) {
        return ntohl(address->v4.sin_addr.s_addr) >> 24 == 127;
    }
    const struct in6_addr *ip = &address->v6.sin6_addr;
    return address->any.sa_family == AF_INET6 &&
           (IN6_IS_ADDR_LOOPBACK(ip) || (IN6_IS_ADDR_V4MAPPED(ip) && ip->s6_addr[12] == 127));
}
