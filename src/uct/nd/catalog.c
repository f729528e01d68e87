/* Reads the Winsock catalog, loads providers, and groups their addresses by adapter. */
#include <uct/nd/nd.h>

#include <ucs/sys/windows/system.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ws2spi.h>

enum {
    SERVICE_FLAGS =
        XP1_GUARANTEED_DELIVERY | XP1_GUARANTEED_ORDER | XP1_MESSAGE_ORIENTED | XP1_CONNECT_DATA,
    PROVIDER_FLAGS = PFL_HIDDEN | PFL_NETWORKDIRECT_PROVIDER,
    PATH_CHARS = 1024,
    /* A list may grow between asking for its size and asking for it. */
    SIZING_TRIES = 4
};

uct_nd_catalog_t uct_nd_catalog = {.enumerate = WSCEnumProtocols, .get_path = WSCGetProviderPath};

typedef struct walk {
    uct_nd_visit_t visit;
    void *arg;
    bool done;
    char text[UCS_ERROR_TEXT_MAX];
} walk_t;

/* Peers are likeliest to reach IPv4, and cannot name a link-local address without its scope. */
static int rank(const ucs_sockaddr_t *address)
{
    if (address->any.sa_family == AF_INET) {
        return 2;
    }
    return IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr) ? 0 : 1;
}

static void add_address(uct_nd_place_t *place, ucs_sockaddr_t address)
{
    char text[INET6_ADDRSTRLEN] = "";

    address.v4.sin_port = 0; /* In the same place for both families. */
    if (place->count == 0 || rank(&address) > rank(&place->addresses[0])) {
        inet_ntop(address.any.sa_family,
                  address.any.sa_family == AF_INET ? (void *)&address.v4.sin_addr
                                                   : (void *)&address.v6.sin6_addr,
                  text, sizeof(text));
        /* Of a long one, the end is what tells adapters apart. */
        size_t length = ucs_min(strlen(text), sizeof(place->name) - 1);
        memcpy(place->name, text + strlen(text) - length, length + 1);

        ucs_sockaddr_t displaced = place->count == 0 ? address : place->addresses[0];
        place->addresses[0] = address;
        address = displaced;
    }
    if (place->count < UCT_ND_ADDRESSES_MAX) {
        place->addresses[place->count++] = address;
    }
}

static bool resolve(nd_provider_t *provider, const SOCKET_ADDRESS *entry, ucs_sockaddr_t *address,
                    UINT64 *id_p)
{
    return ucs_sockaddr_import(address, entry->lpSockaddr, entry->iSockaddrLength) &&
           provider->ops->ResolveAddress(provider, entry->lpSockaddr, entry->iSockaddrLength,
                                         id_p) == ND_SUCCESS;
}

/* Takes the addresses of one adapter out of the list. Returns false if none is left. */
static bool take_place(nd_provider_t *provider, SOCKET_ADDRESS_LIST *list, uct_nd_place_t *place)
{
    SOCKET_ADDRESS *entry = list->Address;
    ucs_sockaddr_t address;
    UINT64 id;

    place->count = 0;
    for (INT i = 0; i < list->iAddressCount; i++, entry++) {
        if (entry->lpSockaddr != NULL && resolve(provider, entry, &address, &id) &&
            (place->count == 0 || id == place->id)) {
            place->id = id;
            add_address(place, address);
            entry->lpSockaddr = NULL;
        }
    }
    return place->count != 0;
}

static HRESULT walk_adapters(walk_t *walk, nd_provider_t *provider)
{
    SOCKET_ADDRESS_LIST *list = NULL;
    uct_nd_place_t place;
    ULONG size = 0;
    HRESULT result = provider->ops->QueryAddressList(provider, NULL, &size);

    for (int i = 0; i < SIZING_TRIES && result == ND_BUFFER_OVERFLOW; i++) {
        free(list);
        list = malloc(size);
        result =
            list == NULL ? ND_NO_MEMORY : provider->ops->QueryAddressList(provider, list, &size);
    }
    while (result == ND_SUCCESS && list != NULL && !walk->done &&
           take_place(provider, list, &place)) {
        walk->done = walk->visit(provider, &place, walk->arg);
    }
    free(list);
    return result;
}

/* Returns NULL, or what went wrong. A provider stays loaded, since it may have threads. */
static const char *walk_library(walk_t *walk, const WCHAR *path, const GUID *id)
{
    WCHAR expanded[PATH_CHARS];
    nd_provider_t *provider = NULL;
    DWORD mode;

    if (ExpandEnvironmentStringsW(path, expanded, PATH_CHARS) - 1 >= PATH_CHARS) {
        return "its path is too long";
    }
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
    HMODULE library = LoadLibraryExW(expanded, NULL, 0);
    DWORD error = GetLastError();
    SetThreadErrorMode(mode, NULL);
    if (library == NULL) {
        return ucs_windows_error_text(error, walk->text);
    }

    nd_get_class_object_t get =
        (nd_get_class_object_t)(void (*)(void))GetProcAddress(library, "DllGetClassObject");
    if (get == NULL || GetProcAddress(library, "DllCanUnloadNow") == NULL) {
        FreeLibrary(library);
        return "it does not export DllGetClassObject and DllCanUnloadNow";
    }
    HRESULT result = get(id, &ND_IID_PROVIDER, (void **)&provider);
    if (result != ND_SUCCESS) {
        snprintf(walk->text, sizeof(walk->text), "it has no IND2Provider (status %#lx)", result);
        return walk->text;
    }
    result = walk_adapters(walk, provider);
    nd_release(provider);
    return result == ND_SUCCESS ? NULL : uct_nd_meaning(result)->cause;
}

/* Microsoft's documents give the version as 2, and its loader as ND_VERSION_2. */
static bool is_version_2(const WSAPROTOCOL_INFOW *entry)
{
    return (entry->dwServiceFlags1 & SERVICE_FLAGS) == SERVICE_FLAGS &&
           (entry->dwProviderFlags & PROVIDER_FLAGS) == PROVIDER_FLAGS &&
           (entry->iVersion == ND_VERSION_2 || entry->iVersion == 2) &&
           (entry->iAddressFamily == AF_INET || entry->iAddressFamily == AF_INET6) &&
           entry->iSocketType == -1 && entry->iProtocol == 0 && entry->iProtocolMaxOffset == 0;
}

/* A provider may have an entry for each family. */
static bool is_new_provider(const WSAPROTOCOL_INFOW *entries, int index)
{
    for (int i = 0; i < index; i++) {
        if (is_version_2(&entries[i]) &&
            IsEqualGUID(&entries[i].ProviderId, &entries[index].ProviderId)) {
            return false;
        }
    }
    return is_version_2(&entries[index]);
}

static void walk_catalog(walk_t *walk)
{
    WSAPROTOCOL_INFOW *entries = NULL;
    DWORD size = 0;
    INT error = 0;
    int count = uct_nd_catalog.enumerate(NULL, NULL, &size, &error);

    for (int i = 0; i < SIZING_TRIES && count == SOCKET_ERROR && error == WSAENOBUFS; i++) {
        free(entries);
        entries = malloc(size);
        count = entries == NULL ? 0 : uct_nd_catalog.enumerate(NULL, entries, &size, &error);
    }
    for (int i = 0; entries != NULL && i < count && !walk->done; i++) {
        WCHAR path[PATH_CHARS] = L"";
        INT length = PATH_CHARS - 1;

        if (is_new_provider(entries, i) &&
            uct_nd_catalog.get_path(&entries[i].ProviderId, path, &length, &error) == 0) {
            const char *problem = walk_library(walk, path, &entries[i].ProviderId);
            ucs_debug("NetworkDirect provider %ls: %s", path, problem == NULL ? "loaded" : problem);
        }
    }
    free(entries);
}

ucs_status_t uct_nd_walk(const char *path, uct_nd_visit_t visit, void *arg)
{
    static const GUID no_id;
    walk_t walk = {.visit = visit, .arg = arg};
    WCHAR wide[PATH_CHARS];

    ucs_winsock_start();
    if (path[0] == '\0') {
        walk_catalog(&walk);
        return UCS_OK;
    }
    const char *problem = MultiByteToWideChar(CP_ACP, 0, path, -1, wide, PATH_CHARS) == 0
                              ? "its path is too long"
                              : walk_library(&walk, wide, &no_id);
    if (problem != NULL) {
        ucs_error("UCX_ND_PROVIDER=%s cannot be used: %s; name a NetworkDirect 2 provider's DLL, "
                  "or unset it",
                  path, problem);
        return UCS_ERR_NO_DEVICE;
    }
    return UCS_OK;
}
