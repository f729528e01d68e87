// Peers in separate processes: messages, one-sided calls, sleeping, leaving and dying.
#include "fixture.h"

#include <uct/base/transport.h>

#include <csignal>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

namespace
{

class Processes : public testing::TestWithParam<Resource>
{
  protected:
    void SetUp() override
    {
        Side probe(GetParam());

        attr = probe.attr;
        if (GetParam().type == UCT_DEVICE_TYPE_SELF ||
            !probe.has(UCT_IFACE_FLAG_CONNECT_TO_IFACE)) {
            GTEST_SKIP() << "it cannot connect to another process's interface";
        }
    }

    void TearDown() override
    {
        if (child > 0) {
            kill(child, SIGKILL);
            waitpid(child, nullptr, 0);
        }
        side.reset();
        close(link);
    }

    // Both processes get a `side`, and an `ep` to the other. The child then runs `body` and exits.
    void start(const std::function<void()> &body)
    {
        int ends[2];

        ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
        fflush(nullptr);
        child = fork();
        ASSERT_GE(child, 0);
        link = ends[child == 0 ? 0 : 1];
        close(ends[child == 0 ? 1 : 0]);
        if (child > 0) {
            meet();
            return;
        }
        try {
            meet();
            body();
            side.reset();
        } catch (const std::exception &error) {
            ADD_FAILURE() << error.what();
        }
        fflush(nullptr);
        _exit(HasFailure() ? 1 : 0);
    }

    void meet()
    {
        side = std::make_unique<Side>(GetParam());
        tell(side->address());
        ep = side->connect(hear<Address>());
        tell(true);
        hear<bool>();
    }

    template <typename Value> void tell(const Value &value)
    {
        ASSERT_EQ(send(link, &value, sizeof(value), MSG_NOSIGNAL), ssize_t{sizeof(value)});
    }

    template <typename Value> Value hear()
    {
        Value value{};
        ssize_t length = 0;

        wait_until([&] { return (length = recv(link, &value, sizeof(value), MSG_DONTWAIT)) >= 0; });
        if (length != sizeof(value)) {
            throw std::runtime_error("the other process has gone");
        }
        return value;
    }

    void post(Bytes message)
    {
        ASSERT_GE(insist([&] { return uct_ep_am_bcopy(ep, Side::id, pack_bytes, &message, 0); }),
                  0);
    }

    void expect_clean_exit()
    {
        int status = -1;

        wait_until([&] { return waitpid(child, &status, WNOHANG) != 0; });
        child = 0;
        EXPECT_EQ(status, 0);
    }

    uct_iface_attr_t attr{};
    std::unique_ptr<Side> side;
    uct_ep_h ep = nullptr;
    pid_t child = 0;
    int link = -1;
};

using ProcessPromises = Processes;

TEST_P(Processes, MessagesGoThereAndBack)
{
    const size_t count = 50;

    if ((attr.cap.flags & UCT_IFACE_FLAG_AM_BCOPY) == 0) {
        GTEST_SKIP() << "it carries no messages";
    }
    start([&] {
        for (size_t i = 0; i < count; i++) {
            wait_until([&] { return side->received.size() > i; });
            post(side->received[i]);
        }
        hear<bool>();
    });
    for (size_t i = 0; i < count; i++) {
        post(pattern(i * 160, i));
    }
    wait_until([&] { return side->received.size() == count; });
    for (size_t i = 0; i < count; i++) {
        EXPECT_TRUE(side->received[i] == pattern(i * 160, i)) << "message " << i;
    }
    tell(true);
    expect_clean_exit();
}

TEST_P(Processes, AMessageWakesASleeper)
{
    const uint64_t needed = UCT_IFACE_FLAG_EVENT_RECV | UCT_IFACE_FLAG_EVENT_FD;

    if ((attr.cap.event_flags & needed) != needed) {
        GTEST_SKIP() << "it cannot wake a sleeper";
    }
    start([&] {
        for (unsigned i = 0; i < 3; i++) {
            hear<bool>();
            post(pattern(10, i));
        }
        hear<bool>();
    });

    pollfd event = {-1, POLLIN, 0};
    auto arm = [&] { return uct_iface_event_arm(side->iface, UCT_EVENT_RECV) == UCS_OK; };

    CHECK_OK(uct_iface_event_fd_get(side->iface, &event.fd));
    for (size_t i = 0; i < 3; i++) {
        wait_until(arm);
        tell(true);
        while (side->received.size() == i) {
            ASSERT_EQ(poll(&event, 1, 30000), 1);
            uct_worker_progress(side->worker);
            wait_until(arm);
        }
        EXPECT_EQ(side->received[i], pattern(10, i));
    }
    tell(true);
    expect_clean_exit();
}

TEST_P(Processes, APutReachesTheOtherProcess)
{
    struct Offer {
        uint64_t address;
        uint8_t key[1024];
    };
    const size_t size = 100000;

    if ((attr.cap.flags & UCT_IFACE_FLAG_PUT_ZCOPY) == 0) {
        GTEST_SKIP() << "it has no zero-copy put";
    }
    start([&] {
        Region target(GetParam(), *side, Bytes(size));
        Offer offer = {target.at(), {}};

        if (target.has_key) {
            CHECK_OK(uct_md_mkey_pack(side->md, target.memory.memh, offer.key));
        }
        tell(offer);
        hear<bool>();
        EXPECT_TRUE(target.bytes() == pattern(size, 1));
    });

    Region source(GetParam(), *side, pattern(size, 1));
    uct_iov_t iov = source.iov(0, size);
    uct_rkey_bundle_t key{};
    auto offer = hear<Offer>();

    if (source.has_key) {
        CHECK_OK(uct_rkey_unpack(GetParam().component, offer.key, &key));
    }
    EXPECT_EQ(complete([&](uct_completion_t *comp) {
                  return uct_ep_put_zcopy(ep, &iov, 1, offer.address, key.rkey, comp);
              }),
              UCS_OK);
    EXPECT_EQ(flush(ep), UCS_OK);
    if (source.has_key) {
        CHECK_OK(uct_rkey_release(GetParam().component, &key));
    }
    tell(true);
    expect_clean_exit();
}

TEST_P(ProcessPromises, FlushedMessagesOutliveTheirSender)
{
    const size_t count = 300;

    if ((attr.cap.flags & UCT_IFACE_FLAG_AM_BCOPY) == 0) {
        GTEST_SKIP() << "it carries no messages";
    }
    start([&] {
        for (size_t i = 0; i < count; i++) {
            post(pattern(8000, i));
        }
        CHECK_OK(flush(ep));
    });
    wait_until([&] { return !side->failures.empty(); });
    ASSERT_EQ(side->received.size(), count);
    EXPECT_TRUE(side->received.back() == pattern(8000, count - 1));
    expect_clean_exit();
}

// The sender leaves with a message unread, for which a kernel resets a socket and drops its queue.
class SuddenExitPromises : public Processes
{
  protected:
    void expect_delivery(const std::function<ucs_status_t()> &flush_all)
    {
        if ((attr.cap.flags & UCT_IFACE_FLAG_AM_BCOPY) == 0) {
            GTEST_SKIP() << "it carries no messages";
        }
        start([&] {
            size_t count = 1;
            bool go = false;

            post(pattern(4000, 0));
            hear<bool>();
            for (Bytes next = pattern(4000, count);
                 uct_ep_am_bcopy(ep, Side::id, pack_bytes, &next, 0) >= 0;) {
                next = pattern(4000, ++count);
            }
            tell(count);
            CHECK_OK(flush_all());
            tell(true);
            _exit(recv(link, &go, sizeof(go), 0) == sizeof(go) ? 0 : 1);
        });

        // The sender fills every buffer, and this side reads no more than the flush needs.
        size_t count = 0;
        pollfd flushed = {link, POLLIN, 0};

        wait_until([&] { return !side->received.empty(); });
        tell(true);
        ASSERT_EQ(recv(link, &count, sizeof(count), 0), ssize_t{sizeof(count)});
        wait_until([&] { return poll(&flushed, 1, 20) == 1; });
        hear<bool>();
        uct_ep_am_short(ep, Side::id, 0, nullptr, 0);
        tell(true);

        int status = -1;
        ASSERT_EQ(waitpid(std::exchange(child, 0), &status, 0) > 0 ? status : -1, 0);
        wait_until([&] { return !side->failures.empty(); });
        ASSERT_EQ(side->received.size(), count);
        for (size_t i = 0; i < count; i++) {
            ASSERT_TRUE(side->received[i] == pattern(4000, i)) << "message " << i;
        }
    }
};

TEST_P(SuddenExitPromises, LosesNothingAfterAnEndpointsFlush)
{
    expect_delivery([&] { return flush(ep); });
}

TEST_P(SuddenExitPromises, LosesNothingAfterAnInterfacesFlush)
{
    expect_delivery([&] { return flush(side->iface); });
}

// No progress is made between the death and the flush, which must find it out by itself.
class DeadPeerPromises : public Processes
{
  protected:
    void expect_failure(const std::function<ucs_status_t()> &flush_all)
    {
        if (reinterpret_cast<const uct_tl_t *>(GetParam().component)->conn_flush == nullptr ||
            (attr.cap.flags & UCT_IFACE_FLAG_AM_BCOPY) == 0) {
            GTEST_SKIP() << "it has no conn_flush";
        }
        start([&] {
            wait_until([&] { return !side->received.empty(); });
            tell(true);
            pause();
        });
        post(pattern(10, 0));
        hear<bool>();
        ASSERT_EQ(flush_all(), UCS_OK);
        kill(child, SIGKILL);
        waitpid(std::exchange(child, 0), nullptr, 0);

        if (uct_ep_am_short(ep, Side::id, 0, nullptr, 0) == UCS_OK) {
            EXPECT_LT(flush_all(), 0);
        }
        EXPECT_LT(flush(ep), 0);
    }
};

TEST_P(DeadPeerPromises, FailsAnEndpointsFlush)
{
    expect_failure([&] { return flush(ep); });
}

TEST_P(DeadPeerPromises, FailsAnInterfacesFlush)
{
    expect_failure([&] { return flush(side->iface); });
}

TEST_P(ProcessPromises, ADeathIsReportedWhileThereIsNoRoom)
{
    if ((attr.cap.flags & UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE) == 0) {
        GTEST_SKIP() << "it does not watch its peers";
    }
    start([&] {
        wait_until([&] { return !side->received.empty(); });
        tell(true);
        pause();
    });

    Bytes message = pattern(8000, 0);
    post(message);
    hear<bool>();
    while (uct_ep_am_bcopy(ep, Side::id, pack_bytes, &message, 0) >= 0) {
    }

    Completion flushed;
    ucs_status_t flushing = uct_ep_flush(ep, 0, &flushed);
    kill(child, SIGKILL);
    wait_until([&] { return !side->failures.empty(); });
    EXPECT_EQ(side->failures[0].first, ep);
    EXPECT_EQ(side->failures[0].second, UCS_ERR_CONNECTION_RESET);
    EXPECT_EQ(flushed.calls, flushing == UCS_INPROGRESS ? 1 : 0);
    EXPECT_LT(flush(ep), 0);
    EXPECT_EQ(uct_iface_flush(side->iface, 0, nullptr), UCS_OK);
}

ON_EVERY_TRANSPORT(Processes);
ON_EVERY_TRANSPORT(ProcessPromises);
ON_EVERY_TRANSPORT(SuddenExitPromises);
ON_EVERY_TRANSPORT(DeadPeerPromises);

} // namespace
