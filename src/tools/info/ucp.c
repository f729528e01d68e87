/* Makes a context, a worker and an endpoint, and has each describe itself. */
#include "info.h"

#include <tools/common/link.h>
#include <tools/common/os.h>

enum {
    CONNECT_SECONDS = 20
};

/* The endpoint to describe is the near one. Without a far worker it leads back to its own. */
typedef struct pair {
    link_t near_end, far_end;
    ucp_listener_h listener;
} pair_t;

static ucp_context_h open_context(const info_ucp_t *wanted)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES |
                                         UCP_PARAM_FIELD_ESTIMATED_NUM_EPS |
                                         UCP_PARAM_FIELD_ESTIMATED_NUM_PPN,
                           .features = wanted->features,
                           .estimated_num_eps = wanted->endpoints,
                           .estimated_num_ppn = wanted->per_node};
    char transports[TOOL_LINE_MAX];
    ucp_context_h context;
    ucp_config_t *config;

    tool_check(ucp_config_read(NULL, NULL, &config), "read the settings");
    if (wanted->kind != INFO_ALL) {
        info_list_transports(wanted->kind, transports);
        if (transports[0] == '\0') {
            tool_die("-D: UCX_TLS selects no transport of that kind");
        }
        tool_check(ucp_config_modify(config, "TLS", transports), "choose transports");
    }
    tool_check(ucp_init(&params, config, &context), "start UCP");
    ucp_config_release(config);
    return context;
}

static void open_worker(ucp_context_h context, link_t *link)
{
    tool_check(ucp_worker_create(context, &(ucp_worker_params_t){0}, &link->worker),
               "create a worker");
}

static void finish(pair_t *pair, ucs_status_ptr_t request, const char *what)
{
    while (UCS_PTR_IS_PTR(request) && ucp_request_check_status(request) == UCS_INPROGRESS) {
        link_idle(&pair->near_end);
        if (pair->far_end.worker != NULL) {
            link_idle(&pair->far_end);
        }
    }
    link_wait(&pair->near_end, request, what);
}

static void on_accept(ucp_ep_h ep, void *link)
{
    ((link_t *)link)->ep = ep;
}

static void connect_by_ip(pair_t *pair, const info_ucp_t *wanted, ucp_ep_params_t params)
{
    struct sockaddr_storage address = {0};
    ucp_listener_params_t listen = {
        .field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER,
        .sockaddr = {.addr = (struct sockaddr *)&address, .addrlen = sizeof(address)},
        .accept_handler = {.cb = on_accept, .arg = &pair->far_end}};
    ucp_listener_attr_t attr = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};

    os_sockets_init();
    os_resolve(wanted->ip, wanted->ipv6 ? AF_INET6 : AF_UNSPEC, &address, 1);
    tool_check(ucp_listener_create(pair->far_end.worker, &listen, &pair->listener),
               "listen on that address (-A)");
    tool_check(ucp_listener_query(pair->listener, &attr), "query the listener");
    address = attr.sockaddr;
    params.field_mask |= UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR;
    params.flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER;
    params.sockaddr = listen.sockaddr;
    tool_check(ucp_ep_create(pair->near_end.worker, &params, &pair->near_end.ep), "connect");
}

static void connect_by_address(pair_t *pair, const info_ucp_t *wanted, ucp_ep_params_t params)
{
    ucp_worker_h peer = pair->far_end.worker != NULL ? pair->far_end.worker : pair->near_end.worker;
    ucp_worker_attr_t attr = {
        .field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS | UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS,
        .address_flags =
            wanted->placement == INFO_OTHER_HOST ? UCP_WORKER_ADDRESS_FLAG_NET_ONLY : 0};

    tool_check(ucp_worker_query(peer, &attr), "get the worker's address");
    params.field_mask |= UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    params.address = attr.address;
    tool_check(ucp_ep_create(pair->near_end.worker, &params, &pair->near_end.ep),
               "create an endpoint");
    ucp_worker_release_address(peer, attr.address);
}

static void print_endpoint(ucp_context_h context, pair_t *pair, const info_ucp_t *wanted)
{
    static const ucp_request_param_t plain;
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE,
                              .err_mode = wanted->handle_errors ? UCP_ERR_HANDLING_MODE_PEER
                                                                : UCP_ERR_HANDLING_MODE_NONE};

    tool_watchdog_start(CONNECT_SECONDS,
                        "check that a firewall does not block this host from itself");
    if (wanted->ip != NULL || wanted->placement != INFO_SAME_WORKER) {
        open_worker(context, &pair->far_end);
    }
    (wanted->ip != NULL ? connect_by_ip : connect_by_address)(pair, wanted, params);
    finish(pair, ucp_ep_flush_nbx(pair->near_end.ep, &plain), "connect");
    ucp_ep_print_info(pair->near_end.ep, stdout);

    finish(pair, ucp_ep_close_nbx(pair->near_end.ep, &plain), "close the endpoint");
    if (pair->listener != NULL) {
        ucp_listener_destroy(pair->listener);
    }
    if (pair->far_end.worker != NULL) {
        ucp_worker_destroy(pair->far_end.worker);
    }
    tool_watchdog_stop();
}

void info_print_ucp(const info_ucp_t *wanted)
{
    ucp_context_h context = open_context(wanted);
    pair_t pair = {0};

    if (wanted->memory != NULL) {
        const char *problem = tool_memory_start(context, wanted->memory_type, 0);
        if (problem != NULL) {
            tool_die("-m: %s", problem);
        }
        ucp_mem_print_info(wanted->memory, context, stdout);
        tool_memory_stop();
    }
    if (wanted->context) {
        ucp_context_print_info(context, stdout);
    }
    if (wanted->worker || wanted->endpoint) {
        open_worker(context, &pair.near_end);
        if (wanted->worker) {
            ucp_worker_print_info(pair.near_end.worker, stdout);
        }
        if (wanted->endpoint) {
            print_endpoint(context, &pair, wanted);
        }
        ucp_worker_destroy(pair.near_end.worker);
    }
    ucp_cleanup(context);
}
