/* Finds a process's socket, which ucs/sys/linux/inspect.c describes, and reads its answer. */
#include "attach.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 10,
    NOBODY = 65534
};

/* One of a process's files in /proc, read an entry at a time. A missing one is empty. */
typedef struct proc_file {
    FILE *file;
    char *entry;
    size_t room;
} proc_file_t;

static proc_file_t proc_open(unsigned pid, const char *name)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
    return (proc_file_t){.file = fopen(path, "re")};
}

/* Reads up to a delimiter, which it drops. Closes the file at its end. */
static bool proc_next(proc_file_t *proc, char delimiter)
{
    ssize_t length =
        proc->file != NULL ? getdelim(&proc->entry, &proc->room, delimiter, proc->file) : -1;

    if (length > 0 && proc->entry[length - 1] == delimiter) {
        proc->entry[length - 1] = '\0';
    }
    if (length <= 0 && proc->file != NULL) {
        fclose(proc->file);
        free(proc->entry);
    }
    return length > 0;
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static void copy_name(char name[ATTACH_NAME_MAX], const char *text)
{
    snprintf(name, ATTACH_NAME_MAX, "%s", text);
    for (char *c = name; *c != '\0'; c++) {
        *c = (char)((uint8_t)*c < ' ' ? '?' : *c);
    }
}

/* Dies unless the process could answer. Returns its id in its own namespace. */
static unsigned read_status(attach_process_t *process)
{
    proc_file_t status = proc_open(process->pid, "status");
    unsigned pid = process->pid, own_pid = pid, group = pid, user = geteuid();
    const char *value;
    char state = '\0';

    while (proc_next(&status, '\n')) {
        if ((value = after(status.entry, "Name:\t")) != NULL) {
            copy_name(process->command, value);
        } else if ((value = after(status.entry, "State:\t")) != NULL) {
            state = *value;
        } else if ((value = after(status.entry, "Tgid:\t")) != NULL) {
            group = strtoul(value, NULL, 10);
        } else if ((value = after(status.entry, "Uid:\t")) != NULL) {
            user = strtoul(value + strcspn(value, "\t"), NULL, 10); /* The effective one. */
        } else if (after(status.entry, "NSpid:\t") != NULL) {
            own_pid = strtoul(strrchr(status.entry, '\t'), NULL, 10);
        }
    }
    if (state == '\0') {
        tool_die("there is no process %u; run this on the host where the process is", pid);
    }
    if (group != pid) {
        tool_die("%u is a thread; ask its process, %u", pid, group);
    }
    if (user != geteuid()) {
        tool_die("process %u answers only its own user; run this as user %u", pid, user);
    }
    if (user == NOBODY) {
        tool_die("process %u runs as nobody, who may be anybody, so it does not answer", pid);
    }
    if (state == 'T' || state == 't') {
        tool_die("process %u is stopped, so it cannot answer; continue it, with kill -CONT or in "
                 "its debugger",
                 pid);
    }
    return own_pid;
}

static long read_rank(unsigned pid)
{
    /* The last that is set counts: a launcher's own daemon has a rank from the batch system. */
    static const char *const names[] = {
        "SLURM_PROCID=", "PMI_RANK=", "PMIX_RANK=", "OMPI_COMM_WORLD_RANK="};
    proc_file_t environment = proc_open(pid, "environ");
    const char *value;
    size_t best = 0;
    long rank = -1;

    while (proc_next(&environment, '\0')) {
        for (size_t i = best; i < TOOL_COUNT(names); i++) {
            if ((value = after(environment.entry, names[i])) != NULL) {
                rank = strtol(value, NULL, 10);
                best = i;
            }
        }
    }
    return rank;
}

/* Returns a socket whose other end is that very process, or -1. Anybody may take such a name. */
static int connect_to(const char *name, unsigned pid)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    struct ucred peer;
    socklen_t length = sizeof(peer);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0) {
        tool_die("cannot open a Unix socket: %s", strerror(errno));
    }
    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", name);
    if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) != 0 ||
        connect(fd, (struct sockaddr *)&address,
                offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1)) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 || peer.pid != (pid_t)pid) {
        close(fd);
        return -1;
    }
    return fd;
}

static int find_and_connect(unsigned pid, unsigned own_pid)
{
    proc_file_t sockets = proc_open(pid, "net/unix");
    bool listed = false;
    char prefix[32];
    int fd = -1;

    snprintf(prefix, sizeof(prefix), " @weft-attach-%u-", own_pid);
    while (proc_next(&sockets, '\n')) {
        const char *name = strstr(sockets.entry, prefix);
        if (name != NULL && fd < 0) {
            listed = true;
            fd = connect_to(name + strlen(" @"), pid);
        }
    }
    if (!listed) {
        tool_die("process %u has no worker of Weft's; name a rank and not its launcher, and see "
                 "that /proc/%u/maps has Weft's libucp",
                 pid, pid);
    }
    if (fd < 0) {
        tool_die("cannot reach process %u; if it is in a container, run this there, or under "
                 "nsenter -n -t %u",
                 pid, pid);
    }
    return fd;
}

char *attach_ask(attach_process_t *process)
{
    unsigned pid = process->pid;
    int fd = find_and_connect(pid, read_status(process));
    size_t length = 0, room = 65536;
    char *answer = tool_alloc(room, 1);

    for (ssize_t got; (got = read(fd, answer + length, room - length - 1)) != 0;) {
        if (got < 0 && errno == EAGAIN) {
            tool_die("process %u did not answer in %d seconds; see that it is not frozen, and that "
                     "it has a free descriptor (prlimit --pid %u --nofile)",
                     pid, PATIENCE_SECONDS, pid);
        }
        if (got < 0 && errno != EINTR) {
            break;
        }
        length += got > 0 ? got : 0;
        if (length == room - 1) {
            char *larger = memcpy(tool_alloc(room, 2), answer, length);
            free(answer);
            answer = larger;
            room *= 2;
        }
    }
    close(fd);
    process->rank = read_rank(pid);
    return answer;
}

void attach_file_at(unsigned pid, uint64_t address, char name[ATTACH_NAME_MAX])
{
    proc_file_t maps = proc_open(pid, "maps");

    name[0] = '\0';
    while (proc_next(&maps, '\n')) {
        const char *file = strrchr(maps.entry, '/');
        char *end;

        if (file != NULL && strtoull(maps.entry, &end, 16) <= address && *end == '-' &&
            address < strtoull(end + 1, NULL, 16)) {
            copy_name(name, file + 1);
        }
    }
}
