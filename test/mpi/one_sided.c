/* One-sided MPI, on windows over the heap, over memory that MPI allocates, and attached later. */
#include "check.h"

#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

enum {
    SIZE = 1 << 20,
    ROUNDS = 10
};

static int next, previous;
static char *local;

static void put_and_get_with_fence(MPI_Win window, char *base)
{
    static const int sizes[] = {1, 8, 1000, 8193, SIZE - 3};
    for (int i = 0; i < (int)COUNT(sizes); i++) {
        fill(local, sizes[i], rank + i);
        MPI_Win_fence(0, window);
        MPI_Put(local, sizes[i], MPI_BYTE, next, 3, sizes[i], MPI_BYTE, window);
        MPI_Win_fence(0, window);
        CHECK(is_filled(base + 3, sizes[i], previous + i));
        memset(local, 0, sizes[i]);
        MPI_Get(local, sizes[i], MPI_BYTE, next, 3, sizes[i], MPI_BYTE, window);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
        CHECK(is_filled(local, sizes[i], rank + i));
    }
}

static void strided_put_with_post_and_start(MPI_Win window, char *base)
{
    enum {
        ITEMS = 50
    };
    MPI_Group world, origin, target;
    MPI_Datatype every_other;
    int values[ITEMS];
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &previous, &origin);
    MPI_Group_incl(world, 1, &next, &target);
    MPI_Type_vector(ITEMS, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    for (int i = 0; i < ITEMS; i++) {
        values[i] = i + rank + 1;
    }

    MPI_Win_post(origin, 0, window);
    MPI_Win_start(target, 0, window);
    MPI_Put(values, ITEMS, MPI_INT, next, 0, 1, every_other, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    for (int i = 0; i < 2 * ITEMS; i++) {
        CHECK(((int *)base)[i] == (i % 2 ? 0 : i / 2 + previous + 1));
    }
    MPI_Type_free(&every_other);
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
    MPI_Group_free(&world);
}

/* A read, then a write, with no atomic: only the lock keeps the count right. */
static void exclusive_lock_guards_a_counter(MPI_Win window, char *base)
{
    for (int i = 0; i < ROUNDS; i++) {
        int value;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_flush(0, window);
        value++;
        MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_unlock(0, window);
    }
    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
    CHECK(rank != 0 || *(int *)base == ROUNDS * ranks);
    MPI_Win_unlock(rank, window);
}

static void atomics(MPI_Win window, char *base)
{
    int64_t one = 1, zero = 0, mine = rank + 1, old, sums[2] = {0};
    double halves[100];
    for (size_t i = 0; i < COUNT(halves); i++) {
        halves[i] = 0.5;
    }
    MPI_Win_lock_all(0, window);
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Fetch_and_op(&one, &old, MPI_INT64_T, 0, 0, MPI_SUM, window);
        MPI_Win_flush(0, window);
        sums[0] += old;
    }
    MPI_Compare_and_swap(&mine, &zero, &old, MPI_INT64_T, 0, 8, window);
    MPI_Accumulate(halves, COUNT(halves), MPI_DOUBLE, 0, 16, COUNT(halves), MPI_DOUBLE, MPI_SUM,
                   window);
    MPI_Win_flush_all(window);
    sums[1] = old == 0;

    /* Every ticket was drawn once, and one rank won the swap. */
    int64_t tickets = (int64_t)ROUNDS * ranks;
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_INT64_T, MPI_SUM, WORLD);
    CHECK(sums[0] == tickets * (tickets - 1) / 2 && sums[1] == 1);
    MPI_Win_sync(window);
    for (size_t i = 0; rank == 0 && i < COUNT(halves); i++) {
        CHECK(((double *)base)[2 + i] == 0.5 * ranks);
    }
    MPI_Win_unlock_all(window);
}

static void put_and_get_by_request(MPI_Win window, char *base)
{
    MPI_Request request;
    fill(local, SIZE, rank);
    MPI_Win_lock_all(0, window);
    MPI_Rput(local, SIZE, MPI_BYTE, next, 0, SIZE, MPI_BYTE, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    memset(local, 0, SIZE);
    MPI_Win_flush(next, window);
    MPI_Rget(local, SIZE, MPI_BYTE, next, 0, SIZE, MPI_BYTE, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(is_filled(local, SIZE, rank));
    MPI_Barrier(WORLD);
    MPI_Win_sync(window);
    CHECK(is_filled(base, SIZE, previous));
    MPI_Win_unlock_all(window);
}

static void run_cases(MPI_Win window, char *base)
{
    static void (*const cases[])(MPI_Win, char *) = {
        put_and_get_with_fence, strided_put_with_post_and_start, exclusive_lock_guards_a_counter,
        atomics, put_and_get_by_request};
    for (size_t i = 0; i < COUNT(cases); i++) {
        memset(base, 0, SIZE);
        MPI_Barrier(WORLD);
        cases[i](window, base);
        MPI_Barrier(WORLD);
    }
    MPI_Win_free(&window);
}

static void dynamic_window(char *heap)
{
    MPI_Win window;
    MPI_Aint mine, theirs;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
    MPI_Win_attach(window, heap, SIZE);
    MPI_Get_address(heap, &mine);
    MPI_Sendrecv(&mine, 1, MPI_AINT, previous, 0, &theirs, 1, MPI_AINT, next, 0, WORLD,
                 MPI_STATUS_IGNORE);
    fill(local, SIZE, rank + 50);
    MPI_Win_fence(0, window);
    MPI_Put(local, SIZE, MPI_BYTE, next, theirs, SIZE, MPI_BYTE, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    CHECK(is_filled(heap, SIZE, previous + 50));
    MPI_Win_detach(window, heap);
    MPI_Win_free(&window);
}

void test_one_sided(void)
{
    MPI_Win window;
    char *heap = allocate(SIZE), *allocated;
    next = (rank + 1) % ranks;
    previous = (rank + ranks - 1) % ranks;
    local = allocate(SIZE);

    MPI_Win_create(heap, SIZE, 1, MPI_INFO_NULL, WORLD, &window);
    run_cases(window, heap);
    MPI_Win_allocate(SIZE, 1, MPI_INFO_NULL, WORLD, &allocated, &window);
    run_cases(window, allocated);
    dynamic_window(heap);

    /* A window may be empty. */
    MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_free(&window);
    free(local);
    free(heap);
}
