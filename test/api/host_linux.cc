/* The library is a good guest of its process, and works in containers and sandboxes. */
#include "interposer_linux.h"
#include "rma.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>
#include <utility>

namespace
{

void exchange_samples(Side &s)
{
    for (size_t size : sample_sizes()) {
        s.exchange(size);
    }
    s.exchange(large_size());
}

Options with_handlers()
{
    Options options;
    options.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    return options;
}

bool write_file(const char *path, const std::string &text)
{
    return static_cast<bool>(std::ofstream(path) << text << std::flush);
}

int status_of(pid_t child)
{
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child ? status : -1;
}

/* Returns in a new child. The caller waits for that, and ends as it did. */
void become_child()
{
    pid_t child = fork();
    if (child != 0) {
        _exit(status_of(child) == 0 ? 0 : 1);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/*
 * Moves a process with one thread into new namespaces, with a /dev/shm of 64 KiB. In a new PID
 * namespace it tries to take its parent's id, so that each of the two seems to be the other.
 */
bool enter_container(int namespaces)
{
    const std::string user = "0 " + std::to_string(getuid()) + " 1";
    const std::string group = "0 " + std::to_string(getgid()) + " 1";
    const pid_t parent = getppid();
    if (unshare(namespaces | CLONE_NEWNS) != 0) {
        return false;
    }
    if ((namespaces & CLONE_NEWUSER) != 0 &&
        !(write_file("/proc/self/setgroups", "deny") && write_file("/proc/self/uid_map", user) &&
          write_file("/proc/self/gid_map", group))) {
        return false;
    }
    if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=64k") != 0) {
        return false;
    }
    if ((namespaces & CLONE_NEWPID) != 0) {
        become_child();
        if (mount("proc", "/proc", "proc", 0, nullptr) != 0) {
            return false;
        }
        write_file("/proc/sys/kernel/ns_last_pid", std::to_string(parent - 1));
        become_child();
    }
    return true;
}

void check_container(int namespaces)
{
    pid_t trial = fork();
    if (trial == 0) {
        _exit(enter_container(namespaces) ? 0 : 1);
    }
    if (status_of(trial) != 0) {
        skip("this host does not allow such namespaces");
    }
    Body body = [](Side &s) {
        exchange_samples(s);
        std::string asked = variant().name.substr(0, variant().name.find('+'));
        EXPECT_EQ(0U, transports_of(s.ep()).at(0).find(asked));
        for (const auto &file : std::filesystem::directory_iterator("/dev/shm")) {
            EXPECT_TRUE(s.rank == 0 || file.is_socket()) << file;
        }

        /* Both have these addresses, so a copy with the wrong process would succeed, wrongly. */
        const size_t size = 4 * MiB;
        void *out = mmap(reinterpret_cast<void *>(0x200000000000), 2 * size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        require(out != MAP_FAILED);
        void *in = static_cast<char *>(out) + size;
        const ucp_request_param_t param = {};
        fill_pattern(out, size, s.rank);
        s.barrier();
        void *send = ucp_tag_send_nbx(s.ep(), out, size, 5, &param);
        require_ok(s.wait(ucp_tag_recv_nbx(s.worker, in, size, 5, full_mask, &param)));
        require_ok(s.wait(send));
        EXPECT_TRUE(is_pattern(in, size, 1 - s.rank));
        munmap(out, 2 * size);
    };
    Options options;
    options.prepare = [=](unsigned rank) { require(rank == 0 || enter_container(namespaces)); };
    run(options, body, body);
}

bool deny_cross_process_copy()
{
    sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
                          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)};
    sock_fprog program = {std::size(code), code};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0;
}

/* The handler of each signal, and whether this thread blocks it. */
std::vector<std::pair<void *, bool>> signal_state()
{
    std::vector<std::pair<void *, bool>> state;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    for (int number = 1; number < NSIG; ++number) {
        struct sigaction action = {};
        sigaction(number, nullptr, &action);
        state.emplace_back(reinterpret_cast<void *>(action.sa_handler),
                           sigismember(&blocked, number) == 1);
    }
    return state;
}

/* Holds a signal back while it lives, so that the signal stays pending if no thread takes it. */
class Blocked
{
  public:
    explicit Blocked(int number)
    {
        sigemptyset(&set);
        sigaddset(&set, number);
        pthread_sigmask(SIG_BLOCK, &set, nullptr);
    }
    ~Blocked()
    {
        pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
    }
    bool take_pending()
    {
        const timespec no_wait = {};
        return sigtimedwait(&set, nullptr, &no_wait) > 0;
    }

  private:
    sigset_t set = {};
};

/* The one place that knows an address's layout: a checksum at 6, of everything from 10 on. */
std::string resealed(std::string address)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 10; i < address.size(); ++i) {
        hash = (hash ^ static_cast<uint8_t>(address[i])) * 16777619U;
    }
    memcpy(&address[6], &hash, sizeof(hash));
    return address;
}

} // namespace

API_TEST(ContainerPromises, TinyDevShmAndOwnIpcNamespace, processes)
{
    check_container(CLONE_NEWIPC);
}

API_TEST(ContainerPromises, OwnPidNamespace, processes)
{
    check_container(CLONE_NEWPID);
}

API_TEST(ContainerPromises, OwnUserNamespace, processes)
{
    check_container(CLONE_NEWUSER);
}

API_TEST(ContainerPromises, OwnUserIpcAndPidNamespaces, processes)
{
    check_container(CLONE_NEWUSER | CLONE_NEWIPC | CLONE_NEWPID);
}

/* Only the child is denied, since a process cannot shed its filter. It both sends and receives. */
API_TEST(ContainerPromises, CrossProcessCopyIsDeniedAfterConnecting, processes)
{
    if (prctl(PR_GET_SECCOMP) < 0) {
        skip("this kernel has no seccomp");
    }
    Body body = [](Side &s) {
        s.exchange(large_size());
        require(s.rank == 0 || deny_cross_process_copy());
        s.barrier();
        s.exchange(large_size());
        s.exchange(300007);
        EXPECT_LE(take_log().size(), 1U);
    };
    run_each_protocol({}, body, body);
    run(with_handlers(), body, body);
}

/* Each size meets the denial on another path. The target is busy at first, so offers come back. */
API_TEST(ContainerPromises, PutsGoOnWhenCopyIsDenied, processes)
{
    if (prctl(PR_GET_SECCOMP) < 0) {
        skip("this kernel has no seccomp");
    }
    for (size_t size : {size_t(8), size_t(20000), 2 * MiB}) {
        Body target = [=](Side &s) {
            Region region(s, size, Memory::heap);
            s.barrier();
            s.hear(0, false);
            s.barrier();
            EXPECT_TRUE(is_pattern(region.bytes, size, 2));
        };
        run(rma_options(), target, [=](Side &s) {
            Remote remote(s);
            Data data(size, 2);
            require_ok(remote.outcome(remote.put(Data(size, 1))));
            s.barrier();
            require(deny_cross_process_copy());
            Op &put = remote.put(data);
            s.settle();
            s.tell("posted");
            require_ok(remote.outcome(put));
            s.barrier();
        });
    }
}

API_TEST(HostPromises, SignalsAreLeftAlone, processes)
{
    const auto before = signal_state();
    for (const auto &[handler, blocked] : before) {
        Dl_info owner = {};
        EXPECT_TRUE(dladdr(handler, &owner) == 0 || strstr(owner.dli_fname, "/libuc") == nullptr);
    }
    Body body = [&](Side &s) {
        exchange_samples(s);
        EXPECT_EQ(before, signal_state());
        /* Were a thread of the library to take it, it would end the process. */
        Blocked blocked(SIGUSR1);
        kill(getpid(), SIGUSR1);
        s.settle();
        EXPECT_TRUE(blocked.take_pending());
    };
    run(with_handlers(), body, body);
}

API_TEST(HostPromises, SendingToTheDeadRaisesNoSigpipe, processes)
{
    Options options = with_handlers();
    options.sleepy = true;
    run(
        options,
        [](Side &s) {
            Blocked blocked(SIGPIPE);
            Data data(3001, 1);
            s.exchange(8);
            s.settle();
            s.kill();
            for (int i = 0; i < 100; ++i) {
                s.post_send(data, 1);
                os::sleep(i < 3 ? 1e-3 : 0);
            }
            EXPECT_NE(UCS_OK, s.wait(s.post_sync(data, 1)));
            s.shut_down();
            EXPECT_FALSE(blocked.take_pending());
        },
        [](Side &s) {
            s.exchange(8);
            s.settle(patience());
        });
}

API_TEST(HostPromises, InterruptedCallsAreHarmless, processes)
{
    run({}, exchange_samples, [](Side &s) {
        struct sigaction action = {};
        action.sa_handler = [](int) {};
        sigaction(SIGUSR2, &action, nullptr);
        std::atomic<bool> over = false;
        std::thread pest([&, target = pthread_self()] {
            for (; !over; os::sleep(2e-5)) {
                pthread_kill(target, SIGUSR2);
            }
        });
        exchange_samples(s);
        over = true;
        pest.join();
    });
}

API_TEST(HostPromises, DescriptorsCloseOnExecAndAreAllGivenBack, apart)
{
    Options options;
    options.sleepy = true;
    run(options, exchange_samples, exchange_samples);
    std::set<int> before;
    size_t mappings;
    Body body = [&](Side &s) {
        exchange_samples(s);
        for (int fd : open_descriptors()) {
            EXPECT_TRUE(before.count(fd) == 1 || (fcntl(fd, F_GETFD) & FD_CLOEXEC) != 0)
                << std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd));
        }
    };
    /* librdmacm keeps a device open from when a peer is first slow. A leak shows in every round. */
    int rounds = variant().tls == "rc" || variant().tls == "ud" ? 3 : 1;
    do {
        before = open_descriptors();
        mappings = shared_mappings();
        run(options, body, body);
    } while (--rounds > 0 && before != open_descriptors());
    EXPECT_EQ(before, open_descriptors());
    EXPECT_EQ(mappings, shared_mappings());
}

API_TEST(HostPromises, ForkedChildMakesAContextWhileItsParentGoesOn, processes)
{
    run(
        {},
        [](Side &s) {
            exchange_samples(s);
            s.recv(large_size(), 7);
            exchange_samples(s);
        },
        [](Side &s) {
            exchange_samples(s);
            pid_t child = fork();
            if (child == 0) {
                s.peers[0].ep = nullptr;
                require_ok(make_context(s.options, 1, &s.context));
                require_ok(make_worker(s.options, s.context, &s.worker));
                s.send(large_size(), 7);
                s.shut_down();
                Side::vanish();
            }
            int status = -1;
            s.wait([&] { return waitpid(child, &status, WNOHANG) != 0; });
            EXPECT_EQ(0, status);
            exchange_samples(s);
        });
}

API_TEST(HostPromises, ForkedChildDoesNotHideItsParentsDeath, processes)
{
    run(
        with_handlers(),
        [](Side &s) {
            s.exchange(8);
            s.hear();
            s.kill();
            s.wait([&] { return s.peers[0].failure.calls > 0; });
        },
        [](Side &s) {
            s.exchange(8);
            if (fork() == 0) {
                s.tell("forked");
                for (std::string bytes; os::read_some(s.peers[0].child.channel, bytes);) {
                    os::sleep(0.01);
                }
                _exit(0);
            }
            s.settle(patience());
        });
}

API_TEST(HostPromises, StoppedPeerIsNotDead, processes)
{
    Options options = with_handlers();
    options.settings = {"KEEPALIVE_INTERVAL=100ms"};
    run(
        options,
        [](Side &s) {
            Data data(large_size(), 5);
            ucp_ep_h doomed = s.connect(s.peers[0].address);
            s.exchange(8);
            require(os::stop(s.peers[0].child));
            Op &abandoned = s.post_sync(data, 6, doomed);
            s.post_send(data, 5);
            s.settle(1);
            s.close(doomed, UCP_EP_CLOSE_FLAG_FORCE);
            EXPECT_EQ(UCS_ERR_CANCELED, s.wait(abandoned));
            require(os::resume(s.peers[0].child));
            s.wait_all();
            s.exchange(8);
            EXPECT_EQ(0U, s.peers[0].failure.calls);
        },
        [](Side &s) {
            s.exchange(8);
            s.recv(large_size(), 5);
            s.exchange(8);
        });
}

API_TEST(HostPromises, OutOfDescriptorsNamesTheLimitAndSparesOtherEndpoints, processes)
{
    Options options = with_handlers();
    options.sleepy = true; /* Otherwise shared memory needs no descriptor to connect. */
    run(
        options,
        [](Side &s) {
            ucp_worker_h second = nullptr;
            require_ok(make_worker(s.options, s.context, &second));
            s.exchange(8);
            s.tell(address_of(second));
            s.exchange(300007);
            s.barrier();
            ucp_worker_destroy(second);
        },
        [](Side &s) {
            s.exchange(8);
            s.let_service_start(); /* Or it would say so too, when it could not. */
            rlimit limit = {};
            getrlimit(RLIMIT_NOFILE, &limit);
            const rlimit none = {3, limit.rlim_max};
            std::string address = s.hear();
            require(setrlimit(RLIMIT_NOFILE, &none) == 0);
            Failure failure;
            ucp_ep_h ep = s.connect(address, &failure);
            EXPECT_NE(UCS_OK, s.wait(s.post_sync(Data(8, 1), 1, ep)));
            s.close(ep, UCP_EP_CLOSE_FLAG_FORCE);
            s.exchange(300007);
            require(setrlimit(RLIMIT_NOFILE, &limit) == 0);
            expect_one_line({"ulimit -n"});
            s.barrier();
        });
}

API_TEST(HostPromises, WrongTokenCannotAttachToSharedMemory, processes)
{
    Options options = with_handlers();
    options.settings = {"TLS=posix"};
    options.allow_log = true;
    run(
        options,
        [](Side &s) {
            /* The address ends with that of the shared-memory transport, and that with its token.
             */
            std::string forged = s.peers[0].address;
            require(resealed(forged) == forged);
            forged.back() ^= 1;
            Failure failure;
            ucp_ep_h ep = s.connect(resealed(forged), &failure);
            s.barrier();
            EXPECT_NE(UCS_OK, s.wait(s.post_sync(Data(8, 5), 5, ep)));
            s.close(ep, UCP_EP_CLOSE_FLAG_FORCE);
            s.barrier();
            s.barrier();
            s.exchange(8);
        },
        [](Side &s) {
            s.let_service_start();
            const size_t mappings = shared_mappings();
            ucp_tag_recv_info_t info = {};
            s.barrier();
            s.barrier();
            EXPECT_EQ(nullptr, ucp_tag_probe_nb(s.worker, 0, 0, 0, &info));
            EXPECT_EQ(mappings, shared_mappings());
            expect_one_line({"token"});
            s.barrier();
            s.exchange(8);
        });
}

API_TEST(Wakeup, CallersEpollSetGetsTheEvents, apart)
{
    int set = epoll_create1(EPOLL_CLOEXEC);
    for (unsigned edge : {0U, unsigned(UCP_WAKEUP_EDGE)}) {
        Options options;
        options.sleepy = false;
        options.features |= UCP_FEATURE_WAKEUP;
        run(
            options,
            [&](Side &s) {
                options.adjust_worker = [&](ucp_worker_params_t &params) {
                    params.field_mask |= UCP_WORKER_PARAM_FIELD_EVENT_FD |
                                         UCP_WORKER_PARAM_FIELD_USER_DATA |
                                         UCP_WORKER_PARAM_FIELD_EVENTS;
                    params.event_fd = set;
                    params.user_data = &s;
                    params.events = UCP_WAKEUP_RX | UCP_WAKEUP_TX | edge;
                };
                ucp_worker_destroy(std::exchange(s.worker, nullptr));
                require_ok(make_worker(options, s.context, &s.worker));
                s.tell(address_of(s.worker));
                for (int round = 0; round < 5; ++round) {
                    Data data(8);
                    Op &op = s.post_recv(data, 1);
                    s.tell("send");
                    while (!op.done()) {
                        if (ucp_worker_progress(s.worker) == 0 && !op.done() &&
                            ucp_worker_arm(s.worker) == UCS_OK) {
                            epoll_event event = {};
                            s.idle([&] { return epoll_wait(set, &event, 1, 0) == 1; });
                            EXPECT_EQ(&s, event.data.ptr);
                        }
                    }
                    data.expect(op, 8, 1);
                }
            },
            [](Side &s) {
                s.peers[0].address = s.hear();
                for (int round = 0; round < 5; ++round) {
                    s.hear();
                    s.settle(0.002);
                    s.send(8, 1);
                }
            });
    }
    close(set);
}

/* All but the two ends of each buffer are the same few pages, mapped over and over. */
API_TEST(TagHuge, Contiguous, one_worker | processes)
{
    skip_if_scaled();
    constexpr size_t segment = 2 * MiB;
    constexpr size_t last = 2049 * segment;
    constexpr size_t length = last + segment - 5;
    Body body = [](Side &s) {
        const int access = PROT_READ | PROT_WRITE;
        int fd = memfd_create("repeated", MFD_CLOEXEC);
        auto *base = static_cast<char *>(
            mmap(nullptr, length, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
        require(fd >= 0 && ftruncate(fd, segment) == 0 && base != MAP_FAILED);
        for (size_t at = segment; at < last; at += segment) {
            require(mmap(base + at, segment, access, MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd,
                         0) != MAP_FAILED);
        }
        const ucp_request_param_t param = {};
        const size_t parts[] = {0, segment, last};
        if (s.rank == 0) {
            for (size_t at : parts) {
                fill_pattern(base + at, std::min(length - at, size_t(segment)), at);
            }
            require_ok(s.wait(ucp_tag_send_nbx(s.ep(), base, length, 1, &param)));
        } else {
            require_ok(s.wait(ucp_tag_recv_nbx(s.worker, base, length, 1, full_mask, &param)));
        }
        for (size_t at : parts) {
            EXPECT_TRUE(is_pattern(base + at, std::min(length - at, size_t(segment)), at)) << at;
        }
        munmap(base, length);
        close(fd);
    };
    run({}, body, body);
}
