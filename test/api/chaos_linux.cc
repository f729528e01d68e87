/*
 * test_chaos [SECONDS]: processes send, receive, put, get, flush and close at random, and check
 * every payload, while others among them are killed and replaced. Two are never killed. They find
 * the requests that never end, and the leaks, and nothing between the two of them may fail or be
 * lost.
 */
#include "am.h"
#include "interposer_linux.h"
#include "rma.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <list>

namespace
{

constexpr unsigned survivor_count = 2;
constexpr unsigned player_count = 5;
constexpr size_t longest = 3 * MiB;
constexpr uint64_t window_pattern = 77;

/* Memory that all the processes share. */
struct Board {
    struct Slot {
        /* Odd while the address is whole. It changes again when the player has been killed. */
        std::atomic<uint64_t> version;
        char address[4096];
        /* Of memory that always holds `window_pattern`, since that is what puts write. */
        char key[1024];
        uint64_t window;
        /* Sums over the payloads that went between the survivors. */
        std::atomic<uint64_t> sent, received;
    } slots[player_count];
    std::atomic<bool> ending, failed;
    std::atomic<unsigned> drained;
    std::atomic<uint64_t> checked, errors;
};

/* It names a message's pattern, and travels as its tag or its header. */
struct Label {
    uint32_t length;
    uint16_t salt;
    uint16_t sender;

    uint64_t word() const
    {
        return length | uint64_t(salt) << 32 | uint64_t(sender) << 48;
    }
    static Label of(uint64_t word)
    {
        return {uint32_t(word), uint16_t(word >> 32), uint16_t(word >> 48)};
    }
};

class Player
{
  public:
    Player(Side &s, Board &board, unsigned self, uint64_t seed)
        : s(s), board(board), self(self), random{seed}, inbox(s, 1, UCP_AM_FLAG_PERSISTENT_DATA)
    {
    }

    void play()
    {
        std::string address = address_of(s.worker);
        address.copy(board.slots[self].address, address.size());
        ucp_mem_map_params_t params = map_params(window.buffer(), window.length);
        ucp_mem_h memh = nullptr;
        require_ok(ucp_mem_map(s.context, &params, &memh));
        packed_key(memh).copy(board.slots[self].key, sizeof(Board::Slot::key));
        board.slots[self].window = reinterpret_cast<uintptr_t>(window.buffer());
        ++board.slots[self].version;
        while (!board.ending || self >= survivor_count) {
            act();
        }
        /* The victims are dead by now, and this ends whatever depended on them. */
        s.wait([&] { return tend() == 0; });
        ++board.drained;
        s.wait([&] {
            return tend() == 0 && board.drained == survivor_count &&
                   board.slots[self].received == board.slots[1 - self].sent &&
                   board.slots[self].sent == board.slots[1 - self].received;
        });
        for (Link &link : links) {
            close(link, 0);
        }
        s.wait([&] { return tend() == 0; });
        require_ok(ucp_mem_unmap(s.context, memh));
        EXPECT_TRUE(window.holds(window.length, window_pattern));
    }

  private:
    struct Link {
        ucp_ep_h ep = nullptr;
        ucp_rkey_h rkey = nullptr;
        uint64_t window = 0;
        Failure failure;
    };

    struct Flight {
        Flight(size_t length, Layout layout) : data(length, layout)
        {
        }
        Data data;
        Op op;
        Label label = {};
        bool incoming = false;
        bool is_get = false;
        size_t offset = 0; /* Of a get. */
        bool safe = false; /* It is between the survivors, so it must succeed. */
        double start = os::now();
    };

    bool is_safe(unsigned peer) const
    {
        return self < survivor_count && peer < survivor_count;
    }

    Flight &launch(size_t length, unsigned peer)
    {
        Flight &flight = flights.emplace_back(length, layouts[random.below(5) % 4 % 3]);
        flight.safe = is_safe(peer);
        return flight;
    }

    void act()
    {
        size_t in_flight = tend();
        unsigned peer = (self + 1 + random.below(player_count - 1)) % player_count;
        Link &link = links[peer];
        size_t choice = random.below(100);
        if (link.failure.calls > 0) {
            require(!is_safe(peer));
            close(link, choice < 50 ? UCP_EP_CLOSE_FLAG_FORCE : 0);
        } else if (link.ep == nullptr) {
            connect(peer);
        } else if (in_flight < 12 && choice < 2 && !is_safe(peer)) {
            close(link, choice == 0 ? UCP_EP_CLOSE_FLAG_FORCE : 0);
        } else if (in_flight < 12 && choice < 6) {
            Flight &flight = launch(0, peer);
            ucp_request_param_t param = flight.op.send_param();
            flight.op.started(ucp_ep_flush_nbx(link.ep, &param));
        } else if (in_flight < 12 && choice < 20) {
            access(peer, choice % 2 == 0);
        } else if (in_flight < 12) {
            send(peer);
        }
        if (ucp_worker_progress(s.worker) == 0) {
            os::yield();
        }
    }

    void connect(unsigned peer)
    {
        const Board::Slot &slot = board.slots[peer];
        uint64_t version = slot.version;
        std::string address(slot.address, sizeof(slot.address));
        std::string key(slot.key, sizeof(slot.key));
        links[peer].window = slot.window;
        std::atomic_thread_fence(std::memory_order_acquire);
        if (version % 2 == 1 && slot.version == version) {
            links[peer].ep = s.connect(address, &links[peer].failure);
            require_ok(ucp_ep_rkey_unpack(links[peer].ep, key.data(), &links[peer].rkey));
        }
    }

    void close(Link &link, unsigned flags)
    {
        if (link.ep != nullptr) {
            ucp_rkey_destroy(link.rkey);
            Flight &flight = launch(0, player_count);
            ucp_request_param_t param = flagged(flight.op.send_param(), flags);
            flight.op.started(ucp_ep_close_nbx(link.ep, &param));
        }
        link = {};
    }

    void send(unsigned peer)
    {
        Label label = {uint32_t(random.size(longest)), uint16_t(random.next()), uint16_t(self)};
        Flight &flight = launch(label.length, peer);
        const Data &data = flight.data;
        flight.label = label;
        flight.data.fill(label.word());
        board.slots[self].sent += flight.safe ? label.word() : 0;
        ucp_request_param_t param = data.typed(flight.op.send_param());
        const unsigned am_flags[] = {0, UCP_AM_SEND_FLAG_EAGER, UCP_AM_SEND_FLAG_RNDV};
        size_t form = random.below(8);
        if (form < std::size(am_flags)) {
            param = flagged(param, am_flags[form]);
            flight.op.started(ucp_am_send_nbx(links[peer].ep, 1, &flight.label, sizeof(label),
                                              data.buffer(), data.count(), &param));
        } else {
            auto call = form == 7 ? ucp_tag_send_sync_nbx : ucp_tag_send_nbx;
            flight.op.started(
                call(links[peer].ep, data.buffer(), data.count(), label.word(), &param));
        }
    }

    void access(unsigned peer, bool is_get)
    {
        const Link &link = links[peer];
        size_t length = random.size(window.length);
        Flight &flight =
            flights.emplace_back(length, random.below(4) == 0 ? Layout::iov : Layout::contig);
        Data &data = flight.data;
        flight.safe = is_safe(peer);
        flight.is_get = is_get;
        flight.offset = random.below(window.length - length + 1);
        ucp_request_param_t param = data.typed(flight.op.send_param());
        uint64_t address = link.window + flight.offset;
        if (is_get) {
            flight.op.started(
                ucp_get_nbx(link.ep, data.buffer(), data.count(), address, link.rkey, &param));
        } else {
            data.fill(window_pattern, flight.offset);
            flight.op.started(
                ucp_put_nbx(link.ep, data.buffer(), data.count(), address, link.rkey, &param));
        }
    }

    Flight &expect(Label label, size_t length)
    {
        require(label.length == length && label.sender < player_count);
        Flight &flight = launch(length, label.sender);
        flight.label = label;
        flight.incoming = true;
        return flight;
    }

    void receive()
    {
        ucp_tag_recv_info_t info = {};
        while (ucp_tag_message_h message = ucp_tag_probe_nb(s.worker, 0, 0, 1, &info)) {
            Flight &flight = expect(Label::of(info.sender_tag), info.length);
            ucp_request_param_t param = flight.data.typed(flight.op.tag_param());
            flight.op.started(ucp_tag_msg_recv_nbx(s.worker, flight.data.buffer(),
                                                   flight.data.count(), message, &param));
        }
        for (; !inbox.queue.empty(); inbox.queue.pop_front()) {
            const AmInbox::Message &message = inbox.queue.front();
            Label label = {};
            require(message.header.copy(reinterpret_cast<char *>(&label), 8) == sizeof(label));
            Flight &flight = expect(label, message.length);
            ucp_request_param_t param = flight.data.typed(flight.op.length_param());
            flight.op.started(message.kept == nullptr
                                  ? nullptr
                                  : ucp_am_recv_data_nbx(s.worker, message.kept,
                                                         flight.data.buffer(), flight.data.count(),
                                                         &param));
        }
    }

    void land(const Flight &flight)
    {
        if (flight.op.status != UCS_OK) {
            require_ok(flight.safe ? flight.op.status : UCS_OK);
            require(flight.data.guards_intact());
            ++board.errors;
        } else if (flight.is_get) {
            EXPECT_TRUE(flight.data.holds(flight.data.length, window_pattern, flight.offset));
            ++board.checked;
        } else if (flight.incoming) {
            EXPECT_TRUE(flight.data.holds(flight.label.length, flight.label.word()));
            board.slots[self].received += flight.safe ? flight.label.word() : 0;
            ++board.checked;
        }
    }

    /* Takes in what has arrived and checks what has ended. Gives how much is still in flight. */
    size_t tend()
    {
        receive();
        flights.remove_if([&](const Flight &flight) {
            if (flight.op.done()) {
                land(flight);
            }
            return flight.op.done();
        });
        if (!flights.empty() && os::now() > flights.front().start + patience()) {
            fail(std::string(flights.front().incoming ? "a receive" : "an operation") + " of " +
                 std::to_string(flights.front().data.length) + " bytes never ended");
        }
        for (const std::string &line : take_log()) {
            /* Some players have a small budget, and a wait for it is logged. */
            EXPECT_NE(std::string::npos, line.find("UCX_UNEXPECTED_BUDGET")) << line;
        }
        require(!testing::Test::HasFailure());
        return flights.size();
    }

    Side &s;
    Board &board;
    unsigned self;
    Random random;
    AmInbox inbox;
    Data window{MiB, window_pattern};
    Link links[player_count];
    std::list<Flight> flights;
};

pid_t start_player(Board &board, unsigned self, uint64_t seed)
{
    fflush(stdout);
    pid_t child = fork();
    require(child >= 0);
    if (child > 0) {
        return child;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const char *settings[] = {"RNDV_THRESH=auto", "RNDV_THRESH=inf",       "RNDV_THRESH=1000",
                              "RNDV_SCHEME=am",   "UNEXPECTED_BUDGET=64k", "RELAY=on"};
    Options options;
    options.features = UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_RMA;
    options.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    options.sleepy = false;
    options.settings = {settings[self == 0 ? 0 : seed % std::size(settings)]};
    try {
        run(options, [&](Side &s) {
            const size_t descriptors = open_descriptors().size();
            Player(s, board, self, seed).play();
            /* Only the connection to the other survivor is left, and what serves keys. */
            s.wait([&] { return open_descriptors().size() <= descriptors + 8; });
        });
    } catch (...) {
        board.failed = true;
    }
    exit(testing::Test::HasFailure() ? 1 : 0);
}

} // namespace

API_TEST(ChaosPromises, RandomWorkAmongDyingPeers, processes)
{
    const double seconds = std::stod(program_argument("2"));
    os::watchdog(static_cast<unsigned>(seconds + 5 * patience()));
    void *memory =
        mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED);
    Board &board = *new (memory) Board();
    Random random = {seed()};
    pid_t players[player_count];
    for (unsigned i = 0; i < player_count; ++i) {
        players[i] = start_player(board, i, random.next());
    }

    size_t kills = 0;
    auto kill_player = [&](unsigned victim) {
        int status = 0;
        kill(players[victim], SIGKILL);
        waitpid(players[victim], &status, 0);
        EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) << "a player ended early";
        board.slots[victim].version += board.slots[victim].version % 2;
        ++kills;
    };
    for (double end = os::now() + seconds; os::now() < end && !board.failed;) {
        os::sleep(static_cast<double>(random.size(200000)) * 1e-6);
        unsigned victim = survivor_count + random.below(player_count - survivor_count);
        kill_player(victim);
        board.failed = board.failed || testing::Test::HasFailure();
        players[victim] = start_player(board, victim, random.next());
    }
    for (unsigned i = survivor_count; i < player_count; ++i) {
        kill_player(i);
    }
    board.ending = true;
    for (unsigned i = 0; i < survivor_count; ++i) {
        int status = -1;
        if (board.failed) {
            kill(players[i], SIGKILL);
        }
        waitpid(players[i], &status, 0);
        EXPECT_EQ(0, status) << "survivor " << i << ", with WEFT_TEST_SEED=" << seed();
    }
    printf("%zu kills, %zu payloads checked, %zu requests ended with an error\n", kills,
           size_t(board.checked), size_t(board.errors));
    EXPECT_GT(board.checked, 0U);
    munmap(memory, sizeof(Board));
}
