# shellcheck shell=sh disable=SC2154
# Adds a reporter to node's runner, Jest, Vitest and Mocha, also behind Yarn.

case ${1:-} in
*/yarn | */yarnpkg | */yarn*.js | */yarn*.cjs | */corepack | */corepack.js)
    export AILANG_TEST_NODE="$0"
    exec "$real" --require "$AILANG_TEST_HOOKS/yarn.cjs" "$@"
    ;;
*/mocha | */_mocha | */mocha.js)
    export AILANG_TEST_MOCHA="$1"
    inside "$@" --require "$AILANG_TEST_HOOKS/mocha.cjs"
    ;;
esac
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
