dnl The test programs, built by `make check` when Google Test is installed.
AC_ARG_WITH([gtest], [AS_HELP_STRING([--without-gtest], [leave the test programs out])])
AS_IF([test "$with_gtest" != no],
      [PKG_CHECK_MODULES([GTEST], [gtest], [have_gtest=yes], [have_gtest=no])], [have_gtest=no])
AM_CONDITIONAL([HAVE_GTEST], [test $have_gtest = yes])
