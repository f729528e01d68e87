/* Usage: mpirun -np N mpi_test p2p|collectives|all_to_all|one_sided. Prints "ok" if all is right.
 */
#include "check.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    CHECK(argc == 2 && ranks >= 2);
    check_weft_is_loaded();

    if (strcmp(argv[1], "p2p") == 0) {
        test_point_to_point();
    } else if (strcmp(argv[1], "collectives") == 0) {
        test_collectives();
    } else if (strcmp(argv[1], "all_to_all") == 0) {
        test_all_to_all();
    } else {
        CHECK(strcmp(argv[1], "one_sided") == 0);
        test_one_sided();
    }

    MPI_Finalize();
    if (rank == 0) {
        puts("ok");
    }
    return 0;
}
