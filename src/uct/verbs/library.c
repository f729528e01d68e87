/* Keeps rdma-core from taking descriptors 0 to 2, and from leaving a lock held in a forked child.
 */
#include <uct/verbs/verbs.h>

#include <ucs/sys/thread.h>

#include <errno.h>
#include <fcntl.h>

static ucs_mutex_t lock;
UCS_FORK_GUARD(lock, NULL)

void uct_verbs_library_lock(void)
{
    ucs_mutex_lock(&lock);
}

void uct_verbs_library_unlock(void)
{
    int error = errno;

    ucs_mutex_unlock(&lock);
    errno = error;
}

bool uct_verbs_adopt_channel(int *fd)
{
    *fd = ucs_fd_avoid_stdio(*fd);
    return *fd >= 0 && fcntl(*fd, F_SETFL, fcntl(*fd, F_GETFL) | O_NONBLOCK) == 0;
}

bool uct_verbs_adopt_context(struct ibv_context *context)
{
    context->cmd_fd = ucs_fd_avoid_stdio(context->cmd_fd);
    context->async_fd = ucs_fd_avoid_stdio(context->async_fd);
    return context->cmd_fd >= 0 && context->async_fd >= 0;
}
