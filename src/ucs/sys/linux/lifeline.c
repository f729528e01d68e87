/* The lifeline as a robust futex in a memfd, which peers open through /proc. */
#include <ucs/sys/lifeline.h>

#include <ucs/sys/linux/memfd.h>
#include <ucs/sys/poller.h>
#include <ucs/sys/thread.h>

#include <fcntl.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct ucs_lifeline {
    _Atomic uint32_t holder; /* A thread's id, which the kernel clears when that thread ends. */
    _Atomic uint32_t tugs;
    /* Here because the kernel may take a killed process's private pages before it reads this. */
    struct robust_list entry;
    struct robust_list_head list;
};

_Static_assert(offsetof(ucs_lifeline_t, entry) == offsetof(ucs_lifeline_tie_t, next),
               "a robust list has one offset for all its words");

enum {
    TIES_MAX = ROBUST_LIST_LIMIT - 1
};

static ucs_mutex_t lock; /* Guards all below. */
/* In the order of the robust list, whose own links other processes could write to. */
static ucs_lifeline_tie_t *ties[TIES_MAX];
static unsigned tie_count;
static unsigned users;
static ucs_lifeline_t *own;
static ucs_lifeline_name_t own_name;

static void *map_line(int fd, int protection)
{
    void *address = mmap(NULL, sizeof(ucs_lifeline_t), protection, MAP_SHARED, fd, 0);
    return address != MAP_FAILED ? address : NULL;
}

static void make_own(void)
{
    struct stat info;
    int fd = ucs_memfd_open("weft-lifeline", sizeof(*own));

    if (fd < 0) {
        return;
    }
    if (fstat(fd, &info) != 0 || (own = map_line(fd, PROT_READ | PROT_WRITE)) == NULL) {
        close(fd);
        return;
    }
    own->list.list.next = &own->entry;
    own->entry.next = &own->list.list;
    own->list.futex_offset = (char *)&own->holder - (char *)&own->entry;
    own_name = (ucs_lifeline_name_t){getpid(), fd, info.st_dev, info.st_ino};
}

static void release_own(void)
{
    ucs_lifeline_t *line = own;
    ucs_lifeline_name_t name = own_name;

    own = NULL;
    tie_count = 0;
    own_name = (ucs_lifeline_name_t){0};
    if (line != NULL) {
        ucs_lifeline_detach(line);
        close(name.fd);
    }
}

void ucs_lifeline_open(void)
{
    ucs_mutex_lock(&lock);
    if (users++ == 0) {
        make_own();
    }
    ucs_mutex_unlock(&lock);
}

void ucs_lifeline_close(void)
{
    ucs_mutex_lock(&lock);
    if (--users == 0 && own != NULL) {
        atomic_store(&own->holder, 0);
        release_own();
    }
    ucs_mutex_unlock(&lock);
}

void ucs_lifeline_hold(void)
{
    ucs_mutex_lock(&lock);
    if (own != NULL && syscall(SYS_set_robust_list, &own->list, sizeof(own->list)) == 0) {
        atomic_store(&own->holder, syscall(SYS_gettid));
    }
    ucs_mutex_unlock(&lock);
}

const ucs_lifeline_name_t *ucs_lifeline_own_name(void)
{
    return &own_name;
}

void ucs_lifeline_tug(void)
{
    ucs_mutex_lock(&lock);
    if (own != NULL) {
        atomic_fetch_add(&own->tugs, 1);
    }
    ucs_mutex_unlock(&lock);
}

static bool is_named(const struct stat *info, const ucs_lifeline_name_t *name)
{
    return S_ISREG(info->st_mode) && info->st_dev == name->device && info->st_ino == name->inode &&
           (size_t)info->st_size == sizeof(ucs_lifeline_t);
}

const ucs_lifeline_t *ucs_lifeline_attach(const ucs_lifeline_name_t *name)
{
    char path[48];
    struct stat info;

    /* /proc may be another namespace's, and opening just anything could disturb it. */
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", name->pid, name->fd);
    if (stat(path, &info) != 0 || !is_named(&info, name)) {
        return NULL;
    }
    int fd = ucs_fd_avoid_stdio(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (fd < 0) {
        return NULL;
    }
    int seals = fcntl(fd, F_GET_SEALS);
    bool good =
        seals >= 0 && (seals & F_SEAL_SHRINK) && fstat(fd, &info) == 0 && is_named(&info, name);
    const ucs_lifeline_t *line = good ? map_line(fd, PROT_READ) : NULL;
    close(fd);
    return line;
}

void ucs_lifeline_detach(const ucs_lifeline_t *line)
{
    if (line != NULL) {
        munmap((void *)line, sizeof(*line));
    }
}

uint64_t ucs_lifeline_read(const ucs_lifeline_t *line)
{
    if (line == NULL || (atomic_load(&line->holder) & FUTEX_TID_MASK) == 0) {
        return 0;
    }
    return (uint64_t)atomic_load(&line->tugs) + 1;
}

/* Makes the entry before ties[place] lead to `next`, in one store, as the process may be killed. */
static void link_before(unsigned place, void *next)
{
    void **link = place == 0 ? (void **)&own->entry.next : &ties[place - 1]->next;

    __atomic_store_n(link, next, __ATOMIC_SEQ_CST);
}

bool ucs_lifeline_tie(ucs_lifeline_tie_t *tie)
{
    ucs_mutex_lock(&lock);
    bool held = ucs_lifeline_read(own) != 0 && tie_count < TIES_MAX;
    if (held) {
        *tie = (ucs_lifeline_tie_t){.holder = atomic_load(&own->holder), .next = &own->list.list};
        link_before(tie_count, &tie->next);
        ties[tie_count++] = tie;
    }
    ucs_mutex_unlock(&lock);
    return held;
}

void ucs_lifeline_untie(ucs_lifeline_tie_t *tie)
{
    unsigned place = 0;

    ucs_mutex_lock(&lock);
    while (place < tie_count && ties[place] != tie) {
        place++;
    }
    if (place < tie_count) {
        __atomic_store_n(&tie->holder, 0, __ATOMIC_SEQ_CST);
        tie_count--;
        for (unsigned i = place; i < tie_count; i++) {
            ties[i] = ties[i + 1];
        }
        link_before(place, place < tie_count ? (void *)&ties[place]->next : &own->list.list);
    }
    ucs_mutex_unlock(&lock);
}

bool ucs_lifeline_is_tied(const ucs_lifeline_tie_t *tie)
{
    return (__atomic_load_n(&tie->holder, __ATOMIC_SEQ_CST) & FUTEX_TID_MASK) != 0;
}

static void forget_parent(void)
{
    users = 0;
    release_own();
}

UCS_FORK_GUARD(lock, forget_parent)
