/* What all of softnd's objects share: references, and overlapped requests. */
#include "softnd.h"

#include <stdio.h>

typedef struct soft_request {
    struct soft_request *next;
    soft_object_t *object;
    soft_wait_t wait;
    OVERLAPPED *ov;
    void *detail;
} soft_request_t;

ULONG soft_live;
static soft_object_t *soft_stepping;
static soft_request_t *soft_requests;

static soft_file_t *soft_find_file(const soft_adapter_t *adapter, HANDLE given)
{
    soft_file_t *file = adapter->files;
    while (file != NULL && file->given != given) {
        file = file->next;
    }
    return file;
}

HRESULT soft_create(const soft_class_t *class, nd_adapter_t *adapter, const GUID *iid, HANDLE file,
                    void *out)
{
    soft_adapter_t *owner = (soft_adapter_t *)adapter;
    if (!IsEqualGUID(iid, class->iid)) {
        return E_NOINTERFACE;
    }
    if (owner != NULL && owner->removed) {
        return ND_DEVICE_REMOVED;
    }
    soft_file_t *found = owner == NULL ? NULL : soft_find_file(owner, file);
    if (class->overlapped && found == NULL) {
        return ND_INVALID_HANDLE;
    }
    soft_object_t *object = calloc(1, class->size);
    if (object == NULL) {
        return ND_NO_MEMORY;
    }
    *object = (soft_object_t){
        .ops = class->ops, .class = class, .references = 1, .adapter = owner, .file = found};
    if (owner != NULL) {
        owner->object.references++;
    }
    if (class->step != NULL) {
        object->next = soft_stepping;
        soft_stepping = object;
    }
    soft_live++;
    *(void **)out = object;
    return ND_SUCCESS;
}

bool soft_is(const void *object, const GUID *iid, const soft_adapter_t *adapter)
{
    const soft_object_t *self = object;
    return self != NULL && IsEqualGUID(self->class->iid, iid) && self->adapter == adapter;
}

static void soft_end_requests(soft_object_t *object, HRESULT status)
{
    if (object->class->cancel != NULL) {
        object->class->cancel(object);
    }
    soft_finish(object, SOFT_WAIT_ANY, status);
}

/* Frees an object that has lost its last reference, and returns the adapter that it held. */
static soft_object_t *soft_destroy(soft_object_t *object)
{
    soft_object_t *adapter = (soft_object_t *)object->adapter;
    soft_end_requests(object, ND_CANCELED);
    if (object->class->destroy != NULL) {
        object->class->destroy(object);
    }
    if (object->class->step != NULL) {
        soft_object_t **link = &soft_stepping;
        while (*link != object) {
            link = &(*link)->next;
        }
        *link = object->next;
    }
    free(object);
    soft_live--;
    return adapter;
}

ULONG soft_put(soft_object_t *object)
{
    ULONG left = object->references - 1;
    while (object != NULL && --object->references == 0) {
        object = soft_destroy(object);
    }
    return left;
}

HRESULT WINAPI soft_query_interface(void *self, const GUID *iid, void **out)
{
    const soft_class_t *class = ((soft_object_t *)self)->class;
    if (!IsEqualGUID(iid, class->iid) && !IsEqualGUID(iid, &ND_IID_UNKNOWN) &&
        !(class->overlapped && IsEqualGUID(iid, &ND_IID_OVERLAPPED))) {
        *out = NULL;
        return E_NOINTERFACE;
    }
    soft_add_ref(self);
    *out = self;
    return ND_SUCCESS;
}

ULONG WINAPI soft_add_ref(void *self)
{
    SOFT_LOCKED;
    return ++((soft_object_t *)self)->references;
}

ULONG WINAPI soft_release(void *self)
{
    ULONG left;
    {
        SOFT_LOCKED;
        left = soft_put(self);
    }
    soft_engine_adjust();
    return left;
}

HRESULT WINAPI soft_create_file(nd_adapter_t *self, HANDLE *file)
{
    SOFT_LOCKED;
    soft_adapter_t *adapter = (soft_adapter_t *)self;
    soft_file_t *made = calloc(1, sizeof(*made));
    if (made == NULL) {
        return ND_NO_MEMORY;
    }
    made->next = adapter->files;
    adapter->files = made;

    char name[64];
    snprintf(name, sizeof(name), "\\\\.\\pipe\\softnd-%lu-%p", GetCurrentProcessId(), (void *)made);
    made->reader = CreateNamedPipeA(name, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED, PIPE_TYPE_BYTE,
                                    1, 4096, 4096, 0, NULL);
    made->writer = CreateFileA(name, GENERIC_WRITE, 0, NULL, OPEN_EXISTING, 0, NULL);
    if (made->writer == INVALID_HANDLE_VALUE ||
        !SetFileCompletionNotificationModes(made->reader, FILE_SKIP_COMPLETION_PORT_ON_SUCCESS |
                                                              FILE_SKIP_SET_EVENT_ON_HANDLE) ||
        !DuplicateHandle(GetCurrentProcess(), made->reader, GetCurrentProcess(), &made->given, 0,
                         FALSE, DUPLICATE_SAME_ACCESS)) {
        return ND_INSUFFICIENT_RESOURCES;
    }
    *file = made->given;
    return ND_SUCCESS;
}

/* The lowest bit of hEvent only says that no completion port is to be told. */
static HANDLE soft_event(const OVERLAPPED *ov)
{
    return (char *)ov->hEvent - ((uintptr_t)ov->hEvent & 1);
}

HRESULT soft_pend(soft_object_t *object, soft_wait_t wait, OVERLAPPED *ov, void *detail)
{
    soft_request_t *request = malloc(sizeof(*request));
    if (request == NULL) {
        return ND_NO_MEMORY;
    }
    *request = (soft_request_t){.object = object, .wait = wait, .ov = ov, .detail = detail};
    soft_request_t **link = &soft_requests;
    while (*link != NULL) {
        link = &(*link)->next;
    }
    *link = request;
    ov->Internal = STATUS_PENDING;
    if (soft_event(ov) != NULL) {
        ResetEvent(soft_event(ov));
    }
    soft_engine_kick(wait != SOFT_WAIT_PASS);
    return ND_PENDING;
}

HRESULT soft_succeed(soft_object_t *object, OVERLAPPED *ov)
{
    return soft_settings.pend ? soft_pend(object, SOFT_WAIT_PASS, ov, NULL) : ND_SUCCESS;
}

static soft_request_t **soft_find_request(const soft_object_t *object, soft_wait_t wait)
{
    soft_request_t **link = &soft_requests;
    while (*link != NULL && !((object == NULL || (*link)->object == object) &&
                              (wait == SOFT_WAIT_ANY || (*link)->wait == wait))) {
        link = &(*link)->next;
    }
    return link;
}

void *soft_pending(const soft_object_t *object, soft_wait_t wait)
{
    const soft_request_t *request = *soft_find_request(object, wait);
    return request == NULL ? NULL : request->detail;
}

/*
 * Only the kernel can end a request as a driver does, with event, port packet and all. So start a
 * read of the empty pipe with the client's OVERLAPPED, and at once satisfy or cancel it. A pipe has
 * no use for the offset, which keeps the true status.
 */
static void soft_deliver(const soft_file_t *file, OVERLAPPED *ov, HRESULT status)
{
    static char byte;
    DWORD written;
    ov->Offset = (DWORD)status;
    ov->OffsetHigh = 0;
    ReadFile(file->reader, &byte, 1, NULL, ov);
    if (status == ND_SUCCESS) {
        WriteFile(file->writer, "", 1, &written, NULL);
    } else {
        CancelIoEx(file->reader, ov);
    }
}

static void soft_finish_request(soft_request_t **link, HRESULT status)
{
    soft_request_t *request = *link;
    *link = request->next;
    soft_deliver(request->object->file, request->ov, status);
    free(request);
}

bool soft_finish_one(const soft_object_t *object, soft_wait_t wait, HRESULT status)
{
    soft_request_t **link = soft_find_request(object, wait);
    if (*link == NULL) {
        return false;
    }
    soft_finish_request(link, status);
    return true;
}

void soft_finish(const soft_object_t *object, soft_wait_t wait, HRESULT status)
{
    while (soft_finish_one(object, wait, status)) {
    }
}

HRESULT WINAPI soft_cancel(void *self)
{
    SOFT_LOCKED;
    soft_end_requests(self, ND_CANCELED);
    return ND_SUCCESS;
}

HRESULT WINAPI soft_get_result(void *self SOFT_UNUSED, OVERLAPPED *ov, BOOL wait)
{
    if (wait && !HasOverlappedIoCompleted(ov)) {
        {
            SOFT_LOCKED;
            soft_step_all();
        }
        if (WaitForSingleObject(soft_event(ov), INFINITE) != WAIT_OBJECT_0) {
            return ND_INVALID_HANDLE;
        }
    }
    return HasOverlappedIoCompleted(ov) ? (HRESULT)ov->Offset : ND_PENDING;
}

bool soft_step_all(void)
{
    bool busy = false;
    soft_finish(NULL, SOFT_WAIT_PASS, ND_SUCCESS);
    for (soft_object_t *object = soft_stepping; object != NULL; object = object->next) {
        if (object->adapter == NULL || !object->adapter->removed) {
            busy |= object->class->step(object);
        }
    }
    return busy;
}

void soft_for_each(const GUID *iid, void (*func)(soft_object_t *object))
{
    for (soft_object_t *object = soft_stepping; object != NULL; object = object->next) {
        if (IsEqualGUID(object->class->iid, iid)) {
            func(object);
        }
    }
}

/* Nothing more comes out of a removed adapter's completion queues, not even flushed requests. */
void soft_remove(soft_adapter_t *adapter)
{
    adapter->removed = true;
    for (soft_request_t **link = &soft_requests; *link != NULL;) {
        soft_object_t *object = (*link)->object;
        if (object->adapter == adapter) {
            soft_end_requests(object, ND_DEVICE_REMOVED);
            link = &soft_requests;
        } else {
            link = &(*link)->next;
        }
    }
    for (soft_object_t *object = soft_stepping; object != NULL; object = object->next) {
        if (soft_is(object, &ND_IID_CONNECTOR, adapter)) {
            soft_connector_close((soft_connector_t *)object);
        }
    }
}
