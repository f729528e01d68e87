/* Telling kinds of memory apart, mapping them, and what the library leaves alone. */
#include "pair.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static uint64_t memory_types(void)
{
    ucp_context_attr_t attr = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};

    CHECK(ucp_context_query(context, &attr) == UCS_OK);
    return attr.memory_types;
}

/* With no address, the memory is allocated. */
static ucs_status_t map(void *address, ucs_memory_type_t type, ucp_mem_h *memh_p,
                        ucp_mem_attr_t *attr)
{
    ucp_mem_map_params_t params = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                      UCP_MEM_MAP_PARAM_FIELD_FLAGS |
                      (type != UCS_MEMORY_TYPE_UNKNOWN ? UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE : 0),
        .address = address,
        .length = 4 * KIB,
        .flags = address == NULL ? UCP_MEM_MAP_ALLOCATE : 0,
        .memory_type = type};

    ucs_status_t status = ucp_mem_map(context, &params, memh_p);
    attr->field_mask = UCP_MEM_ATTR_FIELD_ADDRESS | UCP_MEM_ATTR_FIELD_MEM_TYPE;
    return status == UCS_OK ? ucp_mem_query(*memh_p, attr) : status;
}

static ucs_memory_type_t type_of(void *address)
{
    ucp_mem_attr_t attr;
    ucp_mem_h memh;

    CHECK(map(address, UCS_MEMORY_TYPE_UNKNOWN, &memh, &attr) == UCS_OK &&
          ucp_mem_unmap(context, memh) == UCS_OK);
    return attr.mem_type;
}

void test_queries(void)
{
    static const ucs_memory_type_t types[] = {UCS_MEMORY_TYPE_HOST, UCS_MEMORY_TYPE_CUDA,
                                              UCS_MEMORY_TYPE_CUDA_MANAGED};
    ucp_mem_attr_t attr;
    ucp_mem_h memh;

    CHECK(memory_types() == 7 && type_of(NULL) == UCS_MEMORY_TYPE_HOST);
    for (kind_t kind = HOST; kind <= SECOND_GPU; kind++) {
        buffer_t buffer = buffer_new(kind, 4 * KIB, 0);
        CHECK(kind <= MANAGED ? type_of(buffer.data) == types[kind]
                              : type_of(buffer.data) != UCS_MEMORY_TYPE_HOST);
        buffer_free(buffer);
    }
    for (kind_t kind = HOST; kind <= MANAGED; kind++) {
        CHECK(map(NULL, types[kind], &memh, &attr) == UCS_OK && attr.mem_type == types[kind]);
        CHECK(type_of(attr.address) == types[kind] && ucp_mem_unmap(context, memh) == UCS_OK);
        CHECK(kind == HOST || CU(cuMemFree_v2)((uintptr_t)attr.address) != 0);
    }
}

void test_switched_off(void)
{
    ucp_mem_attr_t attr;
    ucp_mem_h memh;

    CHECK(memory_types() == UCS_BIT(UCS_MEMORY_TYPE_HOST));
    CHECK(map(NULL, UCS_MEMORY_TYPE_CUDA, &memh, &attr) != UCS_OK);
    CHECK(on_ucx || (logged_lines-- == 1 && strstr(last_line, "UCX_TLS") != NULL));
}

/* What the CPU cannot use is refused, in a line that has the `fix`. */
static void check_refusals(const char *fix)
{
    buffer_t host = buffer_new(HOST, MIB, 0);
    window_t window = window_open(host);
    ucp_mem_attr_t attr;
    ucp_mem_h memh;

    pass(HOST, HOST, 8);
    start_cuda();
    CHECK(memory_types() == UCS_BIT(UCS_MEMORY_TYPE_HOST));
    for (size_t length = 8; length <= MIB; length *= 256) {
        buffer_t buffer = buffer_new(DEVICE, length, 0);
        CHECK(await(post(buffer)) == UCS_ERR_UNSUPPORTED && logged_lines-- == 1);
        CHECK(await(post_stream(buffer)) == UCS_ERR_UNSUPPORTED && logged_lines-- == 1);
        CHECK(is_receiver || (await(ucp_put_nbx(ep, buffer.data, length, window.address,
                                                window.rkey, &no_param)) == UCS_ERR_UNSUPPORTED &&
                              logged_lines-- == 1));
        CHECK(map(buffer.data, UCS_MEMORY_TYPE_UNKNOWN, &memh, &attr) == UCS_ERR_UNSUPPORTED);
        CHECK(logged_lines-- == 1 && strstr(last_line, fix) != NULL);
        CHECK(map(NULL, UCS_MEMORY_TYPE_CUDA, &memh, &attr) == UCS_ERR_UNSUPPORTED);
        CHECK(logged_lines-- == 1 && strstr(last_line, fix) != NULL);
        buffer_free(buffer);
        pass(HOST, MANAGED, length);
    }
    window_close(window);
    buffer_free(host);
}

void test_unlisted(void)
{
    check_refusals("add cuda to UCX_TLS");
}

void test_old_driver(void)
{
    if (driver_has("cuCtxGetId")) {
        skip("it needs a driver for CUDA 11, or the stand-in and glibc");
    }
    check_refusals("install one for CUDA 12.0");
}

/* One address holds device memory, host memory and other device memory in turn. */
void test_reused_address(void)
{
    buffer_t first = buffer_new(DEVICE, MIB, is_sender);
    char *page = first.data - (uintptr_t)first.data % getpagesize();

    need_stand_in();
    CHECK(await(post(first)) == UCS_OK && buffer_holds(first, 1));
    barrier();
    buffer_free(first);

    char *host = mmap(page, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(host == page && type_of(host) == UCS_MEMORY_TYPE_HOST);
    memset(host, is_sender, MIB);
    CHECK(await(post((buffer_t){HOST, host, MIB})) == UCS_OK && host[MIB - 1] == 1);
    munmap(host, MIB);

    buffer_t second = buffer_new(DEVICE, MIB, 2 * is_sender);
    CHECK(second.data == first.data && await(post(second)) == UCS_OK && buffer_holds(second, 2));
    barrier();
    buffer_free(second);
}

static bool is_active(int device)
{
    int active = 0;

    CU(cuDevicePrimaryCtxGetState)(device, &(unsigned){0}, &active);
    return active;
}

static void *post_without_context(void *buffer)
{
    CUcontext after;

    CHECK(await(post(*(buffer_t *)buffer)) == UCS_OK);
    CHECK(CU(cuCtxGetCurrent)(&after) == 0 && after == NULL);
    return NULL;
}

static void post_from_threads(void)
{
    pthread_t thread;

    for (unsigned i = 0; i < 6; i++) {
        buffer_t buffer = buffer_new(DEVICE + i / 2, i % 2 ? MIB : 8, is_sender);
        CHECK(pthread_create(&thread, NULL, post_without_context, &buffer) == 0 &&
              pthread_join(thread, NULL) == 0 && buffer_holds(buffer, 1));
        buffer_free(buffer);
    }
}

void test_no_context(void)
{
    post_from_threads();
    CHECK(!is_active(1));
}

/* A program that uses only the second GPU gets no context on the first. */
void test_second_gpu(void)
{
    CUcontext second;

    need_stand_in();
    CHECK(CU(cuInit)(0) == 0 && CU(cuDevicePrimaryCtxRetain)(&second, 1) == 0 &&
          CU(cuCtxSetCurrent)(second) == 0);
    post_from_threads();
    CHECK(!is_active(0));
}

/* The library's streams, pinned buffers and open handles go with a context that is reset. */
void test_reset_context(void)
{
    for (int round = 0; round < 2; round++) {
        pass(DEVICE, DEVICE, MIB);
        pass(DEVICE, DEVICE, 100 * KIB);
        barrier();
        CHECK(CU(cuDevicePrimaryCtxReset_v2)(0) == 0);
        if (round == 0) {
            start_cuda();
        }
    }
    ucp_worker_destroy(worker);
    worker = NULL;
    CHECK(!is_active(0));
}

static bool is_loaded(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_NOLOAD);

    return library != NULL && dlclose(library) == 0;
}

/* Passes a message while a library is the last that was loaded, which dlclose then unloads. */
static void pass_with_library(const char *name)
{
    void *library = dlopen(name, RTLD_NOW);

    CHECK(library != NULL && memory_types() == 7);
    pass(HOST, HOST, 8);
    CHECK(dlclose(library) == 0 && !is_loaded(name));
    pass(HOST, HOST, MIB);
}

/* As in Python: other libraries come and go, and the driver is loaded long after ucp_init. */
void test_late_driver(void)
{
    pass(HOST, HOST, 8);
    pass_with_library("libnss_files.so.2");
    pass_with_library("libnss_dns.so.2");
    CHECK(!is_loaded("libcuda.so.1"));

    start_cuda();
    pass(DEVICE, DEVICE, 8);
    pass(DEVICE, DEVICE, MIB);
}

static int count_marker(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(int *)count += strncmp(info->dlpi_name, "/proc/", strlen("/proc/")) == 0;
    return 0;
}

static int count_markers(void)
{
    int count = 0;

    dl_iterate_phdr(count_marker, &count);
    return count;
}

/* Workers share the library that marks the end of the loader's list, and it goes with the last. */
void test_closed_library(void)
{
    ucp_worker_h idle;

    CHECK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &idle) == UCS_OK);
    pass(HOST, HOST, 8);
    CHECK(count_markers() == 1);
    for (int i = 0; i < 3; i++) {
        pass_with_library("libnss_files.so.2");
    }
    CHECK(count_markers() == 2);
    barrier();
    ucp_worker_destroy(idle);
    ucp_worker_destroy(worker);
    worker = NULL;
    CHECK(count_markers() == 0);
}

/* With no descriptor for that library, the driver is still seen to arrive. */
void test_no_marker(void)
{
    struct rlimit limit;

    pass(HOST, HOST, 8);
    void *library = dlopen("libnss_files.so.2", RTLD_NOW);
    CHECK(library != NULL && getrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){1, limit.rlim_max}) == 0);
    pass(HOST, HOST, 8);
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0 && count_markers() == 0);
    CHECK(dlclose(library) == 0 && !is_loaded("libnss_files.so.2"));
    start_cuda();
    pass(DEVICE, DEVICE, 8);
}

void test_idle_driver(void)
{
    ucp_mem_attr_t attr;
    ucp_mem_h memh;

    need_stand_in();
    pass(HOST, HOST, 8);
    pass(HOST, HOST, MIB);
    CHECK(memory_types() == 7 && CU(softcuda_count)("cuInit") == 0);
    CHECK(CU(softcuda_count)("cuPointerGetAttributes") == 0);

    CHECK(CU(cuInit)(0) == 0 && map(NULL, UCS_MEMORY_TYPE_CUDA, &memh, &attr) != UCS_OK);
    CHECK(logged_lines-- == 1 && !is_active(0) && !is_active(1));
    start_cuda();
    pass(DEVICE, DEVICE, 8);
}

static ucs_status_t add(window_t window, const void *operand, void *reply)
{
    ucp_request_param_t param = {.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER,
                                 .datatype = ucp_dt_make_contig(8),
                                 .reply_buffer = reply};

    return await(ucp_atomic_op_nbx(ep, UCP_ATOMIC_OP_ADD, operand, 1, (window.address + 7) & ~7ull,
                                   window.rkey, &param));
}

void test_atomics(void)
{
    buffer_t local = buffer_new(DEVICE, 8, 0);
    uint64_t five = 5, old;

    for (kind_t kind = HOST; kind <= MANAGED; kind++) {
        buffer_t buffer = buffer_new(kind, 16, 0);
        window_t window = window_open(buffer);
        if (is_sender && kind == DEVICE) {
            CHECK(add(window, &five, &old) == UCS_ERR_UNSUPPORTED && logged_lines-- == 1);
        } else if (is_sender) {
            CHECK(add(window, local.data, &old) == UCS_ERR_UNSUPPORTED && logged_lines-- == 1);
            CHECK(add(window, &five, local.data) == UCS_ERR_UNSUPPORTED && logged_lines-- == 1);
            CHECK(ucp_atomic_cswap64(ep, 0, 1, (window.address + 7) & ~7ull, window.rkey,
                                     (uint64_t *)local.data) == UCS_ERR_UNSUPPORTED &&
                  logged_lines-- == 1);
            CHECK(add(window, &five, &old) == UCS_OK && old == 0);
            CHECK(add(window, &five, &old) == UCS_OK && old == 5);
        }
        window_close(window);
        buffer_free(buffer);
    }
    buffer_free(local);
}

/* Each entry of a list is in another kind of memory, and the two sides' kinds differ. */
void test_mixed_list(void)
{
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE,
                                 .datatype = ucp_dt_make_iov()};
    buffer_t parts[3];
    ucp_dt_iov_t iov[3];

    for (size_t length = 100; length < 2 * MIB; length *= 100) {
        for (int i = 0; i < 3; i++) {
            parts[i] = buffer_new((i + is_sender) % 3, length, is_sender * (i + 1));
            iov[i] = (ucp_dt_iov_t){parts[i].data, length};
        }
        CHECK(await(is_sender ? ucp_tag_send_nbx(ep, iov, 3, 1, &param)
                              : ucp_tag_recv_nbx(worker, iov, 3, 1, -1, &param)) == UCS_OK);
        for (int i = 0; i < 3; i++) {
            CHECK(buffer_holds(parts[i], i + 1));
            buffer_free(parts[i]);
        }
    }
}

/* A receive that may not return a request has its bytes on the GPU when it returns. */
void test_at_once(void)
{
    ucp_request_param_t now = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    buffer_t buffer = buffer_new(DEVICE, 200 * KIB, is_sender);
    void *result = is_sender ? post(buffer) : UCS_STATUS_PTR(UCS_ERR_NO_RESOURCE);

    while (result == UCS_STATUS_PTR(UCS_ERR_NO_RESOURCE)) {
        progress();
        result = ucp_tag_recv_nbx(worker, buffer.data, buffer.length, 1, -1, &now);
    }
    CHECK((is_sender ? await(result) == UCS_OK : result == NULL) && buffer_holds(buffer, 1));
    buffer_free(buffer);
}
