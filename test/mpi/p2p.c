/* Point-to-point MPI: each rank sends to the next one round a ring, and checks what it gets. */
#include "check.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

/*
 * The source for a receive whose message may have arrived. MPICH 5.0 misses a wildcard receive that
 * completes inside the posting call, on UCX too. It runs here on two ranks, so it names the peer.
 */
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION / 100000 == 500
#define ANY_SOURCE previous
#else
#define ANY_SOURCE MPI_ANY_SOURCE
#endif

enum {
    LARGE = (2 << 20) + 3
};

static const int sizes[] = {0, 1, 8, 100, 2049, 8191, 8193, 65537, 300000, LARGE};
static int next, previous;
static char *out, *in;

static int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

static void check_received(const MPI_Status *status, int size, int tag)
{
    CHECK(status->MPI_SOURCE == previous && status->MPI_TAG == tag);
    CHECK(count_of(status, MPI_BYTE) == size && is_filled(in, size, previous + tag));
}

static MPI_Request start_send(int size, int tag)
{
    MPI_Request request;
    fill(out, size, rank + tag);
    MPI_Isend(out, size, MPI_BYTE, next, tag, WORLD, &request);
    return request;
}

static void every_size_expected(void)
{
    for (int i = 0; i < (int)COUNT(sizes); i++) {
        MPI_Request request;
        MPI_Status status;
        MPI_Irecv(in, LARGE, MPI_BYTE, previous, i, WORLD, &request);
        MPI_Barrier(WORLD);
        fill(out, sizes[i], rank + i);
        MPI_Send(out, sizes[i], MPI_BYTE, next, i, WORLD);
        memset(out, 0, sizes[i]);
        MPI_Wait(&request, &status);
        check_received(&status, sizes[i], i);
    }
}

static void every_size_probed(void)
{
    for (int i = 0; i < (int)COUNT(sizes); i++) {
        MPI_Request request = start_send(sizes[i], i);
        MPI_Status status;
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        CHECK(status.MPI_TAG == i && count_of(&status, MPI_BYTE) == sizes[i]);
        MPI_Recv(in, sizes[i], MPI_BYTE, status.MPI_SOURCE, i, WORLD, &status);
        check_received(&status, sizes[i], i);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void matched_probe_takes_the_message(void)
{
    for (int i = 0; i < (int)COUNT(sizes); i += 3) {
        MPI_Request request = start_send(sizes[i], i);
        MPI_Message message;
        MPI_Status status;
        int found;
        MPI_Mprobe(previous, i, WORLD, &message, &status);
        MPI_Iprobe(previous, i, WORLD, &found, MPI_STATUS_IGNORE);
        CHECK(!found);
        MPI_Mrecv(in, LARGE, MPI_BYTE, &message, &status);
        check_received(&status, sizes[i], i);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/* Small messages must not overtake large ones, although they use another protocol. */
static void wildcards_keep_order(void)
{
    enum {
        EACH = 60
    };
    MPI_Request requests[EACH];
    if (rank != 0) {
        fill(out, LARGE, rank);
        for (int i = 0; i < EACH; i++) {
            MPI_Isend(out, sizes[i * 7 % 9], MPI_BYTE, 0, i, WORLD, &requests[i]);
        }
        MPI_Waitall(EACH, requests, MPI_STATUSES_IGNORE);
        return;
    }
    int *seen = allocate(ranks * sizeof *seen);
    for (int i = 0; i < EACH * (ranks - 1); i++) {
        MPI_Status status;
        MPI_Recv(in, LARGE, MPI_BYTE, ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        int size = count_of(&status, MPI_BYTE);
        CHECK(status.MPI_TAG == seen[status.MPI_SOURCE]++);
        CHECK(size == sizes[status.MPI_TAG * 7 % 9] && is_filled(in, size, status.MPI_SOURCE));
    }
    free(seen);
}

static void deep_queue_in_reverse(void)
{
    enum {
        DEPTH = 2000
    };
    static MPI_Request requests[DEPTH];
    static int values[DEPTH];
    for (int i = 0; i < DEPTH; i++) {
        values[i] = i * 3 + rank;
        MPI_Isend(&values[i], 1, MPI_INT, next, i, WORLD, &requests[i]);
    }
    for (int i = DEPTH - 1; i >= 0; i--) {
        int value;
        MPI_Recv(&value, 1, MPI_INT, i % 2 ? previous : ANY_SOURCE, i, WORLD, MPI_STATUS_IGNORE);
        CHECK(value == i * 3 + previous);
    }
    MPI_Waitall(DEPTH, requests, MPI_STATUSES_IGNORE);
}

static void communicators_do_not_mix(void)
{
    MPI_Comm other;
    MPI_Request requests[2];
    int first = 1, second = 2, value;
    MPI_Comm_dup(WORLD, &other);
    MPI_Isend(&first, 1, MPI_INT, next, 0, other, &requests[0]);
    MPI_Isend(&second, 1, MPI_INT, next, 0, WORLD, &requests[1]);
    MPI_Recv(&value, 1, MPI_INT, ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    CHECK(value == second);
    MPI_Recv(&value, 1, MPI_INT, ANY_SOURCE, MPI_ANY_TAG, other, MPI_STATUS_IGNORE);
    CHECK(value == first);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&other);
}

static MPI_Datatype strided(int count, int stride)
{
    MPI_Datatype type;
    MPI_Type_vector(count, 1, stride, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

/* A stride of 1 is contiguous, so all four pairs of packed and plain buffers meet. */
static void exchange_strided(int count, int out_stride, int in_stride)
{
    MPI_Datatype out_type = strided(count, out_stride), in_type = strided(count, in_stride);
    int *from = (int *)out, *to = (int *)in;
    for (int i = 0; i < count * 3; i++) {
        from[i] = i + rank;
        to[i] = -1;
    }
    MPI_Sendrecv(from, 1, out_type, next, 0, to, 1, in_type, previous, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < count * in_stride; i++) {
        CHECK(to[i] == (i % in_stride ? -1 : i / in_stride * out_stride + previous));
    }
    MPI_Type_free(&out_type);
    MPI_Type_free(&in_type);
}

static void derived_datatypes(void)
{
    static const int counts[] = {3, 2500, 150001};
    for (size_t i = 0; i < COUNT(counts) * 4; i++) {
        exchange_strided(counts[i / 4], i & 1 ? 2 : 1, i & 2 ? 3 : 1);
    }
}

/* Thirteen bytes of data in each, so that fragments end inside a field. */
static void structs_with_holes(void)
{
    typedef struct {
        char letter;
        double real;
        int whole;
    } record_t;
    enum {
        RECORDS = 30000
    };
    MPI_Aint offsets[] = {offsetof(record_t, letter), offsetof(record_t, real),
                          offsetof(record_t, whole)};
    MPI_Datatype type;
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, offsets,
                           (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE, MPI_INT}, &type);
    MPI_Type_commit(&type);
    record_t *from = (record_t *)out, *to = (record_t *)in;
    for (int i = 0; i < RECORDS; i++) {
        from[i] = (record_t){.letter = (char)i, .real = i / 4.0, .whole = i + rank};
    }
    MPI_Sendrecv(from, RECORDS, type, next, 0, to, RECORDS, type, previous, 0, WORLD,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < RECORDS; i++) {
        CHECK(to[i].letter == (char)i && to[i].real == i / 4.0 && to[i].whole == i + previous);
    }
    MPI_Type_free(&type);
}

static void cancelled_receive_matches_nothing(void)
{
    MPI_Request request;
    MPI_Status status;
    int untouched = 7, cancelled;
    MPI_Irecv(&untouched, 1, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
    MPI_Barrier(WORLD);

    request = start_send(4, 5);
    MPI_Recv(in, 4, MPI_BYTE, previous, 5, WORLD, &status);
    check_received(&status, 4, 5);
    CHECK(untouched == 7);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void synchronous_send_waits_for_the_match(void)
{
    for (int i = 0; i < (int)COUNT(sizes); i += 3) {
        MPI_Request request;
        MPI_Status status;
        int done;
        fill(out, sizes[i], rank + i);
        MPI_Issend(out, sizes[i], MPI_BYTE, next, i, WORLD, &request);
        MPI_Probe(previous, i, WORLD, &status);
        MPI_Barrier(WORLD);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        CHECK(!done);
        MPI_Barrier(WORLD);
        MPI_Recv(in, LARGE, MPI_BYTE, previous, i, WORLD, &status);
        check_received(&status, sizes[i], i);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void persistent_requests(void)
{
    for (int i = 0; i < (int)COUNT(sizes); i += 3) {
        MPI_Request requests[2];
        MPI_Recv_init(in, sizes[i], MPI_BYTE, previous, 0, WORLD, &requests[0]);
        (i % 2 ? MPI_Ssend_init : MPI_Send_init)(out, sizes[i], MPI_BYTE, next, 0, WORLD,
                                                 &requests[1]);
        for (int round = 0; round < 3; round++) {
            fill(out, sizes[i], rank + round);
            MPI_Startall(2, requests);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            CHECK(is_filled(in, sizes[i], previous + round));
        }
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
}

static void freed_and_buffered_sends_arrive(void)
{
    int room = LARGE + MPI_BSEND_OVERHEAD;
    void *attached = allocate(room);
    MPI_Status status;
    MPI_Buffer_attach(attached, room);
    fill(out, LARGE, rank + 1);
    MPI_Bsend(out, LARGE, MPI_BYTE, next, 1, WORLD);
    MPI_Request request = start_send(LARGE, 2);
    MPI_Request_free(&request);
    for (int tag = 2; tag > 0; tag--) {
        MPI_Recv(in, LARGE, MPI_BYTE, previous, tag, WORLD, &status);
        check_received(&status, LARGE, tag);
    }
    MPI_Buffer_detach(&attached, &room);
    free(attached);
}

static void truncation_is_an_error(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 3; i < (int)COUNT(sizes); i += 3) {
        MPI_Request request, send = start_send(sizes[i], i);
        MPI_Status status;
        int room = sizes[i] / 2, error;
        fill(in + room, room, 99);
        MPI_Irecv(in, room, MPI_BYTE, previous, i, WORLD, &request);
        MPI_Error_class(MPI_Wait(&request, &status), &error);
        CHECK(error == MPI_ERR_TRUNCATE && is_filled(in + room, room, 99));
        CHECK(MPI_Wait(&send, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void to_itself(void)
{
    for (int i = 0; i < (int)COUNT(sizes); i++) {
        fill(out, sizes[i], i);
        MPI_Sendrecv(out, sizes[i], MPI_BYTE, rank, 0, in, LARGE, MPI_BYTE, rank, 0, WORLD,
                     MPI_STATUS_IGNORE);
        CHECK(is_filled(in, sizes[i], i));
    }
}

void test_point_to_point(void)
{
    static void (*const cases[])(void) = {
        every_size_expected,
        every_size_probed,
        matched_probe_takes_the_message,
        wildcards_keep_order,
        deep_queue_in_reverse,
        communicators_do_not_mix,
        derived_datatypes,
        structs_with_holes,
        cancelled_receive_matches_nothing,
        synchronous_send_waits_for_the_match,
        persistent_requests,
        freed_and_buffered_sends_arrive,
        truncation_is_an_error,
        to_itself,
    };
    next = (rank + 1) % ranks;
    previous = (rank + ranks - 1) % ranks;
    out = allocate(LARGE);
    in = allocate(LARGE);
    for (size_t i = 0; i < COUNT(cases); i++) {
        cases[i]();
        MPI_Barrier(WORLD);
    }
    free(out);
    free(in);
}
