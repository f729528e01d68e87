/*
 * The thread that stands in for the hardware. A client that polls does the same work itself, which
 * is much faster, so the thread keeps out of its way and peers need not wake it.
 */
#include "softnd.h"

#include <stdio.h>

enum {
    SOFT_NAP_MS = 2,
    SOFT_PULSE_MS = 50 /* How soon the death of a peer is seen. */
};

ULONG soft_adapters;

static struct {
    SRWLOCK lock, thread_lock;
    HANDLE thread, bell;
    bool stopping, polled, napping, sleeping;
} soft_engine;

int soft_lock(void)
{
    AcquireSRWLockExclusive(&soft_engine.lock);
    return 0;
}

void soft_unlock(const int *held SOFT_UNUSED)
{
    ReleaseSRWLockExclusive(&soft_engine.lock);
}

HANDLE soft_bell_open(DWORD process)
{
    char name[64];
    snprintf(name, sizeof(name), "softnd-bell-%lu", process);
    return CreateEventA(NULL, FALSE, FALSE, name);
}

bool soft_map(soft_mapping_t *mapping, const char *kind, uint64_t id, size_t size, bool create)
{
    char name[64];
    snprintf(name, sizeof(name), "softnd-%s-%llx", kind, (unsigned long long)id);
    mapping->handle = create ? CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0,
                                                  (DWORD)size, name)
                             : OpenFileMappingA(FILE_MAP_WRITE, FALSE, name);
    if (mapping->handle != NULL && !(create && GetLastError() == ERROR_ALREADY_EXISTS)) {
        mapping->memory = MapViewOfFile(mapping->handle, FILE_MAP_WRITE, 0, 0, size);
    }
    if (mapping->memory == NULL) {
        soft_unmap(mapping);
    }
    return mapping->memory != NULL;
}

void soft_unmap(soft_mapping_t *mapping)
{
    if (mapping->memory != NULL) {
        UnmapViewOfFile(mapping->memory);
    }
    if (mapping->handle != NULL) {
        CloseHandle(mapping->handle);
    }
    *mapping = (soft_mapping_t){0};
}

void soft_engine_poll(void)
{
    soft_engine.polled = true;
    soft_step_all();
}

void soft_engine_kick(bool urgent)
{
    if (urgent) {
        soft_engine.polled = false;
    }
    if (soft_engine.sleeping || (urgent && soft_engine.napping)) {
        soft_engine.sleeping = soft_engine.napping = false;
        SetEvent(soft_engine.bell);
    }
}

static void soft_ask_for_bell(soft_object_t *object)
{
    const soft_connector_t *connector = (soft_connector_t *)object;
    if (connector->mine != NULL) {
        connector->mine->wants_bell = true;
    }
}

static void soft_take_pulse(soft_object_t *object)
{
    soft_connector_t *connector = (soft_connector_t *)object;
    if (connector->peer != NULL && WaitForSingleObject(connector->peer, 0) == WAIT_OBJECT_0) {
        connector->peer_died = true;
    }
}

/* Does a round of work, and returns how long to wait after it. */
static DWORD soft_engine_round(ULONGLONG *pulse)
{
    SOFT_LOCKED;
    if (soft_engine.stopping) {
        return INFINITE;
    }
    if (GetTickCount64() >= *pulse) {
        *pulse = GetTickCount64() + SOFT_PULSE_MS;
        soft_for_each(&ND_IID_CONNECTOR, soft_take_pulse);
    }
    soft_engine.napping = soft_engine.polled;
    soft_engine.sleeping = soft_engine.polled = false;
    if (soft_engine.napping) {
        return SOFT_NAP_MS;
    }
    if (soft_step_all()) {
        return 0;
    }
    /* What a peer did before it saw the request for a bell is found by the second look. */
    soft_for_each(&ND_IID_CONNECTOR, soft_ask_for_bell);
    soft_engine.sleeping = !soft_step_all();
    return soft_engine.sleeping ? SOFT_PULSE_MS : 0;
}

static DWORD WINAPI soft_engine_run(void *arg SOFT_UNUSED)
{
    ULONGLONG pulse = 0;
    for (DWORD wait = 0; wait != INFINITE; wait = soft_engine_round(&pulse)) {
        if (wait != 0) {
            WaitForSingleObject(soft_engine.bell, wait);
        }
    }
    return 0;
}

void soft_engine_adjust(void)
{
    AcquireSRWLockExclusive(&soft_engine.thread_lock);
    bool stop;
    {
        SOFT_LOCKED;
        soft_engine.stopping = soft_adapters == 0;
        stop = soft_engine.stopping && soft_engine.thread != NULL;
        if (!soft_engine.stopping && soft_engine.thread == NULL) {
            if (soft_engine.bell == NULL) {
                soft_engine.bell = soft_bell_open(GetCurrentProcessId());
            }
            soft_engine.thread = CreateThread(NULL, 0, soft_engine_run, NULL, 0, NULL);
        }
    }
    if (stop) {
        SetEvent(soft_engine.bell);
        WaitForSingleObject(soft_engine.thread, INFINITE);
        CloseHandle(soft_engine.thread);
        soft_engine.thread = NULL;
    }
    ReleaseSRWLockExclusive(&soft_engine.thread_lock);
}
