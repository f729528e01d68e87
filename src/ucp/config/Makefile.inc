libucp_la_SOURCES += \
    src/ucp/config/config.c \
    src/ucp/config/config.h \
    src/ucp/config/select.c \
    src/ucp/config/table.h
