# shellcheck shell=sh
# The policy is the value of ptrace_scope.
cat policy >/proc/sys/kernel/yama/ptrace_scope
