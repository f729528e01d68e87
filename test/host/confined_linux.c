/* Jobs in containers that share only /dev/shm, and jobs with a rank that cannot share memory. */
#include "ranks_linux.h"

#include <ucs/sys/channel.h>

#include <arpa/inet.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <sys/mount.h>

enum {
    CONTAINERS = 3,
    LONG = 1 << 20,
    BURST = 2000 /* More than the queue or the first credit holds. */
};

static size_t count_sockets(void)
{
    glob_t found = {0};

    glob("/dev/shm/weft-*", 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* Gives the case a /dev/shm of its own, with no room in it for a byte. */
static void mount_full_dev_shm(const char *options)
{
    SKIP_UNLESS(unshare(CLONE_NEWNS) == 0 &&
                mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
    SKIP_UNLESS(mount("tmpfs", "/dev/shm", "tmpfs", 0, options) == 0);
    int fd = open("/dev/shm/filler", O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
    while (write(fd, last_line, sizeof(last_line)) > 0) {
    }
    CHECK(errno == ENOSPC && close(fd) == 0);
}

static void exchange_in_container(int namespaces, size_t sockets)
{
    ucs_log_push_handler(count_line);
    SKIP_UNLESS(unshare(namespaces) == 0);
    open_worker("sm");
    exchange_with_all(1);
    exchange_with_all(LONG);
    CHECK(count_sockets() == sockets && lines == 0);
}

static void exchange_by_files(void)
{
    exchange_in_container(CLONE_NEWIPC | CLONE_NEWNET, CONTAINERS);
}

/* A forked child's exit takes nothing of its parent's. Only the first rank tidies up. */
static void exchange_and_exit(void)
{
    exchange_by_files();
    if (MAY_FORK_AMONG_THREADS) {
        pid_t child = spawn();
        if (child == 0) {
            exit(0);
        }
        CHECK(reap(child) == 0 && count_sockets() == CONTAINERS);
    }
    barrier();
    if (rank == 0) {
        ucp_worker_destroy(worker);
        _exit(0);
    }
    exit(0);
}

static void containers_that_share_dev_shm_share_memory_and_clear_their_files(void)
{
    mount_full_dev_shm("size=64k");
    run_ranks(CONTAINERS, exchange_by_files);
    CHECK(count_sockets() == CONTAINERS); /* As if they had been killed. */
    run_ranks(CONTAINERS, exchange_and_exit);
    CHECK(count_sockets() == 0);
}

static void exchange_without_files(void)
{
    exchange_in_container(CLONE_NEWIPC, 0);
}

static void containers_that_share_the_network_need_no_file(void)
{
    mount_full_dev_shm("size=64k,nr_inodes=2");
    run_ranks(2, exchange_without_files);
}

static void use_loopback(void)
{
    ucs_log_push_handler(count_line);
    CHECK(setenv("UCX_NET_DEVICES", "lo", 1) == 0);
}

/* The last rank is the one that lacks something. */
static void check_its_one_line(const char *advice)
{
    bool is_last = rank == ranks - 1;

    CHECK(lines == is_last);
    CHECK(!is_last || (strstr(last_line, "over TCP") != NULL && strstr(last_line, advice) != NULL));
}

static void exchange_without_memfd(void)
{
    use_loopback();
    if (rank == ranks - 1) {
        deny_memfd();
    }
    open_worker("sm,tcp");
    exchange_with_all(LONG);
    check_its_one_line("memfd_create");
}

static void a_rank_without_memfd_goes_on_over_tcp(void)
{
    run_ranks(3, exchange_without_memfd);
}

/* The first rank calls the last, which has no endpoint yet. Then that calls the second. */
static void exchange_without_address_space(void)
{
    static unsigned words[64];

    use_loopback();
    open_worker("sm,tcp");
    SKIP_UNLESS(count_mappings("/SYSV") != 0);
    if (rank == 2) {
        limit_address_space(TOO_LITTLE_FOR_A_SEGMENT);
    }
    barrier();
    for (unsigned i = 0; i < BURST && rank != 1; i++) {
        words[0] = i * (rank == 0);
        finish(rank == 0 ? ucp_tag_send_nbx(ep_to(2), words, sizeof(words), 0, &plain)
                         : ucp_tag_recv_nbx(worker, words, sizeof(words), 0, UINT64_MAX, &plain));
        CHECK(words[0] == i);
    }
    barrier();
    exchange_with_all(LONG);
    finish(ucp_worker_flush_nbx(worker, &plain));
    check_its_one_line("ulimit -v");
}

static void a_rank_that_cannot_map_its_peers_goes_on_over_tcp(void)
{
    run_ranks(3, exchange_without_address_space);
}

static void a_name_taken_in_the_callers_network_does_not_hide_a_file(void)
{
    ucs_fd_t file, other, caller, callee;

    mount_full_dev_shm("size=64k");
    SKIP_UNLESS(unshare(CLONE_NEWIPC | CLONE_NEWNET) == 0);
    CHECK((file = ucs_channel_file_listen(1)) >= 0 && ucs_channel_listen(1, &other) == UCS_OK);
    CHECK(ucs_channel_connect(1, 0, &caller) == UCS_OK);
    CHECK(ucs_channel_accept(file, &callee) == UCS_OK);
}

static void exchange_by_segments(void)
{
    SKIP_UNLESS(unshare(CLONE_NEWNET) == 0);
    open_worker("sm");
    SKIP_UNLESS(count_mappings("/SYSV") != 0);
    exchange_with_all(1);
}

static void watchful_ranks_that_share_only_ipc_share_memory(void)
{
    mount_full_dev_shm("size=64k,nr_inodes=2");
    watchful = true;
    run_ranks(2, exchange_by_segments);
}

static struct sockaddr_in *server;

static void on_client(ucp_conn_request_h request, UCS_V_UNUSED void *arg)
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST,
                              .conn_request = request};

    CHECK(ucp_ep_create(worker, &params, &eps[1]) == UCS_OK);
}

static void exchange_through_a_listener(void)
{
    ucs_sock_addr_t place = {(struct sockaddr *)server, sizeof(*server)};
    ucp_listener_params_t listening = {.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                     UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
                                       .sockaddr = place,
                                       .conn_handler.cb = on_client};
    ucp_ep_params_t calling = {.field_mask =
                                   UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR,
                               .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                               .sockaddr = place};
    ucp_listener_attr_t attr = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};
    ucp_listener_h listener;

    use_loopback();
    open_worker("sm,tcp");
    if (rank == 0) {
        CHECK(ucp_listener_create(worker, &listening, &listener) == UCS_OK);
        CHECK(ucp_listener_query(listener, &attr) == UCS_OK);
        memcpy(server, &attr.sockaddr, sizeof(*server));
    }
    barrier();
    CHECK(rank == 0 || ucp_ep_create(worker, &calling, &eps[0]) == UCS_OK);
    while (eps[!rank] == NULL) {
        turn();
    }
    exchange_with_all(1);
    CHECK(count_mappings("weft-ring") != 0 && count_mappings("/SYSV") <= 1);
}

static void a_client_and_its_server_attach_no_segment_but_their_own(void)
{
    server = shared_memory(sizeof(*server));
    *server =
        (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    run_ranks(2, exchange_through_a_listener);
}

static void a_file_among_those_of_a_running_job_is_cleared(void)
{
    const unsigned count = 41;
    ucs_fd_t abandoned = UCS_FD_NONE;

    mount_full_dev_shm("size=64k");
    SKIP_UNLESS(unshare(CLONE_NEWIPC) == 0);
    for (unsigned name = 0; name < count; name++) {
        ucs_fd_t fd = ucs_channel_file_listen(name);
        abandoned = name == count / 2 ? fd : abandoned;
    }
    CHECK(close(abandoned) == 0);
    for (unsigned name = count; name < 2 * count; name++) {
        ucs_fd_close(ucs_channel_file_listen(name));
        ucs_channel_file_remove(name);
    }
    CHECK(count_sockets() == count - 1);
}

int main(void)
{
    RUN(containers_that_share_dev_shm_share_memory_and_clear_their_files);
    RUN(containers_that_share_the_network_need_no_file);
    RUN(a_rank_without_memfd_goes_on_over_tcp);
    RUN(a_rank_that_cannot_map_its_peers_goes_on_over_tcp);
    RUN(a_name_taken_in_the_callers_network_does_not_hide_a_file);
    RUN(watchful_ranks_that_share_only_ipc_share_memory);
    RUN(a_client_and_its_server_attach_no_segment_but_their_own);
    RUN(a_file_among_those_of_a_running_job_is_cleared);
    return finish_cases();
}
