/* Keys and sessions: how OpenSSL is set up, the handshake, and the module's table. */
#include <uct/ssl/module.h>

#include <ucs/sys/host.h>

#include <errno.h>
#include <stdatomic.h>

enum {
    /* More than either end's messages take. */
    FLIGHT_MAX = 4096,
    /* How many sessions may keep their 34 KB of buffers. */
    KEEPERS_MAX = 64
};

#define SAME_KEY "give both ends the same key in UCX_KEY_FILE"

static const uct_ssl_ops_t ops;

/* It travels in the clear, so it says nothing of the key. */
static const unsigned char identity[] = {'w', 'e', 'f', 't'};

/*
 * OpenSSL's default context belongs to the program, which may change it, and frees it at exit while
 * the service thread still has data to send. So the module has its own, for good.
 */
static OSSL_LIB_CTX *library;
static BIO_METHOD *buffers;
static atomic_uint keepers;
/* Held for the calls that take OpenSSL's own locks, so that a forked child finds those free. */
static ucs_mutex_t lock;

UCS_FORK_GUARD(lock, NULL)

static int read_source(BIO *bio, char *data, size_t length, size_t *moved_p)
{
    uct_ssl_session_t *session = BIO_get_data(bio);
    uct_ssl_buffer_t *source = session->source;

    *moved_p = source == NULL ? 0 : ucs_min(length, source->end - source->start);
    session->is_starved = *moved_p == 0;
    if (session->is_starved) {
        BIO_set_retry_read(bio);
        return 0;
    }
    BIO_clear_retry_flags(bio);
    memcpy(data, source->data + source->start, *moved_p);
    source->start += *moved_p;
    return 1;
}

/* With no sink this can only be the alert for a bad record, which closing replaces. */
static int write_sink(BIO *bio, const char *data, size_t length, size_t *moved_p)
{
    uct_ssl_buffer_t *sink = ((uct_ssl_session_t *)BIO_get_data(bio))->sink;

    if (sink == NULL || length > sink->size - sink->end) {
        BIO_clear_retry_flags(bio);
        *moved_p = 0;
        return 0;
    }
    memcpy(sink->data + sink->end, data, length);
    sink->end += length;
    *moved_p = length;
    return 1;
}

static long control(UCS_V_UNUSED BIO *bio, int command, UCS_V_UNUSED long number,
                    UCS_V_UNUSED void *pointer)
{
    return command == BIO_CTRL_FLUSH;
}

static bool start_library(void)
{
    if (library == NULL && OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL)) {
        library = OSSL_LIB_CTX_new();
    }
    if (library != NULL && buffers == NULL &&
        (buffers = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "weft")) != NULL) {
        BIO_meth_set_read_ex(buffers, read_source);
        BIO_meth_set_write_ex(buffers, write_sink);
        BIO_meth_set_ctrl(buffers, control);
    }
    return buffers != NULL;
}

static int offer_key(SSL *ssl, SSL_SESSION **session_p)
{
    static const unsigned char aes_128_gcm_sha256[] = {0x13, 0x01};
    const uct_ssl_psk_t *key = SSL_get_app_data(ssl);
    SSL_SESSION *session = SSL_SESSION_new();

    if (session == NULL ||
        !SSL_SESSION_set1_master_key(session, key->secret, sizeof(key->secret)) ||
        !SSL_SESSION_set_cipher(session, SSL_CIPHER_find(ssl, aes_128_gcm_sha256)) ||
        !SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION)) {
        SSL_SESSION_free(session);
        return 0;
    }
    *session_p = session;
    return 1;
}

static int client_key(SSL *ssl, UCS_V_UNUSED const EVP_MD *hash, const unsigned char **name_p,
                      size_t *length_p, SSL_SESSION **session_p)
{
    *name_p = identity;
    *length_p = sizeof(identity);
    return offer_key(ssl, session_p);
}

static int server_key(SSL *ssl, const unsigned char *name, size_t length, SSL_SESSION **session_p)
{
    return length == sizeof(identity) && memcmp(name, identity, length) == 0 &&
           offer_key(ssl, session_p);
}

/* OpenSSL's `length` counts the byte that gives the record's type. */
static size_t padding(UCS_V_UNUSED SSL *ssl, UCS_V_UNUSED int type, size_t length,
                      UCS_V_UNUSED void *arg)
{
    return (UCT_SSL_RECORD_MAX + 1 - length) % UCT_SSL_LENGTH_STEP;
}

/* Sets all that matters, since the host's openssl.cnf has had its say already. */
static bool configure(SSL_CTX *context)
{
    /* With no option, a key is used only together with a key exchange. */
    SSL_CTX_clear_options(context, UINT64_MAX);
    SSL_CTX_set_options(context, SSL_OP_NO_COMPRESSION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_psk_use_session_callback(context, client_key);
    SSL_CTX_set_psk_find_session_callback(context, server_key);
    SSL_CTX_set_record_padding_callback(context, padding);
    return SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
           SSL_CTX_set_max_proto_version(context, TLS1_3_VERSION) &&
           SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") &&
           SSL_CTX_set1_groups_list(context, "X25519") && SSL_CTX_set_num_tickets(context, 0);
}

static void key_close(uct_ssl_key_t *super)
{
    uct_ssl_psk_t *key = (uct_ssl_psk_t *)super;

    ucs_mutex_lock(&lock);
    SSL_CTX_free(key->context);
    ucs_mutex_unlock(&lock);
    OPENSSL_cleanse(key, sizeof(*key));
    free(key);
}

static ucs_status_t key_open(const char *path, uct_ssl_key_t **key_p)
{
    uct_ssl_psk_t *key = calloc(1, sizeof(*key));
    ucs_status_t status = UCS_ERR_IO_ERROR;
    char reason[160];

    if (key == NULL) {
        return ucs_sys_error("allocate a key");
    }
    key->super.ops = &ops;
    ucs_mutex_lock(&lock);
    if (start_library() && (key->context = SSL_CTX_new_ex(library, NULL, TLS_method())) != NULL &&
        configure(key->context)) {
        status = uct_ssl_key_read(library, path, key);
    } else {
        ERR_error_string_n(ERR_peek_last_error(), reason, sizeof(reason));
        ucs_error("UCX_KEY_FILE is set, but OpenSSL cannot set up TLS 1.3 with AES-GCM and X25519 "
                  "(%s): check its installation",
                  reason);
    }
    ERR_clear_error();
    ucs_mutex_unlock(&lock);

    if (status != UCS_OK) {
        key_close(&key->super);
        return status;
    }
    ucs_info("TCP is encrypted with the key in %s, by %s", path, OpenSSL_version(OPENSSL_VERSION));
    *key_p = &key->super;
    return UCS_OK;
}

void uct_ssl_keep_buffers(uct_ssl_session_t *session)
{
    if (!session->keeps_buffers && keepers < KEEPERS_MAX) {
        keepers++;
        session->keeps_buffers = true;
        SSL_clear_mode(session->ssl, SSL_MODE_RELEASE_BUFFERS);
    }
}

static void session_close(uct_ssl_t *ssl)
{
    uct_ssl_session_t *session = uct_ssl_session(ssl);

    ucs_mutex_lock(&lock);
    SSL_free(session->ssl);
    ucs_mutex_unlock(&lock);
    keepers -= session->keeps_buffers;
    uct_ssl_drop_input(session);
    free(session->tx.buffer.data);
    free(session->tx.records);
    free(session);
}

static const char other_key[] =
    "has another key, or its handshake was changed on the way: " SAME_KEY;

/* Tells a peer with no key from one with another. TLS leaves these first bytes unchecked, too. */
static const char *check_greeting(uct_ssl_session_t *session)
{
    const char expected[] = {UCT_SSL_HANDSHAKE, 3, SSL_is_server(session->ssl) ? 1 : 3};
    const uct_ssl_buffer_t *input = &session->rx.buffer;

    for (size_t i = 0; i < input->end && session->rx.greeted < sizeof(expected); i++) {
        if (input->data[i] != expected[session->rx.greeted]) {
            return session->rx.greeted == 0 && input->data[i] != UCT_SSL_ALERT
                       ? "does not encrypt: " SAME_KEY
                       : other_key;
        }
        session->rx.greeted++;
    }
    return NULL;
}

/* Gives OpenSSL what has been read, and sends its answer. */
static ucs_status_t converse(uct_ssl_session_t *session)
{
    /* Fatal, handshake_failure. It tells even a peer with no key what this end wanted. */
    static const char alert[] = {UCT_SSL_ALERT, 3, 3, 0, 2, 2, 40};
    uct_ssl_buffer_t flight = {.data = malloc(FLIGHT_MAX), .size = FLIGHT_MAX};
    size_t sent = 0;

    if (flight.data == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    ucs_mutex_lock(&lock);
    uct_ssl_enter(session, &session->rx.buffer, &flight);
    const char *problem = check_greeting(session);
    if (problem == NULL) {
        bool is_over = SSL_do_handshake(session->ssl) == 1;
        session->super.is_ready = is_over && SSL_session_reused(session->ssl);
        problem = (is_over ? session->super.is_ready : session->is_starved) ? NULL : other_key;
    }
    uct_ssl_review_input(session);
    ucs_status_t status = uct_ssl_leave(session, problem);
    ucs_mutex_unlock(&lock);

    ucs_iovec_t iov = {flight.data, flight.end};
    if (status != UCS_OK) {
        iov = iov.length != 0 ? iov : (ucs_iovec_t){(void *)alert, sizeof(alert)};
        (void)ucs_sock_send(session->fd, &iov, 1, &sent);
    } else if (iov.length != 0) {
        /* A new socket lacks room only when the host is out of memory. */
        status = ucs_sock_send(session->fd, &iov, 1, &sent);
        status = status == UCS_OK && sent != iov.length ? UCS_ERR_CONNECTION_RESET : status;
        session->tx.written += sent;
    }
    free(flight.data);
    return status != UCS_OK || session->super.is_ready ? status : UCS_INPROGRESS;
}

static ucs_status_t handshake(uct_ssl_t *ssl)
{
    uct_ssl_session_t *session = uct_ssl_session(ssl);
    ucs_status_t status = uct_ssl_fill(session);

    if (status != UCS_OK) {
        return status;
    }
    return session->rx.buffer.data == NULL ? UCS_INPROGRESS : converse(session);
}

static ucs_status_t session_open(uct_ssl_key_t *key, ucs_fd_t fd, bool is_client, uct_ssl_t **ssl_p)
{
    uct_ssl_session_t *session = calloc(1, sizeof(*session));

    if (session == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    session->super.ops = key->ops;
    session->super.key_id = key->id;
    session->fd = fd;

    ucs_mutex_lock(&lock);
    session->ssl = SSL_new(((uct_ssl_psk_t *)key)->context);
    BIO *bio =
        session->ssl != NULL && SSL_set_app_data(session->ssl, key) ? BIO_new(buffers) : NULL;
    ucs_mutex_unlock(&lock);

    ucs_status_t status = UCS_INPROGRESS;
    if (bio == NULL) {
        ERR_clear_error();
        errno = ENOMEM;
        status = UCS_ERR_NO_MEMORY;
    } else {
        BIO_set_data(bio, session);
        BIO_set_init(bio, 1);
        SSL_set_bio(session->ssl, bio, bio);
        /* Or a client would go on with a server that has any certificate in place of the key. */
        SSL_set_verify(session->ssl, is_client ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, NULL);
        (is_client ? SSL_set_connect_state : SSL_set_accept_state)(session->ssl);
        status = is_client ? converse(session) : status;
    }
    if (status != UCS_INPROGRESS) {
        session_close(&session->super);
        return status;
    }
    *ssl_p = &session->super;
    return UCS_OK;
}

static const char *session_problem(uct_ssl_t *ssl)
{
    uct_ssl_session_t *session = uct_ssl_session(ssl);

    ucs_mutex_lock(&session->lock);
    const char *text = session->problem;
    ucs_mutex_unlock(&session->lock);
    return text;
}

static const uct_ssl_ops_t ops = {.abi = UCT_SSL_ABI,
                                  .key_open = key_open,
                                  .key_close = key_close,
                                  .open = session_open,
                                  .close = session_close,
                                  .handshake = handshake,
                                  .send = uct_ssl_send,
                                  .recv = uct_ssl_recv,
                                  .output = uct_ssl_output,
                                  .problem = session_problem};

UCS_F_CTOR static void register_module(void)
{
    uct_ssl_register(&ops);
}
