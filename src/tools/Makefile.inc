noinst_LTLIBRARIES += libtool_common.la
libtool_common_la_SOURCES = \
    src/tools/common/control.c src/tools/common/control.h \
    src/tools/common/lines.c \
    src/tools/common/link.c src/tools/common/link.h \
    src/tools/common/memory.c src/tools/common/memory.h \
    src/tools/common/os.h \
    src/tools/common/parse.c src/tools/common/parse.h \
    src/tools/common/pattern.c src/tools/common/pattern.h \
    src/tools/common/resources.c src/tools/common/resources.h \
    src/tools/common/tool.c src/tools/common/tool.h
TOOL_LIBS = libtool_common.la libucp.la libuct.la libucs.la
if OS_LINUX
libtool_common_la_SOURCES += src/tools/common/os_linux.c
else
libtool_common_la_SOURCES += src/tools/common/os_windows.c
TOOL_LIBS += -lws2_32
endif

bin_PROGRAMS += ucx_perftest
dist_man_MANS += src/tools/perf/ucx_perftest.1
ucx_perftest_LDADD = $(TOOL_LIBS) -lm
ucx_perftest_SOURCES = \
    src/tools/perf/json.c \
    src/tools/perf/main.c \
    src/tools/perf/meter.c src/tools/perf/meter.h \
    src/tools/perf/params.c src/tools/perf/params.h \
    src/tools/perf/report.c src/tools/perf/report.h \
    src/tools/perf/run.c src/tools/perf/run.h \
    src/tools/perf/svg.c \
    src/tools/perf/ucp_driver.c \
    src/tools/perf/uct_driver.c

bin_PROGRAMS += ucx_info
dist_man_MANS += src/tools/info/ucx_info.1
ucx_info_LDADD = $(TOOL_LIBS)
ucx_info_SOURCES = \
    src/tools/info/attach.c src/tools/info/attach.h \
    src/tools/info/attach_json.c \
    src/tools/info/attach_tags.c \
    src/tools/info/attach_text.c \
    src/tools/info/devices.c \
    src/tools/info/info.h \
    src/tools/info/main.c \
    src/tools/info/system.c \
    src/tools/info/ucp.c
if OS_LINUX
ucx_info_SOURCES += src/tools/info/attach_linux.c
else
ucx_info_SOURCES += src/tools/info/attach_windows.c
endif

bin_PROGRAMS += ucx_verify
dist_man_MANS += src/tools/verify/ucx_verify.1
ucx_verify_LDADD = $(TOOL_LIBS)
ucx_verify_SOURCES = \
    src/tools/verify/buffer.c src/tools/verify/buffer.h \
    src/tools/verify/calls.c \
    src/tools/verify/case.c src/tools/verify/case.h \
    src/tools/verify/main.c \
    src/tools/verify/round.c \
    src/tools/verify/session.h
