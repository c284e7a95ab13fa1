# shellcheck shell=sh disable=SC2154
# Makes `cargo test` name each test, and go on after a failure.

for word; do
    case $word in test | t) break ;; [a-z]*) exec "$real" "$@" ;; esac
done
has test "$@" || has t "$@" || exec "$real" "$@"
# Quiet output has a dot for each test, and no name.
separated= eager=
has --no-fail-fast "$@" || [ -n "$stop" ] || eager=yes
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
