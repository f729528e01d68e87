EXTRA_DIST += \
    test/tools/fault_linux.c \
    test/tools/helpers.sh \
    test/tools/info.sh \
    test/tools/perftest.sh \
    test/tools/verify.sh \
    test/tools/verify_full.sh
