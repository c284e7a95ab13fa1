"""`ailang sprint new`: a sprint file from a design doc's checklist, or from a sentence."""

import re
from pathlib import Path
from typing import Any

from coordinator.cli.arguments import Args
from coordinator.cli.origin import current_repository
from coordinator.cli.targets import is_design_doc, path_in_repository, read_contract, read_file
from coordinator.cli.terminal import warn
from coordinator.config.paths import write_atomically
from coordinator.domain import names
from coordinator.domain.documents import dump_json
from coordinator.domain.errors import BadInput, Conflict, UsageError
from coordinator.domain.task_files.ids import sprint_id_of


def write_sprint(args: Args) -> Path:
    """Write the sprint file that the arguments describe, and return its path."""
    root = current_repository("work on")
    source = " ".join(args.source).strip()
    is_doc = is_design_doc(Path(source)) and (" " not in source or Path(source).exists())
    fields = _from_doc(Path(source), root) if is_doc else _from_sentence(source)
    given: list[object] = [*(args.criterion or ())]
    given += [
        {"criterion": f"`{command}` exits 0", "check": command} for command in args.check or ()
    ]
    if given:
        fields["features"].append(
            _feature(len(fields["features"]) + 1, fields["description"], given)
        )
    if not fields["features"]:
        raise BadInput(
            f"{f'{source} has no checklist' if is_doc else 'The sprint has no criteria'}, so there "
            'is nothing to judge. Add --criterion "What must hold", or --check COMMAND. Or have '
            "the criteria and their tests written for you, with `ailang sprint plan`."
        )
    sprint_id = names.sprint_id(args.id or fields.pop("sprint_id"))
    extras = {
        "depends_on": [names.sprint_id(other) for other in args.depends_on or ()],
        "allowed_test_changes": args.allow_test_change,
    }
    sprint = {"sprint_id": None, "status": "planned", **fields} | {"sprint_id": sprint_id}
    sprint |= {key: value for key, value in extras.items() if value}
    file = root / names.default_sprint_path(sprint_id)
    if not write_atomically(file, dump_json(sprint, indent=2) + "\n", replace=False):
        raise Conflict(f"{file} exists, and is left as it is. Choose another --id.")
    return file


def _feature(number: int, description: str, criteria: list[Any]) -> dict[str, Any]:
    return {
        "id": f"M{number}",
        "description": description,
        "acceptance_criteria": criteria,
        "passes": None,
    }


def _from_sentence(sentence: str) -> dict[str, Any]:
    if not (sprint_id := names.id_from_words(sentence)):
        raise UsageError("Say in a sentence what to build, or give the path of a design doc.")
    return {"sprint_id": sprint_id, "description": sentence, "features": []}


def _from_doc(file: Path, root: Path) -> dict[str, Any]:
    text, place = read_file(file), file.resolve()
    if not place.is_relative_to(root):
        raise BadInput(f"The path {file} leaves the repository {root}. Put the file inside it.")
    sections: dict[str, list[str]] = {}
    contract = read_contract(file)
    for criterion in contract.criteria():
        sections.setdefault(criterion.feature_id, []).append(criterion.text)
    stated = contract.task_list()
    for warning in stated.warnings if stated else ():
        warn(warning)
    title = re.search(r"^# +(.+)", text, re.MULTILINE)
    return {
        "sprint_id": sprint_id_of(contract, path_in_repository(file)),
        "description": title[1].strip() if title else file.stem,
        "design_doc": place.relative_to(root).as_posix(),
        "features": [_feature(n, *section) for n, section in enumerate(sections.items(), 1)],
    }
