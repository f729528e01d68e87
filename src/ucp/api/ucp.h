/*
 * UCP, the protocol interface: tagged messages, active messages, streams and one-sided access over
 * whichever transports reach the peer. Include this header alone; the topics are in the files
 * below, and ucp_request.h has the rules that every non-blocking call follows.
 *
 * A context holds settings and memory, a worker makes progress, and an endpoint leads from one
 * worker to another. A buffer may be in host memory or in a GPU's.
 *
 * A struct with a `field_mask` is read, or filled in, only in the fields that the mask names.
 */
#ifndef UCP_H_
#define UCP_H_

#include <ucp/api/ucp_am.h>
#include <ucp/api/ucp_compat.h>
#include <ucp/api/ucp_context.h>
#include <ucp/api/ucp_datatype.h>
#include <ucp/api/ucp_def.h>
#include <ucp/api/ucp_ep.h>
#include <ucp/api/ucp_request.h>
#include <ucp/api/ucp_rma.h>
#include <ucp/api/ucp_stream.h>
#include <ucp/api/ucp_tag.h>
#include <ucp/api/ucp_version.h>
#include <ucp/api/ucp_worker.h>

#endif
