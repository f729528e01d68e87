/* UCP's settings, and the choice of transports and devices that follows from them. */
#ifndef UCP_CONFIG_H
#define UCP_CONFIG_H

#include <ucp/api/ucp.h>
#include <ucs/sys/string.h>
#include <uct/base/registry.h>

/* A size that may differ within a host and between hosts. Either may be UCS_MEMUNITS_AUTO. */
typedef struct ucp_threshold {
    size_t intra;
    size_t inter;
} ucp_threshold_t;

typedef enum {
    UCP_RNDV_SCHEME_AUTO,
    UCP_RNDV_SCHEME_GET, /* The receiver reads. */
    UCP_RNDV_SCHEME_PUT, /* The sender writes. */
    UCP_RNDV_SCHEME_AM   /* The sender sends messages. */
} ucp_rndv_scheme_t;

/* The settings that the protocols read. It owns no memory, so it can be copied. */
typedef struct ucp_settings {
    ucp_threshold_t rndv_thresh;
    size_t fast_cmpl_thresh; /* UCX_RNDV_SEND_NBR_THRESH. */
    ucp_threshold_t zcopy_thresh;
    ucp_rndv_scheme_t rndv_scheme;
    int relay; /* A ucs_on_off_auto_value_t. */
    unsigned max_rndv_rails;
    size_t num_eps;            /* UCX_NUM_EPS, or auto. */
    size_t unexpected_budget;  /* UCX_UNEXPECTED_BUDGET: bytes per worker, or auto. */
    double keepalive_interval; /* Seconds. Zero is never. */
    double wait_spin;          /* UCX_WAIT_SPIN: seconds that ucp_worker_wait polls first. */
    int failover;
    double failover_timeout; /* Seconds. */
    int gpu_ipc_clients;
    int proto_info;
    int print_stats; /* UCX_PRINT_STATS: print a worker's counters when it is destroyed. */
} ucp_settings_t;

/* A transport with at least one usable, selected device, and its open memory domain. */
typedef struct ucp_transport {
    const uct_tl_t *tl;
    uct_md_h md;
    void *config;
    uct_device_t *devices;
    unsigned device_count;
    /*
     * False if UCX_TLS left it out, but it is needed anyway: a UCT_TL_LOOPBACK one always, and a
     * UCT_TL_BOOTSTRAP one to carry the wireup of a selected point-to-point transport, or
     * because it was named with ":aux".
     */
    bool selected;
} ucp_transport_t;

/*
 * Applies a configuration, and opens the transports that it selects. With none to select it
 * logs which exist and returns UCS_ERR_NO_DEVICE.
 */
ucs_status_t ucp_config_apply(const ucp_config_t *config, ucp_settings_t *settings,
                              ucp_transport_t transports[UCT_TL_MAX], unsigned *count_p);
void ucp_transport_close(ucp_transport_t *transport);

#endif
