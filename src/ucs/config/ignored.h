/* The names of UCX's settings, which Weft accepts whether or not they mean anything to it. */
#ifndef UCS_CONFIG_IGNORED_H
#define UCS_CONFIG_IGNORED_H

/* Any prefix may go with any name. Each word is followed by a space; "*" stands for every name. */
typedef struct ucs_config_family {
    const char *prefixes; /* Empty for none. */
    const char *names;
} ucs_config_family_t;

/* Ended by NULLs. */
extern const ucs_config_family_t ucs_config_families[];

/* Ignored settings that would limit, select or time something that Weft has. */
typedef struct ucs_config_caveat {
    const char *names;    /* Patterns, each followed by a space. So is the next. */
    const char *harmless; /* The values that ask for nothing: UCX's default, or what Weft does. */
    const char *advice;
} ucs_config_caveat_t;

/* Ended by NULLs. */
extern const ucs_config_caveat_t ucs_config_caveats[];

/* Patterns for the variables that module files and build scripts set, which are no settings. */
extern const char ucs_config_foreign_names[];

#endif
