/* Matching agrees with a plain model: a list of posted receives and a list of waiting messages. */
#include "data.h"

#include <algorithm>
#include <list>
#include <memory>

namespace
{

/* The library never matches this against a modelled receive, whose masks all have this bit. */
constexpr ucp_tag_t marker = ucp_tag_t(1) << 63;

struct Message {
    ucp_tag_t tag;
    uint64_t length;
    uint64_t pattern;
};

struct Receive {
    ucp_tag_t tag;
    ucp_tag_t mask;
    std::unique_ptr<Data> data;
    Op *op;
    Message matched;
};

struct Shape {
    size_t rounds;
    size_t burst;  /* The most messages, or calls of the receiver, in one round. */
    size_t values; /* Of each of a tag's three fields. */
    size_t masks;
    size_t max_length;
};

/* The receiver plans each burst of messages, so that it knows the order of all events. */
class Model
{
  public:
    Model(Side &s, const Shape &shape) : s(s), shape(shape)
    {
        /* Open MPI's masks come first: any source, any tag, and both. */
        const ucp_tag_t source = 0xfffffULL << 20;
        const ucp_tag_t tag = 0x7fffffULL << 40;
        masks = {full_mask, ~source, ~tag, ~(source | tag)};
        while (masks.size() < shape.masks) {
            masks.push_back(marker | random.next() | random.next());
        }
        masks.resize(shape.masks);
    }

    void play()
    {
        for (size_t round = 0; round < shape.rounds; ++round) {
            /* Each list grows deep in turn. */
            bool posting = round / 4 % 2 == 0;
            for (size_t i = random.below(posting ? shape.burst : shape.burst / 4); i > 0; --i) {
                call();
            }
            arrive(random.below(posting ? shape.burst / 4 : shape.burst));
            check_matched();
        }
        while (!posted.empty()) {
            cancel(posted.begin());
        }
        while (!waiting.empty()) {
            post(0, marker);
        }
        check_matched();
        probe(0, marker, false);
        s.tell("");
    }

  private:
    ucp_tag_t some_tag()
    {
        return random.below(shape.values) << 40 | random.below(shape.values) << 20 |
               random.below(2);
    }

    std::list<Message>::iterator oldest(ucp_tag_t tag, ucp_tag_t mask)
    {
        return std::find_if(waiting.begin(), waiting.end(),
                            [=](const Message &m) { return ((m.tag ^ tag) & mask) == 0; });
    }

    void call()
    {
        /* Mostly exact, or wildcards would keep the lists short. Masked-out bits hold junk. */
        ucp_tag_t mask = masks[random.below(8) == 0 ? random.below(masks.size()) : 0];
        ucp_tag_t tag = some_tag() ^ (random.next() & ~mask);
        size_t choice = random.below(10);
        if (choice < 7) {
            post(tag, mask);
        } else if (choice < 9) {
            probe(tag, mask, choice == 8);
        } else if (!posted.empty()) {
            cancel(std::next(posted.begin(), static_cast<long>(random.below(posted.size()))));
        }
    }

    void post(ucp_tag_t tag, ucp_tag_t mask)
    {
        Receive receive = {tag, mask, std::make_unique<Data>(shape.max_length), nullptr, {}};
        receive.op = &s.post_recv(*receive.data, tag, mask);
        auto found = oldest(tag, mask);
        if (found == waiting.end()) {
            posted.push_back(std::move(receive));
        } else {
            receive.matched = *found;
            waiting.erase(found);
            matched.push_back(std::move(receive));
        }
    }

    void probe(ucp_tag_t tag, ucp_tag_t mask, bool remove)
    {
        ucp_tag_recv_info_t info = {};
        ucp_tag_message_h message = ucp_tag_probe_nb(s.worker, tag, mask, remove, &info);
        auto found = oldest(tag, mask);
        require((message == nullptr) == (found == waiting.end()));
        if (message == nullptr) {
            return;
        }
        require(info.sender_tag == found->tag && info.length == found->length);
        if (remove) {
            Receive receive = {tag, mask, std::make_unique<Data>(info.length), nullptr, *found};
            receive.op = &s.post_message_recv(*receive.data, message);
            waiting.erase(found);
            matched.push_back(std::move(receive));
        }
    }

    void cancel(std::list<Receive>::iterator receive)
    {
        require(!receive->op->done());
        ucp_request_cancel(s.worker, receive->op->request);
        require(s.wait(*receive->op) == UCS_ERR_CANCELED);
        posted.erase(receive);
    }

    void arrive(size_t count)
    {
        std::vector<uint64_t> plan;
        for (size_t i = 0; i <= count; ++i) {
            Message message = {some_tag(), random.size(shape.max_length), random.next()};
            plan.insert(plan.end(), {message.tag, message.length, message.pattern});
            auto found = std::find_if(posted.begin(), posted.end(), [&](const Receive &receive) {
                return ((receive.tag ^ message.tag) & receive.mask) == 0;
            });
            if (found == posted.end()) {
                waiting.push_back(message);
            } else {
                found->matched = message;
                matched.splice(matched.end(), posted, found);
            }
        }
        s.tell_numbers(plan);
        s.recv(0, marker);
    }

    void check_matched()
    {
        for (; !matched.empty(); matched.pop_front()) {
            Receive &receive = matched.front();
            s.wait(*receive.op);
            require(receive.op->info.sender_tag == receive.matched.tag);
            receive.data->expect(*receive.op, receive.matched.length, receive.matched.pattern);
        }
    }

    Side &s;
    Shape shape;
    Random random = {seed()};
    std::vector<ucp_tag_t> masks;
    std::list<Message> waiting;
    std::list<Receive> posted;
    std::list<Receive> matched;
};

void send_as_planned(Side &s)
{
    std::deque<Data> buffers;
    const Data &nothing = buffers.emplace_back(0);
    for (std::vector<uint64_t> plan; !(plan = s.hear_numbers()).empty();) {
        for (size_t i = 0; i < plan.size(); i += 3) {
            Data &data = buffers.emplace_back(plan[i + 1], plan[i + 2]);
            plan[i + 2] % 8 == 0 ? s.post_sync(data, plan[i]) : s.post_send(data, plan[i]);
        }
        s.post_send(nothing, marker);
    }
    s.wait_all();
}

void check(const Shape &shape, const Options &options = {})
{
    SCOPED_TRACE("WEFT_TEST_SEED=" + std::to_string(seed()));
    run(options, send_as_planned, [&](Side &s) { Model(s, shape).play(); });
}

} // namespace

API_TEST(TagMatch, ShallowQueuesWithManyCollisions, anywhere)
{
    check({8 + scaled(200), 24, 2, 4, 64});
}

API_TEST(TagMatch, DeepQueuesWithTheMasksOfMpi, anywhere)
{
    check({16, 100 + scaled(900), 30, 4, 64});
}

API_TEST(TagMatch, DeepQueuesWithManyMasks, anywhere)
{
    check({24, 100 + scaled(500), 20, 60, 64});
}

API_TEST(TagMatch, MessagesOfEveryProtocol, anywhere)
{
    Options options;
    options.settings = {"RNDV_THRESH=20k"};
    check({16, 20 + scaled(100), 6, 12, 40 * KiB}, options);
}

API_TEST(TagMatch, EachSenderKeepsItsOrder, apart)
{
    const size_t count = 10 + scaled(200);
    Options options;
    options.peers = 3;
    options.settings = {"RNDV_THRESH=50k"};
    run(
        options,
        [&](Side &s) {
            std::vector<Random> senders = {{0}, {1}, {2}, {3}};
            std::vector<uint64_t> next(senders.size());
            for (size_t i = 0; i < count * options.peers; ++i) {
                Data data(100 * KiB);
                Op &op = s.post_recv(data, 0, 0);
                s.wait(op);
                ucp_tag_t rank = op.info.sender_tag;
                require(rank < senders.size());
                data.expect(op, senders[rank].size(100 * KiB), rank << 32 | next[rank]++);
            }
        },
        [&](Side &s) {
            Random random = {s.rank};
            std::deque<Data> buffers;
            for (uint64_t i = 0; i < count; ++i) {
                s.post_send(
                    buffers.emplace_back(random.size(100 * KiB), uint64_t(s.rank) << 32 | i),
                    s.rank);
            }
            s.wait_all();
        });
}
