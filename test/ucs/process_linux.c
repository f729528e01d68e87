/* The process is the user's: its standard descriptors may be closed, and it may fork at any time.
 */
#include <ucs/cases_linux.h>

#include <ucp/api/ucp.h>
#include <ucs/config/global_opts.h>
#include <ucs/memory/memtype_cache.h>
#include <ucs/sys/channel.h>
#include <ucs/sys/host.h>
#include <ucs/sys/module.h>
#include <ucs/sys/shmem.h>
#include <ucs/sys/thread.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum {
    TRIALS = 40,
    FORKS = 4
};

static ucp_context_h open_context(const char *transports)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_WAKEUP};
    ucp_config_t *config;
    ucp_context_h context;

    CHECK(ucp_config_read(NULL, NULL, &config) == UCS_OK);
    CHECK(ucp_config_modify(config, "TLS", transports) == UCS_OK);
    CHECK(ucp_config_modify(config, "NET_DEVICES", "lo") == UCS_OK);
    CHECK(ucp_init(&params, config, &context) == UCS_OK);
    ucp_config_release(config);
    return context;
}

static void finish(ucp_worker_h workers[2], void *request)
{
    while (UCS_PTR_IS_PTR(request) && ucp_request_check_status(request) == UCS_INPROGRESS) {
        ucp_worker_progress(workers[0]);
        ucp_worker_progress(workers[1]);
    }
    CHECK(!UCS_PTR_IS_ERR(request));
    if (request != NULL) {
        CHECK(ucp_request_check_status(request) == UCS_OK);
        ucp_request_free(request);
    }
}

/* Two workers pass a message and read allocated memory. `midway` runs with all of it open. */
static void use(ucp_context_h context, void (*midway)(void))
{
    static const ucp_request_param_t plain;
    ucp_mem_map_params_t map = {.field_mask =
                                    UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS,
                                .length = 4096,
                                .flags = UCP_MEM_MAP_ALLOCATE};
    ucp_mem_attr_t memory = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    ucp_worker_h workers[2];
    ucp_address_t *address;
    uint64_t sent = 7, got = 0;
    ucp_mem_h memh;
    ucp_rkey_h rkey;
    ucp_ep_h ep;
    size_t length;
    void *packed;

    CHECK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &workers[0]) == UCS_OK);
    CHECK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &workers[1]) == UCS_OK);
    CHECK(ucp_worker_get_address(workers[1], &address, &length) == UCS_OK);
    ucp_ep_params_t to = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = address};
    CHECK(ucp_ep_create(workers[0], &to, &ep) == UCS_OK);
    void *receive = ucp_tag_recv_nbx(workers[1], &got, sizeof(got), 0, 0, &plain);
    finish(workers, ucp_tag_send_nbx(ep, &sent, sizeof(sent), 0, &plain));
    finish(workers, receive);
    CHECK(got == sent);

    CHECK(ucp_mem_map(context, &map, &memh) == UCS_OK && ucp_mem_query(memh, &memory) == UCS_OK);
    CHECK(ucp_rkey_pack(context, memh, &packed, &length) == UCS_OK);
    CHECK(ucp_ep_rkey_unpack(ep, packed, &rkey) == UCS_OK);
    *(uint64_t *)memory.address = ++sent;
    if (midway != NULL) {
        midway();
    }
    finish(workers, ucp_get_nbx(ep, &got, sizeof(got), (uintptr_t)memory.address, rkey, &plain));
    CHECK(got == sent);

    ucp_rkey_destroy(rkey);
    ucp_rkey_buffer_release(packed);
    finish(workers, ucp_ep_close_nbx(ep, &plain));
    CHECK(ucp_mem_unmap(context, memh) == UCS_OK);
    ucp_worker_release_address(workers[1], address);
    ucp_worker_destroy(workers[0]);
    ucp_worker_destroy(workers[1]);
}

static void live(const char *transports, void (*midway)(void))
{
    ucp_context_h context = open_context(transports);

    use(context, midway);
    ucp_cleanup(context);
}

static void close_streams(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        close(fd);
    }
}

/* The service thread may be making a descriptor, and fills the three while it does. */
static void check_streams_are_closed(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        int flags = fcntl(fd, F_GETFL);
        CHECK(flags < 0 || (flags & O_PATH));
    }
}

static void closed_streams_stay_closed(void)
{
    close_streams();
    live("sm", check_streams_are_closed);
    live("tcp", check_streams_are_closed);
}

static void *print_for_ever(UCS_V_UNUSED void *arg)
{
    static const char text[] = "a line for a stream that is closed\n";

    for (unsigned i = 0;; i++) {
        (void)!write(1 + i % 2, text, sizeof(text));
    }
    return NULL;
}

static void a_thread_may_print_to_closed_streams_meanwhile(void)
{
    pthread_t thread;

    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    CHECK(pthread_create(&thread, NULL, print_for_ever, NULL) == 0);
    for (unsigned i = 0; i < TRIALS; i++) {
        live(i % 2 ? "sm" : "tcp", NULL);
    }
}

static void closed_streams_are_no_room_for_a_caller_or_a_segment(void)
{
    ucs_fd_t listener, caller, callee, segment;
    struct rlimit limit;
    uint64_t name;
    char byte = 0;

    CHECK(ucs_random_id(&name) == UCS_OK && ucs_channel_listen(name, &listener) == UCS_OK);
    CHECK(ucs_channel_connect(name, 0, &caller) == UCS_OK && getrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(ucs_shmem_create("segment", 1, &segment) == UCS_OK);
    CHECK(ucs_channel_send(caller, &byte, 1, segment) == UCS_OK);
    close_streams();

    struct rlimit full = {segment + 1, limit.rlim_max};
    CHECK(setrlimit(RLIMIT_NOFILE, &full) == 0);
    CHECK(ucs_channel_accept(listener, &callee) == UCS_ERR_NO_RESOURCE);
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0 && ucs_channel_accept(listener, &callee) == UCS_OK);
    CHECK(setrlimit(RLIMIT_NOFILE, &full) == 0);
    CHECK(ucs_channel_recv(callee, &byte, 1, &segment) == UCS_ERR_NO_RESOURCE);
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(ucs_channel_recv(callee, &byte, 1, &segment) == UCS_OK && segment > STDERR_FILENO);
    check_streams_are_closed();
}

static const char *const everything = "sm,tcp";

static void *churn_contexts(UCS_V_UNUSED void *arg)
{
    for (unsigned i = 0;; i++) {
        /* Asking for every transport loads the modules. */
        uct_tl_list(NULL, (const uct_tl_t *[UCT_TL_MAX]){0});
        live(i % 2 ? "tcp" : everything, NULL);
    }
    return NULL;
}

static void *churn_workers(UCS_V_UNUSED void *arg)
{
    for (ucp_context_h context = open_context(everything);;) {
        use(context, NULL);
    }
    return NULL;
}

static void touch_process_state(void)
{
    static char device[64];

    CHECK(ucs_global_opts_set_value("LOG_FILE", "stderr") == UCS_OK && *ucs_host_name() != '\0');
    ucs_memtype_cache_update(device, sizeof(device), UCS_MEMORY_TYPE_CUDA, 0, 0);
    ucs_memtype_cache_remove(device, sizeof(device));
}

static void *churn_process_state(UCS_V_UNUSED void *arg)
{
    for (;;) {
        touch_process_state();
    }
    return NULL;
}

/* Each trial is a new process, so that the other thread's very first calls are met too. */
static void fork_during(void *(*churn)(void *))
{
    SKIP_UNLESS(MAY_FORK_AMONG_THREADS);
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        pid_t parent = spawn(), children[FORKS];
        pthread_t thread;

        if (parent != 0) {
            CHECK(reap(parent) == 0);
            continue;
        }
        CHECK(pthread_create(&thread, NULL, churn, NULL) == 0);
        usleep(trial * 100);
        for (unsigned i = 0; i < FORKS; i++) {
            if ((children[i] = spawn()) == 0) {
                touch_process_state();
                uct_tl_list(NULL, (const uct_tl_t *[UCT_TL_MAX]){0});
                live(i % 2 ? "tcp" : everything, NULL);
                _exit(0);
            }
        }
        for (unsigned i = 0; i < FORKS; i++) {
            CHECK(reap(children[i]) == 0);
        }
        _exit(0);
    }
}

static void a_fork_may_meet_a_thread_making_contexts(void)
{
    fork_during(churn_contexts);
}

static void a_fork_may_meet_a_thread_making_workers(void)
{
    fork_during(churn_workers);
}

static void a_fork_may_meet_a_thread_changing_settings(void)
{
    fork_during(churn_process_state);
}

static pthread_mutex_t loader_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static atomic_int loading, searches;

/* Stands in front of the C library's, with a lock like the one that it runs constructors under. */
void *dlopen(const char *file, int mode)
{
    void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");

    loading++;
    searches += file != NULL && strstr(file, "libcuda") != NULL;
    pthread_mutex_lock(&loader_lock);
    void *library = real(file, mode);
    pthread_mutex_unlock(&loader_lock);
    loading--;
    return library;
}

static void *open_every_transport(UCS_V_UNUSED void *arg)
{
    ucp_cleanup(open_context("all"));
    return NULL;
}

static void the_gpu_driver_is_searched_for_once(void)
{
    open_every_transport(NULL);
    open_every_transport(NULL);
    CHECK(searches == 1);
}

/* Starts a thread that makes a context, and returns once that waits for the loader. */
static pthread_t block_in_loader(void)
{
    pthread_t thread;

    pthread_mutex_lock(&loader_lock);
    CHECK(pthread_create(&thread, NULL, open_every_transport, NULL) == 0);
    await_flag(&loading);
    return thread;
}

static void *fork_outside_loader(UCS_V_UNUSED void *arg)
{
    pid_t child = spawn();

    if (child == 0) {
        _exit(loading);
    }
    CHECK(reap(child) == 0);
    return NULL;
}

static void a_fork_waits_for_the_loader(void)
{
    SKIP_UNLESS(MAY_FORK_AMONG_THREADS);
    pthread_t thread = block_in_loader(), forker;

    CHECK(pthread_create(&forker, NULL, fork_outside_loader, NULL) == 0);
    usleep(20000);
    pthread_mutex_unlock(&loader_lock);
    CHECK(pthread_join(forker, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

/* As a library's constructor may, while another thread's ucp_init waits for it to return. */
static void a_constructor_may_make_a_context_and_fork(void)
{
    SKIP_UNLESS(MAY_FORK_AMONG_THREADS);
    pthread_t thread = block_in_loader();

    open_every_transport(NULL);
    pid_t child = spawn();
    if (child == 0) {
        _exit(0);
    }
    CHECK(reap(child) == 0);
    pthread_mutex_unlock(&loader_lock);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void a_constructor_may_meet_the_loading_of_modules(void)
{
    char folder[] = "modules-XXXXXX", path[64];

    CHECK(mkdtemp(folder) != NULL && ucs_global_opts_set_value("MODULE_DIR", folder) == UCS_OK);
    snprintf(path, sizeof(path), "%s/empty.so", folder);
    CHECK(close(creat(path, 0600)) == 0);
    pthread_t thread = block_in_loader();
    const ucs_module_t *module = ucs_modules_load();
    pthread_mutex_unlock(&loader_lock);
    CHECK(pthread_join(thread, NULL) == 0 && unlink(path) == 0 && rmdir(folder) == 0);
    CHECK(module != NULL && strcmp(module->path, path) == 0 && module->next == NULL);
}

static ucs_mutex_t outer, inner;
static volatile unsigned begun, ended, resets;

static void count_reset(void)
{
    resets++;
}

/* Against the order in which they nest. */
UCS_FORK_GUARD(inner, NULL)
UCS_FORK_GUARD(outer, count_reset)

static void *change_under_both(UCS_V_UNUSED void *arg)
{
    for (;; usleep(100)) {
        ucs_mutex_lock(&outer);
        begun++;
        usleep(100);
        ucs_mutex_lock(&inner);
        ended++;
        ucs_mutex_unlock(&inner);
        ucs_mutex_unlock(&outer);
    }
    return NULL;
}

static void a_child_finds_guarded_state_whole(void)
{
    pthread_t thread;

    resets = 0;
    CHECK(pthread_create(&thread, NULL, change_under_both, NULL) == 0);
    for (unsigned i = 0; i < 100; i++) {
        pid_t child = spawn();
        if (child == 0) {
            _exit(!(ucs_mutex_trylock(&outer) && ucs_mutex_trylock(&inner) && begun == ended &&
                    resets == 1));
        }
        CHECK(reap(child) == 0 && resets == 0);
    }
}

static ucs_mutex_t logging;
static int handler_result = -1;

UCS_FORK_GUARD(logging, NULL)

static ucs_log_func_rc_t fork_in_handler(UCS_V_UNUSED const char *file, UCS_V_UNUSED unsigned line,
                                         UCS_V_UNUSED const char *function,
                                         UCS_V_UNUSED ucs_log_level_t level,
                                         UCS_V_UNUSED const ucs_log_component_config_t *component,
                                         UCS_V_UNUSED const char *format, UCS_V_UNUSED va_list args)
{
    pid_t child = spawn();

    if (child == 0) {
        _exit(!ucs_mutex_trylock(&logging));
    }
    handler_result = reap(child);
    return UCS_LOG_FUNC_RC_STOP;
}

static void a_log_handler_may_fork_under_a_guarded_lock(void)
{
    ucs_log_push_handler(fork_in_handler);
    ucs_mutex_lock(&logging);
    ucs_error("a line");
    CHECK(handler_result == 0 && !ucs_mutex_trylock(&logging));
    ucs_mutex_unlock(&logging);
    ucs_log_pop_handler();
}

int main(void)
{
    RUN(closed_streams_stay_closed);
    RUN(a_thread_may_print_to_closed_streams_meanwhile);
    RUN(closed_streams_are_no_room_for_a_caller_or_a_segment);
    RUN(a_fork_may_meet_a_thread_making_contexts);
    RUN(a_fork_may_meet_a_thread_making_workers);
    RUN(a_fork_may_meet_a_thread_changing_settings);
    RUN(the_gpu_driver_is_searched_for_once);
    RUN(a_fork_waits_for_the_loader);
    RUN(a_constructor_may_make_a_context_and_fork);
    RUN(a_constructor_may_meet_the_loading_of_modules);
    RUN(a_child_finds_guarded_state_whole);
    RUN(a_log_handler_may_fork_under_a_guarded_lock);
    return finish_cases();
}
