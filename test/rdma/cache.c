/* The registration cache: it serves what is still mapped, and nothing else. */
#include "fixture.h"
#include "mock.h"

#include <uct/rdma/port.h>

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LENGTH = 256 * KIB,
    FLAGS = UCT_MD_MEM_ACCESS_REMOTE_GET
};

static side_t *open_caching(const char *settings)
{
    side_t *side = side_open("0", settings);

    if (!((uct_rdma_md_t *)side->md)->is_caching) {
        skip("userfaultfd is not allowed here");
    }
    return side;
}

static uct_rdma_cache_t *cache_of(const side_t *side)
{
    return &((uct_rdma_port_t *)side->port)->cache;
}

static uint8_t *map(void *at, int flags, unsigned seed)
{
    uint8_t *bytes = mmap(at, LENGTH, PROT_READ | PROT_WRITE,
                          flags | MAP_ANONYMOUS | (at == NULL ? 0 : MAP_FIXED), -1, 0);

    CHECK(bytes != MAP_FAILED);
    fill(bytes, LENGTH, seed);
    return bytes;
}

/* Registers for one transfer, and returns whether the cache served it. */
static bool is_hit(side_t *side, void *bytes, size_t length)
{
    uct_mem_h memh;

    uct_rdma_cache_sweep(cache_of(side));
    size_t locked = mock.locked;
    CHECK_OK(tl->borrow_mem(side->port, bytes, length, FLAGS, &memh));
    bool hit = mock.locked == locked;
    tl->mem_dereg(side->md, memh);
    return hit;
}

/* Each gives an address new pages, and fills them. */
static void by_munmap(uint8_t *bytes, unsigned seed)
{
    CHECK(munmap(bytes, LENGTH) == 0);
    map(bytes, MAP_PRIVATE, seed);
}

static void by_mapping_over(uint8_t *bytes, unsigned seed)
{
    map(bytes, MAP_PRIVATE, seed);
}

static void by_discarding_a_page(uint8_t *bytes, unsigned seed)
{
    CHECK(madvise(bytes + LENGTH / 2, getpagesize(), MADV_DONTNEED) == 0);
    fill(bytes, LENGTH, seed);
}

static void by_mremap(uint8_t *bytes, unsigned seed)
{
    uint8_t *other = map(NULL, MAP_PRIVATE, 0);

    CHECK(mremap(bytes, LENGTH, LENGTH, MREMAP_MAYMOVE | MREMAP_FIXED, other) == other);
    map(bytes, MAP_PRIVATE, seed);
    CHECK(munmap(other, LENGTH) == 0);
}

static void (*const replacers[])(uint8_t *, unsigned) = {by_munmap, by_mapping_over,
                                                         by_discarding_a_page, by_mremap};

static void unmapping_is_seen(void)
{
    side_t *side = open_caching("");
    uint8_t *bytes = map(NULL, MAP_PRIVATE, 0);

    for (size_t i = 0; i < ucs_static_array_size(replacers); i++) {
        CHECK(!is_hit(side, bytes, LENGTH));
        CHECK(is_hit(side, bytes, LENGTH) && is_hit(side, bytes + 5, 100));
        replacers[i](bytes, 0);
    }
    CHECK(!is_hit(side, bytes, LENGTH));
}

/* An adapter holds the pages, not the address, so a stale registration would send the old ones. */
static void new_bytes_at_the_same_address_are_sent(void)
{
    side_t *a = open_caching(""), *b = side_open("1", "");
    window_t remote = window_open(b, LENGTH, 0);
    uct_iov_t iov = {.buffer = map(NULL, MAP_PRIVATE, 0), .length = LENGTH, .count = 1};
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    for (unsigned seed = 1; seed <= 2 * ucs_static_array_size(replacers); seed++) {
        replacers[seed % ucs_static_array_size(replacers)](iov.buffer, seed);
        CHECK_OK(transfer(ab, true, &iov, 1, remote.bytes, remote.key));
        CHECK(is_filled(remote.bytes, LENGTH, seed));
        CHECK(cache_of(a)->count == 1);
        /* Its lock orders that look before the reader thread's next change. */
        uct_rdma_cache_sweep(cache_of(a));
    }
    window_close(&remote);
}

/* As realloc does. It fails if caching a part, or evicting one, has split the mapping. */
static void a_partly_cached_mapping_can_be_remapped(void)
{
    side_t *side = open_caching("RCACHE_MAX_REGIONS=1");
    uint8_t *bytes = map(NULL, MAP_PRIVATE, 1);

    for (size_t length = LENGTH, parts = 1; parts <= 3; length *= 2, parts++) {
        for (size_t i = 1; i <= parts; i++) {
            uint8_t *part = bytes + i * LENGTH / 4;

            CHECK(!is_hit(side, part, 100) && is_hit(side, part, 100));
        }
        uint8_t *to = mmap(NULL, 2 * length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(mremap(bytes, length, 2 * length, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
        CHECK(is_filled(to, LENGTH, 1));
        bytes = to;
    }
}

static void shared_memory_is_not_cached(void)
{
    side_t *side = open_caching("");
    uint8_t *bytes = map(NULL, MAP_SHARED, 0);

    CHECK(!is_hit(side, bytes, LENGTH) && !is_hit(side, bytes, LENGTH));
}

static void the_cache_is_bounded(void)
{
    side_t *by_count = open_caching("RCACHE_MAX_REGIONS=3");
    uint8_t *maps[4];

    for (unsigned i = 0; i < 4; i++) {
        maps[i] = map(NULL, MAP_PRIVATE, i);
        CHECK(!is_hit(by_count, maps[i], LENGTH) && (i == 3 || is_hit(by_count, maps[0], LENGTH)));
    }
    CHECK(mock.locked == 3 * LENGTH && is_hit(by_count, maps[0], LENGTH));
    CHECK(!is_hit(by_count, maps[1], LENGTH));
    side_close(by_count);

    side_t *by_size = open_caching("RCACHE_MAX_SIZE=600k");
    for (unsigned i = 0; i < 4; i++) {
        is_hit(by_size, maps[i], LENGTH);
    }
    CHECK(mock.locked == 2 * LENGTH);

    /* At the limit on locked memory, what is cached makes room. */
    mock.max_locked = mock.locked;
    is_hit(by_size, maps[0], LENGTH);
    CHECK(mock.locked == LENGTH);
}

/* A lock that the two shared would make this wait for ever. */
static void each_port_has_its_own(void)
{
    side_t *first = open_caching(""), second = {.md = first->md};
    uct_port_params_t params = {.upcalls = first->port->upcalls};
    uint8_t *bytes = map(NULL, MAP_PRIVATE, 0), *other = map(NULL, MAP_PRIVATE, 0);

    CHECK_OK(tl->port_open(first->md, &params, &second.port));
    CHECK(!is_hit(first, bytes, LENGTH));
    ucs_mutex_lock(&cache_of(first)->lock);
    CHECK(!is_hit(&second, bytes, LENGTH) && is_hit(&second, bytes, LENGTH));
    ucs_mutex_unlock(&cache_of(first)->lock);

    by_munmap(bytes, 0);
    CHECK(!is_hit(first, bytes, LENGTH) && !is_hit(&second, bytes, LENGTH));

    /* At the limit on locked memory, both give way. */
    mock.max_locked = mock.locked;
    is_hit(first, other, LENGTH);
    CHECK(mock.locked == LENGTH && cache_of(&second)->count == 0);
    tl->port_close(second.port);
}

static void *unmap_forever(void *arg)
{
    _Atomic(uint8_t *) *victim = arg;

    for (uint8_t *bytes; (bytes = atomic_load(victim)) != MAP_FAILED; sched_yield()) {
        if (bytes != NULL) {
            CHECK(munmap(bytes, LENGTH) == 0);
            atomic_store(victim, NULL);
        }
    }
    return NULL;
}

/* The address is free, and is mapped again here, before the other thread's munmap has returned. */
static void unmapping_in_another_thread_is_seen(void)
{
    side_t *side = open_caching("");
    uint8_t *bytes = map(NULL, MAP_PRIVATE, 0);
    _Atomic(uint8_t *) victim = NULL;
    pthread_t thread;
    uct_mem_h old, fresh;

    CHECK(pthread_create(&thread, NULL, unmap_forever, &victim) == 0);
    /* A thread that is still starting may map into the gap, so all of them run once first. */
    CHECK_OK(tl->borrow_mem(side->port, bytes, 1, FLAGS, &old));
    tl->mem_dereg(side->md, old);
    atomic_store(&victim, bytes);
    while (atomic_load(&victim) != NULL) {
        progress();
    }
    bytes = map(NULL, MAP_PRIVATE, 0);
    for (unsigned i = 0; i < 100; i++) {
        CHECK_OK(tl->borrow_mem(side->port, bytes, 1, FLAGS, &old));
        atomic_store(&victim, bytes);
        while (mmap(bytes, LENGTH, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != bytes) {
            progress();
        }
        bytes[0] = 1;
        CHECK_OK(tl->borrow_mem(side->port, bytes, 1, FLAGS, &fresh));
        CHECK(fresh != old);
        tl->mem_dereg(side->md, old);
        tl->mem_dereg(side->md, fresh);
        while (atomic_load(&victim) != NULL) {
            progress();
        }
    }
    atomic_store(&victim, MAP_FAILED);
    pthread_join(thread, NULL);
}

/* If the child kept the parent's userfaultfd open, the last munmap would wait for ever. */
static void a_child_does_not_hold_the_watches(void)
{
    side_t *side = open_caching("");
    uint8_t *bytes = map(NULL, MAP_PRIVATE, 0);
    int fds[2];
    char byte;

    is_hit(side, bytes, LENGTH);
    CHECK(munmap(bytes, getpagesize()) == 0 && pipe(fds) == 0);
    pid_t child = fork();
    if (child == 0) {
        close(fds[1]);
        _exit(read(fds[0], &byte, 1));
    }
    side_close(side);
    CHECK(munmap(bytes, LENGTH) == 0);
    close(fds[1]);
    CHECK(waitpid(child, NULL, 0) == child);
}

const test_case_t cache_cases[] = {
    {"unmapping_is_seen", unmapping_is_seen, JOINING},
    {"new_bytes_at_the_same_address_are_sent", new_bytes_at_the_same_address_are_sent,
     JOINING | VERBS},
    {"a_partly_cached_mapping_can_be_remapped", a_partly_cached_mapping_can_be_remapped, JOINING},
    {"shared_memory_is_not_cached", shared_memory_is_not_cached, JOINING},
    {"the_cache_is_bounded", the_cache_is_bounded, JOINING},
    {"each_port_has_its_own", each_port_has_its_own, JOINING},
    {"unmapping_in_another_thread_is_seen", unmapping_in_another_thread_is_seen, JOINING | VERBS},
    {"a_child_does_not_hold_the_watches", a_child_does_not_hold_the_watches, JOINING},
    {0}};
