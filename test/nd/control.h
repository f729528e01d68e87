/* Loads softnd.dll, from where UCX_ND_PROVIDER says, and sets its limits and faults. */
#ifndef TEST_ND_CONTROL_H
#define TEST_ND_CONTROL_H

#include <uct/nd/ndspi.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace softnd
{

inline std::string path()
{
    const char *value = getenv("UCX_ND_PROVIDER");
    return value == nullptr ? "softnd.dll" : value;
}

template <typename Function> Function find(const char *name)
{
    static HMODULE library = LoadLibraryA(path().c_str());
    FARPROC address = library == nullptr ? nullptr : GetProcAddress(library, name);
    if (address == nullptr) {
        throw std::runtime_error("set UCX_ND_PROVIDER to the path of softnd.dll");
    }
    return reinterpret_cast<Function>(reinterpret_cast<void (*)()>(address));
}

/* Replaces what an earlier call set. */
inline void configure(const std::string &settings)
{
    if (!find<bool (*)(const char *)>("softnd_configure")(settings.c_str())) {
        throw std::invalid_argument(settings);
    }
}

/* Whether every object was released, and every region deregistered. */
inline bool is_idle()
{
    return find<nd_can_unload_now_t>("DllCanUnloadNow")() == S_OK;
}

} // namespace softnd

#endif
