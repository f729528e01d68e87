EXTRA_DIST += test/api/README.md
