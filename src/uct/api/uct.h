/*
 * UCT, the transport interface: one transport on one device at a time, with no choice of protocol
 * and no fragmenting. Include this header alone; the topics are in the files below.
 *
 * A component (a transport) opens a memory domain, which lists devices. An interface joins one
 * device to a worker, and endpoints lead from it to other interfaces. All memory is host memory.
 *
 * A struct with a `field_mask` is read, or filled in, only in the fields that the mask names.
 * A worker, with its interfaces and endpoints, is for one thread at a time.
 */
#ifndef UCT_H_
#define UCT_H_

#include <uct/api/tl.h>
#include <uct/api/uct_cm.h>
#include <uct/api/uct_def.h>
#include <uct/api/uct_ep.h>
#include <uct/api/uct_iface.h>
#include <uct/api/uct_md.h>
#include <uct/api/uct_tag.h>
#include <uct/api/version.h>

/* Programs written for UCX count on getting these too. */
#include <sched.h>
#include <stdio.h>

#endif
