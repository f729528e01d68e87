# shellcheck shell=bash
# What the scripts in contrib/ share: installing packages, building, and keeping to loopback.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=${WEFT_JOBS:-$(nproc)}
# shellcheck disable=SC2034 # Used by the scripts that source this file.
build_packages=(gcc g++ make autoconf automake libtool pkg-config libnuma-dev systemtap-sdt-dev
    libibverbs-dev librdmacm-dev libssl-dev iproute2 valgrind)

# Installs those of the named Debian packages that are missing. Elsewhere it only names them.
need_packages() {
    local package missing=() sudo=()
    if ! command -v apt-get >/dev/null; then
        echo "This needs what Debian calls: $*" >&2
        return 0
    fi
    for package; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get -qq update >&2 &&
        "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends \
            -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 install "${missing[@]}" >/dev/null
}

# Usage: configure_in FOLDER [OPTION...]
# Configures a build folder, unless that has been done with the same options.
configure_in() {
    [[ -e $top/configure ]] || "$top/autogen.sh" || return
    mkdir -p "$1"
    [[ -e $1/Makefile && $(cat "$1/config.options" 2>/dev/null) == "${*:2}" ]] ||
        (cd "$1" && "$top/configure" --quiet "${@:2}" && echo "${*:2}" >config.options)
}

# Usage: build_in FOLDER [TARGET...]
build_in() {
    make -s -j "$jobs" -C "$@" LIBTOOLFLAGS=--silent
}

# Prints the folder under a prefix that holds libucp.
library_folder() {
    local folder
    for folder in "$1"/{lib,lib64,lib/*-linux-gnu,.}; do
        [[ ! -e $folder/libucp.so.0 ]] || { realpath "$folder" && return; }
    done
    return 1
}

# The words that run a command with loopback as its only network: none if that is not allowed.
# Communication libraries dial every interface that they find.
# shellcheck disable=SC2016 # The inner shell expands it.
isolated=(unshare --net sh -c 'PATH=$PATH:/sbin ip link set lo up && exec "$@"' sh)
((EUID == 0)) || isolated=(unshare --map-root-user "${isolated[@]:1}")
"${isolated[@]}" true 2>/dev/null || isolated=()
