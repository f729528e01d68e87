/* A peer's lane is replaced over and over, by either end, while traffic goes both ways. */
#include "traffic.h"

enum {
    ROUNDS = 150
};

static unsigned replaced, in_mid_message;

/* Moves a side to the other of shm and tcp, unless a move is under way. */
static void replace(unsigned side)
{
    ucp_conn_worker_t *conn = workers[side]->conn;
    ucp_peer_t *peer = eps[side]->peer;

    if (!ucp_peer_is_ready(peer) || conn->lane_count != 1 ||
        workers[!side]->conn->lane_count != 1) {
        return;
    }
    for (ucp_port_t *port = conn->ports; port < conn->ports + conn->port_count; port++) {
        if (port != peer->lane->port && port->uct->tl->conn.reserve != NULL &&
            !(port->uct->caps.flags & UCT_TL_LOOPBACK)) {
            in_mid_message += peer->tx.left != 0 || peer->rx.left != 0;
            CHECK(ucp_wireup_replace_lane(peer, port) == UCS_OK);
            replaced++;
            return;
        }
    }
}

static void sometimes_replace(void)
{
    if (below(BATCH) == 0) {
        replace(below(2));
    }
}

static void run(const char *name, const char *value)
{
    setenv(name, value, 1);
    ucp_context_h context = open_context();
    unsetenv(name);
    connect_pair(context, must_not_fail);
    open_window(context, 0);
    open_window(context, 1);
    replaced = in_mid_message = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        exchange(sometimes_replace);
    }
    printf("%s=%s: %u lanes replaced, %u in the middle of a message\n", name, value, replaced,
           in_mid_message);
    CHECK(in_mid_message != 0);
    close_pair(context);
    ucp_cleanup(context);
}

int main(void)
{
    static const char *const settings[][2] = {
        {"UCX_RNDV_THRESH", "auto"}, {"UCX_RNDV_THRESH", "inf"}, {"UCX_RNDV_SCHEME", "am"}};
    unsigned passed = 0;

    alarm(300);
    seed_traffic();
    setenv("UCX_TLS", "sm,tcp", 1);
    setenv("UCX_NET_DEVICES", "lo", 1);
    for (; passed < ucs_static_array_size(settings); passed++) {
        run(settings[passed][0], settings[passed][1]);
    }
    printf("%u passed, 0 failed, 0 skipped\n", passed);
    return 0;
}
