/* Sets up and takes down UCP objects in step with the other side. */
#include "link.h"
#include "control.h"
#include "os.h"

#include <ucs/sys/thread.h>

#include <stdlib.h>
#include <string.h>

ucp_context_h link_context(uint64_t features, bool shared_by_threads)
{
    ucp_params_t params = {.field_mask =
                               UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED,
                           .features = features,
                           .mt_workers_shared = shared_by_threads};
    ucp_context_h context;

    tool_check(ucp_init(&params, NULL, &context), "start UCP");
    return context;
}

void link_idle(void *link)
{
    if (ucp_worker_progress(((link_t *)link)->worker) == 0) {
        ucs_thread_yield();
    }
}

static ucs_status_t wait_for(link_t *link, ucs_status_ptr_t request)
{
    ucs_status_t status;

    if (!UCS_PTR_IS_PTR(request)) {
        return UCS_PTR_STATUS(request);
    }
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
        link_idle(link);
    }
    ucp_request_free(request);
    return status;
}

void link_wait(link_t *link, ucs_status_ptr_t request, const char *what)
{
    tool_check(wait_for(link, request), what);
}

void link_flush(link_t *link)
{
    link_wait(link, ucp_ep_flush_nbx(link->ep, &(ucp_request_param_t){0}), "flush");
}

void link_barrier(link_t *link)
{
    control_swap_number(0, link_idle, link);
}

static void on_error(void *link, ucp_ep_h ep UCS_V_UNUSED, ucs_status_t status)
{
    if (!((link_t *)link)->closing) {
        tool_die("the endpoint to the other side failed: %s", ucs_status_string(status));
    }
}

void link_open(link_t *link, ucp_context_h context, ucs_thread_mode_t mode, bool handle_errors)
{
    ucp_worker_params_t worker_params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                         .thread_mode = mode};
    ucp_worker_attr_t attr = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler = {.cb = on_error, .arg = link}};
    void *address;

    *link = (link_t){0};
    tool_check(ucp_worker_create(context, &worker_params, &link->worker), "create a worker");
    tool_check(ucp_worker_query(link->worker, &attr), "get the worker's address");
    address = control_swap(attr.address, attr.address_length, NULL, NULL);
    ucp_worker_release_address(link->worker, attr.address);

    params.address = address;
    if (handle_errors) {
        params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    }
    tool_check(ucp_ep_create(link->worker, &params, &link->ep), "reach the other side");
    free(address);
    link_flush(link);
    link_barrier(link);
}

void link_close(link_t *link)
{
    link_flush(link);
    link->closing = true;
    link_barrier(link);
    /* Everything has arrived, so it does not matter that the other end may be gone. */
    wait_for(link, ucp_ep_close_nbx(link->ep, &(ucp_request_param_t){0}));
    link_barrier(link);
    ucp_worker_destroy(link->worker);
}

void link_memory_map(ucp_context_h context, void *address, size_t length, ucs_memory_type_t type,
                     unsigned flags, link_memory_t *memory)
{
    ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                      UCP_MEM_MAP_PARAM_FIELD_FLAGS | UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
        .address = address,
        .length = length,
        .memory_type = type,
        .flags = flags | (address == NULL ? UCP_MEM_MAP_ALLOCATE : 0)};
    ucp_mem_attr_t attr = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};

    *memory = (link_memory_t){0};
    tool_check(ucp_mem_map(context, &params, &memory->memh), "map memory");
    tool_check(ucp_mem_query(memory->memh, &attr), "query mapped memory");
    memory->local = address != NULL ? address : attr.address;
}

void link_memory_swap(link_t *link, ucp_context_h context, link_memory_t *memory)
{
    void *mine, *theirs;
    size_t length;

    tool_check(ucp_rkey_pack(context, memory->memh, &mine, &length), "pack a key");
    theirs = control_swap(mine, length, link_idle, link);
    ucp_rkey_buffer_release(mine);
    tool_check(ucp_ep_rkey_unpack(link->ep, theirs, &memory->rkey), "unpack a key");
    free(theirs);
    memory->remote = control_swap_number((uintptr_t)memory->local, link_idle, link);
}

void link_memory_unmap(ucp_context_h context, link_memory_t *memory)
{
    if (memory->rkey != NULL) {
        ucp_rkey_destroy(memory->rkey);
    }
    tool_check(ucp_mem_unmap(context, memory->memh), "unmap memory");
}

static int trimmed_length(const char *text)
{
    size_t length = strlen(text);

    while (length > 0 && text[length - 1] == ' ') {
        length--;
    }
    return (int)length;
}

/* Reads a row like "# | 0..1016 | eager short | shm/memory |". */
static bool parse_row(const char *line, link_protocol_t *row)
{
    char last[24], protocol[64], lane[64];

    if (sscanf(line, "# | %*[0-9]..%23[0-9inf] | %63[^|]| %63[^|]", last, protocol, lane) != 3) {
        return false;
    }
    row->last_size = strcmp(last, "inf") == 0 ? SIZE_MAX : strtoull(last, NULL, 10);
    row->name[0] = '\0';
    tool_append(row->name, sizeof(row->name), "%.*s on %.*s", trimmed_length(protocol), protocol,
                trimmed_length(lane), lane);
    return true;
}

unsigned link_protocols(const link_t *link, const char *heading, link_protocol_t *rows,
                        unsigned max)
{
    FILE *file = os_scratch_file();
    char line[TOOL_LINE_MAX];
    unsigned count = 0;
    bool found = false;

    ucp_ep_print_info(link->ep, file);
    fseek(file, 0, SEEK_SET);
    while (count < max && fgets(line, sizeof(line), file) != NULL) {
        if (!parse_row(line, &rows[count])) {
            found = found || strstr(line, heading) != NULL;
        } else if (found && rows[count++].last_size == SIZE_MAX) {
            break;
        }
    }
    fclose(file);
    return count;
}
