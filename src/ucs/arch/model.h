/* The processor's vendor and model, under the names that conditions in ucx.conf use. */
#ifndef UCS_ARCH_MODEL_H
#define UCS_ARCH_MODEL_H

typedef struct ucs_cpu_names {
    const char *vendor; /* Each may be "unknown". */
    const char *model;
} ucs_cpu_names_t;

ucs_cpu_names_t ucs_cpu_names(void);

#endif
