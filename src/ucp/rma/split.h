/* Cuts a local list and a remote one, whose entries may differ in length, into common pieces. */
#ifndef UCP_SPLIT_H
#define UCP_SPLIT_H

#include <ucp/base/types.h>

/* A run of bytes that is unbroken at both ends. */
typedef struct ucp_piece {
    char *buffer;
    size_t length;
    ucp_mem_h memh; /* May be NULL. */
    uint64_t address;
    ucp_rkey_h rkey;
} ucp_piece_t;

/* A copy is a second cursor. */
typedef struct ucp_split {
    const ucp_dt_iov_t *iov;
    const ucp_dt_local_sgl_t *local;
    const ucp_dt_remote_sgl_t *remote;
    size_t local_count, local_index, block;
    size_t remote_count, remote_index;
    ucp_piece_t rest;   /* Of the local block, and where it goes. */
    size_t remote_left; /* Of the remote entry. */
} ucp_split_t;

/* Takes the arguments of a put or get, and checks that the two sides have as many bytes. */
ucs_status_t ucp_split_start(ucp_split_t *split, const void *buffer, size_t count, uint64_t address,
                             ucp_rkey_h rkey, const ucp_request_param_t *param);

/* Gives the next piece, which is never empty, or returns false at the end. */
bool ucp_split_next(ucp_split_t *split, ucp_piece_t *piece);

#endif
