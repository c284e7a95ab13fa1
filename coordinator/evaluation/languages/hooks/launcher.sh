# shellcheck shell=sh
# Stands before a test runner on PATH and asks it for per-test results, whatever calls it.
# The lines above set $program to its name and $real to its path. The runner's own file follows.

# The programs that the tests themselves start are left alone.
[ -z "${AILANG_TEST_INSIDE:-}" ] || exec "$real" "$@"

has() {
    pattern=$1
    shift
    for word; do
        # shellcheck disable=SC2254
        case $word in $pattern) return 0 ;; esac
    done
    return 1
}

inside() {
    AILANG_TEST_INSIDE=1
    export AILANG_TEST_INSIDE
    exec "$real" "$@"
}

only=${AILANG_TEST_PATTERN:-}
unneeded=${AILANG_TEST_UNNEEDED:-}
stop=${AILANG_TEST_STOP:-}
results=$AILANG_TEST_RESULTS/$program-$$
