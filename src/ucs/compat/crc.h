/* Checksums. Installed as <ucs/algorithm/crc.h> too. */
#ifndef UCS_COMPAT_CRC_H
#define UCS_COMPAT_CRC_H

#include <ucs/sys/compiler_def.h>

BEGIN_C_DECLS

/* CRC-16/X-25. */
uint16_t ucs_crc16(const void *buffer, size_t size);
uint16_t ucs_crc16_string(const char *text);
/* The CRC-32 of zlib. `previous` is zero, or the result for the bytes before these. */
uint32_t ucs_crc32(uint32_t previous, const void *buffer, size_t size);

END_C_DECLS

#endif
