# shellcheck shell=sh disable=SC2154
# Makes `go test` print each test, and keeps its events if it prints those.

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
# Go's cache of results does not know of the source that a test's own child processes build.
# A run that stops early looks for a failing test, and vet's objection would hide that.
set -- test -v -count=1 ${only:+"-run=^($only)\$"} ${stop:+-failfast -vet=off} \
    ${AILANG_TEST_OVERLAY:+"-overlay=$AILANG_TEST_OVERLAY"} "$@"
has '-json*' "$@" || has '--json*' "$@" || inside "$@"
# The events often go to a file or to a program that prints a summary.
{ (inside "$@"); echo $? >"$results.status"; } | tee "$results.go-events"
exit "$(cat "$results.status")"
