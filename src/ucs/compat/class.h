/* Single inheritance, as UCC's own class macros need it. Installed as <ucs/type/class.h> too. */
#ifndef UCS_COMPAT_CLASS_H
#define UCS_COMPAT_CLASS_H

#include <ucs/compat/preprocessor.h>
#include <ucs/type/status.h>

BEGIN_C_DECLS

/* Every chain of superclasses ends at `void_class`. */
typedef struct ucs_class {
    const char *name;
    size_t size;
    struct ucs_class *superclass;
    void (*init)(void); /* Callers use their own prototypes, never this pointer. */
    void (*cleanup)(void *self);
} ucs_class_t;

extern ucs_class_t void_class;
ucs_status_t void_init(void *self, ucs_class_t *cls, int *init_count);

void *ucs_class_malloc(ucs_class_t *cls);
void ucs_class_free(void *obj);

/* Runs the clean-ups of the `limit` classes nearest the root, or all if negative, derived first. */
void ucs_class_call_cleanup_chain(ucs_class_t *cls, void *obj, int limit);

/* Logs an error if a constructor's status and object contradict each other. */
void ucs_class_check_new_func_result(ucs_status_t status, void *obj);

END_C_DECLS

#define UCS_CLASS_NEW_FUNC_NAME(type)    UCS_PP_TOKENPASTE(type, _new)
#define UCS_CLASS_DELETE_FUNC_NAME(type) UCS_PP_TOKENPASTE(type, _delete)

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): UCC names these. */
#define _UCS_CLASS_DECL_NAME(type) UCS_PP_TOKENPASTE(type, _class)
#define _UCS_CLASS_INIT_NAME(type) UCS_PP_TOKENPASTE(type, _init)

/* For UCS_PP_FOREACH: a constructor's parameter from "(index, type)", and its argument. */
#define _UCS_CLASS_INIT_ARG_DEFINE(unused, pair) UCS_CLASS_PARAMETER pair,
#define _UCS_CLASS_INIT_ARG_PASS(unused, index)  , UCS_PP_TOKENPASTE(arg, index)
#define UCS_CLASS_PARAMETER(index, type)         type UCS_PP_TOKENPASTE(arg, index)

/* The head of a class's clean-up, which undoes only that class's own constructor. */
#define UCS_CLASS_CLEANUP_FUNC(type)                                                               \
    void UCS_PP_TOKENPASTE(type, _cleanup)(type * self UCS_V_UNUSED)

/* Follows the class's constructor and clean-up. `super` is `void` for a root. */
#define UCS_CLASS_DEFINE(type, super)                                                              \
    extern ucs_class_t _UCS_CLASS_DECL_NAME(super);                                                \
    ucs_class_t _UCS_CLASS_DECL_NAME(type) = {                                                     \
        #type, sizeof(type), &_UCS_CLASS_DECL_NAME(super),                                         \
        (void (*)(void))_UCS_CLASS_INIT_NAME(type),                                                \
        (void (*)(void *))UCS_PP_TOKENPASTE(type, _cleanup)};

/* Both run all of an object's clean-ups, and the second then frees it. */
#define UCS_CLASS_CLEANUP(type, object)                                                            \
    ucs_class_call_cleanup_chain(&_UCS_CLASS_DECL_NAME(type), object, -1)
#define UCS_CLASS_DELETE(type, object) (UCS_CLASS_CLEANUP(type, object), ucs_class_free(object))

/* A function that deletes an object, given as a pointer to `base`. */
#define UCS_CLASS_DECLARE_DELETE_FUNC(type, base) void UCS_CLASS_DELETE_FUNC_NAME(type)(base * self)
#define UCS_CLASS_DEFINE_DELETE_FUNC(type, base)                                                   \
    extern ucs_class_t _UCS_CLASS_DECL_NAME(type);                                                 \
    UCS_CLASS_DECLARE_DELETE_FUNC(type, base)                                                      \
    {                                                                                              \
        UCS_CLASS_DELETE(type, self);                                                              \
    }
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */

#endif
