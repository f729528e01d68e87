/* A job that never ends: rank 1 sends tag 43, and rank 0 waits for tag 42. Each prints its pid. */
#include <mpi.h>

#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    MPI_Request request;
    MPI_Comm other;
    int rank, value = 0, spare;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    printf("rank %d is %d\n", rank, getpid());
    fflush(stdout);
    if (rank == 0) {
        MPI_Irecv(&spare, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, other, &request);
        MPI_Recv(&value, 1, MPI_INT, 1, 42, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Issend(&value, 1, MPI_INT, 0, 43, MPI_COMM_WORLD, &request);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
