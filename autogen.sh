#!/bin/sh
# Generates ./configure.
set -eu
cd "$(dirname "$0")"

# Without libtool or pkg-config, autoreconf leaves a ./configure that has a syntax error.
missing=
for need in autoreconf:autoconf automake:automake "${LIBTOOLIZE:-libtoolize}:libtool" \
    "${PKG_CONFIG:-pkg-config}:pkg-config"; do
    command -v "${need%:*}" >/dev/null || missing="$missing ${need##*:}"
done
if [ -n "$missing" ]; then
    echo "autogen.sh: cannot generate ./configure: install$missing" >&2
    exit 1
fi
exec autoreconf --install
