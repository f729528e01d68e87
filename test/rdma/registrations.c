/* Registrations for one transfer: they are of the pages that are there now, and end with it. */
#include "fixture.h"
#include "mock.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

enum {
    LENGTH = 256 * KIB /* Too long to be copied in place of registering it. */
};

static int file;

static uint8_t *map(void *at, size_t length, int fd)
{
    int flags = MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0) | (at == NULL ? 0 : MAP_FIXED);
    uint8_t *bytes = mmap(at, length, PROT_READ | PROT_WRITE, flags, fd, 0);

    CHECK(bytes != MAP_FAILED);
    return bytes;
}

/* Each gives an address new pages. */
static void by_munmap(uint8_t *bytes)
{
    CHECK(munmap(bytes, LENGTH) == 0);
    map(bytes, LENGTH, -1);
}

static void by_discarding_a_page(uint8_t *bytes)
{
    CHECK(madvise(bytes + LENGTH / 2, getpagesize(), MADV_DONTNEED) == 0);
}

static void by_shmat(uint8_t *bytes)
{
    int id = shmget(IPC_PRIVATE, LENGTH, 0600);

    CHECK(shmat(id, bytes, SHM_REMAP) == bytes && shmctl(id, IPC_RMID, NULL) == 0);
}

static void by_mapping_a_file(uint8_t *bytes)
{
    file = memfd_create("pages", MFD_CLOEXEC);
    CHECK(ftruncate(file, LENGTH) == 0);
    map(bytes, LENGTH, file);
}

static void by_truncating_the_file(uint8_t *bytes UCS_V_UNUSED)
{
    CHECK(ftruncate(file, 0) == 0 && ftruncate(file, LENGTH) == 0);
}

/* An adapter would send a stale registration's old pages. The mock counts what is left instead. */
static void new_pages_at_the_same_address_are_sent(void)
{
    static void (*const replacers[])(uint8_t *) = {
        by_munmap, by_munmap,         by_discarding_a_page,
        by_shmat,  by_mapping_a_file, by_truncating_the_file};
    side_t *a = side_open("0", ""), *b = side_open("1", "");
    window_t remote = window_open(b, LENGTH, 0);
    uct_iov_t iov = {.buffer = map(NULL, LENGTH, -1), .length = LENGTH, .count = 1};
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    size_t locked = mock.locked;
    for (unsigned i = 0; i < ucs_static_array_size(replacers); i++) {
        replacers[i](iov.buffer);
        fill(iov.buffer, LENGTH, i + 1);
        CHECK_OK(transfer(ab, true, &iov, 1, remote.bytes, remote.key));
        CHECK(is_filled(remote.bytes, LENGTH, i + 1) && mock.locked == locked);
    }
    window_close(&remote);
}

/* Growing fails with EFAULT if something has kept the kernel from merging the two halves. */
static void an_extended_mapping_can_be_remapped(void)
{
    side_t *side = side_open("0", "");
    uint8_t *bytes = map(NULL, 2 * LENGTH, -1);
    uct_mem_h memh;

    CHECK(mprotect(bytes + LENGTH, LENGTH, PROT_NONE) == 0);
    fill(bytes, LENGTH, 1);
    CHECK_OK(tl->borrow_mem(side->port, bytes, LENGTH, UCT_MD_MEM_ACCESS_REMOTE_GET, &memh));
    tl->mem_dereg(side->md, memh);
    CHECK(mprotect(bytes + LENGTH, LENGTH, PROT_READ | PROT_WRITE) == 0);
    bytes = mremap(bytes, 2 * LENGTH, 4 * LENGTH, MREMAP_MAYMOVE);
    CHECK(bytes != MAP_FAILED && is_filled(bytes, LENGTH, 1));
}

static void a_rendezvous_key_ends_with_its_transfer(void)
{
    for (unsigned is_put = 0; is_put < 2; is_put++) {
        side_t *a = side_open("0", ""), *b = side_open("1", "");
        window_t local = window_open(a, LENGTH, 1);
        uct_iov_t iov = piece_of(&local, 0, LENGTH);
        uint8_t *bytes = allocate(LENGTH);
        char packed[UCT_PACKED_KEY_MAX];
        uct_mem_h memh;
        uct_rkey_t key;
        end_t *ab, *ba;

        pair(a, b, &ab, &ba);
        CHECK_OK(tl->borrow_mem(b->port, bytes, LENGTH, UCT_MD_MEM_ACCESS_RMA, &memh));
        tl->key_pack(b->md, memh, packed);
        CHECK_OK(tl->borrow_key(a->port, packed, b->md->packed_key_length, &key));
        CHECK_OK(transfer(ab, is_put, &iov, 1, bytes, key));
        tl->mem_dereg(b->md, memh);

        fill(local.bytes, LENGTH, 2);
        fill(bytes, LENGTH, 3);
        CHECK(transfer(ab, is_put, &iov, 1, bytes, key) == UCS_ERR_INVALID_ADDR);
        CHECK(is_filled(local.bytes, LENGTH, 2) && is_filled(bytes, LENGTH, 3));
        take_line("broke");
        tl->key_release(key);
        window_close(&local);
        free(bytes);
        side_close(a);
        side_close(b);
    }
}

/* As when a send is cancelled, its mapping ends, and only then does the receiver match it. */
static void a_kept_key_outlives_its_registration(void)
{
    side_t *a = side_open("0", ""), *b = side_open("1", "");
    window_t local = window_open(a, LENGTH, 1), remote = window_open(b, LENGTH, 2);
    uct_iov_t iov = piece_of(&local, 0, LENGTH);
    uct_mem_h kept = tl->mem_keep(b->md, remote.memh);
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    tl->mem_dereg(b->md, remote.memh);
    remote.memh = NULL;
    CHECK_OK(transfer(ab, false, &iov, 1, remote.bytes, remote.key));
    tl->mem_dereg(b->md, kept);
    CHECK(transfer(ab, false, &iov, 1, remote.bytes, remote.key) == UCS_ERR_INVALID_ADDR);
    take_line("broke");
    window_close(&local);
    window_close(&remote);
}

const test_case_t registration_cases[] = {
    {"a_kept_key_outlives_its_registration", a_kept_key_outlives_its_registration, JOINING | VERBS},
    {"new_pages_at_the_same_address_are_sent", new_pages_at_the_same_address_are_sent,
     JOINING | VERBS},
    {"an_extended_mapping_can_be_remapped", an_extended_mapping_can_be_remapped, JOINING | VERBS},
    {"a_rendezvous_key_ends_with_its_transfer", a_rendezvous_key_ends_with_its_transfer,
     JOINING | VERBS},
    {0}};
