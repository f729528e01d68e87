/*
 * Finds the job's launcher. Yama lets a process name one other, which may then attach to it, as may
 * all that one's descendants. So the name must be an ancestor of every rank, and of little else:
 *
 *   1. The ancestor that gave this process its rank. Wrappers in between have the same variable.
 *   2. With no rank, the topmost of an unbroken line of ancestors that have Weft loaded. That is a
 *      parent that is itself a peer, or a script under weft-run.
 *   3. This process itself, for its own children.
 *
 * Peers that this leaves out are refused by the kernel, and copy through shared memory.
 */
#include <uct/cma/launcher.h>

#include <ucs/debug/log_def.h>
#include <ucs/sys/poller.h>

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    ANCESTORS_MAX = 32,
    RECORD_MAX = 1024,
    /* Fields of /proc/PID/stat, as proc(5) numbers them. */
    FIELD_PARENT = 4,
    FIELD_TERMINAL = 7,
    FIELD_IGNORED_SIGNALS = 33
};

typedef struct process {
    pid_t pid, parent;
    char name[16];
    unsigned long terminal; /* Zero if it has none. */
    unsigned long ignored_signals;
} process_t;

/* Inner launchers come first: mpirun or torchrun may itself be a task of Slurm's. */
static const char *const rank_variables[] = {
    "PMIX_RANK=",   "PMI_RANK=",       "PMI_ID=",       "OMPI_COMM_WORLD_RANK=",
    "PALS_RANKID=", "FLUX_TASK_RANK=", "SLURM_PROCID=", "LOCAL_RANK="};

/* Programs whose descendants are a user's unrelated programs. */
static const char *const session_programs[] = {"sshd", "sshd-session", "dropbear", "login",
                                               "su",   "sudo",         "init",     "systemd",
                                               "cron", "crond",        "screen",   "tmux: server"};

/* Copies the start of the first record of a file that has `text` in it, or at its start. */
static bool find_record(const char *path, char separator, const char *text, bool at_start,
                        char record[RECORD_MAX])
{
    int fd = ucs_fd_avoid_stdio(open(path, O_RDONLY | O_CLOEXEC));
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    char *line = NULL;
    size_t size = 0;
    bool found = false;

    if (file == NULL) {
        ucs_fd_close(fd);
        return false;
    }
    while (!found && getdelim(&line, &size, separator, file) > 0) {
        found = at_start ? strncmp(line, text, strlen(text)) == 0 : strstr(line, text) != NULL;
    }
    snprintf(record, RECORD_MAX, "%s", found ? line : "");
    free(line);
    fclose(file);
    return found;
}

static bool find_in_process(pid_t pid, const char *file, const char *text, char record[RECORD_MAX])
{
    bool is_lines = strcmp(file, "maps") == 0;
    char path[48];

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
    return find_record(path, is_lines ? '\n' : '\0', text, !is_lines, record);
}

static bool describe(pid_t pid, process_t *process)
{
    char record[RECORD_MAX];
    unsigned long fields[FIELD_IGNORED_SIGNALS + 1];

    /* The name is in brackets, and may hold any character. A letter for the state follows. */
    char *end = find_in_process(pid, "stat", "", record) ? strrchr(record, ')') : NULL;
    const char *start = strchr(record, '(');
    if (start == NULL || end == NULL || strlen(end) < sizeof(") S")) {
        return false;
    }
    *end = '\0';
    end += strlen(") S");
    for (unsigned i = FIELD_PARENT; i <= FIELD_IGNORED_SIGNALS; i++) {
        fields[i] = strtoul(end, &end, 10);
    }
    *process = (process_t){.pid = pid,
                           .parent = (pid_t)fields[FIELD_PARENT],
                           .terminal = fields[FIELD_TERMINAL],
                           .ignored_signals = fields[FIELD_IGNORED_SIGNALS]};
    snprintf(process->name, sizeof(process->name), "%s", start + 1);
    return true;
}

/* Whether a process serves a user's whole session, and not one job. */
static bool is_session(const process_t *process, const process_t *child)
{
    const unsigned long job_control = UCS_BIT(SIGTSTP - 1) | UCS_BIT(SIGTTOU - 1);
    char command[RECORD_MAX];

    for (size_t i = 0; i < sizeof(session_programs) / sizeof(*session_programs); i++) {
        if (strcmp(process->name, session_programs[i]) == 0) {
            return true;
        }
    }
    bool is_terminal = child->terminal != 0 && child->terminal != process->terminal;
    bool is_interactive_shell =
        process->terminal != 0 && (process->ignored_signals & job_control) == job_control;
    bool is_login_shell = find_in_process(process->pid, "cmdline", "", command) && *command == '-';
    return is_terminal || is_interactive_shell || is_login_shell;
}

/* Lists this process and its ancestors, as far as they can be of one job. Returns how many. */
static unsigned list_ancestors(process_t line[ANCESTORS_MAX])
{
    unsigned count = 1;

    /* A /proc from another namespace would describe other processes. */
    if (!describe(getpid(), &line[0]) || line[0].parent != getppid()) {
        return 0;
    }
    while (count < ANCESTORS_MAX && line[count - 1].parent > 1 &&
           describe(line[count - 1].parent, &line[count]) &&
           !is_session(&line[count], &line[count - 1])) {
        count++;
    }
    return count;
}

static pid_t find_launcher(void)
{
    process_t line[ANCESTORS_MAX];
    char own[RECORD_MAX], theirs[RECORD_MAX];
    unsigned count = list_ancestors(line), top = 0;

    /* These files have the environment at the start, without what a program has set since. */
    for (size_t k = 0; k < sizeof(rank_variables) / sizeof(*rank_variables) && count > 1; k++) {
        bool has_rank = find_in_process(getpid(), "environ", rank_variables[k], own);
        for (unsigned i = 1; i < count && has_rank; i++) {
            if (!find_in_process(line[i].pid, "environ", rank_variables[k], theirs) ||
                strcmp(own, theirs) != 0) {
                return line[i].pid;
            }
        }
    }
    while (top + 1 < count && find_in_process(line[top + 1].pid, "maps", "/libuct.so", theirs)) {
        top++;
    }
    return top == 0 ? getpid() : line[top].pid;
}

void uct_cma_admit_job(void)
{
    char scope[RECORD_MAX];

    if (!find_record("/proc/sys/kernel/yama/ptrace_scope", '\n', "1", true, scope)) {
        return;
    }
    /* Everything in a container descends from its first process. */
    pid_t launcher = find_launcher();
    if (launcher > 1) {
        ucs_debug("cma: process %d and its descendants may attach to this one", launcher);
        prctl(PR_SET_PTRACER, (unsigned long)launcher, 0, 0, 0);
    }
}
