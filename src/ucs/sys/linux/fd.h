/* Making a descriptor that is never one of 0 to 2, and that no forked child keeps open. */
#ifndef UCS_SYS_LINUX_FD_H
#define UCS_SYS_LINUX_FD_H

/*
 * These go around one system call that makes a descriptor and does not block. Between them no fork
 * happens, and any of 0 to 2 that is closed is filled. ucs_fd_create_end takes the call's result,
 * and returns a descriptor that is marked as by ucs_fd_close_on_fork, or -1 with errno set.
 */
void ucs_fd_create_begin(void);
int ucs_fd_create_end(int fd);

#endif
