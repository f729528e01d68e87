/* UCT's components, settings, memory domains, memory and keys. Part of <uct/api/uct.h>. */
#ifndef UCT_MD_H_
#define UCT_MD_H_

#include <ucs/datastruct/linear_func.h>
#include <ucs/memory/memory_type.h>
#include <ucs/sys/topo/base/topo.h>
#include <ucs/type/cpu_set.h>
#include <uct/api/uct_def.h>

BEGIN_C_DECLS

typedef struct uct_md_resource_desc {
    char md_name[UCT_MD_NAME_MAX];
} uct_md_resource_desc_t;

enum uct_component_attr_field {
    UCT_COMPONENT_ATTR_FIELD_NAME = UCS_BIT(0),
    UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT = UCS_BIT(1),
    UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES = UCS_BIT(2),
    UCT_COMPONENT_ATTR_FIELD_FLAGS = UCS_BIT(3)
};

enum {
    UCT_COMPONENT_FLAG_CM = UCS_BIT(0),      /* uct_cm_open works. */
    UCT_COMPONENT_FLAG_RKEY_PTR = UCS_BIT(1) /* uct_rkey_ptr works. */
};

typedef struct uct_component_attr {
    uint64_t field_mask;
    char name[UCT_COMPONENT_NAME_MAX];
    unsigned md_resource_count;
    uct_md_resource_desc_t *md_resources; /* The caller's array: ask for the count first. */
    uint64_t flags;
} uct_component_attr_t;

/* Lists the components, one for each transport. They last as long as the process. */
ucs_status_t uct_query_components(uct_component_h **components_p, unsigned *num_components_p);

/* Frees the list, but not the components. */
void uct_release_component_list(uct_component_h *components);

/* Describes a component. It has one domain, or one for each adapter, or none if none is usable. */
ucs_status_t uct_component_query(uct_component_h component, uct_component_attr_t *component_attr);

/*
 * Reads a component's settings from the environment and ucx.conf. With an `env_prefix` of "P",
 * P_UCX_NAME overrides UCX_NAME. `filename` is ignored.
 */
ucs_status_t uct_md_config_read(uct_component_h component, const char *env_prefix,
                                const char *filename, uct_md_config_t **config_p);

/* Frees the settings of a domain, interface or connection manager. Those keep their own copies. */
void uct_config_release(void *config);

/* Writes one setting as text. An unknown name gets UCS_ERR_NO_ELEM. */
ucs_status_t uct_config_get(void *config, const char *name, char *value, size_t max);

/* Changes one setting. An unknown name gets UCS_ERR_NO_ELEM, a bad value UCS_ERR_INVALID_PARAM. */
ucs_status_t uct_config_modify(void *config, const char *name, const char *value);

enum {
    UCT_MD_FLAG_ALLOC = UCS_BIT(0),     /* UCT_ALLOC_METHOD_MD works. */
    UCT_MD_FLAG_REG = UCS_BIT(1),       /* uct_md_mem_reg works. */
    UCT_MD_FLAG_NEED_MEMH = UCS_BIT(2), /* Zero-copy calls want their buffers registered. */
    UCT_MD_FLAG_NEED_RKEY = UCS_BIT(3), /* One-sided calls need a key. */
    UCT_MD_FLAG_ADVISE = UCS_BIT(4),
    UCT_MD_FLAG_FIXED = UCS_BIT(5),    /* It can allocate at a given address. */
    UCT_MD_FLAG_RKEY_PTR = UCS_BIT(6), /* Peers can map what it allocates. */
    /* No domain has the rest. */
    UCT_MD_FLAG_SOCKADDR = UCS_BIT(7),
    UCT_MD_FLAG_INVALIDATE = UCS_BIT(8),
    UCT_MD_FLAG_EXPORTED_MKEY = UCS_BIT(9),
    UCT_MD_FLAG_REG_DMABUF = UCS_BIT(10),
    UCT_MD_FLAG_LAST = UCS_BIT(11)
};

struct uct_md_attr {
    struct {
        uint64_t max_alloc;
        size_t max_reg;
        uint64_t flags; /* UCT_MD_FLAG_* */
        /* Each is a set of UCS_BIT(ucs_memory_type_t). */
        uint64_t reg_mem_types;
        uint64_t detect_mem_types;
        uint64_t alloc_mem_types;
        uint64_t access_mem_types;
    } cap;
    ucs_linear_func_t reg_cost; /* Seconds, by length. */
    char component_name[UCT_COMPONENT_NAME_MAX];
    size_t rkey_packed_size; /* What uct_md_mkey_pack writes. */
    ucs_cpu_set_t local_cpus;
};

/* Opens the domain that uct_component_query named. Any thread may use it. */
ucs_status_t uct_md_open(uct_component_h component, const char *md_name,
                         const uct_md_config_t *config, uct_md_h *md_p);

/* Closes a domain, after its interfaces and its memory. */
void uct_md_close(uct_md_h md);

/* Fills in every field of `md_attr`. */
ucs_status_t uct_md_query(uct_md_h md, uct_md_attr_t *md_attr);

typedef enum {
    UCT_DEVICE_TYPE_NET,
    UCT_DEVICE_TYPE_SHM,
    UCT_DEVICE_TYPE_ACC,
    UCT_DEVICE_TYPE_SELF,
    UCT_DEVICE_TYPE_LAST
} uct_device_type_t;

extern const char *uct_device_type_names[];

/* A transport on a device: what an interface is opened on. */
typedef struct uct_tl_resource_desc {
    char tl_name[UCT_TL_NAME_MAX];
    char dev_name[UCT_DEVICE_NAME_MAX];
    uct_device_type_t dev_type;
    ucs_sys_device_t sys_device;
} uct_tl_resource_desc_t;

/* For printf. */
#define UCT_TL_RESOURCE_DESC_FMT           "%s/%s"
#define UCT_TL_RESOURCE_DESC_ARG(resource) (resource)->tl_name, (resource)->dev_name

/* Lists a domain's usable devices. */
ucs_status_t uct_md_query_tl_resources(uct_md_h md, uct_tl_resource_desc_t **resources_p,
                                       unsigned *num_resources_p);

/* Frees such a list. */
void uct_release_tl_resource_list(uct_tl_resource_desc_t *resources);

typedef enum {
    UCT_SOCKADDR_ACC_LOCAL,
    UCT_SOCKADDR_ACC_REMOTE
} uct_sockaddr_accessibility_t;

/* Returns zero, as no domain has UCT_MD_FLAG_SOCKADDR: use a connection manager. */
int uct_md_is_sockaddr_accessible(uct_md_h md, const ucs_sock_addr_t *sockaddr,
                                  uct_sockaddr_accessibility_t mode);

enum uct_md_mem_flags {
    UCT_MD_MEM_FLAG_NONBLOCK = UCS_BIT(0),    /* Pages may be brought in later. */
    UCT_MD_MEM_FLAG_FIXED = UCS_BIT(1),       /* Allocate at the given address, from a domain. */
    UCT_MD_MEM_FLAG_LOCK = UCS_BIT(2),        /* Bring the pages in now. */
    UCT_MD_MEM_FLAG_HIDE_ERRORS = UCS_BIT(3), /* The caller reports a failure itself. */
    UCT_MD_MEM_ACCESS_REMOTE_PUT = UCS_BIT(5),
    UCT_MD_MEM_ACCESS_REMOTE_GET = UCS_BIT(6),
    UCT_MD_MEM_ACCESS_REMOTE_ATOMIC = UCS_BIT(7),
    UCT_MD_MEM_ACCESS_LOCAL_READ = UCS_BIT(8),
    UCT_MD_MEM_ACCESS_LOCAL_WRITE = UCS_BIT(9),
    UCT_MD_MEM_SYMMETRIC_RKEY = UCS_BIT(10), /* Ignored. */
    UCT_MD_MEM_GVA = UCS_BIT(11),            /* Ignored. */
    UCT_MD_MEM_ACCESS_RMA = UCT_MD_MEM_ACCESS_REMOTE_PUT | UCT_MD_MEM_ACCESS_REMOTE_GET |
                            UCT_MD_MEM_ACCESS_LOCAL_READ | UCT_MD_MEM_ACCESS_LOCAL_WRITE,
    UCT_MD_MEM_ACCESS_ALL = UCT_MD_MEM_ACCESS_RMA | UCT_MD_MEM_ACCESS_REMOTE_ATOMIC
};

/* Registers a range that is not empty, for zero-copy calls and for the access that `flags` give. */
ucs_status_t uct_md_mem_reg(uct_md_h md, void *address, size_t length, unsigned flags,
                            uct_mem_h *memh_p);

/* Ends a registration made by uct_md_mem_reg, and with it every key packed from it. */
ucs_status_t uct_md_mem_dereg(uct_md_h md, uct_mem_h memh);

typedef enum {
    UCT_MADV_NORMAL = 0,
    UCT_MADV_WILLNEED
} uct_mem_advice_t;

/* Accepts a hint on the use of a registered range. It has no effect. */
ucs_status_t uct_md_mem_advise(uct_md_h md, uct_mem_h memh, void *addr, size_t length,
                               uct_mem_advice_t advice);

typedef enum uct_md_mem_attr_field {
    UCT_MD_MEM_ATTR_FIELD_MEM_TYPE = UCS_BIT(0),
    UCT_MD_MEM_ATTR_FIELD_SYS_DEV = UCS_BIT(1),
    UCT_MD_MEM_ATTR_FIELD_BASE_ADDRESS = UCS_BIT(2),
    UCT_MD_MEM_ATTR_FIELD_ALLOC_LENGTH = UCS_BIT(3),
    UCT_MD_MEM_ATTR_FIELD_DMABUF_FD = UCS_BIT(4),
    UCT_MD_MEM_ATTR_FIELD_DMABUF_OFFSET = UCS_BIT(5)
} uct_md_mem_attr_field_t;

typedef struct uct_md_mem_attr {
    uint64_t field_mask;
    ucs_memory_type_t mem_type;
    ucs_sys_device_t sys_dev;
    void *base_address;
    size_t alloc_length;
    int dmabuf_fd;
    size_t dmabuf_offset;
} uct_md_mem_attr_t;

/* Both tell device memory apart, which no domain can, so they answer UCS_ERR_UNSUPPORTED. */
ucs_status_t uct_md_mem_query(uct_md_h md, const void *address, size_t length,
                              uct_md_mem_attr_t *mem_attr);
ucs_status_t uct_md_detect_memory_type(uct_md_h md, const void *addr, size_t length,
                                       ucs_memory_type_t *mem_type_p);

typedef enum {
    UCT_ALLOC_METHOD_THP, /* Heap memory, aligned for transparent huge pages. */
    UCT_ALLOC_METHOD_MD,  /* From a domain, and registered with it. */
    UCT_ALLOC_METHOD_HEAP,
    UCT_ALLOC_METHOD_MMAP, /* Whole pages of zeros. */
    UCT_ALLOC_METHOD_HUGE, /* Reserved huge pages. Always passed over. */
    UCT_ALLOC_METHOD_LAST,
    UCT_ALLOC_METHOD_DEFAULT = UCT_ALLOC_METHOD_LAST
} uct_alloc_method_t;

extern const char *uct_alloc_method_names[];

typedef enum {
    UCT_MEM_ALLOC_PARAM_FIELD_FLAGS = UCS_BIT(0),
    UCT_MEM_ALLOC_PARAM_FIELD_ADDRESS = UCS_BIT(1),
    UCT_MEM_ALLOC_PARAM_FIELD_MEM_TYPE = UCS_BIT(2),
    UCT_MEM_ALLOC_PARAM_FIELD_MDS = UCS_BIT(3),
    UCT_MEM_ALLOC_PARAM_FIELD_NAME = UCS_BIT(4),
    UCT_MEM_ALLOC_PARAM_FIELD_SYS_DEVICE = UCS_BIT(5)
} uct_mem_alloc_params_field_t;

typedef struct {
    uint64_t field_mask;
    unsigned flags; /* enum uct_md_mem_flags */
    void *address;  /* Page-aligned, for UCT_MD_MEM_FLAG_FIXED. */
    ucs_memory_type_t mem_type;
    struct {
        const uct_md_h *mds;
        unsigned count;
    } mds;            /* Tried in order by UCT_ALLOC_METHOD_MD. */
    const char *name; /* For error messages. */
    ucs_sys_device_t sys_device;
} uct_mem_alloc_params_t;

typedef struct uct_allocated_memory {
    void *address;
    size_t length; /* At least what was asked for. */
    uct_alloc_method_t method;
    ucs_memory_type_t mem_type;
    uct_md_h md; /* With `memh`, NULL unless the memory is registered. */
    uct_mem_h memh;
    ucs_sys_device_t sys_device;
} uct_allocated_memory_t;

/* Allocates by the first of `methods` that works, or answers UCS_ERR_NO_MEMORY. */
ucs_status_t uct_mem_alloc(size_t length, const uct_alloc_method_t *methods, unsigned num_methods,
                           const uct_mem_alloc_params_t *params, uct_allocated_memory_t *mem);

/* Frees what uct_mem_alloc gave. */
ucs_status_t uct_mem_free(const uct_allocated_memory_t *mem);

typedef struct uct_rkey_bundle {
    uct_rkey_t rkey; /* What one-sided calls take. */
    void *handle;
    void *type;
} uct_rkey_bundle_t;

/* Writes a key to a registration, of rkey_packed_size bytes, for sending to peers. */
ucs_status_t uct_md_mkey_pack(uct_md_h md, uct_mem_h memh, void *rkey_buffer);

/* Makes a peer's packed key usable. The buffer is free afterwards. */
ucs_status_t uct_rkey_unpack(uct_component_h component, const void *rkey_buffer,
                             uct_rkey_bundle_t *rkey_ob);

/* Gives a local pointer to a peer's memory, valid while the key is, if that memory is mapped. */
ucs_status_t uct_rkey_ptr(uct_component_h component, uct_rkey_bundle_t *rkey_ob,
                          uint64_t remote_addr, void **addr_p);

/* Frees an unpacked key that no operation is using. */
ucs_status_t uct_rkey_release(uct_component_h component, const uct_rkey_bundle_t *rkey_ob);

END_C_DECLS

#endif
