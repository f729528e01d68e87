/*
 * Usage: mpiexec -np 4 mpich_races any_source|epochs
 * Two patterns in which a race inside MPICH 5.0 hangs it, unless the library keeps to UCX's pace.
 */
#include "check.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum {
    RANKS = 4,
    ROUNDS = 10,
    SIZE = 16384
};

/* A message is waiting by the time that its receive is posted. */
static void any_source(void)
{
    static char out[SIZE], in[SIZE];
    MPI_Request sends[RANKS];
    MPI_Status status;

    fill(out, SIZE, rank);
    for (int to = 0; to < RANKS; to++) {
        MPI_Isend(out, SIZE, MPI_BYTE, to, 0, MPI_COMM_WORLD, &sends[to]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < RANKS; i++) {
        MPI_Recv(in, SIZE, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        CHECK(is_filled(in, SIZE, status.MPI_SOURCE));
    }
    MPI_Waitall(RANKS, sends, MPI_STATUSES_IGNORE);
}

/* An epoch with the ranks of the other parity, and at once another with those of the same. */
static void epochs(void)
{
    int slots[RANKS] = {-1, -1, -1, -1};
    MPI_Group world, group;
    MPI_Win window;

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Win_create(slots, sizeof(slots), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int epoch = 1; epoch <= 2; epoch++) {
        int targets[2] = {(rank + epoch) % 2, (rank + epoch) % 2 + 2};
        bool starts_first = epoch == 1 && rank % 2 == 0;

        MPI_Group_incl(world, 2, targets, &group);
        if (starts_first) {
            MPI_Win_start(group, 0, window);
        }
        MPI_Win_post(group, 0, window);
        if (!starts_first) {
            MPI_Win_start(group, 0, window);
        }
        for (int i = 0; i < 2; i++) {
            MPI_Put(&rank, 1, MPI_INT, targets[i], rank, 1, MPI_INT, window);
        }
        MPI_Win_complete(window);
        MPI_Win_wait(window);
        MPI_Group_free(&group);
    }
    for (int i = 0; i < RANKS; i++) {
        CHECK(slots[i] == i);
    }
    MPI_Win_free(&window);
    MPI_Group_free(&world);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    CHECK(argc == 2 && ranks == RANKS);
    check_weft_is_loaded();
    for (int round = 0; round < ROUNDS; round++) {
        (strcmp(argv[1], "epochs") == 0 ? epochs : any_source)();
    }
    MPI_Finalize();
    if (rank == 0) {
        puts("ok");
    }
    return 0;
}
