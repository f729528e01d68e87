/* The table through which every port calls into UCP. */
#ifndef UCP_UPCALLS_H
#define UCP_UPCALLS_H

#include <uct/base/transport.h>

extern const uct_upcalls_t ucp_upcalls;

#endif
