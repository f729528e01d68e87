/* Keeps the registered transports, fills in their defaults, and matches them against settings. */
#include <uct/base/registry.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/module.h>
#include <ucs/sys/string.h>
#include <ucs/sys/text.h>
#include <ucs/sys/thread.h>

#include <stdio.h>
#include <stdlib.h>

/* Sorted by name. Modules add to it from whichever thread loads them. */
static struct {
    const uct_tl_t *tls[UCT_TL_MAX];
    unsigned count;
} registry;
static ucs_mutex_t lock;

UCS_FORK_GUARD(lock, NULL)

static ucs_status_t default_list_devices(const void *config UCS_V_UNUSED, uct_device_t **devices_p,
                                         unsigned *count_p)
{
    *devices_p = malloc(sizeof(**devices_p));
    if (*devices_p == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    **devices_p = (uct_device_t){.name = "memory"};
    *count_p = 1;
    return UCS_OK;
}

static ucs_status_t default_md_open(const void *config UCS_V_UNUSED,
                                    const uct_device_t *devices UCS_V_UNUSED,
                                    unsigned count UCS_V_UNUSED, uct_md_h *md_p)
{
    *md_p = calloc(1, sizeof(**md_p));
    return *md_p == NULL ? UCS_ERR_NO_MEMORY : UCS_OK;
}

static void default_md_close(uct_md_h md)
{
    free(md);
}

static ucs_status_t default_borrow_mem(uct_port_t *port, void *address, size_t length,
                                       unsigned flags, uct_mem_h *memh_p)
{
    return port->tl->mem_reg(port->md, address, length, flags | UCT_MD_MEM_FLAG_HIDE_ERRORS,
                             memh_p);
}

static ucs_status_t default_borrow_key(uct_port_t *port, const void *buffer, size_t length,
                                       uct_rkey_t *key_p)
{
    return port->tl->key_unpack(buffer, length, key_p);
}

static ucs_status_t default_send_short(uct_conn_t *conn, unsigned id, uint64_t header,
                                       const void *payload, size_t length)
{
    void *buffer;
    ucs_status_t status = conn->ops.reserve(conn, sizeof(header) + length, &buffer);

    if (status != UCS_OK) {
        return status;
    }
    memcpy(buffer, &header, sizeof(header));
    if (length > 0) {
        memcpy((char *)buffer + sizeof(header), payload, length);
    }
    return conn->ops.commit(conn, id, sizeof(header) + length);
}

static void fill_defaults(uct_tl_t *tl)
{
    if (tl->list_devices == NULL) {
        tl->list_devices = default_list_devices;
    }
    if (tl->md_open == NULL) {
        tl->md_open = default_md_open;
    }
    if (tl->md_close == NULL) {
        tl->md_close = default_md_close;
    }
    if (tl->borrow_mem == NULL && tl->mem_reg != NULL) {
        tl->borrow_mem = default_borrow_mem;
    }
    if (tl->borrow_key == NULL && tl->key_unpack != NULL) {
        tl->borrow_key = default_borrow_key;
    }
    if (tl->conn.send_short == NULL && tl->conn.reserve != NULL) {
        tl->conn.send_short = default_send_short;
    }
}

/* Returns NULL, or why the transport cannot be added. */
static const char *insert(uct_tl_t *tl)
{
    unsigned place = 0;

    if (tl->abi != UCT_TL_ABI) {
        return "it was built for another version of Weft; rebuild it";
    }
    if (strlen(tl->name) >= UCT_TL_NAME_MAX) {
        return "its name is longer than 9 characters; shorten it";
    }
    if (!tl->port_open || !tl->port_close || !tl->port_address || !tl->reaches || !tl->connect ||
        !tl->conn_close) {
        return "its table needs port_open, port_close, port_address, reaches, connect and "
               "conn_close";
    }
    while (place < registry.count && strcmp(registry.tls[place]->name, tl->name) < 0) {
        place++;
    }
    if (place < registry.count && strcmp(registry.tls[place]->name, tl->name) == 0) {
        return "one of that name is loaded already; remove one of the modules";
    }
    if (registry.count == UCT_TL_MAX) {
        return "too many are loaded; remove modules that are not needed";
    }

    fill_defaults(tl);
    for (unsigned i = registry.count++; i > place; i--) {
        registry.tls[i] = registry.tls[i - 1];
    }
    registry.tls[place] = tl;
    return NULL;
}

void uct_tl_register(uct_tl_t *tl)
{
    ucs_mutex_lock(&lock);
    const char *problem = insert(tl);
    ucs_mutex_unlock(&lock);

    /* `abi` and `name` lead the table in every version, so they can be read from any module. */
    if (problem != NULL) {
        ucs_warn("transport %s is not used: %s", tl->name, problem);
    } else if (tl->config != NULL) {
        ucs_config_register(tl->config);
    }
}

static unsigned copy_registry(const uct_tl_t *tls[UCT_TL_MAX])
{
    ucs_mutex_lock(&lock);
    unsigned count = registry.count;
    for (unsigned i = 0; i < count; i++) {
        tls[i] = registry.tls[i];
    }
    ucs_mutex_unlock(&lock);
    return count;
}

/* Whether what a user typed is the first `length` characters of `name`. */
static bool is_name(const char *typed, const char *name, size_t length)
{
    /* In UCX a backslash asks for exactly this transport, without its helpers. */
    typed += typed[0] == '\\';
    return strlen(typed) == length && strncasecmp(typed, name, length) == 0;
}

static bool has_name(const ucs_config_names_array_t *typed, const char *name, size_t length)
{
    for (unsigned i = 0; i < typed->count; i++) {
        if (is_name(typed->names[i], name, length)) {
            return true;
        }
    }
    return false;
}

typedef enum {
    TYPED_NONE,
    TYPED_SOME,
    TYPED_ALL
} typed_t;

/* How many of `names`, which are separated by commas and may be NULL, were typed. */
static typed_t count_typed(const ucs_config_names_array_t *typed, const char *names)
{
    bool found = false;
    bool missed = false;

    while (names != NULL && *names != '\0') {
        size_t length = strcspn(names, ",");

        *(has_name(typed, names, length) ? &found : &missed) = true;
        names += length + strspn(names + length, ", ");
    }
    if (!found) {
        return TYPED_NONE;
    }
    return missed ? TYPED_SOME : TYPED_ALL;
}

bool uct_tl_is_selected(const uct_tl_t *tl, const ucs_config_allow_list_t *list)
{
    if (list->mode == UCS_CONFIG_ALLOW_LIST_ALLOW_ALL) {
        return true;
    }

    bool named = count_typed(&list->array, tl->name) != TYPED_NONE ||
                 count_typed(&list->array, tl->aliases) != TYPED_NONE;
    typed_t variants = count_typed(&list->array, tl->variants);

    if (list->mode == UCS_CONFIG_ALLOW_LIST_NEGATE) {
        return !named && variants != TYPED_ALL;
    }
    return named || variants != TYPED_NONE;
}

bool uct_tl_is_auxiliary(const uct_tl_t *tl, const ucs_config_allow_list_t *list)
{
    for (unsigned i = 0; i < list->array.count && list->mode == UCS_CONFIG_ALLOW_LIST_ALLOW; i++) {
        const char *typed = list->array.names[i], *colon = strchr(typed, ':');
        char stem[32], *name = stem;
        ucs_config_allow_list_t one = {.array = {.names = &name, .count = 1}, .mode = list->mode};

        if (colon != NULL && ucs_same_word(colon, ":aux")) {
            snprintf(stem, sizeof(stem), "%.*s", (int)(colon - typed), typed);
            if (uct_tl_is_selected(tl, &one)) {
                return true;
            }
        }
    }
    return false;
}

/* Whether a name like "mlx5_[0-3]:1" stands for the first `length` characters of `name`. */
static bool is_in_range(const char *typed, const char *name, size_t length)
{
    size_t head = strcspn(typed, "[");
    uint64_t first, last, number = 0;
    const char *dash = typed[head] == '[' ? ucs_read_whole(typed + head + 1, 10, &first) : NULL;
    const char *end = dash != NULL && *dash == '-' ? ucs_read_whole(dash + 1, 10, &last) : NULL;

    if (end == NULL || *end != ']') {
        return false;
    }
    size_t tail = strlen(end + 1);
    if (head + tail >= length || strncasecmp(typed, name, head) != 0 ||
        strncasecmp(end + 1, name + length - tail, tail) != 0) {
        return false;
    }
    for (size_t i = head; i < length - tail; i++) {
        if (name[i] < '0' || name[i] > '9' || (number == 0 && i > head) || number > UINT32_MAX) {
            return false;
        }
        number = number * 10 + (name[i] - '0');
    }
    return number >= first && number <= last;
}

static bool has_device(const ucs_config_names_array_t *typed, const char *name, size_t length)
{
    for (unsigned i = 0; i < typed->count; i++) {
        if (is_in_range(typed->names[i], name, length)) {
            return true;
        }
    }
    return has_name(typed, name, length);
}

bool uct_device_is_selected(const char *device, const ucs_config_allow_list_t *list)
{
    if (list->mode == UCS_CONFIG_ALLOW_LIST_ALLOW_ALL) {
        return true;
    }

    bool named = has_device(&list->array, device, strlen(device)) ||
                 has_device(&list->array, device, strcspn(device, ":"));

    return named == (list->mode == UCS_CONFIG_ALLOW_LIST_ALLOW);
}

static bool covers(const uct_tl_t **tls, unsigned count, const ucs_config_allow_list_t *wanted)
{
    if (wanted == NULL || wanted->mode != UCS_CONFIG_ALLOW_LIST_ALLOW) {
        return false;
    }
    for (unsigned i = 0; i < wanted->array.count; i++) {
        ucs_config_allow_list_t one = {.array = {.names = &wanted->array.names[i], .count = 1},
                                       .mode = UCS_CONFIG_ALLOW_LIST_ALLOW};
        bool known = false;

        for (unsigned j = 0; j < count && !known; j++) {
            known = uct_tl_is_selected(tls[j], &one);
        }
        if (!known) {
            return false;
        }
    }
    return true;
}

unsigned uct_tl_list(const ucs_config_allow_list_t *wanted, const uct_tl_t *tls[UCT_TL_MAX])
{
    unsigned count = copy_registry(tls);

    if (covers(tls, count, wanted)) {
        return count;
    }
    ucs_modules_load();
    return copy_registry(tls);
}
