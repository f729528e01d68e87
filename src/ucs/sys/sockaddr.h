/* The system's socket address types: struct sockaddr, its relatives, and socklen_t. */
#ifndef UCS_SYS_SOCKADDR_H
#define UCS_SYS_SOCKADDR_H

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#endif

#endif
