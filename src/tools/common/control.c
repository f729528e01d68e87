/* The control connection's sockets, encryption, greeting and frames. */
#include "control.h"
#include "os.h"

#include <ucs/sys/sock.h>
#include <ucs/sys/thread.h>
#include <uct/base/ssl.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    CONTROL_VERSION = 1,
    FRAME_MAX = 1 << 20,
    /* Addresses and keys go to calls that take no length, so short ones are padded to this. */
    PADDED_LENGTH = 4096,
    QUEUE_LENGTH = 8,
    ADDRESSES_MAX = 8,
    GREETING_TIMEOUT_MS = 10000,
    CONNECT_TRIES = 50,
    CONNECT_NAP_MS = 100
};

enum {
    FRAME_DATA,
    FRAME_FAILED, /* The text of a fatal error. */
    FRAME_GOODBYE
};

/* The wire formats. Integers are little-endian, and strings are padded with zeros. */
typedef struct greeting {
    char magic[4];
    uint32_t version;
    char tool[16];
    char release[24];
} greeting_t;

typedef struct frame {
    uint32_t type;
    uint32_t length;
} frame_t;

_Static_assert(sizeof(greeting_t) == 48 && sizeof(frame_t) == 8, "wire format");

static struct {
    intptr_t listener, socket;
    uct_ssl_key_t *key; /* UCX_KEY_FILE's, since addresses and keys go this way. */
    uct_ssl_t *ssl;
    ucs_thread_t *reader; /* NULL without a connection. */
    ucs_mutex_t send_lock;
    /* The reader adds at `tail` and the main thread takes from `head`. */
    struct {
        void *data; /* NULL for a goodbye. */
        size_t length;
    } queue[QUEUE_LENGTH];
    atomic_uint head, tail;
} control;

static void open_key(void)
{
    uct_ssl_config_t config;

    tool_check(
        ucs_config_parser_fill_opts(&config, &uct_ssl_config_entry, UCS_DEFAULT_ENV_PREFIX, 0),
        "read the settings");
    tool_check(uct_ssl_key_open(&config, &control.key), "use UCX_KEY_FILE");
    ucs_config_parser_release_opts(&config, uct_ssl_config_entry.table);
}

/* Dies if TLS is why the connection has failed. */
static void check_ssl(void)
{
    const char *problem = control.ssl == NULL ? NULL : control.ssl->ops->problem(control.ssl);

    if (problem != NULL) {
        tool_die("the other side %s", problem);
    }
}

/* Sends or receives some bytes, which may be none. Returns false if the connection has ended. */
static bool move_some(bool is_send, void *data, size_t length, size_t *moved_p)
{
    uct_ssl_t *ssl = control.ssl;

    if (ssl != NULL) {
        ucs_iovec_t iov = {data, length};
        return (is_send ? ssl->ops->send : ssl->ops->recv)(ssl, &iov, 1, moved_p) == UCS_OK;
    }
    intptr_t count = is_send ? os_socket_send(control.socket, data, length)
                             : recv(control.socket, data, length, 0);
    *moved_p = (size_t)count;
    return count > 0;
}

static bool write_all(const void *data, size_t length)
{
    for (size_t done = 0, count; done < length; done += count) {
        if (!move_some(true, (char *)data + done, length - done, &count)) {
            return false;
        }
    }
    return true;
}

static bool read_all(void *data, size_t length, int timeout_ms)
{
    for (size_t done = 0, count; done < length; done += count) {
        bool is_readable = timeout_ms < 0 || (control.ssl != NULL && control.ssl->has_input) ||
                           os_socket_wait_readable(control.socket, timeout_ms);

        if (!is_readable || !move_some(false, (char *)data + done, length - done, &count)) {
            return false;
        }
    }
    return true;
}

/* A broken connection is the reader's to report: it may hold the other side's last words. */
static void write_frame(uint32_t type, const void *data, size_t length)
{
    frame_t frame = {.type = type, .length = (uint32_t)length};

    ucs_mutex_lock(&control.send_lock);
    if (write_all(&frame, sizeof(frame))) {
        write_all(data, length);
    }
    ucs_mutex_unlock(&control.send_lock);
}

static void tell_failure(const char *message)
{
    write_frame(FRAME_FAILED, message, strlen(message));
}

char *control_printable(char *text)
{
    for (char *c = text; *c != '\0'; c++) {
        if (*c < ' ' || *c > '~') {
            *c = '?';
        }
    }
    return text;
}

static void enqueue(void *data, size_t length)
{
    unsigned tail = atomic_load(&control.tail);

    while (tail - atomic_load(&control.head) == QUEUE_LENGTH) {
        os_sleep_ms(1);
    }
    control.queue[tail % QUEUE_LENGTH].data = data;
    control.queue[tail % QUEUE_LENGTH].length = length;
    atomic_store(&control.tail, tail + 1);
}

static void read_frames(void *arg UCS_V_UNUSED)
{
    frame_t frame;

    while (read_all(&frame, sizeof(frame), -1)) {
        char *data;

        if (frame.type > FRAME_GOODBYE || frame.length > FRAME_MAX) {
            tool_die("the other side sent a malformed control message");
        }
        if (frame.type == FRAME_GOODBYE) {
            enqueue(NULL, 0);
            return;
        }
        data = tool_alloc(tool_max(frame.length + 1, PADDED_LENGTH), 1);
        if (!read_all(data, frame.length, -1)) {
            free(data);
            break;
        }
        if (frame.type == FRAME_FAILED) {
            tool_die("the other side failed: %s", control_printable(data));
        }
        enqueue(data, frame.length);
    }
    /* No one else is left to say it. */
    tool_set_quiet(false);
    check_ssl();
    tool_die("the other side died, or the network to it failed");
}

/* Returns whether the connection is now as secret as it is meant to be. */
static bool start_ssl(bool is_client)
{
    if (control.key == NULL) {
        return true;
    }
    if (control.key->ops->open(control.key, (ucs_fd_t)control.socket, is_client, &control.ssl) !=
        UCS_OK) {
        return false;
    }
    while (os_socket_wait_readable(control.socket, GREETING_TIMEOUT_MS) &&
           control.ssl->ops->handshake(control.ssl) == UCS_INPROGRESS) {
    }
    return control.ssl->is_ready;
}

static void greet(bool is_client)
{
    greeting_t mine = {
        .magic = {'W', 'E', 'F', 'T'}, .version = CONTROL_VERSION, .release = PACKAGE_VERSION};
    greeting_t theirs = {0};

    tool_append(mine.tool, sizeof(mine.tool), "%s", tool_name);
    os_socket_tune(control.socket);
    if (!start_ssl(is_client) || !write_all(&mine, sizeof(mine)) ||
        !read_all(&theirs, sizeof(theirs), GREETING_TIMEOUT_MS) ||
        memcmp(theirs.magic, mine.magic, sizeof(mine.magic)) != 0) {
        check_ssl();
        if (theirs.magic[0] == UCT_SSL_HANDSHAKE || theirs.magic[0] == UCT_SSL_ALERT) {
            tool_die("the other side encrypts: give both ends the same key in UCX_KEY_FILE");
        }
        tool_die("the other side did not answer as Weft's %s does; both sides must run Weft",
                 tool_name);
    }
    if (memcmp(&theirs, &mine, sizeof(mine)) != 0) {
        theirs.tool[sizeof(theirs.tool) - 1] = '\0';
        theirs.release[sizeof(theirs.release) - 1] = '\0';
        tool_die("the other side is %s %s (protocol %u) and this is %s %s (protocol %u); run the "
                 "same on both",
                 control_printable(theirs.tool), control_printable(theirs.release),
                 (unsigned)theirs.version, mine.tool, mine.release, (unsigned)mine.version);
    }
    tool_on_death(tell_failure);
    tool_check(ucs_thread_start(read_frames, NULL, &control.reader), "start a thread");
}

static uint16_t *port_of(struct sockaddr_storage *address)
{
    return address->ss_family == AF_INET6 ? &((struct sockaddr_in6 *)address)->sin6_port
                                          : &((struct sockaddr_in *)address)->sin_port;
}

static socklen_t size_of(const struct sockaddr_storage *address)
{
    return address->ss_family == AF_INET6 ? sizeof(struct sockaddr_in6)
                                          : sizeof(struct sockaddr_in);
}

static unsigned resolve(const control_address_t *address, struct sockaddr_storage *list)
{
    const char *any = address->ipv6 ? "::" : "0.0.0.0";
    unsigned count;

    os_sockets_init();
    count = os_resolve(address->host != NULL ? address->host : any,
                       address->ipv6 ? AF_INET6 : AF_UNSPEC, list, ADDRESSES_MAX);
    for (unsigned i = 0; i < count; i++) {
        *port_of(&list[i]) = htons(address->port);
    }
    return count;
}

unsigned control_listen(const control_address_t *address)
{
    struct sockaddr_storage list[ADDRESSES_MAX] = {0};
    socklen_t length = sizeof(*list);

    open_key();
    resolve(address, list);
    control.listener = os_socket_open(list->ss_family);
    if (control.listener >= 0) {
        os_socket_reuse_address(control.listener);
    }
    if (control.listener < 0 ||
        bind(control.listener, (struct sockaddr *)list, size_of(list)) != 0 ||
        listen(control.listener, 1) != 0 ||
        getsockname(control.listener, (struct sockaddr *)list, &length) != 0) {
        tool_die("cannot listen on port %u: %s; choose another with -p, or check --bind",
                 address->port, os_socket_error());
    }
    return ntohs(*port_of(list));
}

const char *control_accept(int timeout_ms)
{
    static char name[UCS_SOCKADDR_STRING_LEN];
    struct sockaddr_storage peer = {0};
    socklen_t length = sizeof(peer);

    if (timeout_ms >= 0 && !os_socket_wait_readable(control.listener, timeout_ms)) {
        tool_die("the other side did not connect within %d s", timeout_ms / 1000);
    }
    control.socket = (intptr_t)accept(control.listener, (struct sockaddr *)&peer, &length);
    if (control.socket < 0) {
        tool_die("cannot accept a connection: %s", os_socket_error());
    }
    os_socket_close(control.listener);
    greet(false);
    return ucs_sockaddr_str((struct sockaddr *)&peer, name, sizeof(name));
}

void control_serve(const control_address_t *address)
{
    unsigned port = control_listen(address);

    if (address->port == 0) {
        printf("Listening on port %u\n", port);
    }
    printf("Waiting for connection...\n");
    fflush(stdout);
    printf("Accepted connection from %s\n", control_accept(-1));
    fflush(stdout);
}

void control_connect(const control_address_t *address)
{
    struct sockaddr_storage list[ADDRESSES_MAX] = {0};
    unsigned count = resolve(address, list);
    char reason[256] = "";
    bool refused = true;

    open_key();
    /* Scripts start both sides at once, so the server gets a moment to come up. */
    for (unsigned try = 0; refused && try < CONNECT_TRIES; try++) {
        os_sleep_ms(try == 0 ? 0 : CONNECT_NAP_MS);
        refused = false;
        for (unsigned i = 0; i < count; i++) {
            control.socket = os_socket_open(list[i].ss_family);
            if (control.socket >= 0 &&
                connect(control.socket, (struct sockaddr *)&list[i], size_of(&list[i])) == 0) {
                greet(true);
                return;
            }
            if (!refused) {
                refused = os_socket_was_refused();
                snprintf(reason, sizeof(reason), "%s", os_socket_error());
            }
            os_socket_close(control.socket);
        }
    }
    tool_die("cannot connect to %s port %u: %s; start the server there first", address->host,
             address->port, reason);
}

void control_close(void)
{
    if (control.reader != NULL) {
        write_frame(FRAME_GOODBYE, NULL, 0);
        ucs_thread_join(control.reader);
        tool_on_death(NULL);
        os_socket_close(control.socket);
        control.reader = NULL;
    }
    if (control.ssl != NULL) {
        control.ssl->ops->close(control.ssl);
        control.ssl = NULL;
    }
    uct_ssl_key_close(control.key);
    control.key = NULL;
}

void control_send(const void *data, size_t length)
{
    if (control.reader != NULL) {
        write_frame(FRAME_DATA, data, length);
    } else {
        enqueue(memcpy(tool_alloc(length + 1, 1), data, length), length);
    }
}

void *control_receive(size_t *length_p, control_idle_t idle, void *arg)
{
    unsigned head = atomic_load(&control.head);
    void *data;

    while (atomic_load(&control.tail) == head) {
        if (idle == NULL) {
            os_sleep_ms(1);
        } else {
            idle(arg);
        }
    }
    data = control.queue[head % QUEUE_LENGTH].data;
    if (data == NULL) {
        tool_die("the other side left before the end");
    }
    if (length_p != NULL) {
        *length_p = control.queue[head % QUEUE_LENGTH].length;
    }
    atomic_store(&control.head, head + 1);
    return data;
}

void *control_swap(const void *data, size_t length, control_idle_t idle, void *arg)
{
    control_send(data, length);
    return control_receive(NULL, idle, arg);
}

uint64_t control_swap_number(uint64_t number, control_idle_t idle, void *arg)
{
    size_t length;
    void *data;

    control_send(&number, sizeof(number));
    data = control_receive(&length, idle, arg);
    if (length != sizeof(number)) {
        tool_die("the other side sent a malformed control message");
    }
    memcpy(&number, data, sizeof(number));
    free(data);
    return number;
}
