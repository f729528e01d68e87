/* Allocations, what the driver knows of a pointer, and sharing with processes and adapters. */
#include "softcuda.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum {
    DEVICE,
    POOLED, /* It has no context, and cannot be shared. */
    MANAGED,
    IMPORTED,
    REGISTERED
} kind_t;

typedef struct block {
    struct block *next;
    kind_t kind;
    CUdeviceptr address;
    size_t length;
    char *bytes; /* For device memory, a second mapping of `fd`. */
    int fd;
    uint64_t id, inode;
    CUcontext context;
    int exporter; /* The process that an imported one came from. */
    unsigned opens;
    bool sync_memops;
    CUdeviceptr dmabuf_start; /* Of the range that was last exported so. */
} block_t;

typedef union handle {
    char bytes[64];
    struct {
        int pid, fd;
        uint64_t inode, length;
    };
} handle_t;

static block_t *blocks;
static uint64_t last_id;
static CUdeviceptr last_freed;

static void *pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

static uint64_t inode_of(int fd)
{
    struct stat info;
    return fstat(fd, &info) == 0 ? info.st_ino : 0;
}

static block_t *find(CUdeviceptr address)
{
    block_t *block = blocks;

    while (block != NULL && address - block->address >= block->length) {
        block = block->next;
    }
    return block;
}

place_t resolve(CUdeviceptr address, size_t length, char **bytes_p)
{
    const block_t *block = find(address);

    *bytes_p = block != NULL ? block->bytes + (address - block->address) : pointer(address);
    if (block == NULL) {
        return PAGEABLE;
    }
    if (length > block->address + block->length - address) {
        return OUT_OF_RANGE;
    }
    return block->kind == REGISTERED ? PINNED : ON_DEVICE;
}

static block_t *add(kind_t kind, void *address, size_t length)
{
    block_t *block = malloc(sizeof(*block));

    require(block != NULL, "out of memory");
    *block = (block_t){.next = blocks,
                       .kind = kind,
                       .address = (uintptr_t)address,
                       .length = length,
                       .bytes = address,
                       .fd = -1,
                       .id = ++last_id,
                       .context = current()};
    return blocks = block;
}

/* Takes over `fd`, unless it is -1. */
static block_t *map(kind_t kind, size_t length, int fd)
{
    void *address = mmap(pointer(last_freed), length, fd < 0 ? PROT_READ | PROT_WRITE : PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    block_t *block = add(kind, address, length);

    if (fd >= 0) {
        block->bytes = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        block->fd = fd;
        block->inode = inode_of(fd);
    }
    require(address != MAP_FAILED && block->bytes != MAP_FAILED, "out of address space");
    return block;
}

static void drop(block_t *block)
{
    block_t **at = &blocks;

    require(!is_busy(block->address, block->length), "memory was let go of in mid-copy");
    while (*at != block) {
        at = &(*at)->next;
    }
    *at = block->next;
    add_count("pinned bytes", block->kind == REGISTERED ? -(long)block->length : 0);
    add_count("open handles", -(block->kind == IMPORTED));
    if (block->kind != REGISTERED) {
        munmap(pointer(last_freed = block->address), block->length);
    }
    if (block->fd >= 0) {
        munmap(block->bytes, block->length);
        close(block->fd);
    }
    free(block);
}

void free_memory_of(CUcontext context)
{
    for (block_t *block = blocks, *next; block != NULL; block = next) {
        next = block->next;
        if (block->context == context) {
            drop(block);
        }
    }
}

static int allocate(const char *name, kind_t kind, CUdeviceptr *address_p, size_t length)
{
    int error = enter(name, NEEDS_CONTEXT);

    if (error != 0 || length == 0) {
        return leave(error != 0 ? error : CUDA_INVALID_VALUE);
    }
    int fd = kind != MANAGED ? memfd_create("softcuda", MFD_CLOEXEC) : -1;
    require(kind == MANAGED || ftruncate(fd, length) == 0, "out of descriptors");
    *address_p = map(kind, length, fd)->address;
    return leave(0);
}

int cuMemAlloc_v2(CUdeviceptr *address_p, size_t length)
{
    return allocate(__func__, DEVICE, address_p, length);
}

int cuMemAllocManaged(CUdeviceptr *address_p, size_t length, unsigned flags)
{
    return flags == 1 || flags == 2 ? allocate(__func__, MANAGED, address_p, length)
                                    : CUDA_INVALID_VALUE;
}

int cuMemAllocAsync(CUdeviceptr *address_p, size_t length, CUstream stream)
{
    (void)stream;
    return allocate(__func__, POOLED, address_p, length);
}

/* Ends one reference to the block that starts at an address, if it is of one of these kinds. */
static int release(int error, CUdeviceptr address, kind_t first, kind_t last, int refusal)
{
    block_t *block = find(address);

    if (error != 0 || block == NULL || block->address != address || block->kind < first ||
        block->kind > last) {
        return leave(error != 0 ? error : refusal);
    }
    if (block->opens-- <= 1) {
        drop(block);
    }
    return leave(0);
}

int cuMemFree_v2(CUdeviceptr address)
{
    return release(enter(__func__, NEEDS_INIT), address, DEVICE, MANAGED, CUDA_INVALID_VALUE);
}

EXPORT int cuMemHostRegister_v2(void *address, size_t length, unsigned flags)
{
    int error = enter(__func__, NEEDS_CONTEXT);

    if (error != 0 || length == 0 || flags > 0xf) {
        return leave(error != 0 ? error : CUDA_INVALID_VALUE);
    }
    if (find((uintptr_t)address) != NULL || find((uintptr_t)address + length - 1) != NULL) {
        return leave(CUDA_ALREADY_REGISTERED);
    }
    add(REGISTERED, address, length);
    add_count("pinned bytes", length);
    return leave(0);
}

EXPORT int cuMemHostUnregister(void *address)
{
    return release(enter(__func__, NEEDS_CONTEXT), (uintptr_t)address, REGISTERED, REGISTERED,
                   CUDA_NOT_REGISTERED);
}

enum {
    ATTRIBUTE_CONTEXT = 1,
    ATTRIBUTE_TYPE = 2,
    ATTRIBUTE_SYNC_MEMOPS = 6,
    ATTRIBUTE_ID = 7,
    ATTRIBUTE_MANAGED = 8,
    ATTRIBUTE_ORDINAL = 9,
    ATTRIBUTE_SHAREABLE = 10,
    ATTRIBUTE_START = 11,
    ATTRIBUTE_SIZE = 12,
    ATTRIBUTE_POOL = 17,
    ATTRIBUTE_HANDLE_TYPES = 14
};

/* All zeros for a pointer that is not known, but for its ordinal. */
static int describe(const block_t *block, int attribute, void *value)
{
    block_t known = block != NULL ? *block : (block_t){.kind = POOLED};

    switch (attribute) {
    case ATTRIBUTE_CONTEXT:
        *(CUcontext *)value = known.kind != POOLED ? known.context : NULL;
        return 0;
    case ATTRIBUTE_TYPE:
        *(unsigned *)value = block == NULL ? 0 : known.kind == REGISTERED ? 1 : 2;
        return 0;
    case ATTRIBUTE_ORDINAL:
        *(int *)value = block != NULL ? known.context->device : -2;
        return 0;
    case ATTRIBUTE_SYNC_MEMOPS:
        *(unsigned *)value = known.sync_memops;
        return 0;
    case ATTRIBUTE_MANAGED:
    case ATTRIBUTE_SHAREABLE:
        *(unsigned *)value = known.kind == (attribute == ATTRIBUTE_MANAGED ? MANAGED : DEVICE);
        return 0;
    case ATTRIBUTE_ID:
        *(uint64_t *)value = known.id;
        return 0;
    case ATTRIBUTE_START:
    case ATTRIBUTE_SIZE:
        *(uint64_t *)value = attribute == ATTRIBUTE_START ? known.address : known.length;
        return 0;
    case ATTRIBUTE_POOL:
    case ATTRIBUTE_HANDLE_TYPES:
        *(uint64_t *)value = 0;
        return 0;
    default:
        return CUDA_INVALID_VALUE;
    }
}

EXPORT int cuPointerGetAttributes(unsigned count, const int *attributes, void **values,
                                  CUdeviceptr address)
{
    int error = enter(__func__, NEEDS_INIT);

    for (unsigned i = 0; i < count && error == 0; i++) {
        error = describe(find(address), attributes[i], values[i]);
    }
    return leave(error);
}

static int enter_block(const char *name, needs_t needs, CUdeviceptr address, block_t **block_p)
{
    int error = enter(name, needs);

    *block_p = find(address);
    return error == 0 && *block_p == NULL ? CUDA_INVALID_VALUE : error;
}

EXPORT int cuPointerGetAttribute(void *value, int attribute, CUdeviceptr address)
{
    block_t *block;
    int error = enter_block(__func__, NEEDS_INIT, address, &block);

    return leave(error != 0 ? error : describe(block, attribute, value));
}

EXPORT int cuPointerSetAttribute(const void *value, int attribute, CUdeviceptr address)
{
    block_t *block;
    int error = enter_block(__func__, NEEDS_INIT, address, &block);

    if (error != 0 || attribute != ATTRIBUTE_SYNC_MEMOPS) {
        return leave(error != 0 ? error : CUDA_INVALID_VALUE);
    }
    block->sync_memops = *(const unsigned *)value != 0;
    return leave(0);
}

EXPORT int cuMemGetAddressRange_v2(CUdeviceptr *start_p, size_t *length_p, CUdeviceptr address)
{
    block_t *block;
    int error = enter_block(__func__, NEEDS_CONTEXT, address, &block);

    if (error == 0 && start_p != NULL) {
        *start_p = block->address;
    }
    if (error == 0 && length_p != NULL) {
        *length_p = block->length;
    }
    return leave(error == CUDA_INVALID_VALUE ? CUDA_NOT_FOUND : error);
}

/* Only the preferred location of managed memory is asked for, and there is none. */
EXPORT int cuMemRangeGetAttribute(void *value, size_t size, int attribute, CUdeviceptr address,
                                  size_t length)
{
    block_t *block;
    int error = enter_block(__func__, NEEDS_INIT, address, &block);

    if (error != 0 || block->kind != MANAGED || attribute != 2 || size != sizeof(int) || !length) {
        return leave(error != 0 ? error : CUDA_INVALID_VALUE);
    }
    *(int *)value = -2;
    return leave(0);
}

EXPORT int cuIpcGetMemHandle(handle_t *handle, CUdeviceptr address)
{
    block_t *block;
    int error = enter_block(__func__, NEEDS_CONTEXT, address, &block);

    if (error != 0 || block->kind != DEVICE) {
        return leave(error != 0 ? error : CUDA_INVALID_VALUE);
    }
    memset(handle, 0, sizeof(*handle));
    handle->pid = getpid();
    handle->fd = block->fd;
    handle->inode = block->inode;
    handle->length = block->length;
    return leave(0);
}

EXPORT int cuIpcOpenMemHandle_v2(CUdeviceptr *address_p, handle_t handle, unsigned flags)
{
    int error = enter(__func__, NEEDS_CONTEXT);
    char path[64];

    if (error != 0 || flags != 1 || handle.pid == getpid()) {
        return leave(error != 0 ? error : flags != 1 ? CUDA_INVALID_VALUE : CUDA_INVALID_CONTEXT);
    }
    for (block_t *block = blocks; block != NULL; block = block->next) {
        if (block->kind == IMPORTED && block->inode == handle.inode &&
            block->exporter == handle.pid && block->context == current()) {
            block->opens++;
            *address_p = block->address;
            return leave(0);
        }
    }
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", handle.pid, handle.fd);
    struct stat info;
    int fd =
        stat(path, &info) == 0 && info.st_ino == handle.inode ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0) {
        return leave(CUDA_INVALID_HANDLE);
    }
    block_t *block = map(IMPORTED, handle.length, fd);
    block->exporter = handle.pid;
    block->opens = 1;
    add_count("open handles", 1);
    *address_p = block->address;
    return leave(0);
}

EXPORT int cuIpcCloseMemHandle(CUdeviceptr address)
{
    pthread_mutex_lock(&lock);
    if (take_fault("slow close") != 0) {
        add_count("blocked closes", 1);
        while (is_held()) {
            pthread_mutex_unlock(&lock);
            usleep(1000);
            pthread_mutex_lock(&lock);
        }
    }
    pthread_mutex_unlock(&lock);
    return release(enter(__func__, NEEDS_CONTEXT), address, IMPORTED, IMPORTED, CUDA_INVALID_VALUE);
}

EXPORT int cuMemGetHandleForAddressRange(int *fd_p, CUdeviceptr address, size_t length, int type,
                                         unsigned long long flags)
{
    size_t page = getpagesize();
    block_t *block;
    int error = enter_block(__func__, NEEDS_CONTEXT, address, &block);

    require(error != 0 || block->kind != MANAGED, "a dma-buf of managed memory was asked for");
    if (error != 0 || block->kind > POOLED || type != 1 || flags != 0 ||
        (address | length) % page != 0 ||
        address + length >= block->address + block->length + page) {
        return leave(error != 0 ? error : CUDA_INVALID_VALUE);
    }
    block->dmabuf_start = address;
    *fd_p = fcntl(block->fd, F_DUPFD_CLOEXEC, 0);
    return leave(0);
}

void *softcuda_pages(CUdeviceptr address, size_t length, int fd, uint64_t offset)
{
    char *bytes;

    pthread_mutex_lock(&lock);
    const block_t *block = find(address);
    bool found =
        resolve(address, length, &bytes) == ON_DEVICE && block->kind <= POOLED &&
        (fd < 0 || (inode_of(fd) == block->inode && block->dmabuf_start + offset == address));
    require(!found || block->kind == POOLED || block->sync_memops,
            "an adapter was given memory that lacks SYNC_MEMOPS");
    pthread_mutex_unlock(&lock);
    return found ? bytes : NULL;
}
