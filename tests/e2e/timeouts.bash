# shellcheck shell=bash
# For tests that need a timeout or a delay to outlast some event, whatever the speed of the host.

# retry_with_longer_timeout INITIAL-TIMEOUT COMMAND...: runs the command with a timeout as its last argument,
# and doubles that timeout after each failure, so that a slow host only takes longer. `set -e` does
# not apply within the command.
retry_with_longer_timeout() {
    local factor
    for factor in 1 2 4 8 16; do
        "${@:2}" $(($1 * factor)) && return
    done
    return 1
}
