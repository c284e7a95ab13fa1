"""Rules for the names that reach the file system, git and inboxes."""

import difflib
import re
from collections.abc import Iterable

from coordinator.domain.documents import shorten
from coordinator.domain.errors import BadInput

USER = "user"
COORDINATOR = "coordinator"
EXECUTOR = "sprint-executor"
EVALUATOR = "sprint-evaluator"
PLANNER = "sprint-planner"
MAIN_LINES = ("dev", "main", "master", "trunk")
SPRINTS_FOLDER = ".ailang/state/sprints"
REPORTS_FOLDER = ".ailang/state/evaluations"

# Half of what Linux takes, which leaves room for the folder that the repository is in.
_LONGEST_PATH = 2048
_SPRINT_ID = re.compile(r"\w[\w.+-]*")
_BAD_IN_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-/]|[/.]$")
_WORDS_IN_AN_ID = 4
_SMALL_WORDS = {"a", "an", "the", "to", "of", "for", "that", "which", "and", "in", "with"}


def _shown(value: str) -> str:
    return repr(shorten(value, 80))


def sprint_id(value: str) -> str:
    """Return `value` if it is a valid sprint id, which is safe in a path and in a ref."""
    unsafe = ".." in value or value.endswith((".", ".lock"))
    if not _SPRINT_ID.fullmatch(value) or unsafe or len(value.encode()) > 150:
        raise BadInput(
            f"{_shown(value)} is not a valid sprint id. Use at most 150 letters, digits, '.', "
            "'_', '+' and '-', starting with a letter or digit, such as M-CACHE."
        )
    return value


def id_from_words(text: str) -> str:
    """Return a sprint id made of a text's first words. It is empty if the text has none."""
    words = [word for word in re.findall(r"[^\W_]+", text.lower()) if word not in _SMALL_WORDS]
    # Ten letters of any script leave room for a suffix within the limit on an id's bytes.
    return "-".join(word[: 20 if word.isascii() else 10] for word in words[:_WORDS_IN_AN_ID])


def branch(value: str) -> str:
    """Return `value` as a branch name without `refs/heads/`. Raises if git would refuse it."""
    name = value.removeprefix("refs/heads/")
    if name.startswith("-"):
        raise BadInput(f"The branch name {_shown(value)} looks like an option. Rename the branch.")
    if name in ("", "HEAD", "@") or _BAD_IN_BRANCH.search(name) or len(name.encode()) > 240:
        raise BadInput(f"{_shown(value)} is not a valid git branch name.")
    return name


def commit(value: str) -> str:
    """Return `value` as a commit id in lower case. It may be abbreviated."""
    if not re.fullmatch(r"[0-9a-fA-F]{4,64}", value):
        raise BadInput(f"{_shown(value)} is not a commit id. Give its hexadecimal digits.")
    return value.lower()


def same_commit(one: str, other: str) -> bool:
    """Return whether two ids, either of them abbreviated, name one commit."""
    return one.startswith(other) or other.startswith(one)


def repository_path(value: str) -> str:
    """Return `value` as git spells a path. Raises if it leaves the repository."""
    path = value.replace("\\", "/")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    outside = ".." in parts or ".git" in map(str.lower, parts)
    if outside or re.match(r"/|~/|[A-Za-z]:/", path):
        raise BadInput(
            f"The path {_shown(value)} leaves the repository. Give a path relative to its root."
        )
    too_long = len(path.encode()) > _LONGEST_PATH or any(len(p.encode()) > 255 for p in parts)
    if not parts or re.search(r"[\x00-\x1f]", path) or too_long:
        raise BadInput(f"{_shown(value)} is not a valid file path.")
    return "/".join(parts)


def mailbox(value: str) -> str:
    """Return `value` if it is a valid name for an inbox, an agent or a person."""
    if not 0 < len(value) <= 200 or value != value.strip() or not value.isprintable():
        raise BadInput(
            f"{_shown(value)} is not a valid name. Use 1 to 200 printable characters, with no "
            "space at either end."
        )
    return value


def nearest(name: str, known: Iterable[str], cutoff: float = 0.85) -> str | None:
    """Return the known name of which `name` is probably a misspelling."""

    def fold(text: str) -> str:
        return re.sub(r"[-_ .]", "", text.casefold())

    folded = {fold(candidate): candidate for candidate in known}
    close = difflib.get_close_matches(fold(name), folded, n=1, cutoff=cutoff)
    swapped = [key for key in folded if sorted(key) == sorted(fold(name))]
    return next((folded[key] for key in close + swapped), None)


def default_sprint_path(sprint: str) -> str:
    return f"{SPRINTS_FOLDER}/sprint_{sprint}.json"


def default_branch(sprint: str) -> str:
    return f"coordinator/{sprint}"


def report_name(sprint: str, round_number: int) -> str:
    return f"eval_{sprint}_round_{round_number}.json"


def literal_glob(path: str) -> str:
    """Return a glob that matches exactly `path`, even one like `app/[id]/page.test.ts`."""
    return re.sub(r"[\\*?\[\]]|^[!#]", r"\\\g<0>", path)


def in_repository(name: str, repository: str) -> str:
    """Return the name of an added repository's agent or inbox, such as `sprint-executor@web`."""
    return f"{name}@{repository}" if repository else name


def plain(name: str) -> str:
    """Return the name of an agent or inbox as its own configuration spells it, without `@`."""
    return name.rpartition("@")[0] or name
