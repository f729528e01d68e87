/* softnd's connectors: the handshake over a wire, and the end of a connection. */
#include "softnd.h"

static void soft_watch_peer(soft_connector_t *connector, DWORD process)
{
    connector->peer_bell = soft_bell_open(process);
    if (process != GetCurrentProcessId()) {
        connector->peer = OpenProcess(SYNCHRONIZE, FALSE, process);
        connector->peer_died = connector->peer == NULL;
    }
}

static bool soft_open_wire(soft_connector_t *connector, uint64_t wire, bool calls)
{
    if (!soft_map(&connector->wire, "wire", wire, 2 * sizeof(soft_end_t), calls)) {
        return false;
    }
    soft_end_t *ends = connector->wire.memory;
    connector->mine = &ends[!calls];
    connector->theirs = &ends[calls];
    connector->mine->process = GetCurrentProcessId();
    return true;
}

bool soft_connector_take(soft_connector_t *connector, uint64_t wire)
{
    if (!soft_open_wire(connector, wire, false)) {
        return false;
    }
    soft_watch_peer(connector, connector->theirs->process);
    connector->state = SOFT_REQUESTED;
    return true;
}

static void soft_leave_qp(soft_connector_t *connector)
{
    if (connector->qp != NULL) {
        connector->qp->connector = NULL;
        connector->qp = NULL;
    }
}

void soft_connector_close(soft_connector_t *connector)
{
    if (connector->mine == NULL) {
        return;
    }
    if (connector->qp != NULL && connector->qp->connected) {
        soft_qp_flush(connector->qp);
        connector->state = SOFT_DISCONNECTED;
    } else if (connector->state != SOFT_DISCONNECTED) {
        connector->state = SOFT_SPENT;
    }
    soft_leave_qp(connector);
    connector->mine->closed = true;
    soft_wire_ring(connector);
}

void soft_connector_drop_wire(soft_connector_t *connector)
{
    soft_connector_close(connector);
    soft_unmap(&connector->wire);
    if (connector->peer != NULL) {
        CloseHandle(connector->peer);
    }
    if (connector->peer_bell != NULL) {
        CloseHandle(connector->peer_bell);
    }
    connector->mine = connector->theirs = NULL;
    connector->peer = connector->peer_bell = NULL;
    connector->peer_died = false;
}

static void soft_establish(soft_connector_t *connector, bool calls)
{
    connector->state = SOFT_CONNECTED;
    connector->qp->connected = true;
    connector->qp->may_send = calls || !soft_settings.documents;
    connector->qp->max_reads = min(connector->mine->reads_out, connector->theirs->reads_in);
}

static bool soft_step_handshake(soft_connector_t *connector, bool peer_left)
{
    HRESULT status = ND_SUCCESS;
    if (connector->state == SOFT_CONNECTING && connector->theirs->offered) {
        connector->state = SOFT_REPLIED;
    } else if (connector->state == SOFT_ACCEPTING && connector->theirs->ready) {
        soft_establish(connector, false);
    } else if (!peer_left) {
        if (soft_settings.timeout == 0 ||
            GetTickCount64() - connector->offered_at < soft_settings.timeout) {
            return false;
        }
        bool calls = connector->state == SOFT_CONNECTING;
        status = calls && !soft_settings.documents ? ND_TIMEOUT : ND_IO_TIMEOUT;
        soft_connector_close(connector);
        connector->state = calls ? SOFT_IDLE : SOFT_SPENT;
    } else if (connector->state == SOFT_CONNECTING) {
        status = connector->peer_died ? ND_IO_TIMEOUT : ND_CONNECTION_REFUSED;
        soft_leave_qp(connector);
        connector->state = SOFT_IDLE;
    } else {
        status = soft_settings.documents ? ND_CONNECTION_ABORTED : ND_CONNECTION_REFUSED;
        soft_connector_close(connector);
    }
    soft_finish(&connector->object, SOFT_WAIT_PEER, status);
    return true;
}

static bool soft_connector_step(soft_object_t *object)
{
    soft_connector_t *connector = (soft_connector_t *)object;
    if (connector->mine == NULL) {
        return false;
    }
    /* Read first, so that whatever the peer did before it left is seen below. */
    bool peer_left = connector->peer_died || connector->theirs->closed;
    if (connector->state == SOFT_CONNECTING || connector->state == SOFT_ACCEPTING) {
        return soft_step_handshake(connector, peer_left);
    }
    if (connector->state != SOFT_CONNECTED && connector->state != SOFT_PEER_LEFT) {
        return false;
    }
    bool busy = soft_wire_step(connector->qp, peer_left);
    if (connector->state == SOFT_CONNECTED && (peer_left || connector->qp->flushed)) {
        connector->state = SOFT_PEER_LEFT;
        soft_finish(object, SOFT_WAIT_DISCONNECT,
                    connector->peer_died && !soft_settings.documents ? ND_CONNECTION_DISCONNECTED
                                                                     : ND_SUCCESS);
    }
    return busy;
}

static HRESULT WINAPI soft_connector_bind(nd_connector_t *self, const struct sockaddr *address,
                                          ULONG length)
{
    SOFT_LOCKED;
    soft_connector_t *connector = (soft_connector_t *)self;
    return soft_port_bind(connector->object.adapter, address, length, &connector->port,
                          &connector->address);
}

static HRESULT soft_check_state(const soft_connector_t *connector, soft_state_t state)
{
    if (connector->object.adapter->removed) {
        return ND_DEVICE_REMOVED;
    }
    if (connector->state == state) {
        return ND_SUCCESS;
    }
    return connector->state == SOFT_CONNECTED ? ND_CONNECTION_ACTIVE : ND_CONNECTION_INVALID;
}

static HRESULT soft_check_offer(soft_connector_t *connector, soft_state_t state, nd_qp_t *qp,
                                const void *data, ULONG length)
{
    HRESULT status = soft_check_state(connector, state);
    if (status != ND_SUCCESS) {
        return status;
    }
    if (!soft_is(qp, &ND_IID_QP, connector->object.adapter)) {
        return ND_INVALID_PARAMETER_N(1);
    }
    if (((soft_qp_t *)qp)->connected || ((soft_qp_t *)qp)->connector != NULL) {
        return ND_CONNECTION_ACTIVE;
    }
    if (length > soft_settings.private_data) {
        if (soft_settings.documents) {
            soft_connector_close(connector);
            connector->state = SOFT_SPENT;
        }
        return ND_INVALID_BUFFER_SIZE;
    }
    return data == NULL && length != 0 ? ND_ACCESS_VIOLATION : ND_SUCCESS;
}

static void soft_put_private(soft_end_t *end, const void *data, ULONG length)
{
    if (length != 0) {
        memcpy(end->private_data, data, length);
    }
    /* InfiniBand pads private data to its full size. */
    end->private_length = soft_settings.documents ? length : soft_settings.private_data;
}

static void soft_offer(soft_connector_t *connector, nd_qp_t *qp, ULONG reads_in, ULONG reads_out,
                       const void *data, ULONG length)
{
    connector->qp = (soft_qp_t *)qp;
    connector->qp->connector = connector;
    connector->mine->reads_in = min(reads_in, soft_settings.reads);
    connector->mine->reads_out = min(reads_out, soft_settings.reads);
    soft_put_private(connector->mine, data, length);
    connector->offered_at = GetTickCount64();
    connector->mine->offered = true;
}

static HRESULT WINAPI soft_connect(nd_connector_t *self, nd_qp_t *qp,
                                   const struct sockaddr *address, ULONG length, ULONG reads_in,
                                   ULONG reads_out, const void *data, ULONG data_length,
                                   OVERLAPPED *ov)
{
    static uint32_t serial;
    SOFT_LOCKED;
    soft_connector_t *connector = (soft_connector_t *)self;
    SOCKADDR_INET target;
    HRESULT status = soft_check_offer(connector, SOFT_IDLE, qp, data, data_length);
    if (status != ND_SUCCESS) {
        return status;
    }
    if (connector->port.memory == NULL || !soft_address_read(address, length, &target) ||
        target.si_family != connector->address.si_family) {
        return ND_INVALID_ADDRESS;
    }
    if (soft_address_owner(&target) == 0) {
        return soft_settings.documents ? ND_HOST_UNREACHABLE : ND_BAD_NETWORK_NAME;
    }
    soft_connector_drop_wire(connector);
    uint64_t wire = (uint64_t)GetCurrentProcessId() << 32 | ++serial;
    if (!soft_open_wire(connector, wire, true)) {
        return ND_INSUFFICIENT_RESOURCES;
    }
    connector->state = SOFT_CONNECTING;
    connector->mine->address = connector->address;
    connector->theirs->address = target;
    soft_offer(connector, qp, reads_in, reads_out, data, data_length);
    if (soft_settings.cut_off) {
        return soft_pend(&connector->object, SOFT_WAIT_PEER, ov, NULL);
    }
    DWORD process = soft_fault(&soft_settings.reject_connect) ? 0 : soft_port_call(&target, wire);
    if (process == 0) {
        connector->theirs->closed = true;
    } else {
        soft_watch_peer(connector, process);
        SetEvent(connector->peer_bell);
    }
    return soft_pend(&connector->object, SOFT_WAIT_PEER, ov, NULL);
}

static HRESULT WINAPI soft_complete_connect(nd_connector_t *self, OVERLAPPED *ov)
{
    SOFT_LOCKED;
    soft_connector_t *connector = (soft_connector_t *)self;
    HRESULT status = soft_check_state(connector, SOFT_REPLIED);
    if (status != ND_SUCCESS) {
        return status;
    }
    if (connector->theirs->closed || connector->peer_died) {
        soft_connector_close(connector);
        return ND_CONNECTION_ABORTED;
    }
    soft_establish(connector, true);
    connector->mine->ready = true;
    soft_wire_ring(connector);
    soft_engine_kick(false);
    return soft_succeed(&connector->object, ov);
}

static HRESULT WINAPI soft_accept(nd_connector_t *self, nd_qp_t *qp, ULONG reads_in,
                                  ULONG reads_out, const void *data, ULONG data_length,
                                  OVERLAPPED *ov)
{
    SOFT_LOCKED;
    soft_connector_t *connector = (soft_connector_t *)self;
    HRESULT status = soft_check_offer(connector, SOFT_REQUESTED, qp, data, data_length);
    if (status != ND_SUCCESS) {
        return status;
    }
    connector->state = SOFT_ACCEPTING;
    soft_offer(connector, qp, reads_in, reads_out, data, data_length);
    soft_wire_ring(connector);
    return soft_pend(&connector->object, SOFT_WAIT_PEER, ov, NULL);
}

static HRESULT WINAPI soft_reject(nd_connector_t *self, const void *data, ULONG data_length)
{
    SOFT_LOCKED;
    soft_connector_t *connector = (soft_connector_t *)self;
    if (connector->state != SOFT_REQUESTED && connector->state != SOFT_REPLIED) {
        return ND_CONNECTION_INVALID;
    }
    if (data_length > soft_settings.private_data) {
        return ND_INVALID_BUFFER_SIZE;
    }
    soft_put_private(connector->mine, data, data_length);
    soft_connector_close(connector);
    return soft_settings.documents ? ND_PENDING : ND_SUCCESS;
}

static HRESULT WINAPI soft_read_limits(nd_connector_t *self, ULONG *reads_in, ULONG *reads_out)
{
    SOFT_LOCKED;
    const soft_end_t *theirs = ((soft_connector_t *)self)->theirs;
    if (theirs == NULL || !theirs->offered) {
        return ND_CONNECTION_INVALID;
    }
    *reads_in = theirs->reads_out;
    *reads_out = theirs->reads_in;
    return ND_SUCCESS;
}

static HRESULT WINAPI soft_private_data(nd_connector_t *self, void *data, ULONG *size)
{
    SOFT_LOCKED;
    const soft_end_t *theirs = ((soft_connector_t *)self)->theirs;
    if (theirs == NULL || !(theirs->offered || theirs->closed)) {
        return ND_CONNECTION_INVALID;
    }
    ULONG copied = min(*size, theirs->private_length);
    if (copied != 0) {
        memcpy(data, theirs->private_data, copied);
    }
    *size = theirs->private_length;
    return copied == *size ? ND_SUCCESS : ND_BUFFER_OVERFLOW;
}

static HRESULT soft_end_address(const soft_end_t *end, struct sockaddr *address, ULONG *size)
{
    return end == NULL ? ND_CONNECTION_INVALID : soft_address_write(&end->address, address, size);
}

static HRESULT WINAPI soft_local_address(nd_connector_t *self, struct sockaddr *address,
                                         ULONG *size)
{
    SOFT_LOCKED;
    return soft_end_address(((soft_connector_t *)self)->mine, address, size);
}

static HRESULT WINAPI soft_peer_address(nd_connector_t *self, struct sockaddr *address, ULONG *size)
{
    SOFT_LOCKED;
    return soft_end_address(((soft_connector_t *)self)->theirs, address, size);
}

static HRESULT WINAPI soft_notify_disconnect(nd_connector_t *self, OVERLAPPED *ov)
{
    SOFT_LOCKED;
    soft_connector_t *connector = (soft_connector_t *)self;
    HRESULT status = soft_check_state(connector, SOFT_CONNECTED);
    if (status == ND_SUCCESS) {
        return soft_pend(&connector->object, SOFT_WAIT_DISCONNECT, ov, NULL);
    }
    bool ended = connector->state == SOFT_PEER_LEFT || connector->state == SOFT_DISCONNECTED;
    return ended && status != ND_DEVICE_REMOVED ? soft_succeed(&connector->object, ov) : status;
}

static HRESULT WINAPI soft_disconnect(nd_connector_t *self, OVERLAPPED *ov)
{
    SOFT_LOCKED;
    soft_connector_t *connector = (soft_connector_t *)self;
    if (connector->state != SOFT_CONNECTED && connector->state != SOFT_PEER_LEFT) {
        return ND_CONNECTION_INVALID;
    }
    soft_connector_close(connector);
    soft_finish(&connector->object, SOFT_WAIT_DISCONNECT, ND_SUCCESS);
    return soft_succeed(&connector->object, ov);
}

static void soft_connector_cancel(soft_object_t *object)
{
    soft_connector_t *connector = (soft_connector_t *)object;
    if (connector->state == SOFT_CONNECTING || connector->state == SOFT_ACCEPTING) {
        soft_connector_close(connector);
    }
}

static void soft_connector_destroy(soft_object_t *object)
{
    soft_connector_t *connector = (soft_connector_t *)object;
    soft_connector_drop_wire(connector);
    soft_unmap(&connector->port);
}

HRESULT WINAPI soft_create_connector(nd_adapter_t *self, const GUID *iid, HANDLE file,
                                     nd_connector_t **out)
{
    static const nd_connector_ops_t ops = {.overlapped = SOFT_OVERLAPPED_OPS,
                                           .Bind = soft_connector_bind,
                                           .Connect = soft_connect,
                                           .CompleteConnect = soft_complete_connect,
                                           .Accept = soft_accept,
                                           .Reject = soft_reject,
                                           .GetReadLimits = soft_read_limits,
                                           .GetPrivateData = soft_private_data,
                                           .GetLocalAddress = soft_local_address,
                                           .GetPeerAddress = soft_peer_address,
                                           .NotifyDisconnect = soft_notify_disconnect,
                                           .Disconnect = soft_disconnect};
    static const soft_class_t class = {.ops = &ops,
                                       .iid = &ND_IID_CONNECTOR,
                                       .size = sizeof(soft_connector_t),
                                       .overlapped = true,
                                       .step = soft_connector_step,
                                       .cancel = soft_connector_cancel,
                                       .destroy = soft_connector_destroy};
    SOFT_LOCKED;
    return soft_create(&class, self, iid, file, out);
}
