/* What the poller needs of ucs_poller_postpone's list. */
#ifndef UCS_SYS_LINUX_POSTPONE_H
#define UCS_SYS_LINUX_POSTPONE_H

#include <ucs/sys/poller.h>

/* Forgets a member, if it is postponed. */
void ucs_postpone_cancel(ucs_fd_t poller, ucs_fd_t fd);

#endif
