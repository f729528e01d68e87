/* Test data in which every byte depends on the message and on its place in it. */
#ifndef TOOL_PATTERN_H
#define TOOL_PATTERN_H

#include <stddef.h>
#include <stdint.h>

/* The eight bytes at 8 * `index`. */
uint64_t pattern_word(uint64_t seed, uint64_t index);
uint8_t pattern_byte(uint64_t seed, size_t offset);

/* `data` holds the message's bytes from `offset` on. */
void pattern_fill(void *data, size_t length, uint64_t seed, size_t offset);
/* Returns how many bytes are right before the first wrong one: `length` if all are. */
size_t pattern_check(const void *data, size_t length, uint64_t seed, size_t offset);

#endif
