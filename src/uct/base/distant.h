/* Filling a connection's buffer for a reader whose core shares no cache with the writer's. */
#ifndef UCT_DISTANT_H
#define UCT_DISTANT_H

#include <ucs/sys/copy.h>
#include <uct/base/transport.h>

/*
 * Writes the last bytes of a message into what `reserve` lent, for a distant core. The line after
 * them is cleared too, in which a ring's next header goes, as a plain store would wait for it.
 */
static inline void uct_conn_stream(uct_conn_t *conn, void *to, const void *from, size_t length)
{
    static const char zeros[UCS_STREAM_LINE] = {0};
    char *end = (char *)to + length;

    conn->cleared_line = end + -(uintptr_t)end % UCS_STREAM_LINE;
    ucs_stream_line(conn->cleared_line, zeros);
    ucs_copy_streaming(to, from, length);
}

#endif
