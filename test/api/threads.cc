/* Workers that several threads use, and contexts whose workers each have a thread. */
#include "am.h"

#include <atomic>
#include <mutex>
#include <thread>

namespace
{

constexpr unsigned thread_count = 3;

Options multi_options()
{
    Options options;
    options.features = UCP_FEATURE_TAG | UCP_FEATURE_AM;
    options.thread_mode = UCS_THREAD_MODE_MULTI;
    options.sleepy = false;
    return options;
}

/* Runs `work` in several threads, while the side's own makes progress too. */
void in_threads(Side &s, const std::function<void(unsigned)> &work)
{
    std::atomic<unsigned> finished = 0;
    std::vector<std::thread> threads(thread_count);
    for (unsigned i = 0; i < thread_count; ++i) {
        threads[i] = std::thread([&, i] {
            work(i);
            ++finished;
        });
    }
    s.wait([&] { return finished == thread_count; });
    for (std::thread &thread : threads) {
        thread.join();
    }
}

/* The side's waits are for its own thread. It has the deadline, which ends the process here. */
void progress_until(ucp_worker_h worker, const Condition &condition)
{
    for (unsigned idle = 0; !condition();) {
        if (worker == nullptr || ucp_worker_progress(worker) == 0) {
            ++idle % 64 == 0 ? os::sleep(5e-5) : os::yield();
        }
    }
}

void finish(ucp_worker_h worker, void *request)
{
    EXPECT_FALSE(UCS_PTR_IS_ERR(request));
    if (UCS_PTR_IS_PTR(request)) {
        progress_until(worker, [&] { return ucp_request_check_status(request) != UCS_INPROGRESS; });
        EXPECT_EQ(UCS_OK, ucp_request_check_status(request));
        ucp_request_free(request);
    }
}

/* It has no Op, whose callback could run on another side's thread when they share a worker. */
void *start_send(Side &s, const Data &data, ucp_tag_t tag)
{
    const ucp_request_param_t param = {};
    return ucp_tag_send_nbx(s.ep(), data.buffer(), data.length, tag, &param);
}

/* Sends to the peer's thread of the same number, and receives from it, a window at a time. */
void trade(ucp_worker_h worker, ucp_ep_h ep, unsigned rank, unsigned thread, size_t rounds,
           bool progress = true)
{
    const ucp_request_param_t param = {};
    Random random = {seed() + thread};
    for (size_t round = 0; round < rounds; ++round) {
        std::deque<Data> buffers;
        std::vector<void *> requests;
        for (size_t i = 0; i < 16; ++i) {
            size_t size = random.size(400 * KiB);
            Data &out = buffers.emplace_back(size, size);
            Data &in = buffers.emplace_back(size);
            auto send = i % 4 == 0 ? ucp_tag_send_sync_nbx : ucp_tag_send_nbx;
            requests.push_back(send(ep, out.buffer(), size, 2 * thread + rank, &param));
            requests.push_back(ucp_tag_recv_nbx(worker, in.buffer(), size, 2 * thread + 1 - rank,
                                                full_mask, &param));
        }
        for (size_t i = 0; i < requests.size(); ++i) {
            finish(progress ? worker : nullptr, requests[i]);
            EXPECT_TRUE(buffers[i].holds(buffers[i].length, buffers[i].length));
        }
    }
}

/* Keeps one receive posted, each from the callback of the last, on whichever thread that runs. */
struct Echo {
    ucp_worker_h worker;
    ucp_ep_h ep;
    std::atomic<size_t> left;
    char byte = 0;

    void post()
    {
        ucp_request_param_t param = {};
        param.op_attr_mask =
            UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
        param.user_data = this;
        param.cb.recv = [](void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                           void *self) {
            EXPECT_EQ(UCS_OK, status);
            ucp_tag_t tag = info->sender_tag;
            ucp_request_free(request);
            static_cast<Echo *>(self)->answer(tag);
        };
        EXPECT_TRUE(UCS_PTR_IS_PTR(ucp_tag_recv_nbx(worker, &byte, 1, 0, 0x100, &param)));
    }

    void answer(ucp_tag_t tag)
    {
        const ucp_request_param_t param = {};
        void *request = ucp_tag_send_nbx(ep, nullptr, 0, tag | 0x100, &param);
        EXPECT_FALSE(UCS_PTR_IS_ERR(request));
        if (UCS_PTR_IS_PTR(request)) {
            ucp_request_free(request);
        }
        if (--left > 0) {
            post();
        }
    }
};

} // namespace

API_TEST(Threads, ShareOneWorkerAndOneEndpoint, anywhere)
{
    Body body = [](Side &s) {
        ucp_ep_h ep = s.ep();
        in_threads(s, [&](unsigned i) { trade(s.worker, ep, s.rank, i, 1 + scaled(8)); });
    };
    run(multi_options(), body, body);
}

API_TEST(Threads, OpenAndCloseEndpointsOfOneWorker, anywhere)
{
    Body body = [](Side &s) {
        std::vector<ucp_ep_h> used[thread_count];
        const ucp_request_param_t param = {};
        in_threads(s, [&](unsigned i) {
            for (size_t round = 0; round < 1 + scaled(4); ++round) {
                used[i].push_back(s.connect(s.peers[0].address));
                trade(s.worker, used[i].back(), s.rank, i, 1);
                finish(s.worker, ucp_worker_flush_nbx(s.worker, &param));
            }
        });
        s.barrier();
        in_threads(s, [&](unsigned i) {
            for (ucp_ep_h ep : used[i]) {
                finish(s.worker, ucp_ep_close_nbx(ep, &param));
            }
        });
    };
    run(multi_options(), body, body);
}

API_TEST(Threads, CallbacksCallTheLibrary, anywhere)
{
    const size_t each = 5 + scaled(100);
    run(
        multi_options(),
        [&](Side &s) {
            Echo echo = {s.worker, s.ep(), each * thread_count};
            echo.post();
            in_threads(s,
                       [&](unsigned) { progress_until(s.worker, [&] { return echo.left == 0; }); });
        },
        [&](Side &s) {
            ucp_ep_h ep = s.ep();
            const ucp_request_param_t param = {};
            in_threads(s, [&](unsigned i) {
                for (size_t round = 0; round < each; ++round) {
                    finish(s.worker, ucp_tag_send_nbx(ep, "x", 1, i, &param));
                    finish(s.worker,
                           ucp_tag_recv_nbx(s.worker, nullptr, 0, i | 0x100, full_mask, &param));
                }
            });
        });
}

API_TEST(Threads, OneThatSpinsOnProgressStarvesNoSender, one_worker | processes)
{
    Body body = [](Side &s) {
        ucp_ep_h ep = s.ep();
        std::atomic<unsigned> senders = thread_count - 1;
        in_threads(s, [&](unsigned i) {
            if (i > 0) {
                trade(s.worker, ep, s.rank, i, 2, false);
                --senders;
            }
            while (i == 0 && s.rank == 0 && senders > 0) {
                ucp_worker_progress(s.worker);
            }
        });
    };
    run(multi_options(), body, body);
}

API_TEST(Threads, ProbeGivesEachMessageToOne, anywhere)
{
    const size_t count = 30 + scaled(1000);
    run(
        multi_options(),
        [&](Side &s) {
            std::deque<Data> buffers;
            std::vector<void *> sends(count);
            for (size_t i = 0; i < count; ++i) {
                sends[i] = start_send(s, buffers.emplace_back(Random{i}.size(100 * KiB), i), i);
            }
            for (void *send : sends) {
                require_ok(s.wait(send));
            }
        },
        [&](Side &s) {
            std::vector<std::atomic<unsigned>> seen(count);
            std::atomic<size_t> total = 0;
            const ucp_request_param_t param = {};
            auto take = [&] {
                ucp_tag_recv_info_t info = {};
                while (ucp_tag_message_h message = ucp_tag_probe_nb(s.worker, 0, 0, 1, &info)) {
                    Data data(info.length);
                    finish(s.worker, ucp_tag_msg_recv_nbx(s.worker, data.buffer(), info.length,
                                                          message, &param));
                    EXPECT_TRUE(data.holds(info.length, info.sender_tag));
                    EXPECT_EQ(1U, ++seen.at(info.sender_tag));
                    ++total;
                }
                return total >= count;
            };
            in_threads(s, [&](unsigned) { progress_until(s.worker, take); });
        });
}

/* The memory of a request is the program's again as soon as any thread can see that it has ended.
 */
API_TEST(ThreadsPromises, RequestIsNotReadOnceItsStatusIsSeen, two_workers | once)
{
    const size_t each = 10 + scaled(300);
    run(
        multi_options(),
        [&](Side &s) {
            for (size_t i = 0; i < each * thread_count; ++i) {
                require_ok(s.wait(s.post_sync(Data(8, 1), 1)));
            }
        },
        [&](Side &s) {
            ucp_context_attr_t attr = {};
            attr.field_mask = UCP_ATTR_FIELD_REQUEST_SIZE;
            require_ok(ucp_context_query(s.context, &attr));
            std::atomic<size_t> called = 0;
            in_threads(s, [&](unsigned) {
                std::vector<char> memory(attr.request_size);
                ucp_request_param_t param = {};
                param.op_attr_mask = UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FIELD_CALLBACK |
                                     UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
                param.request = memory.data() + memory.size();
                param.user_data = &called;
                param.cb.recv = [](void *, ucs_status_t, const ucp_tag_recv_info_t *info,
                                   void *counter) {
                    os::yield();
                    *static_cast<std::atomic<size_t> *>(counter) += info->length == 8;
                };
                for (size_t i = 0; i < each; ++i) {
                    Data data(8);
                    void *request = ucp_tag_recv_nbx(s.worker, data.buffer(), 8, 1, 1, &param);
                    progress_until(nullptr, [&] { return ucp_request_is_completed(request); });
                    std::fill(memory.begin(), memory.end(), '\xff');
                }
            });
            EXPECT_EQ(each * thread_count, called);
        });
}

API_TEST(Threads, CancelRacesWithArrival, anywhere)
{
    const size_t each = 10 + scaled(200);
    run(
        multi_options(),
        [&](Side &s) {
            for (size_t i = 0; i < each * thread_count; ++i) {
                require_ok(s.wait(start_send(s, Data(64, 1), 1)));
                os::yield();
            }
        },
        [&](Side &s) {
            ucp_request_param_t param = {};
            param.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
            in_threads(s, [&](unsigned) {
                size_t received = 0;
                progress_until(s.worker, [&] {
                    Data data(64);
                    void *request = ucp_tag_recv_nbx(s.worker, data.buffer(), 64, 1, 1, &param);
                    os::yield();
                    ucp_request_cancel(s.worker, request);
                    progress_until(s.worker, [&] { return ucp_request_is_completed(request); });
                    ucs_status_t status = ucp_request_check_status(request);
                    ucp_request_free(request);
                    EXPECT_TRUE(status == UCS_OK || status == UCS_ERR_CANCELED);
                    EXPECT_TRUE(data.holds(status == UCS_OK ? 64 : 0, 1));
                    return status == UCS_OK && ++received == each;
                });
            });
        });
}

API_TEST(Threads, ActiveMessageDataIsReleasedOnAnyThread, anywhere)
{
    const size_t each = 10 + scaled(300);
    run(
        multi_options(),
        [&](Side &s) {
            ucp_ep_h ep = s.ep();
            ucp_request_param_t param = {};
            param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
            param.flags = UCP_AM_SEND_FLAG_EAGER;
            s.barrier();
            in_threads(s, [&](unsigned thread) {
                Random random = {thread};
                for (size_t i = 0; i < each; ++i) {
                    size_t size = 1 + random.size(100 * KiB);
                    Data data(size, size);
                    finish(s.worker,
                           ucp_am_send_nbx(ep, 1, nullptr, 0, data.buffer(), size, &param));
                }
            });
        },
        [&](Side &s) {
            std::mutex lock;
            std::vector<ucp_dt_iov_t> kept;
            std::atomic<size_t> total = 0;
            AmInbox inbox(s, 1, UCP_AM_FLAG_PERSISTENT_DATA,
                          [&](const std::string &, void *data, size_t length, auto) {
                              std::lock_guard<std::mutex> hold(lock);
                              kept.push_back({data, length});
                              return UCS_INPROGRESS;
                          });
            auto release = [&] {
                std::vector<ucp_dt_iov_t> mine;
                {
                    std::lock_guard<std::mutex> hold(lock);
                    mine.swap(kept);
                }
                for (const ucp_dt_iov_t &data : mine) {
                    EXPECT_TRUE(is_pattern(data.buffer, data.length, data.length));
                    ucp_am_data_release(s.worker, data.buffer);
                }
                return (total += mine.size()) == each * thread_count;
            };
            s.barrier();
            in_threads(s, [&](unsigned) { progress_until(s.worker, release); });
        });
}

API_TEST(Threads, SenderGoesOnWhileAnotherSleepsInWait, processes)
{
    Options options = multi_options();
    options.features |= UCP_FEATURE_WAKEUP;
    Body body = [](Side &s) {
        ucp_ep_h ep = s.ep();
        std::atomic<bool> stop = false;
        std::thread sleeper([&] {
            while (!stop) {
                if (ucp_worker_progress(s.worker) == 0) {
                    EXPECT_EQ(UCS_OK, ucp_worker_wait(s.worker));
                }
            }
        });
        in_threads(s, [&](unsigned i) { trade(s.worker, ep, s.rank, i, 2, false); });
        stop = true;
        EXPECT_EQ(UCS_OK, ucp_worker_signal(s.worker));
        sleeper.join();
    };
    run(options, body, body);
}

API_TEST(Threads, EachHasItsOwnWorkerOfOneContext, apart)
{
    Options options;
    options.sleepy = false;
    options.adjust_context = [](ucp_params_t &params) {
        params.field_mask |= UCP_PARAM_FIELD_MT_WORKERS_SHARED;
        params.mt_workers_shared = 1;
    };
    Body body = [](Side &s) {
        ucp_worker_h workers[thread_count] = {};
        std::string addresses[thread_count];
        in_threads(s, [&](unsigned i) {
            EXPECT_EQ(UCS_OK, make_worker(s.options, s.context, &workers[i]));
        });
        for (unsigned i = 0; i < thread_count; ++i) {
            s.tell(address_of(workers[i]));
            addresses[i] = s.hear();
        }
        std::atomic<unsigned> traded = 0;
        std::atomic<bool> all_traded = false;
        std::thread threads[thread_count];
        for (unsigned i = 0; i < thread_count; ++i) {
            threads[i] = std::thread([&, i] {
                Side own;
                own.worker = workers[i];
                trade(workers[i], own.connect(addresses[i]), s.rank, i, 1 + scaled(4));
                ++traded;
                progress_until(workers[i], [&] { return all_traded.load(); });
            });
        }
        s.wait([&] { return traded == thread_count; });
        s.barrier();
        all_traded = true;
        for (std::thread &thread : threads) {
            thread.join();
        }
        s.barrier();
        in_threads(s, [&](unsigned i) { ucp_worker_destroy(workers[i]); });
    };
    run(options, body, body);
}
