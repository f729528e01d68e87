/*
 * Registers each API test for each transport and placement, and collects the library's log.
 * README.md lists the environment variables that it reads.
 */
#include "harness.h"

#include <ucs/debug/log_def.h>

#include <algorithm>
#include <cstdarg>
#include <mutex>
#include <sstream>

namespace
{

struct Entry {
    const char *suite;
    const char *name;
    unsigned placements;
    void (*body)();
    const char *file;
    int line;
};

std::vector<Entry> &entries()
{
    static std::vector<Entry> all;
    return all;
}

constexpr char role_flag[] = "--role=";
const char *extra_argument;
Variant current;
std::mutex log_lock;
std::vector<std::string> log_lines;

ucs_log_func_rc_t collect_line(const char *, unsigned, const char *, ucs_log_level_t level,
                               const ucs_log_component_config_t *, const char *format,
                               va_list arguments)
{
    if (level > UCS_LOG_LEVEL_WARN || level == UCS_LOG_LEVEL_FATAL) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }
    char line[2048];
    vsnprintf(line, sizeof(line), format, arguments);
    std::lock_guard<std::mutex> hold(log_lock);
    log_lines.emplace_back(line);
    return UCS_LOG_FUNC_RC_STOP;
}

class ApiTest : public testing::Test
{
  public:
    ApiTest(const Entry &entry, Variant variant) : entry(entry), chosen(std::move(variant))
    {
    }

    void TestBody() override
    {
        current = chosen;
        role().test = std::string(entry.suite) + "." + entry.name;
        role().runs = 0;
        os::watchdog(static_cast<unsigned>(5 * patience()));
        try {
            entry.body();
        } catch (const Leave &) {
            SUCCEED() << "the reason has been reported";
        }
        os::watchdog(0);
        for (const std::string &line : take_log()) {
            ADD_FAILURE_AT(entry.file, entry.line) << "the library logged: " << line;
        }
    }

  private:
    Entry entry;
    Variant chosen;
};

/* A child's output joins its parent's, so it prints failures and nothing else. */
class ChildPrinter : public testing::EmptyTestEventListener
{
    void OnTestPartResult(const testing::TestPartResult &result) override
    {
        if (result.failed()) {
            printf("%s:%d: Failure on side %u\n%s\n",
                   result.file_name() == nullptr ? "?" : result.file_name(), result.line_number(),
                   role().rank, result.message());
            fflush(stdout);
        }
    }
};

void add_test(const Entry &entry, const std::string &transport, Placement placement)
{
    /* UCX_TLS=shm would bring cross-process copy along, and posix does not. */
    std::string tls = transport.rfind("shm", 0) == 0 ? "posix" + transport.substr(3) : transport;
    std::replace(tls.begin(), tls.end(), '+', ',');
    std::string prefix = transport + (placement == two_workers ? "/workers/"
                                      : placement == processes ? "/processes/"
                                                               : "/");
    Variant variant = {transport, tls, placement};
    testing::RegisterTest((prefix + entry.suite).c_str(), entry.name, nullptr, nullptr, entry.file,
                          entry.line,
                          [=]() -> testing::Test * { return new ApiTest(entry, variant); });
}

void add_all_tests()
{
    std::istringstream list(env_or("WEFT_TEST_TLS", os::default_transports));
    bool first = true;
    for (std::string transport; std::getline(list, transport, ','); first = false) {
        for (const Entry &entry : entries()) {
            unsigned possible = transport == "self" ? one_worker : apart;
            for (Placement placement : {one_worker, two_workers, processes}) {
                if ((entry.placements & possible & placement) != 0) {
                    add_test(entry, transport, placement);
                }
            }
            if (entry.placements == once && first) {
                add_test(entry, transport, once);
            }
        }
    }
}

void add_role(const char *argument)
{
    std::istringstream words(argument);
    std::string transport;
    words >> role().rank >> role().run >> transport >> role().test;
    for (const Entry &entry : entries()) {
        if (role().test == std::string(entry.suite) + "." + entry.name) {
            add_test(entry, transport, processes);
        }
    }
    /* What the environment asks of Google Test is meant for the parent. */
    GTEST_FLAG_SET(filter, "*");
    GTEST_FLAG_SET(output, "");
    os::set_env("GTEST_TOTAL_SHARDS", nullptr);
    os::set_env("GTEST_SHARD_INDEX", nullptr);
}

size_t scale()
{
    static const size_t value = std::max(1UL, std::stoul(env_or("WEFT_TEST_SCALE", "1")));
    return value;
}

} // namespace

Registration::Registration(const char *suite, const char *name, unsigned placements, void (*body)(),
                           const char *file, int line) noexcept
{
    entries().push_back({suite, name, placements, body, file, line});
}

Role &role()
{
    static Role value;
    return value;
}

std::string role_argument(unsigned rank)
{
    return role_flag + std::to_string(rank) + " " + std::to_string(role().runs) + " " +
           current.name + " " + role().test;
}

std::string env_or(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value == nullptr || *value == '\0' ? fallback : value;
}

std::string program_argument(const char *fallback)
{
    return extra_argument == nullptr ? fallback : extra_argument;
}

const Variant &variant()
{
    return current;
}

size_t scaled(size_t amount)
{
    return std::max<size_t>(amount / scale(), 1);
}

double patience()
{
    static const double value = std::stod(env_or("WEFT_TEST_DEADLINE", scale() > 1 ? "300" : "60"));
    return value;
}

uint64_t seed()
{
    return std::stoull(env_or("WEFT_TEST_SEED", "1"));
}

void skip(const std::string &why)
{
    [&] { GTEST_SKIP() << why; }();
    throw Leave();
}

void skip_if_scaled()
{
    if (scale() > 1) {
        skip("it moves too much for a run with WEFT_TEST_SCALE");
    }
}

void PrintTo(ucs_status_t status, std::ostream *stream)
{
    *stream << ucs_status_string(status);
}

std::vector<std::string> take_log()
{
    std::vector<std::string> lines;
    std::lock_guard<std::mutex> hold(log_lock);
    lines.swap(log_lines);
    return lines;
}

void expect_one_line(const std::vector<std::string> &words, Where where)
{
    std::vector<std::string> lines = take_log();
    if (lines.size() != 1 || lines[0].find('\n') != std::string::npos) {
        ADD_FAILURE_AT(where.file, where.line)
            << "expected one line in the log, not " << testing::PrintToString(lines);
        return;
    }
    for (const std::string &word : words) {
        if (lines[0].find(word) == std::string::npos) {
            ADD_FAILURE_AT(where.file, where.line) << "'" << word << "' is not in: " << lines[0];
        }
    }
}

int main(int argc, char **argv)
{
    bool child = argc == 2 && strncmp(argv[1], role_flag, strlen(role_flag)) == 0;
    if (child) {
        add_role(argv[1] + strlen(role_flag));
    } else {
        add_all_tests();
    }
    testing::InitGoogleTest(&argc, argv);
    extra_argument = argc > 1 ? argv[1] : nullptr;
    if (child) {
        testing::TestEventListeners &listeners = testing::UnitTest::GetInstance()->listeners();
        delete listeners.Release(listeners.default_result_printer());
        listeners.Append(new ChildPrinter);
    }
    ucs_log_push_handler(collect_line);
    int result = RUN_ALL_TESTS();
    ucs_log_pop_handler();
    /* A child that played its part has left from inside run(). */
    return child ? 1 : result;
}
