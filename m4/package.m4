dnl The files that other builds use to find Weft.
