dnl The Windows build: Windows 10's interfaces, C99's printf, and the system's libraries.
AS_IF([test $weft_os = windows], [
    AC_DEFINE([_WIN32_WINNT], [0x0A00], [The oldest Windows to run on.])
    AC_DEFINE([NTDDI_VERSION], [0x0A000003], [Declares SIO_TCP_INFO, which is tried at run time.])
    AC_DEFINE([WIN32_LEAN_AND_MEAN], [1], [Keeps windows.h from defining common words.])
    AC_DEFINE([__USE_MINGW_ANSI_STDIO], [1], [Asks for a printf that knows %zu.])
    LIBS="$LIBS -lws2_32 -lntdll -ladvapi32"
    SYSTEM_LIBS="-lbcrypt -liphlpapi"
    dnl Or a cross-build would start Wine, in the user's own prefix, for each program that it links.
    AS_CASE([$lt_cv_to_host_file_cmd],
            [func_convert_file_nix_to_w32], [lt_cv_to_host_file_cmd=func_convert_file_noop])
])
