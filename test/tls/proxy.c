/*
 * A recording proxy for connections that nftables has redirected to port 6000. It passes each on to
 * where it was going, and appends its bytes to a file for each direction, wire.PID.
 * Usage: proxy [OFFSET]. With an offset it flips a bit there in what each caller sends.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    ORIGINAL_DESTINATION = 80 /* SO_ORIGINAL_DST, whose header clashes with libc's. */
};

/* Starts a process that carries one direction. */
static void carry(int from, int to, size_t flip)
{
    static char data[65536];
    char name[32];
    ssize_t length;

    if (fork() != 0) {
        return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    snprintf(name, sizeof(name), "wire.%d", getpid());
    int record = open(name, O_WRONLY | O_CREAT | O_APPEND, 0600);
    for (size_t done = 0; (length = read(from, data, sizeof(data))) > 0; done += length) {
        if (flip - done < (size_t)length) {
            data[flip - done] ^= 1;
        }
        if (write(record, data, length) != length ||
            send(to, data, length, MSG_NOSIGNAL) != length) {
            break;
        }
    }
    shutdown(to, SHUT_WR);
    _exit(0);
}

int main(int argc, char **argv)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(6000)};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t length = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    signal(SIGCHLD, SIG_IGN);
    if (bind(listener, any, length) != 0 || listen(listener, 16) != 0) {
        perror("proxy");
        return 1;
    }
    for (int caller; (caller = accept(listener, NULL, NULL)) >= 0; close(caller)) {
        int callee = socket(AF_INET, SOCK_STREAM, 0);

        if (getsockopt(caller, IPPROTO_IP, ORIGINAL_DESTINATION, any, &length) == 0 &&
            connect(callee, any, length) == 0) {
            carry(caller, callee, argc > 1 ? strtoul(argv[1], NULL, 0) : SIZE_MAX);
            carry(callee, caller, SIZE_MAX);
        }
        close(callee);
    }
    return 1;
}
