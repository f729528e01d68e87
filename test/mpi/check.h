/* What the MPI and OpenSHMEM test programs share: checks and payloads. */
#ifndef TEST_MPI_CHECK_H
#define TEST_MPI_CHECK_H

#include <stdbool.h>
#include <stddef.h>

extern int rank, ranks;

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define COUNT(array)     (sizeof(array) / sizeof((array)[0]))

/* Ends the process, and so the job. */
_Noreturn void fail(const char *file, int line, const char *text);

/* Zeroed, and never NULL. */
void *allocate(size_t size);
void fill(void *buffer, size_t size, unsigned seed);
bool is_filled(const void *buffer, size_t size, unsigned seed);

/* Fails unless libucp is loaded, and every copy of UCX's libraries is from $WEFT_PREFIX. */
void check_weft_is_loaded(void);

void test_point_to_point(void);
void test_collectives(void);
void test_all_to_all(void);
void test_one_sided(void);

#endif
