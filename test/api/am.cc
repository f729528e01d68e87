/* Sends active messages, and queues those that arrive. */
#include "am.h"

Op &post_am(Side &s, unsigned id, const std::string &header, const Data &data, unsigned flags,
            ucp_ep_h to)
{
    Op &op = s.op();
    ucp_request_param_t param = flagged(data.typed(op.send_param()), flags);
    return op.started(ucp_am_send_nbx(to == nullptr ? s.ep() : to, id, header.data(), header.size(),
                                      data.buffer(), data.count(), &param));
}

AmInbox::AmInbox(Side &s, unsigned id, unsigned flags, AmHandler handler)
    : s(s), id(id), handler(std::move(handler))
{
    auto callback = [](void *arg, const void *header_bytes, size_t header_length, void *data,
                       size_t length, const ucp_am_recv_param_t *param) {
        AmInbox &inbox = *static_cast<AmInbox *>(arg);
        const char *start = static_cast<const char *>(header_bytes);
        std::string header(start, start + header_length);
        if (inbox.handler) {
            return inbox.handler(header, data, length, *param);
        }
        if ((param->recv_attr & (UCP_AM_RECV_ATTR_FLAG_DATA | UCP_AM_RECV_ATTR_FLAG_RNDV)) != 0) {
            inbox.queue.push_back({header, "", data, length, *param});
            return UCS_INPROGRESS;
        }
        start = static_cast<char *>(data);
        inbox.queue.push_back({header, {start, start + length}, nullptr, length, *param});
        return UCS_OK;
    };
    require_ok(set(callback, flags));
}

AmInbox::~AmInbox()
{
    if (s.worker != nullptr && std::uncaught_exceptions() == 0) {
        EXPECT_EQ(0U, queue.size());
        EXPECT_EQ(UCS_OK, set(nullptr, 0));
    }
}

ucs_status_t AmInbox::set(ucp_am_recv_callback_t callback, unsigned flags)
{
    ucp_am_handler_param_t param = {UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                                        UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                                        UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                    id, flags, callback, this};
    return ucp_worker_set_am_recv_handler(s.worker, &param);
}

AmInbox::Message AmInbox::next(Where where)
{
    s.wait([&] { return !queue.empty(); }, where);
    Message message = queue.front();
    queue.pop_front();
    return message;
}

Op &AmInbox::fetch(void *descriptor, Data &data)
{
    Op &op = s.op();
    ucp_request_param_t param = data.typed(op.length_param());
    return op.started(
        ucp_am_recv_data_nbx(s.worker, descriptor, data.buffer(), data.count(), &param));
}

void AmInbox::expect(const Message &message, size_t length, uint64_t pattern, Layout layout,
                     Where where)
{
    require(message.length == length, where);
    if (message.kept == nullptr) {
        require(is_pattern(message.copy.data(), length, pattern), where);
    } else if (message.is_rendezvous() || layout != Layout::contig) {
        Data data(length, layout);
        Op &op = fetch(message.kept, data);
        s.wait(op, where);
        data.expect(op, length, pattern, where);
    } else {
        require(is_pattern(message.kept, length, pattern), where);
        ucp_am_data_release(s.worker, message.kept);
    }
}
