/* A shared-memory port, and the transport's registration. */
#include <uct/shm/shm.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/doorbell.h>
#include <ucs/sys/shmem.h>
#include <uct/shm/memory.h>

#include <stdlib.h>

static const _Atomic uint64_t no_news;

static void uct_shm_port_close(uct_port_t *base)
{
    uct_shm_port_t *port = (uct_shm_port_t *)base;

    uct_shm_slot_cleanup(port);
    uct_shm_timer_close(port);
    if (uct_shm_own(port) != NULL) {
        ucs_segment_destroy(&port->segment);
        ucs_poller_remove(base->event_fd, port->doorbell);
        ucs_fd_close(port->doorbell);
        ucs_fd_close(port->spare);
    }
    if (port->watch != NULL) {
        ucs_watch_stop(port->watch);
    }
    if (port->caller.is_waiting) {
        ucs_poller_remove(base->event_fd, port->caller.fd);
        ucs_fd_close(port->caller.fd);
        ucs_fd_close(port->caller.segment);
    }
    uct_shm_listener_close(&port->listener);
    uct_port_cleanup(base);
    free(port);
}

static bool uct_shm_on_events(void *arg)
{
    atomic_store(&((uct_shm_port_t *)arg)->attention, true);
    return false;
}

/* Where the system gives no segment, every peer connects by a channel, if that can have rings. */
static ucs_status_t uct_shm_do_without_segment(ucs_status_t cause)
{
    ucs_fd_t trial;

    ucs_status_t status = ucs_shmem_create("weft-ring", sizeof(uct_shm_duplex_t), &trial);
    ucs_fd_close(trial);
    if (status == UCS_OK && cause == UCS_ERR_EXCEEDS_LIMIT) {
        ucs_warn_limited(
            "cannot make a worker's shared segment, so each peer on this host costs "
            "a descriptor and two rings; raise kernel.shmmni, shmmax or shmall, or ulimit -v");
    } else if (status == UCS_OK) {
        ucs_diag("no System V shared memory or robust futexes here, so each peer on this host "
                 "costs a descriptor and two rings");
    }
    return status;
}

static ucs_status_t uct_shm_open_segment(uct_shm_port_t *port)
{
    ucs_status_t status = ucs_segment_create(sizeof(uct_shm_segment_t), &port->segment);

    if (status != UCS_OK) {
        return uct_shm_do_without_segment(status);
    }
    uct_shm_segment_t *own = uct_shm_own(port);
    ucs_numa_prefer(own, offsetof(uct_shm_segment_t, rings), port->numa_node);
    own->port_id = port->port.id;
    own->token = port->port.token;
    own->numa_node = port->numa_node;
    own->may_sleep = port->may_sleep;
    port->news = &own->bell.summary;
    port->asked = &own->mailbox.asked;
    ucs_revocable_init(&own->mailbox.copy);
    if ((status = ucs_doorbell_open(port->port.id, &port->doorbell)) != UCS_OK ||
        (status = ucs_poller_add(port->port.event_fd, port->doorbell, UCS_POLL_READ,
                                 &port->doorbell)) != UCS_OK) {
        return status;
    }
    return uct_shm_timer_open(port);
}

static ucs_status_t uct_shm_port_open(uct_md_h md, const uct_port_params_t *params,
                                      uct_port_t **port_p)
{
    uct_shm_port_t *port = calloc(1, sizeof(*port));
    if (port == NULL) {
        ucs_error("out of memory for the shm transport");
        return UCS_ERR_NO_MEMORY;
    }
    ucs_status_t status = uct_port_init(&port->port, md, params);
    if (status != UCS_OK) {
        free(port);
        return status;
    }

    port->may_sleep = params->may_sleep;
    port->numa_node = ucs_numa_current_node();
    port->process = ucs_process_id();
    port->user = ucs_channel_user();
    port->news = port->asked = &no_news;
    port->doorbell = port->spare = port->timer = UCS_FD_NONE;
    ucs_list_head_init(&port->watched);
    ucs_list_head_init(&port->blocked);
    ucs_list_head_init(&port->cold);
    port->port.address_length = sizeof(uct_shm_address_t);
    port->port.caps = (uct_caps_t){.flags = port->port.caps.flags,
                                   .max_short = 1016,
                                   .max_bcopy = UCT_RING_MESSAGE_MAX,
                                   .max_iov = 1,
                                   .piece = 16384,
                                   .latency = 1e-7,
                                   .bandwidth = 20e9};

    status = uct_shm_listener_open(&port->listener, port->port.id);
    port->port.event_fd = port->listener.poller;
    if (status != UCS_OK ||
        (status = ucs_watch_start(port->port.event_fd, uct_shm_on_events, port, &port->watch)) !=
            UCS_OK ||
        (status = uct_shm_open_segment(port)) != UCS_OK) {
        uct_shm_port_close(&port->port);
        return status;
    }
    *port_p = &port->port;
    return UCS_OK;
}

void uct_shm_warn_of_shortage(uct_shm_port_t *port, const char *cause_and_fix)
{
    if (!port->warned) {
        port->warned = true;
        ucs_warn("messages to some peers on this host go over TCP, if UCX_TLS allows: %s",
                 cause_and_fix);
    }
}

void uct_shm_port_address(uct_port_t *base, void *buffer)
{
    const uct_shm_port_t *port = (uct_shm_port_t *)base;
    uct_shm_address_t address = {.version = UCT_SHM_VERSION,
                                 .may_sleep = port->may_sleep,
                                 .numa_node = port->numa_node < 64 ? port->numa_node : -1,
                                 .user = port->user < UCS_BIT(20) ? port->user : 0,
                                 .segment = uct_shm_own(port) != NULL ? port->segment.name : 0,
                                 .id = base->id,
                                 .token = base->token};

    memcpy(buffer, &address, sizeof(address));
}

static bool uct_shm_reaches(UCS_V_UNUSED uct_port_t *port, const void *buffer, size_t length,
                            bool same_host)
{
    uct_shm_address_t address;

    if (!same_host || length != sizeof(address)) {
        return false;
    }
    memcpy(&address, buffer, sizeof(address));
    return address.version == UCT_SHM_VERSION && address.id != 0;
}

static uct_tl_t uct_shm_tl = {
    .abi = UCT_TL_ABI,
    .name = "shm",
    .aliases = "sm,mm",
    .variants = "posix,sysv",
    .md_open = uct_shm_md_open,
    .md_close = uct_shm_md_close,
    .mem_reg = uct_shm_mem_reg,
    .mem_dereg = uct_shm_mem_release,
    .mem_alloc = uct_shm_mem_alloc,
    .mem_free = uct_shm_mem_release,
    .key_pack = uct_shm_key_pack,
    .key_unpack = uct_shm_key_unpack,
    .key_release = uct_shm_key_release,
    .key_ptr = uct_shm_key_ptr,
    .key_lease = uct_shm_key_lease,
    .port_open = uct_shm_port_open,
    .port_close = uct_shm_port_close,
    .port_address = uct_shm_port_address,
    .reaches = uct_shm_reaches,
    .progress = uct_shm_progress,
    .arm = uct_shm_arm,
    .peek = uct_shm_peek,
    .connect = uct_shm_connect,
    .conn_close = uct_shm_conn_close,
    .conn_flush = uct_shm_conn_flush,
    .conn = {.reserve = uct_shm_reserve,
             .commit = uct_shm_commit,
             .send_short = uct_shm_send_short,
             .delegate = uct_shm_delegate},
};

UCT_TL_REGISTER(uct_shm_tl)
