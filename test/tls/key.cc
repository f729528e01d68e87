/* Gives every peer and socket of this program a key, and chooses which tcp tests run with it. */
#include "key.h"

#include <openssl/ssl.h>

Key make_key(const std::string &bytes)
{
    std::string path = testing::TempDir() + "weft-key-XXXXXX";
    int fd = mkstemp(path.data());
    uct_ssl_config_t config = {path.data(), {}};
    uct_ssl_key_t *key = nullptr;

    EXPECT_EQ(write(fd, bytes.data(), bytes.size()), ssize_t(bytes.size()));
    close(fd);
    ucs_status_t status = uct_ssl_key_open(&config, &key);
    unlink(path.c_str());
    if (status != UCS_OK || key == nullptr) {
        throw std::runtime_error("cannot open a key");
    }
    return {key, uct_ssl_key_close};
}

namespace
{

const char left_out[] =
    /* These take seconds, and a key changes nothing in what they wait for. */
    "Exit.ByDefault*:Exit.WaitsForAPeerThatReadsSlowly:Exit.GivesUpOn*:Tcp.AServerThatAlways*:"
    "Tcp.AFullBacklog*:"
    /* What OpenSSL keeps for a parent's thread is a leak in a child that exits. */
    "Exit.OfAForkedChild*:"
    /* With a key, a decoy that does not answer is not even sent a probe. */
    "Tcp.Decoys*";

void set_up()
{
    std::string &filter = testing::GTEST_FLAG(filter);

    filter += (filter.find('-') == std::string::npos ? "-" : ":") + std::string(left_out);
    /* As in a program that uses OpenSSL itself, `exit` cleans that up before Weft has finished. */
    OPENSSL_init_ssl(0, nullptr);
    default_key = make_key(pattern(32, 1)).release();
}

const bool is_hooked = (before_tests = set_up) != nullptr;

} // namespace
