/* Collects what is logged while it lives, in place of the default handler. */
#ifndef TEST_UCS_LOG_CAPTURE_H
#define TEST_UCS_LOG_CAPTURE_H

#include <ucs/debug/log_def.h>

#include <gtest/gtest.h>

#include <string>
#include <vector>

class LogCapture
{
  public:
    LogCapture()
    {
        lines.clear();
        ucs_log_push_handler(record);
    }

    ~LogCapture()
    {
        ucs_log_pop_handler();
        EXPECT_EQ(take(), "") << "nothing more should have been logged";
    }

    /* The lines since the last call, each as "LEVEL text\n". */
    static std::string take()
    {
        std::string all;

        all.swap(lines);
        return all;
    }

  private:
    static ucs_log_func_rc_t record(const char *, unsigned, const char *, ucs_log_level_t level,
                                    const ucs_log_component_config_t *, const char *format,
                                    va_list args)
    {
        char text[2048];

        vsnprintf(text, sizeof(text), format, args);
        lines += std::string(ucs_log_level_names[level]) + " " + text + "\n";
        return UCS_LOG_FUNC_RC_STOP;
    }

    static inline std::string lines;
};

inline testing::AssertionResult one_line_with(const std::string &lines, const std::string &part)
{
    if (lines.find('\n') + 1 == lines.size() && lines.find(part) != std::string::npos) {
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "expected one line with \"" << part << "\":\n" << lines;
}

#endif
