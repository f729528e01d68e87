dnl What the core needs from the system: threads, dlopen and libnuma.
AS_IF([test $weft_os = linux], [
    AC_CHECK_HEADER([numaif.h], [],
                    [AC_MSG_ERROR([libnuma's headers are missing: install libnuma-dev])])
    AC_SEARCH_LIBS([dlopen], [dl])
    dnl The headers of RHEL 8 and of conda's compilers lack it. An old kernel just refuses the call.
    AC_CHECK_DECL([SYS_pidfd_open], [],
                  [AC_DEFINE([SYS_pidfd_open], [434], [The number of that system call.])],
                  [[#include <sys/syscall.h>]])
    SYSTEM_LIBS="-pthread -lnuma"
    dnl The libraries point into one another from lists that last as long as the process, so a
    dnl dlclose must not unmap them. Binding their own calls early saves time at start-up and after.
    SYSTEM_LDFLAGS="-Wl,-z,nodelete -Wl,-Bsymbolic-functions"
])
AC_SUBST([SYSTEM_LIBS])
AC_SUBST([SYSTEM_LDFLAGS])
