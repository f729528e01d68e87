/* UCP's datatypes, which say what a call's buffer and count mean. Part of <ucp/api/ucp.h>. */
#ifndef UCP_DATATYPE_H_
#define UCP_DATATYPE_H_

#include <ucp/api/ucp_def.h>

BEGIN_C_DECLS

/* A datatype's class is in its low bits. */
enum ucp_dt_type {
    UCP_DATATYPE_CONTIG = 0,
    UCP_DATATYPE_STRIDED = 1, /* Reserved. */
    UCP_DATATYPE_IOV = 2,
    UCP_DATATYPE_SGL = 4,
    UCP_DATATYPE_GENERIC = 7,
    UCP_DATATYPE_SHIFT = 3,
    UCP_DATATYPE_CLASS_MASK = UCS_MASK(UCP_DATATYPE_SHIFT)
};

/* The buffer is `count` adjacent elements of this many bytes. */
#define ucp_dt_make_contig(element_size)                                                           \
    (((ucp_datatype_t)(element_size) << UCP_DATATYPE_SHIFT) | UCP_DATATYPE_CONTIG)

/* The buffer is an array of `count` ucp_dt_iov_t, which must last as long as the operation. */
#define ucp_dt_make_iov() ((ucp_datatype_t)UCP_DATATYPE_IOV)

typedef struct ucp_dt_iov {
    void *buffer;
    size_t length; /* May be zero. */
} ucp_dt_iov_t;

/* For puts and gets: the buffer is a ucp_dt_local_sgl_t whose arrays have `count` entries. */
#define ucp_dt_make_sgl() ((ucp_datatype_t)UCP_DATATYPE_SGL)

enum ucp_dt_local_sgl_field {
    UCP_DT_LOCAL_SGL_FIELD_BUFFERS = UCS_BIT(0),
    UCP_DT_LOCAL_SGL_FIELD_LENGTHS = UCS_BIT(1),
    UCP_DT_LOCAL_SGL_FIELD_MEMHS = UCS_BIT(2),
    UCP_DT_LOCAL_SGL_FIELD_COUNTS = UCS_BIT(3),
    UCP_DT_LOCAL_SGL_FIELD_STRIDES = UCS_BIT(4)
};

typedef struct {
    uint64_t field_mask;
    void *const *buffers;
    const size_t *lengths;
    ucp_mem_h const *memhs;
    const size_t *counts;  /* How many blocks of its length an entry has. One unless given. */
    const size_t *strides; /* From the start of one block to the start of the next. */
} ucp_dt_local_sgl_t;

enum ucp_dt_remote_sgl_field {
    UCP_DT_REMOTE_SGL_FIELD_REMOTE_ADDRS = UCS_BIT(0),
    UCP_DT_REMOTE_SGL_FIELD_LENGTHS = UCS_BIT(1),
    UCP_DT_REMOTE_SGL_FIELD_RKEYS = UCS_BIT(2)
};

/* The target's side, cut in any way, of as many bytes. See ucp_request_param_t.remote. */
typedef struct {
    uint64_t field_mask;
    const uint64_t *remote_addrs;
    const size_t *lengths;
    ucp_rkey_h const *rkeys;
} ucp_dt_remote_sgl_t;

/* A datatype that the caller packs. Offsets count packed bytes. */
typedef struct ucp_generic_dt_ops {
    /* One of these runs inside the posting call, and returns the state for the rest. */
    void *(*start_pack)(void *context, const void *buffer, size_t count);
    void *(*start_unpack)(void *context, void *buffer, size_t count);
    /* The bytes to send, or the most that can be received. */
    size_t (*packed_size)(void *state);
    /* Writes up to `max_length` bytes, and returns how many. */
    size_t (*pack)(void *state, size_t offset, void *dest, size_t max_length);
    /*
     * Takes the pieces as they were packed, or a contiguous message cut at multiples of 16 bytes.
     * An error ends the receive with that status.
     */
    ucs_status_t (*unpack)(void *state, size_t offset, const void *src, size_t length);
    /* Runs exactly once, also for an empty, cancelled or truncated operation. */
    void (*finish)(void *state);
} ucp_generic_dt_ops_t;

/* Makes a datatype from a copy of `ops`. `context` is passed to the start functions. */
ucs_status_t ucp_dt_create_generic(const ucp_generic_dt_ops_t *ops, void *context,
                                   ucp_datatype_t *datatype_p);

/* Frees a generic datatype that no operation is using. Other classes need no freeing. */
void ucp_dt_destroy(ucp_datatype_t datatype);

enum ucp_datatype_attr_field {
    UCP_DATATYPE_ATTR_FIELD_PACKED_SIZE = UCS_BIT(0),
    UCP_DATATYPE_ATTR_FIELD_BUFFER = UCS_BIT(1),
    UCP_DATATYPE_ATTR_FIELD_COUNT = UCS_BIT(2)
};

typedef struct ucp_datatype_attr {
    uint64_t field_mask;
    size_t packed_size;
    const void *buffer; /* An input, required unless the datatype is contiguous. */
    size_t count;       /* An input. One unless given. */
} ucp_datatype_attr_t;

/* Reports how many bytes a buffer of this datatype would send. */
ucs_status_t ucp_dt_query(ucp_datatype_t datatype, ucp_datatype_attr_t *attr);

END_C_DECLS

#endif
