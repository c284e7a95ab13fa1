"""Imports open issues as mail, for `import-github` and `github_sync`. Mail starts no work."""

from collections.abc import Sequence
from typing import Literal

from coordinator.config import schema
from coordinator.config.settings import Settings, inbox_of
from coordinator.domain import names
from coordinator.domain.access import Caller
from coordinator.domain.documents import shorten
from coordinator.domain.errors import BadInput
from coordinator.domain.issues import Issue
from coordinator.domain.label_rules import is_in
from coordinator.domain.messages import Draft
from coordinator.domain.report import Value
from coordinator.domain.sprint import ForgeAddress
from coordinator.domain.visible_text import visible_markdown, without_invisible
from coordinator.service import mailboxes
from coordinator.service.context import Context
from coordinator.store import imports, inbox

_LONGEST_BODY = 65_536


class ImportedIssue(Value):
    """An open issue that an import found."""

    repo: str
    number: int
    title: str
    url: str
    # `known` was imported before. In a dry run, a `new` one is not imported either.
    status: Literal["new", "known"]
    # Where this import puts it, if it is new.
    inbox: str


class ReadRepository(Value):
    """A repository that an import read."""

    repo: str
    # Only issues with one of these were read. With none, every open issue was.
    labels: list[str]


class IssueImport(Value):
    """What an import of issues did, or in a dry run would do."""

    imported: int
    skipped: int
    dry_run: bool
    repositories: list[ReadRepository]
    issues: list[ImportedIssue]


def sync_options(settings: Settings, forge: ForgeAddress) -> schema.GitHubSync:
    """Return the `github_sync` of the configuration file that has a forge."""
    pair = next((pair for pair in settings.pairs if pair.forge_address == forge), None)
    return settings.of(pair).options.github_sync


def import_issues(
    ctx: Context,
    caller: Caller,
    repo: str | None,
    labels: Sequence[str] | None,
    to_inbox: str | None,
    *,
    force: bool,
    dry_run: bool,
) -> IssueImport:
    """Import from the forge with `repo`, or from each one. `labels` default to `watch_labels`."""
    caller.require_person("import issues")
    if to_inbox:
        mailboxes.check_address(ctx, to_inbox, force=force)
    found: list[ImportedIssue] = []
    read: list[ReadRepository] = []
    for forge in _forges(ctx.settings, repo):
        wanted = sync_options(ctx.settings, forge).watch_labels if labels is None else labels
        read.append(ReadRepository(repo=forge.repo, labels=list(wanted)))
        found += import_from(ctx, forge, wanted, to_inbox or names.USER, dry_run=dry_run)
    new = sum(issue.status == "new" for issue in found)
    return IssueImport(
        imported=new, skipped=len(found) - new, dry_run=dry_run, repositories=read, issues=found
    )


def _forges(settings: Settings, repo: str | None) -> list[ForgeAddress]:
    if not settings.forges:
        raise BadInput(
            "Issues are read from the configuration's `forge`, and there is none. Add one with its"
            " `type`, `repo` and `approvers`."
        )
    if chosen := [forge for forge in settings.forges if not repo or is_in(forge.repo, [repo])]:
        return chosen
    known = ", ".join(forge.repo for forge in settings.forges)
    raise BadInput(f"No `forge` is configured for {repo}. Issues can be read from {known}.")


def import_from(
    ctx: Context,
    forge: ForgeAddress,
    labels: Sequence[str],
    to_inbox: str,
    *,
    dry_run: bool = False,
) -> list[ImportedIssue]:
    """Import each open issue that has any of `labels`, or every one, unless it was before."""
    adapter, wanted = ctx.forges.adapter(forge), list[str | None](labels) or [None]
    listed = {issue.number: issue for label in wanted for issue in adapter.open_issues(label)}
    with ctx.db.read() as tx:
        known = imports.known_issues(tx, forge)
    found = []
    for number, issue in sorted(listed.items()):
        is_new = number not in known
        recipient = _recipient(ctx, forge, issue, to_inbox)
        if is_new and not dry_run:
            draft = _as_mail(ctx, forge, issue, recipient)
            with ctx.db.write() as tx:
                if is_new := imports.add_issue(tx, forge, number):
                    inbox.add(tx, draft)
        found.append(
            ImportedIssue(
                repo=forge.repo,
                number=number,
                title=_title(issue),
                url=issue.url,
                status="new" if is_new else "known",
                inbox=recipient,
            )
        )
    return found


def _title(issue: Issue) -> str:
    return shorten(without_invisible(issue.title), 256)


def _is_trusted(ctx: Context, forge: ForgeAddress, issue: Issue) -> bool:
    return is_in(issue.author, ctx.forges.options(forge).approvers)


def _recipient(ctx: Context, forge: ForgeAddress, issue: Issue, asked: str) -> str:
    """Return the inbox for an issue. One that no approver wrote goes to no agent."""
    is_an_agents = any(asked == inbox_of(agent) for agent in ctx.settings.agents)
    return names.USER if is_an_agents and not _is_trusted(ctx, forge, issue) else asked


def _as_mail(ctx: Context, forge: ForgeAddress, issue: Issue, to_inbox: str) -> Draft:
    """Return an issue as mail. One that no approver wrote is marked."""
    is_trusted = _is_trusted(ctx, forge, issue)
    # The first line also keeps a body of JSON from being read as a typed message.
    source = f"Issue #{issue.number} by {issue.author or 'a deleted account'}: {issue.url}"
    return Draft(
        from_agent=forge.type if is_trusted else f"{forge.type}-untrusted:{issue.author}",
        to_inbox=to_inbox,
        title=_title(issue) if is_trusted else f"[untrusted] {_title(issue)}",
        payload=f"{source}\n\n{visible_markdown(issue.body[:_LONGEST_BODY])}".strip(),
        github_repo=forge.repo,
    )
