# shellcheck shell=sh
# Stands before a test runner on PATH and asks it for per-test results, whatever calls it.
# The lines above set $program to its name and $real to its path.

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
results=$AILANG_TEST_RESULTS/$program-$$

case $program in
go)
    [ "${1:-}" = test ] || exec "$real" "$@"
    shift
    inside test -v ${only:+"-run=^($only)\$"} "$@"
    ;;
cargo)
    [ "${1:-}" = test ] || exec "$real" "$@"
    shift
    has --no-fail-fast "$@" || set -- --no-fail-fast "$@"
    if [ -n "$only" ]; then
        has -- "$@" || set -- "$@" --
        set -f
        # shellcheck disable=SC2046
        set -- "$@" $(printf %s "$only" | tr '|' ' ')
    fi
    inside test "$@"
    ;;
node)
    if has '*/jest' "$@" || has '*/jest.js' "$@"; then
        inside "$@" --json "--outputFile=$results.json" ${only:+"--testNamePattern=($only)\$"}
    elif has '*/vitest' "$@" || has '*/vitest.mjs' "$@"; then
        inside "$@" --reporter=default --reporter=json "--outputFile.json=$results.json" \
            ${only:+"--testNamePattern=($only)\$"}
    elif has --test "$@" || { [ $# = 1 ] && has '*test*.*js' "${1##*/}"; }; then
        # Node wants as many destinations as reporters, in the same order.
        if ! has '--test-reporter*' "$@"; then
            set -- --test-reporter=tap --test-reporter-destination=stdout "$@"
        elif ! has '--test-reporter-destination*' "$@"; then
            set -- --test-reporter-destination=stdout "$@"
        fi
        inside "--test-reporter=$AILANG_TEST_HOOKS/reporter.cjs" \
            "--test-reporter-destination=$results.jsonl" \
            ${only:+"--test-name-pattern=^($only)\$"} "$@"
    fi
    exec "$real" "$@"
    ;;
*)
    # A recipe may have replaced PYTHONPATH. A version manager must not find this script again.
    PYTHONPATH=$AILANG_TEST_HOOKS${PYTHONPATH:+:$PYTHONPATH}
    launchers=${0%/*}
    PATH=${PATH%%"$launchers":*}${PATH#*"$launchers":}
    export PYTHONPATH
    [ -n "$only" ] || exec "$real" "$@"
    # 5 is "no tests ran", which is no failure when only some were asked for.
    "$real" "$@"
    status=$?
    exit $((status == 5 ? 0 : status))
    ;;
esac
