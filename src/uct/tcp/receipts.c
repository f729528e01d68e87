/*
 * Receipts, for a socket with an end on a system that drops unread input at a reset, as Windows
 * does. There a host's acknowledgement promises nothing, as the sender's death resets the socket.
 * So a flush asks the peer's process, which answers once it has taken the bytes into its own
 * memory. Its service thread does that for an owner that is away.
 *
 * This stands where a TLS session would, and has the same calls. Windows does not encrypt.
 */
#include <uct/tcp/tcp.h>

enum {
    READ_BYTES = 256 * 1024,
    READS_PER_CALL = 64
};

typedef struct uct_tcp_receipts {
    uct_ssl_t super;
    ucs_mutex_t lock;
    ucs_fd_t fd;

    struct {
        uint64_t marks[3]; /* What goes before any more data. */
        size_t start, end; /* The part of those that is unwritten, in bytes. */
        uint64_t left;     /* Of the data that the last mark announced. */
        uint64_t sent, asked, confirmed;
        uint64_t written; /* With the marks. */
        bool must_ask, must_answer;
    } tx;

    struct {
        char *data; /* What the owner has yet to read, from `start` to `end`. May be NULL. */
        size_t start, end, size;
        uint64_t mark;
        size_t mark_length; /* How much of that has come. */
        uint64_t left, taken;
        ucs_status_t status; /* Why the input has ended. */
        bool is_faulty;
    } rx;
} uct_tcp_receipts_t;

static uct_tcp_receipts_t *lock(uct_ssl_t *super)
{
    uct_tcp_receipts_t *self = (uct_tcp_receipts_t *)super;

    ucs_mutex_lock(&self->lock);
    return self;
}

/* Sending. */

static void add_mark(uct_tcp_receipts_t *self, uct_tcp_mark_kind_t kind, uint64_t bytes)
{
    self->tx.marks[self->tx.end / sizeof(uint64_t)] = uct_tcp_mark(kind, bytes);
    self->tx.end += sizeof(uint64_t);
}

static void add_marks(uct_tcp_receipts_t *self, size_t length)
{
    self->tx.start = self->tx.end = 0;
    if (self->tx.must_answer) {
        add_mark(self, UCT_TCP_MARK_RECEIPT, self->rx.taken);
    }
    if (self->tx.must_ask) {
        add_mark(self, UCT_TCP_MARK_ASK, 0);
        self->tx.asked = self->tx.sent;
    }
    if (length != 0) {
        add_mark(self, UCT_TCP_MARK_DATA, length);
    }
    self->tx.must_answer = self->tx.must_ask = false;
    self->tx.left = length;
}

/* Writes the marks that are due and the list, which may be empty, until the socket is full. */
static ucs_status_t write_out(uct_tcp_receipts_t *self, const ucs_iovec_t *iov, size_t count,
                              size_t *moved_p)
{
    ucs_iovec_t list[UCS_IOVEC_MAX];
    size_t total = 0, listed, sent;
    ucs_status_t status;

    for (size_t i = 0; i < count; i++) {
        total += iov[i].length;
    }
    *moved_p = 0;
    do {
        if (self->tx.start == self->tx.end && self->tx.left == 0) {
            add_marks(self, total - *moved_p);
        }
        size_t marks = self->tx.end - self->tx.start, used = 1, skip = *moved_p;
        list[0] = (ucs_iovec_t){(char *)self->tx.marks + self->tx.start, marks};
        listed = 0;
        for (size_t i = 0; i < count && used < UCS_IOVEC_MAX && listed < self->tx.left; i++) {
            size_t skipped = ucs_min(skip, iov[i].length);
            size_t length = ucs_min(iov[i].length - skipped, (size_t)self->tx.left - listed);
            list[used] = (ucs_iovec_t){(char *)iov[i].base + skipped, length};
            used += length != 0;
            listed += length;
            skip -= skipped;
        }
        if ((listed += marks) == 0) {
            return UCS_OK;
        }
        status = ucs_sock_send(self->fd, list, used, &sent);
        marks = ucs_min(marks, sent);
        self->tx.written += sent;
        self->tx.start += marks;
        self->tx.left -= sent - marks;
        self->tx.sent += sent - marks;
        *moved_p += sent - marks;
    } while (status == UCS_OK && sent == listed);
    return status;
}

static ucs_status_t send_data(uct_ssl_t *super, const ucs_iovec_t *iov, size_t count,
                              size_t *moved_p)
{
    uct_tcp_receipts_t *self = lock(super);
    ucs_status_t status = write_out(self, iov, count, moved_p);

    ucs_mutex_unlock(&self->lock);
    return status;
}

/* Receiving. */

static ucs_status_t obey_mark(uct_tcp_receipts_t *self)
{
    uint64_t bytes = self->rx.mark >> UCT_TCP_MARK_SHIFT;

    self->rx.mark_length = 0;
    if (self->rx.mark == uct_tcp_mark(UCT_TCP_MARK_DATA, bytes) && bytes != 0) {
        self->rx.left = bytes;
    } else if (self->rx.mark == uct_tcp_mark(UCT_TCP_MARK_ASK, 0)) {
        self->tx.must_answer = true;
    } else if (self->rx.mark == uct_tcp_mark(UCT_TCP_MARK_RECEIPT, bytes) &&
               bytes >= self->tx.confirmed && bytes <= self->tx.sent) {
        self->tx.confirmed = bytes;
    } else {
        self->rx.is_faulty = true;
        return UCS_ERR_IO_ERROR;
    }
    return UCS_OK;
}

/* Takes the marks out of the bytes that have just been read to `end`. */
static ucs_status_t parse(uct_tcp_receipts_t *self, size_t length)
{
    const char *next = self->rx.data + self->rx.end;
    ucs_status_t status = UCS_OK;

    for (size_t part; length != 0 && status == UCS_OK; next += part, length -= part) {
        if (self->rx.left != 0) {
            part = ucs_min(length, (size_t)self->rx.left);
            memmove(self->rx.data + self->rx.end, next, part);
            self->rx.end += part;
            self->rx.left -= part;
            self->rx.taken += part;
        } else {
            part = ucs_min(length, sizeof(self->rx.mark) - self->rx.mark_length);
            memcpy((char *)&self->rx.mark + self->rx.mark_length, next, part);
            self->rx.mark_length += part;
            status = self->rx.mark_length == sizeof(self->rx.mark) ? obey_mark(self) : UCS_OK;
        }
    }
    return status;
}

static ucs_status_t make_room(uct_tcp_receipts_t *self)
{
    if (self->rx.start != 0) {
        self->rx.end -= self->rx.start;
        memmove(self->rx.data, self->rx.data + self->rx.start, self->rx.end);
        self->rx.start = 0;
    }
    size_t size = self->rx.end + READ_BYTES;
    char *data = self->rx.size < size ? realloc(self->rx.data, size) : self->rx.data;

    if (data != NULL) {
        self->rx.data = data;
        self->rx.size = ucs_max(self->rx.size, size);
    }
    return data != NULL ? UCS_OK : UCS_ERR_NO_MEMORY;
}

/* Reads until the socket is empty or `enough` is kept, and then writes the marks that are due. */
static void take_input(uct_tcp_receipts_t *self, size_t enough)
{
    size_t length = READ_BYTES;

    for (unsigned i = 0;
         i < READS_PER_CALL && length != 0 && self->rx.end - self->rx.start < enough; i++) {
        if (self->rx.status != UCS_OK || (self->rx.status = make_room(self)) != UCS_OK) {
            break;
        }
        ucs_iovec_t iov = {self->rx.data + self->rx.end, READ_BYTES};
        ucs_status_t status = ucs_sock_recv(self->fd, &iov, 1, &length);

        /* An exit discards input, which leaves a hole before these bytes. */
        self->rx.status = uct_tcp_is_exiting ? UCS_ERR_CONNECTION_RESET
                          : status == UCS_OK ? parse(self, length)
                                             : status;
    }
    (void)write_out(self, NULL, 0, &length); /* The input shows an error too. */
}

/* Returns the new `has_input`. */
static bool unlock_input(uct_tcp_receipts_t *self)
{
    bool has_input = self->rx.start < self->rx.end || self->rx.status != UCS_OK;

    __atomic_store_n(&self->super.has_input, has_input, __ATOMIC_RELAXED);
    ucs_mutex_unlock(&self->lock);
    return has_input;
}

static ucs_status_t receive_data(uct_ssl_t *super, const ucs_iovec_t *iov, size_t count,
                                 size_t *moved_p)
{
    uct_tcp_receipts_t *self = lock(super);

    take_input(self, 1);
    *moved_p = 0;
    for (size_t i = 0; i < count && self->rx.start < self->rx.end; i++) {
        size_t length = ucs_min(iov[i].length, self->rx.end - self->rx.start);
        memcpy(iov[i].base, self->rx.data + self->rx.start, length);
        self->rx.start += length;
        *moved_p += length;
    }
    ucs_status_t status = *moved_p != 0 ? UCS_OK : self->rx.status;
    unlock_input(self);
    return status;
}

/* Only a flush calls this, so it asks for a receipt. */
static ucs_sock_output_t output(uct_ssl_t *super)
{
    uct_tcp_receipts_t *self = lock(super);

    self->tx.must_ask = self->tx.asked < self->tx.sent;
    take_input(self, UCT_TCP_UNREAD_BYTES);

    /* A peer that has gone cannot answer, and has nothing more to lose. */
    ucs_sock_output_t output = ucs_sock_output(self->fd, self->tx.written);
    if (!output.is_peer_gone || output.unacked != 0) {
        output.unacked = output.unsent = self->tx.sent - self->tx.confirmed;
    }
    unlock_input(self);
    return output;
}

static const char *problem(uct_ssl_t *super)
{
    uct_tcp_receipts_t *self = lock(super);
    const char *text = self->rx.is_faulty ? "sent a bad mark: the peer is faulty or not Weft"
                       : self->rx.status != UCS_OK && self->rx.status != UCS_ERR_CONNECTION_RESET
                           ? "can no longer be read from: check the network, and this host's memory"
                           : NULL;

    ucs_mutex_unlock(&self->lock);
    return text;
}

static void close_receipts(uct_ssl_t *super)
{
    free(((uct_tcp_receipts_t *)super)->rx.data);
    free(super);
}

static const uct_ssl_ops_t ops = {.close = close_receipts,
                                  .send = send_data,
                                  .recv = receive_data,
                                  .output = output,
                                  .problem = problem};

uct_ssl_t *uct_tcp_receipts_open(ucs_fd_t fd)
{
    uct_tcp_receipts_t *self = calloc(1, sizeof(*self));

    if (self == NULL) {
        return NULL;
    }
    self->super.ops = &ops;
    self->fd = fd;
    return &self->super;
}

bool uct_tcp_receipts_serve(uct_ssl_t *super)
{
    if (super == NULL || super->ops != &ops) {
        return false;
    }
    uct_tcp_receipts_t *self = lock(super);
    bool had_input = super->has_input;

    take_input(self, UCT_TCP_UNREAD_BYTES);
    if (self->rx.start == self->rx.end) {
        free(self->rx.data); /* Only here, so that a polling owner does not allocate each time. */
        self->rx.data = NULL;
        self->rx.start = self->rx.end = self->rx.size = 0;
    }
    return unlock_input(self) && !had_input;
}
