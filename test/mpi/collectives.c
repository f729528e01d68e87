/* MPI's collectives, at sizes for which an MPI chooses different algorithms. */
#include "check.h"

#include <mpi.h>
#include <stdlib.h>

static void move_data(MPI_Comm comm, int size)
{
    int me, members;
    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &members);
    size_t step = size;
    char *out = allocate(step * members), *in = allocate(step * members);

    fill(in, step, me);
    MPI_Bcast(in, size, MPI_BYTE, members - 1, comm);
    CHECK(is_filled(in, step, members - 1));

    fill(out, step, me + 10);
    MPI_Allgather(out, size, MPI_BYTE, in, size, MPI_BYTE, comm);
    for (int i = 0; i < members; i++) {
        CHECK(is_filled(in + i * step, step, i + 10));
        fill(out + i * step, step, me * members + i);
    }

    MPI_Alltoall(out, size, MPI_BYTE, in, size, MPI_BYTE, comm);
    for (int i = 0; i < members; i++) {
        CHECK(is_filled(in + i * step, step, i * members + me));
    }

    MPI_Gather(out, size, MPI_BYTE, in, size, MPI_BYTE, 0, comm);
    MPI_Scatter(in, size, MPI_BYTE, out + (members - 1) * step, size, MPI_BYTE, 0, comm);
    CHECK(is_filled(out + (members - 1) * step, step, me * members));
    free(out);
    free(in);
}

static void reduce(int count)
{
    int *out = allocate(count * sizeof *out), *in = allocate(count * sizeof *in);
    for (int i = 0; i < count; i++) {
        out[i] = i + rank;
    }

    MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < count; i++) {
        CHECK(in[i] == i * ranks + ranks * (ranks - 1) / 2);
    }

    MPI_Scan(out, in, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < count; i++) {
        CHECK(in[i] == i * (rank + 1) + rank * (rank + 1) / 2);
    }

    MPI_Request requests[2];
    MPI_Iallreduce(MPI_IN_PLACE, out, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &requests[0]);
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++) {
        CHECK(out[i] == i + ranks - 1);
    }
    free(out);
    free(in);
}

void test_collectives(void)
{
    static const int sizes[] = {1, 3000, 400003};
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        move_data(MPI_COMM_WORLD, sizes[i]);
        move_data(half, sizes[i]);
        reduce(sizes[i]);
    }
    MPI_Comm_free(&half);
}

void test_all_to_all(void)
{
    move_data(MPI_COMM_WORLD, 8);
    move_data(MPI_COMM_WORLD, 16384);
}
