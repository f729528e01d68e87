/* What a shared-memory key opens and what it does not, and owners and guests that are held up. */
#include <ucs/cases_linux.h>
#include <uct/shm/memory.h>

#include <pthread.h>
#include <sys/resource.h>

typedef struct region {
    uct_mem_h memh;
    void *address;
    uct_shm_key_t key;
} region_t;

static uct_md_h md;

static region_t allocate(void)
{
    region_t region = {0};

    md = md != NULL ? md : open_domain("shm", NULL);
    CHECK(md->tl->mem_alloc(md, 4096, 0, &region.address, &region.memh) == UCS_OK);
    md->tl->key_pack(md, region.memh, &region.key);
    return region;
}

static bool opens(const uct_shm_key_t *key)
{
    uct_rkey_t rkey;

    if (md->tl->key_unpack(key, sizeof(*key), &rkey) != UCS_OK) {
        return false;
    }
    md->tl->key_release(rkey);
    return true;
}

static uct_lease_t lease_of(const uct_shm_key_t *key)
{
    uct_lease_t lease;
    uct_rkey_t rkey;

    CHECK(md->tl->key_unpack(key, sizeof(*key), &rkey) == UCS_OK);
    md->tl->key_lease(rkey, &lease);
    return lease;
}

static void a_key_opens_only_its_own_allocation(void)
{
    region_t mine = allocate(), other = allocate();
    uct_shm_key_t forged = mine.key;

    forged.id = other.key.id;
    CHECK(md->packed_key_length <= 48 && !opens(&forged));

    /* A guest that has the table gains nothing by any word of it, and keeps its own lease. */
    uct_lease_t lease = lease_of(&mine.key);
    const _Atomic uint64_t *table = lease.word - mine.key.id % UCT_SHM_REGIONS_MAX;
    CHECK(!opens(&forged));
    for (size_t i = 0; i < sizeof(uct_shm_table_t) / sizeof(*table); i++) {
        forged.secret = table[i];
        CHECK(forged.secret == 0 || !opens(&forged));
    }
    CHECK(uct_lease_is_valid(&lease) && opens(&mine.key) && opens(&other.key));
}

static void ids_do_not_follow_from_one_another(void)
{
    uint64_t ids[3];

    for (unsigned i = 0; i < 3; i++) {
        region_t region = allocate();
        ids[i] = region.key.id;
        md->tl->mem_free(md, region.memh);
        CHECK(!opens(&region.key));
    }
    CHECK(ids[1] - ids[0] != ids[2] - ids[1]);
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
    region_t region = allocate();
    pthread_t thread;
    void *slept;
    pid_t guest = spawn();

    if (guest == 0) {
        uct_lease_t lease = lease_of(&region.key);
        CHECK(uct_lease_pin(&lease) != NULL);
        raise(SIGSTOP);
    }
    CHECK(waitpid(guest, NULL, WUNTRACED) == guest);
    CHECK(pthread_create(&thread, NULL, free_region, &region) == 0);

    /* The yields that come before the naps take long on a busy host, but use little time. */
    sleep(3);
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

static void a_stopped_owner_holds_up_no_other_key(void)
{
    uct_shm_key_t *theirs = shared_memory(sizeof(*theirs));
    pthread_t thread;
    pid_t owner = spawn();

    if (owner == 0) {
        *theirs = allocate().key;
        raise(SIGSTOP);
    }
    CHECK(waitpid(owner, NULL, WUNTRACED) == owner);
    region_t mine = allocate();
    CHECK(pthread_create(&thread, NULL, ask_stopped_owner, theirs) == 0);
    usleep(100000);
    CHECK(opens(&mine.key) && !gave_up && pthread_join(thread, NULL) == 0);
    CHECK(kill(owner, SIGKILL) == 0 && reap(owner) == -1);
}

int main(void)
{
    RUN(a_key_opens_only_its_own_allocation);
    RUN(ids_do_not_follow_from_one_another);
    RUN(an_owner_sleeps_while_a_stopped_guest_has_a_pin);
    RUN(an_owner_answers_again_once_it_has_descriptors);
    RUN(a_stopped_owner_holds_up_no_other_key);
    return finish_cases();
}
