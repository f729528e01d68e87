/*
 * A plain two-process loop of SSL_write and SSL_read on loopback, with Weft's cipher.
 * Usage: tls_floor BYTES COUNT. Prints MiB per second. The processes run on CPUs 0 and 1.
 */
#include <arpa/inet.h>
#include <openssl/ssl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void require(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "tls_floor: cannot %s\n", what);
        exit(1);
    }
}

static unsigned server_key(SSL *ssl, const char *name, unsigned char *key, unsigned max)
{
    (void)ssl, (void)name, (void)max;
    memset(key, 1, 32);
    return 32;
}

static unsigned client_key(SSL *ssl, const char *hint, char *name, unsigned name_max,
                           unsigned char *key, unsigned max)
{
    snprintf(name, name_max, "floor");
    return server_key(ssl, hint, key, max);
}

/* Forks, and returns each process's end. The parent is the client. */
static SSL *connect_two(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t length = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    cpu_set_t cpus;

    require(bind(listener, any, length) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, any, &length) == 0,
            "listen");
    int is_server = fork() == 0;
    int fd = is_server ? accept(listener, NULL, NULL) : socket(AF_INET, SOCK_STREAM, 0);
    require(is_server || connect(fd, any, length) == 0, "connect");
    CPU_ZERO(&cpus);
    CPU_SET(!is_server, &cpus);
    require(sched_setaffinity(0, sizeof(cpus), &cpus) == 0, "run on CPUs 0 and 1");

    SSL *ssl = SSL_new(SSL_CTX_new(TLS_method()));
    SSL_set_psk_server_callback(ssl, server_key);
    SSL_set_psk_client_callback(ssl, client_key);
    require(SSL_set_ciphersuites(ssl, "TLS_AES_128_GCM_SHA256") && SSL_set_fd(ssl, fd) &&
                (is_server ? SSL_accept(ssl) : SSL_connect(ssl)) == 1 &&
                SSL_version(ssl) == TLS1_3_VERSION,
            "shake hands");
    return ssl;
}

static void transfer(SSL *ssl, int sends, char *data, size_t length)
{
    for (size_t done = 0, moved = 0; done < length; done += moved) {
        require(sends ? SSL_write_ex(ssl, data + done, length - done, &moved)
                      : SSL_read_ex(ssl, data + done, length - done, &moved),
                "transfer");
    }
}

/* Returns the seconds that it took until the server had them all. */
static double stream(SSL *ssl, char *data, size_t size, size_t count)
{
    struct timespec start, end;

    clock_gettime(CLOCK_MONOTONIC, &start);
    for (size_t i = 0; i < count; i++) {
        transfer(ssl, !SSL_is_server(ssl), data, size);
    }
    transfer(ssl, SSL_is_server(ssl), data, 1);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec) / 1e9;
}

int main(int argc, char **argv)
{
    require(argc == 3, "understand the arguments: BYTES COUNT");
    size_t size = strtoul(argv[1], NULL, 0), count = strtoul(argv[2], NULL, 0);
    SSL *ssl = connect_two();
    char *data = malloc(size);

    require(data != NULL, "allocate a message");
    memset(data, 1, size);
    stream(ssl, data, size, count / 10);
    double seconds = stream(ssl, data, size, count);
    if (!SSL_is_server(ssl)) {
        wait(NULL);
        printf("%.0f\n", (double)size * count / seconds / (1 << 20));
    }
    free(data);
    return 0;
}
