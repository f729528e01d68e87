/* Finding NetworkDirect providers, and the adapters that they serve. */
#ifndef UCT_ND_CATALOG_H
#define UCT_ND_CATALOG_H

#include <uct/nd/ndspi.h>

#include <ucs/sys/socket.h>
#include <uct/base/transport.h>

enum {
    UCT_ND_ADDRESSES_MAX = 16
};

/* The calls that read the Winsock catalog. Tests put their own in `uct_nd_catalog`. */
typedef struct uct_nd_catalog {
    int(WINAPI *enumerate)(INT *protocols, WSAPROTOCOL_INFOW *entries, DWORD *size, INT *error);
    int(WINAPI *get_path)(GUID *provider_id, WCHAR *path, INT *length, INT *error);
} uct_nd_catalog_t;

extern uct_nd_catalog_t uct_nd_catalog;

/* An adapter that is not open yet. Its best address comes first, and gives it its name. */
typedef struct uct_nd_place {
    char name[UCT_DEVICE_NAME_MAX];
    UINT64 id;
    unsigned count;
    ucs_sockaddr_t addresses[UCT_ND_ADDRESSES_MAX];
} uct_nd_place_t;

/* Returns true to be shown no more. */
typedef bool (*uct_nd_visit_t)(nd_provider_t *provider, const uct_nd_place_t *place, void *arg);

/*
 * Shows each adapter of the provider in the DLL at `path`, or of all in the catalog if that is
 * empty. Only a bad `path` is an error: a broken entry in the catalog is passed over.
 */
ucs_status_t uct_nd_walk(const char *path, uct_nd_visit_t visit, void *arg);

#endif
