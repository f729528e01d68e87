/*
 * Failover. A peer that is to outlive its connections sends by a session: a lane whose connection
 * is made here, and never breaks. The session keeps each message until the peer has acknowledged
 * it, and passes it to a real lane, its path. On a new path it starts again from the oldest that it
 * has kept, and the receiver drops what it has had. So no protocol knows of failover, and since a
 * session has no put or get, every access is a message that takes effect once.
 *
 *   session_start.c   giving a peer one
 *   session.c         sending, keeping and resending; flushes
 *   session_recv.c    receiving, and the session's own messages
 *   session_linger.c  delivering what is kept as the worker is destroyed, or the process exits
 *   failover.c        choosing its path
 *
 * A position counts what has been sent: the bytes of bulk data, and for each other message its
 * length and UCP_SESSION_OVERHEAD.
 */
#ifndef UCP_SESSION_H
#define UCP_SESSION_H

#include <ucp/wireup/wireup.h>

enum {
    UCP_SESSION_OVERHEAD = 256,
    UCP_SESSION_WINDOW = 8 * 1024 * 1024, /* The most that is kept, and one message more. */
    UCP_SESSION_ACK_AFTER = 256 * 1024
};

typedef struct ucp_session ucp_session_t;

/* What a session knows of a real lane. */
typedef struct ucp_path {
    ucp_lane_t *lane;
    ucp_session_t *session; /* NULL once the lane has ended. */
    uint32_t generation;    /* Of the last move to it by either end, or zero. The highest wins. */
    enum {
        UCP_PATH_PLAIN,   /* What arrives is no session's. */
        UCP_PATH_STARTED, /* It is this one's. */
        UCP_PATH_STALE    /* It is for one that has ended. */
    } rx;
    uint64_t rx_position;
    bool is_trial;    /* This end opened it, in case it is needed. */
    bool is_plain;    /* Messages that nobody kept may be on it. */
    bool is_sentinel; /* It is there to show a death, unless it has a generation after all. */
    bool pinged, answered;
    bool answered_first; /* The session's path has still not, a tick later. */
    ucp_time_t age;

    /* Each of these waiters is in use while its flag is set, for all that is before a position. */
    uct_waiter_t sent, probe;
    bool awaits_sent, awaits_probe;
    uint64_t sent_position, probe_position;
    uint64_t last_ticket; /* Of the last send that the connection did not finish at once. */
} ucp_path_t;

/* A message that is kept. */
typedef struct ucp_frame {
    struct ucp_frame *next;
    uint64_t start;
    const void *held; /* The user's buffer, until that is copied to `data`. */
    uint32_t length, room;
    uint8_t id;
    char data[] UCS_V_ALIGNED(8);
} ucp_frame_t;

struct ucp_session {
    uct_conn_t conn; /* Its `posted` is the position of the next message. */
    ucp_lane_t *lane;
    ucp_path_t *path; /* NULL while it has none. */
    uint64_t id, remote_id;

    struct {
        ucp_frame_t *first, *last;
        ucp_frame_t *unpassed;   /* The first that the path has yet to take, or NULL. */
        ucp_frame_t *first_held; /* Or NULL. */
        ucp_frame_t *reserved;
        void *buffer;         /* The path's, for that one. */
        uint64_t passed;      /* The path has taken so much, */
        uint64_t sent;        /* and has sent so much, */
        uint64_t arrived;     /* and so much is at the peer's host. */
        uint64_t acked;       /* The peer has received so much, by whichever path. */
        uint64_t message_end; /* Of the last one that was no notice. */
        uct_waiter_t *first_flush, *last_flush;
        bool owes_writable;
        bool is_stranded; /* Since a move, messages wait for calls that an exit does not make. */
    } tx;

    struct {
        uint64_t position, acked;
        ucp_path_t *path; /* That brought the last message, or NULL. */
        bool is_started;  /* The peer has said START, and so sends nothing more outside it. */
    } rx;

    /* The rest is failover.c's. */
    uint32_t generation;
    bool is_pinned;      /* Messages that nobody kept may be on their way, so it must not move. */
    bool is_confirmed;   /* The path has led to the peer's host, */
    bool was_confirmed;  /* or any path has. */
    bool has_redialled;  /* It has had a path, so connections are made afresh. */
    bool is_broken;      /* The last path that worked has broken or stalled. */
    bool was_heard;      /* Since the last try of `home`. */
    bool may_search;     /* Not again until the next tick. */
    bool wants_sentinel; /* A new one, if this end is a client. */
    bool is_peer_gone;   /* Its sentinel has said so, but its path may have more to read. */
    uint8_t searches;    /* Since a path was confirmed. */
    uint64_t last_arrived;
    ucp_time_t stalled_for, broken_for, blocked_for, away_for, started_at;
    ucp_port_t *home; /* The best path that has worked. */
    const char *home_device;
    struct sockaddr_storage remote;     /* Where a socket last led to the peer. */
    char name[2 * UCT_DEVICE_NAME_MAX]; /* Of the last path that worked. */
    ucp_work_t work;
};

/* A worker's part, from its first session. */
typedef struct ucp_failover {
    uct_port_t uct;
    uct_upcalls_t plain; /* The worker's own, which session_recv.c stands in front of. */
    ucp_time_t ticked_at;
    bool is_active;       /* Some session may have work for the next tick. */
    ucs_list_link_t link; /* In the list for an exit. */
} ucp_failover_t;

static inline ucp_time_t ucp_time_of(double seconds)
{
    return (ucp_time_t)ucs_min(seconds * UCP_TIME_PER_SEC, (double)UINT32_MAX);
}

static inline bool ucp_port_is_network(const ucp_port_t *port)
{
    return (port->uct->caps.flags & UCT_TL_NETWORK) && port->uct->tl->conn.reserve != NULL;
}

static inline bool ucp_path_is_sentinel(const ucp_path_t *path)
{
    return path != NULL && path->is_sentinel && path->generation == 0;
}

static inline ucp_path_t *ucp_path_of(const uct_conn_t *conn)
{
    return ucp_wired_of(conn->owner)->path;
}

static inline uint64_t ucp_session_span(unsigned id, size_t length)
{
    return length + (id != UCP_ID_BULK ? UCP_SESSION_OVERHEAD : 0);
}

static inline void ucp_session_defer(ucp_session_t *session)
{
    ucp_work_defer(session->lane->worker, &session->work);
}

/* Has a worker that sleeps woken for its ticks. */
static inline void ucp_session_activate(ucp_session_t *session)
{
    ucp_failover_t *failover = ucs_container_of(session->conn.port, ucp_failover_t, uct);

    if (ucs_unlikely(!failover->is_active)) {
        failover->is_active = true;
        ucp_worker_wake(session->lane->worker);
    }
}

/* session.c */

extern const uct_tl_t ucp_session_tl;

/* Sends what is kept by another path, or by none. */
void ucp_session_set_path(ucp_session_t *session, ucp_path_t *path);
/* Asks the path's transport whether the peer's host has what was passed to it. */
void ucp_session_probe(ucp_session_t *session, bool with_ping);
/* For one that has ended: tells the peer, and lets go of the path. May be repeated. */
void ucp_session_leave(ucp_session_t *session);
/* Resends, frees what is acknowledged, and ends the sends and flushes that are done. */
void ucp_session_serve(ucp_session_t *session);

/* session_recv.c */

/* Has sessions take the messages of their lanes from here on. */
void ucp_session_intercept(ucp_failover_t *failover, uct_upcalls_t *upcalls);
void ucp_session_say(ucp_path_t *path, ucp_session_kind_t kind);
/* Tells the peer that the session has ended, if the path has room. */
void ucp_session_say_end(ucp_session_t *session);

/* session_linger.c */

/* Has an exit deliver what the worker's sessions keep. */
void ucp_failover_list(ucp_worker_t *worker);
/* Updates `is_stranded`, of which an exit warns. */
void ucp_session_note_stranded(ucp_session_t *session);

/* failover.c */

/* A real lane's path, made if need be. Without memory the lane ends, and this returns NULL. */
ucp_path_t *ucp_failover_path(ucp_session_t *session, ucp_lane_t *lane);
/* Has it send by a path from here on. */
void ucp_failover_move(ucp_session_t *session, ucp_path_t *path);
/* A session's `work`. */
unsigned ucp_failover_run(ucp_work_t *work);
/* Notes that the session's path leads to the peer's host. */
void ucp_failover_confirm(ucp_session_t *session);

#endif
