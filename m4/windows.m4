dnl The Windows build.
