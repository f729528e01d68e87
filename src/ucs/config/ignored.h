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

#endif
