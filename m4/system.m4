dnl What the core needs from the system: threads, dlopen and libnuma.
AS_IF([test $weft_os = linux], [
    AC_CHECK_HEADER([numaif.h], [],
                    [AC_MSG_ERROR([libnuma's headers are missing: install libnuma-dev])])
    AC_SEARCH_LIBS([dlopen], [dl])
    SYSTEM_LIBS="-pthread -lnuma"
])
AC_SUBST([SYSTEM_LIBS])
