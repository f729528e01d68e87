pkgconfigdir = $(libdir)/pkgconfig
cmakedir     = $(libdir)/cmake/ucx

pkgconfig_DATA = contrib/package/ucx.pc contrib/package/ucx-uct.pc contrib/package/ucx-ucs.pc
cmake_DATA     = contrib/package/ucx-config.cmake contrib/package/ucx-config-version.cmake
FROM_TEMPLATES = $(pkgconfig_DATA) $(cmake_DATA) contrib/package/weft-run \
                 contrib/package/modulefile
TEMPLATES      = $(FROM_TEMPLATES:=.in)

if OS_LINUX
bin_SCRIPTS    = contrib/package/weft-run
dist_man_MANS += contrib/package/weft-run.1

# A module file is named for its version.
modulefiledir   = $(datadir)/modulefiles/weft
modulefile_DATA = contrib/package/$(PACKAGE_VERSION)
CLEANFILES     += $(modulefile_DATA)
contrib/package/$(PACKAGE_VERSION): contrib/package/modulefile
	$(AM_V_GEN)cp contrib/package/modulefile $@
endif

# ucx_perftest's batch files, where scripts for UCX look for them.
batchdir = $(datadir)/ucx/perftest
dist_batch_DATA = contrib/batch/msg_pow2 contrib/batch/msg_pow2_large contrib/batch/transports \
                  contrib/batch/test_types_ucp contrib/batch/test_types_ucp_amo \
                  contrib/batch/test_types_ucp_rma contrib/batch/test_types_uct

# Looked up by every make, and rewritten only if it changed. "sudo make install" may not find it.
nodist_ucx_info_SOURCES = revision.c
CLEANFILES += revision.c
revision.c: look-up-revision
	@found=$$($(srcdir)/contrib/package/revision) || test ! -e $@ || exit 0; \
	line="const char weft_revision[] = \"$${found:-unknown}\";"; \
	test "$$line" = "$$(cat $@ 2>/dev/null)" || echo "$$line" >$@
look-up-revision:
.PHONY: look-up-revision

dist-hook:
	rm -f $(distdir)/contrib/package/revision.txt
	{ $(srcdir)/contrib/package/revision || echo unknown; } >$(distdir)/contrib/package/revision.txt

# A library exports only what its list names. contrib/exports writes the lists.
EXTRA_DIST += src/ucs/libucs.sym src/ucm/libucm.sym src/uct/libuct.sym src/ucp/libucp.sym
if OS_LINUX
libucs_la_LDFLAGS += -export-symbols $(srcdir)/src/ucs/libucs.sym
libucm_la_LDFLAGS += -export-symbols $(srcdir)/src/ucm/libucm.sym
libuct_la_LDFLAGS += -export-symbols $(srcdir)/src/uct/libuct.sym
libucp_la_LDFLAGS += -export-symbols $(srcdir)/src/ucp/libucp.sym
EXTRA_libucs_la_DEPENDENCIES = src/ucs/libucs.sym
EXTRA_libucm_la_DEPENDENCIES = src/ucm/libucm.sym
EXTRA_libuct_la_DEPENDENCIES = src/uct/libuct.sym
EXTRA_libucp_la_DEPENDENCIES = src/ucp/libucp.sym
endif

# Made here rather than by configure, which leaves ${prefix} in the folders unexpanded.
$(FROM_TEMPLATES): Makefile $(TEMPLATES)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@prefix[@]|$(prefix)|g' -e 's|@bindir[@]|$(bindir)|g' \
	    -e 's|@exec_prefix[@]|$(exec_prefix)|g' -e 's|@libdir[@]|$(libdir)|g' \
	    -e 's|@includedir[@]|$(includedir)|g' -e 's|@API_VERSION[@]|$(API_VERSION)|g' \
	    -e 's|@PACKAGE_VERSION[@]|$(PACKAGE_VERSION)|g' $(srcdir)/$@.in >$@

CLEANFILES += $(FROM_TEMPLATES)
EXTRA_DIST += contrib/package/conda/recipe.yaml contrib/package/spack/package.py \
              contrib/package/weft.spec contrib/package/revision contrib/package/revision.txt \
              contrib/package/conda-tools
EXTRA_DIST += $(TEMPLATES) .ci/run .clang-format .clang-tidy contrib/common.sh contrib/demo \
              .shellcheckrc contrib/exports contrib/layers contrib/layers.txt contrib/lint \
              contrib/tl-abi contrib/tl-abi.awk contrib/tl-abi.txt \
              contrib/package/deb contrib/peers contrib/test

# The tests that build their own programs, against an install.
EXTRA_DIST += test/check.sh test/clients test/cross test/fuzz test/mpi test/package test/perf test/shm \
              examples docs
