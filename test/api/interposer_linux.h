/*
 * Stands between Weft's libraries and the C library, to count what they hold and to make their
 * calls fail. It rewrites their import tables, so the test's own calls are not affected and the
 * sanitizers still see everything.
 */
#ifndef TEST_API_INTERPOSER_LINUX_H
#define TEST_API_INTERPOSER_LINUX_H

#include <map>
#include <set>
#include <string>

/* It is in place for as long as it lives. There is one at a time. */
class Interposer
{
  public:
    Interposer();
    Interposer(const Interposer &) = delete;
    Interposer &operator=(const Interposer &) = delete;
    ~Interposer();

    /* Starts counting calls afresh, and fails the call of `function` with this number, from 1. */
    static void fail_call(const std::string &function, size_t number);
    static bool has_failed();
    /* How often each function that can fail has been called since then. */
    static std::map<std::string, size_t> calls();
    /* The heap and private mappings that were obtained through it and are not given back. */
    static size_t bytes_held();
};

std::set<int> open_descriptors();
/* The lines of /proc/self/maps that are shared mappings. */
size_t shared_mappings();

#endif
