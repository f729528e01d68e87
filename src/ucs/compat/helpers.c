/* Strings, checksums, allocation and failed assertions, for the bindings and UCC. */
#include <ucs/compat/prebuilt.h>
#include <ucs/debug/log_def.h>
#include <ucs/debug/memtrack.h>
#include <ucs/sys/text.h>

#include <stdlib.h>
#include <string.h>

ssize_t ucs_string_find_in_list(const char *text, const char **list, int case_sensitive)
{
    for (ssize_t i = 0; list[i] != NULL; i++) {
        if (case_sensitive ? strcmp(text, list[i]) == 0 : ucs_same_word(text, list[i])) {
            return i;
        }
    }
    return -1;
}

char *ucs_string_split(char *text, const char *delimiters, int count, ...)
{
    va_list tokens;

    va_start(tokens, count);
    for (int i = 0; i < count; i++) {
        *va_arg(tokens, char **) = text;
        if (text != NULL && (text = strpbrk(text, delimiters)) != NULL) {
            *text++ = '\0';
        }
    }
    va_end(tokens);
    return text;
}

/* Takes each byte from its lowest bit, so `polynomial` is reversed. */
static uint32_t ucs_crc(uint32_t crc, uint32_t polynomial, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? polynomial : 0);
        }
    }
    return crc;
}

uint16_t ucs_crc16(const void *buffer, size_t size)
{
    return ~ucs_crc(UINT16_MAX, 0x8408, buffer, size);
}

uint16_t ucs_crc16_string(const char *text)
{
    return ucs_crc16(text, strlen(text));
}

uint32_t ucs_crc32(uint32_t previous, const void *buffer, size_t size)
{
    return ~ucs_crc(~previous, 0xedb88320, buffer, size);
}

void *ucs_malloc(size_t size, const char *name)
{
    void *address = malloc(size);
    ucs_memtrack_allocated(address, size, name);
    return address;
}

void ucs_free(void *address)
{
    ucs_memtrack_releasing(address);
    free(address);
}

void ucs_debug_disable_signals(void)
{
}

void ucs_fatal_error_format(const char *file, unsigned line, const char *function,
                            const char *format, ...)
{
    char message[1024];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    ucs_log_dispatch(file, line, function, UCS_LOG_LEVEL_FATAL, &ucs_global_opts.log_component,
                     "%s", message);
    abort();
}
