/*
 * How MPIs fill UCP's 64-bit tag, from the top bit down:
 *
 *   Open MPI   the tag (24 bits, negative for its own messages), the source (20), the context (20)
 *   MPICH      the context (16 bits, odd for its own messages), the source (16), the tag (32)
 */
#include "attach.h"

#include <stdlib.h>
#include <string.h>

const char *const info_tags_names[] = {"auto", "openmpi", "mpich", "raw", NULL};

info_tags_t attach_guess_tags(const char *maker)
{
    static const struct {
        const char *prefix;
        info_tags_t tags;
    } makers[] = {{"mca_pml_ucx.", INFO_TAGS_OPENMPI},
                  {"libmpi.so.40", INFO_TAGS_OPENMPI},
                  {"libmpi.so.12", INFO_TAGS_MPICH},
                  {"libmpich.", INFO_TAGS_MPICH}};

    for (size_t i = 0; i < TOOL_COUNT(makers); i++) {
        if (strncmp(maker, makers[i].prefix, strlen(makers[i].prefix)) == 0) {
            return makers[i].tags;
        }
    }
    return INFO_TAGS_RAW;
}

static long bits(uint64_t word, unsigned lowest, unsigned count)
{
    return (long)((word >> lowest) & ((UINT64_C(1) << count) - 1));
}

bool attach_decode(info_tags_t tags, attach_record_t record, attach_mpi_tag_t *decoded)
{
    const char *tag_text = attach_find(record, "tag"), *mask_text = attach_find(record, "mask");

    if (tag_text == NULL || tags == INFO_TAGS_RAW) {
        return false;
    }
    uint64_t tag = strtoull(tag_text, NULL, 16);
    uint64_t mask = mask_text != NULL ? strtoull(mask_text, NULL, 16) : UINT64_MAX;

    if (tags == INFO_TAGS_OPENMPI) {
        *decoded = (attach_mpi_tag_t){.tag = bits(tag, 40, 23) - (bits(tag, 63, 1) << 23),
                                      .source = bits(tag, 20, 20),
                                      .context = bits(tag, 0, 20),
                                      .any_tag = bits(mask, 40, 23) == 0,
                                      .any_source = bits(mask, 20, 20) == 0,
                                      .collective = bits(tag, 63, 1) != 0};
    } else {
        *decoded = (attach_mpi_tag_t){.tag = bits(tag, 0, 31),
                                      .source = bits(tag, 32, 16),
                                      .context = bits(tag, 49, 15) << 1,
                                      .any_tag = bits(mask, 0, 16) == 0,
                                      .any_source = bits(mask, 32, 16) == 0,
                                      .collective = bits(tag, 48, 1) != 0};
    }
    return true;
}
