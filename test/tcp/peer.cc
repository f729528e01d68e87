/* The helpers of the tcp tests, and their main function. */
#include "peer.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <set>
#include <utility>

namespace
{

std::set<Peer *> peers;
std::mutex log_lock;
std::vector<std::string> log_lines;

Peer &owner(uct_conn_t *conn)
{
    return *static_cast<Peer *>(conn->port->owner);
}

void on_message(uct_conn_t *conn, const void *data, size_t length)
{
    EXPECT_EQ(reinterpret_cast<uintptr_t>(data) % 8, 0u);
    owner(conn).messages.emplace_back(static_cast<const char *>(data), length);
    if (owner(conn).on_message) {
        owner(conn).on_message(conn);
    }
}

void on_bulk(uct_conn_t *conn, const void *data, size_t length)
{
    owner(conn).bulk.append(static_cast<const char *>(data), length);
    owner(conn).staged += data == conn->sink.buffer ? 0 : length;
    if (conn->sink.length != 0) {
        ASSERT_LE(length, conn->sink.length);
        conn->sink.buffer = static_cast<char *>(conn->sink.buffer) + length;
        conn->sink.length -= length;
    }
}

uct_upcalls_t make_upcalls()
{
    uct_upcalls_t upcalls = {};

    upcalls.accepted = [](uct_conn_t *conn) { owner(conn).accepted.push_back(conn); };
    upcalls.writable = [](uct_conn_t *conn) { owner(conn).writable++; };
    upcalls.failed = [](uct_conn_t *conn, ucs_status_t status) {
        EXPECT_TRUE(owner(conn).failed.emplace(conn, status).second) << "it failed twice";
    };
    std::fill_n(upcalls.recv, UCT_ID_COUNT, on_message);
    upcalls.recv[UCT_ID_BULK] = on_bulk;
    return upcalls;
}

ucs_log_func_rc_t on_log(const char *, unsigned, const char *, ucs_log_level_t level,
                         const ucs_log_component_config_t *, const char *format, va_list args)
{
    char line[512];

    if (level > UCS_LOG_LEVEL_WARN) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }
    vsnprintf(line, sizeof(line), format, args);
    std::lock_guard<std::mutex> guard(log_lock);
    log_lines.emplace_back(line);
    return UCS_LOG_FUNC_RC_STOP;
}

const uct_tl_t *find_tcp()
{
    const uct_tl_t *tls[UCT_TL_MAX];
    unsigned count = uct_tl_list(nullptr, tls);

    return *std::find_if(tls, tls + count,
                         [](const uct_tl_t *tl) { return strcmp(tl->name, "tcp") == 0; });
}

uct_device_t loopback_device()
{
    uct_device_t device = {};
    ucs_netif_t *netifs = nullptr;
    unsigned count = 0;

    EXPECT_EQ(ucs_netif_list(&netifs, &count), UCS_OK);
    for (unsigned i = 0; i < count; i++) {
        if (ucs_sockaddr_is_loopback(&netifs[i].address)) {
            snprintf(device.name, sizeof(device.name), "%s", netifs[i].name);
        }
    }
    free(netifs);
    return device;
}

ucs_status_t retry(const std::function<ucs_status_t()> &post)
{
    ucs_status_t status = UCS_ERR_NO_RESOURCE;

    wait_for([&] { return (status = post()) != UCS_ERR_NO_RESOURCE; });
    return status;
}

} // namespace

Peer::Peer(const Settings &settings, bool must_open, uct_ssl_key_t *key)
    : tl(find_tcp()), device(loopback_device())
{
    static const uct_upcalls_t upcalls = make_upcalls();
    uct_port_params_t params = {};

    params.upcalls = &upcalls;
    params.owner = this;
    params.may_sleep = true;
    params.max_rails = 2;
    config.resize(tl->config->size / sizeof(uint64_t) + 1);
    EXPECT_EQ(ucs_config_parser_set_default_values(config.data(), tl->config->table), UCS_OK);
    for (const auto &[name, value] : settings) {
        EXPECT_EQ(ucs_config_parser_set_value(config.data(), tl->config->table, nullptr,
                                              name.c_str(), value.c_str()),
                  UCS_OK);
    }
    status = tl->md_open(config.data(), &device, 1, &md);
    if (status == UCS_OK) {
        md->tl = tl;
        md->ssl_key = key;
        status = tl->port_open(md, &params, &port);
    }
    if (status == UCS_OK) {
        peers.insert(this);
    } else if (must_open) {
        throw std::runtime_error("cannot open a tcp port");
    }
}

Peer::~Peer()
{
    peers.erase(this);
    if (port != nullptr) {
        while (!ucs_list_is_empty(&port->conns)) {
            close(ucs_list_head(&port->conns, uct_conn_t, link));
        }
        std::for_each(acceptors.begin(), acceptors.end(), tl->acceptor_close);
        tl->port_close(port);
    }
    if (md != nullptr) {
        tl->md_close(md);
    }
    ucs_config_parser_release_opts(config.data(), tl->config->table);
}

uct_tcp_address_t Peer::address() const
{
    uct_tcp_address_t address = {};
    uint8_t packed[UCT_TCP_ADDRESS_MAX];

    tl->port_address(port, packed);
    EXPECT_TRUE(uct_tcp_address_read(packed, port->address_length, &address));
    return address;
}

uct_conn_t *Peer::connect(const uct_tcp_address_t &address)
{
    uct_conn_t *conn = nullptr;
    uint8_t packed[UCT_TCP_ADDRESS_MAX];

    EXPECT_EQ(tl->connect(port, packed, uct_tcp_address_write(&address, packed), &conn), UCS_OK);
    return conn;
}

uct_acceptor_t *Peer::listen(const ucs_sockaddr_t &address)
{
    ucs_sock_addr_t wanted = {&address.any, sizeof(address)};
    uct_acceptor_t *acceptor = nullptr;

    if (tl->listen(port, &wanted, &acceptor) == UCS_OK) {
        acceptors.push_back(acceptor);
    }
    return acceptor;
}

uct_conn_t *Peer::dial(const ucs_sockaddr_t &address)
{
    ucs_sock_addr_t remote = {&address.any, sizeof(address)};
    uct_conn_t *conn = nullptr;

    EXPECT_EQ(tl->dial(port, &remote, nullptr, &conn), UCS_OK);
    return conn;
}

void Peer::close(uct_conn_t *conn)
{
    failed.erase(conn);
    tl->conn_close(conn);
}

unsigned Peer::progress()
{
    return tl->progress(port);
}

bool wait_for(const std::function<bool()> &done)
{
    uint64_t deadline = ucs_clock_ns() + 60 * UCS_NS_PER_SEC;

    while (!done()) {
        unsigned count = 0;
        for (Peer *peer : peers) {
            count += peer->progress();
        }
        if (ucs_clock_ns() > deadline) {
            ADD_FAILURE() << "a wait did not end";
            return false;
        }
        if (count == 0) {
            ucs_thread_yield();
        }
    }
    return true;
}

ucs_status_t try_send(uct_conn_t *conn, const std::string &message)
{
    void *buffer;
    ucs_status_t status = conn->ops.reserve(conn, message.size(), &buffer);

    if (status != UCS_OK) {
        return status;
    }
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer) % 8, 0u);
    message.copy(static_cast<char *>(buffer), message.size());
    return conn->ops.commit(conn, 1, message.size());
}

ucs_status_t send_hinted(uct_conn_t *conn, const std::string &message)
{
    conn->more = true;
    ucs_status_t status = try_send(conn, message);
    conn->more = false;
    return status;
}

ucs_status_t send(uct_conn_t *conn, const std::string &message)
{
    return retry([&] { return try_send(conn, message); });
}

ucs_status_t send_zcopy(uct_conn_t *conn, unsigned id, const std::string &header, const char *data,
                        size_t length)
{
    char *buffer = const_cast<char *>(data);
    uct_iov_t iov[] = {{buffer, length / 3, nullptr, 0, 1},
                       {nullptr, 0, nullptr, 0, 1},
                       {buffer + length / 3, length - length / 3, nullptr, 0, 1}};

    return retry(
        [&] { return conn->ops.send_zcopy(conn, id, header.data(), header.size(), iov, 3); });
}

ucs_status_t wait_sent(uct_conn_t *conn)
{
    static ucs_status_t result;
    static uct_waiter_t waiter;

    result = UCS_INPROGRESS;
    waiter.func = [](uct_waiter_t *, ucs_status_t status) { result = status; };
    uct_conn_wait_sent(conn, &waiter);
    wait_for([] { return result != UCS_INPROGRESS; });
    return result;
}

ucs_status_t failure_of(Peer &peer, uct_conn_t *conn)
{
    wait_for([&] { return peer.failed.count(conn) != 0; });
    return peer.failed[conn];
}

uct_conn_t *join(Peer &from, Peer &to)
{
    uct_conn_t *conn = from.connect(to.address());

    send(conn, "hello");
    wait_for([&] { return !to.messages.empty(); });
    to.messages.clear();
    from.progress();
    return conn;
}

bool is_readable(ucs_fd_t fd, int timeout_ms)
{
    ucs_poll_event_t event;
    ucs_fd_t poller;

    EXPECT_EQ(ucs_poller_open(&poller), UCS_OK);
    EXPECT_EQ(ucs_poller_add(poller, fd, UCS_POLL_READ, nullptr), UCS_OK);
    unsigned count = ucs_poller_wait(poller, &event, 1, timeout_ms);
    ucs_poller_remove(poller, fd);
    ucs_fd_close(poller);
    return count != 0;
}

Flush::Flush(uct_conn_t *conn) : uct_waiter_t()
{
    func = [](uct_waiter_t *self, ucs_status_t result) {
        EXPECT_EQ(static_cast<Flush *>(self)->status, UCS_INPROGRESS) << "it ended twice";
        static_cast<Flush *>(self)->status = result;
    };
    status = conn->port->tl->conn_flush(conn, this);
}

ucs_status_t Flush::wait(Peer &owner)
{
    wait_without_progress([&] {
        owner.progress();
        return status != UCS_INPROGRESS;
    });
    return status;
}

bool wait_without_progress(const std::function<bool()> &done)
{
    std::set<Peer *> all = std::exchange(peers, {});
    bool is_done = wait_for(done);

    peers = all;
    return is_done;
}

std::string pattern(size_t length, unsigned seed)
{
    std::string bytes(length, 0);
    char *data = bytes.data();

    for (size_t i = 0; i < length; i++) {
        data[i] = static_cast<char>(seed + i * 131 + (i >> 8));
    }
    return bytes;
}

uct_tcp_hello_t hello_for(const uct_tcp_address_t &address, uint64_t source)
{
    return {UCT_TCP_MAGIC,
            UCT_TCP_VERSION,
            UCT_TCP_ASK_MAIN,
            0,
            source,
            address.id,
            address.token,
            1,
            uct_tcp_token_check(address.token),
            0,
            bare_process};
}

ucs_sockaddr_t loopback(uint16_t port)
{
    ucs_sockaddr_t address = {};

    address.v4.sin_family = AF_INET;
    address.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.v4.sin_port = htons(port);
    return address;
}

ucs_sockaddr_t sockaddr_of(const uct_tcp_address_t &address)
{
    return loopback(address.paths[0].port[0] << 8 | address.paths[0].port[1]);
}

ucs_sockaddr_t sockaddr_of(const uct_acceptor_t *acceptor)
{
    ucs_sockaddr_t address;

    memcpy(&address, &acceptor->address, sizeof(address));
    return address;
}

Socket::~Socket()
{
    close();
}

void Socket::connect(const ucs_sockaddr_t &address)
{
    ucs_poll_event_t event;
    ucs_fd_t poller;

    is_client = true;
    ASSERT_EQ(ucs_sock_open(AF_INET, 0, 0, &fd), UCS_OK);
    ASSERT_EQ(ucs_sock_connect(fd, &address), UCS_OK);
    ASSERT_EQ(ucs_poller_open(&poller), UCS_OK);
    EXPECT_EQ(ucs_poller_add(poller, fd, UCS_POLL_WRITE, nullptr), UCS_OK);
    EXPECT_EQ(ucs_poller_wait(poller, &event, 1, 60000), 1u);
    ucs_poller_remove(poller, fd);
    ucs_fd_close(poller);
}

ucs_sockaddr_t Socket::listen()
{
    ucs_sockaddr_t address = loopback();

    EXPECT_EQ(ucs_sock_open(AF_INET, 0, 0, &fd), UCS_OK);
    EXPECT_EQ(ucs_sock_bind(fd, &address), UCS_OK);
    EXPECT_EQ(ucs_sock_listen(fd, SOMAXCONN), UCS_OK);
    EXPECT_EQ(ucs_sock_local(fd, &address), UCS_OK);
    return address;
}

void Socket::accept(const Socket &listener)
{
    ucs_sockaddr_t from;

    wait_for([&] { return ucs_sock_accept(listener.fd, &fd, &from) == UCS_OK; });
}

ucs_status_t Socket::move(bool is_send, ucs_iovec_t iov, size_t *moved_p)
{
    if (key == nullptr) {
        return (is_send ? ucs_sock_send : ucs_sock_recv)(fd, &iov, 1, moved_p);
    }
    ucs_status_t status = ssl == nullptr ? key->ops->open(key, fd, is_client, &ssl) : UCS_OK;
    if (status == UCS_OK && !ssl->is_ready) {
        status = ssl->ops->handshake(ssl);
    }
    *moved_p = 0;
    if (status != UCS_OK) {
        return status == UCS_INPROGRESS ? UCS_OK : status;
    }
    return (is_send ? ssl->ops->send : ssl->ops->recv)(ssl, &iov, 1, moved_p);
}

void Socket::write(const std::string &bytes)
{
    size_t done = 0;

    wait_for([&] {
        ucs_iovec_t iov = {const_cast<char *>(bytes.data()) + done, bytes.size() - done};
        size_t length = 0;
        return move(true, iov, &length) != UCS_OK || (done += length) == bytes.size();
    });
}

void Socket::write_without_progress(const std::string &bytes)
{
    wait_without_progress([&] { return write(bytes), true; });
}

std::string Socket::read(size_t wanted)
{
    std::string bytes(wanted, 0);
    size_t done = 0;

    wait_for([&] {
        ucs_iovec_t iov = {bytes.data() + done, wanted - done};
        size_t length = 0;
        return move(false, iov, &length) != UCS_OK || (done += length) == wanted;
    });
    return bytes.substr(0, done);
}

uct_tcp_hello_t Socket::read_hello()
{
    uct_tcp_hello_t hello = {};

    EXPECT_EQ(read(sizeof(hello)).copy(reinterpret_cast<char *>(&hello), sizeof(hello)),
              sizeof(hello));
    return hello;
}

bool Socket::is_closed()
{
    char waste[256];
    ucs_iovec_t iov = {waste, sizeof(waste)};
    size_t length;

    return wait_for([&] { return move(false, iov, &length) != UCS_OK; });
}

void Socket::close()
{
    if (ssl != nullptr) {
        ssl->ops->close(std::exchange(ssl, nullptr));
    }
    ucs_fd_close(fd);
    fd = UCS_FD_NONE;
}

void Tcp::SetUp()
{
    log_lines.clear();
    ucs_log_push_handler(on_log);
#ifdef _WIN32
    if (bare_process == 0) {
        Peer peer;
        Socket caller;
        caller.connect(sockaddr_of(peer.address()));
        caller.write(bytes_of(hello_for(peer.address())));
        bare_process = caller.read_hello().process;
    }
#endif
}

void Tcp::TearDown()
{
    ucs_log_pop_handler();
    for (const std::string &line : log_lines) {
        ADD_FAILURE() << "logged: " << line;
    }
}

size_t Tcp::logged(const std::string &text)
{
    std::lock_guard<std::mutex> guard(log_lock);
    size_t before = log_lines.size();

    log_lines.erase(
        std::remove_if(log_lines.begin(), log_lines.end(),
                       [&](const std::string &line) { return line.find(text) != line.npos; }),
        log_lines.end());
    return before - log_lines.size();
}

bool Tcp::comes_to_log(const std::string &text, size_t count)
{
    size_t seen = 0;

    return wait_for([&] { return (seen += logged(text)) >= count; }) && seen == count;
}

int main(int argc, char **argv)
{
    testing::InitGoogleTest(&argc, argv);
    if (before_tests != nullptr) {
        before_tests();
    }
    return RUN_ALL_TESTS();
}
