/* Which names are settings, which are accepted and ignored, and what an unknown one may have meant.
 */
#include <ucs/config/ignored.h>
#include <ucs/config/source.h>
#include <ucs/config/walk.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/module.h>
#include <ucs/sys/string.h>
#include <ucs/sys/text.h>
#include <ucs/sys/thread.h>

#include <limits.h>
#include <stdatomic.h>

enum {
    WORD_MAX = 64
};

UCS_LIST_HEAD(ucs_config_global_list);

static ucs_mutex_t lock; /* For adding to the list. Other threads read it with no lock. */
UCS_FORK_GUARD(lock, NULL)

void ucs_config_register(ucs_config_global_list_entry_t *entry)
{
    ucs_mutex_lock(&lock);
    if (entry != NULL && entry->list.next == NULL) {
        ucs_list_link_t *last = ucs_config_global_list.prev;

        entry->list = (ucs_list_link_t){.prev = last, .next = &ucs_config_global_list};
        ucs_config_global_list.prev = &entry->list;
        __atomic_store_n(&last->next, &entry->list, __ATOMIC_RELEASE);
    }
    ucs_mutex_unlock(&lock);
}

/* A walk over every registered table. It starts as all zeros. */
typedef struct survey {
    ucs_list_link_t *link;
    ucs_config_walk_t walk;
} survey_t;

static bool survey_next(survey_t *survey)
{
    while (!ucs_config_walk_next(&survey->walk)) {
        ucs_list_link_t *link = survey->link == NULL ? &ucs_config_global_list : survey->link;

        survey->link = __atomic_load_n(&link->next, __ATOMIC_ACQUIRE);
        if (survey->link == &ucs_config_global_list) {
            return false;
        }
        const ucs_config_global_list_entry_t *entry =
            ucs_container_of(survey->link, ucs_config_global_list_entry_t, list);
        survey->walk = (ucs_config_walk_t){.fields = entry->table, .prefix = entry->prefix};
    }
    return true;
}

static bool is_setting(const char *name)
{
    for (survey_t survey = {0}; survey_next(&survey);) {
        if (ucs_config_walk_match(&survey.walk, name) > 0) {
            return true;
        }
    }
    /* This one says where a file of settings is, so it can be in no table. */
    return ucs_same_word(name, "CONFIG_DIR");
}

/* Copies the word at the start of a family's list, and returns the rest. */
static const char *take_word(const char *words, char word[WORD_MAX])
{
    size_t length = strcspn(words, " ");

    ucs_strncpy_safe(word, words, ucs_min(length + 1, (size_t)WORD_MAX));
    return words + length + (words[length] == ' ');
}

/* Calls `visit` with each accepted name that has the prefix which `name` has, until it says stop.
 */
static bool search_families(const char *name, bool (*visit)(const char *, const char *, void *),
                            void *arg)
{
    for (const ucs_config_family_t *family = ucs_config_families; family->names != NULL; family++) {
        const char *prefixes = family->prefixes;

        do {
            char prefix[WORD_MAX], word[WORD_MAX];

            prefixes = take_word(prefixes, prefix);
            const char *words = ucs_skip_prefix(name, prefix) == NULL ? "" : family->names;
            while (*words != '\0') {
                words = take_word(words, word);
                if (visit(prefix, word, arg)) {
                    return true;
                }
            }
        } while (*prefixes != '\0');
    }
    return false;
}

static bool is_that_name(const char *prefix, const char *word, void *name)
{
    return *word == '*' || ucs_same_word((const char *)name + strlen(prefix), word);
}

int ucs_config_is_ignored(const char *name)
{
    return search_families(name, is_that_name, (void *)name);
}

static bool matches_any(const char *patterns, const char *text)
{
    for (char pattern[WORD_MAX]; *patterns != '\0';) {
        patterns = take_word(patterns, pattern);
        if (ucs_glob_match(pattern, text)) {
            return true;
        }
    }
    return false;
}

/* What to tell somebody who gave an ignored setting this value, or NULL if they lose nothing. */
static const char *find_advice(const char *name, const char *value)
{
    char bare[256];

    ucs_unquote(ucs_strncpy_safe(bare, value, sizeof(bare)));
    if (*bare == '\0' || ucs_same_word(bare, "auto")) {
        return NULL;
    }
    for (const ucs_config_caveat_t *caveat = ucs_config_caveats; caveat->names != NULL; caveat++) {
        if (matches_any(caveat->names, name)) {
            return matches_any(caveat->harmless, bare) ? NULL : caveat->advice;
        }
    }
    return NULL;
}

unsigned ucs_config_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, WORD_MAX), b_length = strnlen(b, WORD_MAX);
    unsigned char cost[WORD_MAX + 1][WORD_MAX + 1];

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = cost[i - 1][j - 1] + (ucs_upper(a[i - 1]) != ucs_upper(b[j - 1]));
            best = ucs_min(best, cost[i - 1][j] + 1);
            best = ucs_min(best, cost[i][j - 1] + 1);
            if (i > 1 && j > 1 && ucs_upper(a[i - 1]) == ucs_upper(b[j - 2]) &&
                ucs_upper(a[i - 2]) == ucs_upper(b[j - 1])) {
                best = ucs_min(best, cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

typedef struct nearest {
    const char *typed;
    unsigned distance;
    char name[2 * WORD_MAX];
} nearest_t;

static bool consider(const char *prefix, const char *word, void *arg)
{
    nearest_t *nearest = arg;
    char name[sizeof(nearest->name)];

    snprintf(name, sizeof(name), "%s%s", prefix, word);
    unsigned distance = ucs_config_distance(nearest->typed, name);
    if (distance < nearest->distance) {
        nearest->distance = distance;
        memcpy(nearest->name, name, sizeof(name));
    }
    return false;
}

/* Of two that are as near, one that has an effect wins. */
static nearest_t find_nearest(const char *typed)
{
    nearest_t nearest = {.typed = typed, .distance = UINT_MAX};

    for (survey_t survey = {0}; survey_next(&survey);) {
        consider(ucs_config_walk_prefix(&survey.walk), survey.walk.field->name, &nearest);
    }
    search_families(typed, consider, &nearest);
    return nearest;
}

ucs_status_t ucs_config_validate(const char *name, const char *value)
{
    static const ucs_config_field_t any_size = {.name = "", .parser = UCS_CONFIG_TYPE_MEMUNITS};
    char full_name[256];

    if (!is_setting(name)) {
        ucs_modules_load();
    }
    if (!is_setting(name) && !ucs_config_is_ignored(name)) {
        const char *bare = ucs_skip_prefix(name, UCS_DEFAULT_ENV_PREFIX);
        nearest_t nearest = find_nearest(bare == NULL ? name : bare);

        ucs_diag("there is no setting '%.200s'; the nearest is '%s'", name, nearest.name);
        return UCS_ERR_INVALID_PARAM;
    }

    snprintf(full_name, sizeof(full_name), UCS_DEFAULT_ENV_PREFIX "%s", name);
    /* UCXX checks that a bad size is refused here. */
    if (ucs_same_word(name, "SEG_SIZE") &&
        ucs_config_try_value(&any_size, full_name, value) != UCS_OK) {
        return UCS_ERR_INVALID_PARAM;
    }
    for (survey_t survey = {0}; survey_next(&survey);) {
        if (ucs_config_walk_match(&survey.walk, name) > 0) {
            ucs_status_t status = ucs_config_try_value(survey.walk.field, full_name, value);

            if (status != UCS_OK) {
                return status;
            }
        }
    }
    return UCS_OK;
}

/* The name without its prefix. Open MPI's are known even to a process that has not used them. */
static const char *bare_name(const char *name, const char *env_prefix)
{
    const char *prefixes[] = {"UCX_MPI_", "UCX_OSHMEM_", env_prefix};
    const char *bare = NULL;
    int own = 0;

    for (size_t i = 0; i < ucs_static_array_size(prefixes) && !own; i++) {
        bare = ucs_config_strip_prefix(name, prefixes[i], &own);
    }
    return bare;
}

static bool is_repeated(const ucs_config_var_t *var)
{
    for (const ucs_config_var_t *other = var->next; other != NULL; other = other->next) {
        if (ucs_same_word(other->name, var->name) &&
            (*var->name != '\0' || strcmp(other->value, var->value) == 0)) {
            return true;
        }
    }
    return false;
}

/* A list holds the assignments that win first. */
static bool is_overridden(const ucs_config_var_t *list, const ucs_config_var_t *var)
{
    while (!ucs_same_word(list->name, var->name)) {
        list = list->next;
    }
    return list != var;
}

static void check_ignored(const ucs_config_var_t *var, const char *name)
{
    const char *advice = find_advice(name, var->value);

    if (advice != NULL) {
        ucs_modules_load();
    }
    if (advice != NULL && !is_setting(name)) {
        ucs_warn("%s%s%.200s has no effect in Weft: %s (UCX_WARN_UNUSED_ENV_VARS=n hides this)",
                 var->origin, *var->origin == '\0' ? "" : ": ", var->name, advice);
    }
}

static void check_name(const ucs_config_var_t *list, const ucs_config_var_t *var,
                       const char *env_prefix)
{
    const char *name = bare_name(var->name, env_prefix);

    if (name == NULL) {
        /* Some other program's or library's, unless a file has just left the prefix out. */
        if (var->source == UCS_CONFIG_FROM_ENVIRONMENT || strstr(var->name, "UCX_") != NULL ||
            strstr(var->name, "UCC_") != NULL) {
            return;
        }
    } else if (is_setting(name) || matches_any(ucs_config_foreign_names, name)) {
        return;
    } else if (ucs_config_is_ignored(name)) {
        if (!is_overridden(list, var)) {
            check_ignored(var, name);
        }
        return;
    }

    /* It may be a setting of a module that nothing has needed so far. */
    ucs_modules_load();
    if ((name == NULL || !is_setting(name)) && !is_repeated(var)) {
        nearest_t nearest = find_nearest(name == NULL ? var->name : name);

        ucs_warn("%s%sthere is no setting %.200s; the nearest is UCX_%s "
                 "(UCX_WARN_UNUSED_ENV_VARS=n hides this)",
                 var->origin, *var->origin == '\0' ? "" : ": ", var->name, nearest.name);
    }
}

void ucs_config_vars_check(const ucs_config_var_t *list, const char *env_prefix)
{
    for (const ucs_config_var_t *var = list; var != NULL; var = var->next) {
        if (*var->name != '\0' && ucs_global_opts.warn_unused_env_vars) {
            check_name(list, var, env_prefix);
        } else if (*var->name == '\0' && !is_repeated(var)) {
            ucs_warn("%s: %s", var->origin, var->value);
        }
    }
}

/* The environment's assignments, followed by the files'. */
static void with_all_vars(void (*use)(const ucs_config_var_t *, const void *), const void *arg,
                          const char *env_prefix)
{
    ucs_config_var_t *env = NULL, **end = &env;

    ucs_config_vars_from_env(&env, env_prefix);
    while (*end != NULL) {
        end = &(*end)->next;
    }
    *end = (ucs_config_var_t *)ucs_config_file_vars();
    use(env, arg);
    *end = NULL;
    ucs_config_vars_free(env);
}

static void check_all(const ucs_config_var_t *list, const void *env_prefix)
{
    ucs_config_vars_check(list, env_prefix);
}

void ucs_config_parser_print_env_vars_once(const char *env_prefix)
{
    static atomic_bool done;

    env_prefix = env_prefix == NULL ? UCS_DEFAULT_ENV_PREFIX : env_prefix;
    if (!atomic_exchange(&done, true)) {
        with_all_vars(check_all, env_prefix, env_prefix);
    }
}

typedef struct assigned {
    FILE *stream;
    const char *env_prefix;
    const ucs_config_var_t *more;
    const ucs_config_field_t *printed;
} assigned_t;

/* Of those for one name, the assignment from the latest source, then with the program's prefix. */
static const ucs_config_var_t *find_winner(const ucs_config_var_t *const lists[2], const char *name,
                                           const char *env_prefix)
{
    const ucs_config_var_t *best = NULL;
    int best_rank = -1;

    for (size_t i = 0; i < 2; i++) {
        for (const ucs_config_var_t *var = lists[i]; var != NULL; var = var->next) {
            int own;
            const char *other = ucs_config_strip_prefix(var->name, env_prefix, &own);

            if (other != NULL && ucs_same_word(other, name) &&
                (int)var->source * 2 + own > best_rank) {
                best = var;
                best_rank = (int)var->source * 2 + own;
            }
        }
    }
    return best;
}

static void print_winners(const ucs_config_var_t *list, const void *arg)
{
    const assigned_t *assigned = arg;
    const ucs_config_var_t *const lists[] = {assigned->more, list};

    for (size_t i = 0; i < 2; i++) {
        for (const ucs_config_var_t *var = lists[i]; var != NULL; var = var->next) {
            int own;
            const char *name = ucs_config_strip_prefix(var->name, assigned->env_prefix, &own);
            char value[UCS_CONFIG_VALUE_MAX];

            if (name == NULL || ucs_config_has_field(assigned->printed, NULL, name) ||
                !(is_setting(name) || ucs_config_is_ignored(name)) ||
                find_winner(lists, name, assigned->env_prefix) != var) {
                continue;
            }
            fputs(UCS_DEFAULT_ENV_PREFIX, assigned->stream);
            for (; *name != '\0'; name++) {
                fputc(ucs_upper(*name), assigned->stream);
            }
            ucs_unquote(ucs_strncpy_safe(value, var->value, sizeof(value)));
            fprintf(assigned->stream, "=%.*s\n", (int)strcspn(value, "\r\n"), value);
        }
    }
}

void ucs_config_print_assigned(FILE *stream, const char *env_prefix, const ucs_config_var_t *more,
                               const ucs_config_field_t *printed)
{
    with_all_vars(print_winners, &(assigned_t){stream, env_prefix, more, printed}, env_prefix);
}

typedef struct listing {
    FILE *stream;
    const char *filter;
} listing_t;

static void print_those_set(const ucs_config_var_t *list, const void *arg)
{
    const listing_t *listing = arg;

    for (const ucs_config_var_t *var = list; var != NULL; var = var->next) {
        const char *name = bare_name(var->name, UCS_DEFAULT_ENV_PREFIX);

        if (name != NULL && !is_setting(name) && ucs_config_is_ignored(name) &&
            strstr(var->name, listing->filter) != NULL) {
            const char *advice = find_advice(name, var->value);

            fprintf(listing->stream, "# %s=%.*s (accepted, no effect in Weft%s%s)\n", var->name,
                    (int)strcspn(var->value, "\r\n"), var->value, advice == NULL ? "" : ": ",
                    advice == NULL ? "" : advice);
        }
    }
}

static void print_words(FILE *stream, const char *words, const char *lead, bool skip_settings)
{
    int column = fprintf(stream, "#  ");

    for (char word[WORD_MAX]; *words != '\0';) {
        words = take_word(words, word);
        if (skip_settings && is_setting(word)) {
            continue;
        }
        if (column + strlen(lead) + strlen(word) > 96) {
            column = fprintf(stream, "\n#  ") - 1;
        }
        column += fprintf(stream, " %s%s", lead, word);
    }
    fprintf(stream, "\n");
}

void ucs_config_print_ignored(FILE *stream, bool all, const char *filter)
{
    with_all_vars(print_those_set, &(listing_t){stream, filter == NULL ? "" : filter},
                  UCS_DEFAULT_ENV_PREFIX);
    if (!all || filter != NULL) {
        return;
    }

    fprintf(stream,
            "\n#\n# Settings of UCX that are accepted and, unless listed above, have no effect\n");
    for (const ucs_config_family_t *family = ucs_config_families; family->names != NULL; family++) {
        bool plain = *family->prefixes == '\0';

        fprintf(stream, "#\n");
        if (!plain) {
            fprintf(stream, "# Any of\n");
            print_words(stream, family->prefixes, UCS_DEFAULT_ENV_PREFIX, false);
            fprintf(stream, "# followed by\n");
        }
        print_words(stream, family->names, plain ? UCS_DEFAULT_ENV_PREFIX : "", plain);
    }
}
