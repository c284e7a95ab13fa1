"""Keys, tokens and passwords that the work commits. No finding repeats one."""

from collections.abc import Iterator

from coordinator.domain.report import AttentionKind, Condition
from coordinator.evaluation.concerns import Concern, section_for
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.edited_files import EditedFile
from coordinator.evaluation.section import Section
from coordinator.evaluation.strictness.secrets import FoundSecret, find_secrets
from coordinator.evaluation.subject import Subject
from coordinator.runners.masking import Secrets

_FIX = (
    "Take it out, and read it from the environment or from an ignored file. If it is real, a person"
    " must revoke it. If it is made up, put `example` or `dummy` into the value."
)
_LOG = (
    *("log", "-200", "-p", "-U0", "--no-merges", "--no-ext-diff", "--no-textconv", "--no-color"),
    *("--no-prefix", "--no-show-signature", "--format=%x00%h"),
)


def check_secrets(context: EvaluationContext) -> Section:
    """Fail the round for a new secret in an issuer's format, and show the doubtful ones."""
    return examine_secrets(context.subject, context.edited_files, context.options.shell.log.secrets)


def examine_secrets(subject: Subject, files: list[EditedFile], masked: Secrets) -> Section:
    """Return the section of `check_secrets`, and add each plain secret to those that are masked."""
    concerns = []
    for path, secret in new_secrets(files):
        if secret.is_plain:
            # A linter or a test may print the line.
            masked.add([secret.value])
        condition = Condition.SECRET_COMMITTED if secret.is_plain else None
        issue = f"This line adds what looks like {secret.kind}."
        concerns.append(Concern(AttentionKind.SECRET, path, secret.line, issue, _FIX, condition))
    return section_for([*concerns, *_in_earlier_commits(subject, files)], subject)


def new_secrets(files: list[EditedFile]) -> Iterator[tuple[str, FoundSecret]]:
    """Yield each secret that the changed files did not hold before, with its path."""
    for file in files:
        for secret in find_secrets(file.path, file.new):
            if not any(secret.value in other.old for other in files):
                yield file.path, secret


def _in_earlier_commits(subject: Subject, files: list[EditedFile]) -> Iterator[Concern]:
    """Yield the secrets that are gone from the changed files, but that the history still holds."""
    log = subject.repo.run(*_LOG, f"{subject.fork}..{subject.commit}", "--").text
    for entry in log.split("\0")[1:]:
        commit, *patches = entry.split("\ndiff --git ")
        for patch in patches:
            path, *lines = patch.partition("\n+++ ")[2].split("\n")
            added = "\n".join(line[1:] for line in lines if line.startswith("+"))
            for secret in find_secrets(path.strip(), added):
                if secret.is_plain and not any(secret.value in f.old + f.new for f in files):
                    yield Concern(
                        AttentionKind.SECRET,
                        path.strip(),
                        None,
                        f"Commit {commit.strip()} of this branch holds what looks like"
                        f" {secret.kind}.",
                        "If it is real, revoke it, since the history keeps it.",
                    )
