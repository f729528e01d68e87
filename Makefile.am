# One non-recursive build. Each folder lists its own files in a Makefile.inc.
ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -I$(top_srcdir)/src -include config.h -D_GNU_SOURCE -DWEFT_BUILD \
              -DWEFT_SYSCONFDIR='"$(sysconfdir)"'
AM_CFLAGS   = -std=gnu11 -fvisibility=hidden -fno-semantic-interposition $(WARNINGS) $(SANITIZE)
AM_CXXFLAGS = -std=c++17 $(WARNINGS) $(SANITIZE)
AM_LDFLAGS  = $(SANITIZE)

LINK_LIBRARY = $(AM_LDFLAGS) $(SYSTEM_LDFLAGS) -no-undefined -version-info 0:0:0
LINK_MODULE  = $(AM_LDFLAGS) -no-undefined -module -avoid-version

# The name sorts after "lib", so that modules are installed after the libraries they link.
transportdir = $(libdir)/weft

lib_LTLIBRARIES       = libucs.la libucm.la libuct.la libucp.la
transport_LTLIBRARIES =
noinst_LTLIBRARIES    =
check_LTLIBRARIES     =
bin_PROGRAMS          =
noinst_PROGRAMS       =
check_PROGRAMS        =
dist_bin_SCRIPTS      =
dist_man_MANS         =
TESTS                 =
CLEANFILES            =
EXTRA_DIST            = autogen.sh CHANGELOG.md CONTRIBUTING.md LICENSE SECURITY.md

# Installed headers keep their path below src/.
PUBLIC_API =

include src/ucs/Makefile.inc
include src/ucm/Makefile.inc
include src/uct/Makefile.inc
include src/ucp/Makefile.inc
include src/tools/Makefile.inc
include test/Makefile.inc
include contrib/Makefile.inc

EXTRA_DIST += $(PUBLIC_API)

install-data-local:
	for header in $(PUBLIC_API:src/%=%); do \
	    $(MKDIR_P) "$(DESTDIR)$(includedir)/$${header%/*}" && \
	    $(INSTALL_HEADER) "$(srcdir)/src/$$header" "$(DESTDIR)$(includedir)/$$header" || exit; \
	done

uninstall-local:
	for header in $(PUBLIC_API:src/%=%); do rm -f "$(DESTDIR)$(includedir)/$$header"; done
