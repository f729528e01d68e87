#!/bin/bash
# The tarball is complete and passes distcheck, and the Debian package built from it works.
# Stage: dist
# Packages: dpkg-dev libucx0 ucx-utils
source "$(dirname "$0")/../check.sh"
source "$top/contrib/common.sh"

# The other stages run the test programs, and this one checks that their sources are shipped.
passes_distcheck() {
    configure_in "$scratch/build" &&
        build_in build distcheck DISTCHECK_CONFIGURE_FLAGS='--quiet --without-gtest CFLAGS=-O0' &&
        mkdir source && tar -C source --strip-components=1 -xf build/weft-*.tar.gz
}

ships_every_file() {
    prints '' comm -23 <(git -C "$top" ls-files | grep -vE '(^|/)\.git[a-z]*$' | sort) \
        <(find source -type f -printf '%P\n' | sort)
}

package_runs() {
    source/contrib/package/deb && dpkg -x weft_*.deb root || return
    LD_LIBRARY_PATH=$PWD/root/opt/weft/lib timeout 60 root/opt/weft/bin/ucx_perftest -l -t tag_lat \
        -n 1000 | grep '^Final:'
}

package_shares_no_file_with_ucx() {
    [[ -L root/usr/bin/weft-run ]] && dpkg -L libucx0 ucx-utils | sort >theirs &&
        prints '' comm -12 theirs <(find root ! -type d -printf '/%P\n' | sort) &&
        prints '' find root/usr -name 'libuc*' && dpkg -f weft_*.deb Depends | grep -v libucx
}

check "make distcheck" passes_distcheck
if git -C "$top" ls-files --error-unmatch configure.ac &>/dev/null; then
    check "the tarball has every file of the repository" ships_every_file
else
    skip "this is no git checkout to compare the tarball with"
fi
if command -v dpkg-deb >/dev/null; then
    check "the package, built from the tarball, runs" package_runs
    check "the package sits beside libucx0" package_shares_no_file_with_ucx
else
    skip "dpkg-deb is not installed"
fi
finish
