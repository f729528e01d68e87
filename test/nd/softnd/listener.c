/* softnd's ports and listeners. Each adapter has a space of ports of its own, apart from TCP's. */
#include "softnd.h"

enum {
    SOFT_FIRST_DYNAMIC_PORT = 49152,
    SOFT_DYNAMIC_PORTS = 16384
};

typedef struct soft_listener {
    soft_object_t object;
    SOCKADDR_INET address;
    soft_mapping_t port;
} soft_listener_t;

static bool soft_is_wildcard(const SOCKADDR_INET *address)
{
    return address->si_family == AF_INET ? address->Ipv4.sin_addr.s_addr == INADDR_ANY
                                         : IN6_IS_ADDR_UNSPECIFIED(&address->Ipv6.sin6_addr);
}

static bool soft_map_port(soft_mapping_t *mapping, UINT64 adapter, USHORT number, bool create)
{
    return soft_map(mapping, "port", adapter << 16 | number, sizeof(soft_port_t), create);
}

HRESULT soft_port_bind(const soft_adapter_t *adapter, const struct sockaddr *address, ULONG length,
                       soft_mapping_t *port, SOCKADDR_INET *bound)
{
    static unsigned next;
    if (adapter->removed) {
        return ND_DEVICE_REMOVED;
    }
    if (port->memory != NULL) {
        return ND_ADDRESS_ALREADY_ASSOCIATED;
    }
    if (!soft_address_read(address, length, bound) ||
        (!soft_is_wildcard(bound) && soft_address_owner(bound) != adapter->id)) {
        return ND_INVALID_ADDRESS;
    }
    /* Both families keep the port in the same place. */
    USHORT number = ntohs(bound->Ipv4.sin_port);
    if (number != 0 && !soft_map_port(port, adapter->id, number, true)) {
        return ND_SHARING_VIOLATION;
    }
    for (unsigned tries = 0; port->memory == NULL; tries++) {
        if (tries == SOFT_DYNAMIC_PORTS) {
            return ND_TOO_MANY_ADDRESSES;
        }
        number =
            SOFT_FIRST_DYNAMIC_PORT + (GetCurrentProcessId() * 61 + next++) % SOFT_DYNAMIC_PORTS;
        soft_map_port(port, adapter->id, number, true);
    }
    bound->Ipv4.sin_port = htons(number);
    soft_port_t *shared = port->memory;
    shared->process = GetCurrentProcessId();
    shared->address = *bound;
    return ND_SUCCESS;
}

DWORD soft_port_call(const SOCKADDR_INET *address, uint64_t wire)
{
    soft_mapping_t mapping = {0};
    if (!soft_map_port(&mapping, soft_address_owner(address), ntohs(address->Ipv4.sin_port),
                       false)) {
        return 0;
    }
    soft_port_t *port = mapping.memory;
    DWORD process = 0;
    for (uint32_t i = 0; i < port->backlog && process == 0; i++) {
        uint64_t empty = 0;
        if (port->address.si_family == address->si_family &&
            atomic_compare_exchange_strong(&port->requests[i], &empty, wire)) {
            port->waiting++;
            /* A listener that closed meanwhile may have missed the request. */
            process = port->backlog == 0 ? 0 : port->process;
        }
    }
    soft_unmap(&mapping);
    return process;
}

/* The next caller's wire, or zero. */
static uint64_t soft_port_next(soft_port_t *port)
{
    for (size_t i = 0; port != NULL && port->waiting != 0 && i < ARRAYSIZE(port->requests); i++) {
        if (port->requests[i] != 0) {
            port->waiting--;
            return atomic_exchange(&port->requests[i], 0);
        }
    }
    return 0;
}

static HRESULT WINAPI soft_listener_bind(nd_listener_t *self, const struct sockaddr *address,
                                         ULONG length)
{
    SOFT_LOCKED;
    soft_listener_t *listener = (soft_listener_t *)self;
    return soft_port_bind(listener->object.adapter, address, length, &listener->port,
                          &listener->address);
}

static bool soft_is_listening(const soft_listener_t *listener)
{
    return listener->port.memory != NULL && ((soft_port_t *)listener->port.memory)->backlog != 0;
}

static HRESULT WINAPI soft_listen(nd_listener_t *self, ULONG backlog)
{
    SOFT_LOCKED;
    soft_port_t *port = ((soft_listener_t *)self)->port.memory;
    if (port == NULL || port->backlog != 0) {
        return ND_INVALID_DEVICE_STATE;
    }
    port->backlog = min(backlog == 0 ? ULONG_MAX : backlog, ARRAYSIZE(port->requests));
    return ND_SUCCESS;
}

static HRESULT WINAPI soft_listener_address(nd_listener_t *self, struct sockaddr *address,
                                            ULONG *size)
{
    SOFT_LOCKED;
    const soft_listener_t *listener = (soft_listener_t *)self;
    return soft_is_listening(listener) ? soft_address_write(&listener->address, address, size)
                                       : ND_INVALID_DEVICE_STATE;
}

static HRESULT WINAPI soft_get_request(nd_listener_t *self, nd_connector_t *connector,
                                       OVERLAPPED *ov)
{
    SOFT_LOCKED;
    soft_listener_t *listener = (soft_listener_t *)self;
    soft_connector_t *taker = (soft_connector_t *)connector;
    if (listener->object.adapter->removed) {
        return ND_DEVICE_REMOVED;
    }
    if (!soft_is_listening(listener)) {
        return ND_INVALID_DEVICE_STATE;
    }
    if (!soft_is(connector, &ND_IID_CONNECTOR, listener->object.adapter) ||
        taker->state != SOFT_IDLE) {
        return ND_INVALID_PARAMETER_N(1);
    }
    HRESULT status = soft_pend(&listener->object, SOFT_WAIT_CALLER, ov, taker);
    if (status == ND_PENDING) {
        taker->state = SOFT_WAITING;
        taker->object.references++;
    }
    return status;
}

static bool soft_listener_step(soft_object_t *object)
{
    soft_port_t *port = ((soft_listener_t *)object)->port.memory;
    if (port == NULL || port->waiting == 0) {
        return false;
    }
    soft_connector_t *connector = soft_pending(object, SOFT_WAIT_CALLER);
    if (connector == NULL || connector->object.references == 1) {
        return false;
    }
    if (soft_connector_take(connector, soft_port_next(port))) {
        connector->object.references--;
        soft_finish_one(object, SOFT_WAIT_CALLER, ND_SUCCESS);
    }
    return true;
}

static void soft_listener_cancel(soft_object_t *object)
{
    soft_connector_t *connector;
    while ((connector = soft_pending(object, SOFT_WAIT_CALLER)) != NULL) {
        connector->state = SOFT_IDLE;
        soft_put(&connector->object);
        soft_finish_one(object, SOFT_WAIT_CALLER,
                        object->adapter->removed ? ND_DEVICE_REMOVED : ND_CANCELED);
    }
}

static void soft_listener_destroy(soft_object_t *object)
{
    soft_listener_t *listener = (soft_listener_t *)object;
    soft_port_t *port = listener->port.memory;
    if (port != NULL) {
        port->backlog = 0;
    }
    for (uint64_t wire = soft_port_next(port); wire != 0; wire = soft_port_next(port)) {
        soft_connector_t refuser = {0};
        soft_connector_take(&refuser, wire);
        soft_connector_drop_wire(&refuser);
    }
    soft_unmap(&listener->port);
}

HRESULT WINAPI soft_create_listener(nd_adapter_t *self, const GUID *iid, HANDLE file,
                                    nd_listener_t **out)
{
    static const nd_listener_ops_t ops = {.overlapped = SOFT_OVERLAPPED_OPS,
                                          .Bind = soft_listener_bind,
                                          .Listen = soft_listen,
                                          .GetLocalAddress = soft_listener_address,
                                          .GetConnectionRequest = soft_get_request};
    static const soft_class_t class = {.ops = &ops,
                                       .iid = &ND_IID_LISTENER,
                                       .size = sizeof(soft_listener_t),
                                       .overlapped = true,
                                       .step = soft_listener_step,
                                       .cancel = soft_listener_cancel,
                                       .destroy = soft_listener_destroy};
    SOFT_LOCKED;
    return soft_create(&class, self, iid, file, out);
}
