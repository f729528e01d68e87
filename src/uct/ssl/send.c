/*
 * Sending: encrypts a batch of records, and writes it. The peer can use only whole records, so the
 * length of each is kept until it is acknowledged, to turn the socket's counts into the caller's.
 */
#include <uct/ssl/module.h>

enum {
    RECORD_MAX = UCT_SSL_RECORD_MAX,
    /* OpenSSL cannot pad a record to the full length. */
    PADDED_MAX = RECORD_MAX - UCT_SSL_LENGTH_STEP,
    /* A record's 22 bytes and its padding, and one before it that renews the key. */
    OVERHEAD_MAX = 2 * 22 + UCT_SSL_LENGTH_STEP + UCT_SSL_LENGTH_MIN,
    /* With room to gather a record, it is under the size from which malloc maps a block. */
    BATCH_BYTES = 6 * RECORD_MAX,
    FIRST_CAPACITY = 256,
    /* A session that has sent so many records counts as busy. */
    BUSY_RECORDS = 256
};

ucs_sock_output_t uct_ssl_output(uct_ssl_t *ssl)
{
    uct_ssl_session_t *session = uct_ssl_session(ssl);
    ucs_sock_output_t output = ucs_sock_output(session->fd, session->tx.written);

    for (; session->tx.first < session->tx.held; session->tx.first++) {
        uct_ssl_record_t record = session->tx.records[session->tx.first];

        if (session->tx.unacked_wire - record.wire + session->tx.partial < output.unacked) {
            break;
        }
        session->tx.unacked_wire -= record.wire;
        session->tx.unacked_plain -= record.plain;
    }
    output.unacked = session->tx.unacked_plain;
    return output;
}

/* Makes room in the list of records, by dropping those that have been acknowledged if it can. */
static bool make_room(uct_ssl_session_t *session)
{
    size_t capacity = ucs_max(2 * session->tx.capacity, (size_t)FIRST_CAPACITY);

    if (session->tx.records != NULL) {
        (void)uct_ssl_output(&session->super);
        session->tx.count -= session->tx.first;
        session->tx.held -= session->tx.first;
        memmove(session->tx.records, session->tx.records + session->tx.first,
                session->tx.count * sizeof(uct_ssl_record_t));
        session->tx.first = 0;
    }
    if (session->tx.count < session->tx.capacity / 2) {
        return true;
    }
    uct_ssl_record_t *records = realloc(session->tx.records, capacity * sizeof(*records));
    if (records != NULL) {
        session->tx.records = records;
        session->tx.capacity = capacity;
    }
    return records != NULL;
}

/* Once `exit` has run a program's own clean-up of OpenSSL, keys still work but none can be made. */
static bool is_due_for_renewal(const uct_ssl_session_t *session)
{
    return session->tx.key_uses >= UCT_SSL_RECORDS_PER_KEY &&
           (session->tx.key_uses >= 2 * UCT_SSL_RECORDS_PER_KEY || OPENSSL_init_ssl(0, NULL));
}

static ucs_status_t encrypt_record(uct_ssl_session_t *session, const void *data, size_t length)
{
    uct_ssl_buffer_t *buffer = &session->tx.buffer;
    size_t before = buffer->end, taken;

    if (session->tx.count == session->tx.capacity && !make_room(session)) {
        return UCS_ERR_NO_MEMORY;
    }
    bool renews = is_due_for_renewal(session);
    session->tx.key_uses = renews ? 1 : session->tx.key_uses + 1;
    uct_ssl_enter(session, NULL, buffer);
    if (session->tx.key_uses == BUSY_RECORDS) {
        uct_ssl_keep_buffers(session);
    }
    bool is_made = (!renews || SSL_key_update(session->ssl, SSL_KEY_UPDATE_NOT_REQUESTED) == 1) &&
                   SSL_write_ex(session->ssl, data, length, &taken) == 1;
    if (is_made) {
        session->tx.records[session->tx.count++] =
            (uct_ssl_record_t){(uint16_t)length, (uint16_t)(buffer->end - before)};
    }
    return uct_ssl_leave(session,
                         is_made ? NULL : "cannot be sent to, as OpenSSL has failed: check memory");
}

/* Encrypts the next batch of a list: of the `left` bytes that follow the first `skip`. */
static ucs_status_t encrypt_batch(uct_ssl_session_t *session, const ucs_iovec_t *iov, size_t skip,
                                  size_t left)
{
    uct_ssl_buffer_t *buffer = &session->tx.buffer;
    size_t most = ucs_min(left, (size_t)BATCH_BYTES);
    size_t size = most + (most / RECORD_MAX + 1) * 2 * OVERHEAD_MAX;

    /* Short entries are gathered at the end of the block, to share a record. */
    *buffer =
        (uct_ssl_buffer_t){.data = malloc(size + ucs_min(most, (size_t)RECORD_MAX)), .size = size};
    ucs_status_t status = buffer->data == NULL ? UCS_ERR_NO_MEMORY : UCS_OK;

    while (status == UCS_OK && left != 0) {
        for (; skip >= iov->length; iov++) {
            skip -= iov->length;
        }
        const char *data = (const char *)iov->base + skip;
        size_t first = ucs_min(iov->length - skip, (size_t)RECORD_MAX), length = first, count = 1;
        while (length < ucs_min(left, (size_t)RECORD_MAX) &&
               length + iov[count].length <= RECORD_MAX) {
            length += iov[count++].length;
        }
        if (buffer->end + length + OVERHEAD_MAX > size) {
            break;
        }
        if (count > 1) {
            char *next = mempcpy(buffer->data + size, data, first);
            for (size_t i = 1; i < count; i++) {
                next = mempcpy(next, iov[i].base, iov[i].length);
            }
            data = buffer->data + size;
        }
        length = length < RECORD_MAX ? ucs_min(length, (size_t)PADDED_MAX) : length;
        status = encrypt_record(session, data, length);
        skip += length;
        left -= length;
    }
    return status;
}

static ucs_status_t write_batch(uct_ssl_session_t *session)
{
    uct_ssl_buffer_t *buffer = &session->tx.buffer;
    ucs_iovec_t iov = {buffer->data + buffer->start, buffer->end - buffer->start};
    size_t sent;
    ucs_status_t status = ucs_sock_send(session->fd, &iov, 1, &sent);

    buffer->start += sent;
    session->tx.written += sent;
    session->tx.partial += sent;
    for (; session->tx.held < session->tx.count; session->tx.held++) {
        uct_ssl_record_t record = session->tx.records[session->tx.held];

        if (session->tx.partial < record.wire) {
            break;
        }
        session->tx.partial -= record.wire;
        session->tx.unacked_wire += record.wire;
        session->tx.unacked_plain += record.plain;
        session->tx.uncounted += record.plain;
    }
    if (buffer->start == buffer->end) {
        free(buffer->data);
        buffer->data = NULL;
    }
    return status;
}

ucs_status_t uct_ssl_send(uct_ssl_t *ssl, const ucs_iovec_t *iov, size_t count, size_t *moved_p)
{
    uct_ssl_session_t *session = uct_ssl_session(ssl);
    ucs_status_t status = session->tx.buffer.data != NULL ? write_batch(session) : UCS_OK;
    size_t total = 0;

    for (size_t i = 0; i < count; i++) {
        total += iov[i].length;
    }
    while (status == UCS_OK && session->tx.buffer.data == NULL && session->tx.uncounted < total) {
        status = encrypt_batch(session, iov, session->tx.uncounted, total - session->tx.uncounted);
        if (status == UCS_OK) {
            status = write_batch(session);
        }
    }
    /* An earlier call may have been given more than this one. */
    *moved_p = ucs_min(session->tx.uncounted, total);
    session->tx.uncounted -= *moved_p;
    return status;
}
