/* Reads assignments from ucx.conf and from the environment. */
#include <ucs/arch/model.h>
#include <ucs/config/source.h>
#include <ucs/sys/host.h>
#include <ucs/sys/os.h>
#include <ucs/sys/string.h>
#include <ucs/sys/text.h>

#include <errno.h>
#include <stdlib.h>

enum {
    FILE_MAX = 256 * UCS_KBYTE,
    WORD_MAX = 128
};

static ucs_status_t add(ucs_config_var_t **list_p, ucs_config_source_t source, const char *prefix,
                        const char *name, size_t name_length, const char *value, const char *origin)
{
    size_t name_size = strlen(prefix) + name_length + 1;
    size_t value_size = strlen(value) + 1, origin_size = strlen(origin) + 1;
    ucs_config_var_t *var = malloc(sizeof(*var) + name_size + value_size + origin_size);

    if (var == NULL) {
        return ucs_sys_error("store a setting");
    }
    char *text = (char *)(var + 1);
    snprintf(text, name_size, "%s%s", prefix, name);
    *var = (ucs_config_var_t){.next = *list_p,
                              .source = source,
                              .name = text,
                              .value = memcpy(text + name_size, value, value_size),
                              .origin = memcpy(text + name_size + value_size, origin, origin_size)};
    *list_p = var;
    return UCS_OK;
}

ucs_status_t ucs_config_vars_add(ucs_config_var_t **list_p, ucs_config_source_t source,
                                 const char *prefix, const char *name, const char *value)
{
    return add(list_p, source, prefix, name, strlen(name), value, "");
}

void ucs_config_vars_free(ucs_config_var_t *list)
{
    for (ucs_config_var_t *next; list != NULL; list = next) {
        next = list->next;
        free(list);
    }
}

/* Splits "OMPI_UCC_" into the application's part, "OMPI_", and the library's, which it returns. */
static const char *split_prefix(const char *env_prefix, char application[WORD_MAX])
{
    const char *library = env_prefix;

    if (ucs_skip_prefix(env_prefix, UCS_DEFAULT_ENV_PREFIX) != NULL) {
        ucs_strncpy_safe(application, env_prefix + strlen(UCS_DEFAULT_ENV_PREFIX), WORD_MAX);
        return UCS_DEFAULT_ENV_PREFIX;
    }
    for (const char *at = env_prefix; *at != '\0'; at++) {
        library = at[0] == '_' && at[1] != '\0' ? at + 1 : library;
    }
    ucs_strncpy_safe(application, env_prefix, ucs_min(library - env_prefix + 1, WORD_MAX));
    return library;
}

const char *ucs_config_strip_prefix(const char *name, const char *env_prefix, int *rank_p)
{
    char application[WORD_MAX];
    const char *library = split_prefix(env_prefix, application);
    const char *rest = ucs_skip_prefix(name, application);

    /* "MPI_UCX_" and "UCX_MPI_" both outrank "UCX_". */
    *rank_p = 1;
    if (rest != NULL && (rest = ucs_skip_prefix(rest, library)) != NULL) {
        return rest;
    }
    const char *general = ucs_skip_prefix(name, library);
    if (general != NULL && (rest = ucs_skip_prefix(general, application)) != NULL) {
        return rest;
    }
    *rank_p = 0;
    return general;
}

ucs_status_t ucs_config_vars_from_env(ucs_config_var_t **list_p, const char *env_prefix)
{
    ucs_status_t status = UCS_OK;
    char application[WORD_MAX];
    const char *library = split_prefix(env_prefix, application);

    for (char *const *entry = ucs_os_environment(); *entry != NULL && status == UCS_OK; entry++) {
        const char *text = *entry;
        bool ours = ucs_skip_prefix(text, library) != NULL ||
                    (*application != '\0' && ucs_skip_prefix(text, application) != NULL);
        const char *equals = ours ? strchr(text, '=') : NULL;

        if (equals != NULL) {
            status =
                add(list_p, UCS_CONFIG_FROM_ENVIRONMENT, "", text, equals - text, equals + 1, "");
        }
    }
    return status;
}

/* Ends a line at a '#' or ';' that starts a word outside quotes. */
static void cut_comment(char *line)
{
    char quote = '\0';

    for (char *at = line; *at != '\0'; at++) {
        bool starts_word = at == line || ucs_is_space(at[-1]) || at[-1] == '"' || at[-1] == '\'';

        if (quote != '\0') {
            quote = (char)(*at == quote ? '\0' : quote);
        } else if ((*at == '"' || *at == '\'') && strchr(at + 1, *at) != NULL) {
            quote = *at;
        } else if ((*at == '#' || *at == ';') && starts_word) {
            *at = '\0';
            return;
        }
    }
}

typedef struct reader {
    ucs_config_var_t **list_p;
    ucs_config_source_t source;
    char origin[UCS_PATH_MAX];
    bool in_section;
    bool skipping; /* A condition has failed since the section began. */
} reader_t;

static ucs_status_t add_fault(const reader_t *reader, const char *fault)
{
    return add(reader->list_p, reader->source, "", "", 0, fault, reader->origin);
}

const char *ucs_config_host_fact(const char *name, char *text, size_t max)
{
    char product[UCS_HARDWARE_TEXT_MAX];
    const char *fact = NULL;

    if (ucs_same_word(name, "CPU vendor")) {
        fact = ucs_cpu_names().vendor;
    } else if (ucs_same_word(name, "CPU model")) {
        fact = ucs_cpu_names().model;
    } else if (ucs_same_word(name, "Product name")) {
        fact = ucs_os_hardware(UCS_HARDWARE_PRODUCT, product);
    }
    return fact == NULL ? NULL : ucs_strncpy_safe(text, fact, max);
}

/* What cannot be judged is not met, or settings meant for some hosts would apply to all. */
static ucs_status_t skip_section(reader_t *reader, const char *condition)
{
    char fault[192];

    reader->skipping = true;
    snprintf(fault, sizeof(fault),
             "the rest of the section is ignored: '%.60s' is not CPU vendor, CPU model or "
             "Product name",
             condition);
    return add_fault(reader, fault);
}

static ucs_status_t parse_line(reader_t *reader, char *line)
{
    cut_comment(line);
    size_t length = strlen(ucs_strtrim(line));
    if (length == 0) {
        return UCS_OK;
    }
    if (line[0] == '[' && line[length - 1] == ']') {
        reader->in_section = true;
        reader->skipping = false;
        return UCS_OK;
    }

    char *equals = strpbrk(line, "=:");
    if (equals == NULL || equals == line) {
        char fault[128];

        snprintf(fault, sizeof(fault), "'%.60s' is ignored: write UCX_NAME=value", line);
        return add_fault(reader, fault);
    }
    *equals = '\0';

    const char *exported = ucs_skip_prefix(line, "export ");
    char *name = ucs_unquote(line + (exported == NULL ? 0 : exported - line));
    if (reader->skipping) {
        return UCS_OK;
    }
    char buffer[UCS_HARDWARE_TEXT_MAX];
    const char *fact = ucs_config_host_fact(name, buffer, sizeof(buffer));
    if (fact != NULL) {
        reader->skipping = !ucs_glob_match(ucs_unquote(equals + 1), fact);
        return UCS_OK;
    }
    if (reader->in_section && strchr(name, ' ') != NULL && strstr(name, "UCX") == NULL) {
        return skip_section(reader, name);
    }
    if (*name == '\0') {
        return add_fault(reader, "a value with no name is ignored: write UCX_NAME=value");
    }
    return add(reader->list_p, reader->source, "", name, strlen(name), equals + 1, reader->origin);
}

ucs_status_t ucs_config_vars_parse(ucs_config_var_t **list_p, ucs_config_source_t source,
                                   const char *path, char *text, size_t length)
{
    reader_t reader = {.list_p = list_p, .source = source};
    ucs_status_t status = UCS_OK;

    if (strlen(text) != length) {
        ucs_strncpy_safe(reader.origin, path, sizeof(reader.origin));
        return add_fault(&reader, "the file is ignored: it is UTF-16 or binary; save it as UTF-8");
    }
    for (unsigned number = 1; *text != '\0' && status == UCS_OK; number++) {
        /* A byte-order mark is on a later line too when files have been joined. */
        char *line = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
        char *end = line + strcspn(line, "\r\n");

        text = end + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        snprintf(reader.origin, sizeof(reader.origin), "%s:%u", path, number);
        status = parse_line(&reader, line);
    }
    return status;
}

/* Reads and closes a file. If that is NULL, errno tells why it was not opened. */
static ucs_status_t read_opened(ucs_config_var_t **list_p, ucs_config_source_t source,
                                const char *path, FILE *file)
{
    char fault[160];

    if (file == NULL && errno == ENOENT) {
        return UCS_OK;
    }
    if (file == NULL) {
        snprintf(fault, sizeof(fault), "the file is ignored: %s",
                 errno == EINVAL ? "it is not a regular file" : strerror(errno));
        return add(list_p, source, "", "", 0, fault, path);
    }

    /* Only the pages that are read into become resident. */
    char *text = malloc(FILE_MAX + 1);
    size_t length = text == NULL ? 0 : fread(text, 1, FILE_MAX + 1, file);
    ucs_status_t status;
    if (text == NULL || ferror(file)) {
        status = ucs_sys_error("read %s", path);
    } else if (length > FILE_MAX) {
        status = add(list_p, source, "", "", 0, "the file is ignored: it is over 256 KiB", path);
    } else {
        text[length] = '\0';
        status = ucs_config_vars_parse(list_p, source, path, text, length);
    }
    free(text);
    fclose(file);
    return status;
}

ucs_status_t ucs_config_vars_read(ucs_config_var_t **list_p, ucs_config_source_t source,
                                  const char *path)
{
    return read_opened(list_p, source, path, ucs_os_open_file(path));
}

/* A file can name modules to load, so one that merely lies here must be the user's own. */
static void read_current_folder(ucs_config_var_t **list_p, bool was_named)
{
    static const char path[] = "./ucx.conf";
    const char *distrust = NULL;
    char fault[160];
    FILE *file = was_named ? ucs_os_open_file(path) : ucs_os_open_own_file(path, &distrust);

    if (distrust == NULL) {
        read_opened(list_p, UCS_CONFIG_FROM_FILE, path, file);
        return;
    }
    snprintf(fault, sizeof(fault),
             "the file is ignored: %s; to use it all the same, set UCX_CONFIG_DIR to its folder",
             distrust);
    add(list_p, UCS_CONFIG_FROM_FILE, "", "", 0, fault, path);
}

static void read_folder(ucs_config_var_t **list_p, const char *folder, const char *below)
{
    char path[UCS_PATH_MAX];

    if (folder != NULL && *folder != '\0' &&
        snprintf(path, sizeof(path), "%s%s/ucx.conf", folder, below) < UCS_PATH_MAX) {
        ucs_config_vars_read(list_p, UCS_CONFIG_FROM_FILE, path);
    }
}

const ucs_config_var_t *ucs_config_file_vars(void)
{
    static ucs_config_var_t *list;
    static bool done;
    char folder[UCS_PATH_MAX];

    if (done) {
        return list;
    }
    done = true;
    read_folder(&list, WEFT_SYSCONFDIR, "/ucx");
    read_folder(&list, ucs_os_library_folder(folder) ? folder : NULL, "/../etc/ucx");
    if (!ucs_os_is_privileged()) {
        const char *home = getenv("HOME"), *named = getenv("UCX_CONFIG_DIR");

        read_folder(&list, home, "");
        read_folder(&list, named, "");
        read_current_folder(&list,
                            ucs_os_is_current_folder(home) || ucs_os_is_current_folder(named));
    }
    return list;
}
