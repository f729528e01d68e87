/* Device buffers in an MPI program: a ring, strided data, collectives and a window. Prints "ok". */
#include "softcuda/driver.h"

#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    COUNT = 400000
};

static int host[COUNT];
static int rank, ranks;

static void check(bool holds, const char *what)
{
    if (!holds) {
        printf("rank %d: %s failed\n", rank, what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void copy(void *to, const void *from)
{
    check(cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, sizeof(host), NULL) == 0 &&
              cuStreamSynchronize(NULL) == 0,
          "a copy");
}

/* Element i becomes first + i * step. */
static int *fill(int *device, int first, int step)
{
    for (int i = 0; i < COUNT; i++) {
        host[i] = first + i * step;
    }
    copy(device, host);
    return device;
}

/* The first `count` elements are so, and the rest are zeros. */
static void expect(const int *device, int count, int first, int step, const char *what)
{
    copy(host, device);
    for (int i = 0; i < COUNT; i++) {
        check(host[i] == (i < count ? first + i * step : 0), what);
    }
}

static int *allocate(void)
{
    CUdeviceptr address;

    check(cuMemAlloc_v2(&address, sizeof(host)) == 0, "an allocation");
    return (int *)(uintptr_t)address;
}

int main(int argc, char **argv)
{
    MPI_Datatype strided;
    CUcontext context;
    MPI_Win window;

    if (cuInit(0) != 0 || cuDevicePrimaryCtxRetain(&context, 0) != 0 ||
        cuCtxSetCurrent(context) != 0) {
        return 1;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int next = (rank + 1) % ranks, last = (rank + ranks - 1) % ranks;
    int *out = fill(allocate(), rank + 1, 1), *in = allocate();

    for (int count = 4; count <= COUNT; count *= 10) {
        MPI_Sendrecv(out, count, MPI_INT, next, 0, fill(in, 0, 0), count, MPI_INT, last, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        expect(in, count, last + 1, 1, "the ring");
    }
    MPI_Type_vector(1000, 1, 2, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    MPI_Sendrecv(out, 1, strided, next, 0, fill(in, 0, 0), 1000, MPI_INT, last, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    expect(in, 1000, last + 1, 2, "strided data");
    MPI_Type_free(&strided);

    MPI_Bcast(rank == 0 ? out : in, COUNT, MPI_INT, 0, MPI_COMM_WORLD);
    expect(rank == 0 ? out : in, COUNT, 1, 1, "MPI_Bcast");
    MPI_Allreduce(out, in, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect(in, COUNT, ranks * (ranks + 1) / 2, ranks, "MPI_Allreduce");

    MPI_Win_create(fill(in, 0, 0), sizeof(host), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                   &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, COUNT, MPI_INT, next, 0, COUNT, MPI_INT, window);
    MPI_Win_fence(0, window);
    expect(in, COUNT, last + 1, 1, "MPI_Put");
    MPI_Get(out, COUNT, MPI_INT, last, 0, COUNT, MPI_INT, window);
    MPI_Win_fence(0, window);
    expect(out, COUNT, (last + ranks - 1) % ranks + 1, 1, "MPI_Get");
    MPI_Win_free(&window);

    MPI_Finalize();
    if (rank == 0) {
        puts("ok");
    }
    return 0;
}
