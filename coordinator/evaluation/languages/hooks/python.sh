# shellcheck shell=sh disable=SC2154
# Makes Python load `sitecustomize.py` from this folder.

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
[ -n "$only$unneeded" ] || exec "$real" "$@"
# 5 is "no tests ran", which is no failure when only some were asked for.
"$real" "$@"
status=$?
exit $((status == 5 ? 0 : status))
