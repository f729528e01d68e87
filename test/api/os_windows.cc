/* The fixture's processes, channels and clocks on Windows. */
#include "os.h"

#include <windows.h>

#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace os
{

const char *const default_transports = "self,tcp";

namespace
{

/* Holds the value of the handle that a child writes to. It reads from its standard input. */
const char *const reply_variable = "WEFT_TEST_REPLY_HANDLE";

HANDLE handle(intptr_t value)
{
    return reinterpret_cast<HANDLE>(value);
}

intptr_t number(HANDLE value)
{
    return reinterpret_cast<intptr_t>(value);
}

void check(BOOL success, const char *call)
{
    if (!success) {
        throw std::system_error(static_cast<int>(GetLastError()), std::system_category(), call);
    }
}

HANDLE make_job()
{
    HANDLE job = CreateJobObjectA(nullptr, nullptr);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof(limits));
    return job;
}

void CALLBACK expire(void *, BOOLEAN)
{
    fputs("the test is stuck\n", stderr);
    TerminateProcess(GetCurrentProcess(), 1);
}

} // namespace

Child spawn(const std::string &role)
{
    static HANDLE job = make_job();
    HANDLE down[2], up[2];
    check(CreatePipe(&down[0], &down[1], nullptr, 1 << 16), "CreatePipe");
    check(CreatePipe(&up[0], &up[1], nullptr, 1 << 16), "CreatePipe");
    SetHandleInformation(down[0], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    SetHandleInformation(up[1], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    set_env(reply_variable, std::to_string(number(up[1])).c_str());

    char path[4096];
    check(GetModuleFileNameA(nullptr, path, sizeof(path)) != 0, "GetModuleFileName");
    std::string command = std::string("\"") + path + "\" \"" + role + "\"";
    STARTUPINFOA startup = {};
    startup.cb = sizeof(startup);
    startup.dwFlags = STARTF_USESTDHANDLES;
    startup.hStdInput = down[0];
    startup.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
    startup.hStdError = GetStdHandle(STD_ERROR_HANDLE);
    PROCESS_INFORMATION info = {};
    check(CreateProcessA(path, command.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr,
                         &startup, &info),
          "CreateProcess");
    AssignProcessToJobObject(job, info.hProcess);
    CloseHandle(info.hThread);
    CloseHandle(down[0]);
    CloseHandle(up[1]);
    return {number(info.hProcess), {number(up[0]), number(down[1])}};
}

Channel parent_channel()
{
    return {number(GetStdHandle(STD_INPUT_HANDLE)),
            static_cast<intptr_t>(std::stoll(getenv(reply_variable)))};
}

void kill(const Child &child)
{
    if (child.process != -1) {
        TerminateProcess(handle(child.process), 137);
    }
}

bool reap(Child &child, int *status)
{
    if (child.process == -1 || WaitForSingleObject(handle(child.process), 0) != WAIT_OBJECT_0) {
        return false;
    }
    DWORD code = 1;
    GetExitCodeProcess(handle(child.process), &code);
    CloseHandle(handle(child.process));
    *status = static_cast<int>(code);
    child.process = -1;
    return true;
}

bool read_some(const Channel &channel, std::string &bytes)
{
    DWORD count = 0;
    while (PeekNamedPipe(handle(channel.in), nullptr, 0, nullptr, &count, nullptr)) {
        char buffer[4096];
        if (count == 0) {
            return true;
        }
        if (!ReadFile(handle(channel.in), buffer, sizeof(buffer), &count, nullptr)) {
            break;
        }
        bytes.append(buffer, count);
    }
    return false;
}

void write_all(const Channel &channel, const std::string &bytes)
{
    /* A blocking pipe takes it all. If the peer is gone, the next read reports it. */
    DWORD count = 0;
    WriteFile(handle(channel.out), bytes.data(), static_cast<DWORD>(bytes.size()), &count, nullptr);
}

void close(Channel &channel)
{
    if (channel.in != -1) {
        CloseHandle(handle(channel.in));
        CloseHandle(handle(channel.out));
    }
    channel = {};
}

bool readable(int fd)
{
    return WaitForSingleObject(handle(fd), 0) == WAIT_OBJECT_0;
}

/* Two processes that call tmpfile() at once can pick the same name. "D" deletes on close. */
FILE *scratch_file()
{
    char folder[MAX_PATH] = "";
    GetTempPathA(sizeof(folder), folder);
    std::string path = folder + ("weft-test-" + std::to_string(GetCurrentThreadId()));
    return fopen(path.c_str(), "w+bD");
}

double now()
{
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return static_cast<double>(ticks.QuadPart) / static_cast<double>(rate.QuadPart);
}

void yield()
{
    SwitchToThread();
}

void sleep(double seconds)
{
    Sleep(static_cast<DWORD>(seconds * 1e3) + 1);
}

void watchdog(unsigned seconds)
{
    static HANDLE timer;
    if (timer != nullptr) {
        DeleteTimerQueueTimer(nullptr, timer, nullptr);
        timer = nullptr;
    }
    if (seconds != 0) {
        CreateTimerQueueTimer(&timer, nullptr, expire, nullptr, seconds * 1000, 0, 0);
    }
}

void set_env(const char *name, const char *value)
{
    _putenv_s(name, value == nullptr ? "" : value);
}

} // namespace os
