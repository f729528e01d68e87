/*
 * Channels as named pipes in message mode. A descriptor is the event of a read that is always
 * under way. A segment travels as a handle that the sender has put into the receiving process.
 */
#include <ucs/sys/windows/descriptor.h>

#include <ucs/datastruct/list.h>
#include <ucs/sys/channel.h>
#include <ucs/sys/host.h>
#include <ucs/sys/thread.h>
#include <ucs/sys/windows/system.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <winternl.h>

enum {
    MESSAGE_MAX = 252,
    PIPE_BYTES = 16384,
    PATH_SIZE = 40,
    /* How long a caller waits for the listener's thread pool to renew its pipe. */
    RENEWAL_MS = 5000,
    PIPE_CONNECTED = 3 /* FILE_PIPE_CONNECTED_STATE, which only the driver kit names. */
};

typedef struct message {
    ucs_fd_t segment;
    char data[MESSAGE_MAX];
} message_t;

typedef struct channel {
    ucs_descriptor_t descriptor;
    ucs_list_link_t link; /* In a listener, until it is accepted. */
    HANDLE pipe;
    HANDLE peer; /* Its process, or NULL if that is gone or out of reach. */
    OVERLAPPED reading, writing;
    ucs_mutex_t write_lock;
    bool broken; /* No read could be started. */
    message_t message;
} channel_t;

/* A pipe serves one caller, so a callback opens the next and keeps the backlog. */
typedef struct listener {
    ucs_descriptor_t descriptor;
    ucs_mutex_t lock;
    char path[PATH_SIZE];
    HANDLE readable;
    HANDLE pipe; /* NULL after a failure to renew it. */
    OVERLAPPED connecting;
    bool connected; /* With no wait. */
    ucs_pool_wait_t pool;
    bool closing;
    ucs_list_link_t backlog;
} listener_t;

static void close_handle(HANDLE handle)
{
    if (handle != NULL) {
        CloseHandle(handle);
    }
}

static void format_path(uint64_t name, char path[PATH_SIZE])
{
    snprintf(path, PATH_SIZE, "\\\\.\\pipe\\weft-%016" PRIx64, name);
}

/* Returns how a request ended: as it would have, if it was too late to cancel it. */
static DWORD cancel(HANDLE pipe, OVERLAPPED *request, DWORD *length_p)
{
    CancelIoEx(pipe, request);
    return GetOverlappedResult(pipe, request, length_p, TRUE) ? 0 : GetLastError();
}

static void start_read(channel_t *channel)
{
    if (!ReadFile(channel->pipe, &channel->message, sizeof(message_t), NULL, &channel->reading) &&
        GetLastError() != ERROR_IO_PENDING && GetLastError() != ERROR_MORE_DATA) {
        channel->broken = true;
        SetEvent(channel->reading.hEvent);
    }
}

/* Frees all but the event, which is the descriptor. Unread messages may hold segments. */
static void channel_close(ucs_descriptor_t *descriptor)
{
    channel_t *channel = (channel_t *)descriptor;
    DWORD length;

    while (!channel->broken && cancel(channel->pipe, &channel->reading, &length) == 0) {
        ucs_fd_close(length < sizeof(ucs_fd_t) ? UCS_FD_NONE : channel->message.segment);
        start_read(channel);
    }
    CloseHandle(channel->pipe);
    close_handle(channel->peer);
    close_handle(channel->writing.hEvent);
    free(channel);
}

/* Takes over both handles, even if it fails. */
static channel_t *channel_create(HANDLE pipe, HANDLE peer)
{
    channel_t *channel = malloc(sizeof(*channel));

    if (channel == NULL) {
        CloseHandle(pipe);
        close_handle(peer);
        return NULL;
    }
    *channel = (channel_t){.pipe = pipe, .peer = peer};
    if ((channel->writing.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)) == NULL ||
        (channel->reading.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)) == NULL) {
        channel->broken = true;
        channel_close(&channel->descriptor);
        return NULL;
    }
    ucs_descriptor_attach(&channel->descriptor, ucs_fd_of(channel->reading.hEvent), channel_close);
    start_read(channel);
    return channel;
}

/* The default rights let only this user, and administrators, write to the pipe. */
static void open_pipe(listener_t *listener, DWORD flags)
{
    HANDLE pipe =
        CreateNamedPipeA(listener->path, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags,
                         PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE | PIPE_REJECT_REMOTE_CLIENTS,
                         PIPE_UNLIMITED_INSTANCES, PIPE_BYTES, PIPE_BYTES, 0, NULL);

    listener->pipe = pipe == INVALID_HANDLE_VALUE ? NULL : pipe;
    listener->connected =
        listener->pipe != NULL &&
        (ConnectNamedPipe(pipe, &listener->connecting) || GetLastError() != ERROR_IO_PENDING);
}

/* Moves callers to the backlog, and leaves a pipe open for the next. Needs the lock. */
static void take_callers(listener_t *listener)
{
    while (listener->pipe != NULL &&
           (listener->connected || HasOverlappedIoCompleted(&listener->connecting))) {
        HANDLE pipe = listener->pipe;
        DWORD length, caller;
        /* The wait is given up when the thread that started it ends. */
        bool called =
            listener->connected || GetOverlappedResult(pipe, &listener->connecting, &length, FALSE);
        open_pipe(listener, 0);
        if (!called) {
            CloseHandle(pipe);
            continue;
        }
        channel_t *channel =
            channel_create(pipe, GetNamedPipeClientProcessId(pipe, &caller)
                                     ? OpenProcess(PROCESS_DUP_HANDLE, FALSE, caller)
                                     : NULL);
        if (channel != NULL) {
            ucs_list_add_tail(&listener->backlog, &channel->link);
            SetEvent(listener->readable);
        }
    }
}

static void CALLBACK on_caller(PTP_CALLBACK_INSTANCE instance UCS_V_UNUSED, void *arg,
                               PTP_WAIT wait, TP_WAIT_RESULT result UCS_V_UNUSED)
{
    listener_t *listener = arg;

    ucs_mutex_lock(&listener->lock);
    if (!listener->closing) {
        take_callers(listener);
        if (listener->pipe != NULL) {
            SetThreadpoolWait(wait, listener->connecting.hEvent, NULL);
        }
    }
    ucs_mutex_unlock(&listener->lock);
}

static void listener_close(ucs_descriptor_t *descriptor)
{
    listener_t *listener = (listener_t *)descriptor;
    channel_t *channel, *next;
    DWORD length;

    ucs_mutex_lock(&listener->lock);
    listener->closing = true;
    ucs_mutex_unlock(&listener->lock);
    ucs_pool_wait_close(&listener->pool);
    if (listener->pipe != NULL && !listener->connected) {
        cancel(listener->pipe, &listener->connecting, &length);
    }
    close_handle(listener->pipe);
    close_handle(listener->connecting.hEvent);
    ucs_list_for_each_safe (channel, next, &listener->backlog, link) {
        ucs_fd_close(ucs_fd_of(channel->reading.hEvent));
    }
    free(listener);
}

ucs_status_t ucs_channel_listen(uint64_t name, ucs_fd_t *listener_p)
{
    ucs_fd_t fd;
    ucs_status_t status = ucs_notifier_open(&fd);

    if (status != UCS_OK) {
        return status;
    }
    listener_t *listener = calloc(1, sizeof(*listener));
    if (listener != NULL) {
        listener->readable = ucs_fd_handle(fd);
        ucs_list_head_init(&listener->backlog);
        format_path(name, listener->path);
        ucs_descriptor_attach(&listener->descriptor, fd, listener_close);
        if ((listener->connecting.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)) != NULL &&
            ucs_pool_wait_open(&listener->pool, on_caller, listener)) {
            open_pipe(listener, FILE_FLAG_FIRST_PIPE_INSTANCE);
        }
    }
    if (listener == NULL || listener->pipe == NULL) {
        status = ucs_sys_error("listen on a named pipe");
        ucs_fd_close(fd);
        return status;
    }
    on_caller(NULL, listener, listener->pool.wait, 0);
    *listener_p = fd;
    return UCS_OK;
}

ucs_status_t ucs_channel_accept(ucs_fd_t listener, ucs_fd_t *channel_p)
{
    listener_t *self = (listener_t *)ucs_descriptor_find(listener, listener_close);
    ucs_status_t status = UCS_ERR_NO_PROGRESS;

    if (self == NULL) {
        return ucs_sys_error("accept on a named pipe");
    }
    ucs_mutex_lock(&self->lock);
    take_callers(self);
    if (!ucs_list_is_empty(&self->backlog)) {
        channel_t *channel = ucs_list_extract_head(&self->backlog, channel_t, link);
        *channel_p = ucs_fd_of(channel->reading.hEvent);
        status = UCS_OK;
    }
    if (ucs_list_is_empty(&self->backlog)) {
        ResetEvent(self->readable);
    }
    ucs_mutex_unlock(&self->lock);
    return status;
}

uint32_t ucs_channel_user(void)
{
    return 0;
}

ucs_status_t ucs_channel_connect(uint64_t name, UCS_V_UNUSED uint32_t user, ucs_fd_t *channel_p)
{
    char path[PATH_SIZE];
    HANDLE pipe, peer = NULL;
    DWORD mode = PIPE_READMODE_MESSAGE, owner;

    format_path(name, path);
    do {
        /* Anonymously, so that the pipe's owner cannot act in our name. */
        pipe = CreateFileA(path, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                           FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS, NULL);
    } while (pipe == INVALID_HANDLE_VALUE &&
             (GetLastError() == ERROR_PIPE_BUSY || GetLastError() == ERROR_PIPE_NOT_CONNECTED) &&
             WaitNamedPipeA(path, RENEWAL_MS));
    if (pipe == INVALID_HANDLE_VALUE) {
        return UCS_ERR_UNREACHABLE;
    }
    /* No segment could be given to another user's process. */
    if (!SetNamedPipeHandleState(pipe, &mode, NULL, NULL) ||
        !GetNamedPipeServerProcessId(pipe, &owner) ||
        (peer = OpenProcess(PROCESS_DUP_HANDLE, FALSE, owner)) == NULL) {
        CloseHandle(pipe);
        return UCS_ERR_UNREACHABLE;
    }
    channel_t *channel = channel_create(pipe, peer);
    if (channel == NULL) {
        return ucs_sys_error("connect to a named pipe");
    }
    *channel_p = ucs_fd_of(channel->reading.hEvent);
    return UCS_OK;
}

/* A write that has to wait is taken back, since it would be lost if this process ended. */
static ucs_status_t write_message(channel_t *channel, const message_t *message, DWORD length)
{
    ucs_mutex_lock(&channel->write_lock);
    DWORD error =
        WriteFile(channel->pipe, message, length, NULL, &channel->writing) ? 0 : GetLastError();
    if (error == ERROR_IO_PENDING) {
        error = cancel(channel->pipe, &channel->writing, &length);
    }
    ucs_mutex_unlock(&channel->write_lock);

    switch (error) {
    case 0:
        return UCS_OK;
    case ERROR_OPERATION_ABORTED:
        return UCS_ERR_NO_RESOURCE;
    case ERROR_NO_DATA:
    case ERROR_BROKEN_PIPE:
    case ERROR_PIPE_NOT_CONNECTED:
        return UCS_ERR_CONNECTION_RESET;
    default:
        return ucs_sys_error("write to a named pipe");
    }
}

ucs_status_t ucs_channel_send(ucs_fd_t channel, const void *data, size_t length, ucs_fd_t segment)
{
    channel_t *self = (channel_t *)ucs_descriptor_find(channel, channel_close);
    HANDLE given = NULL;

    if (self == NULL || length > MESSAGE_MAX) {
        SetLastError(ERROR_INVALID_PARAMETER);
        return ucs_sys_error("write %zu bytes to a named pipe", length);
    }
    if (segment != UCS_FD_NONE &&
        (self->peer == NULL || !DuplicateHandle(GetCurrentProcess(), ucs_fd_handle(segment),
                                                self->peer, &given, FILE_MAP_WRITE, FALSE, 0))) {
        /* A process that is ending denies access. */
        return self->peer == NULL || GetLastError() == ERROR_ACCESS_DENIED
                   ? UCS_ERR_CONNECTION_RESET
                   : ucs_sys_error("give a shared segment to another process");
    }

    message_t message = {.segment = given == NULL ? UCS_FD_NONE : ucs_fd_of(given)};
    memcpy(message.data, data, length);
    ucs_status_t status = write_message(self, &message, offsetof(message_t, data) + length);
    if (status != UCS_OK && given != NULL) {
        DuplicateHandle(self->peer, given, NULL, NULL, 0, FALSE, DUPLICATE_CLOSE_SOURCE);
    }
    return status;
}

ucs_status_t ucs_channel_recv(ucs_fd_t channel, void *data, size_t length, ucs_fd_t *segment_p)
{
    channel_t *self = (channel_t *)ucs_descriptor_find(channel, channel_close);
    ucs_status_t status = UCS_ERR_INVALID_PARAM;
    DWORD got;

    if (segment_p != NULL) {
        *segment_p = UCS_FD_NONE;
    }
    if (self == NULL) {
        return ucs_sys_error("read from a named pipe");
    }
    if (self->broken) {
        return UCS_ERR_CONNECTION_RESET;
    }
    switch (GetOverlappedResult(self->pipe, &self->reading, &got, FALSE) ? 0 : GetLastError()) {
    case ERROR_IO_INCOMPLETE:
        return UCS_ERR_NO_PROGRESS;
    case ERROR_OPERATION_ABORTED: /* The thread that started the read has ended. */
        status = UCS_ERR_NO_PROGRESS;
        break;
    case ERROR_MORE_DATA:
        break;
    case 0:
        if (got == offsetof(message_t, data) + length) {
            memcpy(data, self->message.data, length);
            status = UCS_OK;
        }
        if (status == UCS_OK && segment_p != NULL) {
            *segment_p = self->message.segment;
        } else if (got >= offsetof(message_t, data)) {
            ucs_fd_close(self->message.segment);
        }
        break;
    default:
        return UCS_ERR_CONNECTION_RESET;
    }
    start_read(self);
    return status;
}

/* PeekNamedPipe would not tell while there are messages to read. */
bool ucs_channel_has_hung_up(ucs_fd_t channel)
{
    const channel_t *self = (channel_t *)ucs_descriptor_find(channel, channel_close);
    FILE_PIPE_LOCAL_INFORMATION info;
    IO_STATUS_BLOCK result;

    return self == NULL || self->broken ||
           NtQueryInformationFile(self->pipe, &result, &info, sizeof(info),
                                  FilePipeLocalInformation) != 0 ||
           info.NamedPipeState != PIPE_CONNECTED;
}

/* A pipe cannot refuse new messages and keep old ones, so a caller, who is this user, stays. */
ucs_status_t ucs_channel_recv_or_hang_up(ucs_fd_t channel, void *data, size_t length,
                                         ucs_fd_t *segment_p)
{
    return ucs_channel_recv(channel, data, length, segment_p);
}

void ucs_channel_wait(ucs_fd_t channel, int timeout_ms)
{
    WaitForSingleObject(ucs_fd_handle(channel), timeout_ms);
}

/* There is no /dev/shm to share. */
ucs_fd_t ucs_channel_file_listen(UCS_V_UNUSED uint64_t name)
{
    return UCS_FD_NONE;
}

void ucs_channel_file_remove(UCS_V_UNUSED uint64_t name)
{
}
