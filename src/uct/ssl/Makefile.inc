# Every job loads what is in the modules' own folder, so this has one below it.
ssldir = $(transportdir)/ssl

if HAVE_OPENSSL
ssl_LTLIBRARIES = libuct_ssl.la
libuct_ssl_la_CFLAGS  = $(AM_CFLAGS) $(OPENSSL_CFLAGS)
libuct_ssl_la_LDFLAGS = $(LINK_MODULE)
libuct_ssl_la_LIBADD  = libuct.la libucs.la $(OPENSSL_LIBS)
libuct_ssl_la_SOURCES = \
    src/uct/ssl/key_file.c \
    src/uct/ssl/module.h \
    src/uct/ssl/receive.c \
    src/uct/ssl/send.c \
    src/uct/ssl/session.c
endif
