/* Mapped memory among ranks on one host: what it costs them, and doing without shared memory. */
#include "ranks_linux.h"

#include <ucp/rma/key.h>

#include <sched.h>
#include <sys/resource.h>

enum {
    KINDS = 2, /* Of memory: registered, and then allocated. */
    /* Enough for a cma connection to take up its peer's lifeline. */
    PUTS = 40,
    LIBFABRIC_KEY_MAX = 64
};

typedef struct window {
    uint64_t *words; /* One for each rank, and then a counter. */
    char key[LIBFABRIC_KEY_MAX];
} window_t;

static struct {
    atomic_int stalled, unmapped;
    window_t windows[RANKS_MAX][KINDS];
} * job;

static unsigned copied; /* Windows that were reached by cma. */
static void (*wired_body)(void);

static void wire_up_and_run(void)
{
    open_worker("sm");
    exchange_with_all(0); /* So that the path for messages has all that it needs. */
    wired_body();
}

static void run_wired(unsigned count, void (*body)(void))
{
    job = shared_memory(sizeof(*job));
    wired_body = body;
    run_ranks(count, wire_up_and_run);
}

static ucp_mem_h map(window_t *window, bool allocate)
{
    static uint64_t heap[RANKS_MAX + 1];
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                 UCP_MEM_MAP_PARAM_FIELD_FLAGS,
                                   .address = allocate ? NULL : heap,
                                   .length = sizeof(heap),
                                   .flags = allocate ? UCP_MEM_MAP_ALLOCATE : 0};
    ucp_mem_h memh;
    size_t length;
    void *packed;

    CHECK(ucp_mem_map(context, &params, &memh) == UCS_OK);
    CHECK(ucp_rkey_pack(context, memh, &packed, &length) == UCS_OK &&
          length <= sizeof(window->key));
    memcpy(window->key, packed, length);
    window->words = (uint64_t *)(uintptr_t)memh->range.address;
    ucp_rkey_buffer_release(packed);
    return memh;
}

/* Each rank puts, gets and adds in both windows of every other. Returns how many it could map. */
static unsigned use_every_window(void)
{
    uint64_t word = rank + 1;
    unsigned mapped = 0;

    for (unsigned kind = 0; kind < KINDS; kind++) {
        map(&job->windows[rank][kind], kind);
    }
    barrier();
    for (unsigned i = KINDS; i < ranks * KINDS; i++) {
        unsigned to = (rank + i / KINDS) % ranks;
        const window_t *window = &job->windows[to][i % KINDS];
        uint64_t address = (uintptr_t)&window->words[rank], back = 0;
        ucp_rkey_h rkey;

        CHECK(ucp_ep_rkey_unpack(eps[to], window->key, &rkey) == UCS_OK);
        mapped += rkey->mapped != NULL;
        for (unsigned put = 0; put < PUTS; put++) {
            finish(ucp_put_nbx(eps[to], &word, sizeof(word), address, rkey, &plain));
        }
        CHECK(ucp_atomic_add64(eps[to], 1, (uintptr_t)&window->words[ranks], rkey) == UCS_OK);
        CHECK(ucp_worker_fence(worker) == UCS_OK);
        finish(ucp_get_nbx(eps[to], &back, sizeof(back), address, rkey, &plain));
        CHECK(back == word);
        copied += rkey->verified != 0;
    }
    finish(ucp_worker_flush_nbx(worker, &plain));
    barrier();
    for (unsigned i = 0; i < ranks * KINDS; i++) {
        const uint64_t *words = job->windows[rank][i % KINDS].words;
        unsigned from = i / KINDS;
        CHECK(words[from] == (from == rank ? 0 : from + 1) && words[ranks] == ranks - 1);
    }
    return mapped;
}

static void count_what_keys_take(void)
{
    unsigned before = count_descriptors();

    CHECK(use_every_window() == ranks - 1);
    /* Five, and what the service thread may not have closed yet. */
    CHECK(count_descriptors() <= before + 8);
    CHECK(count_mappings("weft-keys") == 2 * ranks - 1 && count_mappings("weft-pins") == ranks);
    barrier();
    SKIP_UNLESS(copied == ranks - 1);
}

static void keys_and_copies_take_no_descriptor_for_a_peer(void)
{
    run_wired(RANKS_MAX, count_what_keys_take);
}

/* The first rank has no shared memory, and the second has. */
static void do_without(void (*lose_it)(void), const char *advice)
{
    ucs_log_push_handler(count_line);
    if (rank == 0) {
        lose_it();
    }
    CHECK(use_every_window() == (rank == 0));
    CHECK(rank == 0 ? lines == 1 && strstr(last_line, advice) != NULL : lines == 0);
}

static void do_without_memfd(void)
{
    do_without(deny_memfd, "memfd_create");
}

static void mappings_work_where_memfd_is_denied(void)
{
    run_wired(2, do_without_memfd);
}

static void forbid_files(void)
{
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0);
}

static void do_without_files(void)
{
    do_without(forbid_files, "ulimit -f");
}

static void mappings_work_under_a_limit_on_files(void)
{
    run_wired(2, do_without_files);
}

static void leave_the_network(void)
{
    ucs_log_push_handler(count_line);
    SKIP_UNLESS(unshare(CLONE_NEWNET) == 0);
    use_every_window();
    CHECK(lines == 0);
}

static void mappings_work_between_network_namespaces(void)
{
    run_wired(2, leave_the_network);
}

static char *landing;

/* Holds a get up at its first store, while the target unmaps. */
static void on_fault(UCS_V_UNUSED int number)
{
    job->stalled = 1;
    await_flag(&job->unmapped);
    mprotect(landing, getpagesize(), PROT_READ | PROT_WRITE);
}

static void unmap_under_a_get(void)
{
    static const uint32_t paths[] = {0, UCP_OP_ATTR_FLAG_NO_IMM_CMPL};
    window_t *window = &job->windows[0][0];

    ucs_log_push_handler(count_line);
    for (unsigned i = 0; i < 2; i++) {
        ucp_mem_h memh = rank == 0 ? map(window, true) : NULL;
        ucp_rkey_h rkey;

        job->stalled = job->unmapped = 0;
        barrier();
        if (rank == 0) {
            await_flag(&job->stalled);
            CHECK(ucp_mem_unmap(context, memh) == UCS_OK);
            job->unmapped = 1;
        } else {
            landing = shared_memory(getpagesize());
            CHECK(mprotect(landing, getpagesize(), PROT_READ) == 0);
            CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL) == 0);
            CHECK(ucp_ep_rkey_unpack(eps[0], window->key, &rkey) == UCS_OK);
            void *get =
                ucp_get_nbx(eps[0], landing, RANKS_MAX * sizeof(uint64_t), (uintptr_t)window->words,
                            rkey, &(ucp_request_param_t){.op_attr_mask = paths[i]});
            CHECK(UCS_PTR_STATUS(get) == UCS_ERR_INVALID_ADDR && job->stalled);
        }
        barrier();
    }
}

/* The pages turn to zeros under it. */
static void a_get_fails_if_its_memory_is_freed_midway(void)
{
    run_wired(2, unmap_under_a_get);
}

/* A transport whose key is laid out as an adapter's is. */
typedef struct adapter_key {
    uint64_t address, length, rest;
} adapter_key_t;

static adapter_key_t adapter_key;
static uint64_t adapter_rounding;

static ucs_status_t adapter_open(UCS_V_UNUSED const void *config,
                                 UCS_V_UNUSED const uct_device_t *devices,
                                 UCS_V_UNUSED unsigned count, uct_md_h *md_p)
{
    CHECK((*md_p = calloc(1, sizeof(**md_p))) != NULL);
    **md_p = (struct uct_md){.packed_key_length = sizeof(adapter_key), .cpu_atomics = true};
    return UCS_OK;
}

static ucs_status_t adapter_register(UCS_V_UNUSED uct_md_h md, void *address, size_t length,
                                     UCS_V_UNUSED unsigned flags, uct_mem_h *memh_p)
{
    adapter_key = (adapter_key_t){(uintptr_t)address, length + adapter_rounding, 0x123456789abcdef};
    *memh_p = &adapter_key;
    return UCS_OK;
}

static void adapter_pack(UCS_V_UNUSED uct_md_h md, uct_mem_h memh, void *buffer)
{
    memcpy(buffer, memh, sizeof(adapter_key));
}

static ucs_status_t adapter_unpack(const void *buffer, size_t length, uct_rkey_t *key_p)
{
    *key_p = length == sizeof(adapter_key) && memcmp(buffer, &adapter_key, length) == 0;
    return UCS_OK;
}

/* Returns a packed key's length, once the adapter has had its own part of it back. */
static size_t round_trip(const uct_tl_t *adapter)
{
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                   .address = &lines,
                                   .length = sizeof(lines)};
    ucp_rkey_t *rkey = calloc(1, sizeof(*rkey) + UCP_KEY_MAX);
    ucp_mem_h memh;
    size_t length;
    void *packed;

    CHECK(rkey != NULL && ucp_mem_map(context, &params, &memh) == UCS_OK);
    CHECK(ucp_rkey_pack(context, memh, &packed, &length) == UCS_OK);
    CHECK(ucp_rkey_problem(packed, length) == NULL);
    rkey->range = memh->range;
    memcpy(rkey->packed, packed, length);
    ucp_rkey_bind(rkey, adapter);
    CHECK(rkey->tl == adapter && rkey->key == true && rkey->cpu_atomics);

    /* Every value of every byte. */
    for (size_t i = 0; i < length * UINT8_MAX; i++) {
        memcpy(rkey->packed, packed, length);
        rkey->packed[i / UINT8_MAX] ^= 1 + i % UINT8_MAX;
        CHECK(ucp_rkey_problem(rkey->packed, UCP_KEY_MAX) != NULL);
    }
    free(rkey);
    return length;
}

static void a_key_with_shm_and_one_adapter_fits_libfabric(void)
{
    static uct_tl_t adapter;

    adapter = *open_domain("self", NULL)->tl;
    adapter.name = "adapter";
    adapter.aliases = NULL;
    adapter.md_open = adapter_open;
    adapter.mem_reg = adapter_register;
    adapter.key_pack = adapter_pack;
    adapter.key_unpack = adapter_unpack;
    uct_tl_register(&adapter);
    open_context("sm,adapter");

    CHECK(round_trip(&adapter) == LIBFABRIC_KEY_MAX);
    adapter_rounding = 1;
    CHECK(round_trip(&adapter) > LIBFABRIC_KEY_MAX);
}

/* UCXX relies on it. */
static void a_mapping_of_no_bytes_has_a_null_address(void)
{
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                   .address = &lines};
    ucp_mem_attr_t attr = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS, .address = &lines};
    ucp_mem_h memh;

    open_context("self");
    CHECK(ucp_mem_map(context, &params, &memh) == UCS_OK && ucp_mem_query(memh, &attr) == UCS_OK);
    CHECK(attr.address == NULL);
}

int main(void)
{
    RUN(keys_and_copies_take_no_descriptor_for_a_peer);
    RUN(mappings_work_where_memfd_is_denied);
    RUN(mappings_work_under_a_limit_on_files);
    RUN(mappings_work_between_network_namespaces);
    RUN(a_get_fails_if_its_memory_is_freed_midway);
    RUN(a_key_with_shm_and_one_adapter_fits_libfabric);
    RUN(a_mapping_of_no_bytes_has_a_null_address);
    return finish_cases();
}
