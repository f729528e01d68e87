/* Checks and payloads for the MPI and OpenSHMEM test programs. */
#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int rank, ranks;

void fail(const char *file, int line, const char *text)
{
    fprintf(stderr, "rank %d: %s:%d: %s\n", rank, file, line, text);
    _Exit(1);
}

void *allocate(size_t size)
{
    void *buffer = calloc(size + 1, 1);
    CHECK(buffer != NULL);
    return buffer;
}

static unsigned char pattern(size_t offset, unsigned seed)
{
    return (unsigned char)(offset * 131 + (offset >> 8) * 7 + (offset >> 16) + seed * 29 + 1);
}

void fill(void *buffer, size_t size, unsigned seed)
{
    for (size_t i = 0; i < size; i++) {
        ((unsigned char *)buffer)[i] = pattern(i, seed);
    }
}

bool is_filled(const void *buffer, size_t size, unsigned seed)
{
    for (size_t i = 0; i < size; i++) {
        if (((const unsigned char *)buffer)[i] != pattern(i, seed)) {
            fprintf(stderr, "rank %d: byte %zu of %zu is wrong\n", rank, i, size);
            return false;
        }
    }
    return true;
}

void check_weft_is_loaded(void)
{
    const char *setting = getenv("WEFT_PREFIX");
    CHECK(setting != NULL);
    char *prefix = realpath(setting, NULL);
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(prefix != NULL && maps != NULL);

    bool found = false;
    for (char line[4200]; fgets(line, sizeof line, maps) != NULL;) {
        if (strstr(line, "/libucp.so") || strstr(line, "/libuct.so") ||
            strstr(line, "/libucs.so") || strstr(line, "/libucm.so")) {
            if (strstr(line, prefix) == NULL) {
                fail(__FILE__, __LINE__, line);
            }
            found |= strstr(line, "/libucp.so") != NULL;
        }
    }
    CHECK(found);
    fclose(maps);
    free(prefix);
}
