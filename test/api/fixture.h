/*
 * The fixture of the UCP API tests. A test gives run() a body for each side:
 *
 *   API_TEST(Tag, Arrives, anywhere)
 *   {
 *       run({}, [](Side &s) { s.send(100, 7); }, [](Side &s) { s.recv(100, 7); });
 *   }
 *
 * It is registered once for each transport and placement. A side in another process runs the test
 * from its start, so the sides share nothing but what they tell each other. Sides in one process
 * take turns, changing over only inside a wait. A warning that no test took fails the test.
 */
#ifndef TEST_API_FIXTURE_H
#define TEST_API_FIXTURE_H

#include "os.h"

#include <ucp/api/ucp.h>

#include <gtest/gtest.h>

#include <cstring>
#include <deque>
#include <functional>
#include <string>
#include <vector>

/* Where the sides of a test can be. */
enum Placement : unsigned {
    one_worker = 1,  /* They share a worker, and use the self transport. */
    two_workers = 2, /* Each has a context and a worker, in one process. */
    processes = 4,
    once = 8, /* The test is the same on every transport, so it runs on just the first. */
    one_process = one_worker | two_workers,
    apart = two_workers | processes,
    anywhere = one_worker | apart
};

struct Registration {
    Registration(const char *suite, const char *name, unsigned placements, void (*body)(),
                 const char *file, int line) noexcept;
};

/* A suite whose name ends in Promises tests what Weft does and UCX does not. */
#define API_TEST(suite, name, placements)                                                          \
    static void suite##_##name();                                                                  \
    static const Registration suite##_##name##_registration(#suite, #name, placements,             \
                                                            suite##_##name, __FILE__, __LINE__);   \
    static void suite##_##name()

/* The caller's place in the source, for messages. */
struct Where {
    Where(const char *file = __builtin_FILE(), int line = __builtin_LINE()) : file(file), line(line)
    {
    }
    const char *file;
    int line;
};

/* These end the test on every side when they fail. They are not for callbacks or extra threads. */
[[noreturn]] void fail(const std::string &why, Where where = {});
void require(bool condition, Where where = {});
void require(const testing::AssertionResult &result, Where where = {});
void require_ok(ucs_status_t status, Where where = {});
/* Only outside run(). */
[[noreturn]] void skip(const std::string &why);
void skip_if_scaled();

void PrintTo(ucs_status_t status, std::ostream *stream);

/* What the running test was registered with. */
struct Variant {
    std::string name; /* As in WEFT_TEST_TLS. */
    std::string tls;  /* As in UCX_TLS. */
    Placement placement;
};
const Variant &variant();

std::string env_or(const char *name, const char *fallback);
/* What follows Google Test's flags on the command line. */
std::string program_argument(const char *fallback);
/* A size or a count, divided by WEFT_TEST_SCALE but at least 1. */
size_t scaled(size_t amount);
/* The seconds that one wait may take. */
double patience();
/* WEFT_TEST_SEED, or 1. */
uint64_t seed();

/* Takes the warnings and errors that this process has logged. */
std::vector<std::string> take_log();
/* Takes them, and expects one line that has each of `words` in it. */
void expect_one_line(const std::vector<std::string> &words, Where where = {});

/* A small generator that gives the same numbers on every system. */
struct Random {
    uint64_t state;
    uint64_t next();
    size_t below(size_t limit);
    /* Up to `limit`, with every power of two about as likely. */
    size_t size(size_t limit);
};

constexpr size_t KiB = 1024;
constexpr size_t MiB = 1024 * KiB;
constexpr ucp_tag_t full_mask = ~ucp_tag_t(0);

struct Options {
    uint64_t features = UCP_FEATURE_TAG;
    /* For ucp_config_modify, as "NAME=value". They come after TLS and NET_DEVICES. */
    std::vector<std::string> settings;
    ucs_thread_mode_t thread_mode = UCS_THREAD_MODE_SINGLE;
    ucp_err_handling_mode_t err_mode = UCP_ERR_HANDLING_MODE_NONE;
    unsigned ep_flags = 0;
    /* How many sides run the second body. Each is linked to the first side alone. */
    unsigned peers = 1;
    bool allow_log = false;
    /* Waits arm the worker, and make progress only once it wakes. So a lost wakeup is a hang. */
    bool sleepy = !env_or("WEFT_TEST_SLEEPY", "").empty();
    /* Called in each side's process before it makes its context. */
    std::function<void(unsigned rank)> prepare;
    std::function<void(ucp_params_t &)> adjust_context;
    std::function<void(ucp_worker_params_t &)> adjust_worker;
};

ucp_request_param_t flagged(ucp_request_param_t param, unsigned flags);

/* Follows one _nbx operation: pass it a param(), and give the call's result to started(). */
struct Op {
    ucp_request_param_t send_param();
    ucp_request_param_t tag_param();
    /* For stream and active message receives. */
    ucp_request_param_t length_param();
    Op &started(ucs_status_ptr_t result);
    bool done() const
    {
        return status != UCS_INPROGRESS;
    }

    void *request = nullptr; /* While it is in flight. */
    ucs_status_t status = UCS_INPROGRESS;
    unsigned callbacks = 0;
    bool awaited = false;
    ucp_tag_recv_info_t info = {}; /* Every kind of receive sets the length. */
};

/* Counts the calls of an endpoint's error handler. */
struct Failure {
    unsigned calls = 0;
    ucs_status_t status = UCS_OK;
};

class Data;
using Condition = std::function<bool()>;

class Side
{
  public:
    struct Peer {
        std::string address;
        ucp_ep_h ep = nullptr;
        Failure failure;
        os::Child child;
        bool mortal = false; /* Its end does not fail the test, and barriers leave it out. */
        bool gone = false;
        std::string inbox;
        Peer *reverse = nullptr; /* In one process: the peer's record of this side. */
    };

    unsigned rank = 0;
    ucp_context_h context = nullptr;
    ucp_worker_h worker = nullptr;
    std::vector<Peer> peers;
    Options options;

    /* The endpoint to a peer. It is made at first use, and closed after the body. */
    ucp_ep_h ep(unsigned peer = 0);
    /* Makes another, which the caller closes. */
    ucp_ep_h connect(const std::string &address, Failure *failure = nullptr, Where where = {});
    /* The options' error mode and flags, and a handler that fills in `failure` if there is one. */
    ucp_ep_params_t ep_params(Failure *failure) const;
    Op &start_close(ucp_ep_h ep, unsigned flags = 0);
    ucs_status_t close(ucp_ep_h ep, unsigned flags = 0, Where where = {});
    ucs_status_t flush(ucp_ep_h ep, Where where = {});
    /* Destroys the worker and the context now, as they stand. */
    void shut_down();

    /* Each makes progress until the condition has been true once, or fails at the deadline. */
    void wait(const Condition &condition, Where where = {});
    ucs_status_t wait(Op &op, Where where = {});
    /* For the result of a call with no callback. Frees the request. */
    ucs_status_t wait(ucs_status_ptr_t result, Where where = {});
    /* Requires UCS_OK of each operation that no wait has reported yet, and forgets them all. */
    void wait_all(Where where = {});
    /* Waits outside the library. */
    void idle(const Condition &condition, Where where = {});
    /* Makes progress for a while, to give what must not happen the time to. */
    void settle(double seconds = 0.02);
    /* The service thread, with its descriptors and lifeline, starts once a worker has been idle. */
    void let_service_start() const;
    /* A new Op, which lives until wait_all() or the worker's end. */
    Op &op();

    /* Talk that does not go through UCP. The waits make progress, unless `progress` is false. */
    void tell(const std::string &bytes, unsigned peer = 0);
    bool has_news(unsigned peer = 0);
    std::string hear(unsigned peer = 0, bool progress = true, Where where = {});
    void tell_numbers(const std::vector<uint64_t> &numbers, unsigned peer = 0);
    std::vector<uint64_t> hear_numbers(unsigned peer = 0, Where where = {});
    void barrier(bool progress = true, Where where = {});

    /* For the first side, of a peer in another process. Neither makes progress. */
    void kill(unsigned peer = 0, Where where = {});
    void await_exit(unsigned peer = 0, Where where = {});
    /* For that peer: ends its process now, with no clean-up. */
    [[noreturn]] static void vanish();

    Op &post_send(const Data &data, ucp_tag_t tag, ucp_ep_h to = nullptr);
    Op &post_sync(const Data &data, ucp_tag_t tag, ucp_ep_h to = nullptr);
    Op &post_recv(Data &data, ucp_tag_t tag, ucp_tag_t mask = full_mask);
    /* Waits for a message to arrive unexpected, and gives its length. */
    size_t await_message(ucp_tag_t tag, Where where = {});
    /* A whole checked transfer, of the pattern that the tag names. */
    void send(size_t length, ucp_tag_t tag, ucp_ep_h to = nullptr, Where where = {});
    void recv(size_t length, ucp_tag_t tag, Where where = {});
    /* For both sides: a synchronous message each way, with the sender's rank as its tag. */
    void exchange(size_t length, ucp_ep_h to = nullptr, Where where = {});
    /* Waits for a message, and takes it out of the queue for post_message_recv(). */
    ucp_tag_message_h take_message(ucp_tag_t tag, Where where = {});
    Op &post_message_recv(Data &data, ucp_tag_message_h message);

  private:
    friend struct Stage;
    void wait_until(const Condition &condition, bool progress, Where where);
    unsigned step();

    std::deque<Op> ops;
    const Condition *awaited = nullptr; /* NULL if the side can run. */
    bool progressing = false;
    bool armed = false;
    bool finished = false;
};

using Body = std::function<void(Side &)>;
void run(const Options &options, const Body &first, const Body &second);
/* For a test with one side. */
void run(const Options &options, const Body &only);

/* The steps by which run() makes a side, for tests that need more of them. */
ucp_config_t *make_config(const Options &options, unsigned rank = 0);
ucs_status_t make_context(const Options &options, unsigned rank, ucp_context_h *context_p);
ucs_status_t make_worker(const Options &options, ucp_context_h context, ucp_worker_h *worker_p);
std::string address_of(ucp_worker_h worker, uint32_t flags = 0);
/* The transports that ucp_ep_query lists, each as "name/device". */
std::vector<std::string> transports_of(ucp_ep_h ep);
/* What a print call writes. */
std::string printed(const std::function<void(FILE *)> &print);

#endif
