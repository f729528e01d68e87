/* Connections: making them, closing them, their faults, and what they cost and where. */
#include "fixture.h"
#include "mock.h"

#include <ucs/sys/clock.h>
#include <ucs/sys/socket.h>
#include <uct/rdma/port.h>

#include <fcntl.h>
#include <numaif.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void crossed_connects_make_one(void)
{
    for (unsigned i = 0; i < 40; i++) {
        side_t *a = side_open("0", "RC_SRQ=n"), *b = side_open("1", "RC_SRQ=n");
        end_t *ab, *ba;

        pair(a, b, &ab, &ba);
        CHECK(a->end_count == 1 && b->end_count == 1);
        side_close(a);
        side_close(b);
    }
}

static end_t *dial_port(side_t *from, side_t *to)
{
    char address[UCT_PORT_ADDRESS_MAX];
    uct_conn_t *conn;

    tl->port_address(to->port, address);
    CHECK_OK(tl->connect(from->port, address, to->port->address_length, &conn));
    return adopt(conn);
}

/* The owner asks for the connection before the doomed request is accepted, and then after. */
static void an_abandoned_request_does_not_fail_the_owner(void)
{
    for (unsigned is_late = 0; is_late < 2; is_late++) {
        side_t *sides[] = {side_open("0", ""), side_open("1", "")};
        bool is_lower = sides[0]->port->id < sides[1]->port->id;
        side_t *low = sides[!is_lower], *high = sides[is_lower];
        end_t *abandoned = dial_port(low, high);

        if (is_late) {
            tl->progress(high->port);
        }
        end_t *end = dial_port(high, low);
        tl->progress(high->port);
        end_close(abandoned);
        send_more(end, 3, 8);
        await_all(end, &low->ends[1]);
        side_close(low);
        side_close(high);
    }
}

static void a_port_reaches_itself(void)
{
    side_t *side = side_open("01", "");
    end_t *end, *same;

    CHECK_OK(try_pair(side, side, &end, &same));
    CHECK(end == same);
    send_more(end, 300, 100);
    while (side->ends[0].received + side->ends[1].received < 300) {
        progress();
    }
}

static void bad_addresses_are_refused(void)
{
    side_t *a = side_open("0", ""), *b = side_open("1", "");
    size_t length = b->port->address_length;
    uct_rdma_port_address_t address;
    char blob[UCT_CONN_ADDRESS_MAX];
    uct_conn_t *conn, *back;

    tl->port_address(b->port, &address);
    CHECK(!tl->reaches(a->port, &address, length - 1, true));
    address.count = UCT_RDMA_NICS_MAX + 1;
    CHECK(!tl->reaches(a->port, &address, sizeof(address), true));
    address.count = 1;
    address.token++;
    CHECK_OK(tl->connect(a->port, &address, length, &conn));
    end_t *end = adopt(conn);
    if (tl->conn_join == NULL) {
        await_failure(end);
        CHECK(end->status == UCS_ERR_UNREACHABLE && b->end_count == 0);
        return;
    }
    tl->port_address(a->port, &address);
    CHECK_OK(tl->connect(b->port, &address, length, &back));
    length = tl->conn_address(conn, blob);
    CHECK(tl->conn_join(adopt(back)->conn, blob, length) == UCS_ERR_INVALID_PARAM);
}

static void bad_settings_are_named(void)
{
    side_t *side;
    end_t *ab, *ba;

    CHECK(side_try("0", "RC_CREDITS=0", &side) == UCS_ERR_INVALID_PARAM);
    take_line("UCX_RC_CREDITS=0");
    CHECK(try_pair(side_open("0", "RC_SEG_SIZE=16k"), side_open("1", ""), &ab, &ba) ==
          UCS_ERR_UNREACHABLE);
    take_line("UCX_RC_SEG_SIZE");
    CHECK(try_pair(side_open("0", "RC_CQ_LEN=64 RC_SRQ=n RC_CREDITS=60"), side_open("1", ""), &ab,
                   &ba) == UCS_ERR_UNREACHABLE);
    take_line("UCX_RC_CQ_LEN");
}

static void listen_and_dial(void)
{
    side_t *client = side_open("0", "RC_SRQ=n"), *server = side_open("01", "");
    ucs_sockaddr_t at = {.v4 = {.sin_family = AF_INET}};
    ucs_sock_addr_t address = {&at.any, sizeof(at.v4)};
    struct sockaddr_storage names[4];
    uct_acceptor_t *acceptor, *second;
    uct_conn_t *conn;

    inet_pton(AF_INET, on_mock ? "127.0.0.1" : "198.51.100.1", &at.v4.sin_addr);
    CHECK_OK(tl->listen(server->port, &address, &acceptor));
    address.addr = (struct sockaddr *)&acceptor->address;
    CHECK(tl->listen(server->port, &address, &second) == UCS_ERR_BUSY);
    take_line("in use");
    CHECK_OK(tl->dial(client->port, &address, NULL, &conn));

    end_t *out = adopt(conn), *in = &server->ends[0];
    send_more(out, 100, 2000);
    await_all(out, in);
    CHECK(in->acceptor == acceptor);
    CHECK_OK(tl->conn_sockaddrs(out->conn, &names[0], &names[1]));
    CHECK_OK(tl->conn_sockaddrs(in->conn, &names[2], &names[3]));
    CHECK(memcmp(&names[0], &names[3], sizeof(at.v4)) == 0);
    CHECK(memcmp(&names[1], &names[2], sizeof(at.v4)) == 0);

    memcpy(&at, &acceptor->address, sizeof(at.v4));
    address.addr = &at.any;
    tl->acceptor_close(acceptor);
    window_t local = window_open(client, 100 * KIB, 1), remote = window_open(server, 100 * KIB, 2);
    uct_iov_t iov = piece_of(&local, 0, local.length);
    CHECK_OK(transfer(out, false, &iov, 1, remote.bytes, remote.key));
    CHECK(is_filled(local.bytes, local.length, 2));
    window_close(&local);
    window_close(&remote);

    send_more(in, 20, 2000);
    end_close(in);
    await_failure(out);
    CHECK(out->status == UCS_ERR_CONNECTION_RESET && out->received == 20);

    CHECK_OK(tl->dial(client->port, &address, NULL, &conn));
    await_failure(adopt(conn));
    CHECK(adopt(conn)->status == UCS_ERR_NOT_CONNECTED);
    if (!on_mock) {
        at.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        CHECK(tl->dial(client->port, &address, NULL, &conn) == UCS_ERR_NO_DEVICE);
        CHECK(tl->listen(server->port, &address, &second) == UCS_ERR_NO_DEVICE);
    }
}

static void what_was_sent_outlives_the_sender(void)
{
    side_t *a = side_open("0", ""), *b = side_open("1", "");
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    send_more(ab, 50, 8000);
    unsigned sent = ab->sent;
    side_close(a);
    await_failure(ba);
    CHECK(sent > 20 && ba->received == sent && ba->status == UCS_ERR_CONNECTION_RESET);
}

static void closing_does_not_wait_for_ever(void)
{
    side_t *a = side_open("0", "RC_LINGER=100ms");
    end_t *ab, *ba;

    pair(a, side_open("1", "IB_RX_QUEUE_LEN=4 RC_CREDITS=20"), &ab, &ba);
    send_more(ab, 10, 8);
    side_close(a);
    take_line("UCX_RC_LINGER");
}

static void closed_connections_are_freed(void)
{
    side_t *a = side_open("0", ""), *b = side_open("1", "RC_SRQ=n");
    end_t *ab, *ba;

    for (unsigned i = 0; i < 20; i++) {
        pair(a, b, &ab, &ba);
        end_close(i % 2 == 0 ? ab : ba);
        await_failure(i % 2 == 0 ? ba : ab);
        end_close(i % 2 == 0 ? ba : ab);
    }
    while (!ucs_list_is_empty(&((uct_rdma_port_t *)a->port)->all) ||
           !ucs_list_is_empty(&((uct_rdma_port_t *)b->port)->all)) {
        progress_for(0.01);
    }
}

static void a_removed_adapter_ends_everything(void)
{
    side_t *b = side_open("1", ""), *a = side_open("0", "");
    window_t local = window_open(a, 100, 1), remote = window_open(b, 100, 2);
    uct_iov_t iov = piece_of(&local, 0, 100);
    end_t *ab, *ba;

    pair(a, b, &ab, &ba);
    mock.is_paused = true;
    atomic_store(&mock.last_nic->dead, true);
    CHECK(transfer(ab, true, &iov, 1, remote.bytes, remote.key) == UCS_ERR_NO_DEVICE);
    CHECK(ab->status == UCS_ERR_NO_DEVICE);
    mock.is_paused = false;
    await_failure(ba);
    window_close(&local);
    window_close(&remote);
}

/* Whichever call of the back end fails, there is a status, and nothing is left open. */
static void every_call_can_fail(void)
{
    const char *settings[] = {"RC_SRQ=n RC_CREDITS=2 RC_TX_BUFFERS=4", "IB_RX_QUEUE_LEN=8"};
    unsigned call = 0;

    while (mock.failing_call == 0) {
        side_t *a, *b;
        end_t *ab, *ba;

        mock.failing_call = ++call;
        ucs_status_t a_status = side_try("01", settings[0], &a);
        if (side_try("01", settings[1], &b) == UCS_OK && a_status == UCS_OK &&
            try_pair(a, b, &ab, &ba) == UCS_OK) {
            send_more(ab, 6, 100);
            send_more(ba, 6, 100);
            while (ab->failures + ba->failures == 0 && ab->received + ba->received < 12) {
                progress();
            }
        }
        side_close(a);
        side_close(b);
        CHECK(mock.objects == 0);
        logged[0] = '\0';
    }
    CHECK(call > 30);
}

static void a_peer_costs_little(void)
{
    CHECK(sizeof(uct_rdma_conn_t) + 2 * sizeof(uct_rdma_lane_t) <= KIB);

    side_t *hub = side_open("0", ""), *peers[] = {side_open("1", ""), side_open("1", "")};
    end_t *out, *in;

    CHECK(mock.locked == 0);
    pair(hub, peers[0], &out, &in);
    pair(peers[1], peers[0], &out, &in);
    size_t locked = mock.locked;
    pair(hub, peers[1], &out, &in);
    CHECK(mock.locked == locked);
}

static void await_failure_in_time(const end_t *end)
{
    uint64_t start = ucs_clock_ns();

    await_failure(end);
    printf("     found in %.1f s\n", (double)(ucs_clock_ns() - start) / UCS_NS_PER_SEC);
}

static void a_stopped_peer_lives_and_a_killed_one_is_found(void)
{
    int fds[2];

    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0);
    pid_t child = fork();
    side_t *side = side_open(child == 0 ? "1" : "0", "");
    end_t *end = meet(side, fds[child == 0]), *out, *in;
    if (child == 0) {
        raise(SIGSTOP);
        _exit(1);
    }
    pair(side, side_open("1", ""), &out, &in);
    send_more(end, 1, 8);
    progress_for(4.5);
    CHECK(end->failures == 0);

    CHECK(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
    await_failure_in_time(end);
    CHECK(end->status == UCS_ERR_CONNECTION_RESET);
    send_more(out, 100, 100);
    await_all(out, in);
}

static void a_forked_child_does_not_hide_a_clients_death(void)
{
    ucs_sockaddr_t at = {.v4 = {.sin_family = AF_INET}};
    ucs_sock_addr_t address = {&at.any, sizeof(at.v4)};
    uct_acceptor_t *acceptor;
    uct_conn_t *conn;
    int fds[2];
    char byte;

    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0);
    pid_t client = fork();
    side_t *side = side_open(client == 0 ? "1" : "0", "");
    close(fds[client != 0 ? 1 : 0]);
    if (client == 0) {
        CHECK(recv(fds[1], &at, sizeof(at), MSG_WAITALL) == sizeof(at));
        CHECK_OK(tl->dial(side->port, &address, NULL, &conn));
        end_t *end = adopt(conn);
        while (end->received == 0 && progress()) {
        }
        if (fork() == 0) {
            _exit(read(fds[1], &byte, 1));
        }
        raise(SIGKILL);
    }

    inet_pton(AF_INET, "198.51.100.1", &at.v4.sin_addr);
    CHECK_OK(tl->listen(side->port, &address, &acceptor));
    CHECK(write(fds[0], &acceptor->address, sizeof(at)) == sizeof(at));
    while (side->end_count == 0 && progress()) {
    }
    send_more(&side->ends[0], 1, 8);
    await_failure(&side->ends[0]);
    CHECK(side->ends[0].status == UCS_ERR_CONNECTION_RESET);
    CHECK(recv(fds[0], &byte, 1, MSG_DONTWAIT) < 0); /* The child still has its end. */
    CHECK(waitpid(client, NULL, 0) == client);
    tl->acceptor_close(acceptor);
}

/* A wildcard listener makes librdmacm open the server's device only when the request comes. */
static void standard_descriptors_stay_free(void)
{
    ucs_sockaddr_t at = {.v4 = {.sin_family = AF_INET}};
    ucs_sock_addr_t address = {&at.any, sizeof(at.v4)};
    int output = dup(STDOUT_FILENO);
    uct_acceptor_t *acceptor;
    uct_conn_t *conn;

    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    side_t *client = side_open("0", ""), *server = side_open("1", "");
    CHECK_OK(tl->listen(server->port, &address, &acceptor));
    memcpy(&at, &acceptor->address, sizeof(at.v4));
    inet_pton(AF_INET, on_mock ? "127.0.0.1" : "198.51.100.2", &at.v4.sin_addr);
    CHECK_OK(tl->dial(client->port, &address, NULL, &conn));
    end_t *end = adopt(conn);
    send_more(end, 10, 100);
    await_all(end, &server->ends[0]);

    unsigned taken = 0;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        taken += fcntl(fd, F_GETFD) >= 0;
    }
    dup2(output, STDOUT_FILENO);
    CHECK(taken == 0);
    send_more(end, 10, 100);
    await_all(end, &server->ends[0]);
    tl->acceptor_close(acceptor);
}

static void reopen_port(const side_t *side)
{
    uct_port_params_t params = {.upcalls = side->port->upcalls};
    uct_port_t *port;

    CHECK_OK(tl->port_open(side->md, &params, &port));
    tl->port_close(port);
}

static atomic_bool is_forking = true;

/* This call holds the lock on the list of ports for most of its time. */
static void *lock_while_forking(void *arg UCS_V_UNUSED)
{
    while (is_forking) {
        uct_rdma_wait_at_exit();
    }
    return NULL;
}

static void a_child_of_a_busy_process_can_open_a_port(void)
{
    side_t *side = side_open("0", "");
    pthread_t thread;
    int status;

    CHECK(pthread_create(&thread, NULL, lock_while_forking, NULL) == 0);
    for (unsigned i = 0; i < 200; i++) {
        pid_t child = fork();

        if (child == 0) {
            alarm(60);
            reopen_port(side);
            _exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    is_forking = false;
    CHECK(pthread_join(thread, NULL) == 0);
}

static void a_downed_link_fails_only_its_peers(void)
{
    side_t *a = side_open("0", ""), *b = side_open("1", "");
    end_t *ab, *ba, *out, *in;

    pair(a, b, &ab, &ba);
    pair(a, side_open("0", ""), &out, &in);
    /* Taking veth1 down would take veth0's carrier too. */
    CHECK(system("tc qdisc add dev veth1 root netem loss 100%") == 0);
    send_more(ab, 1000, 100);
    await_failure_in_time(ab);
    await_failure(ba);
    send_more(out, 100, 100);
    await_all(out, in);
    CHECK(system("tc qdisc del dev veth1 root") == 0);

    end_close(ab);
    end_close(ba);
    pair(a, b, &ab, &ba);
    CHECK(system("ip link set veth1 down") == 0);
    await_failure_in_time(ba);
    await_failure(ab);
    CHECK(system("ip link set veth1 up") == 0);
    CHECK(strstr(logged, "the link of rxe1:1 went down") != NULL);
    progress_for(1.5);
    logged[0] = '\0';
}

/* The script gives rxe0 and rxe1 the nodes 0 and 1, which are those of the guest's CPUs. */
static void the_near_device_is_preferred(void)
{
    for (unsigned node = 0; node < 2; node++) {
        cpu_set_t cpus;
        end_t *ab, *ba;

        CPU_ZERO(&cpus);
        CPU_SET(node, &cpus);
        CHECK(sched_setaffinity(0, sizeof(cpus), &cpus) == 0);
        side_t *sides[] = {side_open("01", ""), side_open(node == 0 ? "1" : "0", "")};
        pair(sides[0], sides[1], &ab, &ba);
        CHECK(strcmp(ab->conn->device, node == 0 ? "rxe0:1" : "rxe1:1") == 0);

        /* The second side has only the far device, and its buffers go with that. */
        for (unsigned i = 0; i < 2; i++) {
            char *buffers = ((uct_rdma_port_t *)sides[i]->port)->rails[0]->block.memory;
            int found = -1;

            CHECK(get_mempolicy(&found, NULL, 0, buffers + MIB, MPOL_F_NODE | MPOL_F_ADDR) == 0);
            CHECK(found == (int)(node ^ i));
            side_close(sides[i]);
        }
    }
}

const test_case_t connection_cases[] = {
    {"crossed_connects_make_one", crossed_connects_make_one, DIALLING},
    {"an_abandoned_request_does_not_fail_the_owner", an_abandoned_request_does_not_fail_the_owner,
     DIALLING},
    {"a_port_reaches_itself", a_port_reaches_itself, ANY},
    {"bad_addresses_are_refused", bad_addresses_are_refused, ANY},
    {"bad_settings_are_named", bad_settings_are_named, JOINING},
    {"listen_and_dial", listen_and_dial, ANY},
    {"what_was_sent_outlives_the_sender", what_was_sent_outlives_the_sender, ANY},
    {"closing_does_not_wait_for_ever", closing_does_not_wait_for_ever, JOINING | VERBS},
    {"closed_connections_are_freed", closed_connections_are_freed, ANY},
    {"a_removed_adapter_ends_everything", a_removed_adapter_ends_everything, JOINING},
    {"every_call_can_fail", every_call_can_fail, MOCK},
    {"a_peer_costs_little", a_peer_costs_little, JOINING},
    {"a_stopped_peer_lives_and_a_killed_one_is_found",
     a_stopped_peer_lives_and_a_killed_one_is_found, VERBS},
    {"a_forked_child_does_not_hide_a_clients_death", a_forked_child_does_not_hide_a_clients_death,
     VERBS},
    {"standard_descriptors_stay_free", standard_descriptors_stay_free, ANY},
    {"a_child_of_a_busy_process_can_open_a_port", a_child_of_a_busy_process_can_open_a_port,
     JOINING},
    {"the_near_device_is_preferred", the_near_device_is_preferred, VERBS},
    {"a_downed_link_fails_only_its_peers", a_downed_link_fails_only_its_peers, VERBS},
    {0}};
