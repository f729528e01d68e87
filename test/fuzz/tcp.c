/*
 * Feeds a tcp port untrusted bytes. The first byte chooses whether the rest is a peer's address, a
 * caller's handshake, or the frames or marks that follow a good one. The second sets the size of
 * each write.
 */
#include <uct/base/registry.h>
#include <uct/tcp/tcp.h>

static uct_port_t *port;
static char sink[4096];
static volatile char seen;

static void require(bool condition)
{
    if (!condition) {
        abort();
    }
}

/* Touches both ends of the data, and lets a message choose the sink. */
static void on_data(uct_conn_t *conn, const void *data, size_t length)
{
    require(length <= UCT_TCP_FRAME_MAX && (data != sink || length <= conn->sink.length));
    if (length != 0) {
        seen = ((const char *)data)[length - 1];
        conn->sink.buffer = sink;
        conn->sink.length = *(const uint8_t *)data * (sizeof(sink) / 256);
    }
}

static void on_message(uct_conn_t *conn, const void *data, size_t length)
{
    require((uintptr_t)data % 8 == 0);
    on_data(conn, data, length);
}

static void on_event(UCS_V_UNUSED uct_conn_t *conn)
{
}

static void on_failure(UCS_V_UNUSED uct_conn_t *conn, UCS_V_UNUSED ucs_status_t status)
{
}

static void open_port(void)
{
    static uct_upcalls_t upcalls = {
        .accepted = on_event, .writable = on_event, .failed = on_failure};
    static uct_device_t loopback = {.name = "lo"};
    static uct_tcp_config_t config;
    const uct_tl_t *tls[UCT_TL_MAX], **tl = tls;
    uct_md_h md;

    for (unsigned id = 0; id < UCT_ID_COUNT; id++) {
        upcalls.recv[id] = id == UCT_ID_BULK ? on_data : on_message;
    }
    uct_tl_list(NULL, tls);
    while ((*tl)->config != &uct_tcp_config_entry) {
        tl++;
    }
    require(ucs_config_parser_set_default_values(&config, uct_tcp_config_entry.table) == UCS_OK &&
            (*tl)->md_open(&config, &loopback, 1, &md) == UCS_OK);
    md->tl = *tl;
    require((*tl)->port_open(md, &(uct_port_params_t){.upcalls = &upcalls, .max_rails = 2},
                             &port) == UCS_OK);
}

static void settle(void)
{
    uct_tcp_setup_step(uct_tcp_port(port));
    while (port->tl->progress(port) != 0) {
    }
}

static void feed(ucs_fd_t fd, const void *data, size_t length, size_t piece)
{
    size_t sent;

    for (size_t done = 0; done < length; done += sent) {
        ucs_iovec_t iov = {(char *)data + done, ucs_min(piece, length - done)};
        if (ucs_sock_send(fd, &iov, 1, &sent) != UCS_OK) {
            return;
        }
        settle();
    }
}

static void call(bool is_greeted, bool has_marks, const uint8_t *data, size_t length, size_t piece)
{
    ucs_sockaddr_t address = uct_tcp_path_unpack(&uct_tcp_port(port)->address.paths[0]);
    uct_tcp_hello_t hello = {.magic = UCT_TCP_MAGIC,
                             .version = UCT_TCP_VERSION,
                             .word = UCT_TCP_ASK_MAIN,
                             .source = 1,
                             .target = port->id,
                             .token = port->token,
                             .flags = has_marks ? UCT_TCP_FLAG_NEEDS_CLOSE : 0};
    ucs_fd_t fd;

    require(ucs_sock_open(address.any.sa_family, 0, 0, &fd) == UCS_OK &&
            ucs_sock_connect(fd, &address) == UCS_OK);
    feed(fd, &hello, is_greeted ? sizeof(hello) : 0, sizeof(hello));
    feed(fd, data, length, piece);

    /* A reset leaves no port waiting, of which a long run would use more than there are. */
    struct linger reset = {.l_onoff = 1};
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
    ucs_fd_close(fd);
    settle();
    while (!ucs_list_is_empty(&port->conns)) {
        port->tl->conn_close(ucs_list_head(&port->conns, uct_conn_t, link));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (port == NULL) {
        open_port();
    }
    if (size < 2) {
        return 0;
    }
    if (data[0] == 0) {
        port->tl->reaches(port, data + 2, size - 2, true);
    } else {
        /* At most 64 writes, to keep a run short. */
        call(data[0] != 1, data[0] % 4 == 3, data + 2, size - 2, 1 + size / 64 + data[1] * data[1]);
    }
    return 0;
}
