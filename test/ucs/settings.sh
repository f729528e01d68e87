#!/bin/bash
# The settings that people type, in the environment and in ucx.conf; logging; and modules.
# shellcheck disable=SC2317 # The functions are called through `check`.
source "$(dirname "$0")/../check.sh"
require cc
umask 022
export HOME=$scratch/home
mkdir home conf modules
cc -I"$WEFT_PREFIX/include" "$top/test/ucs/probe.c" -L"$WEFT_PREFIX/lib" -lucp -lucs \
    -Wl,-rpath-link,"$WEFT_PREFIX/lib" -o probe || exit
export LD_LIBRARY_PATH=$WEFT_PREFIX/lib

# Usage: accepted NAME=VALUE...
# Each, alone, makes a context with nothing logged.
accepted() {
    local setting
    for setting; do
        if ! env "UCX_$setting" ./probe init >out 2>err || [[ -s err ]]; then
            echo "UCX_$setting" && cat err && return 1
        fi
    done
}

# Usage: says STATUS PATTERN [NAME=VALUE]...
# Making a context ends with that status, and logs just one line, which matches.
says() {
    local status=0
    env "${@:3}" ./probe init >out 2>err || status=$?
    cat err
    [[ $status == "$1" && $(wc -l <err) == 1 ]] && grep -qE -- "$2" err
}

# Usage: selects TLS TRANSPORTS
# Beside self, these are the transports of a context. Hosts differ in whether they have verbs.
selects() {
    local found
    found=$(UCX_TLS=$1 ./probe init 2>err | sed -nE 's|.* resource .* ([a-z_]+)/.*|\1|p' |
        grep -xE 'shm|tcp' | sort -u | xargs)
    echo "UCX_TLS=$1 selects: $found"
    [[ $found == "$2" ]]
}

transports() {
    selects all 'shm tcp' && selects tcp tcp && selects ' SM , Self ' shm && selects mm shm &&
        selects sysv,cma shm && selects ^posix 'shm tcp' && selects ^posix,sysv tcp &&
        selects ^tcp shm && selects tcp,sockcm tcp && selects '"tcp"' tcp
}

# Usage: reads LINE [NAME=VALUE]...
reads() {
    env "${@:2}" ./probe print | tee /dev/stderr | grep -xF -- "$1" >/dev/null
}

precedence() {
    echo UCX_MAX_RNDV_RAILS=3 >home/ucx.conf && reads UCX_MAX_RNDV_RAILS=3 &&
        echo UCX_MAX_RNDV_RAILS=4 >conf/ucx.conf &&
        reads UCX_MAX_RNDV_RAILS=4 UCX_CONFIG_DIR=conf &&
        echo UCX_MAX_RNDV_RAILS=5 >ucx.conf && reads UCX_MAX_RNDV_RAILS=5 UCX_CONFIG_DIR=conf &&
        echo UCX_MAX_RNDV_RAILS=6 >named && ./probe print named | grep -x UCX_MAX_RNDV_RAILS=6 &&
        reads UCX_MAX_RNDV_RAILS=7 UCX_MAX_RNDV_RAILS=7 &&
        reads UCX_MAX_RNDV_RAILS=8 UCX_MAX_RNDV_RAILS=7 UCX_MPI_MAX_RNDV_RAILS=8 &&
        reads UCX_MAX_RNDV_RAILS=9 UCX_MAX_RNDV_RAILS=7 MPI_UCX_MAX_RNDV_RAILS=9
}

# Usage: with_file TEXT COMMAND...
with_file() {
    local status=0
    printf '%b' "$1" >ucx.conf
    "${@:2}" || status=$?
    rm -f ucx.conf home/ucx.conf
    return "$status"
}

file_forms() {
    local text
    for text in 'UCX_TLS=tcp,sm' '\xef\xbb\xbfUCX_TLS=tcp,sm\r\n' '# a\rUCX_TLS=tcp,sm\r' \
        '\n; a\n\t UCX_TLS = "tcp, sm"  # UCX_TLS=b\n\n' "export ucx_tls='tcp,sm';\n" \
        'UCX_TLS: tcp,sm' 'UCX_TLS=rc\n[mine]\nUCX_TLS=tcp,sm ; a\n[other]\nCPU model=None\nUCX_TLS=rc\n'; do
        with_file "$text" reads UCX_TLS=tcp,sm && with_file "$text" accepted TLS=tcp || return
    done
}

# Usage: distrusted REASON
# The ucx.conf here is not used, one line says why, and naming its folder has it used in silence.
distrusted() {
    says 0 "WARN .*ucx.conf: the file is ignored: $1; .*UCX_CONFIG_DIR" &&
        ! reads UCX_MAX_RNDV_RAILS=5 2>/dev/null && reads UCX_MAX_RNDV_RAILS=5 UCX_CONFIG_DIR=. &&
        accepted "CONFIG_DIR=$PWD" && HOME=$PWD accepted TLS=tcp
}

open_to_all() {
    chmod g+w ucx.conf && reads UCX_MAX_RNDV_RAILS=5 && chmod o+w ucx.conf &&
        distrusted 'any user may write to it' && mv ucx.conf linked && ln -s linked ucx.conf &&
        distrusted 'any user may write to it' && chmod o-w linked && reads UCX_MAX_RNDV_RAILS=5
}

another_users() {
    local reason='it belongs to another user'
    chown 54321 ucx.conf && distrusted "$reason" &&
        mv ucx.conf linked && ln -s linked ucx.conf && distrusted "$reason" &&
        chown "$EUID" linked && chown -h 54321 ucx.conf && distrusted "$reason"
}

a_fifo() {
    rm ucx.conf && mkfifo ucx.conf && says 0 'ucx.conf: the file is ignored: it is not a regular'
}

reads_back() {
    UCX_RNDV_THRESH=auto,inter:12kb UCX_TLS=^tcp ./probe all >first && cp first ucx.conf &&
        ./probe all >second && diff first second && accepted TLS=tcp
}

log_file() {
    UCX_LOG_FILE=log.%h.%p UCX_TSL=tcp ./probe init >out 2>err &&
        [[ ! -s err ]] && grep UCX_TSL "log.$(uname -n)".[0-9]* &&
        UCX_LOG_FILE=file:named UCX_TSL=tcp ./probe init >out && grep UCX_TSL named &&
        UCX_LOG_FILE=absent/log UCX_TSL=tcp ./probe init >out 2>err &&
        grep "cannot write to UCX_LOG_FILE 'absent/log'" err && grep UCX_TSL err
}

# Four processes share the file. With room for it all no line is lost; with less, the oldest go.
log_rotation() (
    local pids=() pid
    export UCX_LOG_FILE=shared UCX_LOG_FILE_SIZE=4k
    for _ in 1 2 3 4; do
        UCX_LOG_FILE_ROTATE=inf ./probe log & pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid" || return; done
    # A writer that waits too long for the lock adds its line regardless.
    (($(cat shared* | wc -l) == 2000)) && prints '' find . -name 'shared*' -size +5k &&
        UCX_LOG_FILE=kept UCX_LOG_FILE_ROTATE=2 ./probe log && prints 'kept kept.1 kept.2' echo kept* &&
        prints '' find . -name 'kept*' -size +4096c && cat kept.2 kept.1 kept | awk '{ print $NF }' >got &&
        seq "$(head -n 1 got)" 500 | diff - got &&
        UCX_LOG_FILE=alone ./probe log && prints alone echo alone* && grep 'line 500$' alone &&
        prints '' find alone -size +4096c
)

log_filter() {
    UCX_LOG_FILE_FILTER='*/tcp/*' prints '' ./probe log &&
        (($(UCX_LOG_FILE_FILTER='*/probe.c' ./probe log 2>&1 | wc -l) == 500))
}

sections() {
    local vendor='*'
    ! grep -q GenuineIntel /proc/cpuinfo || vendor=Intel
    ! grep -q AuthenticAMD /proc/cpuinfo || vendor=AMD
    with_file "[a]\nCPU vendor = $vendor\nCPU model=?*\nProduct name=*\nUCX_TLS=tcp\n" reads UCX_TLS=tcp &&
        with_file "[a]\nCPU model=None\nCPU vendor=$vendor\nUCX_TLS=tcp\n" reads UCX_TLS=all &&
        with_file '[a]\nProduct name=None\nUCX_TLS=tcp\n[b]\nUCX_TLS=sm' reads UCX_TLS=sm &&
        with_file '[a]\nCPU make=*\nUCX_TLS=none\n' says 0 "ucx.conf:2: .*'CPU make' is not CPU vendor"
}

print_shows_all() {
    reads UCX_SEG_SIZE=2M UCX_SEG_SIZE=2M && reads UCX_TCP_SNDBUF=1k ucx_tcp_sndbuf=' "1k"' &&
        echo UCX_SEG_SIZE=1M >ucx.conf && reads UCX_SEG_SIZE=1M &&
        UCX_SEG_SIZE=2M UCX_MPI_SEG_SIZE=3M UCX_HOME=/opt ./probe print >out &&
        prints UCX_SEG_SIZE=3M grep -E 'SEG_SIZE|HOME' out
}

caveats() {
    says 0 'WARN +UCX_TCP_RX_MAX_BUFS has no effect in Weft: .*UCX_UNEXPECTED_BUDGET' \
        UCX_TCP_RX_MAX_BUFS=100 && accepted TCP_RX_MAX_BUFS={-1,auto} TCP_NODELAY=Y &&
        says 0 'UCX_DC_MLX5_SL has no effect in Weft: use the UCX_IB_' UCX_DC_MLX5_SL=1 &&
        says 0 'UCX_MAX_EAGER_RAILS has no effect' UCX_MAX_EAGER_RAILS=2 &&
        says 0 'UCX_TCP_MAX_NUM_EPS has no effect' UCX_TCP_MAX_NUM_EPS=8 &&
        accepted MAX_EAGER_RAILS=1 TCP_MAX_NUM_EPS=256 TCP_MAX_BW=2200.00MBps &&
        echo UCX_MODULES=^ib >ucx.conf && says 0 'ucx.conf:1: UCX_MODULES has no effect' &&
        accepted MODULES=all WARN_UNUSED_ENV_VARS=n
}

# One module that has a setting, and one whose library is gone.
modules() {
    cc -shared -fPIC -I"$WEFT_PREFIX/include" -xc - -L"$WEFT_PREFIX/lib" -lucs \
        -o modules/good.so <<'END' || return
#include <ucs/config/parser.h>
static ucs_config_field_t table[] = {{"KNOB", "1", "", 0, UCS_CONFIG_TYPE_INT}, {0}};
UCS_CONFIG_DECLARE_TABLE(table, "Good", "GOOD_", int)
UCS_F_CTOR static void start(void) { ucs_config_register(UCS_CONFIG_GET_TABLE(table)); }
END
    cc -shared -xc /dev/null -o libgone.so &&
        cc -shared -xc /dev/null -L. -Wl,--no-as-needed -lgone -o modules/bad.so &&
        rm libgone.so && UCX_MODULE_DIR=modules UCX_TLS=tcp accepted GOOD_KNOB=2 &&
        UCX_MODULE_DIR=modules ./probe modules | grep 'bad.so: libgone.so' &&
        mkdir -p moved/weft && cp -a "$WEFT_PREFIX"/lib/libuc*.so* moved &&
        cp modules/good.so moved/weft &&
        LD_LIBRARY_PATH=moved prints "$(pwd -P)/moved/weft/good.so: loaded" ./probe modules
}

check "settings from job scripts" accepted TLS={all,tcp,sm,shm\,self,tcp\,sockcm,^posix,^cuda_ipc,^ud} \
    TLS=tcp,cuda_copy,cuda_ipc NET_DEVICES={lo,LO} LOG_LEVEL={fatal,error,WARN} PROTO_INFO=y \
    {RNDV,ZCOPY}_THRESH={8192,8k,inf,-1,auto\,inter:12kb} RNDV_SCHEME={get,put}_zcopy \
    MAX_RNDV_RAILS=1 MAX_RMA_RAILS=2 SEG_SIZE=3M TCP_PORT_RANGE=40000-40100 {TCP_,}CM_REUSEADDR=y \
    TCP_{TX,RX}_SEG_SIZE=8M KEEPALIVE_INTERVAL=1ms SOCKADDR_TLS_PRIORITY=sockcm IB_SL={1,auto} \
    IB_PKEY={0x8001,auto} IB_PCI_RELAXED_ORDERING={on,try,auto} RC_FENCE={none,weak,auto} \
    IB_GID_INDEX=3 IB_TRAFFIC_CLASS=106 IB_RX_QUEUE_LEN=1024 IB_FORK_INIT=yes RCACHE_ENABLE=n \
    ERROR_SIGNALS= HANDLE_ERRORS=bt DEBUG_SIGNO=0 MEMTYPE_CACHE=n MEM_EVENTS=n \
    MEM_MMAP_HOOK_MODE=none POSIX_USE_PROC_LINK=n MM_ERROR_HANDLING=y PROTO_ENABLE=y \
    RNDV_FRAG_MEM_TYPE=cuda ADDRESS_VERSION=v2 CUDA_IPC_CACHE=n RC_MLX5_TM_ENABLE=y
check "other forms that UCX takes" accepted TLS={sm\,tcp:aux,^tcp:aux} LOG_LEVEL=warning \
    TCP_PORT_RANGE=0-{65535,50000} PROTO_INFO=auto TCP_KEEP{IDLE,INTVL,CNT}={inf,auto,+3} SHM_DEVICES=
check "the variables of module files" accepted {HOME,DIR,PATH,ROOT,LIB,INSTALL_DIR}=/opt VERSION=1.22
check "an unknown device for shared memory" says 0 "UCX_SHM_DEVICES: 'x' .* from: memory$" UCX_SHM_DEVICES=x
check "a limit that has no effect is not passed over" with_file '' caveats
check "ucp_config_print shows whatever was set" with_file '' print_shows_all
check "sections by hardware" sections
check "UCX_TLS" transports
check "a bad value" says 1 "ERROR UCX_RNDV_THRESH cannot be '8q': use a size" UCX_RNDV_THRESH=8q
check "a transport's bad value" says 1 "UCX_TCP_PORT_RANGE cannot be '9-1'" UCX_TCP_PORT_RANGE=9-1
check "a bad log level" says 0 "UCX_LOG_LEVEL cannot be 'loud': use FATAL" UCX_LOG_LEVEL=loud
check "an unknown name" says 0 'WARN .*UCX_NET_DEVICE; the nearest is UCX_NET_DEVICES' UCX_NET_DEVICE=lo
check "a name near an ignored one" says 0 'nearest is UCX_TCP_TX_SEG_SIZE' UCX_TCP_TX_SEGSIZE=1
UCX_WARN_UNUSED_ENV_VARS=n check "unknown names can be hushed" accepted NET_DEVICE=lo
check "an unknown transport" says 1 "no transport 'tpc'; choose from: .*tcp" UCX_TLS=tpc
check "an unknown device" says 0 "'eht7' is not available.*choose from: .*lo" UCX_NET_DEVICES=lo,eht7
check "ignored settings are listed" bash -c \
    'UCX_MEM_EVENTS=n ./probe all | grep -F "# UCX_MEM_EVENTS=n (accepted, no effect"'
check "precedence" with_file '' precedence
check "forms of ucx.conf" file_forms
check "a bad value in a file" with_file '\r\nUCX_WAIT_SPIN=x\r\n' says 1 "ucx.conf:2: UCX_WAIT_SPIN"
check "a bad line in a file" with_file 'UCX_TLS tcp' says 0 "ucx.conf:1: 'UCX_TLS tcp' is ignored"
check "a name without UCX_ in a file" with_file 'TLS=tcp' says 0 'the nearest is UCX_TLS'
check "a file in UTF-16" with_file '\xff\xfeU\x00C\x00' says 0 'save it as UTF-8'
check "a file that any user may write" with_file UCX_MAX_RNDV_RAILS=5 open_to_all
if touch given && chown 54321 given 2>/dev/null; then
    check "another user's file or link" with_file UCX_MAX_RNDV_RAILS=5 another_users
else
    skip "another user's file or link: only root can give a file away"
fi
check "a FIFO for a file" with_file '' a_fifo
check "printed settings read back" with_file '' reads_back
check "UCX_LOG_FILE" log_file
check "UCX_LOG_FILE_SIZE and UCX_LOG_FILE_ROTATE" log_rotation
check "UCX_LOG_FILE_FILTER" log_filter
check "modules" modules
if [[ -n $(compgen -G "$WEFT_PREFIX/lib/weft/*verbs*.so") ]]; then
    check "docs/settings.md is current" "$top/contrib/settings-doc" --check "$WEFT_PREFIX"
else
    skip "docs/settings.md is current: it lists the verbs module, which is not built"
fi
finish
