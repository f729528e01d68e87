/* What the tests of encryption share. */
#ifndef TEST_TLS_KEY_H
#define TEST_TLS_KEY_H

#include <tcp/child_linux.h>

#include <memory>

using Key = std::unique_ptr<uct_ssl_key_t, void (*)(uct_ssl_key_t *)>;

/* The key of a file that holds these bytes. */
Key make_key(const std::string &bytes);

/* Runs `body` in a process of its own, since one that has logged five warnings leaves out more. */
inline void with_fresh_log(const std::function<void()> &body)
{
    Child child([&](Child &) { body(); });
}

#endif
