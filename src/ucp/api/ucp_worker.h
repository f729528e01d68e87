/* UCP's workers: addresses, progress, sleeping and ordering. Part of <ucp/api/ucp.h>. */
#ifndef UCP_WORKER_H_
#define UCP_WORKER_H_

#include <ucp/api/ucp_request.h>
#include <ucs/type/cpu_set.h>
#include <ucs/type/thread_mode.h>

#include <stdio.h>

BEGIN_C_DECLS

enum ucp_worker_params_field {
    UCP_WORKER_PARAM_FIELD_THREAD_MODE = UCS_BIT(0),
    UCP_WORKER_PARAM_FIELD_CPU_MASK = UCS_BIT(1),
    UCP_WORKER_PARAM_FIELD_EVENTS = UCS_BIT(2),
    UCP_WORKER_PARAM_FIELD_USER_DATA = UCS_BIT(3),
    UCP_WORKER_PARAM_FIELD_EVENT_FD = UCS_BIT(4),
    UCP_WORKER_PARAM_FIELD_FLAGS = UCS_BIT(5),
    UCP_WORKER_PARAM_FIELD_NAME = UCS_BIT(6),
    UCP_WORKER_PARAM_FIELD_AM_ALIGNMENT = UCS_BIT(7),
    UCP_WORKER_PARAM_FIELD_CLIENT_ID = UCS_BIT(8)
};

typedef enum {
    UCP_WORKER_FLAG_IGNORE_REQUEST_LEAK = UCS_BIT(0) /* Don't warn of requests never freed. */
} ucp_worker_flags_t;

typedef struct ucp_worker_params {
    uint64_t field_mask;
    ucs_thread_mode_t thread_mode; /* UCS_THREAD_MODE_SINGLE unless given. */
    ucs_cpu_set_t cpu_mask;        /* A hint. */
    unsigned events;               /* ucp_wakeup_event_t */
    void *user_data;               /* Reported by `event_fd` with this worker's events. */
    int event_fd;                  /* An epoll set to join, in place of ucp_worker_get_efd. */
    uint64_t flags;                /* ucp_worker_flags_t. Unknown bits are ignored. */
    const char *name;
    size_t am_alignment; /* A power of two, to align the data of active messages to. */
    uint64_t client_id;  /* Shown to servers by UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID. */
} ucp_worker_params_t;

/* Creates a worker, which has its own address, queues and connections. */
ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t *params,
                               ucp_worker_h *worker_p);

/* Destroys a worker and any endpoints left on it. Sends that had completed still arrive. */
void ucp_worker_destroy(ucp_worker_h worker);

enum ucp_worker_attr_field {
    UCP_WORKER_ATTR_FIELD_THREAD_MODE = UCS_BIT(0),
    UCP_WORKER_ATTR_FIELD_ADDRESS = UCS_BIT(1),
    UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS = UCS_BIT(2),
    UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER = UCS_BIT(3),
    UCP_WORKER_ATTR_FIELD_NAME = UCS_BIT(4),
    UCP_WORKER_ATTR_FIELD_MAX_INFO_STRING = UCS_BIT(5)
};

typedef enum {
    /* A shorter address for the same worker, with only the transports that reach other hosts. */
    UCP_WORKER_ADDRESS_FLAG_NET_ONLY = UCS_BIT(0)
} ucp_worker_address_flags_t;

typedef struct ucp_worker_attr {
    uint64_t field_mask;
    ucs_thread_mode_t thread_mode;
    uint32_t address_flags; /* An input: ucp_worker_address_flags_t. */
    ucp_address_t *address; /* For ucp_worker_release_address. Its holder can connect. */
    size_t address_length;
    size_t max_am_header; /* The longest header for ucp_am_send_nbx. */
    char name[UCP_ENTITY_NAME_MAX];
    size_t max_debug_string; /* Enough for the text of ucp_request_query. */
} ucp_worker_attr_t;

/* Describes a worker, and gives its address. */
ucs_status_t ucp_worker_query(ucp_worker_h worker, ucp_worker_attr_t *attr);

/* Frees an address that this worker gave. */
void ucp_worker_release_address(ucp_worker_h worker, ucp_address_t *address);

enum ucp_worker_address_attr_field {
    UCP_WORKER_ADDRESS_ATTR_FIELD_UID = UCS_BIT(0)
};

typedef struct ucp_worker_address_attr {
    uint64_t field_mask;
    uint64_t worker_uid; /* Equal in all addresses of one worker, and different between workers. */
} ucp_worker_address_attr_t;

/* Describes any worker's address. */
ucs_status_t ucp_worker_address_query(ucp_address_t *address, ucp_worker_address_attr_t *attr);

/* Prints a description of a worker, for people. */
void ucp_worker_print_info(ucp_worker_h worker, FILE *stream);

/*
 * Advances a worker's operations and runs their callbacks, without waiting. Returns zero if there
 * was nothing to do. Called from inside one of those callbacks, it does nothing and returns zero.
 */
unsigned ucp_worker_progress(ucp_worker_h worker);

/* Gives the descriptor to sleep on after ucp_worker_arm. Needs UCP_FEATURE_WAKEUP. Don't close it.
 */
ucs_status_t ucp_worker_get_efd(ucp_worker_h worker, int *fd);

/*
 * Prepares to sleep, after ucp_worker_progress has returned zero. UCS_OK: the descriptor turns
 * readable at the next event. UCS_ERR_BUSY: one has come, so make progress and arm again.
 */
ucs_status_t ucp_worker_arm(ucp_worker_h worker);

/* Arms, and sleeps until there is work or a ucp_worker_signal. It may return early. */
ucs_status_t ucp_worker_wait(ucp_worker_h worker);

/* Pauses briefly, in a loop that waits for a peer to write `address`. It makes no progress. */
void ucp_worker_wait_mem(ucp_worker_h worker, void *address);

/* Wakes a worker's sleeper, or ends its next sleep at once. Any thread may call it. */
ucs_status_t ucp_worker_signal(ucp_worker_h worker);

/* On each endpoint, one-sided operations posted before this take effect before those after it. */
ucs_status_t ucp_worker_fence(ucp_worker_h worker);

/* Does ucp_ep_flush_nbx on every endpoint of the worker, as one request. */
ucs_status_ptr_t ucp_worker_flush_nbx(ucp_worker_h worker, const ucp_request_param_t *param);

END_C_DECLS

#endif
