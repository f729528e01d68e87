/* What the tests of clients and servers share. */
#ifndef TEST_API_LISTENER_H
#define TEST_API_LISTENER_H

#include "am.h"
#include "server.h"

inline void dial_peer(Side &s)
{
    s.peers[0].failure = {};
    s.peers[0].ep = dial(s, Address(hear_port(s)), &s.peers[0].failure);
}

/* Tags, an active message and a stream, each both ways. */
inline void converse(Side &s)
{
    AmInbox inbox(s, s.rank);
    for (size_t size : sample_sizes()) {
        Data data(size, s.rank);
        s.post_sync(data, s.rank);
        s.recv(size, 1 - s.rank);
        s.wait_all();
    }
    Data out(20011, 5);
    Data in(20011);
    const std::string header = "hello";
    post_am(s, 1 - s.rank, header, out, UCP_AM_SEND_FLAG_REPLY);
    AmInbox::Message message = inbox.next();
    EXPECT_EQ(s.ep(), message.param.reply_ep);
    inbox.expect(message, out.length, 5);

    size_t length = 0;
    ucp_request_param_t param = {};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    require_ok(s.wait(ucp_stream_send_nbx(s.ep(), out.buffer(), out.length, &param)));
    param.flags = UCP_STREAM_RECV_FLAG_WAITALL;
    require_ok(s.wait(ucp_stream_recv_nbx(s.ep(), in.buffer(), in.length, &length, &param)));
    EXPECT_TRUE(in.holds(in.length, 5));
    s.wait_all();
    s.barrier();
}

inline void serve(Side &s)
{
    Server(s).accept_peer();
    converse(s);
}

inline void visit(Side &s)
{
    dial_peer(s);
    converse(s);
}

inline void await_failure(Side &s, ucs_status_t status, Where where = {})
{
    s.wait([&] { return s.peers[0].failure.calls > 0; }, where);
    testing::ScopedTrace trace(where.file, where.line, "");
    EXPECT_EQ(status, s.peers[0].failure.status);
}

/* A worker beside the side's own, in a context of its own. */
struct SecondWorker {
    explicit SecondWorker(const Options &options)
    {
        require_ok(make_context(options, 0, &context));
        require_ok(make_worker(options, context, &worker));
    }
    ~SecondWorker()
    {
        ucp_worker_destroy(worker);
        ucp_cleanup(context);
    }
    ucp_context_h context = nullptr;
    ucp_worker_h worker = nullptr;
};

inline std::string sockaddrs_of(ucp_ep_h ep, bool swapped)
{
    ucp_ep_attr_t attr = {};
    attr.field_mask = UCP_EP_ATTR_FIELD_LOCAL_SOCKADDR | UCP_EP_ATTR_FIELD_REMOTE_SOCKADDR;
    require_ok(ucp_ep_query(ep, &attr));
    std::string local = Address(attr.local_sockaddr).text();
    std::string remote = Address(attr.remote_sockaddr).text();
    return swapped ? remote + " " + local : local + " " + remote;
}

#endif
