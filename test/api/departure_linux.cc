/*
 * A sender follows a seeded script of sends, puts, flushes and closes, and is stopped now and then.
 * Then it leaves or is killed, or the receiver's worker is destroyed under it. All that it was told
 * is delivered must be there, no receive may report wrong bytes, and nothing may be written late.
 */
#include "am.h"
#include "rma.h"

#include <algorithm>
#include <set>
#include <thread>
#include <utility>

namespace
{

constexpr size_t step_count = 120;
constexpr uint64_t spoilt = 1000000;
constexpr size_t always_eager = KiB;

enum class Action {
    send,
    active,
    put,
    flush,
    flush_worker,
    close,
    force_close
};

enum class Ending {
    killed,    /* At any moment. */
    vanishes,  /* By _exit, after its last step. */
    exits,     /* By exit, with its worker as it is. */
    destroys,  /* Its worker, and then by _exit. */
    abandoned, /* The receiver's worker is destroyed while the sender is stopped. */
    last
};

struct Step {
    Action action;
    size_t length;
    size_t offset; /* Of a put, which has that part of the window to itself. */
};

/* What both sides work out from the seed. A step's number is its tag and its pattern. */
struct Script {
    explicit Script(uint64_t round) : random{seed() * 1000 + round}
    {
        ending = static_cast<Ending>(round % static_cast<size_t>(Ending::last));
        memory = memories[random.below(2)];
        for (size_t i = 0; i < step_count; ++i) {
            size_t choice = random.below(100);
            Action action = choice < 55   ? Action::send
                            : choice < 65 ? Action::active
                            : choice < 85 ? Action::put
                            : choice < 92 ? Action::flush
                            : choice < 96 ? Action::flush_worker
                            : choice < 99 ? Action::close
                                          : Action::force_close;
            size_t length = 1 + random.size(action == Action::active ? 64 * KiB : scaled(2 * MiB));
            steps.push_back({action, action <= Action::put ? length : 0, window});
            window += action == Action::put ? length : 0;
        }
        const char *settings[] = {"RNDV_THRESH=auto", "RNDV_THRESH=inf", "RNDV_SCHEME=am",
                                  "UNEXPECTED_BUDGET=256k"};
        options = rma_options();
        options.features |= UCP_FEATURE_AM;
        options.settings = {settings[random.below(std::size(settings))]};
        options.allow_log = true;
        options.sleepy = false;
    }

    Random random;
    Options options;
    Ending ending;
    Memory memory;
    std::vector<Step> steps;
    size_t window = 1;
};

class Sender
{
  public:
    Sender(Side &s, const Script &script)
        : s(s), script(script), key(s.hear()), window(s.hear_numbers().at(0))
    {
    }

    [[noreturn]] void play()
    {
        for (size_t i = 0; i < step_count && failure.calls == 0; ++i) {
            take(i);
            ucp_worker_progress(s.worker);
            tend();
        }
        if (script.ending == Ending::killed || script.ending == Ending::abandoned) {
            s.wait([&] { return tend(), false; });
        }
        if (script.ending == Ending::vanishes) {
            Side::vanish();
        }
        s.tell_numbers(covered(false));
        if (script.ending == Ending::destroys) {
            s.shut_down();
            Side::vanish();
        }
        exit(0);
    }

  private:
    struct Posted {
        Posted(size_t length, uint64_t index) : data(length, index), index(index)
        {
        }
        Data data;
        uint64_t index;
        Op *op = nullptr;
        bool is_spoilt = false;
    };

    void connect()
    {
        if (ep == nullptr) {
            ep = s.connect(s.peers[0].address, &failure);
            require_ok(ucp_ep_rkey_unpack(ep, key.data(), &rkey));
            first_of_ep = posted.size();
        }
    }

    /* What has completed. A flush also covers its endpoint's puts and eager sends in progress. */
    std::vector<uint64_t> covered(bool flushing) const
    {
        std::vector<uint64_t> indexes;
        for (size_t i = first_of_ep; i < posted.size(); ++i) {
            const Step &step = script.steps[posted[i].index];
            bool is_put = step.action == Action::put;
            if (flushing ? posted[i].op->status == UCS_OK || is_put || step.length <= always_eager
                         : posted[i].op->status == UCS_OK && !is_put) {
                indexes.push_back(posted[i].index);
            }
        }
        return indexes;
    }

    void take(uint64_t index)
    {
        const Step &step = script.steps[index];
        connect();
        if (step.action > Action::put) {
            flush(step.action);
            return;
        }
        Posted &next = posted.emplace_back(step.length, index);
        if (step.action == Action::send) {
            next.op = &s.post_send(next.data, index, ep);
        } else if (step.action == Action::active) {
            next.op = &post_am(s, 1, std::to_string(index), next.data,
                               UCP_AM_SEND_FLAG_EAGER | UCP_AM_SEND_FLAG_COPY_HEADER, ep);
        } else {
            next.op = &s.op();
            ucp_request_param_t param = next.op->send_param();
            next.op->started(ucp_put_nbx(ep, next.data.buffer(), step.length, window + step.offset,
                                         rkey, &param));
        }
    }

    void flush(Action action)
    {
        const ucp_request_param_t plain = {};
        std::vector<uint64_t> indexes = covered(true);
        ucs_status_t status = UCS_OK;
        if (action == Action::flush || action == Action::flush_worker) {
            status = action == Action::flush ? s.flush(ep)
                                             : s.wait(ucp_worker_flush_nbx(s.worker, &plain));
        } else {
            status = s.close(ep, action == Action::close ? 0 : UCP_EP_CLOSE_FLAG_FORCE);
            ucp_rkey_destroy(rkey);
            ep = nullptr;
            first_of_ep = posted.size();
        }
        if (status == UCS_OK && action != Action::force_close) {
            s.tell_numbers(indexes);
        }
    }

    /* A buffer is the program's again once its request has ended, however it did. */
    void tend()
    {
        for (Posted &one : posted) {
            if (one.op->done() && !std::exchange(one.is_spoilt, true)) {
                one.data.fill(spoilt);
            }
        }
    }

    Side &s;
    const Script &script;
    const std::string key;
    const uint64_t window;
    ucp_ep_h ep = nullptr;
    ucp_rkey_h rkey = nullptr;
    Failure failure;
    std::deque<Posted> posted;
    size_t first_of_ep = 0;
};

class Receiver
{
  public:
    Receiver(Side &s, Script &script)
        : s(s), script(script), region(s, script.window, script.memory),
          inbox(s, 1, 0, [this](const std::string &header, void *data, size_t length, auto) {
              size_t index = std::stoul(header);
              EXPECT_TRUE(length == this->script.steps.at(index).length &&
                          is_pattern(data, length, index));
              EXPECT_FALSE(std::exchange(arrived[index], true));
              return UCS_OK;
          })
    {
        for (const Step &step : script.steps) {
            buffers.emplace_back(step.action == Action::send ? step.length : 0);
        }
    }

    /* Gives how many deliveries it could check. */
    size_t play()
    {
        s.peers[0].mortal = true;
        bool leaves = script.ending != Ending::killed && script.ending != Ending::abandoned;
        size_t enough = 1 + script.random.below(step_count / 3);
        double end = os::now() + 0.3;
        listen_until([&] {
            disturb();
            return leaves ? s.peers[0].gone : ended >= enough || os::now() > end;
        });
        if (script.ending == Ending::abandoned) {
            abandon();
            return 0;
        }
        if (script.ending == Ending::killed) {
            s.kill();
        }
        listen_until([&] { return s.peers[0].gone; });
        for (size_t index = 0; index < step_count; ++index) {
            post(index);
        }
        s.wait([&] {
            tend();
            return std::all_of(promised.begin(), promised.end(), [&](auto i) { return has(i); });
        });
        s.settle();
        tend();
        end_all();
        check_nothing_was_written();
        return promised.size();
    }

  private:
    void post(size_t index)
    {
        if (script.steps[index].action == Action::send && ops[index] == nullptr) {
            ops[index] = &s.post_recv(buffers[index], index);
        }
    }

    void disturb()
    {
        post(script.random.below(step_count));
        if (script.random.below(400) == 0) {
            os::stop(s.peers[0].child);
            for (int i = 0; i < 200; ++i) {
                ucp_worker_progress(s.worker);
                tend();
            }
            os::resume(s.peers[0].child);
        }
        tend();
    }

    /* Makes progress, and notes what the sender says is delivered. */
    void listen_until(const Condition &over)
    {
        for (;;) {
            s.wait([&] { return s.has_news() || over(); });
            if (!s.has_news()) {
                return;
            }
            for (uint64_t index : s.hear_numbers()) {
                promised.insert(index);
            }
        }
    }

    void tend()
    {
        for (size_t index = 0; index < step_count; ++index) {
            if (ops[index] != nullptr && ops[index]->done() && !is_spoilt[index]) {
                arrived[index] = ops[index]->status == UCS_OK;
                EXPECT_TRUE(!arrived[index] || buffers[index].holds(buffers[index].length, index))
                    << "step " << index;
                spoil(index);
                ++ended;
            }
        }
    }

    void spoil(size_t index)
    {
        buffers[index].fill(spoilt);
        is_spoilt[index] = true;
    }

    bool has(size_t index) const
    {
        const Step &step = script.steps.at(index);
        return step.action == Action::put
                   ? is_pattern(region.bytes + step.offset, step.length, index)
                   : arrived[index];
    }

    /* Every receive ends with the worker, even one that a stopped sender is writing to. */
    void end_all()
    {
        ucp_worker_destroy(s.worker);
        s.worker = nullptr;
        for (size_t index = 0; index < step_count; ++index) {
            if (!is_spoilt[index]) {
                spoil(index);
            }
        }
        region.unmap();
        std::fill(region.heap.begin(), region.heap.end(), 'x');
    }

    void abandon()
    {
        os::stop(s.peers[0].child);
        std::thread waker([&] {
            os::sleep(0.03);
            os::resume(s.peers[0].child);
        });
        end_all();
        waker.join();
        os::sleep(0.03);
        s.kill();
        check_nothing_was_written();
    }

    void check_nothing_was_written() const
    {
        for (const Data &buffer : buffers) {
            EXPECT_TRUE(buffer.holds(buffer.length, spoilt));
        }
        EXPECT_EQ(region.heap.size(), std::count(region.heap.begin(), region.heap.end(), 'x'));
    }

    Side &s;
    Script &script;
    Region region;
    AmInbox inbox;
    std::deque<Data> buffers;
    Op *ops[step_count] = {};
    bool arrived[step_count] = {};
    bool is_spoilt[step_count] = {};
    size_t ended = 0;
    std::set<uint64_t> promised;
};

} // namespace

API_TEST(DeparturePromises, NothingFlushedIsMissingAndNothingIsWrittenLate, processes)
{
    const size_t rounds = 5 + scaled(20);
    size_t checked = 0;
    for (size_t round = 0; round < rounds; ++round) {
        SCOPED_TRACE("round " + std::to_string(round) + " of seed " + std::to_string(seed()));
        Script script(round);
        run(
            script.options, [&](Side &s) { checked += Receiver(s, script).play(); },
            [&](Side &s) { Sender(s, script).play(); });
    }
    EXPECT_GT(checked, rounds);
}
