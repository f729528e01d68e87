/* Loadable modules, which register themselves from their constructors and stay loaded. */
#ifndef UCS_SYS_MODULE_H
#define UCS_SYS_MODULE_H

#include <ucs/sys/compiler_def.h>

BEGIN_C_DECLS

/* A file that was tried. */
typedef struct ucs_module {
    const struct ucs_module *next;
    const char *path;
    const char *problem; /* NULL if it was loaded, or the loader's reason why not. */
} ucs_module_t;

/*
 * Loads, on the first call, every module in UCX_MODULE_DIR and then in the folder `weft` beside
 * the library. One that cannot be loaded is skipped quietly. Returns the first of those tried.
 */
const ucs_module_t *ucs_modules_load(void);

END_C_DECLS

#endif
