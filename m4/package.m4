dnl The files that other builds use to find Weft. They ask for a level of UCX's interface.
AC_SUBST([API_VERSION], [1.22.0])
