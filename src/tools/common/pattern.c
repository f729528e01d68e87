/* Writes and checks test data, a word at a time. Like the library, it assumes little-endian. */
#include "pattern.h"

#include <string.h>

uint64_t pattern_word(uint64_t seed, uint64_t index)
{
    uint64_t word = ((seed + 1) * UINT64_C(0x9e3779b97f4a7c15)) + index;

    word = (word ^ word >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return word ^ word >> 32;
}

uint8_t pattern_byte(uint64_t seed, size_t offset)
{
    return (uint8_t)(pattern_word(seed, offset / 8) >> (offset % 8 * 8));
}

void pattern_fill(void *data, size_t length, uint64_t seed, size_t offset)
{
    uint8_t *bytes = data;

    for (size_t i = 0; i < length;) {
        if ((offset + i) % 8 == 0 && length - i >= 8) {
            uint64_t word = pattern_word(seed, (offset + i) / 8);

            memcpy(bytes + i, &word, 8);
            i += 8;
        } else {
            bytes[i] = pattern_byte(seed, offset + i);
            i++;
        }
    }
}

size_t pattern_check(const void *data, size_t length, uint64_t seed, size_t offset)
{
    const uint8_t *bytes = data;
    size_t i = 0;

    while (i < length) {
        uint64_t word = pattern_word(seed, (offset + i) / 8);

        if ((offset + i) % 8 == 0 && length - i >= 8 && memcmp(bytes + i, &word, 8) == 0) {
            i += 8;
        } else if (bytes[i] == pattern_byte(seed, offset + i)) {
            i++;
        } else {
            break;
        }
    }
    return i;
}
