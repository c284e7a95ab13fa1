# shellcheck shell=sh disable=SC2154
# Adds a reporter to node's runner, Jest, Vitest and Mocha, also behind Yarn.

# Succeeds if Vitest is 1.1 or later. Earlier versions refuse `--exclude`.
vitest_can_exclude() {
    for word; do
        case $word in */vitest | */vitest.mjs) break ;; esac
    done
    for manifest in "${word%/*}/package.json" "${word%/*}/../vitest/package.json"; do
        grep -Eqs '^ *"version": "(1\.[1-9]|[2-9]|[1-9][0-9])' "$manifest" && return 0
    done
    return 1
}

# Succeeds unless Jest is older than 23. Those versions refuse `--filter`.
jest_can_filter() {
    for word; do
        case $word in */jest | */jest.js) break ;; esac
    done
    ! grep -Eqs '^ *"version": "(1?[0-9]|2[0-2])\.' \
        "${word%/*}/../jest/package.json" "${word%/*}/../package.json"
}

case ${1:-} in
*/yarn | */yarnpkg | */yarn*.js | */yarn*.cjs | */corepack | */corepack.js)
    export AILANG_TEST_NODE="$0"
    exec "$real" --require "$AILANG_TEST_HOOKS/yarn.cjs" "$@"
    ;;
*/mocha | */_mocha | */mocha.js)
    export AILANG_TEST_MOCHA="$1"
    inside "$@" --require "$AILANG_TEST_HOOKS/mocha.cjs" ${stop:+--bail}
    ;;
esac
if has '*/jest' "$@" || has '*/jest.js' "$@"; then
    if [ -n "$stop" ]; then
        export AILANG_TEST_JEST_RESULTS="$results.json"
        set -- "$@" --bail --reporters=default "--reporters=$AILANG_TEST_HOOKS/jest-reporter.cjs"
    fi
    if [ -n "$unneeded" ] && jest_can_filter "$@"; then
        set -- "$@" "--filter=$AILANG_TEST_HOOKS/jest-filter.cjs" --passWithNoTests
    fi
    [ -z "$only$unneeded" ] || set -- "$@" --coverage=false
    inside "$@" --json "--outputFile=$results.json" ${only:+"--testNamePattern=($only)\$"}
elif has '*/vitest' "$@" || has '*/vitest.mjs' "$@"; then
    # A part of the tests would miss the project's bar for coverage.
    if [ -n "$only$unneeded" ]; then
        for word; do
            shift
            case $word in --coverage | --coverage.enabled*) ;; *) set -- "$@" "$word" ;; esac
        done
        has '--coverage=*' "$@" || has --no-coverage "$@" || set -- "$@" --coverage.enabled=false
    fi
    if [ -n "$unneeded$stop" ] && vitest_can_exclude "$@"; then
        [ -z "$stop" ] || has '--bail*' "$@" || set -- "$@" --bail=1
        [ -z "$unneeded" ] || has '--passWithNoTests*' "$@" || set -- "$@" --passWithNoTests
        # A path is a glob here, so one that could match another file is left to load.
        while IFS= read -r file; do
            case $file in
            *[][*?{}\(\)!\\]*) ;;
            *) set -- "$@" "--exclude=$file" ;;
            esac
        done <"${unneeded:-/dev/null}"
    fi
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
