AC_INIT([Weft], [0.2.0], [], [weft])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O2 -g}"
: "${CXXFLAGS=-O0 -g1}"
AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([win32-dll disable-static])
PKG_PROG_PKG_CONFIG

AS_CASE([$host_os],
        [linux*], [weft_os=linux],
        [mingw*], [weft_os=windows],
        [AC_MSG_ERROR([Weft runs on Linux and Windows, not on $host_os])])
AM_CONDITIONAL([OS_LINUX], [test $weft_os = linux])
AM_CONDITIONAL([OS_WINDOWS], [test $weft_os = windows])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNINGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_ARG_ENABLE([assertions],
              [AS_HELP_STRING([--enable-assertions], [check invariants, and abort if one is broken])])
AS_IF([test "$enable_assertions" = yes],
      [AC_DEFINE([ENABLE_ASSERT], [1], [Compiles the assertions in.])])

AC_ARG_ENABLE([sanitizer],
              [AS_HELP_STRING([--enable-sanitizer=LIST], [build with -fsanitize=LIST])],
              [SANITIZE="-fsanitize=$enableval -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZE])

m4_include([m4/system.m4])
m4_include([m4/verbs.m4])
m4_include([m4/ssl.m4])
m4_include([m4/windows.m4])
m4_include([m4/tests.m4])
m4_include([m4/package.m4])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
