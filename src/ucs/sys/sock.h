/* Socket addresses as text. */
#ifndef UCS_SYS_SOCK_H
#define UCS_SYS_SOCK_H

#include <ucs/sys/sockaddr.h>
#include <ucs/type/status.h>

#include <stddef.h>

BEGIN_C_DECLS

/* Room for any result of ucs_sockaddr_str. */
#define UCS_SOCKADDR_STRING_LEN 60

/* Writes "ADDRESS:PORT", or a placeholder for NULL or another family than IP. Returns `str`. */
const char *ucs_sockaddr_str(const struct sockaddr *sock_addr, char *str, size_t max_size);

END_C_DECLS

#endif
