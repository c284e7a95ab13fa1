"""Reads a sprint file, in any of the shapes that planners write, into one value."""

import re
from dataclasses import dataclass
from typing import Any

from coordinator.domain import names
from coordinator.domain.documents import first_text, parse_object
from coordinator.domain.errors import BadInput

_COLLECTIONS = ("features", "milestones", "phases", "sessions", "progress", "tasks")
_CRITERIA = ("acceptance_criteria", "criteria")
_TEXT_KEYS = ("criterion", "description", "desc", "text", "name", "title")
_PROSE = (
    *("title", "name", "goal", "goals", "objective", "summary", "description", "desc", "text"),
    *("details", "context"),
)
_DONE = re.compile(r"\W*(complete|completed|done|passed|implemented|finished|merged)\W*", re.I)


@dataclass(frozen=True)
class Criterion:
    """An acceptance criterion. `claimed` means that the executor has marked it as met."""

    feature_id: str
    text: str
    claimed: bool
    check: str | None = None
    # A `command` is judged by prose under `expected`, so its exit code would prove nothing.
    unrun_command: str | None = None
    # The path of an eval that must pass.
    eval: str | None = None
    # The names of the tests that show it, in place of those that its wording names.
    tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class Feature:
    """A feature, milestone or phase of a sprint, with its criteria and its progress."""

    id: str
    title: str
    done: bool
    completed: bool
    has_notes: bool
    criteria: tuple[Criterion, ...]
    tasks: tuple[Criterion, ...]
    # All that the file says in prose about the feature.
    description: str = ""


@dataclass(frozen=True)
class SprintFile:
    """The content of a sprint file, whichever shape it was written in."""

    sprint_id: str | None
    description: str
    allowed_test_changes: tuple[str, ...]
    depends_on: tuple[str, ...]
    done: bool
    design_doc: str | None
    plan: str | None
    features: tuple[Feature, ...]
    # Whether the features are milestones, which carry a `completed` time and `notes` when done.
    has_milestones: bool
    criteria: tuple[Criterion, ...]
    empty_velocity: bool
    warnings: tuple[str, ...]
    # All that the file says in prose about the sprint as a whole.
    task: str = ""
    # The numbers of the issues that the sprint is about.
    github_issues: tuple[int, ...] = ()
    # The tasks that the file lists and has set aside.
    uncounted: tuple[Criterion, ...] = ()
    # What the planner could not settle, each with what it has assumed.
    open_questions: tuple[str, ...] = ()


def read_sprint_file(text: str, source: str) -> SprintFile:
    """Read the text of a sprint file. `source` names the file in errors."""
    fields = parse_object(text, source)
    found = [(key, read_features(fields.get(key))) for key in _COLLECTIONS]
    found = [(key, features) for key, features in found if features]
    found.sort(key=lambda pair: not any(feature.criteria for feature in pair[1]))
    key, features = found[0] if found else ("", ())
    done = _done(fields) or False
    overall = _criteria(
        fields, "sprint", done or (bool(features) and all(f.done for f in features))
    )
    stated = overall + tuple(criterion for feature in features for criterion in feature.criteria)
    return SprintFile(
        sprint_id=first_text(fields, "sprint_id", "id"),
        description=first_text(fields, "description", "goal", "name", "title") or "",
        allowed_test_changes=tuple((first_text(fields, "allowed_test_changes") or "").splitlines()),
        depends_on=read_dependencies(fields),
        done=done,
        design_doc=_path(fields, source, "design_doc", "design_doc_path"),
        plan=_path(fields, source, "sprint_plan", "markdown_plan", "sprint_plan_path"),
        features=features,
        has_milestones=key in ("features", "milestones"),
        criteria=stated or tuple(c for feature in features for c in _in_place_of_criteria(feature)),
        empty_velocity=_empty_velocity(fields),
        warnings=_warnings(features, stated),
        task=_prose(fields),
        github_issues=_issue_numbers(fields.get("github_issues")),
        open_questions=_questions(fields.get("open_questions")),
    )


def _questions(listed: object) -> tuple[str, ...]:
    """Return each question as one text, whether it is a string or an object of several."""
    parts = ([v for v in item.values() if isinstance(v, str)] for item in members(listed))
    return tuple(filter(None, (" ".join(texts).strip() for texts in parts)))


def _issue_numbers(listed: object) -> tuple[int, ...]:
    """Return the numbers in a list such as `[17, "#42", {"number": 7}]`."""
    entries = listed if isinstance(listed, list) else re.split(r"[\s,]+", str(listed))
    written = (str(e.get("number") if isinstance(e, dict) else e).strip() for e in entries)
    found = (re.fullmatch(r"#?([1-9][0-9]{0,9})", entry) for entry in written)
    return tuple(dict.fromkeys(int(match[1]) for match in found if match))


def read_dependencies(fields: dict[str, Any]) -> tuple[str, ...]:
    """Return the ids under `depends_on`. Planners write prose under `dependencies`."""
    return tuple(dict.fromkeys(re.findall(r"[^\s,]+", first_text(fields, "depends_on") or "")))


def id_from_name(path: str) -> str:
    """Return the sprint id that a file's name implies."""
    stem = re.sub(r"^sprint[_-]|\.\w+$", "", path.rpartition("/")[2])
    return re.sub(r"[^\w.+-]+", "-", stem).strip("-.")


def _path(fields: dict[str, Any], source: str, *keys: str) -> str | None:
    value = first_text(fields, *keys)
    if value is None or "://" in value:
        return None
    try:
        return names.repository_path(value.split("\n")[0])
    except BadInput as error:
        raise BadInput(f"{source}: {keys[0]}: {error}") from None


def members(collection: object) -> list[dict[str, Any]]:
    """Return the members of a list, or of an object keyed by id. A string is a description."""
    if isinstance(collection, dict):
        return [{"id": key, **item} for key, item in collection.items() if isinstance(item, dict)]
    members = collection if isinstance(collection, list) else [collection]
    return [
        member if isinstance(member, dict) else {"description": member}
        for member in members
        if isinstance(member, dict) or (isinstance(member, str) and member.strip())
    ]


def read_features(collection: object) -> tuple[Feature, ...]:
    """Return the features in a list, or in an object keyed by id."""
    features: dict[str, Feature] = {}
    for number, item in enumerate([] if isinstance(collection, str) else members(collection), 1):
        name = first_text(item, "id", "name") or f"#{number}"
        while name in features:
            name = f"{name}#{number}"
        tasks = members(item.get("tasks"))
        done = _done(item)
        if done is None:
            done = bool(tasks) and all(_done(task) for task in tasks)
        features[name] = Feature(
            id=name,
            title=first_text(item, *_TEXT_KEYS) or name,
            done=done,
            completed=bool(item.get("completed") or item.get("completed_at")),
            has_notes=bool(item.get("notes") or item.get("note")),
            criteria=_criteria(item, name, done)
            + tuple(c for task in tasks for c in _criteria(task, name, _claim(task, done))),
            tasks=tuple(_criterion(task, name, done) for task in tasks),
            description=_prose(item),
        )
    return tuple(features.values())


def _prose(item: dict[str, Any]) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, (first_text(item, key) for key in _PROSE))))


def _criteria(owner: dict[str, Any], feature_id: str, done: bool) -> tuple[Criterion, ...]:
    listed = next((owner[key] for key in _CRITERIA if owner.get(key)), None)
    if isinstance(listed, dict):
        single = any(key in listed for key in (*_TEXT_KEYS, "check", "eval"))
        listed = [listed] if single else list(listed.values())
    return tuple(_criterion(item, feature_id, done) for item in members(listed))


def _criterion(item: dict[str, Any], feature_id: str, owner_done: bool) -> Criterion:
    check, command = first_text(item, "check"), first_text(item, "command")
    shown_by = first_text(item, "eval")
    return Criterion(
        feature_id=feature_id,
        text=first_text(item, *_TEXT_KEYS, "id") or check or shown_by or command or feature_id,
        claimed=_claim(item, owner_done),
        check=check,
        unrun_command=None if check else command,
        eval=shown_by and shown_by.removeprefix("./"),
        tests=tuple((first_text(item, "acceptance_tests") or "").splitlines()),
    )


def _in_place_of_criteria(feature: Feature) -> tuple[Criterion, ...]:
    return feature.tasks or (Criterion(feature.id, feature.title, feature.done),)


def _claim(item: dict[str, Any], owner_done: bool) -> bool:
    own = _done(item)
    return owner_done if own is None else own


def says_done(item: dict[str, Any]) -> bool:
    """Return whether the item's `passes` or `status` says that it is done."""
    return bool(_done(item))


def _done(item: dict[str, Any]) -> bool | None:
    """Return whether the item says that it is done, or None. `passes` overrides `status`."""
    for key in ("passes", "done", "met"):
        if item.get(key) is not None:
            return str(item[key]).strip().lower() == "true"
    if status := first_text(item, "status"):
        return bool(_DONE.fullmatch(status))
    completed = item.get("completed")
    return completed if isinstance(completed, bool) else None


def _empty_velocity(fields: dict[str, Any]) -> bool:
    velocity = fields.get("velocity")
    if not isinstance(velocity, dict):
        return False
    actuals = [value for key, value in velocity.items() if key.startswith("actual")]
    return not any(actuals or velocity.values())


def _warnings(features: tuple[Feature, ...], stated: tuple[Criterion, ...]) -> tuple[str, ...]:
    if not stated:
        counted = "No acceptance criteria are listed, so the features or tasks are counted."
        return (counted,) if features else ()
    bare = [
        f"{feature.id} has no acceptance criteria, so it does not count towards the score."
        for feature in features
        if not feature.criteria
    ]
    unrun = [
        f"{criterion.feature_id}: the `command` of '{criterion.text}' is not run, because "
        "`expected` is prose. Use `check`, a command that must exit 0."
        for criterion in stated
        if criterion.unrun_command
    ]
    return (*bare, *unrun)
