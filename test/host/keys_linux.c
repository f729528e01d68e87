/* What a shared-memory key opens and what it does not, and owners and guests that are held up. */
#include <ucs/cases_linux.h>
#include <ucs/sys/channel.h>
#include <ucs/sys/shmem.h>
#include <uct/shm/listener.h>
#include <uct/shm/memory.h>

#include "holdings_linux.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    PAGE = 1 << 16, /* A multiple of any system's. */
    OTHER_USER = 54321
};

typedef struct region {
    uct_mem_h memh;
    void *address;
    uct_shm_key_t key;
} region_t;

static uct_md_h md;

static ucs_status_t try_to_allocate(region_t *region, size_t length)
{
    *region = (region_t){0};
    md = md != NULL ? md : open_domain("shm", NULL);
    ucs_status_t status = md->tl->mem_alloc(md, length, 0, &region->address, &region->memh);
    if (status == UCS_OK) {
        md->tl->key_pack(md, region->memh, &region->key);
    }
    return status;
}

static region_t allocate(void)
{
    region_t region;

    CHECK(try_to_allocate(&region, PAGE) == UCS_OK);
    return region;
}

static region_t register_a_word(void)
{
    static uint64_t word;
    region_t region = {.address = &word};

    md = md != NULL ? md : open_domain("shm", NULL);
    CHECK(md->tl->mem_reg(md, &word, sizeof(word), 0, &region.memh) == UCS_OK);
    md->tl->key_pack(md, region.memh, &region.key);
    return region;
}

static uct_rkey_t unpack(const uct_shm_key_t *key)
{
    uct_rkey_t rkey;

    CHECK(md->tl->key_unpack(key, sizeof(*key), &rkey) == UCS_OK);
    return rkey;
}

/* NULL if the key does not map that byte. */
static char *pointer_to(uct_rkey_t rkey, const region_t *region, long offset)
{
    void *pointer;
    return md->tl->key_ptr(rkey, (uintptr_t)region->address + offset, &pointer) == UCS_OK ? pointer
                                                                                          : NULL;
}

static bool opens(const uct_shm_key_t *key)
{
    uct_lease_t lease;
    uct_rkey_t rkey;

    if (md->tl->key_unpack(key, sizeof(*key), &rkey) != UCS_OK) {
        return false;
    }
    md->tl->key_lease(rkey, &lease);
    bool is_valid = uct_lease_is_valid(&lease);
    md->tl->key_release(rkey);
    return is_valid;
}

static uct_lease_t lease_of(const uct_shm_key_t *key)
{
    uct_lease_t lease;

    md->tl->key_lease(unpack(key), &lease);
    return lease;
}

static uct_lease_t pinnable_lease_of(const uct_shm_key_t *key)
{
    uct_lease_t lease = lease_of(key);

    CHECK(lease.pins != NULL);
    return lease;
}

static void a_key_opens_only_its_own_allocation(void)
{
    region_t before = allocate(), mine = allocate(), after = allocate();
    uct_rkey_t rkey = unpack(&mine.key);
    uct_shm_key_t forged = mine.key;

    CHECK(md->packed_key_length == 16);
    CHECK(pointer_to(rkey, &mine, -1) == NULL && pointer_to(rkey, &mine, PAGE) == NULL);
    memset(pointer_to(rkey, &mine, 0), 1, PAGE);
    CHECK(((char *)mine.address)[0] == 1 && ((char *)mine.address)[PAGE - 1] == 1);
    CHECK(!memchr(before.address, 1, PAGE) && !memchr(after.address, 1, PAGE));

    /* A guest that has the table gains nothing by any word of it, and keeps its own lease. */
    uct_lease_t lease = lease_of(&mine.key);
    const _Atomic uint64_t *table = lease.word - lease.id % UCT_SHM_REGIONS_MAX;
    register_a_word();
    for (size_t i = 0; i < 4; i++) {
        forged.secret = table[i];
        CHECK(forged.secret != 0 && !opens(&forged));
    }
    CHECK(uct_lease_is_valid(&lease) && opens(&mine.key) && opens(&after.key));
}

static void secrets_do_not_follow_from_one_another(void)
{
    for (unsigned kind = 0; kind < 2; kind++) {
        uint64_t secrets[3];
        for (unsigned i = 0; i < 3; i++) {
            region_t region = kind == 0 ? allocate() : register_a_word();
            secrets[i] = region.key.secret;
            md->tl->mem_free(md, region.memh);
            CHECK(!opens(&region.key));
        }
        CHECK(secrets[1] - secrets[0] != secrets[2] - secrets[1]);
    }
}

/* The bytes that this process's one segment of allocations takes. */
static long segment_bytes(void)
{
    struct stat info;

    CHECK(fstat(find_descriptor("weft-memory"), &info) == 0);
    return info.st_blocks * 512;
}

static void a_stale_pointer_reaches_no_later_allocation(void)
{
    region_t kept = allocate(), freed = allocate();
    uct_lease_t lease = lease_of(&freed.key);
    char *stale = pointer_to(unpack(&freed.key), &freed, 0);

    memset(kept.address, 1, PAGE);
    memset(freed.address, 2, PAGE);
    CHECK(segment_bytes() >= 2 * PAGE);
    md->tl->mem_free(md, freed.memh);
    CHECK(segment_bytes() == PAGE && !uct_lease_held(&lease));

    region_t later = allocate();
    memset(later.address, 3, PAGE);
    CHECK(!memchr(stale, 3, PAGE) && !uct_lease_held(&lease));
    memset(stale, 4, PAGE);
    CHECK(!memchr(later.address, 4, PAGE) && !memchr(kept.address, 4, PAGE));

    /* What it brought back goes with its neighbour. */
    md->tl->mem_free(md, later.memh);
    CHECK(segment_bytes() == PAGE && !memchr(kept.address, 0, PAGE));
}

static void allocations_and_their_keys_take_no_descriptors(void)
{
    static region_t regions[1500];
    const unsigned count = sizeof(regions) / sizeof(*regions);

    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}) == 0);
    for (unsigned i = 0; i < count; i++) {
        regions[i] = allocate();
        *(unsigned *)pointer_to(unpack(&regions[i].key), &regions[i], 0) = i;
    }
    for (unsigned i = 0; i < count; i++) {
        CHECK(*(unsigned *)regions[i].address == i);
        md->tl->mem_free(md, regions[i].memh);
    }
    CHECK(find_descriptor("weft-memory") < 0);
}

static void a_limit_on_files_bounds_the_segments(void)
{
    const size_t limit = 1 << 20;
    region_t regions[64];
    unsigned count = 0;

    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit}) == 0);
    ucs_log_push_handler(count_line);
    while (try_to_allocate(&regions[count], limit / 2) == UCS_OK) {
        *pointer_to(unpack(&regions[count].key), &regions[count], 0) = 1;
        CHECK(*(char *)regions[count].address == 1 && ++count < 64);
    }
    CHECK(count == 8 && lines == 1 && strstr(last_line, "ulimit -f") != NULL);
    md->tl->mem_free(md, regions[0].memh);
    md->tl->mem_free(md, regions[1].memh);
    CHECK(try_to_allocate(&regions[0], limit) == UCS_OK);
}

static void a_forked_child_frees_nothing_of_its_parents(void)
{
    region_t region = allocate();
    uct_lease_t lease = lease_of(&region.key);

    memset(region.address, 1, PAGE);
    pid_t child = spawn();
    if (child == 0) {
        md->tl->mem_free(md, region.memh);
        _exit(0);
    }
    CHECK(reap(child) == 0 && uct_lease_is_valid(&lease) && !memchr(region.address, 0, PAGE));
}

static void another_user_gets_neither_the_segment_nor_pins(void)
{
    region_t region = allocate();
    pid_t guest = spawn();

    if (guest == 0) {
        SKIP_UNLESS(setresuid(OTHER_USER, OTHER_USER, OTHER_USER) == 0);
        CHECK(prctl(PR_SET_DUMPABLE, 1) == 0);
        uct_lease_t lease = lease_of(&region.key);
        CHECK(uct_lease_is_valid(&lease) && pointer_to(unpack(&region.key), &region, 0) == NULL);
        CHECK(lease.pins == NULL);
        _exit(0);
    }
    _exit(reap(guest));
}

static ucs_fd_t dial(const uct_shm_key_t *key)
{
    ucs_fd_t channel;

    CHECK(ucs_channel_connect(uct_shm_key_domain(key), 0, &channel) == UCS_OK);
    return channel;
}

/* Sends an order of any length as a guest would, and returns the segment that comes back. */
static ucs_fd_t ask(const uct_shm_key_t *key, const uct_shm_order_t *order, size_t length,
                    ucs_fd_t offered, uct_shm_grant_t *grant)
{
    ucs_fd_t channel = dial(key), segment = UCS_FD_NONE;

    *grant = (uct_shm_grant_t){0};
    CHECK(ucs_channel_send(channel, order, length, offered) == UCS_OK);
    CHECK(poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, -1) == 1);
    ucs_channel_recv(channel, grant, sizeof(*grant), &segment);
    ucs_fd_close(channel);
    return segment;
}

static void a_guest_cannot_change_the_table_nor_an_owner_the_pins(void)
{
    region_t region = register_a_word();
    uct_shm_order_t order = {.kind = UCT_SHM_WANT_TABLE, .secret = region.key.secret};
    uct_lease_t lease = pinnable_lease_of(&region.key);
    uct_shm_grant_t grant;
    int segments[] = {ask(&region.key, &order, sizeof(order), UCS_FD_NONE, &grant),
                      find_descriptor("weft-pins")};

    /* F_SEAL_FUTURE_WRITE, which came with Linux 5.1. */
    SKIP_UNLESS(fcntl(memfd_create("probe", MFD_ALLOW_SEALING), F_ADD_SEALS, 0x10) == 0);
    for (unsigned i = 0; i < 2; i++) {
        void *view = mmap(NULL, 8, PROT_READ, MAP_SHARED, segments[i], 0);
        CHECK(view != MAP_FAILED && mprotect(view, 8, PROT_READ | PROT_WRITE) != 0);
        CHECK(mmap(NULL, 8, PROT_WRITE, MAP_SHARED, segments[i], 0) == MAP_FAILED);
        CHECK(pwrite(segments[i], "\1", 1, 0) < 0 && ftruncate(segments[i], 0) != 0);
        CHECK(fallocate(segments[i], FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 8) != 0);
    }
    CHECK(uct_lease_is_valid(&lease));
}

/* The service thread hangs up in its own time. The case's alarm ends the wait for a leak. */
static void await_descriptors(unsigned most)
{
    while (count_descriptors() > most) {
        usleep(1000);
    }
}

static void malformed_orders_get_nothing_and_leave_nothing(void)
{
    region_t regions[] = {allocate(), register_a_word()};
    unsigned seed = 1, granted = 0;
    ucs_fd_t offers[] = {UCS_FD_NONE, open("/dev/null", O_RDONLY), UCS_FD_NONE};
    uct_shm_grant_t grant;

    CHECK(ucs_shmem_create("pins", sizeof(uct_shm_pins_t), &offers[2]) == UCS_OK);
    unsigned before = count_descriptors();
    for (unsigned i = 0; i < 500; i++) {
        const region_t *region = &regions[rand_r(&seed) % 2];
        bool has_secret = rand_r(&seed) % 2, is_whole = rand_r(&seed) % 4 != 0;
        uct_shm_order_t order[2] = {
            {.kind = rand_r(&seed) % 5,
             .secret = region->key.secret ^ !has_secret << rand_r(&seed) % 31,
             .mark = (uint64_t)rand_r(&seed) << rand_r(&seed) % 34}};
        size_t length = is_whole ? sizeof(*order) : 1 + 2 * (rand_r(&seed) % sizeof(*order));
        ucs_fd_t segment = ask(&region->key, order, length, offers[rand_r(&seed) % 3], &grant);

        /* No pins are taken, as none of the marks is held. */
        bool is_due =
            has_secret && is_whole &&
            (order->kind == UCT_SHM_WANT_TABLE ||
             (order->kind == UCT_SHM_WANT_PAGES && (region->key.header & UCT_SHM_KEY_ALLOCATED)));
        CHECK((segment != UCS_FD_NONE) == is_due && (grant.id != 0) == is_due);
        granted += is_due;
        ucs_fd_close(segment);
    }
    CHECK(granted != 0);
    await_descriptors(before + 2);
}

static void silent_callers_take_few_descriptors_and_hold_up_nobody(void)
{
    const unsigned callers = 100;
    region_t region = allocate();
    unsigned before = count_descriptors();

    for (unsigned i = 0; i < callers; i++) {
        dial(&region.key);
    }
    CHECK(opens(&region.key));
    await_descriptors(before + callers + UCT_SHM_CALLERS_MAX + 2);
}

static void an_owner_forgets_guests_that_have_left(void)
{
    region_t region = register_a_word();

    for (unsigned i = 0; i < 20; i++) {
        pid_t guest = spawn();
        if (guest == 0) {
            pinnable_lease_of(&region.key);
            _exit(0);
        }
        CHECK(reap(guest) == 0 && count_mappings("weft-pins") == 1);
    }
    md->tl->mem_dereg(md, region.memh);
    CHECK(count_mappings("weft-pins") == 0);
}

static void a_guest_keeps_a_few_tables_until_its_last_domain_closes(void)
{
    region_t regions[2 * UCT_SHM_IDLE_VISITS_MAX];
    const unsigned count = sizeof(regions) / sizeof(*regions);
    uct_md_h domains[sizeof(regions) / sizeof(*regions)];
    unsigned before = count_descriptors();

    for (unsigned i = 0; i < count; i++) {
        domains[i] = md = open_domain("shm", NULL);
        regions[i] = register_a_word();
        CHECK(opens(&regions[i].key));
    }
    /* Each owner's own, and a table and a mark for each visit. */
    CHECK(count_mappings("weft-keys") == count + 2 * UCT_SHM_IDLE_VISITS_MAX);
    for (unsigned i = 0; i < count; i++) {
        domains[i]->tl->mem_dereg(domains[i], regions[i].memh);
        domains[i]->tl->md_close(domains[i]);
    }
    CHECK(count_mappings("memfd:weft-") == 0);
    await_descriptors(before);
}

/* A child that outlives a guest must not pass for it, and nor must the guest's next program. */
static void an_owner_waits_for_no_pin_of_a_guest_that_has_gone(void)
{
    for (unsigned execs = 0; execs < 2; execs++) {
        region_t region = register_a_word();
        atomic_int *pinned = shared_memory(sizeof(*pinned)), *freed = shared_memory(sizeof(*freed));
        pid_t guest = spawn();

        if (guest == 0) {
            uct_lease_t lease = pinnable_lease_of(&region.key);
            CHECK(uct_lease_pin(&lease) != NULL);
            if (fork() == 0) {
                alarm(PATIENCE_S);
                *pinned = 1;
                await_flag(freed);
            } else if (execs) {
                execlp("sleep", "sleep", "1000", NULL);
            }
            _exit(0);
        }
        await_flag(pinned);
        md->tl->mem_dereg(md, region.memh);
        *freed = 1;
        kill(guest, SIGKILL);
        reap(guest);
    }
}

static void *free_region(void *region)
{
    struct rusage before, after;

    getrusage(RUSAGE_THREAD, &before);
    md->tl->mem_free(md, ((region_t *)region)->memh);
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_nvcsw - before.ru_nvcsw >= 10 ? region : NULL;
}

static void an_owner_sleeps_while_a_stopped_guest_has_a_pin(void)
{
    region_t region = register_a_word();
    pthread_t thread;
    void *slept;
    pid_t guest = spawn();

    if (guest == 0) {
        uct_lease_t lease = pinnable_lease_of(&region.key);
        CHECK(uct_lease_pin(&lease) != NULL);
        raise(SIGSTOP);
    }
    CHECK(waitpid(guest, NULL, WUNTRACED) == guest);
    CHECK(pthread_create(&thread, NULL, free_region, &region) == 0);

    /* The yields that come before the naps take long on a busy host. This adds 20 at most. */
    struct rusage first, now;
    getrusage(RUSAGE_SELF, &first);
    for (unsigned i = 0;
         i < 20 && getrusage(RUSAGE_SELF, &now) == 0 && now.ru_nvcsw < first.ru_nvcsw + 60; i++) {
        sleep(1);
    }
    CHECK(pthread_tryjoin_np(thread, NULL) != 0);
    CHECK(kill(guest, SIGKILL) == 0 && reap(guest) == -1);
    CHECK(pthread_join(thread, &slept) == 0 && slept != NULL);
}

static void an_owner_answers_again_once_it_has_descriptors(void)
{
    region_t region = allocate();
    struct rlimit limit;
    atomic_int *go = shared_memory(sizeof(*go));
    pid_t guest = spawn();

    if (guest == 0) {
        await_flag(go);
        while (!opens(&region.key)) {
        }
        _exit(0);
    }
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, limit.rlim_max}) == 0);
    *go = 1;
    usleep(200000);
    CHECK(waitpid(guest, NULL, WNOHANG) == 0 && setrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(reap(guest) == 0);
}

static atomic_int gave_up;

static void *ask_stopped_owner(void *key)
{
    CHECK(!opens(key));
    gave_up = 1;
    return NULL;
}

/* What Unix sockets have sent to a process, and it has not read. Linux tells from 5.6. */
static unsigned descriptors_in_flight_to(pid_t process)
{
    unsigned total = 0;

    for (int fd = 0; fd < 64; fd++) {
        char path[64], line[128];
        snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", process, fd);
        FILE *info = fopen(path, "re");
        while (info != NULL && fgets(line, sizeof(line), info) != NULL) {
            total += strncmp(line, "scm_fds:", 8) == 0 ? strtoul(line + 8, NULL, 10) : 0;
        }
        CHECK(info == NULL || fclose(info) == 0);
    }
    return total;
}

/* Nor is a descriptor left in flight to it, where it would count against the user's allowance. */
static void a_stopped_owner_holds_up_no_other_key(void)
{
    uct_shm_key_t *theirs = shared_memory(sizeof(*theirs));
    pthread_t thread;
    pid_t owner = spawn();

    if (owner == 0) {
        *theirs = register_a_word().key;
        raise(SIGSTOP);
    }
    CHECK(waitpid(owner, NULL, WUNTRACED) == owner);
    region_t mine = allocate();
    CHECK(pthread_create(&thread, NULL, ask_stopped_owner, theirs) == 0);
    usleep(100000);
    CHECK(opens(&mine.key) && !gave_up && pthread_join(thread, NULL) == 0);
    CHECK(descriptors_in_flight_to(owner) == 0);
    CHECK(kill(owner, SIGKILL) == 0 && reap(owner) == -1);
}

static void a_key_is_not_shown_to_another_user(void)
{
    SKIP_UNLESS(getuid() == 0 && seteuid(OTHER_USER) == 0);
    region_t region = allocate();

    CHECK(seteuid(0) == 0 && !opens(&region.key));
}

int main(void)
{
    RUN(a_key_opens_only_its_own_allocation);
    RUN(secrets_do_not_follow_from_one_another);
    RUN(a_stale_pointer_reaches_no_later_allocation);
    RUN(allocations_and_their_keys_take_no_descriptors);
    RUN(a_limit_on_files_bounds_the_segments);
    RUN(a_forked_child_frees_nothing_of_its_parents);
    RUN(another_user_gets_neither_the_segment_nor_pins);
    RUN(a_guest_cannot_change_the_table_nor_an_owner_the_pins);
    RUN(malformed_orders_get_nothing_and_leave_nothing);
    RUN(silent_callers_take_few_descriptors_and_hold_up_nobody);
    RUN(an_owner_forgets_guests_that_have_left);
    RUN(a_guest_keeps_a_few_tables_until_its_last_domain_closes);
    RUN(an_owner_waits_for_no_pin_of_a_guest_that_has_gone);
    RUN(an_owner_sleeps_while_a_stopped_guest_has_a_pin);
    RUN(an_owner_answers_again_once_it_has_descriptors);
    RUN(a_stopped_owner_holds_up_no_other_key);
    RUN(a_key_is_not_shown_to_another_user);
    return finish_cases();
}
