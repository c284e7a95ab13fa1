"""`ailang completion`. The shell calls back for each Tab, so the script never goes out of date."""

import importlib
from contextlib import suppress
from pathlib import Path

from coordinator.cli.arguments import Args, Group, argument
from coordinator.cli.client import connect
from coordinator.cli.main import GROUPS
from coordinator.cli.terminal import print_text
from coordinator.config.paths import StateFolder, repository_root
from coordinator.domain.errors import CoordinatorError
from coordinator.domain.names import SPRINTS_FOLDER

group = Group("completion")

_SCRIPTS = {
    "bash": """\
_ailang() {
    local IFS=$'\\n'
    COMPREPLY=($("$1" completion bash --for "${COMP_LINE:0:COMP_POINT}" 2>/dev/null))
}
complete -o default -F _ailang ailang ailang-coordinator""",
    "zsh": """\
_ailang() {
    local found=(${(f)"$($words[1] completion zsh --for "${words[1,CURRENT]}" 2>/dev/null)"})
    if (( $#found )); then compadd -a found; else _files; fi
}
compdef _ailang ailang ailang-coordinator""",
    "fish": """\
for name in ailang ailang-coordinator
    complete -c $name -a "($name completion fish --for (commandline -cp) 2>/dev/null)"
end""",
}


@group.command(
    "",
    argument("shell", "the shell to print the script for", choices=tuple(_SCRIPTS)),
    argument("--for", "print what could follow this line", dest="line", metavar="LINE"),
)
def completion(args: Args) -> None:
    """Print a script that makes your shell complete commands, flags and sprints."""
    if args.line is None:
        print_text(_SCRIPTS[args.shell])
        return
    *words, last = [*args.line.split()[1:], *[""] * (args.line[-1:] == " ")] or [""]
    for word in sorted({word for word in _candidates(words, last) if word.startswith(last)}):
        print_text(word)


def _candidates(words: list[str], last: str) -> list[str]:
    if not words:
        return [name for name, module in GROUPS.items() if name == module]
    if words[0] not in GROUPS:
        return []
    found: Group = importlib.import_module(f"coordinator.cli.{GROUPS[words[0]]}").group
    command = found.commands.get("") or found.commands.get(words[1] if words[1:] else "-")
    if command is None:
        return [] if words[1:] else [each.name for each in found.commands.values()]
    if last.startswith("-"):
        return ["--help", *(each.name for each in command.arguments if each.name[0] == "-")]
    option = next((each for each in command.arguments if each.name == words[-1]), None)
    if option and option.settings.get("action") != "store_true":
        return list(option.settings.get("choices", ()))
    first = command.arguments[0]
    if first.name == "id" and found.name != "messages":
        return _planned() if found.name == "sprint" else _submitted()
    return list(first.settings.get("choices", ()))


def _planned() -> list[str]:
    folder = (repository_root(Path.cwd()) or Path.cwd()) / SPRINTS_FOLDER
    return [file.stem.removeprefix("sprint_") for file in folder.glob("sprint_*.json")]


def _submitted() -> list[str]:
    state = StateFolder.from_environment()
    with suppress(CoordinatorError):
        if state.path.exists():
            found = connect(None).get("/api/digest")
            return [
                s["sprint_id"] for key in ("needs_person", "running", "merged") for s in found[key]
            ]
    return []
