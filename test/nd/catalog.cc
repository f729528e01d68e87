/* How providers are found. Wine's Winsock catalog is a stub, so these tests put in their own. */
#include "control.h"

#include <ucs/debug/log_def.h>
#include <uct/base/registry.h>
#include <uct/nd/catalog.h>

#include <gtest/gtest.h>

#include <functional>
#include <utility>
#include <vector>

namespace
{

using Names = std::vector<std::string>;

/* An entry's ProviderId.Data1 is an index into `paths`. */
std::vector<WSAPROTOCOL_INFOW> entries;
std::vector<std::wstring> paths;
unsigned path_calls;
Names logged;

int WINAPI enumerate(INT *, WSAPROTOCOL_INFOW *buffer, DWORD *size, INT *error)
{
    if (*size < entries.size() * sizeof(*buffer)) {
        *size = entries.size() * sizeof(*buffer);
        *error = WSAENOBUFS;
        return SOCKET_ERROR;
    }
    std::copy(entries.begin(), entries.end(), buffer);
    return static_cast<int>(entries.size());
}

int WINAPI get_path(GUID *id, WCHAR *path, INT *length, INT *error)
{
    path_calls++;
    if (id->Data1 >= paths.size()) {
        *error = WSAEINVAL;
        return SOCKET_ERROR;
    }
    wcsncpy(path, paths[id->Data1].c_str(), *length);
    return 0;
}

WSAPROTOCOL_INFOW good_entry(unsigned provider = 0)
{
    WSAPROTOCOL_INFOW entry = {};
    entry.dwServiceFlags1 = 0x8e;
    entry.dwProviderFlags = 0x14;
    entry.ProviderId.Data1 = provider;
    entry.iVersion = 0x20000;
    entry.iAddressFamily = AF_INET;
    entry.iSocketType = -1;
    return entry;
}

ucs_log_func_rc_t keep_line(const char *, unsigned, const char *, ucs_log_level_t level,
                            const ucs_log_component_config_t *, const char *format, va_list args)
{
    char line[1024];
    vsnprintf(line, sizeof(line), format, args);
    if (level <= UCS_LOG_LEVEL_WARN) {
        logged.emplace_back(line);
    }
    return UCS_LOG_FUNC_RC_STOP;
}

class Catalog : public testing::Test
{
  protected:
    void SetUp() override
    {
        const uct_tl_t *tls[UCT_TL_MAX];
        for (unsigned i = 0, count = uct_tl_list(nullptr, tls); i < count; i++) {
            tl = strcmp(tls[i]->name, "nd") == 0 ? tls[i] : tl;
        }
        ASSERT_NE(tl, nullptr) << "the nd module was not loaded";
        seam = reinterpret_cast<uct_nd_catalog_t *>(
            GetProcAddress(GetModuleHandleA("libuct_nd.dll"), "uct_nd_catalog"));
        ASSERT_NE(seam, nullptr);
        original = *seam;
        *seam = {enumerate, get_path};

        softnd::configure("");
        SetEnvironmentVariableA("CATALOG_TEST_DLL", softnd::path().c_str());
        entries = {good_entry()};
        paths = {L"%CATALOG_TEST_DLL%"};
        path_calls = 0;
        ucs_log_push_handler(keep_line);
    }

    void TearDown() override
    {
        if (seam != nullptr) {
            ucs_log_pop_handler();
            *seam = original;
        }
        EXPECT_EQ(std::exchange(logged, {}), Names());
        EXPECT_TRUE(softnd::is_idle());
    }

    /* Each as its name, followed by its problem if it has one. */
    Names devices(const char *provider = "", ucs_status_t expected = UCS_OK)
    {
        std::vector<char> config(tl->config->size);
        ucs_config_field_t *table = tl->config->table;
        uct_device_t *listed = nullptr;
        unsigned count = 0;
        Names names;

        EXPECT_EQ(ucs_config_parser_set_default_values(config.data(), table), UCS_OK);
        EXPECT_EQ(ucs_config_parser_set_value(config.data(), table, "", "ND_PROVIDER", provider),
                  UCS_OK);
        EXPECT_EQ(tl->list_devices(config.data(), &listed, &count), expected);
        for (unsigned i = 0; i < count; i++) {
            std::string problem = listed[i].problem;
            names.push_back(listed[i].name + (problem.empty() ? "" : ": " + problem));
        }
        free(listed);
        ucs_config_parser_release_opts(config.data(), table);
        return names;
    }

    const Names one = {"127.0.0.1"};
    const uct_tl_t *tl = nullptr;
    uct_nd_catalog_t *seam = nullptr;
    uct_nd_catalog_t original = {};
};

using Change = std::function<void(WSAPROTOCOL_INFOW &)>;

TEST_F(Catalog, TakesEveryVersion2Entry)
{
    const Change changes[] = {[](auto &) {}, [](auto &e) { e.iAddressFamily = AF_INET6; },
                              [](auto &e) { e.dwServiceFlags1 |= XP1_IFS_HANDLES; },
                              [](auto &e) { e.dwProviderFlags |= PFL_MATCHES_PROTOCOL_ZERO; }};
    for (const Change &change : changes) {
        entries = {good_entry()};
        change(entries[0]);
        EXPECT_EQ(devices(), one) << "change " << &change - changes;
    }
}

TEST_F(Catalog, SkipsAnEntryThatBreaksAnyOneRule)
{
    const Change changes[] = {[](auto &e) { e.dwServiceFlags1 ^= XP1_GUARANTEED_DELIVERY; },
                              [](auto &e) { e.dwServiceFlags1 ^= XP1_GUARANTEED_ORDER; },
                              [](auto &e) { e.dwServiceFlags1 ^= XP1_MESSAGE_ORIENTED; },
                              [](auto &e) { e.dwServiceFlags1 ^= XP1_CONNECT_DATA; },
                              [](auto &e) { e.dwProviderFlags ^= PFL_HIDDEN; },
                              [](auto &e) { e.dwProviderFlags ^= PFL_NETWORKDIRECT_PROVIDER; },
                              [](auto &e) { e.iVersion = 1; },
                              [](auto &e) { e.iVersion = 0x20001; },
                              [](auto &e) { e.iAddressFamily = AF_IPX; },
                              [](auto &e) { e.iSocketType = SOCK_STREAM; },
                              [](auto &e) { e.iProtocol = IPPROTO_TCP; },
                              [](auto &e) { e.iProtocolMaxOffset = 1; }};
    for (const Change &change : changes) {
        entries = {good_entry()};
        change(entries[0]);
        EXPECT_EQ(devices(), Names()) << "change " << &change - changes;
    }
    EXPECT_EQ(path_calls, 0U);
}

/* The documents give the version as 2, and Microsoft's loader as 0x20000. */
TEST_F(Catalog, TakesTheVersionAsTheDocumentsWriteIt)
{
    entries[0].iVersion = 2;
    EXPECT_EQ(devices(), one);
}

TEST_F(Catalog, MergesEntriesOfOneProviderAndProvidersOfOneAddress)
{
    entries = {good_entry(0), good_entry(0), good_entry(1)};
    entries[1].iAddressFamily = AF_INET6;
    paths.push_back(paths[0]);
    EXPECT_EQ(devices(), one);
    EXPECT_EQ(path_calls, 2U);
}

TEST_F(Catalog, PassesOverBrokenProvidersQuietly)
{
    paths.insert(paths.end(), {L"C:\\no\\such.dll", L"kernel32.dll"});
    entries = {good_entry(1), good_entry(2), good_entry(3), good_entry(0)};
    EXPECT_EQ(devices(), one);
}

TEST_F(Catalog, IsQuietWithNoProvider)
{
    entries.clear();
    EXPECT_EQ(devices(), Names());
    softnd::configure("adapters=0");
    EXPECT_EQ(devices(softnd::path().c_str()), Names());
}

TEST_F(Catalog, ListsEachAdapterOnceByItsBestAddress)
{
    softnd::configure("adapters=3");
    EXPECT_EQ(devices(), Names({"127.0.0.1", "127.0.0.2", "127.0.0.3"}));
}

TEST_F(Catalog, SaysWhyAnAdapterIsOfNoUse)
{
    softnd::configure("private_data=47");
    EXPECT_EQ(devices(), Names({"127.0.0.1: it carries too little private data for a handshake"}));
    softnd::configure("reads=0");
    EXPECT_EQ(devices(), Names({"127.0.0.1: it cannot read remote memory"}));
}

TEST_F(Catalog, IsNotReadWhenTheSettingNamesAProvider)
{
    EXPECT_EQ(devices(softnd::path().c_str()), one);
    EXPECT_EQ(path_calls, 0U);
}

TEST_F(Catalog, ABadSettingIsOneClearError)
{
    const std::pair<std::string, const char *> cases[] = {
        {"C:\\no\\such.dll", "(error 126)"},
        {"kernel32.dll", "does not export DllGetClassObject"},
        {softnd::path(), "has no IND2Provider"}};
    softnd::configure("version_1=1");
    for (const auto &[path, cause] : cases) {
        EXPECT_EQ(devices(path.c_str(), UCS_ERR_NO_DEVICE), Names());
        ASSERT_EQ(logged.size(), 1U);
        EXPECT_NE(logged[0].find("UCX_ND_PROVIDER=" + path), std::string::npos) << logged[0];
        EXPECT_NE(logged[0].find(cause), std::string::npos) << logged[0];
        logged.clear();
    }
}

} // namespace
