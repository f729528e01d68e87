/* Remote keys. See ucp_key_header_t for the packed format. */
#ifndef UCP_KEY_H
#define UCP_KEY_H

#include <ucp/base/wire.h>
#include <ucp/rma/mem.h>
#include <uct/base/lease.h>

struct ucp_rkey {
    ucp_range_t range;
    uint64_t id;
    char *mapped;       /* Where the range is in this process, or NULL. */
    uct_lease_t lease;  /* `word` is NULL if there is none. */
    const uct_tl_t *tl; /* Whose key is in `key`, or NULL. */
    uct_rkey_t key;
    bool cpu_atomics;       /* As the peer's domain has it. */
    bool bound;             /* The above are settled. */
    bool is_own;            /* It was unpacked on a worker's endpoint to itself. */
    bool is_gpu, is_device; /* As UCP_KEY_GPU and UCP_KEY_DEVICE. */
    const void *ipc_key; /* The part of `packed` by which this context's GPU reaches it, or NULL. */
    uint64_t witness;    /* An address in the owner's process, by which a copier knows that. */
    uint64_t proof;      /* What is there. */
    uint64_t verified;   /* The uuid of the peer in which the witness has been seen, or zero. */
    /* The user's, and one for each operation that outlives its call. Any thread may destroy it. */
    _Atomic unsigned refcount;
    uint8_t packed[];
};

/* Returns NULL if a packed key is whole and lies within `limit` bytes, or else what is wrong. */
const char *ucp_rkey_problem(const void *packed, size_t limit);
/* The check that a packed key of this length should carry. */
uint16_t ucp_rkey_check(const void *packed, size_t length);
size_t ucp_rkey_packed_length(const ucp_mem_t *mem);

/* Unpacks the part for the transport that the key will be used on, if it has one. */
void ucp_rkey_bind(ucp_rkey_t *rkey, const uct_tl_t *tl);

/* Whether it is to a mapping that a context of this process has now. */
bool ucp_rkey_is_mapped_here(const ucp_rkey_t *rkey, ucp_context_t *context);

/* Maps an exported handle's memory, and makes that the range of `mem`. */
ucs_status_t ucp_rkey_import(ucp_mem_t *mem, const void *packed);

#endif
