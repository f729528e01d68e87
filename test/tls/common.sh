# shellcheck shell=bash
# What the scripts on encryption share. It skips them if the module is not installed.
source "$(dirname "${BASH_SOURCE[0]}")/../tcp/common.sh"
[[ -e $WEFT_PREFIX/lib/weft/ssl/libuct_ssl.so ]] || { echo "Weft was built without OpenSSL" && exit 77; }
umask 077
head -c 32 /dev/urandom >key
export UCX_KEY_FILE=$scratch/key
