/*
 * Mapped memory, keys to it, and the one-sided operations that use them. Part of <ucp/api/ucp.h>.
 *
 * Each operation is checked against its key's range and lifetime. They take effect in no set order,
 * unless a fence or flush parts them. On some transports the target must make progress. One that
 * its key does not allow gets UCS_ERR_INVALID_ADDR, from the call, its request or the next flush.
 */
#ifndef UCP_RMA_H_
#define UCP_RMA_H_

#include <ucp/api/ucp_request.h>

#include <stdio.h>

BEGIN_C_DECLS

enum ucp_mem_map_params_field {
    UCP_MEM_MAP_PARAM_FIELD_ADDRESS = UCS_BIT(0),
    UCP_MEM_MAP_PARAM_FIELD_LENGTH = UCS_BIT(1),
    UCP_MEM_MAP_PARAM_FIELD_FLAGS = UCS_BIT(2),
    UCP_MEM_MAP_PARAM_FIELD_PROT = UCS_BIT(3),
    UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE = UCS_BIT(4),
    UCP_MEM_MAP_PARAM_FIELD_EXPORTED_MEMH_BUFFER = UCS_BIT(5)
};

enum {
    UCP_MEM_MAP_NONBLOCK = UCS_BIT(0),       /* A hint: pages may be brought in later. */
    UCP_MEM_MAP_ALLOCATE = UCS_BIT(1),       /* Allocate it, so that local peers can map it. */
    UCP_MEM_MAP_FIXED = UCS_BIT(2),          /* Allocate at exactly the page-aligned address. */
    UCP_MEM_MAP_SYMMETRIC_RKEY = UCS_BIT(3), /* A hint: keys will go to ucp_rkey_compare. */
    UCP_MEM_MAP_LOCK = UCS_BIT(4)            /* A hint: pages should be brought in now. */
};

enum {
    UCP_MEM_MAP_PROT_LOCAL_READ = UCS_BIT(0),
    UCP_MEM_MAP_PROT_LOCAL_WRITE = UCS_BIT(1),
    UCP_MEM_MAP_PROT_REMOTE_READ = UCS_BIT(8),
    UCP_MEM_MAP_PROT_REMOTE_WRITE = UCS_BIT(9)
};

typedef struct ucp_mem_map_params {
    uint64_t field_mask;
    void *address; /* Required, unless allocating. */
    size_t length; /* Required. May be zero. */
    unsigned flags;
    unsigned prot; /* UCP_MEM_MAP_PROT_*. All of them unless given. */
    ucs_memory_type_t memory_type;
    const void *exported_memh_buffer; /* Packed with UCP_MEMH_PACK_FLAG_EXPORT. */
} ucp_mem_map_params_t;

/* Registers or allocates memory for peers to reach. ucp_mem_query tells where it is. */
ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t *params,
                         ucp_mem_h *memh_p);

/*
 * Ends a mapping and every key packed from it, and frees the memory if it was allocated. It waits
 * for copies that are under way, so no operation touches the memory afterwards.
 */
ucs_status_t ucp_mem_unmap(ucp_context_h context, ucp_mem_h memh);

/* Reports a mapping's address, length and type. */
ucs_status_t ucp_mem_query(ucp_mem_h memh, ucp_mem_attr_t *attr);

/* Allocates as much as `mem_spec` says, such as "4m", prints how that was done, and frees it. */
void ucp_mem_print_info(const char *mem_spec, ucp_context_h context, FILE *stream);

typedef enum ucp_mem_advice {
    UCP_MADV_NORMAL = 0,
    UCP_MADV_WILLNEED
} ucp_mem_advice_t;

enum ucp_mem_advise_params_field {
    UCP_MEM_ADVISE_PARAM_FIELD_ADDRESS = UCS_BIT(0),
    UCP_MEM_ADVISE_PARAM_FIELD_LENGTH = UCS_BIT(1),
    UCP_MEM_ADVISE_PARAM_FIELD_ADVICE = UCS_BIT(2)
};

/* All the fields are required. */
typedef struct ucp_mem_advise_params {
    uint64_t field_mask;
    void *address;
    size_t length;
    ucp_mem_advice_t advice;
} ucp_mem_advise_params_t;

/* Gives a hint on the use of a range inside a mapping. */
ucs_status_t ucp_mem_advise(ucp_context_h context, ucp_mem_h memh, ucp_mem_advise_params_t *params);

enum ucp_memh_pack_params_field {
    UCP_MEMH_PACK_PARAM_FIELD_FLAGS = UCS_BIT(0)
};

enum ucp_memh_pack_flags {
    /*
     * Not a key, but for the ucp_mem_map of another process on this host, which then maps the same
     * memory. Memory that was not allocated as a shared segment gets UCS_ERR_UNSUPPORTED.
     */
    UCP_MEMH_PACK_FLAG_EXPORT = UCS_BIT(0)
};

typedef struct ucp_memh_pack_params {
    uint64_t field_mask;
    uint64_t flags;
} ucp_memh_pack_params_t;

/* Packs a key to a mapping, of at most 1,024 bytes, for sending to peers. */
ucs_status_t ucp_memh_pack(ucp_mem_h memh, const ucp_memh_pack_params_t *params, void **buffer_p,
                           size_t *buffer_size_p);

typedef struct ucp_memh_buffer_release_params {
    uint64_t field_mask; /* Zero. */
} ucp_memh_buffer_release_params_t;

/* Frees the buffer that ucp_memh_pack gave. Copies of the key stay valid. */
void ucp_memh_buffer_release(void *buffer, const ucp_memh_buffer_release_params_t *params);

/*
 * Makes a key that an endpoint's peer packed usable on that endpoint. The buffer is then free. A
 * damaged key gets UCS_ERR_INVALID_PARAM.
 */
ucs_status_t ucp_ep_rkey_unpack(ucp_ep_h ep, const void *rkey_buffer, ucp_rkey_h *rkey_p);

/* Frees a key that no operation is using, before its worker is destroyed. */
void ucp_rkey_destroy(ucp_rkey_h rkey);

/*
 * Gives a pointer for loading and storing the peer's memory at `raddr`, valid while the key is.
 * Memory that cannot be mapped here gets UCS_ERR_UNREACHABLE. What is done with it is not checked.
 */
ucs_status_t ucp_rkey_ptr(ucp_rkey_h rkey, uint64_t raddr, void **addr_p);

typedef struct ucp_rkey_compare_params {
    uint64_t field_mask; /* Zero. */
} ucp_rkey_compare_params_t;

/* Orders two keys, as memcmp would. Zero means that they are keys to the same mapping. */
ucs_status_t ucp_rkey_compare(ucp_worker_h worker, ucp_rkey_h rkey1, ucp_rkey_h rkey2,
                              const ucp_rkey_compare_params_t *params, int *result);

/*
 * Writes to a peer's memory, from a contiguous, IOV or SGL datatype. It completes when the buffer
 * is free. Only a flush tells that the data is there, and it may not leave before the next
 * progress.
 */
ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void *buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t *param);

/* Reads a peer's memory, likewise. It completes when the buffer holds the data. */
ucs_status_ptr_t ucp_get_nbx(ucp_ep_h ep, void *buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t *param);

typedef enum {
    UCP_ATOMIC_OP_ADD,
    UCP_ATOMIC_OP_SWAP,
    UCP_ATOMIC_OP_CSWAP,
    UCP_ATOMIC_OP_AND,
    UCP_ATOMIC_OP_OR,
    UCP_ATOMIC_OP_XOR,
    UCP_ATOMIC_OP_LAST
} ucp_atomic_op_t;

/*
 * Applies `opcode` and the operand in `buffer` to an aligned remote word, atomically. `count` is 1,
 * and param->datatype is ucp_dt_make_contig(4) or (8). If param->reply_buffer is given, as it must
 * be for the swaps, it gets the word's earlier value. For UCP_ATOMIC_OP_CSWAP the operand is the
 * value to compare with, and the reply buffer comes in holding the value to store.
 */
ucs_status_ptr_t ucp_atomic_op_nbx(ucp_ep_h ep, ucp_atomic_op_t opcode, const void *buffer,
                                   size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
                                   const ucp_request_param_t *param);

END_C_DECLS

#endif
