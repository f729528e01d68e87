/* A tcp port that records its upcalls, a bare socket to talk to it with, and the tests' fixture. */
#ifndef TEST_TCP_PEER_H
#define TEST_TCP_PEER_H

#include <ucs/debug/log_def.h>
#include <ucs/sys/clock.h>
#include <ucs/sys/socket.h>
#include <ucs/sys/thread.h>
#include <uct/base/registry.h>
#include <uct/base/ssl.h>
#include <uct/tcp/wire.h>

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

/* Names without "UCX_TCP_". */
using Settings = std::map<std::string, std::string>;

inline const Settings tiny_buffers = {{"SNDBUF", "4k"}, {"RCVBUF", "4k"}};

/* What peers and sockets encrypt with, unless told otherwise. test/tls sets these. */
inline uct_ssl_key_t *default_key;
inline void (*before_tests)();
/* What a bare socket says its process is: on Windows this one, so that it needs no marks. */
inline uint64_t bare_process;

class Peer
{
  public:
    explicit Peer(const Settings &settings = {}, bool must_open = true,
                  uct_ssl_key_t *key = default_key);
    ~Peer();
    Peer(const Peer &) = delete;
    Peer &operator=(const Peer &) = delete;

    uct_tcp_address_t address() const;
    uct_conn_t *connect(const uct_tcp_address_t &address);
    uct_acceptor_t *listen(const ucs_sockaddr_t &address);
    uct_conn_t *dial(const ucs_sockaddr_t &address);
    void close(uct_conn_t *conn);
    unsigned progress();

    const uct_tl_t *tl = nullptr;
    ucs_status_t status; /* Of opening. */
    uct_port_t *port = nullptr;
    std::vector<uct_conn_t *> accepted;
    std::map<uct_conn_t *, ucs_status_t> failed;
    std::vector<std::string> messages;
    std::string bulk;
    size_t staged = 0; /* Bulk bytes that did not come by the sink. */
    unsigned writable = 0;
    std::function<void(uct_conn_t *)> on_message;

  private:
    std::vector<uint64_t> config;
    uct_device_t device = {};
    uct_md_h md = nullptr;
    std::vector<uct_acceptor_t *> acceptors;
};

/* Progresses every peer until `done`, and returns false if that takes absurdly long. */
bool wait_for(const std::function<bool()> &done);

/* The same, but only `done` makes any call. */
bool wait_without_progress(const std::function<bool()> &done);
/* Connects, and leaves both ends with nothing recorded. */
uct_conn_t *join(Peer &from, Peer &to);
bool is_readable(ucs_fd_t fd, int timeout_ms);

/* A flush, begun when it is made. */
struct Flush : uct_waiter_t {
    explicit Flush(uct_conn_t *conn);
    Flush(const Flush &) = delete;
    /* Progresses only the connection's owner, until it has ended. */
    ucs_status_t wait(Peer &owner);

    ucs_status_t status;
};

/* Sends a message with id 1, waiting for room. Returns UCS_OK, UCS_INPROGRESS or an error. */
ucs_status_t send(uct_conn_t *conn, const std::string &message);
ucs_status_t try_send(uct_conn_t *conn, const std::string &message);
/* Tries once, with `more` set. */
ucs_status_t send_hinted(uct_conn_t *conn, const std::string &message);
ucs_status_t send_zcopy(uct_conn_t *conn, unsigned id, const std::string &header, const char *data,
                        size_t length);
/* Waits for all that the connection has queued. */
ucs_status_t wait_sent(uct_conn_t *conn);
/* Waits for the connection to fail. */
ucs_status_t failure_of(Peer &peer, uct_conn_t *conn);

std::string pattern(size_t length, unsigned seed);
/* Asks a port for a connection, as one that has the same token. */
uct_tcp_hello_t hello_for(const uct_tcp_address_t &address, uint64_t source = 42);
ucs_sockaddr_t loopback(uint16_t port = 0);
ucs_sockaddr_t sockaddr_of(const uct_tcp_address_t &address);
ucs_sockaddr_t sockaddr_of(const uct_acceptor_t *acceptor);

template <typename T> std::string bytes_of(const T &value)
{
    return std::string(reinterpret_cast<const char *>(&value), sizeof(value));
}

/* With a key, its first read or write begins with TLS's handshake. */
class Socket
{
  public:
    Socket(uct_ssl_key_t *key = default_key) : key(key)
    {
    }
    ~Socket();
    Socket(const Socket &) = delete;
    Socket &operator=(const Socket &) = delete;

    void connect(const ucs_sockaddr_t &address);
    ucs_sockaddr_t listen();
    void accept(const Socket &listener);
    void write(const std::string &bytes);
    void write_without_progress(const std::string &bytes);
    /* Returns less if the other end closes. */
    std::string read(size_t wanted);
    uct_tcp_hello_t read_hello();
    /* Reads until the other end closes, and returns whether it did. */
    bool is_closed();
    void close();

    ucs_fd_t fd = UCS_FD_NONE;

  private:
    ucs_status_t move(bool is_send, ucs_iovec_t iov, size_t *moved_p);

    uct_ssl_key_t *key;
    uct_ssl_t *ssl = nullptr;
    bool is_client = false;
};

inline std::string mark(uct_tcp_mark_kind_t kind, uint64_t bytes)
{
    return bytes_of(uct_tcp_mark(kind, bytes));
}

inline void call_as_windows(Socket &caller, const uct_tcp_address_t &address)
{
    uct_tcp_hello_t hello = hello_for(address);

    hello.flags = UCT_TCP_FLAG_NEEDS_CLOSE;
    hello.process = 0;
    caller.connect(sockaddr_of(address));
    caller.write(bytes_of(hello));
    ASSERT_EQ(caller.read_hello().word, UCT_TCP_SAY_YES);
}

/* Fails a test that leaves a warning or an error that it did not ask for. */
class Tcp : public testing::Test
{
  protected:
    void SetUp() override;
    void TearDown() override;
    /* Takes away the log lines that contain `text`, and returns their number. */
    static size_t logged(const std::string &text);
    /* The same for exactly `count` lines, which the service thread may have yet to write. */
    static bool comes_to_log(const std::string &text, size_t count);
};

#endif
