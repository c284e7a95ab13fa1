"""Prints a plan's tests, writes them into a folder for a person to edit, and reads them back."""

from pathlib import Path
from typing import Any

from coordinator.cli.arguments import Args
from coordinator.cli.client import Client, connect
from coordinator.cli.plans import plan_path
from coordinator.cli.terminal import print_result, warn
from coordinator.config.paths import repository_root
from coordinator.domain.documents import decode
from coordinator.domain.errors import BadInput, Conflict

_VISIBLE, _HELD_OUT = "visible", "held-out"


def _files(client: Client, name: str) -> list[Any]:
    files: list[Any] = client.get(f"{plan_path(name)}/tests")["files"]
    if not files:
        raise Conflict(f"{name} has no acceptance tests.")
    return files


def run_tests(args: Args) -> None:
    """Print or export the acceptance tests of a plan or a sprint."""
    files = _files(connect(args.config), args.id)
    if args.export:
        _export(files, Path(args.export))
        visible, held_out = (Path(args.export, part) for part in (_VISIBLE, _HELD_OUT))
        done = f"The tests are in {visible}, and any held-out variants in {held_out}."
        print_result(args, {"folder": args.export}, done)
        return
    key = "held_out" if args.held_out else "text"
    shown = [{"path": f["path"], "text": f[key], "before": f["before"]} for f in files if f[key]]
    text = "\n\n".join(f"== {each['path']}\n{_added(each)}" for each in shown)
    print_result(args, shown, text or "No variant is held out.")


def _added(file: dict[str, str]) -> str:
    """Return a new file whole, and of an existing one the planner's change."""
    from difflib import unified_diff

    if file["before"] is None:
        return file["text"].rstrip()
    changes = unified_diff(file["before"].splitlines(), file["text"].splitlines(), lineterm="")
    return "\n".join(list(changes)[2:])


def _export(files: list[Any], folder: Path) -> None:
    if root := repository_root(folder):
        raise BadInput(
            f"{folder} is in the repository {root}, where an agent could find the held-out tests."
            " Name a folder outside it."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Conflict(f"{folder} exists, and is left as it is. Name a new folder.")
    for file in files:
        for part, text in ((_VISIBLE, file["text"]), (_HELD_OUT, file["held_out"])):
            if text is not None:
                (path := folder / part / file["path"]).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text.encode())


def corrections(client: Client, sprint_id: str, folder: Path) -> dict[str, Any]:
    """Return the fields of a retry that put the tests of an exported folder in place."""
    texts: dict[str, str] = {}
    variants: dict[str, str | None] = {}
    # A sprint may have the id of its plan, which also stands for the plan's other sprints.
    for file in (each for each in _files(client, sprint_id) if each["sprint_id"] == sprint_id):
        path = file["path"]
        visible, held_out = folder / _VISIBLE / path, folder / _HELD_OUT / path
        if not visible.is_file():
            raise BadInput(
                f"{visible} does not exist. Give a folder that `ailang sprint tests {sprint_id}"
                " --export` has written. To drop a test, delete it from its file."
            )
        texts[path] = decode(visible.read_bytes())
        variants[path] = decode(held_out.read_bytes()) if held_out.is_file() else None
        if texts[path] != file["text"] and variants[path] and variants[path] == file["held_out"]:
            warn(f"The held-out variant of {path} was not corrected too, so it is dropped.", "note")
    return {"corrected_tests": texts, "corrected_held_out": variants}
