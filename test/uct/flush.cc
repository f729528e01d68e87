// The public flushes, on a transport whose conn_flush the test answers for.
#include "fixture.h"

#include <uct/base/transport.h>

#include <algorithm>
#include <utility>

namespace
{

// The self transport, with a conn_flush that gives `answer`.
class FlushPromises : public testing::Test
{
  protected:
    static inline ucs_status_t answer;
    static inline uct_conn_t *conn;
    static inline std::vector<uct_waiter_t *> waiters;

    void SetUp() override
    {
        auto self = std::find_if(resources().begin(), resources().end(),
                                 [](const Resource &each) { return each.transport == "self"; });

        ASSERT_NE(self, resources().end());
        tl = reinterpret_cast<uct_tl_t *>(self->component);
        tl->conn_flush = [](uct_conn_t *asked, uct_waiter_t *waiter) {
            conn = asked;
            if (answer == UCS_INPROGRESS) {
                waiters.push_back(waiter);
            }
            return answer;
        };
        answer = UCS_INPROGRESS;
        side = std::make_unique<Side>(*self);
        ep = side->connect(*side);
        send();
    }

    void TearDown() override
    {
        end_waiters(UCS_ERR_CANCELED);
        side.reset();
        if (tl != nullptr) {
            tl->conn_flush = nullptr;
        }
    }

    void send()
    {
        CHECK_OK(uct_ep_am_short(ep, Side::id, 0, nullptr, 0));
    }

    static void end_waiters(ucs_status_t status)
    {
        for (uct_waiter_t *waiter : std::exchange(waiters, {})) {
            waiter->func(waiter, status);
        }
    }

    void lose_peer()
    {
        end_waiters(UCS_ERR_CONNECTION_RESET);
        uct_conn_fail(conn, UCS_ERR_CONNECTION_RESET);
        wait_until([&] { return !side->failures.empty(); });
    }

    ucs_status_t poll_iface()
    {
        return uct_iface_flush(side->iface, 0, nullptr);
    }

    uct_tl_t *tl = nullptr;
    std::unique_ptr<Side> side;
    uct_ep_h ep = nullptr;
};

TEST_F(FlushPromises, ACompletionGetsTheTransportsAnswer)
{
    for (ucs_status_t status : {UCS_OK, UCS_ERR_CONNECTION_RESET}) {
        Completion flushed;

        ASSERT_EQ(uct_ep_flush(ep, 0, &flushed), UCS_INPROGRESS);
        uct_worker_progress(side->worker);
        EXPECT_EQ(flushed.calls, 0);
        end_waiters(status);
        EXPECT_EQ(flushed.calls, 1);
        EXPECT_EQ(flushed.status, status);
    }
}

TEST_F(FlushPromises, AnAnswerAtOnceIsReturned)
{
    for (ucs_status_t status : {UCS_OK, UCS_ERR_CONNECTION_RESET}) {
        answer = status;
        EXPECT_EQ(flush(ep), status);
        EXPECT_EQ(uct_ep_flush(ep, 0, nullptr), status);
        EXPECT_EQ(uct_ep_flush(ep, UCT_FLUSH_FLAG_CANCEL, nullptr), UCS_OK);
    }
}

TEST_F(FlushPromises, PollingAddsOneWaiter)
{
    for (int i = 0; i < 3; i++) {
        EXPECT_EQ(uct_ep_flush(ep, 0, nullptr), UCS_INPROGRESS);
        EXPECT_EQ(poll_iface(), UCS_INPROGRESS);
    }
    EXPECT_EQ(waiters.size(), 1U);
    end_waiters(UCS_OK);
    EXPECT_EQ(poll_iface(), UCS_OK);
    EXPECT_EQ(uct_ep_flush(ep, 0, nullptr), UCS_OK);
}

TEST_F(FlushPromises, AnAnswerDoesNotCoverLaterMessages)
{
    Completion first, second;

    ASSERT_EQ(uct_ep_flush(ep, 0, &first), UCS_INPROGRESS);
    send();
    end_waiters(UCS_OK);
    EXPECT_EQ(first.calls, 1);
    EXPECT_EQ(poll_iface(), UCS_INPROGRESS);
    send();
    ASSERT_EQ(uct_ep_flush(ep, 0, &second), UCS_INPROGRESS);
    ASSERT_EQ(waiters.size(), 2U);
    waiters[0]->func(waiters[0], UCS_OK);
    waiters.erase(waiters.begin());
    EXPECT_EQ(second.calls, 0);
    end_waiters(UCS_OK);
    EXPECT_EQ(second.calls, 1);
    EXPECT_EQ(poll_iface(), UCS_OK);
}

TEST_F(FlushPromises, AnInterfaceAnswersALossOnce)
{
    answer = UCS_ERR_CONNECTION_RESET;
    EXPECT_EQ(poll_iface(), UCS_INPROGRESS);
    lose_peer();
    EXPECT_EQ(poll_iface(), UCS_ERR_CONNECTION_RESET);
    EXPECT_EQ(poll_iface(), UCS_OK);
}

TEST_F(FlushPromises, AnInterfaceForgetsADestroyedEndpoint)
{
    EXPECT_EQ(poll_iface(), UCS_INPROGRESS);
    lose_peer();
    side->destroy(ep);
    EXPECT_EQ(poll_iface(), UCS_OK);
}

TEST_F(FlushPromises, APeerThatLeavesWithEverythingIsNoLoss)
{
    answer = UCS_OK;
    EXPECT_EQ(poll_iface(), UCS_OK);
    lose_peer();
    EXPECT_EQ(poll_iface(), UCS_OK);
}

} // namespace
