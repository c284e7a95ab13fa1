"""Records, saves and reports the files of the executor's clone that are not committed.

The list gets from the executor's run to the round's report in trailers of the last commit.
"""

import json
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from coordinator.domain.documents import printable, shorten
from coordinator.domain.report import Finding, Report
from coordinator.repo.authorship import read_commits
from coordinator.repo.repository import Repository

# GitHub warns of a file above this size, and refuses one of twice as much.
HUGE = 50 << 20

# For each reason: why the file is not committed, and what the executor can do about that.
REASONS = {
    "secret": (
        "it seems to hold a secret",
        "Commit a template such as `.env.example`. A made-up key belongs among the tests.",
    ),
    "huge": (
        f"it is larger than {HUGE >> 20} MiB",
        "Generate it when it is needed, or track it with Git LFS.",
    ),
    "junk": (
        "it holds installed packages or the output of a tool",
        "Nothing needs doing, unless the work depends on it. Then declare the dependency.",
    ),
    "excluded": (
        "the user's own excludes list it",
        "If it is part of the work, give it another name, or commit it with `git add -f`.",
    ),
    "ignored": (
        "the project ignores its folder, although it tracks other files there",
        "If it is part of the work, commit it with `git add -f`.",
    ),
    "submodule": (
        "it is inside a submodule, whose files only its own repository can hold",
        "Put it outside the submodule, or declare `blocked`.",
    ),
    "repository": (
        "it belongs to a separate checkout inside the clone, such as one that the set-up made",
        "Make the change in the project's own files, or declare `blocked`.",
    ),
    "unencrypted": (
        "git-crypt must encrypt it, and the workspace is not unlocked",
        "Do without it, or declare `blocked`.",
    ),
    "copied": (
        "it is one of the user's own ignored files, which are only copied into the clone",
        "Put what the work needs in a tracked file.",
    ),
    "setup": (
        "it had changed before the executor started, as by the set-up command",
        "If the change is part of the work, commit it with its path, in backticks, in the message.",
    ),
}
_MAX_REPORTED = 20
# Junk of up to this size is saved too, in case it was written by hand.
_SMALL_JUNK_FILES, _SMALL_JUNK_BYTES = 200, 10 << 20
_TRAILER = re.compile(r'^Left-out: ("(?:[^"\\\n]|\\.)*") \((\w+)\)$', re.MULTILINE)


def saved_folder(runs: Path, sprint_id: str) -> Path:
    """Return the folder that has a subfolder for each run that left something out."""
    return runs / f"left-out-{sprint_id}"


def sentence(path: str, reason: str) -> str:
    return f"{shorten(printable(path), 200)} was not committed, because {REASONS[reason][0]}."


@dataclass
class LeftOut:
    """The files that one run left out. Copies of them go from `clone` to `saved`."""

    clone: Path
    saved: Path
    # The reason for each path. A folder ends with a slash.
    reasons: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, reason: str, files: list[str]) -> list[str]:
        """Record a file or folder, and save its `files`. Return those no longer in the clone."""
        self.reasons.setdefault(os.fsencode(name).decode("utf-8", "replace"), reason)
        if reason == "setup" or (reason == "junk" and not self._is_small(files)):
            return []
        return [path for path in files if not self._save(path)]

    def size(self, path: str) -> int:
        with suppress(OSError):
            return (self.clone / path).lstat().st_size
        return 0

    def _is_small(self, files: list[str]) -> bool:
        return len(files) <= _SMALL_JUNK_FILES and sum(map(self.size, files)) <= _SMALL_JUNK_BYTES

    def place_for(self, path: str) -> Path | None:
        """Return where to copy `path`, or None if a copy exists or a link leads elsewhere."""
        target = self.saved / path
        if os.path.lexists(target) or not target.resolve().is_relative_to(self.saved.resolve()):
            return None
        self.saved.parent.mkdir(mode=0o700, exist_ok=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    def _save(self, path: str) -> bool:
        file = self.clone / path
        inside = file.parent.resolve().is_relative_to(self.clone.resolve())
        if not (inside and (file.is_symlink() or file.is_file() or file.is_dir())):
            return False
        if target := self.place_for(path):
            if file.is_symlink():
                target.symlink_to(file.readlink())
            elif file.is_dir():
                shutil.copytree(file, target, symlinks=True)
            else:
                try:
                    target.hardlink_to(file)
                except OSError:
                    shutil.copy(file, target)
        return True

    def named(self) -> list[tuple[str, str]]:
        """Return each path with its reason, the most serious first."""
        order = list(REASONS)
        return sorted(self.reasons.items(), key=lambda item: (order.index(item[1]), item[0]))

    def with_trailers(self, message: str) -> str:
        lines = [
            f"Left-out: {json.dumps(path, ensure_ascii=False)} ({reason})"
            for path, reason in self.named()[: _MAX_REPORTED + 1]
        ]
        if not lines:
            return message
        ends_with_trailers = re.search(r"\n\n([\w-]+: .*\n)+\Z", message.rstrip() + "\n")
        return message.rstrip() + ("\n" if ends_with_trailers else "\n\n") + "\n".join([*lines, ""])


def add_to_report(report: Report, repo: Repository, base: str, commit: str, saved: Path) -> Report:
    """Add to `report` the files that any round left out and no later one has committed."""
    found: dict[str, str] = {}
    for name, made in read_commits(repo, [commit, f"^{base}"], "--grep=^Left-out: ").items():
        since = {change.path for change in repo.changes(name, commit)}
        for quoted, reason in _TRAILER.findall(made.message):
            with suppress(ValueError):
                if reason in REASONS and (path := json.loads(quoted)) not in since:
                    found.setdefault(path.encode(errors="replace").decode(), reason)
    if not found:
        return report
    findings = [
        Finding(
            category="left_out",
            issue=sentence(path, reason),
            suggestion=REASONS[reason][1],
            severity="low",
        )
        for path, reason in list(found.items())[:_MAX_REPORTED]
    ]
    notes = [report.notes, *(finding.issue for finding in findings)]
    if len(found) > _MAX_REPORTED:
        notes.append("More was left out. The log of the executor's run names it all.")
    if set(found.values()) - {"setup", "junk"}:
        notes.append(f"Copies of what was left out are in {saved}.")
    return report.model_copy(
        update={"notes": "\n".join(notes).strip(), "feedback": (*report.feedback, *findings)}
    )
