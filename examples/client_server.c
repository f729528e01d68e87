/*
 * A server that listens on a socket address, and a client that sends it a line and gets it back in
 * capitals. Both sleep while they wait, and both learn when the other goes away.
 *
 *   cc client_server.c $(pkg-config --cflags --libs ucx) -o client_server
 *   ./client_server 127.0.0.1 7000 &
 *   ./client_server 127.0.0.1 7000 hello
 */
#include <ucp/api/ucp.h>

#include <ctype.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LINE_SIZE = 256
};

static ucp_worker_h worker;
static ucp_conn_request_h caller;
static ucs_status_t peer_status = UCS_OK;

static void check(ucs_status_t status, const char *what)
{
    if (status != UCS_OK) {
        fprintf(stderr, "%s: %s\n", what, ucs_status_string(status));
        exit(1);
    }
}

static void progress_or_sleep(void)
{
    if (ucp_worker_progress(worker) == 0) {
        check(ucp_worker_wait(worker), "ucp_worker_wait");
    }
}

static ucs_status_t wait_for(ucs_status_ptr_t request)
{
    if (!UCS_PTR_IS_PTR(request)) {
        return UCS_PTR_STATUS(request);
    }
    ucs_status_t status;
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
        progress_or_sleep();
    }
    ucp_request_free(request);
    return status;
}

static void on_peer_failure(void *arg, ucp_ep_h ep, ucs_status_t status)
{
    (void)arg, (void)ep;
    peer_status = status;
}

static ucp_ep_h create_endpoint(ucp_ep_params_t params)
{
    ucp_ep_h ep;
    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler.cb = on_peer_failure;
    check(ucp_ep_create(worker, &params, &ep), "ucp_ep_create");
    return ep;
}

static void send_line(ucp_ep_h ep, const char line[LINE_SIZE])
{
    ucp_request_param_t defaults = {.op_attr_mask = 0};
    check(wait_for(ucp_stream_send_nbx(ep, line, LINE_SIZE, &defaults)), "send");
}

static void receive_line(ucp_ep_h ep, char line[LINE_SIZE])
{
    size_t length;
    ucp_request_param_t whole = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_STREAM_RECV_FLAG_WAITALL};
    check(wait_for(ucp_stream_recv_nbx(ep, line, LINE_SIZE, &length, &whole)), "receive");
    line[LINE_SIZE - 1] = '\0';
}

static void close_endpoint(ucp_ep_h ep)
{
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = peer_status == UCS_OK ? 0 : UCP_EP_CLOSE_FLAG_FORCE};
    wait_for(ucp_ep_close_nbx(ep, &param));
}

/* This server takes one client, and turns the others away. */
static void on_connection(ucp_conn_request_h request, void *listener)
{
    if (caller == NULL) {
        caller = request;
    } else {
        ucp_listener_reject(*(ucp_listener_h *)listener, request);
    }
}

static void server(ucs_sock_addr_t address)
{
    ucp_listener_h listener;
    ucp_listener_params_t params = {.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                  UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
                                    .sockaddr = address,
                                    .conn_handler = {.cb = on_connection, .arg = &listener}};
    check(ucp_listener_create(worker, &params, &listener), "ucp_listener_create");
    while (caller == NULL) {
        progress_or_sleep();
    }
    ucp_ep_h ep = create_endpoint(
        (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST, .conn_request = caller});

    char line[LINE_SIZE];
    receive_line(ep, line);
    for (char *letter = line; *letter != '\0'; letter++) {
        *letter = (char)toupper((unsigned char)*letter);
    }
    send_line(ep, line);

    /* The client hangs up first. */
    while (peer_status == UCS_OK) {
        progress_or_sleep();
    }
    close_endpoint(ep);
    ucp_listener_destroy(listener);
}

static void client(ucs_sock_addr_t address, const char *text)
{
    ucp_ep_h ep = create_endpoint(
        (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR,
                          .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                          .sockaddr = address});
    char line[LINE_SIZE] = "";
    snprintf(line, sizeof line, "%s", text);
    send_line(ep, line);
    receive_line(ep, line);
    puts(line);
    close_endpoint(ep);
}

int main(int argc, char **argv)
{
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM};
    if (argc < 3 || argc > 4 || getaddrinfo(argv[1], argv[2], &hints, &found) != 0) {
        fprintf(stderr, "usage: client_server HOST PORT [TEXT]; without TEXT it is the server\n");
        return 2;
    }

    ucp_context_h context;
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_STREAM | UCP_FEATURE_WAKEUP};
    ucp_worker_params_t worker_params = {.field_mask = 0};
    check(ucp_init(&params, NULL, &context), "ucp_init");
    check(ucp_worker_create(context, &worker_params, &worker), "ucp_worker_create");

    ucs_sock_addr_t address = {.addr = found->ai_addr, .addrlen = found->ai_addrlen};
    if (argc == 3) {
        server(address);
    } else {
        client(address, argv[3]);
    }

    ucp_worker_destroy(worker);
    ucp_cleanup(context);
    freeaddrinfo(found);
    return 0;
}
