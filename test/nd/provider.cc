/* That softnd is as strict as an adapter. Without that, the tests above it would prove little. */
#include "control.h"

#include <gtest/gtest.h>

#include <array>
#include <numeric>
#include <vector>

namespace
{

constexpr ULONG depth = 4, max_sge = 2, max_inline = 16, size = 100000;
constexpr ULONG all_rights =
    ND_MR_FLAG_ALLOW_REMOTE_READ | ND_MR_FLAG_ALLOW_REMOTE_WRITE | ND_MR_FLAG_RDMA_READ_SINK;

/* One end of a connection, on an adapter object of its own. */
struct End {
    explicit End(ULONG cq_depth = 64, ULONG rights = all_rights)
    {
        nd_provider_t *provider = nullptr;
        softnd::find<nd_get_class_object_t>("DllGetClassObject")(&ND_IID_UNKNOWN, &ND_IID_PROVIDER,
                                                                 (void **)&provider);
        require(provider->ops->OpenAdapter(provider, &ND_IID_ADAPTER, 1, &adapter));
        nd_release(provider);
        const nd_adapter_ops_t &ops = *adapter->ops;
        require(ops.CreateOverlappedFile(adapter, &file));
        require(ops.CreateCompletionQueue(adapter, &ND_IID_CQ, file, cq_depth, 0, 0, &cq));
        require(ops.CreateQueuePair(adapter, &ND_IID_QP, cq, cq, this, depth, depth, max_sge,
                                    max_sge, max_inline, &qp));
        require(ops.CreateConnector(adapter, &ND_IID_CONNECTOR, file, &connector));
        require(ops.CreateListener(adapter, &ND_IID_LISTENER, file, &listener));
        require(ops.CreateMemoryRegion(adapter, &ND_IID_MR, file, &mr));
        ov.hEvent = CreateEventA(nullptr, FALSE, FALSE, nullptr);
        require(wait(mr, mr->ops->Register(mr, bytes.data(), size, rights, &ov)));
    }

    ~End()
    {
        for (void *object : std::array<void *, 4>{listener, connector, qp, cq}) {
            nd_release(object);
        }
        wait(mr, mr->ops->Deregister(mr, &ov));
        nd_release(mr);
        CloseHandle(file);
        nd_release(adapter);
        CloseHandle(ov.hEvent);
    }

    static void require(HRESULT result)
    {
        if (result != ND_SUCCESS) {
            throw std::runtime_error("status " + std::to_string(result));
        }
    }

    HRESULT wait(void *object, HRESULT result)
    {
        return nd_wait(object, &ov, result);
    }

    nd_sge_t sge(ULONG offset, ULONG length)
    {
        return {bytes.data() + offset, length, mr->ops->GetLocalToken(mr)};
    }

    HRESULT send(nd_sge_t entry, ULONG flags = 0) const
    {
        return qp->ops->Send(qp, nullptr, &entry, 1, flags);
    }

    HRESULT receive(nd_sge_t entry) const
    {
        return qp->ops->Receive(qp, nullptr, &entry, 1);
    }

    /* Both ends are in this process, so what can complete has after some polls. */
    HRESULT next()
    {
        for (int i = 0; i < 100; i++) {
            if (cq->ops->GetResults(cq, &last, 1) == 1) {
                return last.Status;
            }
        }
        return ND_NO_MORE_ENTRIES;
    }

    HRESULT reach(bool writes, const End &target, UINT64 offset, ULONG length, UINT32 twist = 0)
    {
        nd_sge_t entry = sge(0, length);
        require((writes ? qp->ops->Write : qp->ops->Read)(
            qp, nullptr, &entry, 1, (UINT64)target.bytes.data() + offset,
            target.mr->ops->GetRemoteToken(target.mr) ^ twist, 0));
        return next();
    }

    /* Leaves the caller's Connect pending, and the callee with its request. */
    void call(End &callee, const std::string &data = "")
    {
        sockaddr_in address = {};
        address.sin_family = AF_INET;
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        auto *any = (sockaddr *)&address;
        ULONG length = sizeof(address);
        nd_listener_t *theirs = callee.listener;

        require(connector->ops->Bind(connector, any, length));
        require(theirs->ops->Bind(theirs, any, length));
        require(theirs->ops->Listen(theirs, 0));
        require(theirs->ops->GetLocalAddress(theirs, any, &length));
        EXPECT_EQ(theirs->ops->GetConnectionRequest(theirs, callee.connector, &callee.ov),
                  ND_PENDING);
        EXPECT_EQ(theirs->ops->overlapped.GetOverlappedResult(theirs, &callee.ov, FALSE),
                  ND_PENDING);
        EXPECT_EQ(connector->ops->Connect(connector, qp, any, length, 1, 1, data.data(),
                                          data.size(), &ov),
                  ND_PENDING);
        require(callee.wait(theirs, ND_PENDING));
    }

    void connect(End &callee)
    {
        call(callee);
        HRESULT accepted = callee.connector->ops->Accept(callee.connector, callee.qp, 1, 1, nullptr,
                                                         0, &callee.ov);
        require(wait(connector, ND_PENDING));
        require(wait(connector, connector->ops->CompleteConnect(connector, &ov)));
        require(callee.wait(callee.connector, accepted));
    }

    std::string private_data() const
    {
        char data[64] = "";
        ULONG length = sizeof(data) - 1;
        require(connector->ops->GetPrivateData(connector, data, &length));
        return data;
    }

    nd_adapter_t *adapter = nullptr;
    HANDLE file = nullptr;
    nd_cq_t *cq = nullptr;
    nd_qp_t *qp = nullptr;
    nd_mr_t *mr = nullptr;
    nd_connector_t *connector = nullptr;
    nd_listener_t *listener = nullptr;
    OVERLAPPED ov = {};
    nd_result_t last = {};
    std::vector<uint8_t> bytes = std::vector<uint8_t>(size);
};

/* The parameter is true where softnd follows Microsoft's documents, and not its programs. */
class Provider : public testing::TestWithParam<bool>
{
  protected:
    void SetUp() override
    {
        softnd::configure(GetParam() ? "documents=1" : "documents=0");
    }
    void TearDown() override
    {
        EXPECT_TRUE(softnd::is_idle());
        softnd::configure("");
    }
    static HRESULT refusal()
    {
        return GetParam() ? ND_REMOTE_ERROR : ND_ACCESS_VIOLATION;
    }
};

INSTANTIATE_TEST_SUITE_P(Readings, Provider, testing::Bool());

TEST_P(Provider, MovesListsThatDoNotLineUp)
{
    End a, b;
    a.connect(b);
    std::iota(a.bytes.begin(), a.bytes.end(), 1);
    nd_sge_t from[] = {a.sge(0, 3), a.sge(3, size - 3)};
    nd_sge_t to[] = {b.sge(0, 40001), b.sge(40001, size - 40001)};

    ASSERT_EQ(b.qp->ops->Receive(b.qp, &to, to, 2), ND_SUCCESS);
    ASSERT_EQ(a.qp->ops->Send(a.qp, &from, from, 2, 0), ND_SUCCESS);
    ASSERT_EQ(b.next(), ND_SUCCESS);
    EXPECT_EQ(b.last.BytesTransferred, size);
    EXPECT_EQ(b.last.RequestContext, &to);
    EXPECT_EQ(b.last.QueuePairContext, &b);
    EXPECT_EQ(a.next(), ND_SUCCESS);
    EXPECT_EQ(a.bytes, b.bytes);

    ASSERT_EQ(a.reach(false, b, 7, size - 7), ND_SUCCESS);
    EXPECT_EQ(a.bytes[0], 8);
    ASSERT_EQ(a.reach(true, b, size - 1, 1), ND_SUCCESS);
    EXPECT_EQ(b.bytes[size - 1], 8);
}

TEST_P(Provider, ChecksRemoteTokensBoundsAndRights)
{
    const struct {
        bool writes;
        ULONG rights, offset;
        UINT32 twist;
    } cases[] = {{true, all_rights, size - 7, 0},
                 {false, all_rights, size - 7, 0},
                 {true, all_rights, 0, 1},
                 {true, ND_MR_FLAG_ALLOW_REMOTE_READ | ND_MR_FLAG_ALLOW_LOCAL_WRITE, 0, 0},
                 {false, ND_MR_FLAG_ALLOW_REMOTE_WRITE, 0, 0}};

    for (const auto &bad : cases) {
        End a, b(64, bad.rights);
        a.connect(b);
        a.bytes.assign(size, 1);
        EXPECT_EQ(a.reach(bad.writes, b, bad.offset, 8, bad.twist), refusal());
        EXPECT_EQ(b.bytes, std::vector<uint8_t>(size));
        EXPECT_EQ(a.reach(true, b, 0, 0), ND_CANCELED);
    }
}

TEST_P(Provider, ChecksLocalTokensAndRights)
{
    End a, b, c(64, ND_MR_FLAG_ALLOW_LOCAL_WRITE), d;
    a.connect(b);
    ASSERT_EQ(b.receive(b.sge(0, size)), ND_SUCCESS);
    ASSERT_EQ(a.send(a.sge(1, size)), ND_SUCCESS);
    EXPECT_EQ(a.next(), ND_ACCESS_VIOLATION);

    c.connect(d);
    EXPECT_EQ(c.reach(false, d, 0, 8), GetParam() ? ND_ACCESS_VIOLATION : ND_SUCCESS);
}

TEST_P(Provider, NeedsAReceiveThatIsBigEnough)
{
    End a, b, c, d;
    a.connect(b);
    ASSERT_EQ(a.send(a.sge(0, 8)), ND_SUCCESS);
    EXPECT_EQ(a.next(), ND_IO_TIMEOUT);
    EXPECT_EQ(b.next(), ND_NO_MORE_ENTRIES);

    c.connect(d);
    ASSERT_EQ(d.receive(d.sge(0, 7)), ND_SUCCESS);
    ASSERT_EQ(c.send(c.sge(0, 8)), ND_SUCCESS);
    EXPECT_EQ(d.next(), ND_BUFFER_OVERFLOW);
    EXPECT_EQ(c.next(), ND_REMOTE_ERROR);
}

TEST_P(Provider, RefusesPostsOverTheLimits)
{
    End a, b;
    EXPECT_EQ(a.send(a.sge(0, 1)), ND_CONNECTION_INVALID);
    a.connect(b);

    nd_sge_t many[max_sge + 1] = {a.sge(0, 1), a.sge(1, 1), a.sge(2, 1)};
    EXPECT_EQ(a.qp->ops->Send(a.qp, nullptr, many, max_sge + 1, 0), ND_DATA_OVERRUN);
    EXPECT_EQ(a.send(a.sge(0, max_inline + 1), ND_OP_FLAG_INLINE), ND_BUFFER_OVERFLOW);
    EXPECT_EQ(a.send(a.sge(0, 1), ND_OP_FLAG_ALLOW_READ), ND_INVALID_PARAMETER_N(4));
    for (ULONG i = 0; i < depth; i++) {
        ASSERT_EQ(b.receive(b.sge(0, 1)), ND_SUCCESS);
    }
    EXPECT_EQ(b.receive(b.sge(0, 1)), ND_NO_MORE_ENTRIES);

    /* Silent requests keep their places after they are done. */
    for (ULONG i = 0; i < depth; i++) {
        ASSERT_EQ(a.send(a.sge(0, 1), ND_OP_FLAG_SILENT_SUCCESS), ND_SUCCESS);
        ASSERT_EQ(b.next(), ND_SUCCESS);
    }
    EXPECT_EQ(a.next(), ND_NO_MORE_ENTRIES);
    EXPECT_EQ(a.send(a.sge(0, 1)), ND_NO_MORE_ENTRIES);
}

TEST_P(Provider, LetsThePassiveSideSendFirstOnlyByThePrograms)
{
    End a, b;
    a.connect(b);
    ASSERT_EQ(a.receive(a.sge(0, 1)), ND_SUCCESS);
    ASSERT_EQ(b.send(b.sge(0, 1)), ND_SUCCESS);
    EXPECT_EQ(b.next(), GetParam() ? ND_INVALID_DEVICE_REQUEST : ND_SUCCESS);
}

TEST_P(Provider, AnOverrunKillsTheQueue)
{
    End a(1);
    ASSERT_EQ(a.receive(a.sge(0, 1)), ND_SUCCESS);
    ASSERT_EQ(a.receive(a.sge(0, 1)), ND_SUCCESS);
    ASSERT_EQ(a.cq->ops->Notify(a.cq, ND_CQ_NOTIFY_ERRORS, &a.ov), ND_PENDING);
    a.qp->ops->Flush(a.qp);
    EXPECT_EQ(a.wait(a.cq, ND_PENDING), ND_BUFFER_OVERFLOW);
    EXPECT_EQ(a.next(), ND_NO_MORE_ENTRIES);
}

TEST_P(Provider, NotifiesThroughAPortWithNobodyPolling)
{
    End a, b;
    a.connect(b);
    HANDLE port = CreateIoCompletionPort(b.file, nullptr, 0, 0);
    OVERLAPPED ov = {}, *ended = nullptr;
    DWORD length;
    ULONG_PTR key;

    ASSERT_EQ(b.receive(b.sge(0, 1)), ND_SUCCESS);
    ASSERT_EQ(b.cq->ops->Notify(b.cq, ND_CQ_NOTIFY_ANY, &ov), ND_PENDING);
    ASSERT_EQ(a.send(a.sge(0, 1)), ND_SUCCESS);
    EXPECT_TRUE(GetQueuedCompletionStatus(port, &length, &key, &ended, 60000));
    EXPECT_EQ(ended, &ov);

    /* The entry is still there, but has had its wake-up. */
    ASSERT_EQ(b.cq->ops->Notify(b.cq, ND_CQ_NOTIFY_ANY, &ov), ND_PENDING);
    b.cq->ops->overlapped.CancelOverlappedRequests(b.cq);
    EXPECT_FALSE(GetQueuedCompletionStatus(port, &length, &key, &ended, 60000));
    EXPECT_EQ(b.cq->ops->overlapped.GetOverlappedResult(b.cq, &ov, FALSE), ND_CANCELED);
    CloseHandle(port);
}

TEST_P(Provider, ARejectionCarriesData)
{
    End a, b;
    a.call(b, "may I?");
    EXPECT_EQ(b.private_data(), "may I?");
    b.connector->ops->Reject(b.connector, "no", 2);
    EXPECT_EQ(a.wait(a.connector, ND_PENDING), ND_CONNECTION_REFUSED);
    EXPECT_EQ(a.private_data(), "no");
}

TEST_P(Provider, ADisconnectFlushesThePeerOnlyByThePrograms)
{
    End a, b;
    a.connect(b);
    ASSERT_EQ(b.receive(b.sge(0, 1)), ND_SUCCESS);
    ASSERT_EQ(b.connector->ops->NotifyDisconnect(b.connector, &b.ov), ND_PENDING);
    EXPECT_EQ(a.wait(a.connector, a.connector->ops->Disconnect(a.connector, &a.ov)), ND_SUCCESS);
    EXPECT_EQ(b.wait(b.connector, ND_PENDING), ND_SUCCESS);
    EXPECT_EQ(b.next(), GetParam() ? ND_NO_MORE_ENTRIES : ND_CANCELED);
}

TEST_P(Provider, RemovalEndsRequestsAndRefusesPosts)
{
    End a;
    ASSERT_EQ(a.cq->ops->Notify(a.cq, ND_CQ_NOTIFY_ANY, &a.ov), ND_PENDING);
    softnd::configure("removed=1");
    EXPECT_EQ(a.wait(a.cq, ND_PENDING), ND_DEVICE_REMOVED);
    EXPECT_EQ(a.receive(a.sge(0, 1)), ND_DEVICE_REMOVED);
    EXPECT_FALSE(softnd::is_idle());
}

} // namespace
