dnl The test programs, built by `make check` when Google Test is installed.
PKG_CHECK_MODULES([GTEST], [gtest], [have_gtest=yes], [have_gtest=no])
AM_CONDITIONAL([HAVE_GTEST], [test $have_gtest = yes])
