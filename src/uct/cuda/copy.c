/* A worker's copies, on streams of its own in each of the program's contexts. */
#include <uct/cuda/cuda.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>

#include <stdatomic.h>
#include <stdlib.h>

typedef struct uct_cuda_stream {
    cu_stream_t *handle; /* NULL until its first copy. */
    uct_gpu_event_t *free_events;
    atomic_bool armed; /* A callback is queued, and will signal `notifier`. */
    ucs_fd_t notifier;
    const uct_cuda_context_t *context;
} uct_cuda_stream_t;

typedef struct uct_cuda_streams {
    struct uct_cuda_streams *next;
    uct_cuda_context_t context;
    uct_cuda_stream_t by_use[UCT_GPU_STREAMS];
} uct_cuda_streams_t;

typedef struct uct_cuda_pinned {
    struct uct_cuda_pinned *next;
    void *memory;
    uct_cuda_context_t context; /* That it is registered in. Its handle is NULL if none. */
} uct_cuda_pinned_t;

struct uct_gpu_event {
    uct_gpu_event_t *next;
    cu_event_t *handle;
    uct_cuda_stream_t *stream;
};

ucs_status_t uct_cuda_queue_open(const void *config, uct_gpu_queue_t **queue_p)
{
    *queue_p = malloc(sizeof(**queue_p));
    if (*queue_p == NULL) {
        return ucs_sys_error("allocate a queue for GPU copies");
    }
    **queue_p = (uct_gpu_queue_t){.config = config};
    uct_cuda_ipc_count_queue(1);
    return UCS_OK;
}

static void close_stream(uct_cuda_stream_t *stream)
{
    bool is_alive = stream->handle != NULL && uct_cuda_reenter(stream->context);

    for (uct_gpu_event_t *event; (event = stream->free_events) != NULL; free(event)) {
        stream->free_events = event->next;
        if (is_alive) {
            uct_cuda.cuEventDestroy_v2(event->handle);
        }
    }
    if (is_alive) {
        uct_cuda.cuStreamSynchronize(stream->handle); /* For its last callback. */
        uct_cuda.cuStreamDestroy_v2(stream->handle);
        uct_cuda_leave();
    }
}

void uct_cuda_queue_close(uct_gpu_queue_t *queue)
{
    for (uct_cuda_streams_t *streams; (streams = queue->streams) != NULL; free(streams)) {
        queue->streams = streams->next;
        for (unsigned i = 0; i < UCT_GPU_STREAMS; i++) {
            close_stream(&streams->by_use[i]);
        }
    }
    for (uct_cuda_pinned_t *pinned; (pinned = queue->pinned) != NULL; free(pinned)) {
        queue->pinned = pinned->next;
        if (pinned->context.handle != NULL && uct_cuda_reenter(&pinned->context)) {
            uct_cuda.cuMemHostUnregister(pinned->memory);
            uct_cuda_leave();
        }
        ucs_aligned_free(pinned->memory);
    }
    uct_cuda_ipc_count_queue(-1);
    free(queue);
}

/* Memory of the driver's own would vanish with its context. This only stops being pinned. */
void *uct_cuda_pinned_alloc(uct_gpu_queue_t *queue, const void *local, size_t length)
{
    uct_cuda_pinned_t *pinned = malloc(sizeof(*pinned));

    if (pinned == NULL || (pinned->memory = ucs_aligned_alloc(ucs_page_size(), length)) == NULL) {
        free(pinned);
        return NULL;
    }
    int result = uct_cuda_enter(local, &pinned->context);
    if (result == CU_OK) {
        result = uct_cuda.cuMemHostRegister_v2(pinned->memory, length, CU_PINNED_FOR_ALL_CONTEXTS);
        uct_cuda_leave();
    }
    if (result != CU_OK) {
        pinned->context.handle = NULL;
        ucs_diag("cannot pin host memory (%s), so copies to and from the GPU will be slower",
                 uct_cuda_result_text(result));
    }
    pinned->next = queue->pinned;
    queue->pinned = pinned;
    return pinned->memory;
}

/* In the context, which is current. */
static int find_stream(uct_gpu_queue_t *queue, const uct_cuda_context_t *context,
                       uct_gpu_stream_t use, uct_cuda_stream_t **stream_p)
{
    uct_cuda_streams_t *streams = queue->streams;

    while (streams != NULL && streams->context.id != context->id) {
        streams = streams->next;
    }
    if (streams == NULL) {
        if ((streams = malloc(sizeof(*streams))) == NULL) {
            return CU_NO_MEMORY;
        }
        *streams = (uct_cuda_streams_t){.next = queue->streams, .context = *context};
        queue->streams = streams;
    }
    uct_cuda_stream_t *stream = *stream_p = &streams->by_use[use];
    stream->context = &streams->context;
    return stream->handle != NULL
               ? CU_OK
               : uct_cuda.cuStreamCreate(&stream->handle, CU_STREAM_NON_BLOCKING);
}

static int record(uct_cuda_stream_t *stream, uct_gpu_event_t **event_p)
{
    uct_gpu_event_t *event = stream->free_events;
    int result;

    if (event == NULL) {
        event = calloc(1, sizeof(*event));
        result = event != NULL ? uct_cuda.cuEventCreate(&event->handle, CU_EVENT_NO_TIMING)
                               : CU_NO_MEMORY;
        if (result != CU_OK) {
            free(event);
            return result;
        }
        event->stream = stream;
    }
    result = uct_cuda.cuEventRecord(event->handle, stream->handle);
    stream->free_events = result == CU_OK ? event->next : event;
    *event_p = event;
    return result;
}

static int start(uct_cuda_stream_t *stream, const uct_gpu_copy_t *copy, uct_gpu_event_t **event_p)
{
    int result = copy->from != NULL
                     ? uct_cuda.cuMemcpyAsync(copy->to, copy->from, copy->length, stream->handle)
                     : uct_cuda.cuMemsetD8Async(copy->to, 0, copy->length, stream->handle);

    if (result != CU_OK || event_p == NULL) {
        return result != CU_OK ? result : uct_cuda.cuStreamSynchronize(stream->handle);
    }
    if ((result = record(stream, event_p)) != CU_OK) {
        uct_cuda.cuStreamSynchronize(stream->handle);
    }
    return result;
}

ucs_status_t uct_cuda_copy(uct_gpu_queue_t *queue, const uct_gpu_copy_t *copy,
                           uct_gpu_event_t **event_p)
{
    uct_cuda_context_t context;
    uct_cuda_stream_t *stream = NULL;

    int result = uct_cuda_enter(copy->local, &context);
    if (result == CU_OK) {
        result = find_stream(queue, &context, copy->stream, &stream);
        result = result == CU_OK ? start(stream, copy, event_p) : result;
        uct_cuda_leave();
    }
    return uct_cuda_status(result, "copy GPU memory");
}

ucs_status_t uct_cuda_poll(uct_gpu_event_t *event, bool wait)
{
    int mode = CU_CAPTURE_RELAXED; /* Or this would spoil a graph that any thread is capturing. */

    uct_cuda.cuThreadExchangeStreamCaptureMode(&mode);
    int result = (wait ? uct_cuda.cuEventSynchronize : uct_cuda.cuEventQuery)(event->handle);
    uct_cuda.cuThreadExchangeStreamCaptureMode(&mode);
    if (result == CU_NOT_READY) {
        return UCS_INPROGRESS;
    }
    event->next = event->stream->free_events;
    event->stream->free_events = event;
    return uct_cuda_status(result, "copy GPU memory");
}

/* On the driver's thread. Unlike a host function, it also runs after the context has failed. */
static void on_stream_reached(UCS_V_UNUSED cu_stream_t *handle, UCS_V_UNUSED int result, void *arg)
{
    uct_cuda_stream_t *stream = arg;
    ucs_fd_t notifier = stream->notifier;

    atomic_store(&stream->armed, false);
    ucs_notifier_signal(notifier);
}

bool uct_cuda_arm(uct_gpu_event_t *event, ucs_fd_t notifier)
{
    uct_cuda_stream_t *stream = event->stream;

    if (atomic_load(&stream->armed)) {
        return true;
    }
    if (!uct_cuda_reenter(stream->context)) {
        return false;
    }
    stream->notifier = notifier;
    atomic_store(&stream->armed, true);
    int result = uct_cuda.cuStreamAddCallback(stream->handle, on_stream_reached, stream, 0);
    uct_cuda_leave();
    if (result != CU_OK) {
        atomic_store(&stream->armed, false);
    }
    return result == CU_OK;
}
