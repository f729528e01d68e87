/* The reports of ucx_info. */
#ifndef INFO_H
#define INFO_H

#include <tools/common/memory.h>

#include <uct/base/registry.h>

typedef enum {
    INFO_ALL,
    INFO_SHM,
    INFO_NET,
    INFO_SELF
} info_kind_t;

typedef enum {
    INFO_SAME_WORKER,
    INFO_SAME_HOST,
    INFO_OTHER_HOST
} info_placement_t;

/* How to read a worker's tags. */
typedef enum {
    INFO_TAGS_AUTO,
    INFO_TAGS_OPENMPI,
    INFO_TAGS_MPICH,
    INFO_TAGS_RAW
} info_tags_t;

/* Ends with NULL. */
extern const char *const info_tags_names[];

typedef struct info_ucp {
    bool context, worker, endpoint;
    const char *memory; /* A size, or NULL. */
    ucs_memory_type_t memory_type;
    uint64_t features;
    bool handle_errors;
    size_t endpoints, per_node;
    info_kind_t kind;
    info_placement_t placement;
    const char *ip; /* To connect by, or NULL. */
    bool ipv6;
} info_ucp_t;

void info_print_version(void);
void info_print_build(void);
void info_print_types(void);
void info_print_system(void);
void info_print_topology(void);
void info_print_copy_speed(void);

/* Of one transport, or of all if it is NULL. */
void info_print_devices(const char *transport);
/* Writes the names of the transports of one kind that UCX_TLS selects, with commas. */
void info_list_transports(info_kind_t kind, char text[TOOL_LINE_MAX]);

void info_print_ucp(const info_ucp_t *wanted);

/* The state of a running process. */
void info_print_attached(unsigned pid, info_tags_t tags, bool json);

#endif
