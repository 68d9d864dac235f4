# shellcheck shell=sh
# The parser runs in the guest, where it can detect the features of the running kernel.
apparmor_parser --config-file /dev/null --base "$PWD/apparmor.d" --Include "$PWD/apparmor.d" \
    --skip-cache --quiet --replace policy
