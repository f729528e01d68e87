/* Places the sides of a test in threads or processes, links them, and runs their waits. */
#include "harness.h"

#include <condition_variable>
#include <mutex>
#include <thread>

/* The sides of the running test that are in this process. One of them runs at a time. */
struct Stage {
    std::deque<Side> sides;
    std::mutex lock;
    std::condition_variable changed;
    Side *running = nullptr;
    bool stopped = false;

    Side &add(const Options &options, unsigned rank);
    void hand_to(Side *next);
    void await_turn(Side &side);
    unsigned progress();
    Side *runnable();
    void stop();
    void set_up(Side &side);
    void play(Side &side, const Body &body);
    void play_in_threads(const Options &options, const Body &first, const Body &second);
    void play_parent(const Options &options, const Body &first);
    [[noreturn]] void play_child(const Options &options, const Body &second);
};

namespace
{

Stage *stage;

void pump(Side::Peer &peer)
{
    if (peer.reverse == nullptr && !peer.gone) {
        peer.gone = !os::read_some(peer.child.channel, peer.inbox);
    }
}

void finish_log(const Options &options)
{
    bool has_lost_a_peer = false;
    for (const Side &side : stage->sides) {
        for (const Side::Peer &peer : side.peers) {
            has_lost_a_peer |= peer.mortal;
        }
    }
    for (const std::string &line : take_log()) {
        /* Datagrams tell a death only by silence, before or after a first answer, and say so. */
        bool is_due = has_lost_a_peer && (line.find("the peer has ended") != std::string::npos ||
                                          line.find("is taken for dead") != std::string::npos);
        EXPECT_TRUE(options.allow_log || is_due) << "the library logged: " << line;
    }
}

} // namespace

Side &Stage::add(const Options &options, unsigned rank)
{
    Side &side = sides.emplace_back();
    side.rank = rank;
    side.options = options;
    side.peers.resize(rank == 0 ? options.peers : 1);
    running = &sides.front();
    return side;
}

void Stage::hand_to(Side *next)
{
    std::lock_guard<std::mutex> hold(lock);
    running = next;
    changed.notify_all();
}

void Stage::await_turn(Side &side)
{
    std::unique_lock<std::mutex> hold(lock);
    changed.wait(hold, [&] { return running == &side; });
}

/* The running side makes progress for the waiting ones too, which saves most changes of thread. */
unsigned Stage::progress()
{
    unsigned work = 0;
    for (Side &side : sides) {
        if (side.awaited != nullptr && side.progressing && side.worker != nullptr) {
            work += side.step();
        }
    }
    return work;
}

Side *Stage::runnable()
{
    for (Side &side : sides) {
        if (side.awaited != nullptr && (stopped || (*side.awaited)())) {
            side.awaited = nullptr;
        }
        if (side.awaited == nullptr && !side.finished) {
            return &side;
        }
    }
    return nullptr;
}

/* After a failure the workers go first, while the buffers of their requests still exist. */
void Stage::stop()
{
    stopped = true;
    for (Side &side : sides) {
        for (Side::Peer &peer : side.peers) {
            os::kill(peer.child);
        }
        if (side.rank == 0 || variant().placement != one_worker) {
            side.shut_down();
        }
    }
}

void Stage::set_up(Side &side)
{
    if (side.options.prepare) {
        side.options.prepare(side.rank);
    }
    if (side.rank != 0 && variant().placement == one_worker) {
        side.context = sides.front().context;
        side.worker = sides.front().worker;
    } else {
        require_ok(make_context(side.options, side.rank, &side.context));
        require_ok(make_worker(side.options, side.context, &side.worker));
    }
    for (unsigned i = 0; i < side.peers.size(); ++i) {
        side.tell(address_of(side.worker), i);
    }
    for (unsigned i = 0; i < side.peers.size(); ++i) {
        side.peers[i].address = side.hear(i, false);
    }
}

void Stage::play(Side &side, const Body &body)
{
    try {
        await_turn(side);
        if (!stopped) {
            set_up(side);
            body(side);
            side.barrier();
            for (Side::Peer &peer : side.peers) {
                if (peer.ep != nullptr) {
                    bool force = peer.mortal && side.options.err_mode == UCP_ERR_HANDLING_MODE_PEER;
                    side.close(peer.ep, force ? UCP_EP_CLOSE_FLAG_FORCE : 0);
                }
            }
            side.barrier();
        }
    } catch (const Leave &) {
        stopped = true;
    }
    side.finished = true;
    /* A side that is still waiting goes on with its own loop. */
    for (Side &other : sides) {
        if (!other.finished) {
            hand_to(&other);
            break;
        }
    }
}

void Stage::play_in_threads(const Options &options, const Body &first, const Body &second)
{
    Side &host = add(options, 0);
    for (unsigned i = 0; i < options.peers; ++i) {
        Side &guest = add(options, i + 1);
        guest.peers[0].reverse = &host.peers[i];
        host.peers[i].reverse = guest.peers.data();
    }
    std::vector<std::thread> threads;
    threads.reserve(options.peers);
    for (unsigned i = 0; i < options.peers; ++i) {
        threads.emplace_back([&, i] { play(sides[i + 1], second); });
    }
    play(host, first);
    for (std::thread &thread : threads) {
        thread.join();
    }
}

void Stage::play_parent(const Options &options, const Body &first)
{
    Side &host = add(options, 0);
    for (unsigned i = 0; i < options.peers; ++i) {
        host.peers[i].child = os::spawn(role_argument(i + 1));
    }
    play(host, first);
    double deadline = os::now() + patience();
    for (Side::Peer &peer : host.peers) {
        int status = 0;
        while (peer.child.process != -1 && !os::reap(peer.child, &status)) {
            if (os::now() > deadline || peer.mortal) {
                os::kill(peer.child);
            }
            os::sleep(2e-4);
        }
        EXPECT_TRUE(status == 0 || peer.mortal) << "a peer ended with status " << status;
        os::close(peer.child.channel);
    }
}

void Stage::play_child(const Options &options, const Body &second)
{
    Side &guest = add(options, role().rank);
    guest.peers[0].child.channel = os::parent_channel();
    take_log();
    play(guest, second);
    guest.shut_down();
    finish_log(options);
    exit(testing::Test::HasFailure() ? 1 : 0);
}

void run(const Options &options, const Body &first, const Body &second)
{
    Stage local;
    ++role().runs;
    if (role().rank != 0 && role().runs != role().run) {
        return;
    }
    stage = &local;
    if (role().rank != 0) {
        local.play_child(options, second);
    } else if (variant().placement == processes) {
        local.play_parent(options, first);
    } else {
        local.play_in_threads(options, first, second);
    }
    bool stopped = local.stopped;
    local.stop();
    finish_log(options);
    stage = nullptr;
    if (stopped || testing::Test::HasFailure()) {
        throw Leave();
    }
}

void run(const Options &options, const Body &only)
{
    Options alone = options;
    alone.peers = 0;
    run(alone, only, nullptr);
}

void fail(const std::string &why, Where where)
{
    ADD_FAILURE_AT(where.file, where.line) << why;
    if (stage != nullptr) {
        stage->stop();
    }
    throw Leave();
}

unsigned Side::step()
{
    if (!options.sleepy) {
        return ucp_worker_progress(worker);
    }
    int fd = -1;
    require_ok(ucp_worker_get_efd(worker, &fd));
    if (armed && !os::readable(fd)) {
        return 0;
    }
    unsigned work = ucp_worker_progress(worker);
    ucs_status_t status = work == 0 ? ucp_worker_arm(worker) : UCS_ERR_BUSY;
    require(status == UCS_OK || status == UCS_ERR_BUSY);
    armed = status == UCS_OK;
    return work;
}

void Side::wait_until(const Condition &condition, bool progress, Where where)
{
    double start = os::now();
    double last_work = start;
    double last_look = start;
    awaited = &condition;
    progressing = progress;
    armed = false;
    while (awaited != nullptr) {
        Side *next = stage->runnable();
        double time = os::now();
        if (next != nullptr && next != this) {
            stage->hand_to(next);
            stage->await_turn(*this);
            start = os::now();
        } else if (next != nullptr) {
            break;
        } else if (time - start > patience()) {
            fail("side " + std::to_string(rank) + " waited past the deadline", where);
        } else if (stage->progress() != 0) {
            last_work = time;
        } else if (time - last_work < 0.01) {
            os::yield();
        } else if (time - last_look < 0.2) {
            os::sleep(1e-4);
        } else {
            last_look = time;
            for (Peer &peer : peers) {
                pump(peer);
                if (peer.gone && !peer.mortal && peer.inbox.empty()) {
                    fail("the peer of side " + std::to_string(rank) + " has gone", where);
                }
            }
        }
    }
    if (stage->stopped) {
        throw Leave();
    }
}

void Side::tell(const std::string &bytes, unsigned peer)
{
    uint64_t length = bytes.size();
    std::string frame = std::string(reinterpret_cast<char *>(&length), sizeof(length)) + bytes;
    if (peers[peer].reverse != nullptr) {
        peers[peer].reverse->inbox += frame;
    } else {
        os::write_all(peers[peer].child.channel, frame);
    }
}

bool Side::has_news(unsigned peer)
{
    const std::string &inbox = peers[peer].inbox;
    uint64_t length = 0;
    pump(peers[peer]);
    return inbox.copy(reinterpret_cast<char *>(&length), sizeof(length)) == sizeof(length) &&
           inbox.size() - sizeof(length) >= length;
}

std::string Side::hear(unsigned peer, bool progress, Where where)
{
    wait_until([&] { return has_news(peer); }, progress, where);
    std::string &inbox = peers[peer].inbox;
    uint64_t length = 0;
    inbox.copy(reinterpret_cast<char *>(&length), sizeof(length));
    std::string bytes = inbox.substr(sizeof(length), length);
    inbox.erase(0, sizeof(length) + length);
    return bytes;
}

void Side::tell_numbers(const std::vector<uint64_t> &numbers, unsigned peer)
{
    const char *bytes = reinterpret_cast<const char *>(numbers.data());
    tell(std::string(bytes, bytes + numbers.size() * sizeof(uint64_t)), peer);
}

std::vector<uint64_t> Side::hear_numbers(unsigned peer, Where where)
{
    std::string bytes = hear(peer, true, where);
    std::vector<uint64_t> numbers(bytes.size() / sizeof(uint64_t));
    bytes.copy(reinterpret_cast<char *>(numbers.data()), numbers.size() * sizeof(uint64_t));
    return numbers;
}

void Side::barrier(bool progress, Where where)
{
    const std::string word = "barrier";
    if (rank != 0) {
        tell(word);
    }
    for (unsigned i = 0; i < peers.size(); ++i) {
        require(peers[i].mortal || hear(i, progress, where) == word, where);
    }
    for (unsigned i = 0; rank == 0 && i < peers.size(); ++i) {
        tell(word, i);
    }
}

void Side::kill(unsigned peer, Where where)
{
    int status = 0;
    peers[peer].mortal = true;
    os::kill(peers[peer].child);
    idle([&] { return os::reap(peers[peer].child, &status); }, where);
}

void Side::await_exit(unsigned peer, Where where)
{
    int status = 0;
    peers[peer].mortal = true;
    idle([&] { return os::reap(peers[peer].child, &status); }, where);
    if (status != 0) {
        fail("the peer ended with status " + std::to_string(status), where);
    }
}

void Side::vanish()
{
    finish_log(stage->sides.front().options);
    _Exit(testing::Test::HasFailure() ? 1 : 0);
}
