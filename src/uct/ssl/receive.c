/* Receiving: reads many records at once, and has OpenSSL check and decrypt them one by one. */
#include <uct/ssl/module.h>

enum {
    /* Under the size from which malloc maps a block, and unmaps it again. */
    READ_BYTES = 100 * 1024,
    /* What a record's length counts besides its payload: its type, and the cipher's tag. */
    TRAILER_BYTES = 1 + 16
};

void uct_ssl_drop_input(uct_ssl_session_t *session)
{
    if (session->rx.buffer.data != session->rx.small) {
        free(session->rx.buffer.data);
    }
    session->rx.buffer = (uct_ssl_buffer_t){0};
}

/* Follows the headers in what has just been read. Each ends with its record's length. */
static void find_last_record(uct_ssl_session_t *session)
{
    const uct_ssl_buffer_t *buffer = &session->rx.buffer;

    for (size_t at = 0; at < buffer->end;) {
        if (session->rx.left == 0) {
            session->rx.length = (uint16_t)(session->rx.length << 8 | (uint8_t)buffer->data[at++]);
            session->rx.header_bytes = (session->rx.header_bytes + 1) % SSL3_RT_HEADER_LENGTH;
            session->rx.left = session->rx.header_bytes == 0 ? session->rx.length : 0;
        } else {
            size_t step = ucs_min((size_t)session->rx.left, buffer->end - at);
            session->rx.left -= step;
            at += step;
        }
    }
}

/* Whether the input so far ends between records, or in one whose length a sender may have given. */
static bool may_go_on(const uct_ssl_session_t *session)
{
    return session->rx.left == 0 ||
           session->rx.length % UCT_SSL_LENGTH_STEP == UCT_SSL_LENGTH_MIN + TRAILER_BYTES;
}

ucs_status_t uct_ssl_fill(uct_ssl_session_t *session)
{
    uct_ssl_buffer_t *buffer = &session->rx.buffer;
    char *block = session->rx.expects_long ? malloc(READ_BYTES) : NULL;
    ucs_iovec_t iov = block != NULL ? (ucs_iovec_t){block, READ_BYTES}
                                    : (ucs_iovec_t){session->rx.small, sizeof(session->rx.small)};

    *buffer = (uct_ssl_buffer_t){.data = iov.base, .size = iov.length};
    ucs_status_t status = ucs_sock_recv(session->fd, &iov, 1, &buffer->end);
    if (buffer->end != 0 && session->super.is_input_lost != NULL &&
        session->super.is_input_lost()) {
        buffer->end = 0;
        status = UCS_ERR_CONNECTION_RESET;
    }
    if (buffer->end == 0) {
        uct_ssl_drop_input(session);
    } else {
        session->rx.expects_long = buffer->end >= sizeof(session->rx.small);
        find_last_record(session);
    }
    return status;
}

void uct_ssl_review_input(uct_ssl_session_t *session)
{
    uct_ssl_buffer_t *buffer = &session->rx.buffer;

    if (buffer->start == buffer->end) {
        uct_ssl_drop_input(session);
    }
    session->super.has_input = buffer->data != NULL;
}

/* Gives some or all of one record, or nothing if the input ends in the middle of it. */
static ucs_status_t decrypt(uct_ssl_session_t *session, void *data, size_t length, size_t *moved_p)
{
    uct_ssl_enter(session, &session->rx.buffer, NULL);
    bool is_read = SSL_read_ex(session->ssl, data, length, moved_p) == 1;
    *moved_p = is_read ? *moved_p : 0;
    uct_ssl_review_input(session);
    session->super.has_input |= *moved_p == length && SSL_pending(session->ssl) > 0;
    return uct_ssl_leave(session,
                         is_read || (session->is_starved && may_go_on(session))
                             ? NULL
                             : "sent bytes that were changed, replayed or reflected on the "
                               "way: check the network between the hosts");
}

ucs_status_t uct_ssl_recv(uct_ssl_t *ssl, const ucs_iovec_t *iov, size_t count, size_t *moved_p)
{
    uct_ssl_session_t *session = uct_ssl_session(ssl);
    const ucs_iovec_t *end = iov + count;
    ucs_status_t status = session->rx.status;
    bool is_drained = false; /* The socket, as far as is known. */
    size_t offset = 0, length;

    *moved_p = 0;
    while (status == UCS_OK && iov < end && (ssl->has_input || !is_drained)) {
        if (offset == iov->length) {
            iov++;
            offset = 0;
        } else if (ssl->has_input) {
            status = decrypt(session, (char *)iov->base + offset, iov->length - offset, &length);
            offset += length;
            *moved_p += length;
        } else {
            status = uct_ssl_fill(session);
            ssl->has_input = session->rx.buffer.end != 0;
            is_drained = !ssl->has_input || session->rx.buffer.end < session->rx.buffer.size;
        }
    }
    /* What came before an error is good, so the error waits for the next call. */
    session->rx.status = status;
    ssl->has_input |= status != UCS_OK;
    return *moved_p != 0 ? UCS_OK : status;
}
