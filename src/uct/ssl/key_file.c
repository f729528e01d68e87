/* Reads a key file, and says what is wrong with one that is unfit. */
#include <uct/ssl/module.h>

#include <ucs/sys/text.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEY_MIN = 32,
    KEY_MAX = 1024 * 1024
};

#define MAKE_ONE "make one with (umask 077; head -c 32 /dev/urandom >FILE)"

static ucs_status_t refuse(const char *path, const char *fault, const char *fix)
{
    ucs_error("UCX_KEY_FILE=%s cannot be used: %s; %s", path, fault, fix);
    return UCS_ERR_INVALID_PARAM;
}

static ucs_status_t explain_unopened(const char *path, int error)
{
    static const char base64[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=\n";
    size_t length = strlen(path);

    if (error == ENOENT && path[0] != '/' && length >= KEY_MIN && strspn(path, base64) == length) {
        return refuse("...", "it names no file, and looks like a key, so it is not shown",
                      "put the key in a file, and give the path of that");
    }
    return refuse(path, strerror(error),
                  path[0] == '~' ? "no shell has expanded the ~, so give the full path"
                                 : "give the full path of a key that this user can read on every "
                                   "host");
}

/* The same text is the same key, whatever byte-order mark or line end an editor has given it. */
static ucs_iovec_t trim_text(char *bytes, size_t length)
{
    size_t mark = length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0, end = mark;

    for (size_t i = mark; i < length; i++) {
        if (bytes[i] > ' ' && bytes[i] <= '~') {
            end = i + 1;
        } else if (!ucs_is_space(bytes[i])) {
            return (ucs_iovec_t){bytes, length};
        }
    }
    return (ucs_iovec_t){bytes + mark, end - mark};
}

static ucs_status_t digest_key(OSSL_LIB_CTX *library, const char *path, ucs_iovec_t key,
                               uct_ssl_psk_t *psk)
{
    const char *bytes = key.base;
    uint8_t again[SHA256_DIGEST_LENGTH];
    char fault[80];

    if (key.length < KEY_MIN) {
        snprintf(fault, sizeof(fault), "its key has %zu bytes, and needs at least %d", key.length,
                 KEY_MIN);
        return refuse(path, fault, MAKE_ONE);
    }
    if (bytes[0] == 0 && memcmp(bytes, bytes + 1, key.length - 1) == 0) {
        return refuse(path, "it holds only zeros", MAKE_ONE);
    }
    if (!EVP_Q_digest(library, "SHA256", NULL, bytes, key.length, psk->secret, NULL) ||
        !EVP_Q_digest(library, "SHA256", NULL, psk->secret, sizeof(psk->secret), again, NULL)) {
        return refuse(path, "OpenSSL cannot hash it", "check OpenSSL's installation");
    }
    memcpy(&psk->super.id, again, sizeof(psk->super.id));
    return UCS_OK;
}

static ucs_status_t read_opened(OSSL_LIB_CTX *library, const char *path, int fd, uct_ssl_psk_t *psk)
{
    struct stat info;

    if (fstat(fd, &info) != 0) {
        return explain_unopened(path, errno);
    }
    if (!S_ISREG(info.st_mode)) {
        return refuse(path, S_ISDIR(info.st_mode) ? "it is a folder" : "it is not a regular file",
                      MAKE_ONE);
    }
    if (info.st_mode & (S_IROTH | S_IWOTH | S_IWGRP)) {
        return refuse(path,
                      info.st_mode & S_IROTH ? "any user may read it" : "other users may change it",
                      "run chmod 600 on it, or make a new key if others may have seen this one");
    }
    if (info.st_size > KEY_MAX) {
        return refuse(path, "it is over 1 MiB, so it is hardly a key", MAKE_ONE);
    }

    /* Not by stdio, which would leave a copy in its buffer. */
    size_t size = (size_t)info.st_size, length = 0;
    char *bytes = malloc(size + 1);
    ssize_t result = bytes == NULL ? -1 : 1;
    while (result > 0 && length < size) {
        result = TEMP_FAILURE_RETRY(read(fd, bytes + length, size - length));
        length += result > 0 ? (size_t)result : 0;
    }
    ucs_status_t status = result < 0 ? explain_unopened(path, errno)
                                     : digest_key(library, path, trim_text(bytes, length), psk);
    if (bytes != NULL) {
        OPENSSL_cleanse(bytes, length);
    }
    free(bytes);
    return status;
}

ucs_status_t uct_ssl_key_read(OSSL_LIB_CTX *library, const char *path, uct_ssl_psk_t *psk)
{
    /* It may be a FIFO, which must not block. */
    int fd = ucs_fd_avoid_stdio(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));

    if (fd < 0) {
        return explain_unopened(path, errno);
    }
    ucs_status_t status = read_opened(library, path, fd, psk);
    close(fd);
    return status;
}
