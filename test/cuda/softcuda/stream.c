/*
 * Streams, events and copies. A copy reads its source only when it runs: at the second look at its
 * stream, by a query or by the driver's own thread, or when somebody waits for it.
 */
#include "softcuda.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SHORT_COPY_MAX = 64 * 1024,
    TICK_US = 300
};

typedef void (*callback_t)(CUstream stream, int error, void *arg);

/* A copy or a callback. */
typedef struct work {
    struct work *next;
    CUdeviceptr to, from; /* With no source, it fills with `value`. */
    size_t length;
    unsigned char value;
    callback_t callback;
    void *arg;
    bool seen;
} work_t;

/* Streams and events are never freed, so that the use of a dead one shows. */
struct stream {
    struct stream *next;
    CUcontext context;
    uint64_t context_id; /* Zero once it is destroyed. */
    work_t *first, *last;
    uint64_t queued, done;
};

struct event {
    struct event *next;
    CUcontext context;
    uint64_t context_id;
    CUstream stream;
    uint64_t place;
};

static CUstream streams;
static CUevent events;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static bool held, thread_started;

static void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    require(memory != NULL, "out of memory");
    return memory;
}

static void run_copy(CUcontext context, const work_t *work)
{
    char *to, *from;

    context->error = context->error != 0 ? context->error : take_fault("copy");
    if (context->error != 0) {
        return;
    }
    resolve(work->to, work->length, &to);
    resolve(work->from, work->length, &from);
    if (from != NULL) {
        memmove(to, from, work->length);
    } else {
        memset(to, work->value, work->length);
    }
}

static void run_first(CUstream stream)
{
    work_t *work = stream->first;

    require(!held || work->length <= SHORT_COPY_MAX, "a thread waited for a long copy");
    if (work->callback != NULL) {
        in_callback = true;
        work->callback(stream, stream->context->error, work->arg);
        in_callback = false;
    } else {
        run_copy(stream->context, work);
    }
    stream->first = work->next;
    stream->done++;
    free(work);
}

static void look_at(CUstream stream)
{
    while (stream->first != NULL && stream->first->seen &&
           (!held || stream->first->length <= SHORT_COPY_MAX)) {
        run_first(stream);
    }
    for (work_t *work = stream->first; work != NULL; work = work->next) {
        work->seen = true;
    }
}

static int wait_for(CUstream stream, uint64_t place)
{
    while (stream->done < place) {
        run_first(stream);
    }
    return stream->context->error;
}

static void *run_thread(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        bool idle = true;
        for (CUstream stream = streams; stream != NULL; stream = stream->next) {
            look_at(stream);
            idle &= stream->first == NULL;
        }
        if (idle) {
            pthread_cond_wait(&has_work, &lock);
        }
        pthread_mutex_unlock(&lock);
        usleep(TICK_US);
        pthread_mutex_lock(&lock);
    }
    return unused;
}

static void enqueue(CUstream stream, work_t model)
{
    work_t *work = allocate(sizeof(*work));
    pthread_t thread;

    *work = model;
    *(stream->first != NULL ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    stream->queued++;
    if (!thread_started) {
        thread_started = true;
        require(pthread_create(&thread, NULL, run_thread, NULL) == 0, "out of threads");
        pthread_detach(thread);
    }
    pthread_cond_signal(&has_work);
}

void softcuda_hold(bool hold)
{
    pthread_mutex_lock(&lock);
    held = hold;
    pthread_mutex_unlock(&lock);
}

bool is_held(void)
{
    return held;
}

bool is_busy(CUdeviceptr address, size_t length)
{
    for (CUstream stream = streams; stream != NULL; stream = stream->next) {
        for (const work_t *work = stream->first; work != NULL; work = work->next) {
            if ((work->to < address + length && address < work->to + work->length) ||
                (work->from < address + length && address < work->from + work->length)) {
                return true;
            }
        }
    }
    return false;
}

bool softcuda_is_busy(const void *address, size_t length)
{
    pthread_mutex_lock(&lock);
    bool busy = is_busy((uintptr_t)address, length);
    pthread_mutex_unlock(&lock);
    return busy;
}

void finish_copies_of(CUcontext context)
{
    for (CUstream stream = streams; stream != NULL; stream = stream->next) {
        wait_for(stream, stream->context == context ? stream->queued : 0);
    }
}

static CUstream new_stream(void)
{
    CUstream stream = allocate(sizeof(*stream));

    *stream = (struct stream){.next = streams, .context = current(), .context_id = current()->id};
    return streams = stream;
}

/* The handles up to 2 name the current context's own stream. Stores the real one. */
static int enter_stream(const char *name, CUstream *stream_p)
{
    bool is_null = (uintptr_t)*stream_p <= 2;
    int error = enter(name, is_null ? NEEDS_CONTEXT : NEEDS_INIT);

    if (error == 0 && is_null) {
        *stream_p = current()->null_stream != NULL ? current()->null_stream : new_stream();
        current()->null_stream = *stream_p;
    }
    require(error != 0 || (*stream_p)->context_id == (*stream_p)->context->id,
            "a stream was used after it or its context was destroyed");
    return error;
}

static int enter_event(const char *name, CUevent event)
{
    int error = enter(name, NEEDS_INIT);

    require(event->context_id == event->context->id,
            "an event was used after it or its context was destroyed");
    return error;
}

EXPORT int cuStreamCreate(CUstream *stream_p, unsigned flags)
{
    int error = enter(__func__, NEEDS_CONTEXT);

    if (error != 0 || flags > 1) {
        return leave(error != 0 ? error : CUDA_INVALID_VALUE);
    }
    *stream_p = new_stream();
    return leave(0);
}

EXPORT int cuStreamDestroy_v2(CUstream stream)
{
    int error = enter_stream(__func__, &stream);

    stream->context_id = error == 0 ? 0 : stream->context_id;
    return leave(error);
}

int cuStreamSynchronize(CUstream stream)
{
    int error = enter_stream(__func__, &stream);
    return leave(error != 0 ? error : wait_for(stream, stream->queued));
}

EXPORT int cuStreamAddCallback(CUstream stream, callback_t callback, void *arg, unsigned flags)
{
    int error = enter_stream(__func__, &stream);

    if (error != 0 || flags != 0) {
        return leave(error != 0 ? error : CUDA_INVALID_VALUE);
    }
    enqueue(stream, (work_t){.callback = callback, .arg = arg});
    return leave(0);
}

static int start_copy(const char *name, CUstream stream, work_t work)
{
    int error = enter_stream(name, &stream);
    char *bytes;
    place_t to = resolve(work.to, work.length, &bytes);
    place_t from = work.from != 0 ? resolve(work.from, work.length, &bytes) : ON_DEVICE;

    if (error != 0 || current() == NULL || stream->context->error != 0) {
        return leave(error != 0  ? error
                     : current() ? stream->context->error
                                 : CUDA_INVALID_CONTEXT);
    }
    if (to == OUT_OF_RANGE || from == OUT_OF_RANGE) {
        return leave(CUDA_INVALID_VALUE);
    }
    add_count(to != ON_DEVICE     ? "bytes to host"
              : from != ON_DEVICE ? "bytes to device"
                                  : "bytes between devices",
              work.length);
    enqueue(stream, work);
    if (to == PAGEABLE || from == PAGEABLE) {
        add_count("pageable copies", 1);
        error = wait_for(stream, stream->queued);
    }
    return leave(error);
}

int cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t length, CUstream stream)
{
    return start_copy(__func__, stream, (work_t){.to = to, .from = from, .length = length});
}

EXPORT int cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t length, CUstream stream)
{
    return cuMemcpyAsync(to, from, length, stream);
}

EXPORT int cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t length)
{
    int error = cuMemcpyAsync(to, (uintptr_t)from, length, NULL);
    return error != 0 ? error : cuStreamSynchronize(NULL);
}

EXPORT int cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t length, CUstream stream)
{
    return start_copy(__func__, stream, (work_t){.to = to, .length = length, .value = value});
}

EXPORT int cuThreadExchangeStreamCaptureMode(int *mode_p)
{
    static _Thread_local int mode;
    int old = mode;

    require(*mode_p >= 0 && *mode_p <= 2, "there is no such mode of capture");
    mode = *mode_p;
    *mode_p = old;
    return 0;
}

EXPORT int cuEventCreate(CUevent *event_p, unsigned flags)
{
    int error = enter(__func__, NEEDS_CONTEXT);

    if (error != 0 || flags > 7) {
        return leave(error != 0 ? error : CUDA_INVALID_VALUE);
    }
    *event_p = allocate(sizeof(**event_p));
    **event_p = (struct event){.next = events, .context = current(), .context_id = current()->id};
    events = *event_p;
    return leave(0);
}

EXPORT int cuEventDestroy_v2(CUevent event)
{
    int error = enter_event(__func__, event);

    event->context_id = error == 0 ? 0 : event->context_id;
    return leave(error);
}

EXPORT int cuEventRecord(CUevent event, CUstream stream)
{
    int error = enter_stream(__func__, &stream);

    if (error != 0 || event->context_id != stream->context_id) {
        return leave(error != 0 ? error : CUDA_INVALID_HANDLE);
    }
    event->stream = stream;
    event->place = stream->queued;
    return leave(stream->context->error);
}

EXPORT int cuEventQuery(CUevent event)
{
    int error = enter_event(__func__, event);

    if (error != 0 || event->stream == NULL) {
        return leave(error);
    }
    look_at(event->stream);
    return leave(event->stream->done < event->place ? CUDA_NOT_READY : event->context->error);
}

EXPORT int cuEventSynchronize(CUevent event)
{
    int error = enter_event(__func__, event);
    return leave(error != 0 || event->stream == NULL ? error
                                                     : wait_for(event->stream, event->place));
}
