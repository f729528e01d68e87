/* Lets the tools link, and refuse one-sided tests, while libucp lacks these calls. */
#include "tool.h"

#define MISSING(name)                                                                              \
    void name(void)                                                                                \
    {                                                                                              \
        tool_die("this libucp has no " #name);                                                     \
    }

MISSING(ucp_atomic_fetch_nb)
MISSING(ucp_atomic_op_nbx)
MISSING(ucp_atomic_post)
MISSING(ucp_ep_rkey_unpack)
MISSING(ucp_get_nb)
MISSING(ucp_get_nbi)
MISSING(ucp_get_nbx)
MISSING(ucp_mem_map)
MISSING(ucp_mem_print_info)
MISSING(ucp_mem_query)
MISSING(ucp_mem_unmap)
MISSING(ucp_put_nb)
MISSING(ucp_put_nbi)
MISSING(ucp_put_nbx)
MISSING(ucp_rkey_buffer_release)
MISSING(ucp_rkey_destroy)
MISSING(ucp_rkey_pack)
