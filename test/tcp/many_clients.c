/*
 * Usage: many_clients CLIENTS. That many processes connect to one listener at once, and each is
 * answered. The server then makes two runs of idle progress calls, each between two calls of
 * getppid: one soon after the traffic, and, if there are several clients, one long after it.
 */
#include "client.h"

#include <arpa/inet.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    CLIENTS_MAX = 2000,
    MEASURED_CALLS = 1000,
    CALLS_TO_SETTLE = 70000
};

static struct sockaddr_in *server; /* Shared with the clients. */
static ucp_ep_h eps[CLIENTS_MAX];
static size_t accepted;

/* Returns when the server closes its end of the pipe. */
static void await_release(int gate[2])
{
    char none;
    require(read(gate[0], &none, 1) == 0, "wait at the gate");
}

static void run_client(int start[2], int end[2])
{
    size_t number;

    close(start[1]);
    close(end[1]);
    start_worker();
    await_release(start);
    ucp_ep_h ep = make_ep(
        (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_SOCK_ADDR | UCP_EP_PARAM_FIELD_FLAGS,
                          .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                          .sockaddr = {(struct sockaddr *)server, sizeof(*server)}});
    require(finish(ucp_tag_recv_nbx(worker, &number, sizeof(number), 0, 0, &defaults)) == UCS_OK,
            "hear from the server");
    require(finish(ucp_tag_send_nbx(ep, &number, sizeof(number), number, &defaults)) == UCS_OK,
            "answer the server");
    await_release(end);
    stop_worker();
    exit(0);
}

static void on_request(ucp_conn_request_h request, void *arg)
{
    (void)arg;
    require(accepted < CLIENTS_MAX, "take so many clients");
    eps[accepted++] = make_ep(
        (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST, .conn_request = request});
}

static ucp_listener_h start_listener(void)
{
    struct sockaddr_in any_port = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    ucp_listener_params_t params = {.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                  UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
                                    .sockaddr = {(struct sockaddr *)&any_port, sizeof(any_port)},
                                    .conn_handler.cb = on_request};
    ucp_listener_attr_t attr = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};
    ucp_listener_h listener;

    require(ucp_listener_create(worker, &params, &listener) == UCS_OK &&
                ucp_listener_query(listener, &attr) == UCS_OK,
            "listen");
    *server = *(struct sockaddr_in *)&attr.sockaddr;
    return listener;
}

static void serve(size_t clients)
{
    while (accepted < clients) {
        step();
    }
    for (size_t i = 0; i < clients; i++) {
        require(finish(ucp_tag_send_nbx(eps[i], &i, sizeof(i), 0, &defaults)) == UCS_OK, "greet");
    }
    for (size_t i = 0, number; i < clients; i++) {
        void *request = ucp_tag_recv_nbx(worker, &number, sizeof(number), i, UINT64_MAX, &defaults);
        require(finish(request) == UCS_OK && number == i, "hear from each client");
    }
}

static void idle(unsigned unmeasured_calls)
{
    for (unsigned i = 0; i < unmeasured_calls + MEASURED_CALLS; i++) {
        if (i == unmeasured_calls) {
            (void)getppid();
        }
        ucp_worker_progress(worker);
    }
    (void)getppid();
}

int main(int argc, char **argv)
{
    size_t clients = argc == 2 ? strtoul(argv[1], NULL, 0) : 0;
    int start[2], end[2], status;

    require(clients > 0 && clients <= CLIENTS_MAX, "understand the argument: CLIENTS");
    server = mmap(NULL, sizeof(*server), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(server != MAP_FAILED && pipe(start) == 0 && pipe(end) == 0, "prepare for the clients");
    for (size_t i = 0; i < clients; i++) {
        pid_t pid = fork();
        require(pid >= 0, "start a client");
        if (pid == 0) {
            run_client(start, end);
        }
    }

    start_worker();
    ucp_listener_h listener = start_listener();
    close(start[1]);
    serve(clients);
    idle(MEASURED_CALLS);
    idle(clients > 1 ? CALLS_TO_SETTLE : 0);
    require(failure == UCS_OK, "keep every client");

    close(end[1]);
    for (size_t i = 0; i < clients; i++) {
        require(wait(&status) > 0 && status == 0, "serve every client");
    }
    ucp_listener_destroy(listener);
    stop_worker();
    printf("served %zu\n", clients);
    return 0;
}
