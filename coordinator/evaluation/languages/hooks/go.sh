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
set -- test -v ${only:+"-run=^($only)\$"} "$@"
has '-json*' "$@" || has '--json*' "$@" || inside "$@"
# The events often go to a file or to a program that prints a summary.
{ (inside "$@"); echo $? >"$results.status"; } | tee "$results.go-events"
exit "$(cat "$results.status")"
