"""Reads the sprint files and documents of a draft."""

from graphlib import CycleError, TopologicalSorter

from coordinator.domain import names
from coordinator.domain.contract import Contract, Document
from coordinator.domain.documents import dump_json, parse_object, read_document
from coordinator.domain.errors import BadInput
from coordinator.domain.markers import Markers
from coordinator.domain.plan import Plan
from coordinator.domain.sprint_file import id_from_name, read_sprint_file
from coordinator.planning.planner_clone import PlannerClone

MOST_SPRINTS = 12
_DOCUMENTS = {"DESIGN_DOC_PATH": "design_doc", "SPRINT_PLAN_PATH": "sprint_plan"}


def printed_paths(clone: PlannerClone, markers: Markers, name: str) -> list[str]:
    """Return the paths that the planner printed after one marker."""
    values = (value.strip("'\"").removeprefix(f"{clone.path}/") for value in markers.all(name))
    given = (value for value in values if value.lower() not in ("none", "n/a"))
    return list(dict.fromkeys(map(names.repository_path, given)))


def read_sprints(clone: PlannerClone, markers: Markers, plan: Plan) -> dict[str, Contract]:
    """Return each sprint's contract without tests, dependencies first. Raises `BadInput`."""
    usual = names.default_sprint_path(plan.plan_id)
    paths = printed_paths(clone, markers, "SPRINT_JSON_PATH") or [usual]
    if len(paths) > MOST_SPRINTS:
        raise BadInput(f"A plan has at most {MOST_SPRINTS} sprints, and this has {len(paths)}.")
    documents = {
        key: found[-1]
        for marker, key in _DOCUMENTS.items()
        if (found := printed_paths(clone, markers, marker))
    }
    sprints: dict[str, Contract] = {}
    for path in paths:
        sprint_id, contract = _read_sprint(clone, path, plan, documents, alone=len(paths) == 1)
        if sprints.setdefault(sprint_id, contract) is not contract:
            raise BadInput(f"Two sprint files have the id {sprint_id}. Give each its own.")
    return _in_order(sprints)


def _text(clone: PlannerClone, path: str) -> str | None:
    data = clone.read(path)
    return None if data is None else read_document(data, path)


def _read_sprint(
    clone: PlannerClone, path: str, plan: Plan, documents: dict[str, str], *, alone: bool
) -> tuple[str, Contract]:
    """Return a sprint under its id and at its usual path, with the documents that it names."""
    if (text := _text(clone, path)) is None:
        raise BadInput(
            f"The sprint file {path} does not exist. Write it, and print its path after"
            " SPRINT_JSON_PATH."
        )
    stated = read_sprint_file(text, path)
    sprint_id = plan.plan_id if alone else names.sprint_id(stated.sprint_id or id_from_name(path))
    fields = {"sprint_id": None, **parse_object(text, path)} | {"sprint_id": sprint_id}
    if alone:
        named = {"design_doc": stated.design_doc, "sprint_plan": stated.plan}
        fields |= {key: value for key, value in documents.items() if not named[key]}
    if plan.issue:
        fields["github_issues"] = [plan.issue.number]
    sprint = Document(
        path=names.default_sprint_path(sprint_id),
        text=dump_json(fields, indent=2) + "\n",
        loose=True,
    )
    file = read_sprint_file(sprint.text, path)

    def document(name: str | None) -> Document | None:
        if name is None:
            return None
        if (content := _text(clone, name)) is None:
            raise BadInput(f"{path} names the document {name}, which does not exist.")
        return Document(path=name, text=content, loose=True)

    return sprint_id, Contract(
        origin="submission",
        sprint=sprint,
        design_doc=document(file.design_doc),
        plan=document(file.plan if file.plan != file.design_doc else None),
    )


def _in_order(sprints: dict[str, Contract]) -> dict[str, Contract]:
    needs = {}
    for sprint_id, contract in sprints.items():
        file = contract.sprint_file()
        assert file
        needs[sprint_id] = file.depends_on
        if unknown := [name for name in file.depends_on if name not in sprints]:
            raise BadInput(
                f"{sprint_id} depends on {unknown[0]}, which is not among the sprint files that you"
                " printed after SPRINT_JSON_PATH."
            )
    try:
        return {name: sprints[name] for name in TopologicalSorter(needs).static_order()}
    except CycleError as error:
        raise BadInput(
            f"These sprints depend on each other in a cycle: {' -> '.join(error.args[1])}."
        ) from None
