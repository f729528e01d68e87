/*
 * Loads the modules, and remembers how each fared. No lock is held meanwhile, since the system's
 * loader has its own, which a library's constructor holds when it calls Weft. So threads that come
 * at once each load them all, and the loader sees to it that each is started once.
 */
#include <ucs/debug/log_def.h>
#include <ucs/sys/module.h>
#include <ucs/sys/os.h>
#include <ucs/sys/thread.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef void (*report_t)(const char *path, const char *problem);

static ucs_mutex_t lock;
static const ucs_module_t *modules, *optional_modules;
static atomic_bool loaded;
static atomic_uint loader_calls;

static void forget_loader_calls(void)
{
    loader_calls = 0;
}

UCS_FORK_GUARD(lock, forget_loader_calls)

void ucs_loader_enter(void)
{
    ucs_mutex_lock(&lock);
    loader_calls++;
    ucs_mutex_unlock(&lock);
}

void ucs_loader_leave(void)
{
    ucs_mutex_lock(&lock);
    loader_calls -= loader_calls != 0; /* It is zero in a child that a constructor forked. */
    ucs_mutex_unlock(&lock);
}

bool ucs_loader_is_entered(void)
{
    return loader_calls != 0;
}

/* Adds a module to a list that does not have it yet. */
static void remember_in(const ucs_module_t **end, const char *path, const char *problem)
{
    size_t path_size = strlen(path) + 1;
    size_t problem_size = problem == NULL ? 0 : strlen(problem) + 1;

    ucs_debug("module %s: %s", path, problem == NULL ? "loaded" : problem);
    ucs_mutex_lock(&lock);
    while (*end != NULL && strcmp((*end)->path, path) != 0) {
        end = (const ucs_module_t **)&(*end)->next;
    }
    ucs_module_t *module = *end == NULL ? malloc(sizeof(*module) + path_size + problem_size) : NULL;
    if (module != NULL) {
        char *text = (char *)(module + 1);
        *module = (ucs_module_t){
            .path = memcpy(text, path, path_size),
            .problem = problem == NULL ? NULL : memcpy(text + path_size, problem, problem_size)};
        *end = module;
    }
    ucs_mutex_unlock(&lock);
}

static void remember(const char *path, const char *problem)
{
    remember_in(&modules, path, problem);
}

static void remember_optional(const char *path, const char *problem)
{
    remember_in(&optional_modules, path, problem);
}

static void load_from(const char *folder, const char *subfolder, report_t report)
{
    char path[UCS_PATH_MAX];

    if (folder[0] != '\0' && snprintf(path, sizeof(path), "%s%s%s", folder,
                                      subfolder[0] == '\0' ? "" : "/", subfolder) < UCS_PATH_MAX) {
        ucs_os_load_modules(path, report);
    }
}

static void load(const char *subfolder, report_t report)
{
    char own[UCS_PATH_MAX] = "", extra[UCS_PATH_MAX] = "";

    ucs_global_opts_get_value("MODULE_DIR", extra, sizeof(extra));
    ucs_loader_enter();
    load_from(extra, subfolder, report);
    if (ucs_os_module_folder(own) && strcmp(own, extra) != 0) {
        load_from(own, subfolder, report);
    }
    ucs_loader_leave();
}

void ucs_modules_load_gpu(void)
{
    static atomic_bool done;

    if (!done) {
        load("gpu", remember);
        done = true;
    }
}

const ucs_module_t *ucs_modules_load(void)
{
    if (!loaded) {
        load("", remember);
        ucs_modules_load_gpu();
        loaded = true;
    }
    return modules;
}

const ucs_module_t *ucs_modules_load_subfolder(const char *name)
{
    load(name, remember_optional);
    return optional_modules;
}
