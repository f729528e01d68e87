/*
 * One side of a test between hosts. Usage: node NAME PEER STEP...
 * The sides swap addresses through files of those names, and then take the steps:
 *
 *   send BYTES, recv BYTES  one checked message
 *   flood FILE, drain 0     large messages until the file exists
 *   touch FILE              make a file
 *   await FILE              wait for one, outside the library
 *   orphan FILE             be killed, leaving a forked child that waits for the file
 *   lose BYTES              send (unless 0), sleep until the peer is lost, and print why
 */
#include "client.h"

#include <signal.h>
#include <string.h>

static char theirs[4096];

/* An endpoint that handles errors connects when it is made, so that waits until a step needs it. */
static ucp_ep_h endpoint(void)
{
    static ucp_ep_h ep;

    if (ep == NULL) {
        ep = make_ep((ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                       .address = (ucp_address_t *)theirs});
    }
    return ep;
}

static void write_file(const char *name, const void *data, size_t length)
{
    char draft[256];

    snprintf(draft, sizeof(draft), "%s.draft", name);
    FILE *file = fopen(draft, "w");
    require(file != NULL && fwrite(data, 1, length, file) == length && fclose(file) == 0 &&
                rename(draft, name) == 0,
            "write a file");
}

static void await(const char *name)
{
    while (access(name, F_OK) != 0) {
        usleep(5000);
    }
}

static void meet(const char *name, const char *peer)
{
    ucp_address_t *mine;
    size_t length;

    require(ucp_worker_get_address(worker, &mine, &length) == UCS_OK, "get the address");
    write_file(name, mine, length);
    ucp_worker_release_address(worker, mine);

    await(peer);
    FILE *file = fopen(peer, "r");
    require(file != NULL && fread(theirs, 1, sizeof(theirs), file) > 0, "read the peer's address");
    fclose(file);
}

static char pattern(size_t offset)
{
    return (char)(offset * 131 + (offset >> 11) + (offset >> 19));
}

static ucs_status_t transfer(bool is_send, size_t length)
{
    char *data = calloc(1, length + 1);

    require(data != NULL, "allocate a message");
    for (size_t i = 0; is_send && i < length; i++) {
        data[i] = pattern(i);
    }
    ucs_status_t status = finish(is_send ? ucp_tag_send_nbx(endpoint(), data, length, 0, &defaults)
                                         : ucp_tag_recv_nbx(worker, data, length, 0, 0, &defaults));
    for (size_t i = 0; status == UCS_OK && i < length; i++) {
        require(data[i] == pattern(i), "trust the payload");
    }
    free(data);
    return status;
}

/* The first byte of each says whether more follow. */
static void stream(const char *until_or_null)
{
    static char data[4000000];

    do {
        data[0] = (char)(until_or_null != NULL && access(until_or_null, F_OK) != 0);
        require(finish(until_or_null != NULL
                           ? ucp_tag_send_nbx(endpoint(), data, sizeof(data), 0, &defaults)
                           : ucp_tag_recv_nbx(worker, data, sizeof(data), 0, 0, &defaults)) ==
                    UCS_OK,
                "stream");
        usleep(10000);
    } while (data[0] != 0);
}

static void take(const char *verb, const char *object)
{
    size_t length = strtoul(object, NULL, 0);

    if (strcmp(verb, "touch") == 0) {
        write_file(object, "", 0);
    } else if (strcmp(verb, "await") == 0) {
        await(object);
    } else if (strcmp(verb, "flood") == 0 || strcmp(verb, "drain") == 0) {
        stream(strcmp(verb, "flood") == 0 ? object : NULL);
    } else if (strcmp(verb, "orphan") == 0) {
        if (fork() == 0) {
            await(object);
            _exit(0);
        }
        raise(SIGKILL);
    } else if (strcmp(verb, "lose") == 0) {
        endpoint();
        if (length != 0) {
            transfer(true, length);
        }
        while (failure == UCS_OK) {
            step();
        }
        printf("lost: %s\n", ucs_status_string(failure));
    } else {
        require(transfer(strcmp(verb, "send") == 0, length) == UCS_OK, verb);
    }
}

int main(int argc, char **argv)
{
    require(argc >= 3 && argc % 2 == 1, "understand the arguments: NAME PEER [VERB OBJECT]...");
    start_worker();
    meet(argv[1], argv[2]);
    for (int i = 3; i < argc; i += 2) {
        take(argv[i], argv[i + 1]);
    }
    stop_worker();
    return 0;
}
