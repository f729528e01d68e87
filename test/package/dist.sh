#!/bin/bash
# The tarball is complete and passes distcheck, and the packages built from it work.
# Stage: dist
# Packages: dpkg-dev libucx0 ucx-utils rpm cpio
# Fetch: contrib/package/conda-tools
source "$(dirname "$0")/../check.sh"
source "$top/contrib/common.sh"

# The other stages run the test programs. This one builds them from what is shipped, and runs one.
passes_distcheck() {
    configure_in "$scratch/build" &&
        build_in build distcheck VERBOSE=1 TESTS=test/ucp/test_select \
            DISTCHECK_CONFIGURE_FLAGS='--quiet --without-gtest CFLAGS=-O0' &&
        mkdir source && tar -C source --strip-components=1 -xf build/weft-*.tar.gz
}

ships_every_file() {
    prints '' comm -23 <(git -C "$top" ls-files | grep -vE '(^|/)\.git[a-z]*$' | sort) \
        <(find source -type f -printf '%P\n' | sort)
}

# Usage: runs FOLDER
# The tools there run, with a key too, and know the revision that the tarball was made from.
runs() {
    (umask 077 && head -c 32 /dev/urandom >key) &&
        UCX_KEY_FILE=key timeout 60 "$1/bin/ucx_perftest" -l -t tag_lat -n 1000 | grep '^Final:' &&
        "$1/bin/ucx_info" -v | grep -xF "# Revision: $(<source/contrib/package/revision.txt)"
}

package_runs() {
    source/contrib/package/deb && dpkg -x weft_*.deb root &&
        LD_LIBRARY_PATH=$PWD/root/opt/weft/lib runs root/opt/weft
}

# --nodeps, since a host of another kind has its compiler from no RPM.
rpm_runs() {
    rpmbuild -tb --nodeps --define "_topdir $PWD/rpm" --define 'optflags -O0' build/weft-*.tar.gz &&
        mkdir rpm/root && rpm2cpio rpm/RPMS/*/weft-[0-9]*.rpm | cpio -idD rpm/root &&
        LD_LIBRARY_PATH=$PWD/rpm/root/opt/weft/lib runs rpm/root/opt/weft
}

rpm_leaves_ucx_alone() {
    rpm -qp --provides --requires rpm/RPMS/*/weft-[0-9]*.rpm >relations && grep '^weft = ' relations &&
        ! grep -E 'libuc[mpst]|ucx' relations && [[ -L rpm/root/usr/bin/weft-run ]] &&
        prints '' find rpm/root/usr -name 'libuc*'
}

# Installing moves it to another prefix than it was built in. There is no network here.
conda_package_runs() (
    export CONDA_PKGS_DIRS=$PWD/conda/cache
    PATH=$conda_tools/bin:$PATH WEFT_CONDA_TOOLS=system CFLAGS=-O0 rattler-build build \
        --test skip --env-isolation conda-build \
        --recipe source/contrib/package/conda --output-dir conda/out -c "$PWD/conda/out" &&
        micromamba create -y -q --offline -p "$PWD/conda/env" "$PWD"/conda/out/linux-*/weft-*.conda &&
        runs conda/env/opt/weft &&
        conda/env/bin/weft-run printenv LD_PRELOAD | grep -F "$PWD/conda/env/opt/weft/lib/libucp.so.0"
)

versions_agree() (
    local version
    version=$(sed -n 's/^PACKAGE_VERSION = //p' build/Makefile)
    cd source && grep -xE "Version: +$version" contrib/package/weft.spec &&
        grep -xF "  version: $version" contrib/package/conda/recipe.yaml &&
        grep -F "version(\"$version\")" contrib/package/spack/package.py &&
        prints "weft-$version" sort -u <(grep -rohE 'weft-[0-9]+\.[0-9]+\.[0-9]+' contrib/package docs/install.md)
)

package_shares_no_file_with_ucx() {
    [[ -L root/usr/bin/weft-run ]] && dpkg -L libucx0 ucx-utils | sort >theirs &&
        prints '' comm -12 theirs <(find root ! -type d -printf '/%P\n' | sort) &&
        prints '' find root/usr -name 'libuc*' && dpkg -f weft_*.deb Depends | grep -v libucx
}

check "make distcheck" passes_distcheck
((failed == 0)) || finish # The rest need its tarball.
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
check "every recipe has this version" versions_agree
if command -v rpmbuild >/dev/null && command -v cpio >/dev/null; then
    check "the RPM, built from the tarball, runs" rpm_runs
    check "the RPM neither provides nor needs UCX's libraries" rpm_leaves_ucx_alone
else
    skip "rpmbuild or cpio is not installed"
fi
conda_tools=$("$top/contrib/package/conda-tools" --where)
if command -v micromamba >/dev/null && [[ -x $conda_tools/bin/rattler-build ]]; then
    check "the conda package, built from the tarball, runs" conda_package_runs
else
    skip "micromamba or rattler-build is not installed"
fi
finish
