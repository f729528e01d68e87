/* What the fixture needs from the operating system. os_linux.cc and os_windows.cc provide it. */
#ifndef TEST_API_OS_H
#define TEST_API_OS_H

#include <cstdint>
#include <cstdio>
#include <string>

namespace os
{

/* One end of a two-way byte stream between a process and its child. */
struct Channel {
    intptr_t in = -1;
    intptr_t out = -1;
};

struct Child {
    intptr_t process = -1;
    Channel channel;
};

/* The transports to test when the environment names none. */
extern const char *const default_transports;

/* Runs this program again, with `role` as its only argument. The child ends if this process does.
 */
Child spawn(const std::string &role);
/* In such a child, its end of the channel. */
Channel parent_channel();
/* Ends a child at once, giving it no chance to clean up. */
void kill(const Child &child);
/* Stops a child and waits until it stands, or lets it go on. False if it has ended. Linux only. */
bool stop(const Child &child);
bool resume(const Child &child);
/* True once, when the child has ended. A signal counts as a status other than zero. */
bool reap(Child &child, int *status);

/* Appends what has arrived, without waiting. False once the other end is gone. */
bool read_some(const Channel &channel, std::string &bytes);
void write_all(const Channel &channel, const std::string &bytes);
void close(Channel &channel);

/* Whether a worker's event descriptor is signalled. It does not wait. */
bool readable(int fd);

/* A new file that goes when it is closed, or NULL. */
FILE *scratch_file();

double now();
void yield();
void sleep(double seconds);
/* Ends the process unless it is called again in time, for calls that block inside the library. */
void watchdog(unsigned seconds);
/* A NULL value removes the variable. */
void set_env(const char *name, const char *value);

} // namespace os

#endif
