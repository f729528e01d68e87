dnl The module that encrypts, built when OpenSSL 3 is installed.
AC_ARG_WITH([openssl],
            [AS_HELP_STRING([--with-openssl], [build the module for UCX_KEY_FILE (default: if found)])],
            [], [with_openssl=check])
have_openssl=no
AS_IF([test $weft_os = linux && test "$with_openssl" != no], [
    PKG_CHECK_MODULES([OPENSSL], [libssl >= 3.0 libcrypto >= 3.0], [have_openssl=yes], [:])
])
AS_IF([test "$with_openssl" = yes && test $have_openssl = no],
      [AC_MSG_ERROR([encryption needs Linux and OpenSSL 3 or later: install libssl-dev])])
AM_CONDITIONAL([HAVE_OPENSSL], [test $have_openssl = yes])
