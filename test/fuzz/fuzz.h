/* What the fuzz targets share: reading the input, and a worker to aim it at. */
#ifndef TEST_FUZZ_H
#define TEST_FUZZ_H

#include <ucp/api/ucp.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct input {
    const uint8_t *data;
    size_t left;
} input_t;

static inline void require(bool condition)
{
    if (!condition) {
        abort();
    }
}

/* Takes the next bytes. Past the end they are zeros. */
static inline void take(input_t *input, void *to, size_t length)
{
    size_t some = length < input->left ? length : input->left;
    memset(to, 0, length);
    memcpy(to, input->data, some);
    input->data += some;
    input->left -= some;
}

static inline uint64_t take_number(input_t *input, size_t bytes)
{
    uint64_t number = 0;
    take(input, &number, bytes);
    return number;
}

static inline ucp_context_h open_context(const char *transports, uint64_t features)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = features};
    ucp_config_t *config;
    ucp_context_h context;
    require(ucp_config_read(NULL, NULL, &config) == UCS_OK &&
            ucp_config_modify(config, "TLS", transports) == UCS_OK &&
            ucp_config_modify(config, "NET_DEVICES", "lo") == UCS_OK &&
            ucp_init(&params, config, &context) == UCS_OK);
    ucp_config_release(config);
    return context;
}

static inline ucp_worker_h open_worker(ucp_context_h context)
{
    ucp_worker_h worker;
    require(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker) == UCS_OK);
    return worker;
}

#endif
