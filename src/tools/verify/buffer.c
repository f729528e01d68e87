/* Lays messages out at odd addresses, and checks their bytes and the bytes around them. */
#include "buffer.h"

#include <tools/common/pattern.h>

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    SPOILT_BYTE = 0xde,
    GENERIC_PIECES = 5
};

static char fault[TOOL_LINE_MAX];
static ucp_datatype_t generic_type;

void verify_fault(const char *format, ...)
{
    va_list args;

    if (fault[0] == '\0') {
        va_start(args, format);
        vsnprintf(fault, sizeof(fault), format, args);
        va_end(args);
    }
}

void verify_take_fault(char text[TOOL_LINE_MAX])
{
    memcpy(text, fault, sizeof(fault));
    fault[0] = '\0';
}

void verify_check_bytes(const char *what, const void *data, size_t length, uint64_t seed,
                        size_t offset)
{
    size_t good = pattern_check(data, length, seed, offset);

    if (good != length) {
        verify_fault("byte %zu of %s is 0x%02x, not 0x%02x", offset + good, what,
                     ((const uint8_t *)data)[good], pattern_byte(seed, offset + good));
    }
}

void verify_check_guard(const uint8_t *data, size_t length, uint8_t guard)
{
    for (size_t i = 0; i < length; i++) {
        if (data[i] != guard) {
            verify_fault("a byte outside the buffer was overwritten with 0x%02x", data[i]);
        }
    }
}

/* Copies between packed bytes and the pieces: out of them if `to` is set, and else into them. */
static void copy_pieces(verify_buffer_t *buffer, size_t offset, uint8_t *to, const uint8_t *from,
                        size_t length)
{
    for (size_t i = 0, done = 0; i < buffer->piece_count && done < length; i++) {
        const ucp_dt_iov_t *piece = &buffer->pieces[i];
        size_t skipped = tool_min(offset, piece->length);
        size_t part = tool_min(length - done, piece->length - skipped);

        if (to != NULL) {
            memcpy(to + done, (uint8_t *)piece->buffer + skipped, part);
        } else {
            memcpy((uint8_t *)piece->buffer + skipped, from + done, part);
        }
        offset -= skipped;
        done += part;
    }
}

static void *start_unpack(void *context UCS_V_UNUSED, void *buffer, size_t count UCS_V_UNUSED)
{
    ((verify_buffer_t *)buffer)->open_states++;
    return buffer;
}

static void *start_pack(void *context, const void *buffer, size_t count)
{
    return start_unpack(context, (void *)buffer, count);
}

static size_t packed_size(void *state)
{
    return ((verify_buffer_t *)state)->size;
}

static size_t pack(void *state, size_t offset, void *to, size_t max)
{
    size_t length = tool_min(max, packed_size(state) - tool_min(offset, packed_size(state)));

    copy_pieces(state, offset, to, NULL, length);
    return length;
}

static ucs_status_t unpack(void *state, size_t offset, const void *from, size_t length)
{
    if (offset + length > packed_size(state)) {
        verify_fault("the datatype was asked to unpack past its end");
    }
    copy_pieces(state, offset, NULL, from, length);
    return UCS_OK;
}

static void finish(void *state)
{
    ((verify_buffer_t *)state)->open_states--;
}

void verify_buffers_init(void)
{
    static const ucp_generic_dt_ops_t ops = {.start_pack = start_pack,
                                             .start_unpack = start_unpack,
                                             .packed_size = packed_size,
                                             .pack = pack,
                                             .unpack = unpack,
                                             .finish = finish};

    tool_check(ucp_dt_create_generic(&ops, NULL, &generic_type), "create a datatype");
}

void verify_buffers_cleanup(void)
{
    ucp_dt_destroy(generic_type);
}

/* The pieces are uneven, some are empty, and the two sides cut theirs differently. */
static void cut_pieces(verify_buffer_t *buffer, bool is_receive)
{
    uint8_t *next = buffer->block + VERIFY_GUARD + ((buffer->seed + is_receive) % 8);
    size_t left = buffer->size;

    for (unsigned i = 0; i < buffer->piece_count; i++) {
        unsigned remaining = buffer->piece_count - i;
        uint64_t dice = pattern_word(buffer->seed, (2 * i) + is_receive);
        size_t length = dice % 5 == 0 ? 0 : (dice >> 8) % ((2 * left / remaining) + 1);

        buffer->pieces[i] =
            (ucp_dt_iov_t){.buffer = next, .length = remaining == 1 ? left : length};
        left -= buffer->pieces[i].length;
        next += buffer->pieces[i].length + VERIFY_GUARD;
    }
}

static void upload(const verify_buffer_t *buffer)
{
    tool_memory_upload(buffer->gpu_block, buffer->block, buffer->block_size);
}

/* Where UCP finds a piece. */
static void *address_of(const verify_buffer_t *buffer, unsigned index)
{
    uint8_t *piece = buffer->pieces[index].buffer;

    return buffer->gpu_block != NULL ? buffer->gpu_block + (piece - buffer->block) : piece;
}

void verify_buffer_open(verify_buffer_t *buffer, unsigned type, ucs_memory_type_t memory_type,
                        size_t size, uint64_t seed, bool is_receive)
{
    unsigned count = type == VERIFY_GENERIC ? GENERIC_PIECES : tool_max(type, 1);

    *buffer = (verify_buffer_t){.block_size = size + ((size_t)(count + 2) * VERIFY_GUARD),
                                .size = size,
                                .memory_type = memory_type,
                                .seed = seed,
                                .pieces = tool_alloc(count, sizeof(ucp_dt_iov_t)),
                                .piece_count = count};
    buffer->block = tool_alloc(buffer->block_size, 1);
    memset(buffer->block, VERIFY_AROUND_DESTINATION, buffer->block_size);
    cut_pieces(buffer, is_receive);
    if (memory_type != UCS_MEMORY_TYPE_HOST) {
        buffer->gpu_block = tool_memory_alloc(memory_type, buffer->block_size);
        upload(buffer);
    }
    if (type == VERIFY_CONTIG) {
        buffer->address = address_of(buffer, 0);
        buffer->count = size;
        buffer->datatype = ucp_dt_make_contig(1);
    } else if (type == VERIFY_GENERIC) {
        buffer->address = buffer;
        buffer->count = 1;
        buffer->datatype = generic_type;
    } else {
        buffer->address = buffer->iov = tool_copy(buffer->pieces, count * sizeof(ucp_dt_iov_t));
        for (unsigned i = 0; i < count; i++) {
            buffer->iov[i].buffer = address_of(buffer, i);
        }
        buffer->count = count;
        buffer->datatype = ucp_dt_make_iov();
    }
}

void verify_buffer_close(verify_buffer_t *buffer)
{
    if (buffer->open_states != 0) {
        verify_fault("the datatype's starts less its finishes came to %d", buffer->open_states);
    }
    tool_memory_free(buffer->memory_type, buffer->gpu_block);
    free(buffer->block);
    free(buffer->pieces);
    free(buffer->iov);
}

void verify_buffer_fill(verify_buffer_t *buffer)
{
    memset(buffer->block, VERIFY_AROUND_SOURCE, buffer->block_size);
    for (size_t i = 0, offset = 0; i < buffer->piece_count; offset += buffer->pieces[i++].length) {
        pattern_fill(buffer->pieces[i].buffer, buffer->pieces[i].length, buffer->seed, offset);
    }
    upload(buffer);
}

void verify_buffer_store(verify_buffer_t *buffer, const void *data)
{
    copy_pieces(buffer, 0, NULL, data, buffer->size);
    upload(buffer);
}

void verify_buffer_spoil(verify_buffer_t *buffer)
{
    memset(buffer->block, SPOILT_BYTE, buffer->block_size);
    upload(buffer);
    if (buffer->iov != NULL) {
        memset(buffer->iov, 0, buffer->piece_count * sizeof(ucp_dt_iov_t));
    }
}

void verify_buffer_check(const verify_buffer_t *buffer)
{
    const uint8_t *end = buffer->block;

    tool_memory_download(buffer->gpu_block, buffer->block, buffer->block_size);
    for (size_t i = 0, offset = 0; i < buffer->piece_count; offset += buffer->pieces[i++].length) {
        const uint8_t *data = buffer->pieces[i].buffer;

        verify_check_guard(end, data - end, VERIFY_AROUND_DESTINATION);
        verify_check_bytes("the message", data, buffer->pieces[i].length, buffer->seed, offset);
        end = data + buffer->pieces[i].length;
    }
    verify_check_guard(end, buffer->block + buffer->block_size - end, VERIFY_AROUND_DESTINATION);
}
