/*
 * softnd: a NetworkDirect provider in software, as strict as an adapter, for tests. Connections
 * are shared memory, and a thread stands in for the hardware. One lock guards everything.
 */
#ifndef SOFTND_H
#define SOFTND_H

/* Otherwise windows.h declares the two entry points, with no dllexport. */
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif

#include <uct/nd/ndspi.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define SOFT_UNUSED __attribute__((unused))
/* Holds the lock to the end of the block. */
#define SOFT_LOCKED __attribute__((cleanup(soft_unlock), unused)) int soft_held = soft_lock()

enum {
    SOFT_SGE_MAX = 8,
    SOFT_INLINE_MAX = 256,
    SOFT_PRIVATE_MAX = 56,
    SOFT_SLOTS = 32,
    SOFT_SLOT_BYTES = 16384
};

/* Set by "name=number,..." in the variable SOFTND, and then by softnd_configure. */
typedef struct soft_settings {
    ULONG adapters; /* Adapter n has the address 127.0.0.n, and the first has ::1 too. */
    ULONG sge, read_sge, inline_size, transfer, registration, reads, depth, cq_depth, private_data;
    /* Where Microsoft's documents and programs disagree: 1 follows the documents. */
    ULONG documents;
    ULONG pend;    /* 0: a request that can end at once does. */
    ULONG timeout; /* Milliseconds that Connect and Accept wait for the peer. 0: no limit. */
    /* Faults. Each counts down on its call, and strikes when it reaches zero. */
    ULONG remove_at_post, fail_post, fail_completion, fail_register, reject_connect;
    ULONG removed;   /* 1: every open adapter is removed. */
    ULONG cut_off;   /* 1: Connect reaches no host, and can only time out. */
    ULONG version_1; /* 1: it has none of these interfaces, like an older provider. */
} soft_settings_t;

typedef struct soft_object soft_object_t;
typedef struct soft_connector soft_connector_t;

typedef struct soft_class {
    const void *ops;
    const GUID *iid;
    size_t size;
    bool overlapped;
    /* These are optional. `step` does the hardware's work, and returns whether there was any. */
    bool (*step)(soft_object_t *object);
    void (*cancel)(soft_object_t *object);
    void (*destroy)(soft_object_t *object);
} soft_class_t;

/* The two ends of the pipe behind an overlapped file. */
typedef struct soft_file {
    struct soft_file *next;
    HANDLE given, reader, writer;
} soft_file_t;

typedef struct soft_adapter soft_adapter_t;

struct soft_object {
    const void *ops;
    const soft_class_t *class;
    ULONG references;
    soft_adapter_t *adapter;
    soft_file_t *file;
    soft_object_t *next; /* Among those that have a `step`. */
};

struct soft_adapter {
    soft_object_t object;
    UINT64 id;
    bool removed;
    soft_file_t *files;
};

typedef struct soft_cq {
    soft_object_t object;
    nd_result_t *results;
    ULONG depth;
    uint64_t added, taken;
    /* Entries before `announced` have had their wake-up; `urgent` follows the last solicited. */
    uint64_t announced, urgent;
    bool armed_any, armed_solicited, overrun;
} soft_cq_t;

typedef struct soft_work {
    nd_request_type_t type;
    void *context;
    HRESULT status;
    ULONG flags, count, length;
    nd_sge_t sge[SOFT_SGE_MAX];
    UINT64 address;
    UINT32 token;
    char inlined[SOFT_INLINE_MAX];
} soft_work_t;

typedef struct soft_queue {
    soft_cq_t *cq;
    soft_work_t *work;
    ULONG depth, max_sge;
    /* Counts of requests. A silent one keeps its place until a later one is reported. */
    uint64_t posted, issued, completed, freed;
} soft_queue_t;

typedef struct soft_qp {
    soft_object_t object;
    void *context;
    soft_queue_t receives, requests;
    ULONG max_inline;
    soft_connector_t *connector;
    bool connected, flushed, may_send;
    ULONG issued_bytes; /* Of the request that is partly on the wire. */
    ULONG reads, max_reads;
    uint32_t retired; /* Slots whose answers were taken. */
} soft_qp_t;

/* A piece of a request. The target answers in place, with a status and the bytes of a Read. */
typedef struct soft_slot {
    nd_request_type_t type;
    ULONG flags, offset, length, total;
    UINT32 token;
    UINT64 address;
    HRESULT status;
    char data[SOFT_SLOT_BYTES];
} soft_slot_t;

/* One end's half of the shared memory of a connection. */
typedef struct soft_end {
    DWORD process;
    SOCKADDR_INET address;
    ULONG reads_in, reads_out, private_length;
    char private_data[SOFT_PRIVATE_MAX];
    atomic_bool offered, ready, closed, wants_bell;
    _Atomic uint32_t produced, served;
    soft_slot_t slots[SOFT_SLOTS];
} soft_end_t;

typedef struct soft_mapping {
    HANDLE handle;
    void *memory;
} soft_mapping_t;

typedef enum soft_state {
    SOFT_IDLE,
    SOFT_CONNECTING,
    SOFT_REPLIED,
    SOFT_WAITING,
    SOFT_REQUESTED,
    SOFT_ACCEPTING,
    SOFT_CONNECTED,
    SOFT_PEER_LEFT,
    SOFT_DISCONNECTED,
    SOFT_SPENT
} soft_state_t;

struct soft_connector {
    soft_object_t object;
    soft_state_t state;
    SOCKADDR_INET address;
    soft_mapping_t port, wire;
    soft_end_t *mine, *theirs;
    HANDLE peer, peer_bell;
    bool peer_died;
    ULONGLONG offered_at;
    soft_qp_t *qp;
};

/* The shared memory whose existence takes a port. */
typedef struct soft_port {
    DWORD process;
    SOCKADDR_INET address;
    _Atomic uint32_t backlog, waiting;
    _Atomic uint64_t requests[1024]; /* The names of the callers' wires. */
} soft_port_t;

/* What an overlapped request waits for. */
typedef enum soft_wait {
    SOFT_WAIT_PASS,
    SOFT_WAIT_ENTRY,
    SOFT_WAIT_PEER,
    SOFT_WAIT_DISCONNECT,
    SOFT_WAIT_CALLER,
    SOFT_WAIT_ANY
} soft_wait_t;

/* provider.c */
extern soft_settings_t soft_settings;
bool soft_fault(ULONG *countdown);
/* The adapter that has this address, or zero. */
UINT64 soft_address_owner(const SOCKADDR_INET *address);
bool soft_address_read(const struct sockaddr *from, ULONG length, SOCKADDR_INET *to);
HRESULT soft_address_write(const SOCKADDR_INET *from, struct sockaddr *to, ULONG *size);

/* object.c */
extern ULONG soft_live;
HRESULT soft_create(const soft_class_t *class, nd_adapter_t *adapter, const GUID *iid, HANDLE file,
                    void *out);
bool soft_is(const void *object, const GUID *iid, const soft_adapter_t *adapter);
ULONG soft_put(soft_object_t *object);
HRESULT WINAPI soft_query_interface(void *self, const GUID *iid, void **out);
ULONG WINAPI soft_add_ref(void *self);
ULONG WINAPI soft_release(void *self);
HRESULT WINAPI soft_cancel(void *self);
HRESULT WINAPI soft_get_result(void *self, OVERLAPPED *ov, BOOL wait);
HRESULT WINAPI soft_create_file(nd_adapter_t *self, HANDLE *file);
HRESULT soft_pend(soft_object_t *object, soft_wait_t wait, OVERLAPPED *ov, void *detail);
/* Ends a request that has nothing to wait for, now or in the next pass. */
HRESULT soft_succeed(soft_object_t *object, OVERLAPPED *ov);
/* The `detail` of the oldest such request, or NULL. */
void *soft_pending(const soft_object_t *object, soft_wait_t wait);
bool soft_finish_one(const soft_object_t *object, soft_wait_t wait, HRESULT status);
/* A NULL object stands for all. */
void soft_finish(const soft_object_t *object, soft_wait_t wait, HRESULT status);
bool soft_step_all(void);
void soft_for_each(const GUID *iid, void (*func)(soft_object_t *object));
void soft_remove(soft_adapter_t *adapter);

#define SOFT_UNKNOWN_OPS                                                                           \
    {                                                                                              \
        soft_query_interface, soft_add_ref, soft_release                                           \
    }
#define SOFT_OVERLAPPED_OPS                                                                        \
    {                                                                                              \
        SOFT_UNKNOWN_OPS, soft_cancel, soft_get_result                                             \
    }

/* engine.c */
int soft_lock(void);
void soft_unlock(const int *held);
/* Starts or stops the thread, as the number of adapters asks. Call it without the lock. */
void soft_engine_adjust(void);
extern ULONG soft_adapters;
void soft_engine_poll(void);
void soft_engine_kick(bool urgent);
HANDLE soft_bell_open(DWORD process);
/* Creating fails if the name is taken. */
bool soft_map(soft_mapping_t *mapping, const char *kind, uint64_t id, size_t size, bool create);
void soft_unmap(soft_mapping_t *mapping);

/* memory.c */
HRESULT WINAPI soft_create_mr(nd_adapter_t *self, const GUID *iid, HANDLE file, nd_mr_t **out);
HRESULT WINAPI soft_create_mw(nd_adapter_t *self, const GUID *iid, nd_mw_t **out);
bool soft_allows_local(const soft_qp_t *qp, const soft_work_t *work);
bool soft_allows_remote(const soft_qp_t *qp, const soft_slot_t *slot);
HRESULT soft_window_bind(soft_qp_t *qp, nd_mr_t *mr, nd_mw_t *mw, const void *buffer, SIZE_T length,
                         ULONG flags);
HRESULT soft_window_invalidate(const soft_qp_t *qp, nd_mw_t *mw);

/* queue.c */
HRESULT WINAPI soft_create_cq(nd_adapter_t *self, const GUID *iid, HANDLE file, ULONG depth,
                              USHORT group, KAFFINITY affinity, nd_cq_t **out);
HRESULT WINAPI soft_create_qp(nd_adapter_t *self, const GUID *iid, nd_cq_t *receive_cq,
                              nd_cq_t *initiator_cq, void *context, ULONG receive_depth,
                              ULONG initiator_depth, ULONG max_receive_sge, ULONG max_initiator_sge,
                              ULONG max_inline, nd_qp_t **out);
/* Ends the oldest request of a queue. */
void soft_complete(soft_qp_t *qp, soft_queue_t *queue, HRESULT status, ULONG bytes, bool solicited);
/* Ends the connection, and cancels what is posted now or later. */
void soft_qp_flush(soft_qp_t *qp);

/* wire.c */
bool soft_wire_step(soft_qp_t *qp, bool peer_left);
void soft_wire_ring(const soft_connector_t *connector);

/* connector.c */
HRESULT WINAPI soft_create_connector(nd_adapter_t *self, const GUID *iid, HANDLE file,
                                     nd_connector_t **out);
/* Gives a caller's wire to a connector. Returns false if the caller has gone. */
bool soft_connector_take(soft_connector_t *connector, uint64_t wire);
void soft_connector_close(soft_connector_t *connector);
void soft_connector_drop_wire(soft_connector_t *connector);

/* listener.c */
HRESULT WINAPI soft_create_listener(nd_adapter_t *self, const GUID *iid, HANDLE file,
                                    nd_listener_t **out);
HRESULT soft_port_bind(const soft_adapter_t *adapter, const struct sockaddr *address, ULONG length,
                       soft_mapping_t *port, SOCKADDR_INET *bound);
/* Queues a wire at a listener. Returns the listener's process, or zero if it is refused. */
DWORD soft_port_call(const SOCKADDR_INET *address, uint64_t wire);

#endif
