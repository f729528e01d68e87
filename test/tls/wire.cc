/* What can be seen on the wire, and what comes of changing it or of having another key. */
#include "key.h"

#include <cstring>

namespace
{

enum Way {
    UP, /* From the side that dials. */
    DOWN
};

const Settings impatient = {{"MAX_CONN_RETRIES", "1"}, {"LINGER", "0s"}};

/* Carries one connection, and records it. `edit` may change each piece before it goes on. */
class Relay
{
  public:
    explicit Relay(const ucs_sockaddr_t &server) : address(listener.listen()), server(server)
    {
    }

    bool run_until(const std::function<bool()> &done)
    {
        return wait_for([&] { return step(), done(); });
    }

    void inject(Way way, const std::string &bytes)
    {
        ends[way == UP].write_without_progress(bytes);
    }

    Socket listener{nullptr};
    const ucs_sockaddr_t address;
    std::string seen[2];
    std::function<void(Way, std::string &)> edit;

  private:
    void step()
    {
        ucs_sockaddr_t from;

        if (!has_begun && ucs_sock_accept(listener.fd, &ends[UP].fd, &from) == UCS_OK) {
            has_begun = true;
            ends[DOWN].connect(server);
        }
        for (Way way : {UP, DOWN}) {
            char bytes[4096];
            ucs_iovec_t iov = {bytes, sizeof(bytes)};
            size_t length = 0;

            if (has_begun && ucs_sock_recv(ends[way].fd, &iov, 1, &length) != UCS_OK) {
                ucs_sock_shutdown(ends[way == UP].fd, false);
            }
            std::string piece(bytes, length);
            seen[way] += piece;
            if (edit && length != 0) {
                edit(way, piece);
            }
            if (!piece.empty()) {
                inject(way, piece);
            }
        }
    }

    const ucs_sockaddr_t server;
    Socket ends[2] = {Socket(nullptr), Socket(nullptr)};
    bool has_begun = false;
};

/* A client and a server, with a relay between them. */
struct Path {
    explicit Path(uct_ssl_key_t *client_key = default_key, uct_ssl_key_t *server_key = default_key)
        : client(impatient, true, client_key), server(impatient, true, server_key),
          target(sockaddr_of(server.listen(loopback()))), relay(target)
    {
        server.on_message = [this](uct_conn_t *from) { try_send(from, server.messages.back()); };
    }

    /* Returns whether the server's echo came back, and otherwise the client's end has failed. */
    bool echoes(const std::string &message)
    {
        size_t before = client.messages.size();

        conn = conn != nullptr ? conn : client.dial(relay.address);
        relay.run_until([&] { return try_send(conn, message) != UCS_ERR_NO_RESOURCE; });
        relay.run_until([&] { return client.messages.size() > before || !client.failed.empty(); });
        return client.messages.size() > before;
    }

    Peer client, server;
    ucs_sockaddr_t target;
    Relay relay;
    uct_conn_t *conn = nullptr;
};

/* Whether a byte is in the length of a record of TLS's handshake, or of its first message. */
bool is_in_handshake_length(Way way, const std::string &stream, size_t offset)
{
    size_t start = 0;

    for (int record = 0; record < (way == UP ? 2 : 3); record++) {
        if (offset == start + 3 || offset == start + 4) {
            return true;
        }
        start += 5 + (uint8_t(stream[start + 3]) << 8 | uint8_t(stream[start + 4]));
    }
    return offset > 5 && offset <= 8;
}

using Wire = Tcp;

} // namespace

TEST_F(Wire, ShowsThePayloadAndTheTokenOnlyWithNoKey)
{
    for (uct_ssl_key_t *key : {default_key, static_cast<uct_ssl_key_t *>(nullptr)}) {
        Peer a({}, true, key), b({}, true, key);
        uct_tcp_address_t address = b.address();
        Relay relay(sockaddr_of(address));
        std::string payload = pattern(3000, 1);

        memcpy(address.paths[0].port, &relay.address.v4.sin_port, 2);
        uct_conn_t *conn = a.connect(address);
        relay.run_until([&] { return try_send(conn, payload) != UCS_ERR_NO_RESOURCE; });
        relay.run_until([&] { return !b.messages.empty(); });
        EXPECT_EQ(b.messages.at(0), payload);

        std::string all = relay.seen[UP] + relay.seen[DOWN];
        for (const std::string &secret : {payload.substr(0, 8), bytes_of(address.token),
                                          bytes_of(address.id), bytes_of(a.port->id)}) {
            EXPECT_EQ(all.find(secret) != all.npos, key == nullptr);
        }
    }
}

TEST_F(Wire, AChangeToAnyByteFailsTheConnectionAndReachesNobody)
{
    with_fresh_log([] {
        const std::vector<std::string> only = {"ping"};
        Path model;

        ASSERT_TRUE(model.echoes("ping"));
        for (Way way : {UP, DOWN}) {
            const std::string &stream = model.relay.seen[way];
            ASSERT_GT(stream.size(), 200u);
            for (size_t offset = 0; offset < stream.size(); offset++) {
                Path path;
                path.relay.edit = [&](Way at, std::string &piece) {
                    size_t start = path.relay.seen[at].size() - piece.size();
                    if (at == way && offset - start < piece.size()) {
                        piece[offset - start] ^= 1 << offset % 8;
                        /* Or it would fail only at UCX_TCP_CONNECT_TIMEOUT. */
                        piece.append(is_in_handshake_length(way, stream, offset) ? 17000 : 0, 0);
                    }
                };
                ASSERT_FALSE(path.echoes("ping")) << way << ", byte " << offset;
                ASSERT_TRUE(path.server.messages.empty() ||
                            (way == DOWN && path.server.messages == only))
                    << way << ", byte " << offset;
            }
        }
        EXPECT_GT(logged("changed"), 0u);
    });
}

TEST_F(Wire, ARecordThatIsReplayedReflectedOrOutOfOrderFailsTheConnection)
{
    enum {
        REPLAYED,
        REFLECTED,
        OVERTAKING
    };

    with_fresh_log([] {
        for (int fault : {REPLAYED, REFLECTED, OVERTAKING}) {
            Path path;
            ASSERT_TRUE(path.echoes("first"));
            size_t start = path.relay.seen[UP].size();
            ASSERT_TRUE(path.echoes("second"));
            std::string record = path.relay.seen[UP].substr(start);

            if (fault == OVERTAKING) {
                path.relay.edit = [](Way, std::string &piece) { piece.clear(); };
                send(path.conn, "held back");
                path.relay.run_until(
                    [&] { return path.relay.seen[UP].size() > start + record.size(); });
                path.relay.edit = nullptr;
                send(path.conn, "third");
            } else {
                path.relay.inject(fault == REPLAYED ? UP : DOWN, record);
            }
            path.relay.run_until(
                [&] { return !path.client.failed.empty() && !path.server.failed.empty(); });
            Peer &victim = fault == REFLECTED ? path.client : path.server;
            EXPECT_EQ(victim.failed.begin()->second, UCS_ERR_IO_ERROR);
            EXPECT_EQ(victim.messages, (std::vector<std::string>{"first", "second"}));
            EXPECT_TRUE(comes_to_log("changed, replayed or reflected", 1));
        }
    });
}

TEST_F(Wire, WhatCameBeforeABadRecordIsDelivered)
{
    with_fresh_log([] {
        Path path;

        ASSERT_TRUE(path.echoes("first"));
        path.relay.edit = [](Way way, std::string &piece) { piece += way == UP ? piece : ""; };
        path.echoes("second");
        EXPECT_EQ(failure_of(path.server, path.server.accepted.at(0)), UCS_ERR_IO_ERROR);
        EXPECT_EQ(path.server.messages, (std::vector<std::string>{"first", "second"}));
    });
}

TEST_F(Wire, AWholeConnectionCannotBeReplayed)
{
    with_fresh_log([] {
        Path path;
        Socket again(nullptr);

        ASSERT_TRUE(path.echoes("once"));
        again.connect(path.target);
        again.write(path.relay.seen[UP]);
        EXPECT_TRUE(again.is_closed());
        path.server.progress();
        EXPECT_EQ(path.server.accepted.size(), 1u);
        EXPECT_EQ(path.server.messages.size(), 1u);
        EXPECT_TRUE(comes_to_log("handshake was changed", 1));
    });
}

TEST_F(Wire, AConnectionThatIsTurnedBackToItsMakerIsRefused)
{
    with_fresh_log([] {
        Peer a, b;
        ucs_sockaddr_t own = sockaddr_of(a.listen(loopback()));
        uct_tcp_address_t address = b.address();
        Relay to_port(sockaddr_of(a.address())), to_listener(own);

        memcpy(address.paths[0].port, &to_port.address.v4.sin_port, 2);
        uct_conn_t *by_address = a.connect(address), *dialled = a.dial(to_listener.address);
        to_port.run_until([&] { return a.failed.count(by_address) != 0; });
        to_listener.run_until([&] { return a.failed.count(dialled) != 0; });
        EXPECT_TRUE(a.accepted.empty());
        EXPECT_TRUE(comes_to_log("turned back", 1));

        /* One that was meant for its own listener is not. */
        send(a.dial(own), "mine");
        wait_for([&] { return !a.messages.empty(); });
    });
}

TEST_F(Wire, BothEndsNameAnotherKey)
{
    with_fresh_log([] {
        Key other = make_key(pattern(32, 2));
        Path path(other.get());

        EXPECT_FALSE(path.echoes("hello"));
        EXPECT_EQ(path.client.failed[path.conn], UCS_ERR_NOT_CONNECTED);
        EXPECT_TRUE(comes_to_log("has another key", 2));
        EXPECT_EQ(failure_of(path.client, path.client.connect(path.server.address())),
                  UCS_ERR_UNREACHABLE);
        EXPECT_TRUE(comes_to_log("has another key", 2));
        EXPECT_TRUE(path.server.accepted.empty());
    });
}

TEST_F(Wire, BothEndsNameAMissingKey)
{
    with_fresh_log([] {
        for (bool client_has_it : {false, true}) {
            Path path(client_has_it ? default_key : nullptr, client_has_it ? nullptr : default_key);
            uint8_t packed[UCT_TCP_ADDRESS_MAX];
            uct_tcp_address_t address = path.server.address();
            size_t length = uct_tcp_address_write(&address, packed);
            uct_conn_t *conn;

            EXPECT_FALSE(path.echoes("hello"));
            EXPECT_TRUE(comes_to_log("which does not encrypt", 1));
            EXPECT_TRUE(comes_to_log("which encrypts", 1));
            EXPECT_EQ(path.relay.seen[client_has_it ? UP : DOWN].find("Weft"), std::string::npos);
            EXPECT_TRUE(path.server.accepted.empty());

            /* An address tells, so its token is not sent to find out. */
            EXPECT_EQ(path.client.tl->connect(path.client.port, packed, length, &conn),
                      UCS_ERR_UNREACHABLE);
            EXPECT_EQ(logged(client_has_it ? "worker that has no key" : "worker that has a key"),
                      1u);
        }
    });
}
