"""Which evals a round runs, and whose copy of each counts."""

from dataclasses import dataclass
from functools import cached_property

from coordinator.domain.errors import BadInput, CouldNotRun, TooLarge
from coordinator.domain.globs import matcher
from coordinator.domain.sprint_file import Criterion
from coordinator.evals.baseline import Baseline, read_baseline
from coordinator.evals.discovery import SUFFIXES
from coordinator.evaluation.references import named_evals
from coordinator.evaluation.rules import Evals
from coordinator.evaluation.subject import Subject
from coordinator.repo.sprint_documents import RULES_FILE


@dataclass(frozen=True)
class EvalSelection:
    """The evals that `evals.run` or a criterion names, on the base and in the work."""

    subject: Subject
    rules: Evals

    @cached_property
    def touched(self) -> set[str]:
        return set(self.subject.changed_paths)

    def on_base(self, path: str) -> bool:
        return path in self.subject.repo.files(self.subject.base)

    def is_the_works(self, path: str) -> bool:
        """Return whether the work's copy of an eval counts: it is new, or it may be changed."""
        return path in self.touched and (not self.on_base(path) or self.subject.may_change(path))

    def source(self, path: str) -> str:
        return self.subject.commit if self.is_the_works(path) else self.subject.base

    @cached_property
    def _existing(self) -> list[str]:
        files = self.subject.repo.files
        paths = {p for p in (*files(self.subject.base), *self.touched) if p.endswith(SUFFIXES)}
        return sorted(path for path in paths if path in files(self.source(path)))

    @cached_property
    def gating(self) -> list[str]:
        """The evals that each round must pass, with the work's new ones, which will gate others."""
        on_base = [p for p in self.subject.repo.files(self.subject.base) if p.endswith(SUFFIXES)]
        for glob in self.rules.run:
            if not glob.startswith("!") and not any(map(matcher([glob]), on_base)):
                raise CouldNotRun(
                    f"`evals.run` in {RULES_FILE} names '{glob}', but no eval on"
                    f" {self.subject.base_branch} matches it. Commit one, or remove the name.",
                    permanent=True,
                )
        return list(filter(self.guards, self._existing))

    def guards(self, path: str) -> bool:
        return path.endswith(SUFFIXES) and matcher(self.rules.run)(path)

    def named_by(self, criterion: Criterion) -> dict[str, list[str]]:
        """Return the evals that each name in the criterion can mean. A file's name will do."""
        return {name: self._meant(name) for name in named_evals(criterion)}

    def _meant(self, name: str) -> list[str]:
        found = [path for path in self._existing if f"/{path}".endswith(f"/{name}")]
        # A namesake that the work adds does not stand in for the base's.
        found = list(filter(self.on_base, found)) or found
        return [name] if name in found else found

    def supports(self, path: str) -> bool:
        """Return whether this is Python that `evals.run` covers and no suite, such as a scorer."""
        is_module = path.endswith(".py") and not path.endswith(SUFFIXES)
        suites = (other for other in self.gating if other.endswith(".py"))
        return is_module and matcher(self.rules.run)(path) and any(suites)

    def evidence(self, criteria: list[Criterion]) -> list[str]:
        return [path for c in criteria for paths in self.named_by(c).values() for path in paths]

    def baseline(self) -> Baseline:
        """Return the base's baseline, even an empty one: the work cannot set its own pass mark."""
        path, subject = self.rules.baseline, self.subject
        own = path in self.touched and self.subject.may_change(path)
        try:
            return self.baseline_at(subject.commit if own else subject.base)
        except (BadInput, TooLarge) as error:
            whose = "the work's" if own else f"on {subject.base_branch}"
            raise CouldNotRun(f"The baseline ({whose}): {error}", permanent=True) from None

    def baseline_at(self, commit: str) -> Baseline:
        path = self.rules.baseline
        return read_baseline(self.subject.repo.document(commit, path), path)
