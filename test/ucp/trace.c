/* At the trace level, the log follows a request from its post to its end. */
#include "pair.h"

#include <stdarg.h>

static char trace[1 << 16];

static ucs_log_func_rc_t keep(UCS_V_UNUSED const char *file, UCS_V_UNUSED unsigned line,
                              UCS_V_UNUSED const char *function, UCS_V_UNUSED ucs_log_level_t level,
                              UCS_V_UNUSED const ucs_log_component_config_t *component,
                              const char *format, va_list arguments)
{
    size_t used = strlen(trace);

    vsnprintf(logged, sizeof(logged), format, arguments);
    snprintf(trace + used, sizeof(trace) - used, "%s\n", logged);
    return UCS_LOG_FUNC_RC_STOP;
}

/* Whether the trace has lines of a request that start with these words, in this order. */
static bool follows(const void *request, const char *const *steps)
{
    const char *at = trace;
    char start[100];

    for (; *steps != NULL && at != NULL; steps++) {
        snprintf(start, sizeof(start), "request %p: %s", request, *steps);
        at = strstr(at, start);
    }
    return at != NULL || printf("no \"%s\" in:\n%s", start, trace) < 0;
}

/* Sends a message to a receive that is posted already. */
static void transfer(size_t length, void **send_p, void **receive_p)
{
    static char out[1 << 20], in[1 << 20];

    trace[0] = '\0';
    *receive_p = ucp_tag_recv_nbx(workers[1], in, length, 7, UINT64_MAX, &plain);
    *send_p = ucp_tag_send_nbx(eps[0], out, length, 7, &plain);
    CHECK(finish(*send_p, 0, 2) == UCS_OK && finish(*receive_p, 1, 2) == UCS_OK);
}

int main(void)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    const ucs_log_level_t levels[] = {UCS_LOG_LEVEL_DEBUG, UCS_LOG_LEVEL_TRACE};
    ucp_context_h context;
    void *send, *receive;
    unsigned passed = 0;

    alarm(300);
    setenv("UCX_TLS", "shm", 1);
    setenv("UCX_RNDV_SCHEME", "am", 1);
    ucs_log_push_handler(keep);
    CHECK(ucp_init(&params, NULL, &context) == UCS_OK);
    for (; passed < ucs_static_array_size(levels); passed++) {
        bool is_on = levels[passed] == UCS_LOG_LEVEL_TRACE;
        ucs_global_opts.log_component.log_level = levels[passed];
        connect_pair(context, must_not_fail);

        transfer(8, &send, &receive);
        CHECK(is_on ? strstr(trace, "8 bytes sent at once by shm: eager short") != NULL &&
                          follows(receive, (const char *[]){"receive", "matched", "ends", NULL})
                    : trace[0] == '\0');
        transfer(1 << 20, &send, &receive);
        CHECK(is_on ? follows(send, (const char *[]){"send of 1048576", "sent by shm: rendezvous",
                                                     "asked for its payload", "ends", NULL}) &&
                          follows(receive, (const char *[]){"receive", "matched",
                                                            "fetches its payload", "ends", NULL})
                    : trace[0] == '\0');
        ucp_worker_destroy(workers[0]);
        ucp_worker_destroy(workers[1]);
    }
    ucp_cleanup(context);
    printf("%u passed, 0 failed, 0 skipped\n", passed);
    return 0;
}
