dnl The verbs module, built when rdma-core is installed.
AC_ARG_WITH([verbs],
            [AS_HELP_STRING([--with-verbs], [build the InfiniBand and RoCE module (default: if found)])],
            [], [with_verbs=check])
have_verbs=no
have_efa=no
AS_IF([test $weft_os = linux && test "$with_verbs" != no], [
    dnl These are the versions of rdma-core 35, which brought ibv_is_fork_initialized.
    PKG_CHECK_MODULES([VERBS], [libibverbs >= 1.13 librdmacm >= 1.3], [have_verbs=yes], [:])
])
AS_IF([test "$with_verbs" = yes && test $have_verbs = no],
      [AC_MSG_ERROR([rdma-core 35 or later is missing: install libibverbs-dev and librdmacm-dev])])
AS_IF([test $have_verbs = yes], [
    PKG_CHECK_MODULES([EFA], [libefa],
                      [have_efa=yes; AC_DEFINE([HAVE_EFA], [1], [libefa is installed])], [:])
])
AM_CONDITIONAL([HAVE_EFA], [test $have_efa = yes])
AM_CONDITIONAL([HAVE_VERBS], [test $have_verbs = yes])
