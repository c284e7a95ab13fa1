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
    # -C must come first, before or after the word `test`.
    folder=. subcommand=
    while [ $# -gt 0 ]; do
        case $1 in
        -C | --C) [ $# -gt 1 ] && folder=$2 && shift ;;
        -C=* | --C=*) folder=${1#*=} ;;
        test) [ -z "$subcommand" ] || break; subcommand=test ;;
        *) break ;;
        esac
        shift
    done
    [ "$folder" = . ] || cd -- "$folder" || exit
    [ -n "$subcommand" ] || exec "$real" "$@"
    set -- test -v ${only:+"-run=^($only)\$"} "$@"
    has '-json*' "$@" || has '--json*' "$@" || inside "$@"
    # The events often go to a file or to a program that prints a summary.
    { (inside "$@"); echo $? >"$results.status"; } | tee "$results.go-events"
    exit "$(cat "$results.status")"
    ;;
cargo)
    for word; do
        case $word in test | t) break ;; [a-z]*) exec "$real" "$@" ;; esac
    done
    has test "$@" || has t "$@" || exec "$real" "$@"
    # Quiet output has a dot for each test, and no name.
    separated= eager=
    has --no-fail-fast "$@" || eager=yes
    for word; do
        shift
        case $word in
        -q | --quiet) continue ;;
        terse | --format=terse) [ -z "$separated" ] || word=${word%terse}pretty ;;
        --) separated=yes ;;
        esac
        set -- "$@" "$word"
        case $eager:$word in yes:test | yes:t) set -- "$@" --no-fail-fast; eager= ;; esac
    done
    if [ -n "$only" ]; then
        [ -n "$separated" ] || set -- "$@" --
        set -f
        # shellcheck disable=SC2046
        set -- "$@" $(printf %s "$only" | tr '|' ' ')
    fi
    export CARGO_TERM_QUIET=false
    inside "$@"
    ;;
node)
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
    ;;
*)
    # A recipe may have replaced PYTHONPATH. A version manager must not find this script again.
    PYTHONPATH=$AILANG_TEST_HOOKS${PYTHONPATH:+:$PYTHONPATH}
    launchers=${0%/*}
    PATH=${PATH%%"$launchers":*}${PATH#*"$launchers":}
    export PYTHONPATH
    # pipx starts its programs with -E, which would keep our hook out of tox.
    if [ "$program" = tox ] && read -r python option <"$real" && [ "$option" = -E ]; then
        set -- "$real" "$@"
        real=${python#??}
    fi
    [ -n "$only" ] || exec "$real" "$@"
    # 5 is "no tests ran", which is no failure when only some were asked for.
    "$real" "$@"
    status=$?
    exit $((status == 5 ? 0 : status))
    ;;
esac
