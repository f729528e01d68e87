// Active messages on every transport: their forms and limits, order, queues and flushes.
#include "fixture.h"

#include <cstring>
#include <deque>

namespace
{

class Messages : public Pair
{
  protected:
    void SetUp() override
    {
        Pair::SetUp();
        if (!a->has(UCT_IFACE_FLAG_AM_SHORT | UCT_IFACE_FLAG_AM_BCOPY)) {
            GTEST_SKIP() << "it carries no messages";
        }
        ep = a->connect(*b);
    }

    void expect_received(const std::vector<Bytes> &expected)
    {
        wait_until([&] { return b->received.size() >= expected.size(); });
        ASSERT_EQ(b->received.size(), expected.size());
        for (size_t i = 0; i < expected.size(); i++) {
            ASSERT_TRUE(b->received[i] == expected[i]) << "message " << i;
        }
    }

    // Sends, with no progress, until there is no room. Returns false if there always is.
    bool fill(std::vector<Bytes> &sent)
    {
        for (unsigned i = 0; i < 10000; i++) {
            Bytes message = pattern(a->attr.cap.am.max_bcopy, i);
            ssize_t result = uct_ep_am_bcopy(ep, Side::id, pack_bytes, &message, 0);

            if (result < 0) {
                EXPECT_EQ(result, UCS_ERR_NO_RESOURCE);
                return true;
            }
            sent.push_back(message);
        }
        return false;
    }

    uct_ep_h ep = nullptr;
};

using MessagePromises = Messages;

Bytes send(uct_ep_h ep, Bytes message)
{
    EXPECT_EQ(insist([&] { return uct_ep_am_bcopy(ep, Side::id, pack_bytes, &message, 0); }),
              static_cast<ssize_t>(message.size()));
    return message;
}

struct Pending : uct_pending_req_t {
    Pending(uct_ep_h target, Bytes bytes)
        : uct_pending_req_t{retry, {}}, ep(target), message(std::move(bytes))
    {
    }

    static ucs_status_t retry(uct_pending_req_t *base)
    {
        auto *self = static_cast<Pending *>(base);
        ssize_t result = uct_ep_am_bcopy(self->ep, Side::id, pack_bytes, &self->message, 0);

        return result < 0 ? static_cast<ucs_status_t>(result) : UCS_OK;
    }

    uct_ep_h ep;
    Bytes message;
};

TEST_P(Messages, ShortCarriesHeaderAndPayload)
{
    size_t longest = a->attr.cap.am.max_short;
    std::vector<Bytes> sent;

    for (size_t length : {size_t{8}, size_t{9}, size_t{64}, longest - 1, longest}) {
        Bytes message = pattern(length, length);
        uint64_t header = 0;

        memcpy(&header, message.data(), sizeof(header));
        ASSERT_EQ(insist([&] {
                      return uct_ep_am_short(ep, Side::id, header, message.data() + 8, length - 8);
                  }),
                  UCS_OK);
        sent.push_back(message);
    }
    expect_received(sent);
}

TEST_P(Messages, ShortIovGathers)
{
    Bytes message = pattern(40, 1);
    uct_iov_t iov[] = {{message.data(), 3, nullptr, 0, 1}, {message.data() + 3, 37, nullptr, 0, 1}};

    ASSERT_EQ(insist([&] { return uct_ep_am_short_iov(ep, Side::id, iov, 2); }), UCS_OK);
    expect_received({message});
}

TEST_P(Messages, BcopyCarriesWhatWasPacked)
{
    size_t longest = a->attr.cap.am.max_bcopy;
    std::vector<Bytes> sent;

    for (size_t length : {size_t{0}, size_t{1}, size_t{1000}, longest - 1, longest}) {
        sent.push_back(send(ep, pattern(length, length)));
    }
    expect_received(sent);
}

TEST_P(Messages, ZcopyFreesItsBufferOnCompletion)
{
    if (!a->has(UCT_IFACE_FLAG_AM_ZCOPY)) {
        GTEST_SKIP() << "it has no zero-copy send";
    }

    const unsigned header = 16;
    size_t length = std::min<size_t>(a->attr.cap.am.max_zcopy, 1 << 20);
    std::vector<Bytes> sent;

    for (unsigned i = 0; i < 20; i++) {
        Region source(GetParam(), *a, pattern(length, i));
        uct_iov_t iov[] = {source.iov(header, 100),
                           source.iov(header + 100, length - header - 100)};

        sent.push_back(source.bytes());
        ASSERT_EQ(complete([&](uct_completion_t *comp) {
                      return uct_ep_am_zcopy(ep, Side::id, source.data(), header, iov, 2, 0, comp);
                  }),
                  UCS_OK);
        memset(source.data(), 0, length);
    }
    expect_received(sent);
}

TEST_P(Messages, EachIdHasItsOwnHandler)
{
    std::vector<uint64_t> got(UCT_AM_ID_MAX, UINT64_MAX);
    auto store = [](void *arg, void *data, size_t, unsigned) {
        memcpy(arg, data, sizeof(uint64_t));
        return UCS_OK;
    };

    for (uint8_t id = 0; id < UCT_AM_ID_MAX; id++) {
        CHECK_OK(uct_iface_set_am_handler(b->iface, id, store, &got[id], 0));
        ASSERT_EQ(insist([&] { return uct_ep_am_short(ep, id, id, nullptr, 0); }), UCS_OK);
    }
    wait_until([&] { return got.back() != UINT64_MAX; });
    for (size_t id = 0; id < got.size(); id++) {
        EXPECT_EQ(got[id], id);
    }
}

TEST_P(Messages, AFloodArrivesInOrder)
{
    std::vector<Bytes> sent;

    sent.reserve(1000);
    for (size_t i = 0; i < 1000; i++) {
        sent.push_back(send(ep, pattern(i * 37 % a->attr.cap.am.max_bcopy, i)));
    }
    expect_received(sent);
}

TEST_P(Messages, BothSidesMayConnectAtOnce)
{
    uct_ep_h back = b->connect(*a);
    Bytes message = pattern(100, 1);

    send(back, message);
    send(ep, message);
    wait_until([&] { return a->received.size() + b->received.size() == (a == b ? 4 : 2); });
    EXPECT_EQ(a->received.back(), message);
    EXPECT_EQ(b->received.back(), message);
}

TEST_P(Messages, JoinedEndpointsCarryMessages)
{
    if (!a->has(UCT_IFACE_FLAG_CONNECT_TO_EP)) {
        GTEST_SKIP() << "it cannot join endpoints";
    }
    expect_received({send(a->join(*b), pattern(100, 1))});
}

TEST_P(Messages, EndpointsAreIndependent)
{
    uct_ep_h other = a->connect(*b);
    Bytes first = send(ep, pattern(10, 1));

    expect_received({first});
    ASSERT_EQ(flush(ep), UCS_OK);
    a->destroy(ep);
    expect_received({first, send(other, pattern(10, 2))});
}

TEST_P(Messages, PendingRequestsRunInOrderAndAreNotOvertaken)
{
    std::vector<Bytes> sent = {send(ep, pattern(1, 0))};
    std::deque<Pending> queue;

    if (!fill(sent)) {
        GTEST_SKIP() << "it never runs out of room";
    }
    for (unsigned i = 0; i < 200; i++) {
        sent.push_back(pattern(4000, i));
        ASSERT_EQ(uct_ep_pending_add(ep, &queue.emplace_back(ep, sent.back()), 0), UCS_OK);
    }
    EXPECT_EQ(uct_ep_flush(ep, 0, nullptr), UCS_ERR_NO_RESOURCE);
    sent.push_back(send(ep, pattern(1, 1)));
    expect_received(sent);
}

TEST_P(Messages, PurgedRequestsNeverRun)
{
    std::vector<Bytes> sent = {send(ep, pattern(1, 0))};
    Pending request(ep, pattern(10, 1));
    uct_pending_req_t *purged = nullptr;

    if (!fill(sent)) {
        GTEST_SKIP() << "it never runs out of room";
    }
    ASSERT_EQ(uct_ep_pending_add(ep, &request, 0), UCS_OK);
    uct_ep_pending_purge(
        ep,
        [](uct_pending_req_t *req, void *arg) { *static_cast<uct_pending_req_t **>(arg) = req; },
        &purged);
    EXPECT_EQ(purged, &request);
    sent.push_back(send(ep, pattern(1, 2)));
    expect_received(sent);
}

TEST_P(Messages, ARequestIsRefusedWhileThereIsRoom)
{
    Pending request(ep, pattern(10, 1));

    expect_received({send(ep, pattern(1, 0))});
    ASSERT_EQ(flush(ep), UCS_OK);
    EXPECT_EQ(uct_ep_pending_add(ep, &request, 0), UCS_ERR_BUSY);
}

TEST_P(Messages, WhatWasFlushedNeedsNoMoreProgressFromTheSender)
{
    std::vector<Bytes> sent = {send(ep, pattern(1, 0))};

    fill(sent);
    ASSERT_EQ(flush(ep), UCS_OK);
    wait_until([&] { return uct_iface_flush(a->iface, 0, nullptr) == UCS_OK; });
    if (a != b) {
        uct_iface_progress_disable(a->iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    }
    expect_received(sent);
}

TEST_P(MessagePromises, BadInputGetsAStatusAndSendsNothing)
{
    Bytes big(a->attr.cap.am.max_short);
    uct_iov_t gaps = {big.data(), 1, nullptr, 2, 2};
    auto overrun = [](void *, void *) { return SIZE_MAX / 2; };

    EXPECT_EQ(uct_ep_am_short(ep, UCT_AM_ID_MAX, 0, nullptr, 0), UCS_ERR_INVALID_PARAM);
    EXPECT_EQ(uct_ep_am_short(ep, Side::id, 0, big.data(), big.size() - 7), UCS_ERR_INVALID_PARAM);
    EXPECT_EQ(uct_ep_am_short_iov(ep, Side::id, &gaps, 1), UCS_ERR_UNSUPPORTED);
    EXPECT_EQ(insist([&] { return uct_ep_am_bcopy(ep, Side::id, overrun, nullptr, 0); }),
              UCS_ERR_INVALID_PARAM);
    EXPECT_EQ(uct_iface_set_am_handler(a->iface, UCT_AM_ID_MAX, nullptr, nullptr, 0),
              UCS_ERR_INVALID_PARAM);
    EXPECT_EQ(uct_ep_tag_eager_short(ep, 0, nullptr, 0), UCS_ERR_UNSUPPORTED);
    EXPECT_EQ(uct_ep_tag_eager_bcopy(ep, 0, 0, overrun, nullptr, 0), UCS_ERR_UNSUPPORTED);
    expect_received({send(ep, pattern(1, 0))});
}

TEST_P(MessagePromises, AMessageWithNoHandlerIsDropped)
{
    ASSERT_EQ(insist([&] { return uct_ep_am_short(ep, Side::id + 1, 0, nullptr, 0); }), UCS_OK);
    expect_received({send(ep, pattern(1, 0))});
}

TEST_P(MessagePromises, NestedProgressDoesNothing)
{
    struct Nested {
        uct_iface_h iface;
        std::vector<unsigned> results;
    } nested{b->iface, {}};
    auto handler = [](void *arg, void *, size_t, unsigned) {
        auto *self = static_cast<Nested *>(arg);
        self->results.push_back(uct_iface_progress(self->iface));
        return UCS_OK;
    };

    CHECK_OK(uct_iface_set_am_handler(b->iface, Side::id, handler, &nested, 0));
    send(ep, pattern(1, 0));
    send(ep, pattern(1, 1));
    wait_until([&] { return nested.results.size() == 2; });
    EXPECT_EQ(nested.results, std::vector<unsigned>(2, 0));
}

TEST_P(MessagePromises, ARequestMayDestroyItsEndpoint)
{
    struct Fatal : uct_pending_req_t {
        Side *side;
        uct_ep_h ep;
    } request{{}, a.get(), ep};
    std::vector<Bytes> sent;

    request.func = [](uct_pending_req_t *base) {
        auto *self = static_cast<Fatal *>(base);
        self->side->destroy(self->ep);
        self->ep = nullptr;
        return UCS_OK;
    };
    ASSERT_TRUE(fill(sent));
    ASSERT_EQ(uct_ep_pending_add(ep, &request, 0), UCS_OK);
    wait_until([&] { return request.ep == nullptr; });
    if (a->has(UCT_IFACE_FLAG_CONNECT_TO_IFACE)) {
        expect_received(sent);
    }
}

TEST_P(MessagePromises, EveryEndpointToAClosedPeerIsReportedOnce)
{
    if (!a->has(UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE)) {
        GTEST_SKIP() << "it has no peer to lose";
    }

    uct_ep_h other = a->connect(*b);
    expect_received({send(ep, pattern(1, 0)), send(other, pattern(1, 0))});
    EXPECT_EQ(uct_ep_check(ep, 0, nullptr), UCS_OK);
    b.reset();
    wait_until([&] { return a->failures.size() >= 2; });
    ASSERT_EQ(a->failures.size(), 2U);
    EXPECT_NE(a->failures[0].first, a->failures[1].first);
    for (auto [broken, status] : a->failures) {
        EXPECT_TRUE(broken == ep || broken == other);
        EXPECT_LT(status, 0);
        EXPECT_EQ(uct_ep_am_short(broken, Side::id, 0, nullptr, 0), status);
        EXPECT_EQ(uct_ep_check(broken, 0, nullptr), status);
        EXPECT_EQ(uct_ep_flush(broken, 0, nullptr), status);
        EXPECT_EQ(uct_ep_flush(broken, UCT_FLUSH_FLAG_CANCEL, nullptr), UCS_OK);
    }
}

ON_EVERY_TRANSPORT(Messages);
ON_EVERY_TRANSPORT(MessagePromises);

} // namespace
