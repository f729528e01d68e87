# shellcheck shell=bash
# What the scripts on GPU memory share.
source "$(dirname "${BASH_SOURCE[0]}")/../check.sh"
stand_in=${WEFT_BUILD:?}/test/cuda/.libs

# Has everything that the script runs find the stand-in, ahead of any real driver.
use_stand_in() {
    [[ -e $stand_in/libcuda.so.1 ]] || { echo "run make check first" && exit 77; }
    export LD_LIBRARY_PATH=$stand_in${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# Usage: compile_cases PREFIX
# Builds ./test_cuda with the headers and libraries of an install.
compile_cases() {
    gcc -O2 -g -D_GNU_SOURCE -isystem "$1/include" \
        "$top"/test/cuda/{breaks,faults,main,matrix,memory,pair,paths,timing}.c -L"$1/lib" \
        -Wl,-rpath,"$1/lib" -lucp -lucs -ldl -pthread -o test_cuda || exit
}

# Usage: races PREFIX
# The race against another install runs to its end, whatever its verdict. Leaves the file `figures`.
races() {
    "$top/test/cuda/race" "$WEFT_PREFIX" "$1" >figures
    (($? <= 1)) && grep -E '^[0-9]+ of [1-9][0-9]* rows reach their goal' figures
}
