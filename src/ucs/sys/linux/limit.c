/* The limits on a process's memory: the host's, its own, and those of control groups. */
#include <ucs/sys/limit.h>

#include <ucs/sys/math.h>

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The number in a control group's file. One that is missing, or says "max", sets no limit. */
static size_t read_limit(const char *mount, const char *group, const char *name)
{
    char path[PATH_MAX + 64], text[32] = "";

    snprintf(path, sizeof(path), "/sys/fs/cgroup%s%s/%s", mount, group, name);
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return SIZE_MAX;
    }
    size_t limit = fgets(text, sizeof(text), file) != NULL ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return limit != 0 ? limit : SIZE_MAX;
}

/* Each line of /proc/self/cgroup is ID:CONTROLLERS:GROUP. The limit of any ancestor counts too. */
static size_t group_limit(char *line)
{
    bool unified = strncmp(line, "0::", 3) == 0;
    char *group = strchr(line, '/');
    size_t limit = SIZE_MAX;

    if (group == NULL || (!unified && strstr(line, ":memory:") == NULL)) {
        return limit;
    }
    for (char *end = group + strcspn(group, "\n"); end != NULL; end = strrchr(group, '/')) {
        *end = '\0';
        limit = ucs_min(limit, unified ? read_limit("", group, "memory.max")
                                       : read_limit("/memory", group, "memory.limit_in_bytes"));
    }
    return limit;
}

size_t ucs_memory_limit(void)
{
    size_t limit = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    char line[PATH_MAX];
    struct rlimit own;

    while (groups != NULL && fgets(line, sizeof(line), groups) != NULL) {
        limit = ucs_min(limit, group_limit(line));
    }
    if (groups != NULL) {
        fclose(groups);
    }
    limit = getrlimit(RLIMIT_AS, &own) == 0 ? ucs_min(limit, (size_t)own.rlim_cur) : limit;
    return getrlimit(RLIMIT_DATA, &own) == 0 ? ucs_min(limit, (size_t)own.rlim_cur) : limit;
}
