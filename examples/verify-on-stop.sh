#!/bin/sh
# A Stop hook for claude. When it wants to stop, this verifies its work and hands back what fails.
# It does so at most three times in a row. Any arguments go to `ailang coordinator verify`.
most=3

input=$(cat)
session=$(printf %s "$input" | sed -n 's/.*"session_id": *"\([A-Za-z0-9_-]*\)".*/\1/p')
counter=${TMPDIR:-/tmp}/ailang-verify-$(id -u)-$session
sent_back=0
# This is false when claude stops for the first time after a person's prompt.
if printf %s "$input" | grep -q '"stop_hook_active": *true'; then
    sent_back=$(cat "$counter" 2>/dev/null) || sent_back=$most
fi
rm -f "$counter"

cd "${CLAUDE_PROJECT_DIR:-.}" || exit 1
report=$(ailang coordinator verify --uncommitted "$@" 2>&1)
case $? in
0) exit 0 ;;
1)
    if [ "$sent_back" -lt "$most" ] && echo $((sent_back + 1)) >"$counter"; then
        # On exit code 2, claude reads this and goes on working.
        printf '%s\n\n%s\n' "$report" \
            "Fix each entry that is marked with !. If the work is right as it is, keep it and say why." >&2
        exit 2
    fi
    ;;
esac
# On any other exit code, claude stops and the person is shown this.
printf '%s\n' "$report" >&2
exit 1
