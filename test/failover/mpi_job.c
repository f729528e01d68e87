/*
 * An MPI program that knows nothing of failover. Two ranks swap checked messages, put, get and add
 * to each other's counters, until a file called "stop" exists. Rank 0 keeps its count in "steps".
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    WORDS = 1 << 17
};

static uint64_t out[WORDS], in[WORDS], window[1 + WORDS];

static void check(int holds, const char *what, uint64_t step)
{
    if (!holds) {
        printf("wrong %s in step %llu\n", what, (unsigned long long)step);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static uint64_t word(uint64_t step, int rank, int index)
{
    return (step * 2 + rank) * 0x9e3779b97f4a7c15u + index;
}

static void expect(const uint64_t *words, int count, int rank, const char *what, uint64_t step)
{
    for (int i = 0; i < count; i++) {
        check(words[i] == word(step, rank, i), what, step);
    }
}

static void take_step(uint64_t step, int rank, MPI_Win win)
{
    const uint64_t one = 1;
    int count = 1 + (int)(word(step, 0, 0) >> 40) % (WORDS >> step % 17), other = !rank;
    uint64_t before;

    for (int i = 0; i < count; i++) {
        out[i] = word(step, rank, i);
    }
    MPI_Sendrecv(out, count, MPI_UINT64_T, other, 0, in, count, MPI_UINT64_T, other, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect(in, count, other, "message", step);

    MPI_Put(out, count, MPI_UINT64_T, other, 1, count, MPI_UINT64_T, win);
    MPI_Fetch_and_op(&one, &before, MPI_UINT64_T, other, 0, MPI_SUM, win);
    MPI_Win_flush(other, win);
    check(before == step, "counter", step);
    MPI_Get(in, count, MPI_UINT64_T, other, 1, count, MPI_UINT64_T, win);
    MPI_Win_flush(other, win);
    expect(in, count, rank, "put or get", step);
}

int main(int argc, char **argv)
{
    uint64_t steps = 0;
    MPI_Win win;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_create(window, sizeof(window), sizeof(*window), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_lock_all(0, win);

    FILE *count = rank == 0 ? fopen("steps", "w") : NULL;
    for (int goes_on = 1; goes_on; MPI_Bcast(&goes_on, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
        take_step(steps++, rank, win);
        goes_on = access("stop", F_OK) != 0;
        if (count != NULL) {
            rewind(count);
            fprintf(count, "%llu\n", (unsigned long long)steps);
            fflush(count);
        }
    }
    MPI_Win_unlock_all(win);
    MPI_Barrier(MPI_COMM_WORLD);
    check(window[0] == steps, "final counter", steps);
    MPI_Win_free(&win);
    if (count != NULL) {
        fclose(count);
        puts("ok");
    }
    MPI_Finalize();
    return 0;
}
