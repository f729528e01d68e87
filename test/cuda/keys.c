/*
 * Damaged keys to another process's device memory never lead outside that allocation, and a whole
 * one gives another user no handle.
 */
#include <uct/base/gpu.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

enum {
    SIZE = 100000,
    TRIALS = 3000,
    NOBODY = 65534
};

typedef struct offer {
    uint64_t key[UCT_GPU_KEY_SIZE / sizeof(uint64_t)];
    uint64_t address, length;
} offer_t;

static const uct_gpu_t *gpu;

static void *allocate(void)
{
    uct_device_t *devices;
    void *memory = NULL;

    CHECK(gpu->list_devices(&devices, &(unsigned){0}) == UCS_OK && gpu->use_device(0) == UCS_OK &&
          gpu->mem_alloc(gpu->device_type, SIZE, &memory) == UCS_OK);
    free(devices);
    return memory;
}

static uint64_t damage(uint64_t word)
{
    return rand() % 2 ? word ^ UINT64_C(1) << rand() % 64 : word + rand() % (2 * SIZE) - SIZE;
}

static void try_keys(offer_t good)
{
    void *local = allocate(), *config = calloc(1, gpu->config->size);
    uct_gpu_mapping_t *whole, *mapping;
    uct_gpu_queue_t *queue;
    unsigned opened = 0;

    CHECK(config != NULL && gpu->queue_open(config, &queue) == UCS_OK);
    char *base = gpu->ipc_open(queue, good.key, good.address, SIZE, local, 0, &whole);
    CHECK(base != NULL);
    for (int trial = 0; trial < TRIALS; trial++) {
        offer_t bad = good;
        for (size_t i = 0; i < ucs_static_array_size(bad.key); i++) {
            bad.key[i] = rand() % 8 == 0 ? damage(bad.key[i]) : bad.key[i];
        }
        bad.address = rand() % 2 ? damage(bad.address) : bad.address;
        bad.length = damage(SIZE / 2);
        char *start = gpu->ipc_open(queue, bad.key, bad.address, bad.length, local, 0, &mapping);
        CHECK(start == NULL || (bad.length <= SIZE && (size_t)(start - base) <= SIZE - bad.length));
        opened += start != NULL;
        gpu->ipc_close(queue, mapping);
    }
    CHECK(opened > TRIALS / 10 && opened < TRIALS - TRIALS / 10);
    gpu->ipc_close(queue, whole);
    gpu->queue_close(queue);
    free(config);
}

static void try_as_another_user(offer_t offer)
{
    void *local = allocate(), *config = calloc(1, gpu->config->size);
    long (*count)(const char *) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "softcuda_count");
    uct_gpu_mapping_t *mapping;
    uct_gpu_queue_t *queue;

    if (count == NULL || seteuid(NOBODY) != 0) {
        puts("skip another user: it needs root and the stand-in");
    } else {
        CHECK(config != NULL && gpu->queue_open(config, &queue) == UCS_OK);
        CHECK(gpu->ipc_open(queue, offer.key, offer.address, SIZE, local, 0, &mapping) == NULL);
        CHECK(count("cuIpcOpenMemHandle_v2") == 0);
        gpu->queue_close(queue);
    }
    free(config);
    fflush(stdout);
    _exit(0); /* A leak checker cannot stop a process that has changed its user. */
}

int main(void)
{
    void (*const importers[])(offer_t) = {try_keys, try_as_another_user};
    offer_t offer = {0};
    int sockets[2], status;

    CHECK((gpu = uct_gpu_at(0)) != NULL && socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) == 0);
    for (int i = 0; i < 2; i++) {
        if (fork() == 0) {
            close(sockets[0]);
            CHECK(read(sockets[1], &offer, sizeof(offer)) == sizeof(offer));
            importers[i](offer);
            return 0;
        }
    }
    void *memory = allocate();
    offer.address = (uintptr_t)memory;
    CHECK(!gpu->ipc_pack(memory, SIZE + 1, offer.key) && gpu->ipc_pack(memory, SIZE, offer.key));
    for (int i = 0; i < 2; i++) {
        CHECK(write(sockets[0], &offer, sizeof(offer)) == sizeof(offer));
        CHECK(wait(&status) > 0 && status == 0);
    }
    return 0;
}
