/*
 * Usage: leave receive | leave exit | leave flush
 * A sender's last messages arrive though it is gone before the receiver looks. With "exit" it
 * returns from main with its worker open, and with "flush" it flushes and calls _exit. The receiver
 * stays out of the library until the file "gone" exists. The sides meet through files too.
 */
#include <ucp/api/ucp.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    COUNT = 25,
    LENGTH = 2000,
    PATIENCE_S = 60
};

static const ucp_request_param_t plain;
static ucp_worker_h worker;
static time_t started;

static void need(int condition, const char *what)
{
    if (!condition) {
        printf("failed to %s\n", what);
        exit(1);
    }
}

static void nap(const char *what)
{
    need(time(NULL) - started < PATIENCE_S, what);
    usleep(1000);
}

static void finish(ucs_status_ptr_t request, const char *what)
{
    need(!UCS_PTR_IS_ERR(request), what);
    while (request != NULL && ucp_request_check_status(request) == UCS_INPROGRESS) {
        if (ucp_worker_progress(worker) == 0) {
            nap(what);
        }
    }
    need(request == NULL || ucp_request_check_status(request) == UCS_OK, what);
}

static void publish(const char *name, const void *bytes, size_t length)
{
    char draft[32];

    snprintf(draft, sizeof(draft), "%s.draft", name);
    FILE *file = fopen(draft, "wb");
    need(file != NULL && fwrite(bytes, length, 1, file) == 1 && fclose(file) == 0, name);
    need(rename(draft, name) == 0, name);
}

static FILE *await_file(const char *name, int makes_progress)
{
    FILE *file;

    while ((file = fopen(name, "rb")) == NULL) {
        if (!makes_progress || ucp_worker_progress(worker) == 0) {
            nap("hear from the other side");
        }
    }
    return file;
}

static void receive_all(void)
{
    ucp_worker_attr_t attr = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    char bytes[LENGTH];

    need(ucp_worker_query(worker, &attr) == UCS_OK, "get an address");
    publish("address", attr.address, attr.address_length);
    for (int i = 0; i <= COUNT; i++) {
        finish(ucp_tag_recv_nbx(worker, bytes, LENGTH, 0, 0, &plain), "receive every message");
        need(bytes[0] == i && bytes[LENGTH - 1] == i, "receive the right bytes");
        if (i == 0) {
            publish("ready", "", 1);
            fclose(await_file("gone", 0));
        }
    }
    puts("all arrived");
}

static void send_all(int flushes)
{
    static char address[8192], bytes[LENGTH];
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .address = (ucp_address_t *)address};
    ucp_ep_h ep;

    need(fread(address, 1, sizeof(address), await_file("address", 0)) > 0, "read the address");
    need(ucp_ep_create(worker, &params, &ep) == UCS_OK, "create an endpoint");
    for (int i = 0; i <= COUNT; i++) {
        memset(bytes, i, LENGTH);
        finish(ucp_tag_send_nbx(ep, bytes, LENGTH, 0, &plain), "send");
        if (i == 0) {
            fclose(await_file("ready", 1));
        }
    }
    if (flushes) {
        finish(ucp_ep_flush_nbx(ep, &plain), "flush");
        _exit(0);
    }
}

int main(int argc, char **argv)
{
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_TAG};
    ucp_context_h context;

    need(argc == 2, "get one argument");
    started = time(NULL);
    need(ucp_init(&params, NULL, &context) == UCS_OK &&
             ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker) == UCS_OK,
         "create a worker");
    if (strcmp(argv[1], "receive") == 0) {
        receive_all();
    } else {
        send_all(strcmp(argv[1], "flush") == 0);
    }
    return 0;
}
