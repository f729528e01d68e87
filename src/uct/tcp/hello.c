/* The first bytes on a socket: TLS's handshake if there is a key, and then a hello each way. */
#include <uct/tcp/tcp.h>

static bool is_exiting(void)
{
    return uct_tcp_is_exiting;
}

ucs_status_t uct_tcp_hello_begin(const uct_tcp_port_t *port, uct_tcp_waiting_t *waiting,
                                 bool is_caller)
{
    uct_ssl_key_t *key = port->md->super.ssl_key;
    ucs_status_t status =
        key == NULL ? UCS_OK : key->ops->open(key, waiting->fd, is_caller, &waiting->ssl);

    if (waiting->ssl != NULL) {
        waiting->ssl->is_input_lost = is_exiting;
    }
    return status;
}

static ucs_status_t write_hello(uct_tcp_waiting_t *waiting, uct_tcp_hello_t *hello)
{
    ucs_iovec_t iov = {hello, sizeof(*hello)};
    size_t sent;

    /* A socket with nothing unanswered in it lacks room only when the host is out of memory. */
    ucs_status_t status = uct_tcp_sock_send(waiting->fd, waiting->ssl, &iov, 1, &sent);
    return status == UCS_OK && sent != sizeof(*hello) ? UCS_ERR_CONNECTION_RESET : status;
}

static bool is_ready(const uct_tcp_waiting_t *waiting)
{
    return waiting->ssl == NULL || waiting->ssl->is_ready;
}

ucs_status_t uct_tcp_hello_send(const uct_tcp_port_t *port, uct_tcp_waiting_t *waiting,
                                uct_tcp_hello_t hello)
{
    hello.magic = UCT_TCP_MAGIC;
    hello.version = UCT_TCP_VERSION;
    hello.flags = ucs_sock_tells_sending() ? 0 : UCT_TCP_FLAG_NEEDS_CLOSE;
    hello.process = port->process;
    if (is_ready(waiting)) {
        return write_hello(waiting, &hello);
    }
    waiting->hello = hello;
    waiting->is_unsent = true;
    return UCS_OK;
}

bool uct_tcp_ssl_explain(uct_ssl_t *ssl, const ucs_sockaddr_t *peer)
{
    const char *problem = ssl == NULL ? NULL : ssl->ops->problem(ssl);
    char name[UCS_SOCKADDR_STRING_LEN];

    if (problem != NULL) {
        ucs_warn_limited("tcp: closed the connection with %s, which %s",
                         ucs_sockaddr_str(&peer->any, name, sizeof(name)), problem);
    }
    return problem != NULL;
}

static ucs_status_t read_more(uct_tcp_waiting_t *waiting)
{
    uct_tcp_hello_t *hello = &waiting->hello;
    ucs_iovec_t iov = {(char *)hello + waiting->received, sizeof(*hello) - waiting->received};
    ucs_status_t status = is_ready(waiting) ? UCS_OK : waiting->ssl->ops->handshake(waiting->ssl);
    size_t length = 0;

    if (status == UCS_OK && waiting->is_unsent) {
        waiting->is_unsent = false;
        status = write_hello(waiting, hello);
    }
    if (status == UCS_OK) {
        status = uct_tcp_sock_recv(waiting->fd, waiting->ssl, &iov, 1, &length);
    }
    waiting->received += length;
    return status;
}

ucs_status_t uct_tcp_hello_receive(uct_tcp_waiting_t *waiting, const ucs_sockaddr_t *peer)
{
    static const uint32_t magic = UCT_TCP_MAGIC;
    const uct_tcp_hello_t *hello = &waiting->hello;
    char name[UCS_SOCKADDR_STRING_LEN];

    ucs_status_t status = read_more(waiting);
    if (status != UCS_OK) {
        return uct_tcp_ssl_explain(waiting->ssl, peer) ? UCS_ERR_INVALID_PARAM : status;
    }
    uint8_t first = waiting->received == 0 ? 0 : (uint8_t)hello->magic;
    if (waiting->ssl == NULL && (first == UCT_SSL_HANDSHAKE || first == UCT_SSL_ALERT)) {
        ucs_warn_limited("tcp: closed the connection with %s, which encrypts: give both ends the "
                         "same key in UCX_KEY_FILE",
                         ucs_sockaddr_str(&peer->any, name, sizeof(name)));
        return UCS_ERR_INVALID_PARAM;
    }
    if (memcmp(hello, &magic, ucs_min(sizeof(magic), (size_t)waiting->received)) != 0) {
        ucs_warn_limited("tcp: closed the connection with %s, which does not speak Weft's "
                         "protocol: both ends must run Weft",
                         ucs_sockaddr_str(&peer->any, name, sizeof(name)));
        return UCS_ERR_INVALID_PARAM;
    }
    if (waiting->received >= offsetof(uct_tcp_hello_t, word) && hello->version != UCT_TCP_VERSION) {
        ucs_warn_limited("tcp: closed the connection with %s, which speaks version %u of the "
                         "protocol, not %u: run the same release of Weft at both ends",
                         ucs_sockaddr_str(&peer->any, name, sizeof(name)), hello->version,
                         UCT_TCP_VERSION);
        return UCS_ERR_INVALID_PARAM;
    }
    if (waiting->received < sizeof(*hello)) {
        return UCS_INPROGRESS;
    }
    waiting->received = 0;
    return UCS_OK;
}
