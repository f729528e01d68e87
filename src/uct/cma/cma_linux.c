/*
 * Cross-memory attach: put and get on one host, by the kernel copying between two processes.
 *
 * A process id is not a safe name. It means another process in another namespace, and is reused
 * after a death. So each transfer also reads the port's token from the peer, unless the peer's
 * lifeline shows that nothing has happened to it since the token was last right.
 */
#include <uct/base/transport.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/lifeline.h>
#include <ucs/sys/math.h>
#include <uct/cma/launcher.h>

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    UCT_CMA_VERSION = 3,
    UCT_CMA_PID_BITS = 24, /* The kernel uses 22. */
    UCT_CMA_TOKEN_BITS = 48,
    UCT_CMA_IOV_MAX = 16,
    /* Attaching a lifeline costs about as much as so many reads of the token. */
    UCT_CMA_CHECKS_TO_ATTACH = 32,
    UCT_CMA_CALL_MAX = 1 << 30 /* The kernel moves under 2 GiB in one call. */
};

typedef struct uct_cma_config {
    int ptracer;
} uct_cma_config_t;

/* It is kept short for the sake of the worker's address. The heap lies within 48 bits. */
typedef struct uct_cma_address {
    uint32_t version_and_pid;
    uint32_t pid_namespace; /* Zero if unknown. */
    uint32_t token_low, identity_low;
    uint16_t token_high, identity_high;
} uct_cma_address_t;

_Static_assert(sizeof(uct_cma_address_t) == 20, "wire format");

/* What peers read from a port's process. */
typedef struct uct_cma_identity {
    uint64_t token;            /* Random and never zero. It also names the port. */
    uint64_t lifeline_address; /* Of its name. */
} uct_cma_identity_t;

/* An address, unpacked. */
typedef struct uct_cma_peer {
    unsigned version;
    pid_t pid;
    uint32_t pid_namespace;
    uint64_t token;
    uint64_t token_address; /* Of its uct_cma_identity_t. */
} uct_cma_peer_t;

typedef struct uct_cma_port {
    uct_port_t port;
    uct_cma_identity_t identity;
    uint32_t pid_namespace;
} uct_cma_port_t;

typedef struct uct_cma_conn {
    uct_conn_t conn;
    uct_cma_peer_t peer;
    const ucs_lifeline_t *lifeline; /* NULL until attached. */
    uint64_t vouching;              /* What it read just before the token was last right. */
    uint64_t transfers;
} uct_cma_conn_t;

typedef ucs_status_t uct_cma_call_t(uct_cma_conn_t *conn, struct iovec *local, size_t count,
                                    uint64_t address, size_t length);

static ucs_config_field_t uct_cma_config_table[] = {
    {"PTRACER", "y",
     "Where Yama's ptrace_scope is 1, let the job's launcher and the processes under it attach\n"
     "to this one, as cross-process copy needs. Without it large messages are copied through\n"
     "shared memory.",
     offsetof(uct_cma_config_t, ptracer), UCS_CONFIG_TYPE_BOOL},
    {0}};

UCS_CONFIG_DECLARE_TABLE(uct_cma_config_table, "Cross-memory attach", "CMA_", uct_cma_config_t)

/* Whether a process has certainly ended with all its threads, reaped or not. */
static bool uct_cma_has_ended(pid_t pid)
{
    struct pollfd process = {.fd = ucs_fd_avoid_stdio((int)syscall(SYS_pidfd_open, pid, 0)),
                             .events = POLLIN};
    bool is_zombie = process.fd >= 0 && poll(&process, 1, 0) > 0;

    ucs_fd_close(process.fd);
    return is_zombie || (kill(pid, 0) != 0 && errno == ESRCH);
}

/*
 * The status of a copy that fell short. A peer that has gone may look like a bad address, as it
 * frees its memory, or like a refusal, which a sandbox gives before it looks for the process.
 */
static ucs_status_t uct_cma_status(const uct_cma_conn_t *conn, ssize_t moved)
{
    int error = moved >= 0 ? EFAULT : errno;
    uint64_t token = 0;
    struct iovec local = {&token, sizeof(token)};
    struct iovec remote = {(void *)(uintptr_t)conn->peer.token_address, sizeof(token)};

    bool is_gone = process_vm_readv(conn->peer.pid, &local, 1, &remote, 1, 0) >= 0
                       ? token != conn->peer.token
                       : errno == EFAULT || errno == ESRCH || uct_cma_has_ended(conn->peer.pid);
    if (is_gone || error == ESRCH) {
        return UCS_ERR_CONNECTION_RESET;
    }
    if (error == EFAULT) {
        return UCS_ERR_INVALID_ADDR;
    }
    return error == ENOMEM ? UCS_ERR_NO_MEMORY : UCS_ERR_UNSUPPORTED;
}

/* Reads `length` bytes and then the token. `local` has room for one more entry. */
static ucs_status_t uct_cma_read_with_token(uct_cma_conn_t *conn, struct iovec *local, size_t count,
                                            uint64_t address, size_t length)
{
    uint64_t token = 0, reading = ucs_lifeline_read(conn->lifeline);
    struct iovec remote[] = {{(void *)(uintptr_t)address, length},
                             {(void *)(uintptr_t)conn->peer.token_address, sizeof(token)}};

    local[count] = (struct iovec){&token, sizeof(token)};
    ssize_t moved = process_vm_readv(conn->peer.pid, local, count + 1, remote, 2, 0);
    local[count].iov_base = NULL;
    if (moved != (ssize_t)(length + sizeof(token))) {
        return uct_cma_status(conn, moved);
    }
    if (token != conn->peer.token) {
        return UCS_ERR_CONNECTION_RESET;
    }
    conn->vouching = reading;
    return UCS_OK;
}

static bool uct_cma_is_vouched_for(const uct_cma_conn_t *conn)
{
    return conn->vouching != 0 && ucs_lifeline_read(conn->lifeline) == conn->vouching;
}

/* Checks that the process id is still the peer's, and that its port is open. */
static ucs_status_t uct_cma_check(uct_cma_conn_t *conn)
{
    struct iovec room;
    return uct_cma_is_vouched_for(conn) ? UCS_OK : uct_cma_read_with_token(conn, &room, 0, 0, 0);
}

static ucs_status_t uct_cma_read(uct_cma_conn_t *conn, struct iovec *local, size_t count,
                                 uint64_t address, size_t length)
{
    struct iovec remote = {(void *)(uintptr_t)address, length};

    if (!uct_cma_is_vouched_for(conn)) {
        return uct_cma_read_with_token(conn, local, count, address, length);
    }
    ssize_t moved = process_vm_readv(conn->peer.pid, local, count, &remote, 1, 0);
    /* Keeps the copy's loads from passing the one that tells whether they were in time. */
    atomic_thread_fence(memory_order_acquire);
    return moved == (ssize_t)length ? uct_cma_check(conn) : uct_cma_status(conn, moved);
}

static ucs_status_t uct_cma_write(uct_cma_conn_t *conn, struct iovec *local, size_t count,
                                  uint64_t address, size_t length)
{
    struct iovec remote = {(void *)(uintptr_t)address, length};

    ucs_status_t status = uct_cma_check(conn);
    if (status != UCS_OK) {
        return status;
    }
    ssize_t moved = process_vm_writev(conn->peer.pid, local, count, &remote, 1, 0);
    return moved == (ssize_t)length ? UCS_OK : uct_cma_status(conn, moved);
}

static bool uct_cma_fetch(uct_cma_conn_t *conn, void *buffer, size_t length, uint64_t address)
{
    struct iovec local[2] = {{buffer, length}};
    return uct_cma_read(conn, local, 1, address, length) == UCS_OK;
}

/* The peer may have no lifeline yet, or ever, so the tries grow ever further apart. */
static void uct_cma_seek_lifeline(uct_cma_conn_t *conn)
{
    uct_cma_identity_t identity;
    ucs_lifeline_name_t name;

    if (ucs_lifeline_read(conn->lifeline) != 0 || ++conn->transfers < UCT_CMA_CHECKS_TO_ATTACH ||
        (conn->transfers & (conn->transfers - 1)) != 0) {
        return;
    }
    ucs_lifeline_detach(conn->lifeline);
    conn->lifeline = NULL;
    conn->vouching = 0;
    /* A child that was forked behind the C library's back has its parent's name. */
    if (uct_cma_fetch(conn, &identity, sizeof(identity), conn->peer.token_address) &&
        uct_cma_fetch(conn, &name, sizeof(name), identity.lifeline_address) &&
        name.pid == conn->peer.pid) {
        conn->lifeline = ucs_lifeline_attach(&name);
    }
}

/* Cuts a transfer into calls that the kernel will finish. */
static ucs_status_t uct_cma_move(uct_conn_t *base, const uct_iov_t *iov, size_t count,
                                 uint64_t address, uct_cma_call_t *call)
{
    uct_cma_conn_t *conn = (uct_cma_conn_t *)base;
    ucs_status_t status = UCS_OK;
    size_t index = 0, offset = 0;

    uct_cma_seek_lifeline(conn);
    while (index < count && status == UCS_OK) {
        struct iovec local[UCT_CMA_IOV_MAX + 1];
        size_t used = 0, length = 0;
        while (index < count && used < UCT_CMA_IOV_MAX && length < UCT_CMA_CALL_MAX) {
            size_t part = ucs_min(iov[index].length - offset, UCT_CMA_CALL_MAX - length);
            local[used++] = (struct iovec){UCS_PTR_BYTE_OFFSET(iov[index].buffer, offset), part};
            length += part;
            offset += part;
            if (offset == iov[index].length) {
                index++;
                offset = 0;
            }
        }
        status = call(conn, local, used, address, length);
        address += length;
    }
    return status;
}

static ucs_status_t uct_cma_put(uct_conn_t *conn, const uct_iov_t *iov, size_t count,
                                uint64_t address, UCS_V_UNUSED uct_rkey_t key,
                                UCS_V_UNUSED uct_completion_t *comp)
{
    return uct_cma_move(conn, iov, count, address, uct_cma_write);
}

static ucs_status_t uct_cma_get(uct_conn_t *conn, const uct_iov_t *iov, size_t count,
                                uint64_t address, UCS_V_UNUSED uct_rkey_t key,
                                UCS_V_UNUSED uct_completion_t *comp)
{
    return uct_cma_move(conn, iov, count, address, uct_cma_read);
}

/*
 * Whether a peer that seems to be gone certainly is. Its id may be from another namespace. And the
 * kernel finds no memory for a process whose first thread has exited, though the others go on.
 */
static bool uct_cma_is_surely_gone(const uct_cma_peer_t *peer)
{
    char byte;
    struct iovec local = {&byte, 1}, remote = {(void *)(uintptr_t)peer->token_address, 1};

    return peer->pid_namespace != 0 &&
           (process_vm_readv(peer->pid, &local, 1, &remote, 1, 0) >= 0 || errno == EFAULT ||
            uct_cma_has_ended(peer->pid));
}

static uct_cma_peer_t uct_cma_unpack(const void *buffer)
{
    uct_cma_address_t address;

    memcpy(&address, buffer, sizeof(address));
    return (uct_cma_peer_t){.version = address.version_and_pid >> UCT_CMA_PID_BITS,
                            .pid = (pid_t)(address.version_and_pid & UCS_MASK(UCT_CMA_PID_BITS)),
                            .pid_namespace = address.pid_namespace,
                            .token = (uint64_t)address.token_high << 32 | address.token_low,
                            .token_address =
                                (uint64_t)address.identity_high << 32 | address.identity_low};
}

static ucs_status_t uct_cma_connect(uct_port_t *port, const void *address,
                                    UCS_V_UNUSED size_t length, uct_conn_t **conn_p)
{
    uct_cma_conn_t trial = {.peer = uct_cma_unpack(address)};

    *conn_p = uct_port_find(port, trial.peer.token);
    if (*conn_p != NULL) {
        return UCS_OK;
    }
    ucs_status_t status = uct_cma_check(&trial);
    if (status != UCS_OK) {
        return status == UCS_ERR_CONNECTION_RESET && uct_cma_is_surely_gone(&trial.peer)
                   ? status
                   : UCS_ERR_UNREACHABLE;
    }

    uct_cma_conn_t *conn = malloc(sizeof(*conn));
    if (conn == NULL) {
        ucs_error("out of memory for a cma connection");
        return UCS_ERR_NO_MEMORY;
    }
    *conn = trial;
    uct_conn_init(&conn->conn, port, conn->peer.token);
    conn->conn.device = "memory";
    *conn_p = &conn->conn;
    return UCS_OK;
}

static void uct_cma_conn_close(uct_conn_t *conn)
{
    ucs_lifeline_detach(((uct_cma_conn_t *)conn)->lifeline);
    uct_conn_cleanup(conn);
    free(conn);
}

static void uct_cma_port_address(uct_port_t *base, void *buffer)
{
    const uct_cma_port_t *port = (uct_cma_port_t *)base;
    uint64_t identity = (uintptr_t)&port->identity;
    uct_cma_address_t address = {.version_and_pid = UCT_CMA_VERSION << UCT_CMA_PID_BITS | getpid(),
                                 .pid_namespace = port->pid_namespace,
                                 .token_low = (uint32_t)port->identity.token,
                                 .identity_low = (uint32_t)identity,
                                 .token_high = (uint16_t)(port->identity.token >> 32),
                                 .identity_high = (uint16_t)(identity >> 32)};
    memcpy(buffer, &address, sizeof(address));
}

static bool uct_cma_reaches(uct_port_t *port, const void *buffer, size_t length, bool same_host)
{
    if (!same_host || length != sizeof(uct_cma_address_t)) {
        return false;
    }
    uct_cma_peer_t peer = uct_cma_unpack(buffer);
    return peer.version == UCT_CMA_VERSION && peer.token != 0 && peer.pid > 0 &&
           peer.pid_namespace == ((uct_cma_port_t *)port)->pid_namespace;
}

static ucs_status_t uct_cma_port_open(uct_md_h md, const uct_port_params_t *params,
                                      uct_port_t **port_p)
{
    uct_cma_port_t *port = malloc(sizeof(*port));
    if (port == NULL) {
        ucs_error("out of memory for the cma transport");
        return UCS_ERR_NO_MEMORY;
    }
    ucs_status_t status = uct_port_init(&port->port, md, params);
    if (status != UCS_OK) {
        free(port);
        return status;
    }

    struct stat info;
    port->pid_namespace = stat("/proc/self/ns/pid", &info) == 0 ? (uint32_t)info.st_ino : 0;
    port->identity =
        (uct_cma_identity_t){.token = (port->port.token & UCS_MASK(UCT_CMA_TOKEN_BITS)) | 1,
                             .lifeline_address = (uintptr_t)ucs_lifeline_own_name()};
    port->port.address_length = sizeof(uct_cma_address_t);
    port->port.caps = (uct_caps_t){.flags = port->port.caps.flags,
                                   .max_iov = UCT_CMA_IOV_MAX,
                                   .latency = 1e-6,
                                   .rma_overhead = 2e-6,
                                   .rma_bandwidth = 24e9}; /* With both ends copying. */
    *port_p = &port->port;
    return UCS_OK;
}

static void uct_cma_port_close(uct_port_t *port)
{
    /* Peers that are still copying find out from this. */
    explicit_bzero(&((uct_cma_port_t *)port)->identity, sizeof(uct_cma_identity_t));
    ucs_lifeline_tug();
    uct_port_cleanup(port);
    free(port);
}

static ucs_status_t uct_cma_md_open(const void *config, UCS_V_UNUSED const uct_device_t *devices,
                                    UCS_V_UNUSED unsigned count, uct_md_h *md_p)
{
    *md_p = calloc(1, sizeof(**md_p));
    if (*md_p == NULL) {
        ucs_error("out of memory for the cma transport");
        return UCS_ERR_NO_MEMORY;
    }
    if (((const uct_cma_config_t *)config)->ptracer) {
        uct_cma_admit_job();
    }
    return UCS_OK;
}

static uct_tl_t uct_cma_tl = {
    .abi = UCT_TL_ABI,
    .name = "cma",
    .aliases = "sm,shm",
    .flags = UCT_TL_CPU_COPY,
    .config = UCS_CONFIG_GET_TABLE(uct_cma_config_table),
    .md_open = uct_cma_md_open,
    .port_open = uct_cma_port_open,
    .port_close = uct_cma_port_close,
    .port_address = uct_cma_port_address,
    .reaches = uct_cma_reaches,
    .connect = uct_cma_connect,
    .conn_close = uct_cma_conn_close,
    .conn = {.put = uct_cma_put, .get = uct_cma_get},
};

UCT_TL_REGISTER(uct_cma_tl)
