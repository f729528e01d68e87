/* The process's settings that say where the log goes, for the code that writes it. */
#ifndef UCS_CONFIG_LOG_OPTS_H
#define UCS_CONFIG_LOG_OPTS_H

#include <ucs/sys/os.h>

typedef struct ucs_log_output {
    char path[UCS_PATH_MAX]; /* As typed. */
    size_t size;
    unsigned backups;
} ucs_log_output_t;

/* Returns false if UCX_LOG_FILE_FILTER leaves out the messages of this source file. */
bool ucs_log_output_get(const char *source, ucs_log_output_t *output);

#endif
