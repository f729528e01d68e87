/* An MPI job that swaps 4 MB between every two ranks, and prints "ok" if all of it was right. */
#include <mpi.h>
#include <stdio.h>

enum {
    WORDS = 1000000
};

static int out[WORDS], in[WORDS];

int main(int argc, char **argv)
{
    int rank, size, wrong = 0, all_wrong;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < WORDS; i++) {
        out[i] = i * size + rank;
    }
    for (int distance = 1; distance < size; distance++) {
        int to = (rank + distance) % size, from = (rank + size - distance) % size;
        MPI_Sendrecv(out, WORDS, MPI_INT, to, 0, in, WORDS, MPI_INT, from, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        for (int i = 0; i < WORDS; i++) {
            wrong += in[i] != i * size + from;
        }
    }
    MPI_Allreduce(&wrong, &all_wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0 && all_wrong == 0) {
        puts("ok");
    }
    MPI_Finalize();
    return all_wrong != 0;
}
