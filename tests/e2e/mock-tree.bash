# shellcheck shell=bash
# A mock kernel tree that compiles nothing, for tests of configuration, caching and CPU locking.
# shellcheck disable=SC2034,SC2154 # common.bash and the tests set and read these variables

# shellcheck source=tests/cpus.sh
. "$ROOT/tests/cpus.sh"

# Creates ./mock, and selects an empty cache. Its Kconfig keeps every option, appends
# mock/forced.config, and drops CONFIG_SLUB if CONFIG_SLOB is set. Each build appends
# "CC;HOSTCC;allowed CPUs" to ./make.log, and then waits while ./paused exists.
create_mock_tree() {
    export XDG_CACHE_HOME=$PWD/cache TEST_DIRECTORY=$PWD
    unset CC HOSTCC
    mkdir mock
    touch mock/{Kbuild,forced.config}
    printf 'config %s\n' MOCK SLOB SLUB >mock/Kconfig
    cat >mock/Makefile <<'EOF'
.RECIPEPREFIX = >
CC = gcc
HOSTCC = gcc
tinyconfig:
> : >$(O)/.config
olddefconfig:
> cat forced.config >>$(O)/.config
> if grep -q SLOB=y $(O)/.config; then sed -i /CONFIG_SLUB=/d $(O)/.config; fi
bzImage:
> echo "$(CC);$(HOSTCC);$$(awk '/^Cpus_allowed_list/ { print $$2 }' /proc/self/status)" >>$(TEST_DIRECTORY)/make.log
> while [ -e $(TEST_DIRECTORY)/paused ]; do sleep 0.1; done
> mkdir -p $(O)/arch/x86/boot $(O)/include/config
> touch $(O)/arch/x86/boot/bzImage
> echo 1.0 >$(O)/include/config/kernel.release
EOF
}

# start_timed_run CPU: starts a run on that CPU that lasts until it is killed. Sets $timed_pid.
start_timed_run() {
    "$KDELTA" run -k "$SMALL" -c "$1" "$1" --vcpus 1 -w getppid --accel tcg --rounds 100000 --runs 1 \
        --warmups 0 --results timed >timed.log 2>&1 3>&- &
    timed_pid=$!
}

teardown() {
    rm -f paused
    jobs -p | xargs -r kill 2>/dev/null || true
}
