"""Commits a sprint's acceptance tests to its branch before the executor starts."""

import hashlib

from coordinator.domain.acceptance import AcceptanceFile
from coordinator.domain.documents import dump_json
from coordinator.domain.errors import CouldNotRun
from coordinator.evaluation.testing.acceptance_files import mode_of
from coordinator.jobs.run import Run
from coordinator.repo.repository import Edit
from coordinator.repo.uniting import with_additions, with_correction
from coordinator.repo.workspace import Workspace
from coordinator.service.branch_updates import commit_author


def commit_acceptance_tests(run: Run, workspace: Workspace, base: str) -> str | None:
    """Return the branch's head, with the tests as they are fixed now. None: there is no branch.

    A line in the commit's message names their version, so they are committed once for each.
    """
    sprint, files = run.sprint, run.contract.acceptance
    branch = sprint.require_branch()
    head = workspace.heads().get(branch)
    if not files:
        return head
    version = hashlib.sha256(dump_json([file.text for file in files]).encode()).hexdigest()[:12]
    trailer, start = f"Acceptance-Tests: {version}", head or base
    listed = workspace.run("log", "--no-show-signature", "--format=%B", f"{base}..{start}").text
    versions = [line for line in listed.splitlines() if line.startswith("Acceptance-Tests: ")]
    if versions[:1] == [trailer]:
        return head
    fork, entries = workspace.fork_point(base, start), workspace.files(start)
    edits = {}
    for file in files:
        now = workspace.content(start, file.path)
        data = _content(workspace, file, workspace.content(fork, file.path), now)
        if data != now or file.path not in entries:
            mode = entries[file.path].mode if file.path in entries else mode_of(data)
            edits[file.path] = Edit(data, mode)
    if not edits:
        return head
    subject = "Correct the acceptance tests" if versions else "Add the acceptance tests"
    message = f"{subject} of {sprint.sprint_id}\n\nSprint: {sprint.sprint_id}\n{trailer}"
    author = commit_author(run.ctx.settings, workspace, sprint)
    commit = author.reissue(workspace, workspace.commit_edits(start, edits, message))
    workspace.keep(sprint.sprint_id, commit)
    run.reload()
    if not workspace.advance(branch, head, commit):
        raise CouldNotRun(f"Someone pushed to {branch} while its acceptance tests were committed.")
    return workspace.heads()[branch]


def _content(workspace: Workspace, file: AcceptanceFile, on_base: bytes, now: bytes) -> bytes:
    """Return a file with the fixed tests, and with what the executor has added to it."""
    fixed = with_additions(workspace, file.before, file.text, on_base)
    if now in (b"", on_base):
        return fixed
    earlier = file.corrected_from or file.text
    return with_correction(
        workspace, with_additions(workspace, file.before, earlier, on_base), fixed, now
    )
