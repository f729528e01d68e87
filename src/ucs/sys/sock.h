/* Socket addresses as text. */
#ifndef UCS_SYS_SOCK_H
#define UCS_SYS_SOCK_H

#include <ucs/type/status.h>

#include <stddef.h>

#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#endif

BEGIN_C_DECLS

/* Room for any result of ucs_sockaddr_str. */
#define UCS_SOCKADDR_STRING_LEN 60

/* Writes "ADDRESS:PORT", or a placeholder for NULL or another family than IP. Returns `str`. */
const char *ucs_sockaddr_str(const struct sockaddr *sock_addr, char *str, size_t max_size);

END_C_DECLS

#endif
