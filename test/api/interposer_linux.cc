/* Redirects the imports of Weft's libraries to stubs that count them, track memory, or fail. */
#include "interposer_linux.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace
{

/* Every function here takes at most six integers or pointers, which travel in registers. */
using Word = intptr_t;
using Call = Word (*)(Word, Word, Word, Word, Word, Word);

enum class Failure {
    never,
    minus_one,
    null,
    error_number
};

struct Function {
    const char *name;
    Failure failure;
    int error;
};

constexpr Function functions[] = {{"malloc", Failure::null, ENOMEM},
                                  {"calloc", Failure::null, ENOMEM},
                                  {"realloc", Failure::null, ENOMEM},
                                  {"aligned_alloc", Failure::null, ENOMEM},
                                  {"posix_memalign", Failure::error_number, ENOMEM},
                                  {"strdup", Failure::null, ENOMEM},
                                  {"mmap", Failure::minus_one, ENOMEM},
                                  {"free", Failure::never, 0},
                                  {"munmap", Failure::never, 0},
                                  {"strndup", Failure::null, ENOMEM},
                                  {"pthread_create", Failure::error_number, EAGAIN},
                                  {"memfd_create", Failure::minus_one, EMFILE},
                                  {"ftruncate", Failure::minus_one, EFBIG},
                                  {"fstat", Failure::minus_one, ENOMEM},
                                  {"stat", Failure::minus_one, ENOMEM},
                                  {"gethostname", Failure::minus_one, ENAMETOOLONG},
                                  {"fcntl", Failure::minus_one, EPERM},
                                  {"ioctl", Failure::minus_one, EINVAL},
                                  {"open", Failure::minus_one, EMFILE},
                                  {"fopen", Failure::null, EMFILE},
                                  {"opendir", Failure::null, EMFILE},
                                  {"getrandom", Failure::minus_one, ENOSYS},
                                  {"getifaddrs", Failure::minus_one, ENOMEM},
                                  {"prctl", Failure::minus_one, EINVAL},
                                  {"eventfd", Failure::minus_one, EMFILE},
                                  {"timerfd_create", Failure::minus_one, EMFILE},
                                  {"epoll_create1", Failure::minus_one, EMFILE},
                                  {"epoll_ctl", Failure::minus_one, ENOMEM},
                                  {"epoll_wait", Failure::minus_one, EINTR},
                                  {"poll", Failure::minus_one, EINTR},
                                  {"socket", Failure::minus_one, EMFILE},
                                  {"socketpair", Failure::minus_one, EMFILE},
                                  {"bind", Failure::minus_one, ENOMEM},
                                  {"listen", Failure::minus_one, EADDRINUSE},
                                  {"accept4", Failure::minus_one, ENOMEM},
                                  {"connect", Failure::minus_one, EACCES},
                                  {"getsockname", Failure::minus_one, ENOBUFS},
                                  {"getpeername", Failure::minus_one, ENOBUFS},
                                  {"getsockopt", Failure::minus_one, ENOBUFS},
                                  {"setsockopt", Failure::minus_one, ENOBUFS},
                                  {"send", Failure::minus_one, ENOMEM},
                                  {"sendmsg", Failure::minus_one, ENOMEM},
                                  {"recv", Failure::minus_one, ENOMEM},
                                  {"recvmsg", Failure::minus_one, ENOMEM},
                                  {"process_vm_readv", Failure::minus_one, ENOMEM},
                                  {"process_vm_writev", Failure::minus_one, ENOMEM}};
constexpr size_t function_count = std::size(functions);

struct State {
    std::mutex lock;
    Call real[function_count] = {};
    size_t calls[function_count] = {};
    std::string victim;
    size_t victim_number = 0;
    bool failed = false;
    std::unordered_map<Word, size_t> blocks;
    std::vector<std::pair<Call *, Call>> patches;
} state;

bool is(const Function &function, const char *name)
{
    return strcmp(function.name, name) == 0;
}

void track(const Function &function, const Word *arguments, Word result)
{
    if (is(function, "posix_memalign") && static_cast<int>(result) == 0) {
        state.blocks[*reinterpret_cast<Word *>(arguments[0])] = arguments[2];
    } else if (result == 0 || result == -1) {
        return;
    } else if (is(function, "malloc")) {
        state.blocks[result] = arguments[0];
    } else if (is(function, "calloc")) {
        state.blocks[result] = arguments[0] * arguments[1];
    } else if (is(function, "strdup")) {
        state.blocks[result] = strlen(reinterpret_cast<char *>(result)) + 1;
    } else if (is(function, "realloc") || is(function, "aligned_alloc") ||
               (is(function, "mmap") && (arguments[3] & MAP_PRIVATE) != 0)) {
        state.blocks[result] = arguments[1];
    }
}

Word intercept(size_t index, const std::array<Word, 6> &a)
{
    const Function &function = functions[index];
    std::unique_lock<std::mutex> hold(state.lock);
    /* Only adding to an epoll set needs anything that the kernel could lack. */
    bool can_fail = !is(function, "epoll_ctl") || static_cast<int>(a[1]) == EPOLL_CTL_ADD;
    if (can_fail && ++state.calls[index] == state.victim_number && state.victim == function.name) {
        state.failed = true;
        errno = function.error;
        return function.failure == Failure::null        ? 0
               : function.failure == Failure::minus_one ? -1
                                                        : function.error;
    }
    if (function.failure == Failure::never || is(function, "realloc")) {
        state.blocks.erase(a[0]);
    }
    hold.unlock();
    Word result = state.real[index](a[0], a[1], a[2], a[3], a[4], a[5]);
    int error = errno;
    hold.lock();
    track(function, a.data(), result);
    errno = error;
    return result;
}

template <size_t... index> std::vector<Call> make_stubs(std::index_sequence<index...>)
{
    return {[](Word a, Word b, Word c, Word d, Word e, Word f) {
        return intercept(index, {a, b, c, d, e, f});
    }...};
}

void store(Call *slot, Call target)
{
    Word page = sysconf(_SC_PAGESIZE);
    void *start = reinterpret_cast<void *>(reinterpret_cast<Word>(slot) / page * page);
    mprotect(start, page, PROT_READ | PROT_WRITE);
    __atomic_store_n(slot, target, __ATOMIC_RELEASE);
}

void patch_table(const dl_phdr_info &library, std::map<Word, Word> &dynamic, Word table, Word size)
{
    static const std::vector<Call> stubs = make_stubs(std::make_index_sequence<function_count>());
    const auto *symbols = reinterpret_cast<const ElfW(Sym) *>(dynamic[DT_SYMTAB]);
    const auto *entries = reinterpret_cast<const ElfW(Rela) *>(dynamic[table]);
    for (size_t i = 0; i < dynamic[size] / sizeof(*entries); ++i) {
        const char *name = reinterpret_cast<const char *>(dynamic[DT_STRTAB]) +
                           symbols[ELF64_R_SYM(entries[i].r_info)].st_name;
        for (size_t k = 0; k < function_count; ++k) {
            if (is(functions[k], name)) {
                Call *slot = reinterpret_cast<Call *>(library.dlpi_addr + entries[i].r_offset);
                state.patches.emplace_back(slot, *slot);
                store(slot, stubs[k]);
            }
        }
    }
}

int patch_library(dl_phdr_info *library, size_t, void *)
{
    const char *slash = strrchr(library->dlpi_name, '/');
    if (slash == nullptr || strncmp(slash, "/libuc", 6) != 0) {
        return 0;
    }
    std::map<Word, Word> dynamic;
    for (size_t i = 0; i < library->dlpi_phnum; ++i) {
        const ElfW(Phdr) &header = library->dlpi_phdr[i];
        const auto *entry = reinterpret_cast<ElfW(Dyn) *>(library->dlpi_addr + header.p_vaddr);
        for (; header.p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; ++entry) {
            dynamic[entry->d_tag] = static_cast<Word>(entry->d_un.d_ptr);
        }
    }
    patch_table(*library, dynamic, DT_JMPREL, DT_PLTRELSZ);
    patch_table(*library, dynamic, DT_RELA, DT_RELASZ);
    return 0;
}

} // namespace

Interposer::Interposer()
{
    for (size_t i = 0; i < function_count; ++i) {
        state.real[i] = reinterpret_cast<Call>(dlsym(RTLD_DEFAULT, functions[i].name));
    }
    fail_call("", 0);
    state.blocks.clear();
    dl_iterate_phdr(patch_library, nullptr);
}

Interposer::~Interposer()
{
    for (; !state.patches.empty(); state.patches.pop_back()) {
        store(state.patches.back().first, state.patches.back().second);
    }
}

void Interposer::fail_call(const std::string &function, size_t number)
{
    std::lock_guard<std::mutex> hold(state.lock);
    std::fill_n(state.calls, function_count, 0);
    state.victim = function;
    state.victim_number = number;
    state.failed = false;
}

bool Interposer::has_failed()
{
    std::lock_guard<std::mutex> hold(state.lock);
    return state.failed;
}

std::map<std::string, size_t> Interposer::calls()
{
    std::lock_guard<std::mutex> hold(state.lock);
    std::map<std::string, size_t> counts;
    for (size_t i = 0; i < function_count; ++i) {
        if (functions[i].failure != Failure::never && state.calls[i] > 0) {
            counts[functions[i].name] = state.calls[i];
        }
    }
    return counts;
}

size_t Interposer::bytes_held()
{
    std::lock_guard<std::mutex> hold(state.lock);
    size_t total = 0;
    for (const auto &block : state.blocks) {
        total += block.second;
    }
    return total;
}

std::set<int> open_descriptors()
{
    std::set<int> found;
    if (DIR *folder = opendir("/proc/self/fd")) {
        while (const dirent *entry = readdir(folder)) {
            if (entry->d_name[0] != '.') {
                found.insert(std::stoi(entry->d_name));
            }
        }
        found.erase(dirfd(folder));
        closedir(folder);
    }
    return found;
}

size_t shared_mappings()
{
    std::ifstream maps("/proc/self/maps");
    size_t count = 0;
    for (std::string line; std::getline(maps, line);) {
        count += line[line.find(' ') + 4] == 's' ? 1 : 0;
    }
    return count;
}
