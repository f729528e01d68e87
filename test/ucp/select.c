/* The choice of a protocol, as a table. */
#include <ucp/rma/rma.h>

#include <stdio.h>

#define KIB ((size_t)1024)
#define GIB (KIB * KIB * KIB)

/* A lane that sends from the user's buffer, and one that only copies. */
static const ucp_figures_t network = {
    .bcopy = 100, .zcopy = 8 * KIB, .rndv = 64 * KIB, .fast_cmpl = 256 * KIB};
static const ucp_figures_t copying = {
    .bcopy = 100, .zcopy = SIZE_MAX, .rndv = SIZE_MAX, .fast_cmpl = SIZE_MAX};

/* What a row leaves out is contiguous host memory on `network`, with the automatic scheme. */
#define ROW(table, proto, ...)                                                                     \
    {                                                                                              \
        __LINE__, ucp_##table##_protos, proto,                                                     \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

enum {
    ADAPTERS = UCP_CAN_RDMA | UCP_PEER_CAN_RDMA
};

static const struct {
    int line;
    const ucp_proto_t *const *table;
    const ucp_proto_t *expected;
    ucp_select_t select;
} rows[] = {
    ROW(send, &ucp_proto_short, .length = 0),
    ROW(send, &ucp_proto_short, .length = 99),
    ROW(send, &ucp_proto_bcopy, .length = 100),
    ROW(send, &ucp_proto_bcopy, .length = 8 * KIB - 1),
    ROW(send, &ucp_proto_zcopy, .length = 8 * KIB),
    ROW(send, &ucp_proto_zcopy, .length = 64 * KIB - 1),
    ROW(send, &ucp_proto_rndv, .length = 64 * KIB),
    ROW(send, &ucp_proto_bcopy, .length = 4 * GIB, .figures = &copying),
    ROW(send, &ucp_proto_rndv, .length = 4 * GIB + 1, .figures = &copying),

    ROW(send, &ucp_proto_bcopy, .length = 8, .datatype = UCP_DATATYPE_IOV),
    ROW(send, &ucp_proto_zcopy, .length = 8 * KIB, .datatype = UCP_DATATYPE_IOV),
    ROW(send, &ucp_proto_bcopy, .length = 8 * KIB, .datatype = UCP_DATATYPE_GENERIC),
    ROW(send, &ucp_proto_rndv, .length = 64 * KIB, .datatype = UCP_DATATYPE_GENERIC),

    ROW(send, &ucp_proto_staged, .length = 8, .memory_type = UCS_MEMORY_TYPE_CUDA),
    ROW(send, &ucp_proto_staged, .length = 8 * KIB, .memory_type = UCS_MEMORY_TYPE_CUDA_MANAGED),
    ROW(send, &ucp_proto_rndv, .length = 64 * KIB, .memory_type = UCS_MEMORY_TYPE_CUDA),

    ROW(send, &ucp_proto_bcopy, .length = 8, .flags = UCP_SEND_SYNC),
    ROW(send, &ucp_proto_bcopy, .length = 8, .flags = UCP_SEND_HAS_HEADER),
    ROW(send, &ucp_proto_rndv, .length = 8, .flags = UCP_SEND_RNDV),
    ROW(send, &ucp_proto_zcopy, .length = GIB, .flags = UCP_SEND_EAGER),
    ROW(send, &ucp_proto_zcopy, .length = 256 * KIB - 1, .flags = UCP_SEND_FAST_CMPL),
    ROW(send, &ucp_proto_rndv, .length = 256 * KIB, .flags = UCP_SEND_FAST_CMPL),

    ROW(send, &ucp_proto_short, .length = 63, .flags = UCP_SEND_NO_CREDIT),
    ROW(send, &ucp_proto_deferred, .length = 64, .flags = UCP_SEND_NO_CREDIT),
    ROW(send, &ucp_proto_deferred, .length = 64 * KIB,
        .flags = UCP_SEND_NO_CREDIT | UCP_SEND_FAST_CMPL),
    ROW(send, &ucp_proto_rndv, .length = 64 * KIB, .flags = UCP_SEND_NO_CREDIT),
    ROW(send, &ucp_proto_rndv, .length = 8, .flags = UCP_SEND_NO_CREDIT | UCP_SEND_SYNC),

    ROW(fetch, &ucp_proto_rndv_segments, .length = KIB),
    ROW(fetch, &ucp_proto_rndv_copy, .length = KIB, .flags = UCP_CAN_COPY | ADAPTERS),
    ROW(fetch, &ucp_proto_rndv_get, .length = KIB, .flags = ADAPTERS),
    ROW(fetch, &ucp_proto_rndv_put, .length = KIB, .flags = UCP_PEER_CAN_RDMA),
    ROW(fetch, &ucp_proto_rndv_put, .length = KIB, .flags = ADAPTERS,
        .scheme = UCP_RNDV_SCHEME_PUT),
    ROW(fetch, &ucp_proto_rndv_segments, .length = KIB, .flags = UCP_CAN_COPY,
        .scheme = UCP_RNDV_SCHEME_AM),
    ROW(fetch, &ucp_proto_rndv_segments, .length = KIB, .flags = UCP_CAN_COPY,
        .datatype = UCP_DATATYPE_IOV),
    ROW(fetch, &ucp_proto_rndv_segments, .length = KIB, .flags = ADAPTERS,
        .datatype = UCP_DATATYPE_GENERIC),

    ROW(fetch, &ucp_proto_rndv_staged, .length = KIB, .memory_type = UCS_MEMORY_TYPE_CUDA),
    ROW(fetch, &ucp_proto_rndv_staged, .length = KIB, .memory_type = UCS_MEMORY_TYPE_CUDA,
        .flags = UCP_CAN_COPY),
    ROW(fetch, &ucp_proto_rndv_get, .length = KIB, .memory_type = UCS_MEMORY_TYPE_CUDA,
        .flags = ADAPTERS),
    ROW(fetch, &ucp_proto_rndv_ipc, .length = KIB, .memory_type = UCS_MEMORY_TYPE_CUDA,
        .flags = UCP_CAN_IPC),
    ROW(fetch, &ucp_proto_rndv_staged, .length = KIB, .memory_type = UCS_MEMORY_TYPE_CUDA,
        .flags = UCP_CAN_IPC, .datatype = UCP_DATATYPE_IOV),
    ROW(fetch, &ucp_proto_rndv_staged, .length = KIB, .memory_type = UCS_MEMORY_TYPE_CUDA,
        .flags = UCP_CAN_IPC, .scheme = UCP_RNDV_SCHEME_AM),

    ROW(rma, &ucp_rma_ipc.row, .length = 8, .flags = UCP_CAN_IPC),
    ROW(rma, &ucp_rma_local.row, .length = 8, .flags = UCP_CAN_LOAD_STORE),
    ROW(rma, &ucp_rma_copy.row, .length = 8, .flags = UCP_CAN_COPY),
    ROW(rma, &ucp_rma_adapter.row, .length = 8, .flags = UCP_CAN_RDMA),
    ROW(rma, &ucp_rma_message.row, .length = 8),
};

static const char *name_of(const ucp_proto_t *proto)
{
    return proto != NULL ? proto->name : "none";
}

int main(void)
{
    size_t failed = 0;

    for (size_t i = 0; i < ucs_static_array_size(rows); i++) {
        ucp_select_t select = rows[i].select;
        select.figures = select.figures != NULL ? select.figures : &network;
        const ucp_proto_t *chosen = ucp_proto_select(rows[i].table, &select);
        if (chosen != rows[i].expected) {
            printf("line %d: %s, and not %s\n", rows[i].line, name_of(chosen),
                   name_of(rows[i].expected));
            failed++;
        }
    }
    printf("%zu passed, %zu failed, 0 skipped\n", ucs_static_array_size(rows) - failed, failed);
    return failed != 0;
}
