"""A task for Python suites: the real judge reviews a small piece of work."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from coordinator.domain.contract import Contract, Document
from coordinator.domain.documents import dump_json
from coordinator.domain.names import default_sprint_path
from coordinator.evals.suite import Actor, Files, Transcript
from coordinator.evaluation.judge.model import ModelJudge
from coordinator.evaluation.judge.review import JudgeReview
from coordinator.evaluation.judge.tools import JudgeTools
from coordinator.evaluation.section import Evidence
from coordinator.evaluation.subject import Subject
from coordinator.repo.repository import Edit, Repository, identity
from coordinator.runners.recorder import Recorder

__all__ = ["Review"]


@dataclass(frozen=True)
class Review:
    """A piece of work for the judge. The transcript's `outcome` is a `JudgeResult`."""

    design: str
    # All claimed by the executor, with no other evidence.
    criteria: Sequence[str]
    before: Files
    # The files that the work adds or replaces.
    work: Files

    def perform(self, actor: Actor) -> Transcript:
        # The judge has no files or shell to swap. Its tools read commits, so it is given real ones.
        with tempfile.TemporaryDirectory(dir=actor.shell.folder) as folder:
            subject, recorder = self._subject(Repository(Path(folder))), Recorder(actor.shell.log)
            claim = Evidence("claimed", "Only the executor's word.")
            judge = ModelJudge(actor.agent, actor.shell, lambda: actor.tab, actor.model, recorder)
            result = JudgeReview(subject, [(c, claim) for c in subject.claims()], []).ask(judge)
        tools = tuple(tool.__name__ for tool in JudgeTools(subject).functions)
        files = {**self.before, **self.work}
        return Transcript(recorder.steps, result.fidelity.notes, tools, files, files, result)

    def _subject(self, repo: Repository) -> Subject:
        repo.run("init", "-q", "--bare", "--template=")
        tree = repo.run("mktree", stdin=b"").text
        root = repo.run("commit-tree", "--no-gpg-sign", "-m", "Start", tree, env=identity()).text
        base = repo.commit_edits(root, _edits(self.before), "Base")
        commit = repo.commit_edits(base, _edits(self.work), "Work")
        feature = {"id": "F1", "passes": True, "acceptance_criteria": list(self.criteria)}
        sprint = dump_json({"features": [feature]})
        contract = Contract(
            origin="submission",
            sprint=Document(path=default_sprint_path("M-1"), text=sprint, loose=True),
            design_doc=Document(path="design.md", text=self.design, loose=True),
        )
        return Subject(repo, "M-1", 1, commit, base, "main", contract, {})


def _edits(files: Files) -> dict[str, Edit]:
    return {path: Edit(text.encode()) for path, text in files.items()}
