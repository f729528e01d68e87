/* Loadable modules, which register themselves from their constructors and stay loaded. */
#ifndef UCS_SYS_MODULE_H
#define UCS_SYS_MODULE_H

#include <ucs/sys/compiler_def.h>

#include <stdbool.h>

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
/* Loads only a part of those: the ones in the subfolder `gpu` of each. */
void ucs_modules_load_gpu(void);

/*
 * Loads those in a folder inside these two, which holds modules that few jobs need. Returns the
 * first that was tried in any such folder.
 */
const ucs_module_t *ucs_modules_load_subfolder(const char *name);

/*
 * These go round every use of the system's loader, in which a child that is forked meanwhile could
 * crash. A fork waits for the caller to leave, but only for a second: it may come from a library's
 * constructor, for which the caller is waiting. The caller holds no lock that `fork` takes.
 */
void ucs_loader_enter(void);
void ucs_loader_leave(void);

END_C_DECLS

/* Whether any thread is between those two. None can enter while a fork holds the locks. */
bool ucs_loader_is_entered(void);

#endif
