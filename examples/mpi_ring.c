/*
 * An ordinary MPI program, which passes a counter round its ranks and says which libucp it ran on.
 *
 *   mpicc mpi_ring.c -o mpi_ring && weft-run mpirun -np 2 ./mpi_ring
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static void print_library(void)
{
    char line[4200];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps != NULL && fgets(line, sizeof line, maps) != NULL) {
        if (strstr(line, "/libucp.so") != NULL) {
            printf("libucp is %s", strchr(line, '/'));
            break;
        }
    }
    if (maps != NULL) {
        fclose(maps);
    }
}

int main(int argc, char **argv)
{
    int rank, ranks, hops = 0, laps = 1000;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    for (int lap = 0; lap < laps; lap++) {
        hops++;
        MPI_Sendrecv_replace(&hops, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_ANY_SOURCE, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    if (rank == 0) {
        printf("the counter made %d hops between %d ranks\n", hops, ranks);
        print_library();
    }

    MPI_Finalize();
    return hops != laps;
}
