/*
 * Encryption: TLS 1.3 over a socket, with the pre-shared key of UCX_KEY_FILE. The names say "ssl"
 * because "tls" means transports in UCX. A module does the work, and is loaded for the first key.
 */
#ifndef UCT_SSL_H
#define UCT_SSL_H

#include <ucs/sys/socket.h>
#include <uct/base/transport.h>

BEGIN_C_DECLS

/* Changes whenever a struct in this file does. */
#define UCT_SSL_ABI 1

/* UCX_KEY_FILE's default. An empty value is refused, since an unset shell variable gives one. */
#define UCT_SSL_NO_KEY "none"

/* The first byte of a TLS record: those that a peer can begin with. */
enum {
    UCT_SSL_ALERT = 21,
    UCT_SSL_HANDSHAKE = 22
};

typedef struct uct_ssl_ops uct_ssl_ops_t;

/* Thread safe. It must outlive the handshakes of its sessions. */
typedef struct uct_ssl_key {
    const uct_ssl_ops_t *ops;
    uint64_t id; /* Part of a hash of it, to tell two keys apart. It is never shown or sent. */
} uct_ssl_key_t;

/* A socket's TLS session. One thread may `send` or ask for `output` while another is in `recv`. */
typedef struct uct_ssl {
    const uct_ssl_ops_t *ops;
    uint64_t key_id;
    bool is_ready;  /* The handshake is over, and the peer has the key. */
    bool has_input; /* `recv` has something to give, which no poller knows of. Read atomically. */
    /*
     * The caller's, or NULL: whether others may have read the socket too. Input then ends as if
     * reset, since a hole in it would break the session's output as well.
     */
    bool (*is_input_lost)(void);
} uct_ssl_t;

/* A call on a session fails as ucs_sock_send does, and logs nothing. */
struct uct_ssl_ops {
    unsigned abi; /* UCT_SSL_ABI */

    /* A file that is unfit is logged, and answered UCS_ERR_INVALID_PARAM. */
    ucs_status_t (*key_open)(const char *path, uct_ssl_key_t **key_p);
    void (*key_close)(uct_ssl_key_t *key);

    /* A client begins its handshake here. The caller keeps the socket, which may be a blocking one.
     */
    ucs_status_t (*open)(uct_ssl_key_t *key, ucs_fd_t fd, bool is_client, uct_ssl_t **ssl_p);
    void (*close)(uct_ssl_t *ssl);
    /* Reads once, and answers the peer. UCS_INPROGRESS: call again when the socket is readable. */
    ucs_status_t (*handshake)(uct_ssl_t *ssl);

    /*
     * Like ucs_sock_send, once it is ready. It counts only bytes whose whole record is in the
     * socket. It may have encrypted more, so the next call must go on with the same bytes.
     */
    ucs_status_t (*send)(uct_ssl_t *ssl, const ucs_iovec_t *iov, size_t count, size_t *moved_p);
    /* Like ucs_sock_recv. It writes nothing to the list that has not passed TLS's check. */
    ucs_status_t (*recv)(uct_ssl_t *ssl, const ucs_iovec_t *iov, size_t count, size_t *moved_p);
    /* Like ucs_sock_output, with `unacked` in the bytes that `send` counts. */
    ucs_sock_output_t (*output)(uct_ssl_t *ssl);
    /* If TLS itself has failed, the cause and the fix, to follow "the peer". Otherwise NULL. */
    const char *(*problem)(uct_ssl_t *ssl);
};

/* For the module's constructor. */
void uct_ssl_register(const uct_ssl_ops_t *ops);

/* The two settings that decide what is encrypted. UCP has them in its own table too. */
typedef struct uct_ssl_config {
    char *key_file;
    ucs_config_allow_list_t transports; /* UCX_TLS */
} uct_ssl_config_t;

extern ucs_config_global_list_entry_t uct_ssl_config_entry;

/* Stores NULL if there is to be no key. Any failure is logged. */
ucs_status_t uct_ssl_key_open(const uct_ssl_config_t *config, uct_ssl_key_t **key_p);
/* Does nothing for NULL. */
void uct_ssl_key_close(uct_ssl_key_t *key);

/* Whether there is a key, and this is a network transport that cannot use it and is not named. */
bool uct_ssl_excludes(const uct_ssl_config_t *config, const uct_tl_t *tl);

/* A transport's `list_devices`, where that of one that is excluded gives each device a problem. */
ucs_status_t uct_ssl_list_devices(const uct_ssl_config_t *config, const uct_tl_t *tl,
                                  const void *tl_config, uct_device_t **devices_p,
                                  unsigned *count_p);
/* Its `md_open`, which also sets `tl` and `ssl_key`, and warns if the key will not be used. */
ucs_status_t uct_ssl_md_open(const uct_ssl_config_t *config, const uct_tl_t *tl,
                             const void *tl_config, const uct_device_t *devices, unsigned count,
                             uct_md_h *md_p);
void uct_ssl_md_close(uct_md_h md);

END_C_DECLS

#endif
