/* Registering a GPU's memory through a dma-buf, which needs no kernel module of the vendor's. */
#include <uct/verbs/verbs.h>

#include <uct/base/gpu.h>

#include <dlfcn.h>

struct ibv_mr *uct_verbs_register_dmabuf(struct ibv_pd *pd, void *address, size_t length,
                                         unsigned flags)
{
    /* It is found by name, since the module also loads with an rdma-core from before version 34. */
    struct ibv_mr *(*reg)(struct ibv_pd *, uint64_t, size_t, uint64_t, int, int) =
        dlsym(RTLD_DEFAULT, "ibv_reg_dmabuf_mr");
    uint64_t offset;

    int fd = reg != NULL ? uct_gpu_dmabuf(address, length, &offset) : -1;
    if (fd < 0) {
        return NULL;
    }
    struct ibv_mr *mr = reg(pd, offset, length, (uintptr_t)address, fd, flags);
    ucs_fd_close(fd);
    return mr;
}
