/* The files by which containers that share /dev/shm reach a listener. */
#ifndef UCS_SYS_LINUX_CHANNEL_FILE_H
#define UCS_SYS_LINUX_CHANNEL_FILE_H

#include <ucs/sys/poller.h>

/* Connects a socket by this user's file of this name, and returns whether it did. */
bool ucs_channel_file_connect(ucs_fd_t fd, uint64_t name);

#endif
