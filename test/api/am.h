/* Sending active messages, and keeping those that arrive until a test looks at them. */
#ifndef TEST_API_AM_H
#define TEST_API_AM_H

#include "data.h"

/* The header must outlive the operation, unless the flags say to copy it. */
Op &post_am(Side &s, unsigned id, const std::string &header, const Data &data, unsigned flags = 0,
            ucp_ep_h to = nullptr);

using AmHandler = std::function<ucs_status_t(const std::string &header, void *data, size_t length,
                                             const ucp_am_recv_param_t &param)>;

/* The handler of one id, for as long as it lives. By default it queues what arrives. */
class AmInbox
{
  public:
    struct Message {
        std::string header;
        std::string copy; /* Of the payload, if it could not be kept. */
        void *kept;       /* The payload or its rendezvous descriptor, to be given back. */
        size_t length;
        ucp_am_recv_param_t param;

        bool is_rendezvous() const
        {
            return (param.recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0;
        }
    };

    AmInbox(Side &s, unsigned id, unsigned flags = 0, AmHandler handler = nullptr);
    AmInbox(const AmInbox &) = delete;
    AmInbox &operator=(const AmInbox &) = delete;
    ~AmInbox();

    Message next(Where where = {});
    /* Posts the receive of a payload that was kept, or is still with the sender. */
    Op &fetch(void *descriptor, Data &data);
    /* Checks a message's payload in full, and gives it back. */
    void expect(const Message &message, size_t length, uint64_t pattern,
                Layout layout = Layout::contig, Where where = {});

    std::deque<Message> queue;

  private:
    ucs_status_t set(ucp_am_recv_callback_t callback, unsigned flags);

    Side &s;
    unsigned id;
    AmHandler handler;
};

#endif
