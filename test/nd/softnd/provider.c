/* softnd's exports and settings, its provider, and its adapters with their addresses. */
#include "softnd.h"

#include <stdio.h>

#define SOFT_EXPORT __declspec(dllexport)
#define SOFT_SETTING(name)                                                                         \
    {                                                                                              \
#name, &soft_settings.name                                                                 \
    }

soft_settings_t soft_settings;
static bool soft_configured;

static const soft_settings_t soft_defaults = {.adapters = 1,
                                              .sge = SOFT_SGE_MAX,
                                              .read_sge = 4,
                                              .inline_size = SOFT_INLINE_MAX,
                                              .transfer = 1U << 30,
                                              .registration = 1U << 31,
                                              .reads = 16,
                                              .depth = 4095,
                                              .cq_depth = 65536,
                                              .private_data = SOFT_PRIVATE_MAX,
                                              .pend = 1};

static const struct {
    const char *name;
    ULONG *value;
} soft_names[] = {
    SOFT_SETTING(adapters),        SOFT_SETTING(sge),
    SOFT_SETTING(read_sge),        SOFT_SETTING(inline_size),
    SOFT_SETTING(transfer),        SOFT_SETTING(registration),
    SOFT_SETTING(reads),           SOFT_SETTING(depth),
    SOFT_SETTING(cq_depth),        SOFT_SETTING(private_data),
    SOFT_SETTING(documents),       SOFT_SETTING(pend),
    SOFT_SETTING(remove_at_post),  SOFT_SETTING(fail_post),
    SOFT_SETTING(fail_completion), SOFT_SETTING(fail_register),
    SOFT_SETTING(reject_connect),  SOFT_SETTING(removed),
    SOFT_SETTING(version_1),       SOFT_SETTING(timeout),
    SOFT_SETTING(cut_off),
};

static ULONG *soft_find_setting(const char *name, size_t length)
{
    for (size_t i = 0; i < ARRAYSIZE(soft_names); i++) {
        if (strlen(soft_names[i].name) == length && memcmp(soft_names[i].name, name, length) == 0) {
            return soft_names[i].value;
        }
    }
    return NULL;
}

static bool soft_parse(const char *text)
{
    while (*text != '\0') {
        size_t length = strcspn(text, "=");
        ULONG *value = soft_find_setting(text, length);
        char *end = NULL;
        if (value != NULL && text[length] == '=') {
            *value = strtoul(text + length + 1, &end, 0);
        }
        if (end == NULL || end == text + length + 1 || (*end != ',' && *end != '\0')) {
            fprintf(stderr, "softnd: cannot understand '%s'\n", text);
            return false;
        }
        text = end + (*end == ',');
    }
    return true;
}

static bool soft_configure(const char *text)
{
    char variable[512] = "";
    GetEnvironmentVariableA("SOFTND", variable, sizeof(variable));
    soft_settings = soft_defaults;
    soft_configured = soft_parse(variable) && soft_parse(text);
    soft_settings.sge = min(soft_settings.sge, SOFT_SGE_MAX);
    soft_settings.read_sge = min(soft_settings.read_sge, soft_settings.sge);
    soft_settings.inline_size = min(soft_settings.inline_size, SOFT_INLINE_MAX);
    soft_settings.private_data = min(soft_settings.private_data, SOFT_PRIVATE_MAX);
    return soft_configured;
}

bool soft_fault(ULONG *countdown)
{
    return *countdown != 0 && --*countdown == 0;
}

UINT64 soft_address_owner(const SOCKADDR_INET *address)
{
    UINT64 id = address->si_family == AF_INET6
                    ? IN6_IS_ADDR_LOOPBACK(&address->Ipv6.sin6_addr)
                    : ntohl(address->Ipv4.sin_addr.s_addr) - (INADDR_LOOPBACK - 1);
    return id <= soft_settings.adapters ? id : 0;
}

static ULONG soft_address_length(ADDRESS_FAMILY family)
{
    return family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}

bool soft_address_read(const struct sockaddr *from, ULONG length, SOCKADDR_INET *to)
{
    if (length < sizeof(*from) || (from->sa_family != AF_INET && from->sa_family != AF_INET6) ||
        length < soft_address_length(from->sa_family)) {
        return false;
    }
    memset(to, 0, sizeof(*to));
    memcpy(to, from, soft_address_length(from->sa_family));
    return true;
}

/* Stores the size of an answer, and returns whether the caller's buffer holds it. */
static bool soft_fits(ULONG *size, size_t needed)
{
    bool fits = *size >= needed;
    *size = (ULONG)needed;
    return fits;
}

HRESULT soft_address_write(const SOCKADDR_INET *from, struct sockaddr *to, ULONG *size)
{
    if (!soft_fits(size, soft_address_length(from->si_family))) {
        return ND_BUFFER_OVERFLOW;
    }
    memcpy(to, from, *size);
    return ND_SUCCESS;
}

static HRESULT soft_list_addresses(UINT64 first, UINT64 last, SOCKET_ADDRESS_LIST *list,
                                   ULONG *size)
{
    size_t count = last == 0 ? 0 : last + 1 - first + (first == 1);
    size_t head = offsetof(SOCKET_ADDRESS_LIST, Address) + count * sizeof(SOCKET_ADDRESS);
    if (!soft_fits(size, head + count * sizeof(SOCKADDR_INET))) {
        return ND_BUFFER_OVERFLOW;
    }
    SOCKET_ADDRESS *entry = list->Address;
    SOCKADDR_INET *address = (SOCKADDR_INET *)((char *)list + head);
    list->iAddressCount = (INT)count;
    for (UINT64 id = first; id < first + count; id++, entry++, address++) {
        memset(address, 0, sizeof(*address));
        if (id <= last) {
            address->si_family = AF_INET;
            address->Ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK - 1 + (ULONG)id);
        } else {
            address->si_family = AF_INET6;
            address->Ipv6.sin6_addr.s6_addr[15] = 1;
        }
        entry->lpSockaddr = (struct sockaddr *)address;
        entry->iSockaddrLength = (INT)soft_address_length(address->si_family);
    }
    return ND_SUCCESS;
}

static HRESULT WINAPI soft_adapter_query(nd_adapter_t *self, nd_adapter_info_t *info, ULONG *size)
{
    SOFT_LOCKED;
    const soft_settings_t *settings = &soft_settings;
    if (!soft_fits(size, sizeof(*info))) {
        return ND_BUFFER_OVERFLOW;
    }
    if (info->InfoVersion != (settings->documents ? ND_VERSION_1 : ND_VERSION_2)) {
        return ND_INVALID_PARAMETER;
    }
    *info = (nd_adapter_info_t){.InfoVersion = info->InfoVersion,
                                .AdapterId = ((soft_adapter_t *)self)->id,
                                .MaxRegistrationSize = settings->registration,
                                .MaxInitiatorSge = settings->sge,
                                .MaxReceiveSge = settings->sge,
                                .MaxReadSge = settings->read_sge,
                                .MaxTransferLength = settings->transfer,
                                .MaxInlineDataSize = settings->inline_size,
                                .MaxInboundReadLimit = settings->reads,
                                .MaxOutboundReadLimit = settings->reads,
                                .MaxReceiveQueueDepth = settings->depth,
                                .MaxInitiatorQueueDepth = settings->depth,
                                .MaxCompletionQueueDepth = settings->cq_depth,
                                .InlineRequestThreshold = settings->inline_size,
                                .LargeRequestThreshold = SOFT_SLOT_BYTES,
                                .MaxCallerData = settings->private_data,
                                .MaxCalleeData = settings->private_data,
                                .AdapterFlags = ND_ADAPTER_FLAG_IN_ORDER_DMA_SUPPORTED |
                                                ND_ADAPTER_FLAG_LOOPBACK_CONNECTIONS_SUPPORTED};
    return ND_SUCCESS;
}

static HRESULT WINAPI soft_adapter_addresses(nd_adapter_t *self, SOCKET_ADDRESS_LIST *list,
                                             ULONG *size)
{
    UINT64 id = ((soft_adapter_t *)self)->id;
    return soft_list_addresses(id, id, list, size);
}

static HRESULT WINAPI soft_create_srq(nd_adapter_t *self SOFT_UNUSED, const GUID *iid SOFT_UNUSED,
                                      HANDLE file SOFT_UNUSED, ULONG depth SOFT_UNUSED,
                                      ULONG max_sge SOFT_UNUSED, ULONG threshold SOFT_UNUSED,
                                      USHORT group SOFT_UNUSED, KAFFINITY affinity SOFT_UNUSED,
                                      void **out SOFT_UNUSED)
{
    return ND_NOT_SUPPORTED;
}

static HRESULT WINAPI soft_create_srq_qp(nd_adapter_t *self SOFT_UNUSED,
                                         const GUID *iid SOFT_UNUSED,
                                         nd_cq_t *receive_cq SOFT_UNUSED,
                                         nd_cq_t *initiator_cq SOFT_UNUSED, void *srq SOFT_UNUSED,
                                         void *context SOFT_UNUSED, ULONG depth SOFT_UNUSED,
                                         ULONG max_sge SOFT_UNUSED, ULONG max_inline SOFT_UNUSED,
                                         nd_qp_t **out SOFT_UNUSED)
{
    return ND_NOT_SUPPORTED;
}

static bool soft_adapter_step(soft_object_t *object)
{
    soft_adapter_t *adapter = (soft_adapter_t *)object;
    if (soft_settings.removed && !adapter->removed) {
        soft_remove(adapter);
    }
    return false;
}

static void soft_adapter_destroy(soft_object_t *object)
{
    soft_adapter_t *adapter = (soft_adapter_t *)object;
    while (adapter->files != NULL) {
        soft_file_t *file = adapter->files;
        adapter->files = file->next;
        CloseHandle(file->reader);
        CloseHandle(file->writer);
        free(file);
    }
    soft_adapters--;
}

static const nd_adapter_ops_t soft_adapter_ops = {.unknown = SOFT_UNKNOWN_OPS,
                                                  .CreateOverlappedFile = soft_create_file,
                                                  .Query = soft_adapter_query,
                                                  .QueryAddressList = soft_adapter_addresses,
                                                  .CreateCompletionQueue = soft_create_cq,
                                                  .CreateMemoryRegion = soft_create_mr,
                                                  .CreateMemoryWindow = soft_create_mw,
                                                  .CreateSharedReceiveQueue = soft_create_srq,
                                                  .CreateQueuePair = soft_create_qp,
                                                  .CreateQueuePairWithSrq = soft_create_srq_qp,
                                                  .CreateConnector = soft_create_connector,
                                                  .CreateListener = soft_create_listener};

static const soft_class_t soft_adapter_class = {.ops = &soft_adapter_ops,
                                                .iid = &ND_IID_ADAPTER,
                                                .size = sizeof(soft_adapter_t),
                                                .step = soft_adapter_step,
                                                .destroy = soft_adapter_destroy};

static HRESULT WINAPI soft_provider_addresses(nd_provider_t *self SOFT_UNUSED,
                                              SOCKET_ADDRESS_LIST *list, ULONG *size)
{
    SOFT_LOCKED;
    return soft_list_addresses(1, soft_settings.adapters, list, size);
}

static HRESULT WINAPI soft_provider_resolve(nd_provider_t *self SOFT_UNUSED,
                                            const struct sockaddr *address, ULONG length,
                                            UINT64 *adapter_id)
{
    SOFT_LOCKED;
    SOCKADDR_INET copy;
    *adapter_id = soft_address_read(address, length, &copy) ? soft_address_owner(&copy) : 0;
    return *adapter_id == 0 ? ND_INVALID_ADDRESS : ND_SUCCESS;
}

static HRESULT WINAPI soft_provider_open(nd_provider_t *self SOFT_UNUSED, const GUID *iid,
                                         UINT64 adapter_id, nd_adapter_t **out)
{
    HRESULT status = ND_INVALID_PARAMETER;
    {
        SOFT_LOCKED;
        if (adapter_id != 0 && adapter_id <= soft_settings.adapters) {
            status = soft_create(&soft_adapter_class, NULL, iid, NULL, out);
        }
        if (status == ND_SUCCESS) {
            ((soft_adapter_t *)*out)->id = adapter_id;
            soft_adapters++;
        }
    }
    soft_engine_adjust();
    return status;
}

static const nd_provider_ops_t soft_provider_ops = {.unknown = SOFT_UNKNOWN_OPS,
                                                    .QueryAddressList = soft_provider_addresses,
                                                    .ResolveAddress = soft_provider_resolve,
                                                    .OpenAdapter = soft_provider_open};

static const soft_class_t soft_provider_class = {
    .ops = &soft_provider_ops, .iid = &ND_IID_PROVIDER, .size = sizeof(soft_object_t)};

/* The system's headers declare these two without the attribute. */
/* NOLINTBEGIN(clang-diagnostic-dll-attribute-on-redeclaration) */
SOFT_EXPORT HRESULT WINAPI DllGetClassObject(const GUID *class_id SOFT_UNUSED, const GUID *iid,
                                             void **out)
{
    SOFT_LOCKED;
    if (!soft_configured && !soft_configure("")) {
        return ND_INVALID_PARAMETER;
    }
    return soft_settings.version_1 ? E_NOINTERFACE
                                   : soft_create(&soft_provider_class, NULL, iid, NULL, out);
}

SOFT_EXPORT HRESULT WINAPI DllCanUnloadNow(void)
{
    SOFT_LOCKED;
    return soft_live == 0 ? S_OK : S_FALSE;
}
/* NOLINTEND(clang-diagnostic-dll-attribute-on-redeclaration) */

/* For tests: applies `text` over the defaults and the variable. False if it is malformed. */
SOFT_EXPORT bool softnd_configure(const char *text)
{
    SOFT_LOCKED;
    bool understood = soft_configure(text);
    soft_step_all();
    return understood;
}
