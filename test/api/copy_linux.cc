/* How long transfers on one host are copied: by the kernel, or relayed through the ring. */
#include "interposer_linux.h"
#include "rma.h"

#include <utility>

namespace
{

enum class Kind {
    tag,
    put,
    get
};

void skip_without_the_choice()
{
    if (variant().name != "shm+cma") {
        skip("only shared memory with cross-process copy has the choice");
    }
}

/* Two workers that the test takes turns for, so that it decides how far each gets. */
struct Pair {
    Pair(const char *relay, size_t length) : data(length), other(length)
    {
        skip_without_the_choice();
        Options options = rma_options();
        options.settings = {std::string("RELAY=") + relay, "RNDV_THRESH=100k"};
        for (unsigned i = 0; i < 2; ++i) {
            require_ok(make_context(options, i, &contexts[i]));
            require_ok(make_worker(options, contexts[i], &workers[i]));
        }
        for (unsigned i = 0; i < 2; ++i) {
            std::string address = address_of(workers[1 - i]);
            ucp_ep_params_t params = {};
            params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
            params.address = reinterpret_cast<const ucp_address_t *>(address.data());
            require_ok(ucp_ep_create(workers[i], &params, &eps[i]));
        }
        ucp_mem_map_params_t params = map_params(other.data(), length);
        require_ok(ucp_mem_map(contexts[1], &params, &memh));
        require_ok(ucp_ep_rkey_unpack(eps[0], packed_key(memh).data(), &rkey));

        /* A first transfer of each kind makes the rings and checks the key. */
        for (Kind kind : {Kind::tag, Kind::put, Kind::get}) {
            start(kind);
            require_ok(finish(SIZE_MAX));
        }
    }
    ~Pair()
    {
        ucp_rkey_destroy(rkey);
        unmap();
        for (unsigned i = 0; i < 2; ++i) {
            ucp_worker_destroy(workers[i]);
            ucp_cleanup(contexts[i]);
        }
    }
    void unmap()
    {
        EXPECT_TRUE(memh == nullptr || ucp_mem_unmap(contexts[1], memh) == UCS_OK);
        memh = nullptr;
    }

    /* The first worker leads: it receives, puts or gets. */
    void start(Kind kind)
    {
        const ucp_request_param_t param = {};
        const auto address = reinterpret_cast<uintptr_t>(other.data());
        for (char &byte : kind == Kind::put ? data : other) {
            byte = static_cast<char>(random.next());
        }
        if (kind == Kind::tag) {
            send = ucp_tag_send_nbx(eps[1], other.data(), other.size(), 1, &param);
            request = ucp_tag_recv_nbx(workers[0], data.data(), data.size(), 1, full_mask, &param);
        } else if (kind == Kind::put) {
            request = ucp_put_nbx(eps[0], data.data(), data.size(), address, rkey, &param);
        } else {
            request = ucp_get_nbx(eps[0], data.data(), data.size(), address, rkey, &param);
        }
    }
    void take_turns(size_t count)
    {
        for (size_t i = 0; i < count; ++i) {
            ucp_worker_progress(workers[0]);
            ucp_worker_progress(workers[1]);
        }
    }
    /* Stops once either end of the data has moved. One turn moves little more than half. */
    void reach_the_middle()
    {
        const double deadline = os::now() + patience();
        const size_t edge = 64, last = data.size() - edge;
        while (memcmp(data.data(), other.data(), edge) != 0 &&
               memcmp(&data[last], &other[last], edge) != 0) {
            require(os::now() < deadline);
            take_turns(1);
        }
    }
    /* Waits for the leader. The other has only so many turns, and then those to end its send. */
    ucs_status_t finish(size_t turns)
    {
        ucs_status_t status = await(request, turns);
        await(std::exchange(send, nullptr), SIZE_MAX);
        return status;
    }

    std::vector<char> data, other;
    ucp_ep_h eps[2] = {};

  private:
    ucs_status_t await(void *result, size_t turns)
    {
        if (!UCS_PTR_IS_PTR(result)) {
            return UCS_PTR_STATUS(result);
        }
        const double deadline = os::now() + patience();
        for (size_t i = 0; ucp_request_check_status(result) == UCS_INPROGRESS; ++i) {
            require(os::now() < deadline);
            ucp_worker_progress(workers[0]);
            if (i < turns) {
                ucp_worker_progress(workers[1]);
            }
        }
        ucs_status_t status = ucp_request_check_status(result);
        ucp_request_free(result);
        return status;
    }

    ucp_context_h contexts[2] = {};
    ucp_worker_h workers[2] = {};
    ucp_mem_h memh = nullptr;
    ucp_rkey_h rkey = nullptr;
    void *request = nullptr, *send = nullptr;
    Random random = {seed()};
};

size_t kernel_copies()
{
    std::map<std::string, size_t> calls = Interposer::calls();
    return calls["process_vm_readv"] + calls["process_vm_writev"];
}

} // namespace

API_TEST(RelayPromises, CarriesEveryByteWithoutTheKernelUnlessItIsOff, two_workers)
{
    for (size_t length : {256 * KiB, 256 * KiB + 1, 300 * KiB - 1, MiB + 4097}) {
        for (const std::string setting : {"on", "off"}) {
            Pair pair(setting.c_str(), length);
            for (Kind kind : {Kind::tag, Kind::put, Kind::get}) {
                /* If this thread is held up between turns, the leader takes the other for gone. */
                Interposer interposer;
                unsigned tries = setting == "on" ? 20 : 1;
                do {
                    Interposer::fail_call("", 0);
                    pair.start(kind);
                    require_ok(pair.finish(SIZE_MAX));
                    EXPECT_TRUE(pair.data == pair.other) << length << " " << int(kind);
                } while (kernel_copies() != 0 && --tries != 0);
                EXPECT_EQ(setting == "on", kernel_copies() == 0) << length << " " << int(kind);
            }
        }
    }
}

API_TEST(RelayPromises, LeaderFinishesAloneWhereverTheOtherStops, two_workers)
{
    Pair pair("on", MiB + 5);
    for (size_t turns = 0; turns < 24; ++turns) {
        for (Kind kind : {Kind::tag, Kind::put, Kind::get}) {
            pair.start(kind);
            require_ok(pair.finish(turns));
            require(pair.data == pair.other);

            /* Pieces that are still in the ring come too late, and must change nothing. */
            std::fill(pair.data.begin(), pair.data.end(), 0);
            std::fill(pair.other.begin(), pair.other.end(), 0);
            pair.take_turns(10);
            require(pair.data == std::vector<char>(pair.data.size()) && pair.other == pair.data);
        }
    }
}

API_TEST(RelayPromises, UnmappingInTheMiddleStopsIt, two_workers)
{
    for (Kind kind : {Kind::put, Kind::get}) {
        Pair pair("on", 2 * MiB);
        pair.start(kind);
        pair.reach_the_middle();
        pair.unmap();
        const std::vector<char> left = pair.other;
        EXPECT_EQ(UCS_ERR_INVALID_ADDR, pair.finish(SIZE_MAX));
        pair.take_turns(10);
        EXPECT_TRUE(pair.other == left && pair.data != left);
        EXPECT_LE(take_log().size(), 1U);
    }
}

API_TEST(RelayPromises, ReceiveFailsIfTheSendIsCancelledInTheMiddle, two_workers)
{
    Pair pair("on", 2 * MiB);
    ucp_request_param_t force = {};
    force.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    force.flags = UCP_EP_CLOSE_FLAG_FORCE;

    pair.start(Kind::tag);
    pair.reach_the_middle();
    EXPECT_EQ(nullptr, ucp_ep_close_nbx(pair.eps[1], &force));
    EXPECT_EQ(UCS_ERR_CANCELED, pair.finish(SIZE_MAX));
}
