/* The run-time half of UCX's class macros. */
#include <ucs/compat/class.h>
#include <ucs/debug/log_def.h>

#include <stdlib.h>

ucs_class_t void_class = {.name = "void"};

/* NOLINTNEXTLINE(readability-non-const-parameter): every class's constructor has this form. */
ucs_status_t void_init(void *self UCS_V_UNUSED, ucs_class_t *cls UCS_V_UNUSED,
                       int *init_count UCS_V_UNUSED)
{
    return UCS_OK;
}

void *ucs_class_malloc(ucs_class_t *cls)
{
    return malloc(cls->size);
}

void ucs_class_free(void *obj)
{
    free(obj);
}

void ucs_class_call_cleanup_chain(ucs_class_t *cls, void *obj, int limit)
{
    int depth = 0;

    for (const ucs_class_t *at = cls; at != NULL; at = at->superclass) {
        depth++;
    }
    for (; cls != NULL; cls = cls->superclass, depth--) {
        if ((limit < 0 || depth <= limit) && cls->cleanup != NULL) {
            cls->cleanup(obj);
        }
    }
}

void ucs_class_check_new_func_result(ucs_status_t status, void *obj)
{
    if ((status == UCS_OK) != (obj != NULL)) {
        ucs_error("a constructor gave the object %p with the status '%s'", obj,
                  ucs_status_string(status));
    }
}
