/*
 * The binary interface of a NetworkDirect provider, version 2, for C. Methods and fields have the
 * names in Microsoft's documentation, and each table is in slot order.
 */
#ifndef UCT_ND_NDSPI_H
#define UCT_ND_NDSPI_H

#include <winsock2.h>
#include <ws2tcpip.h>

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

/* Statuses are NTSTATUS numbers. ND_TIMEOUT and ND_PENDING pass SUCCEEDED(), so never use that. */
#define ND_SUCCESS                    ((HRESULT)0x00000000)
#define ND_TIMEOUT                    ((HRESULT)0x00000102)
#define ND_PENDING                    ((HRESULT)0x00000103)
#define ND_BUFFER_OVERFLOW            ((HRESULT)0x80000005)
#define ND_DEVICE_BUSY                ((HRESULT)0x80000011)
#define ND_NO_MORE_ENTRIES            ((HRESULT)0x8000001A)
#define ND_UNSUCCESSFUL               ((HRESULT)0xC0000001)
#define ND_ACCESS_VIOLATION           ((HRESULT)0xC0000005)
#define ND_INVALID_HANDLE             ((HRESULT)0xC0000008)
#define ND_INVALID_PARAMETER          ((HRESULT)0xC000000D)
#define ND_INVALID_DEVICE_REQUEST     ((HRESULT)0xC0000010)
#define ND_NO_MEMORY                  ((HRESULT)0xC0000017)
#define ND_INVALID_PARAMETER_MIX      ((HRESULT)0xC0000030)
#define ND_DATA_OVERRUN               ((HRESULT)0xC000003C)
#define ND_SHARING_VIOLATION          ((HRESULT)0xC0000043)
#define ND_INSUFFICIENT_RESOURCES     ((HRESULT)0xC000009A)
#define ND_DEVICE_NOT_READY           ((HRESULT)0xC00000A3)
#define ND_IO_TIMEOUT                 ((HRESULT)0xC00000B5)
#define ND_NOT_SUPPORTED              ((HRESULT)0xC00000BB)
#define ND_BAD_NETWORK_NAME           ((HRESULT)0xC00000CC)
#define ND_INTERNAL_ERROR             ((HRESULT)0xC00000E5)
#define ND_INVALID_PARAMETER_N(n)     ((HRESULT)(0xC00000EE + (n))) /* From 1 to 10. */
#define ND_CANCELED                   ((HRESULT)0xC0000120)
#define ND_REMOTE_ERROR               ((HRESULT)0xC000013D)
#define ND_INVALID_ADDRESS            ((HRESULT)0xC0000141)
#define ND_INVALID_DEVICE_STATE       ((HRESULT)0xC0000184)
#define ND_INVALID_BUFFER_SIZE        ((HRESULT)0xC0000206)
#define ND_TOO_MANY_ADDRESSES         ((HRESULT)0xC0000209)
#define ND_ADDRESS_ALREADY_EXISTS     ((HRESULT)0xC000020A)
#define ND_CONNECTION_DISCONNECTED    ((HRESULT)0xC000020C)
#define ND_CONNECTION_REFUSED         ((HRESULT)0xC0000236)
#define ND_ADDRESS_ALREADY_ASSOCIATED ((HRESULT)0xC0000238)
#define ND_CONNECTION_INVALID         ((HRESULT)0xC000023A)
#define ND_CONNECTION_ACTIVE          ((HRESULT)0xC000023B)
#define ND_NETWORK_UNREACHABLE        ((HRESULT)0xC000023C)
#define ND_HOST_UNREACHABLE           ((HRESULT)0xC000023D)
#define ND_CONNECTION_ABORTED         ((HRESULT)0xC0000241)
#define ND_DEVICE_REMOVED             ((HRESULT)0xC00002B6)

enum {
    ND_VERSION_1 = 0x1,
    ND_VERSION_2 = 0x20000,

    ND_ADAPTER_FLAG_IN_ORDER_DMA_SUPPORTED = 0x1,
    ND_ADAPTER_FLAG_LOOPBACK_CONNECTIONS_SUPPORTED = 0x10000,

    ND_CQ_NOTIFY_ERRORS = 0,
    ND_CQ_NOTIFY_ANY = 1,
    ND_CQ_NOTIFY_SOLICITED = 2,

    ND_MR_FLAG_ALLOW_LOCAL_WRITE = 0x1,
    ND_MR_FLAG_ALLOW_REMOTE_READ = 0x2,
    ND_MR_FLAG_ALLOW_REMOTE_WRITE = 0x5, /* Includes local write. */
    ND_MR_FLAG_RDMA_READ_SINK = 0x8,

    ND_OP_FLAG_SILENT_SUCCESS = 0x1,
    ND_OP_FLAG_READ_FENCE = 0x2,
    ND_OP_FLAG_SEND_AND_SOLICIT_EVENT = 0x4,
    ND_OP_FLAG_ALLOW_READ = 0x8,
    ND_OP_FLAG_ALLOW_WRITE = 0x10,
    ND_OP_FLAG_INLINE = 0x20
};

typedef enum nd_request_type {
    ND_REQUEST_RECEIVE,
    ND_REQUEST_SEND,
    ND_REQUEST_BIND,
    ND_REQUEST_INVALIDATE,
    ND_REQUEST_READ,
    ND_REQUEST_WRITE
} nd_request_type_t;

typedef struct nd_adapter_info {
    ULONG InfoVersion;
    UINT16 VendorId;
    UINT16 DeviceId;
    UINT64 AdapterId;
    SIZE_T MaxRegistrationSize;
    SIZE_T MaxWindowSize;
    ULONG MaxInitiatorSge;
    ULONG MaxReceiveSge;
    ULONG MaxReadSge;
    ULONG MaxTransferLength;
    ULONG MaxInlineDataSize;
    ULONG MaxInboundReadLimit;
    ULONG MaxOutboundReadLimit;
    ULONG MaxReceiveQueueDepth;
    ULONG MaxInitiatorQueueDepth;
    ULONG MaxSharedReceiveQueueDepth;
    ULONG MaxCompletionQueueDepth;
    ULONG InlineRequestThreshold;
    ULONG LargeRequestThreshold;
    ULONG MaxCallerData;
    ULONG MaxCalleeData;
    ULONG AdapterFlags;
} nd_adapter_info_t;

typedef struct nd_sge {
    void *Buffer;
    ULONG BufferLength;
    UINT32 MemoryRegionToken;
} nd_sge_t;

typedef struct nd_result {
    HRESULT Status;
    ULONG BytesTransferred; /* Of a Receive only. */
    void *QueuePairContext;
    void *RequestContext;
    nd_request_type_t RequestType;
} nd_result_t;

static_assert(sizeof(nd_adapter_info_t) == 96, "ND2_ADAPTER_INFO");
static_assert(sizeof(nd_sge_t) == 16, "ND2_SGE");
static_assert(sizeof(nd_result_t) == 32, "ND2_RESULT");

/* The start of every table. */
typedef struct nd_unknown_ops {
    HRESULT(WINAPI *QueryInterface)(void *self, const GUID *iid, void **out);
    ULONG(WINAPI *AddRef)(void *self);
    ULONG(WINAPI *Release)(void *self);
} nd_unknown_ops_t;

/* The start of the table of every object that takes overlapped requests. */
typedef struct nd_overlapped_ops {
    nd_unknown_ops_t unknown;
    HRESULT(WINAPI *CancelOverlappedRequests)(void *self);
    HRESULT(WINAPI *GetOverlappedResult)(void *self, OVERLAPPED *ov, BOOL wait);
} nd_overlapped_ops_t;

/* An object is a pointer to its table, followed by what only the provider knows. */
#define ND_OBJECT(name)                                                                            \
    typedef struct name {                                                                          \
        const struct name##_ops *ops;                                                              \
    } name##_t

ND_OBJECT(nd_unknown);
ND_OBJECT(nd_overlapped);
ND_OBJECT(nd_provider);
ND_OBJECT(nd_adapter);
ND_OBJECT(nd_cq);
ND_OBJECT(nd_mr);
ND_OBJECT(nd_mw);
ND_OBJECT(nd_qp);
ND_OBJECT(nd_connector);
ND_OBJECT(nd_listener);

/* The formatter would break these declarations before their parameter lists. */
/* clang-format off */
typedef struct nd_provider_ops {
    nd_unknown_ops_t unknown;
    HRESULT (WINAPI *QueryAddressList)(nd_provider_t *self, SOCKET_ADDRESS_LIST *list, ULONG *size);
    HRESULT (WINAPI *ResolveAddress)(nd_provider_t *self, const struct sockaddr *address,
                                     ULONG length, UINT64 *adapter_id);
    HRESULT (WINAPI *OpenAdapter)(nd_provider_t *self, const GUID *iid, UINT64 adapter_id,
                                  nd_adapter_t **out);
} nd_provider_ops_t;

typedef struct nd_adapter_ops {
    nd_unknown_ops_t unknown;
    HRESULT (WINAPI *CreateOverlappedFile)(nd_adapter_t *self, HANDLE *file);
    HRESULT (WINAPI *Query)(nd_adapter_t *self, nd_adapter_info_t *info, ULONG *size);
    HRESULT (WINAPI *QueryAddressList)(nd_adapter_t *self, SOCKET_ADDRESS_LIST *list, ULONG *size);
    HRESULT (WINAPI *CreateCompletionQueue)(nd_adapter_t *self, const GUID *iid, HANDLE file,
                                            ULONG depth, USHORT group, KAFFINITY affinity,
                                            nd_cq_t **out);
    HRESULT (WINAPI *CreateMemoryRegion)(nd_adapter_t *self, const GUID *iid, HANDLE file,
                                         nd_mr_t **out);
    HRESULT (WINAPI *CreateMemoryWindow)(nd_adapter_t *self, const GUID *iid, nd_mw_t **out);
    HRESULT (WINAPI *CreateSharedReceiveQueue)(nd_adapter_t *self, const GUID *iid, HANDLE file,
                                               ULONG depth, ULONG max_sge, ULONG threshold,
                                               USHORT group, KAFFINITY affinity, void **out);
    HRESULT (WINAPI *CreateQueuePair)(nd_adapter_t *self, const GUID *iid, nd_cq_t *receive_cq,
                                      nd_cq_t *initiator_cq, void *context, ULONG receive_depth,
                                      ULONG initiator_depth, ULONG max_receive_sge,
                                      ULONG max_initiator_sge, ULONG max_inline, nd_qp_t **out);
    HRESULT (WINAPI *CreateQueuePairWithSrq)(nd_adapter_t *self, const GUID *iid,
                                             nd_cq_t *receive_cq, nd_cq_t *initiator_cq, void *srq,
                                             void *context, ULONG initiator_depth,
                                             ULONG max_initiator_sge, ULONG max_inline,
                                             nd_qp_t **out);
    HRESULT (WINAPI *CreateConnector)(nd_adapter_t *self, const GUID *iid, HANDLE file,
                                      nd_connector_t **out);
    HRESULT (WINAPI *CreateListener)(nd_adapter_t *self, const GUID *iid, HANDLE file,
                                     nd_listener_t **out);
} nd_adapter_ops_t;

typedef struct nd_cq_ops {
    nd_overlapped_ops_t overlapped;
    HRESULT (WINAPI *GetNotifyAffinity)(nd_cq_t *self, USHORT *group, KAFFINITY *affinity);
    HRESULT (WINAPI *Resize)(nd_cq_t *self, ULONG depth);
    HRESULT (WINAPI *Notify)(nd_cq_t *self, ULONG type, OVERLAPPED *ov);
    ULONG (WINAPI *GetResults)(nd_cq_t *self, nd_result_t *results, ULONG capacity);
} nd_cq_ops_t;

typedef struct nd_mr_ops {
    nd_overlapped_ops_t overlapped;
    HRESULT (WINAPI *Register)(nd_mr_t *self, const void *buffer, SIZE_T length, ULONG flags,
                               OVERLAPPED *ov);
    HRESULT (WINAPI *Deregister)(nd_mr_t *self, OVERLAPPED *ov);
    UINT32 (WINAPI *GetLocalToken)(nd_mr_t *self);
    UINT32 (WINAPI *GetRemoteToken)(nd_mr_t *self);
} nd_mr_ops_t;

typedef struct nd_mw_ops {
    nd_unknown_ops_t unknown;
    UINT32 (WINAPI *GetRemoteToken)(nd_mw_t *self);
} nd_mw_ops_t;

typedef struct nd_qp_ops {
    nd_unknown_ops_t unknown;
    HRESULT (WINAPI *Flush)(nd_qp_t *self);
    HRESULT (WINAPI *Send)(nd_qp_t *self, void *context, const nd_sge_t *sge, ULONG count,
                           ULONG flags);
    HRESULT (WINAPI *Receive)(nd_qp_t *self, void *context, const nd_sge_t *sge, ULONG count);
    HRESULT (WINAPI *Bind)(nd_qp_t *self, void *context, nd_mr_t *mr, nd_mw_t *mw,
                           const void *buffer, SIZE_T length, ULONG flags);
    HRESULT (WINAPI *Invalidate)(nd_qp_t *self, void *context, nd_mw_t *mw, ULONG flags);
    HRESULT (WINAPI *Read)(nd_qp_t *self, void *context, const nd_sge_t *sge, ULONG count,
                           UINT64 address, UINT32 token, ULONG flags);
    HRESULT (WINAPI *Write)(nd_qp_t *self, void *context, const nd_sge_t *sge, ULONG count,
                            UINT64 address, UINT32 token, ULONG flags);
} nd_qp_ops_t;

typedef struct nd_connector_ops {
    nd_overlapped_ops_t overlapped;
    HRESULT (WINAPI *Bind)(nd_connector_t *self, const struct sockaddr *address, ULONG length);
    HRESULT (WINAPI *Connect)(nd_connector_t *self, nd_qp_t *qp, const struct sockaddr *address,
                              ULONG length, ULONG reads_in, ULONG reads_out, const void *data,
                              ULONG data_length, OVERLAPPED *ov);
    HRESULT (WINAPI *CompleteConnect)(nd_connector_t *self, OVERLAPPED *ov);
    HRESULT (WINAPI *Accept)(nd_connector_t *self, nd_qp_t *qp, ULONG reads_in, ULONG reads_out,
                             const void *data, ULONG data_length, OVERLAPPED *ov);
    HRESULT (WINAPI *Reject)(nd_connector_t *self, const void *data, ULONG data_length);
    HRESULT (WINAPI *GetReadLimits)(nd_connector_t *self, ULONG *reads_in, ULONG *reads_out);
    HRESULT (WINAPI *GetPrivateData)(nd_connector_t *self, void *data, ULONG *size);
    HRESULT (WINAPI *GetLocalAddress)(nd_connector_t *self, struct sockaddr *address, ULONG *size);
    HRESULT (WINAPI *GetPeerAddress)(nd_connector_t *self, struct sockaddr *address, ULONG *size);
    HRESULT (WINAPI *NotifyDisconnect)(nd_connector_t *self, OVERLAPPED *ov);
    HRESULT (WINAPI *Disconnect)(nd_connector_t *self, OVERLAPPED *ov);
} nd_connector_ops_t;

typedef struct nd_listener_ops {
    nd_overlapped_ops_t overlapped;
    HRESULT (WINAPI *Bind)(nd_listener_t *self, const struct sockaddr *address, ULONG length);
    HRESULT (WINAPI *Listen)(nd_listener_t *self, ULONG backlog);
    HRESULT (WINAPI *GetLocalAddress)(nd_listener_t *self, struct sockaddr *address, ULONG *size);
    HRESULT (WINAPI *GetConnectionRequest)(nd_listener_t *self, nd_connector_t *connector,
                                           OVERLAPPED *ov);
} nd_listener_ops_t;

/* A provider's two exports. The class is the provider's id in the Winsock catalog. */
typedef HRESULT (WINAPI *nd_get_class_object_t)(const GUID *class_id, const GUID *iid, void **out);
typedef HRESULT (WINAPI *nd_can_unload_now_t)(void);

#define ND_IID(name, a, b, c, ...) static const GUID ND_IID_##name = {a, b, c, {__VA_ARGS__}}
ND_IID(UNKNOWN,    0x00000000, 0x0000, 0x0000, 0xC0, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x46);
ND_IID(OVERLAPPED, 0xABF72719, 0xB016, 0x4A40, 0xA6, 0xF7, 0x62, 0x27, 0x91, 0xA7, 0x04, 0x4C);
ND_IID(PROVIDER,   0x49EAE6C1, 0x76C4, 0x46D0, 0x80, 0x03, 0x5C, 0x2E, 0xAA, 0x2C, 0x9A, 0x8E);
ND_IID(ADAPTER,    0xD89C798C, 0x4823, 0x4D69, 0x84, 0x6C, 0xDF, 0xDC, 0xCF, 0xF9, 0xE5, 0xF3);
ND_IID(CQ,         0x20CC445E, 0x64A0, 0x4CBB, 0xAA, 0x75, 0xF6, 0xA7, 0x25, 0x1F, 0xDA, 0x9E);
ND_IID(MR,         0x55DFEA2F, 0xBC56, 0x4982, 0x8A, 0x45, 0x03, 0x01, 0xBE, 0x46, 0xC4, 0x13);
ND_IID(MW,         0x070FE1F5, 0x0AB5, 0x4361, 0x88, 0xDB, 0x97, 0x4B, 0xA7, 0x04, 0xD4, 0xB9);
ND_IID(QP,         0xEEF2F332, 0xB75D, 0x4063, 0xBC, 0xE3, 0x3A, 0x0B, 0xAD, 0x2D, 0x02, 0xCE);
ND_IID(CONNECTOR,  0x7DD615C4, 0x6B4C, 0x4866, 0x95, 0x0C, 0xF3, 0xB1, 0xD2, 0x5A, 0x53, 0x02);
ND_IID(LISTENER,   0x65D23D83, 0x3A57, 0x4E02, 0x86, 0xA4, 0x35, 0x01, 0x65, 0xC2, 0xD1, 0x30);
/* clang-format on */

/* Drops a reference to any object. Does nothing for NULL. */
static inline void nd_release(void *object)
{
    if (object != NULL) {
        ((nd_unknown_t *)object)->ops->Release(object);
    }
}

/* The outcome of an overlapped call that returned `status`, waited for if it is pending. */
static inline HRESULT nd_wait(void *object, OVERLAPPED *ov, HRESULT status)
{
    /* A request may have several phases, each of which ends a wait. */
    while (status == ND_PENDING) {
        status = ((nd_overlapped_t *)object)->ops->GetOverlappedResult(object, ov, TRUE);
    }
    return status;
}

#endif
