/*
 * The headers and symbols of ucs/compat, used in the ways that UCC and the
 * bindings use them. It prints "ok", or with an argument fails an assertion as JUCX does.
 */
#include <ucs/compat/atomic.h>
#include <ucs/compat/class.h>
#include <ucs/compat/crc.h>
#include <ucs/compat/profile.h>
#include <ucs/compat/rcache.h>
#include <ucs/compat/spinlock.h>
#include <ucs/sys/string.h>

#include <stdlib.h>

#ifndef WEFT_BUILD /* UCC repeats these two. */
#define BEGIN_C_DECLS
#define END_C_DECLS
#endif

/* No installed header has these. */
void *ucs_malloc(size_t size, const char *name);
void ucs_free(void *address);
void ucs_debug_disable_signals(void);
void ucs_fatal_error_format(const char *file, unsigned line, const char *function,
                            const char *format, ...);

#define CHECK(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

typedef struct {
    char *trail;
} base_t;

typedef struct {
    base_t super;
} derived_t;

/* NOLINTBEGIN(misc-use-internal-linkage): as UCC defines them. */
void base_t_init(void)
{
}

UCS_CLASS_CLEANUP_FUNC(base_t)
{
    *self->trail++ = 'b';
}

void derived_t_init(void)
{
}

UCS_CLASS_CLEANUP_FUNC(derived_t)
{
    *self->super.trail++ = 'd';
}

UCS_CLASS_DEFINE(base_t, void)
UCS_CLASS_DEFINE(derived_t, base_t)
UCS_CLASS_DEFINE_DELETE_FUNC(derived_t, base_t)
/* NOLINTEND(misc-use-internal-linkage) */

#define PARAMETERS(...)                                                                            \
    UCS_PP_FOREACH(_UCS_CLASS_INIT_ARG_DEFINE, _,                                                  \
                   UCS_PP_ZIP((UCS_PP_SEQ(UCS_PP_NUM_ARGS(__VA_ARGS__))), (__VA_ARGS__)))

UCS_PROFILE_CTX_FUNC_ALWAYS(NULL, static int, digits, (a, b, c), int a, int b, int c)
{
    return 100 * a + 10 * b + c;
}

static int forward(PARAMETERS(int, short) int first)
{
    return digits(first UCS_PP_FOREACH(_UCS_CLASS_INIT_ARG_PASS, _, UCS_PP_SEQ(2)));
}

static UCS_LIST_HEAD(tables);
static ucs_config_field_t no_fields[] = {{0}};
UCS_CONFIG_REGISTER_TABLE(no_fields, "Empty", NULL, base_t, &tables)

static void check_macros(void)
{
    char trail[3] = "";
    derived_t *object = ucs_class_malloc(&derived_t_class);
    unsigned bit, sum = 0;

    object->super.trail = trail;
    CHECK(ucs_derived_of(&object->super, derived_t) == object);
    UCS_CLASS_DELETE_FUNC_NAME(derived_t)(&object->super);
    CHECK(strcmp(trail, "db") == 0);
    CHECK(forward(2, 3, 1) == 123 && UCS_PP_NUM_ARGS() == 0);
    CHECK(tables.next == &no_fields_config_entry.list);
    ucs_for_each_bit(bit, UCS_BIT(63) | 5)
    {
        sum = 100 * sum + bit + 1;
    }
    CHECK(sum == 10364 && ucs_ilog2(9) == 3);
}

static void check_strings(void)
{
    const char *list[] = {"error", "warn", NULL};
    char text[] = "a:b,c:d", *first, *second;

    CHECK(ucs_string_find_in_list("WARN", list, 0) == 1);
    CHECK(ucs_string_find_in_list("WARN", list, 1) == -1);
    char *rest = ucs_string_split(text, ":,", 2, &first, &second);
    CHECK(strcmp(first, "a") == 0 && strcmp(second, "b") == 0 && strcmp(rest, "c:d") == 0);
    CHECK(ucs_string_split(text, ":", 2, &first, &second) == NULL && second == NULL);
    CHECK(ucs_crc16_string("123456789") == 0x906e);
    CHECK(ucs_crc32(ucs_crc32(0, "1234", 4), "56789", 5) == 0xcbf43926);
}

static ucs_recursive_spinlock_t lock;
static uint64_t locked_count, atomic_count;

static void *count(void *arg)
{
    for (int i = 0; i < 10000; i++) {
        ucs_recursive_spin_lock(&lock);
        CHECK(ucs_recursive_spin_trylock(&lock));
        ucs_recursive_spin_unlock(&lock);
        CHECK(!ucs_spin_try_lock(&lock.super));
        locked_count++;
        ucs_recursive_spin_unlock(&lock);
        ucs_atomic_add64(&atomic_count, 1);
    }
    return arg;
}

static void check_locks(void)
{
    pthread_t thread;
    uint8_t byte = 1;

    CHECK(ucs_recursive_spinlock_init(&lock, 0) == UCS_OK);
    CHECK(pthread_create(&thread, NULL, count, NULL) == 0);
    count(NULL);
    pthread_join(thread, NULL);
    ucs_recursive_spinlock_destroy(&lock);
    CHECK(locked_count == 20000 && atomic_count == 20000);
    CHECK(!ucs_atomic_bool_cswap8(&byte, 0, 5) && ucs_atomic_cswap8(&byte, 1, 7) == 1);
    CHECK(ucs_atomic_fsub8(&byte, 2) == 7 && byte == 5);
}

static ucs_status_t on_register(void *registered, ucs_rcache_t *rcache UCS_V_UNUSED, void *refuse,
                                ucs_rcache_region_t *region UCS_V_UNUSED,
                                uint16_t flags UCS_V_UNUSED)
{
    *(int *)registered += refuse == NULL;
    return refuse == NULL ? UCS_OK : UCS_ERR_IO_ERROR;
}

static void on_deregister(void *registered, ucs_rcache_t *rcache UCS_V_UNUSED,
                          ucs_rcache_region_t *region UCS_V_UNUSED)
{
    --*(int *)registered;
}

static void check_rcache(void)
{
    int registered = 0;
    ucs_rcache_ops_t ops = {.mem_reg = on_register, .mem_dereg = on_deregister};
    ucs_rcache_params_t params = {
        .region_struct_size = sizeof(ucs_rcache_region_t), .ops = &ops, .context = &registered};
    ucs_rcache_region_t *first, *second;
    ucs_rcache_t *rcache;

    CHECK(ucs_rcache_create(&params, "test", NULL, &rcache) == UCS_OK);
    CHECK(ucs_rcache_get(rcache, (void *)100, 30, 64, PROT_READ, &ops, &first) == UCS_ERR_IO_ERROR);
    CHECK(ucs_rcache_get(rcache, (void *)100, 30, 64, PROT_READ, NULL, &first) == UCS_OK);
    CHECK(ucs_rcache_get(rcache, (void *)100, 30, 64, PROT_READ, NULL, &second) == UCS_OK);
    CHECK(first->super.start == 64 && first->super.end == 192 && registered == 2);
    ucs_rcache_region_hold(rcache, first);
    ucs_rcache_region_put(rcache, first);
    CHECK(registered == 2);
    ucs_rcache_region_put(rcache, first);
    CHECK(registered == 1);
    ucs_rcache_destroy(rcache);
    CHECK(registered == 0);
}

int main(int argc, char **argv)
{
    ucs_debug_disable_signals();
    if (argc > 1) {
        ucs_fatal_error_format(__FILE__, __LINE__, __func__, "gave up on %s", argv[1]);
    }
    ucs_free(memset(ucs_malloc(100, "a test"), 1, 100));
    check_macros();
    check_strings();
    check_locks();
    check_rcache();
    puts("ok");
    return 0;
}
