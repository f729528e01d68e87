/*
 * A library to preload, which lets Soft-RoCE reach the stand-in's device memory, as the kernel lets
 * an adapter reach a GPU's. SOFTCUDA_RDMA says how: "dmabuf" or "peermem". The pages are registered
 * under their device addresses, where the CPU still faults.
 */
#include "softcuda/driver.h"

#include <infiniband/verbs.h>

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#undef ibv_reg_mr

/* Where the bytes are, or NULL if they are not device memory that may be registered this way. */
static void *pages_of(const char *way, uint64_t address, size_t length, int fd, uint64_t offset)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    __typeof__(&softcuda_pages) find = driver != NULL ? dlsym(driver, "softcuda_pages") : NULL;
    const char *allowed = getenv("SOFTCUDA_RDMA");

    return find != NULL && allowed != NULL && strcmp(allowed, way) == 0
               ? find(address, length, fd, offset)
               : NULL;
}

static struct ibv_mr *register_pages(struct ibv_pd *pd, void *pages, size_t length, uint64_t iova,
                                     unsigned access)
{
    __typeof__(&ibv_reg_mr_iova2) real =
        dlsym(dlopen("libibverbs.so.1", RTLD_NOW), "ibv_reg_mr_iova2");

    return real(pd, pages, length, iova, access);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned access)
{
    void *pages = pages_of("peermem", (uintptr_t)addr, length, -1, 0);

    return register_pages(pd, pages != NULL ? pages : addr, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
                                 int fd, int access)
{
    void *pages = pages_of("dmabuf", iova, length, fd, offset);

    errno = EOPNOTSUPP;
    return pages != NULL ? register_pages(pd, pages, length, iova, access) : NULL;
}
