/*
 * Whom a process names as its tracer, under real trees of processes. Yama's setting and the prctl
 * are stand-ins, so this runs on any kernel. A rank is this program again, with an argument.
 */
#include <ucs/cases_linux.h>

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/syscall.h>

static const char *scope = "1\n";
static long named; /* Zero if nobody was. */
static char self[PATH_MAX];

__attribute__((visibility("default"))) int fake_prctl(int option, ...) __asm__("prctl");
__attribute__((visibility("default"))) int fake_open(const char *path, int flags,
                                                     ...) __asm__("open");

int fake_prctl(int option, ...)
{
    va_list args;

    va_start(args, option);
    long argument = va_arg(args, long);
    va_end(args);
    if (option != PR_SET_PTRACER) {
        return (int)syscall(SYS_prctl, option, argument, 0, 0, 0);
    }
    named = argument;
    return 0;
}

int fake_open(const char *path, int flags, ...)
{
    if (strcmp(path, "/proc/sys/kernel/yama/ptrace_scope") != 0) {
        return openat(AT_FDCWD, path, flags, 0666);
    }
    int fd = memfd_create("scope", MFD_CLOEXEC);
    return pwrite(fd, scope, strlen(scope), 0) > 0 ? fd : -1;
}

static long tracer(int may_attach)
{
    named = 0;
    open_domain("cma", &may_attach);
    return named;
}

/* Runs a script, in which `"$RANK" PID` succeeds if it names that process. Zero means itself. */
static bool holds(const char *script)
{
    pid_t child = spawn();

    if (child == 0) {
        setenv("RANK", self, 1);
        execlp("bash", "bash", "-c", script, NULL);
        _exit(1);
    }
    return reap(child) == 0;
}

static void the_giver_of_the_rank_is_named(void)
{
    CHECK(holds("PMIX_RANK=3 \"$RANK\" $$; exit"));
    CHECK(holds("export SLURM_PROCID=0; sh -c 'PMI_RANK=1 \"$RANK\" $$; exit'; exit"));
}

static void wrappers_are_passed_over(void)
{
    CHECK(holds("PMIX_RANK=3 env A=b timeout 60 sh -c '\"$RANK\" $0; exit' $$; exit"));
    CHECK(holds("SLURM_PROCID=2 sh -c 'LOCAL_RANK=2 \"$RANK\" $0; exit' $$; exit"));
}

static void a_parent_that_knows_nothing_of_weft_is_not_named(void)
{
    CHECK(holds("\"$RANK\" 0; exit"));
}

static void peers_that_fork_one_another_name_the_first(void)
{
    CHECK(holds("\"$RANK\" 0 forks; exit"));
}

static void no_login_shell_or_server_is_named(void)
{
    CHECK(holds("exec -a -bash bash --noprofile -c 'PMIX_RANK=3 \"$RANK\" 0; exit'"));
    CHECK(holds("printf sshd >/proc/$$/comm; PMIX_RANK=3 \"$RANK\" 0; exit"));
}

/* Runs a program on a terminal of its own, as a terminal emulator does. */
static bool on_terminal(char *const *argv)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);

    SKIP_UNLESS(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
    pid_t child = spawn();
    if (child == 0) {
        setsid();
        int terminal = open(ptsname(master), O_RDWR);
        dup2(terminal, STDIN_FILENO);
        dup2(terminal, STDERR_FILENO);
        setenv("RANK", self, 1);
        execvp(argv[0], argv);
        _exit(1);
    }
    return reap(child) == 0;
}

static void no_terminal_or_interactive_shell_is_named(void)
{
    CHECK(on_terminal((char *[]){"env", "PMIX_RANK=3", self, "0", NULL}));
    CHECK(on_terminal((char *[]){"bash", "--norc", "-ic", "PMIX_RANK=3 \"$RANK\" 0; exit", NULL}));
    CHECK(on_terminal((char *[]){"bash", "-c", "PMIX_RANK=3 \"$RANK\" $$; exit", NULL}));
}

static void the_first_process_of_a_container_is_not_named(void)
{
    SKIP_UNLESS(holds("unshare -rpf --mount-proc true 2>/dev/null"));
    CHECK(holds("unshare -rpf --mount-proc sh -c 'PMIX_RANK=3 \"$RANK\" 0; exit'"));
    CHECK(holds("unshare -rpf --mount-proc \"$RANK\" nobody"));
}

static void nobody_is_named_unless_it_is_wanted_and_needed(void)
{
    CHECK(tracer(1) > 1 && tracer(0) == 0);
    scope = "0\n";
    CHECK(tracer(1) == 0);
}

static int be_rank(const char *whom, bool forks)
{
    long expected = strcmp(whom, "0") == 0 ? getpid() : strtol(whom, NULL, 10);

    for (int generation = 0; generation < (forks ? 3 : 1); generation++) {
        CHECK(tracer(1) == expected);
        pid_t child = spawn();
        if (child != 0) {
            return reap(child);
        }
    }
    _exit(0);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        _exit(be_rank(argv[1], argc > 2));
    }
    if (readlink("/proc/self/exe", self, sizeof(self) - 1) <= 0) {
        printf("there is no /proc\n");
        return SKIPPED;
    }
    /* The tests themselves may be run by a launcher. */
    for (size_t i = 0; environ[i] != NULL;) {
        char name[64] = "";
        sscanf(environ[i], "%63[^=]", name);
        bool is_rank = strstr(name, "RANK") || strstr(name, "PROCID") || strstr(name, "PMI_ID");
        const char *entry = environ[i];
        i += !is_rank || unsetenv(name) != 0 || environ[i] == entry;
    }
    RUN(the_giver_of_the_rank_is_named);
    RUN(wrappers_are_passed_over);
    RUN(a_parent_that_knows_nothing_of_weft_is_not_named);
    RUN(peers_that_fork_one_another_name_the_first);
    RUN(no_login_shell_or_server_is_named);
    RUN(no_terminal_or_interactive_shell_is_named);
    RUN(the_first_process_of_a_container_is_not_named);
    RUN(nobody_is_named_unless_it_is_wanted_and_needed);
    return finish_cases();
}
