/* What a test's process holds, as /proc shows it, and the lines that it logs. */
#ifndef TEST_HOST_HOLDINGS_LINUX_H
#define TEST_HOST_HOLDINGS_LINUX_H

#include <ucs/cases_linux.h>

#include <sys/resource.h>

enum {
    DESCRIPTORS_SEEN = 1024,
    TOO_LITTLE_FOR_A_SEGMENT = 24 << 20
};

static unsigned lines;
static char last_line[512];

/* A log handler. */
static inline ucs_log_func_rc_t count_line(UCS_V_UNUSED const char *file,
                                           UCS_V_UNUSED unsigned line,
                                           UCS_V_UNUSED const char *function,
                                           UCS_V_UNUSED ucs_log_level_t level,
                                           UCS_V_UNUSED const ucs_log_component_config_t *component,
                                           const char *format, va_list args)
{
    lines++;
    vsnprintf(last_line, sizeof(last_line), format, args);
    return UCS_LOG_FUNC_RC_STOP;
}

/* Whether a descriptor is open, on something with `label` in its name. */
static inline bool descriptor_is(int fd, const char *label)
{
    char path[32], target[256] = "";

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    return readlink(path, target, sizeof(target) - 1) > 0 && strstr(target, label) != NULL;
}

/* The first such, or -1. */
static inline int find_descriptor(const char *label)
{
    int fd = 0;

    while (fd < DESCRIPTORS_SEEN && !descriptor_is(fd, label)) {
        fd++;
    }
    return fd < DESCRIPTORS_SEEN ? fd : -1;
}

static inline unsigned count_descriptors(void)
{
    unsigned count = 0;

    for (int fd = 0; fd < DESCRIPTORS_SEEN; fd++) {
        count += descriptor_is(fd, "");
    }
    return count;
}

static inline unsigned count_mappings(const char *label)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    unsigned count = 0;

    CHECK(maps != NULL);
    for (char line[512]; fgets(line, sizeof(line), maps) != NULL;) {
        count += strstr(line, label) != NULL;
    }
    fclose(maps);
    return count;
}

/* Leaves the process this much address space. */
static inline void limit_address_space(size_t left)
{
    struct rlimit limit;
    char pages[32];
    FILE *file = fopen("/proc/self/statm", "re");

    SKIP_UNLESS(MAY_FORK_AMONG_THREADS); /* Nor can the sanitizers do without. */
    CHECK(file != NULL && fgets(pages, sizeof(pages), file) != NULL && fclose(file) == 0);
    CHECK(getrlimit(RLIMIT_AS, &limit) == 0);
    limit.rlim_cur = strtoul(pages, NULL, 10) * getpagesize() + left;
    CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
    SKIP_UNLESS(mmap(NULL, 2 * left, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
}

#endif
