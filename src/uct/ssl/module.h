/*
 * The module that gives uct/base/ssl.h its TLS, from OpenSSL. OpenSSL never sees the socket: it
 * reads and writes buffers that are lent to it for one call. So it raises no signal, a system call
 * moves many records, and no lock is held across one.
 */
#ifndef UCT_SSL_MODULE_H
#define UCT_SSL_MODULE_H

#include <ucs/debug/log_def.h>
#include <ucs/sys/math.h>
#include <ucs/sys/thread.h>
#include <uct/base/ssl.h>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* AES-GCM is good for 2^24.5 records (RFC 8446, 5.5), and OpenSSL does not count them. */
    UCT_SSL_RECORDS_PER_KEY = 1 << 22
};

/*
 * TLS checks a record's length only once it has that many bytes, so one that was raised on the way
 * would be waited for. Records are therefore padded to these lengths of payload, no two of which
 * differ in only one byte on the wire.
 */
enum {
    UCT_SSL_LENGTH_MIN = 64,
    UCT_SSL_LENGTH_STEP = 255,
    UCT_SSL_RECORD_MAX = SSL3_RT_MAX_PLAIN_LENGTH
};

UCS_STATIC_ASSERT(UCT_SSL_RECORD_MAX % UCT_SSL_LENGTH_STEP == UCT_SSL_LENGTH_MIN);

/* Bytes on their way between OpenSSL and the socket. */
typedef struct uct_ssl_buffer {
    char *data; /* NULL if there are none, so an idle session has no buffer. */
    size_t start, end, size;
} uct_ssl_buffer_t;

/* The length of a record that was made, as the caller counts it and on the wire. */
typedef struct uct_ssl_record {
    uint16_t plain, wire;
} uct_ssl_record_t;

typedef struct uct_ssl_session {
    uct_ssl_t super;
    ucs_fd_t fd;
    bool keeps_buffers; /* See uct_ssl_keep_buffers. */

    ucs_mutex_t lock; /* For these five, which the sender and the receiver share. */
    SSL *ssl;
    uct_ssl_buffer_t *source, *sink; /* What OpenSSL may use in the current call, or NULL. */
    bool is_starved;                 /* That call has read its source to the end. */
    const char *problem;

    struct {
        uct_ssl_buffer_t buffer;
        ucs_status_t status;   /* Once the bytes before the error have been given. */
        unsigned greeted;      /* How many of the peer's first bytes have been checked. */
        unsigned header_bytes; /* What is read of a header that is not whole. */
        uint16_t length, left; /* Of the last record, and how much of it is to come. */
        bool expects_long;     /* The last read that got anything was too long for `small`. */
        char small[512];       /* The buffer for a short read, which saves each poll a malloc. */
    } rx;

    struct {
        uct_ssl_buffer_t buffer;
        /* Those from `first` may be unacknowledged, and those from `held` are not all written. */
        uct_ssl_record_t *records;
        size_t first, held, count, capacity;
        size_t partial;                       /* What is written of the record at `held`. */
        uint64_t written;                     /* On the wire. */
        uint64_t unacked_plain, unacked_wire; /* The sums from `first` up to `held`. */
        size_t uncounted;                     /* Written, but not yet reported by `send`. */
        unsigned key_uses;                    /* Records since the key was renewed. */
    } tx;
} uct_ssl_session_t;

static inline uct_ssl_session_t *uct_ssl_session(uct_ssl_t *ssl)
{
    return (uct_ssl_session_t *)ssl;
}

/* Brackets the calls of OpenSSL on a session. */
static inline void uct_ssl_enter(uct_ssl_session_t *session, uct_ssl_buffer_t *source,
                                 uct_ssl_buffer_t *sink)
{
    ucs_mutex_lock(&session->lock);
    session->source = source;
    session->sink = sink;
    session->is_starved = false;
}

/* Returns an error if there is a `problem`, of which the session keeps the first. */
static inline ucs_status_t uct_ssl_leave(uct_ssl_session_t *session, const char *problem)
{
    if (problem != NULL) {
        ERR_clear_error(); /* The thread is the program's, which may use OpenSSL too. */
        session->problem = session->problem != NULL ? session->problem : problem;
    }
    session->source = session->sink = NULL;
    ucs_mutex_unlock(&session->lock);
    return problem == NULL ? UCS_OK : UCS_ERR_IO_ERROR;
}

typedef struct uct_ssl_psk {
    uct_ssl_key_t super;
    SSL_CTX *context;
    uint8_t secret[SHA256_DIGEST_LENGTH]; /* The hash of the key in the file. */
} uct_ssl_psk_t;

/* key_file.c. Sets `secret` and the id. A file that is unfit is logged. */
ucs_status_t uct_ssl_key_read(OSSL_LIB_CTX *library, const char *path, uct_ssl_psk_t *psk);

/* session.c. Has OpenSSL keep a busy session's buffers between records, if few do. Needs the lock.
 */
void uct_ssl_keep_buffers(uct_ssl_session_t *session);

/* send.c */
ucs_status_t uct_ssl_send(uct_ssl_t *ssl, const ucs_iovec_t *iov, size_t count, size_t *moved_p);
ucs_sock_output_t uct_ssl_output(uct_ssl_t *ssl);

/* receive.c. The first reads the socket into rx.buffer, which must be empty, and may stay so. */
ucs_status_t uct_ssl_fill(uct_ssl_session_t *session);
void uct_ssl_drop_input(uct_ssl_session_t *session);
/* Drops that buffer if it is used up, and sets `has_input` by it. */
void uct_ssl_review_input(uct_ssl_session_t *session);
ucs_status_t uct_ssl_recv(uct_ssl_t *ssl, const ucs_iovec_t *iov, size_t count, size_t *moved_p);

#endif
