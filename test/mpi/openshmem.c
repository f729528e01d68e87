/* OpenSHMEM on the symmetric heap and on static data. Prints "ok" if every result is right. */
#include "check.h"

#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIZE = 1 << 20,
    ROUNDS = 10
};

static char static_data[SIZE];
static long static_words[5];

static void put_and_get(char *symmetric, char *local)
{
    static const size_t sizes[] = {1, 8, 1000, 8193, SIZE};
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    for (unsigned i = 0; i < COUNT(sizes); i++) {
        fill(local, sizes[i], rank + i);
        (i % 2 ? shmem_putmem : shmem_putmem_nbi)(symmetric, local, sizes[i], next);
        shmem_barrier_all();
        CHECK(is_filled(symmetric, sizes[i], previous + i));
        memset(local, 0, sizes[i]);
        (i % 2 ? shmem_getmem_nbi : shmem_getmem)(local, symmetric, sizes[i], next);
        shmem_quiet();
        CHECK(is_filled(local, sizes[i], rank + i));
        shmem_barrier_all();
    }
}

/* A fence puts the data before the flag that announces it. */
static void fence_orders_puts(char *symmetric, long *flag, char *local)
{
    fill(local, SIZE, rank + 40);
    shmem_putmem_nbi(symmetric, local, SIZE, (rank + 1) % ranks);
    shmem_fence();
    shmem_long_p(flag, 1, (rank + 1) % ranks);
    shmem_long_wait_until(flag, SHMEM_CMP_EQ, 1);
    CHECK(is_filled(symmetric, SIZE, (rank + ranks - 1) % ranks + 40));
    shmem_barrier_all();
}

static void atomics(long *words)
{
    for (int i = 0; i < ROUNDS; i++) {
        long ticket = shmem_long_atomic_fetch_inc(&words[0], 0);
        shmem_long_atomic_add(&words[1], ticket, 0);
    }
    /* A lock of its own: over TCP, Open MPI 5.0's shmem_set_lock lets two in, on UCX too. */
    while (shmem_long_atomic_compare_swap(&words[4], 0, 1, ranks - 1) != 0) {
        /* Atomics on static data need their target's progress, which a local spin never makes. */
        shmem_long_atomic_fetch(&words[0], (rank + 1) % ranks);
    }
    shmem_long_p(&words[2], shmem_long_g(&words[2], 0) + 1, 0);
    shmem_quiet();
    shmem_long_atomic_set(&words[4], 0, ranks - 1);
    shmem_barrier_all();

    long tickets = (long)ROUNDS * ranks;
    CHECK(shmem_long_atomic_fetch(&words[1], 0) == tickets * (tickets - 1) / 2);
    CHECK(shmem_long_atomic_compare_swap(&words[2], -1, 0, 0) == ranks);
    shmem_barrier_all();
}

int main(void)
{
    shmem_init();
    rank = shmem_my_pe();
    ranks = shmem_n_pes();
    check_weft_is_loaded();

    char *local = allocate(SIZE), *heap_data = shmem_malloc(SIZE);
    long *heap_words = shmem_calloc(5, sizeof(long));
    CHECK(heap_data != NULL && heap_words != NULL);
    shmem_barrier_all();
    put_and_get(heap_data, local);
    put_and_get(static_data, local);
    fence_orders_puts(heap_data, &heap_words[3], local);
    fence_orders_puts(static_data, &static_words[3], local);
    atomics(heap_words);
    atomics(static_words);

    shmem_free(heap_words);
    shmem_free(heap_data);
    free(local);
    shmem_finalize();
    if (rank == 0) {
        puts("ok");
    }
    return 0;
}
