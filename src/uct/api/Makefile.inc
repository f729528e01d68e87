PUBLIC_API += \
    src/uct/api/tl.h \
    src/uct/api/uct.h \
    src/uct/api/uct_cm.h \
    src/uct/api/uct_def.h \
    src/uct/api/uct_ep.h \
    src/uct/api/uct_iface.h \
    src/uct/api/uct_md.h \
    src/uct/api/uct_tag.h \
    src/uct/api/version.h
