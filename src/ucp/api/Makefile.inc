PUBLIC_API += \
    src/ucp/api/ucp.h \
    src/ucp/api/ucp_am.h \
    src/ucp/api/ucp_compat.h \
    src/ucp/api/ucp_context.h \
    src/ucp/api/ucp_datatype.h \
    src/ucp/api/ucp_def.h \
    src/ucp/api/ucp_ep.h \
    src/ucp/api/ucp_request.h \
    src/ucp/api/ucp_rma.h \
    src/ucp/api/ucp_stream.h \
    src/ucp/api/ucp_tag.h \
    src/ucp/api/ucp_version.h \
    src/ucp/api/ucp_worker.h
