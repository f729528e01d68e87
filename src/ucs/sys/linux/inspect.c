/*
 * The listener for `ucx_info --attach`: the abstract Unix socket weft-attach-PID-RANDOM. The tool
 * finds the name in /proc, so nobody can take it first. To connect is to ask, and nothing is read
 * from the caller. The service thread only accepts, as an answer may be long and its reader slow.
 */
#include <ucs/sys/inspect.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/host.h>
#include <ucs/sys/linux/fd.h>
#include <ucs/sys/os.h>
#include <ucs/sys/service.h>
#include <ucs/sys/thread.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    WAIT_MS = 20,        /* How long the thread may take to notice that it is to quit. */
    PATIENCE_MS = 10000, /* For a caller that reads nothing. */
    BACKLOG = 64,
    UNMAPPED_UID = 65534 /* What any user from outside a user namespace looks like. */
};

typedef struct server {
    ucs_fd_t listener;
    ucs_watch_t *watch;
    ucs_thread_t *thread; /* That of the latest answer, or NULL. */
    ucs_fd_t caller;      /* For that thread, or UCS_FD_NONE if it has yet to be accepted. */
    _Atomic bool quit;
    struct server *older;
} server_t;

typedef struct answer {
    ucs_inquiry_t inquiry;
    const server_t *server;
    ucs_fd_t pipe[2];
    pid_t thread;
    bool failed;
    size_t used;
    char buffer[16384];
} answer_t;

static ucs_mutex_t lock; /* Guards these four, and each server's `thread`. */
static UCS_LIST_HEAD(subjects);
static uint64_t last_serial;
static server_t *current;
static server_t *inherited; /* Kept in a forked child, as the parent's watches are. */

static bool is_given_up(const answer_t *answer)
{
    return answer->failed || atomic_load(&answer->server->quit);
}

/* These two make the calls directly, since a sanitizer would object to the original's address. */
static bool read_by_copy(ucs_inquiry_t *inquiry, void *copy, const void *original, size_t length)
{
    const answer_t *answer = ucs_container_of(inquiry, answer_t, inquiry);
    struct iovec to = {copy, length}, from = {(void *)original, length};

    return !is_given_up(answer) &&
           syscall(SYS_process_vm_readv, answer->thread, &to, 1L, &from, 1L, 0L) == (long)length;
}

static bool read_by_pipe(ucs_inquiry_t *inquiry, void *copy, const void *original, size_t length)
{
    const answer_t *answer = ucs_container_of(inquiry, answer_t, inquiry);

    for (size_t done = 0; done < length;) {
        long part = syscall(SYS_write, answer->pipe[1], (uintptr_t)original + done, length - done);
        if (part <= 0 || read(answer->pipe[0], (char *)copy + done, part) != part) {
            return false;
        }
        done += part;
    }
    return !is_given_up(answer);
}

/* A pipe takes two descriptors. But a seccomp filter may kill a process for trying the copy. */
static bool choose_reader(answer_t *answer)
{
    char copy;

    answer->inquiry.read = read_by_copy;
    if (prctl(PR_GET_SECCOMP, 0L, 0L, 0L, 0L) <= 0 &&
        read_by_copy(&answer->inquiry, &copy, "", 1)) {
        return true;
    }
    answer->inquiry.read = read_by_pipe;
    ucs_fd_create_begin();
    bool opened = pipe2(answer->pipe, O_CLOEXEC | O_NONBLOCK) == 0;
    answer->pipe[0] = ucs_fd_create_end(opened ? answer->pipe[0] : UCS_FD_NONE);
    answer->pipe[1] = ucs_fd_avoid_stdio(opened ? answer->pipe[1] : UCS_FD_NONE);
    ucs_fd_close_on_fork(answer->pipe[1]);
    return answer->pipe[0] >= 0 && answer->pipe[1] >= 0;
}

static void send_buffer(answer_t *answer)
{
    struct pollfd room = {.fd = answer->server->caller, .events = POLLOUT};

    for (size_t done = 0, waited_ms = 0; done < answer->used && !is_given_up(answer);) {
        ssize_t part = send(room.fd, answer->buffer + done, answer->used - done, MSG_NOSIGNAL);
        if (part > 0) {
            done += part;
        } else if (errno == EAGAIN && waited_ms < PATIENCE_MS) {
            (void)poll(&room, 1, WAIT_MS);
            waited_ms += WAIT_MS;
        } else {
            answer->failed = true;
        }
    }
    answer->used = 0;
}

static void write_text(ucs_inquiry_t *inquiry, const char *text, size_t length)
{
    answer_t *answer = ucs_container_of(inquiry, answer_t, inquiry);

    for (size_t i = 0; i < length; i++) {
        if (answer->used == sizeof(answer->buffer)) {
            send_buffer(answer);
        }
        answer->buffer[answer->used++] = text[i];
    }
}

/* Replaces a copy of one subject with that of the next. Returns the original, or NULL. */
static const ucs_subject_t *next_subject(ucs_subject_t *copy, uint64_t newest)
{
    const ucs_subject_t *subject, *found = NULL;

    ucs_mutex_lock(&lock);
    ucs_list_for_each (subject, &subjects, link) {
        if (subject->serial > copy->serial && subject->serial <= newest) {
            *copy = *subject;
            found = subject;
            break;
        }
    }
    ucs_mutex_unlock(&lock);
    return found;
}

static void give_answer(const server_t *server)
{
    answer_t answer = {.inquiry.write = write_text,
                       .server = server,
                       .pipe = {UCS_FD_NONE, UCS_FD_NONE},
                       .thread = (pid_t)syscall(SYS_gettid)};
    const ucs_subject_t *original;
    ucs_subject_t copy = {0};

    ucs_mutex_lock(&lock);
    uint64_t newest = last_serial;
    ucs_mutex_unlock(&lock);

    bool able = choose_reader(&answer);
    while (able && !is_given_up(&answer) && (original = next_subject(&copy, newest)) != NULL) {
        copy.describe(&answer.inquiry, original);
    }
    const char *last = able ? "\nend\n" : "\nshortage\n";
    write_text(&answer.inquiry, last, strlen(last));
    send_buffer(&answer);
    ucs_fd_close(answer.pipe[0]);
    ucs_fd_close(answer.pipe[1]);
}

/* Sets `caller`, to UCS_FD_NONE if that is another user. Returns false in a shortage. */
static bool accept_caller(server_t *server)
{
    struct pollfd waiting = {.fd = server->listener, .events = POLLIN};
    struct ucred peer;
    socklen_t length = sizeof(peer);

    ucs_fd_create_begin();
    ucs_fd_t fd = ucs_fd_create_end(accept4(waiting.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
    server->caller = UCS_FD_NONE;
    if (fd < 0) {
        return errno == EAGAIN || poll(&waiting, 1, 0) == 0;
    }
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid() &&
        peer.uid != UNMAPPED_UID) {
        server->caller = fd;
    } else {
        ucs_fd_close(fd);
    }
    return true;
}

static void serve(void *arg)
{
    server_t *server = arg;

    while (server->caller == UCS_FD_NONE && !atomic_load(&server->quit) && !accept_caller(server)) {
        (void)poll(NULL, 0, WAIT_MS);
    }
    if (server->caller != UCS_FD_NONE) {
        give_answer(server);
        ucs_fd_close(server->caller);
    }
    ucs_watch_resume(server->watch);
}

/* The watch is paused while there is a thread, so callers take turns. */
static bool on_caller(void *arg)
{
    server_t *server = arg;
    bool go_on = false;

    ucs_mutex_lock(&lock);
    if (!atomic_load(&server->quit)) {
        if (server->thread != NULL) {
            ucs_thread_join(server->thread);
            server->thread = NULL;
        }
        bool accepted = accept_caller(server);
        if ((accepted && server->caller == UCS_FD_NONE) ||
            ucs_thread_start(serve, server, &server->thread) != UCS_OK) {
            ucs_fd_close(server->caller);
            go_on = accepted; /* With no descriptor and no thread, watching would be spinning. */
        }
    }
    ucs_mutex_unlock(&lock);
    return go_on;
}

static ucs_fd_t open_listener(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    uint64_t random;

    if (ucs_random_id(&random) != UCS_OK) {
        return UCS_FD_NONE;
    }
    socklen_t length = offsetof(struct sockaddr_un, sun_path) + 1 +
                       snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
                                "weft-attach-%d-%016" PRIx64, getpid(), random);
    ucs_fd_create_begin();
    ucs_fd_t fd = ucs_fd_create_end(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, length) != 0 || listen(fd, BACKLOG) != 0) {
        ucs_diag("ucx_info --attach will not reach this process: %s", strerror(errno));
        ucs_fd_close(fd);
        return UCS_FD_NONE;
    }
    return fd;
}

static server_t *start_server(void)
{
    server_t *server = calloc(1, sizeof(*server));

    if (server != NULL &&
        ((server->listener = open_listener()) == UCS_FD_NONE ||
         ucs_watch_start(server->listener, on_caller, server, &server->watch) != UCS_OK)) {
        ucs_fd_close(server->listener);
        free(server);
        return NULL;
    }
    return server;
}

void ucs_inspect_add(ucs_subject_t *subject)
{
    ucs_mutex_lock(&lock);
    subject->serial = ++last_serial;
    ucs_list_add_tail(&subjects, &subject->link);
    if (current == NULL && !ucs_os_is_privileged()) {
        current = start_server();
    }
    ucs_mutex_unlock(&lock);
}

void ucs_inspect_remove(ucs_subject_t *subject)
{
    server_t *server = NULL;

    ucs_mutex_lock(&lock);
    if (subject->serial != 0) {
        subject->serial = 0;
        ucs_list_del(&subject->link);
    }
    if (ucs_list_is_empty(&subjects) && current != NULL) {
        server = current;
        current = NULL;
        atomic_store(&server->quit, true);
    }
    ucs_mutex_unlock(&lock);

    if (server != NULL) {
        if (server->thread != NULL) {
            ucs_thread_join(server->thread);
        }
        ucs_watch_stop(server->watch);
        ucs_fd_close(server->listener);
        free(server);
    }
}

static void forget_parent(void)
{
    while (!ucs_list_is_empty(&subjects)) {
        ucs_list_extract_head(&subjects, ucs_subject_t, link)->serial = 0;
    }
    if (current != NULL) {
        ucs_fd_close(current->listener);
        current->older = inherited;
        inherited = current;
        current = NULL;
    }
}

UCS_FORK_GUARD(lock, forget_parent)
