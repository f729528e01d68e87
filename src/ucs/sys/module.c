/* Loads the modules once, and remembers how each fared. */
#include <ucs/debug/log_def.h>
#include <ucs/sys/module.h>
#include <ucs/sys/os.h>
#include <ucs/sys/thread.h>

#include <stdlib.h>
#include <string.h>

static ucs_mutex_t lock;
static const ucs_module_t *modules;
static const ucs_module_t **tail = &modules;
static bool loaded;

/* A child that was forked in the middle of loading would have half a module. */
UCS_FORK_GUARD(lock, NULL)

static void remember(const char *path, const char *problem)
{
    size_t path_size = strlen(path) + 1;
    size_t problem_size = problem == NULL ? 0 : strlen(problem) + 1;
    ucs_module_t *module = malloc(sizeof(*module) + path_size + problem_size);

    ucs_debug("module %s: %s", path, problem == NULL ? "loaded" : problem);
    if (module == NULL) {
        return;
    }
    char *text = (char *)(module + 1);
    *module = (ucs_module_t){
        .path = memcpy(text, path, path_size),
        .problem = problem == NULL ? NULL : memcpy(text + path_size, problem, problem_size)};
    *tail = module;
    tail = &module->next;
}

const ucs_module_t *ucs_modules_load(void)
{
    char own[UCS_PATH_MAX] = "", extra[UCS_PATH_MAX] = "";

    ucs_mutex_lock(&lock);
    if (!loaded) {
        loaded = true;
        ucs_global_opts_get_value("MODULE_DIR", extra, sizeof(extra));
        if (extra[0] != '\0') {
            ucs_os_load_modules(extra, remember);
        }
        if (ucs_os_module_folder(own) && strcmp(own, extra) != 0) {
            ucs_os_load_modules(own, remember);
        }
    }
    ucs_mutex_unlock(&lock);
    return modules;
}
