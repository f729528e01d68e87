/* What NetworkDirect's statuses mean. */
#include <uct/nd/nd.h>

static const uct_nd_meaning_t meanings[] = {
    {ND_SUCCESS, UCS_OK, NULL},
    {ND_PENDING, UCS_OK, NULL},
    {ND_CANCELED, UCS_ERR_CANCELED, "the request was cancelled"},
    {ND_TIMEOUT, UCS_ERR_UNREACHABLE, "the peer did not answer"},
    {ND_IO_TIMEOUT, UCS_ERR_CONNECTION_RESET, "the peer did not answer"},
    {ND_CONNECTION_DISCONNECTED, UCS_ERR_CONNECTION_RESET, "the peer disconnected"},
    {ND_CONNECTION_ABORTED, UCS_ERR_CONNECTION_RESET, "the peer gave up"},
    {ND_CONNECTION_INVALID, UCS_ERR_CONNECTION_RESET, "it is not connected"},
    {ND_CONNECTION_REFUSED, UCS_ERR_NOT_CONNECTED, "the connection was refused"},
    {ND_CONNECTION_ACTIVE, UCS_ERR_ALREADY_EXISTS, "it is connected already"},
    {ND_NETWORK_UNREACHABLE, UCS_ERR_UNREACHABLE, "there is no route to the network"},
    {ND_HOST_UNREACHABLE, UCS_ERR_UNREACHABLE, "there is no route to the host"},
    {ND_BAD_NETWORK_NAME, UCS_ERR_UNREACHABLE, "there is no such host"},
    {ND_INVALID_ADDRESS, UCS_ERR_INVALID_ADDR, "the adapter does not serve that address"},
    {ND_SHARING_VIOLATION, UCS_ERR_BUSY, "the address is in use"},
    {ND_ADDRESS_ALREADY_EXISTS, UCS_ERR_BUSY, "the address is in use"},
    {ND_ADDRESS_ALREADY_ASSOCIATED, UCS_ERR_ALREADY_EXISTS, "it is bound already"},
    {ND_TOO_MANY_ADDRESSES, UCS_ERR_EXCEEDS_LIMIT, "no port is free"},
    {ND_ACCESS_VIOLATION, UCS_ERR_INVALID_ADDR, "the memory is not mapped or not registered"},
    {ND_REMOTE_ERROR, UCS_ERR_INVALID_ADDR, "the peer's adapter refused the request"},
    {ND_BUFFER_OVERFLOW, UCS_ERR_MESSAGE_TRUNCATED, "a buffer or a queue is too small"},
    {ND_INVALID_BUFFER_SIZE, UCS_ERR_INVALID_PARAM, "a length is out of range"},
    {ND_DATA_OVERRUN, UCS_ERR_EXCEEDS_LIMIT, "the request is too long for the adapter"},
    {ND_NO_MORE_ENTRIES, UCS_ERR_EXCEEDS_LIMIT, "the queue is full"},
    {ND_INSUFFICIENT_RESOURCES, UCS_ERR_EXCEEDS_LIMIT, "the adapter is out of resources"},
    {ND_NO_MEMORY, UCS_ERR_NO_MEMORY, "out of memory"},
    {ND_NOT_SUPPORTED, UCS_ERR_UNSUPPORTED, "the adapter does not support it"},
    {ND_INVALID_PARAMETER, UCS_ERR_INVALID_PARAM, "the provider refused a parameter"},
    {ND_INVALID_PARAMETER_MIX, UCS_ERR_INVALID_PARAM, "the provider refused the parameters"},
    {ND_INVALID_HANDLE, UCS_ERR_INVALID_PARAM, "the provider refused a handle"},
    {ND_INVALID_DEVICE_REQUEST, UCS_ERR_INVALID_PARAM, "the adapter refused the request"},
    {ND_INVALID_DEVICE_STATE, UCS_ERR_IO_ERROR, "the adapter is in the wrong state"},
    {ND_DEVICE_BUSY, UCS_ERR_BUSY, "the adapter is busy"},
    {ND_DEVICE_NOT_READY, UCS_ERR_NO_DEVICE, "the adapter is not ready"},
    {ND_DEVICE_REMOVED, UCS_ERR_NO_DEVICE, "the adapter was removed or reset"},
    {ND_INTERNAL_ERROR, UCS_ERR_IO_ERROR, "the adapter had an internal error"},
    /* The last stands for any other. */
    {ND_UNSUCCESSFUL, UCS_ERR_IO_ERROR, "the provider failed"},
};

const uct_nd_meaning_t *uct_nd_meaning(HRESULT result)
{
    size_t i = 0;

    if (result >= ND_INVALID_PARAMETER_N(1) && result <= ND_INVALID_PARAMETER_N(10)) {
        result = ND_INVALID_PARAMETER;
    }
    while (meanings[i].result != result && meanings[i].result != ND_UNSUCCESSFUL) {
        i++;
    }
    return &meanings[i];
}

ucs_status_t uct_nd_status(uct_nd_nic_t *nic, HRESULT result)
{
    if (result == ND_DEVICE_REMOVED && !atomic_exchange(&nic->base.dead, true)) {
        ucs_error("the NetworkDirect adapter at %s was removed or reset, which ends its "
                  "connections; see the System event log",
                  nic->place.name);
    }
    return uct_nd_meaning(result)->status;
}

ucs_status_t uct_nd_check(uct_nd_nic_t *nic, HRESULT result, const char *what)
{
    ucs_status_t status = uct_nd_status(nic, result);

    /* Only the owner of a connection knows whether the loss of its peer matters. */
    if (status != UCS_OK && status != UCS_ERR_CONNECTION_RESET && result != ND_DEVICE_REMOVED) {
        ucs_error("cannot %s on the NetworkDirect adapter at %s: %s (status %#lx)", what,
                  nic->place.name, uct_nd_meaning(result)->cause, result);
    }
    return status;
}
