"""Loads and checks the configuration, and pairs each executor with its evaluator."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from coordinator.config import alternatives, schema
from coordinator.config.paths import identify_config
from coordinator.config.providers import MODEL_PROVIDER, PROVIDERS
from coordinator.domain import names
from coordinator.domain.documents import read_document
from coordinator.domain.errors import BadInput, CoordinatorError, UsageError
from coordinator.domain.messages import Role
from coordinator.domain.sprint import ESCALATION_LABEL, REVISION_LABEL, ForgeAddress, Party, Route
from coordinator.domain.yaml_documents import parse_yaml, validate

WithPaths = TypeVar("WithPaths", schema.Agent, schema.AgentOverride)

_REQUIRED_INVOKE_KEYS = {
    "script": ("command",),
    "skill": ("name",),
    "prompt": ("template", "template_file"),
}
_STANDARD_IDS: dict[Role, str] = {"executor": names.EXECUTOR, "evaluator": names.EVALUATOR}


@dataclass(frozen=True)
class Pair:
    """An executor and its evaluator, with the repository that they work on."""

    executor: schema.Agent
    evaluator: schema.Agent
    workspace: str | None
    merge_branch: str | None
    holdout_dir: Path | None
    forge: schema.ForgeConfig | None = None
    # The configuration file that lists it.
    file: Path | None = None
    planner: schema.Agent | None = None

    @property
    def forge_address(self) -> ForgeAddress | None:
        return self.forge.address if self.forge else None


@dataclass(frozen=True)
class Settings:
    """The checked configuration of one file, or of several if repositories were added."""

    options: schema.Coordinator
    agents: tuple[schema.Agent, ...]
    pairs: tuple[Pair, ...]
    source: Path | None
    ignored: tuple[str, ...]
    # The name of an added repository, which follows `@` in the names of its agents.
    name: str = ""
    # If repositories were added: each file's own settings, this one's first. `agents` and `pairs`
    # then hold those of all.
    parts: tuple["Settings", ...] = ()
    # The added files that cannot be used, each with the reason.
    unserved: dict[Path, str] = field(default_factory=dict)

    @property
    def file(self) -> Path | None:
        """The canonical path of the configuration file."""
        return identify_config(self.source) if self.source else None

    @property
    def parts_or_self(self) -> tuple["Settings", ...]:
        """The settings of each configuration file, the daemon's own first."""
        return self.parts or (self,)

    def of(self, pair: Pair | None) -> "Settings":
        """Return the settings with the options and agents of the file that lists `pair`.

        The pairs of all files are kept, so that every holdout folder is still hidden.
        """
        part = next((part for part in self.parts if pair in part.pairs), None)
        return replace(part, pairs=self.pairs, parts=self.parts) if part else self

    def without(self, file: Path) -> "Settings":
        """Return the settings without an added file. The daemon's own file is never removed."""
        parts = (*self.parts_or_self[:1], *(p for p in self.parts[1:] if p.file != file))
        return replace(
            self,
            agents=tuple(agent for part in parts for agent in part.agents),
            pairs=tuple(pair for part in parts for pair in part.pairs),
            parts=parts,
            unserved={other: why for other, why in self.unserved.items() if other != file},
        )

    @property
    def inboxes(self) -> list[str]:
        return [names.USER, names.COORDINATOR, *(inbox_of(agent) for agent in self.agents)]

    @property
    def workspaces(self) -> list[str]:
        return list(dict.fromkeys(pair.workspace for pair in self.pairs if pair.workspace))

    @property
    def forges(self) -> dict[ForgeAddress, schema.ForgeConfig]:
        return {pair.forge.address: pair.forge for pair in self.pairs if pair.forge}

    def followed(self, usual: Path) -> Path | None:
        """Return the AILANG database to follow, if any. `usual` is its default path."""
        chosen = self.options.follow_ailang
        return (
            _absolute_path(chosen, self.source)
            if isinstance(chosen, str)
            else usual
            if chosen
            else None
        )

    def agent(self, agent_id: str) -> schema.Agent | None:
        """Return the agent with this id, which may leave out this repository's `@name`."""
        by_id = {agent.id: agent for agent in self.agents}
        return by_id.get(agent_id) or by_id.get(names.in_repository(agent_id, self.name))

    def pair_of(self, route: Route) -> Pair | None:
        """Return the pair with a sprint's executor and workspace, if there is one."""
        wanted = (route.executor.id, route.workspace)
        return next((p for p in self.pairs if (p.executor.id, p.workspace) == wanted), None)

    def pair_in(self, folder: str) -> Pair | None:
        """Return the pair that works in `folder`, or else one that has no workspace."""
        fitting = [pair for pair in self.pairs if pair.workspace in (folder, None)]
        return min(fitting, key=lambda pair: pair.workspace is None, default=None)

    def route(self, pair: Pair, base_branch: str | None) -> Route:
        """Return the route that a new sprint of `pair` gets."""
        options = self.of(pair).options
        return Route(
            executor=_party(pair.executor, builtin=False),
            evaluator=_party(pair.evaluator, builtin=pair.workspace is not None),
            workspace=pair.workspace,
            base_branch=base_branch,
            max_attempts=options.max_attempts,
            stack=options.stack,
            needs_label=pair.evaluator.approval.needs_label,
            approved_label=pair.evaluator.approval.approved_label,
            forge=pair.forge_address,
            auto_merge=any(
                place and place.auto_merge
                for place in (options, pair.forge, pair.executor, pair.evaluator)
            ),
        )


def inbox_of(agent: schema.Agent) -> str:
    """Return the name of an agent's inbox, which is its id by default."""
    return agent.inbox or agent.id


def timeout_of(agent: schema.Agent) -> float:
    """Return the seconds that a run of the agent may take. Its `invoke` may set them."""
    return (agent.invoke and agent.invoke.timeout) or agent.timeout


def is_url(workspace: str) -> bool:
    """Return whether a workspace is a git URL, and not a folder."""
    return bool(re.match(r"[a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:", workspace))


def load_settings(path: Path | None) -> Settings:
    """Read and check a configuration file. None gives the settings of relay mode."""
    ignored: set[str] = set()
    try:
        fields = (
            parse_yaml(read_document(path.read_bytes(), str(path)), str(path)) if path else None
        )
        options = validate(schema.ConfigFile, fields or {}, str(path), ignored).coordinator
    except CoordinatorError as error:
        raise UsageError(str(error)) from None
    try:
        agents = tuple(_resolved(a, options, path) for a in _with_standard_agents(options.agents))
        _check_agents(agents)
        pairs = tuple(
            _pair(agent, agents, options, path) for agent in agents if _role(agent) == "executor"
        )
        _check_forges(pairs)
    except BadInput as error:
        raise UsageError(f"{path}: {error}") from None
    return Settings(options, agents, pairs, path, tuple(sorted(ignored)))


def _role(agent: schema.Agent) -> Role | None:
    for role, standard in _STANDARD_IDS.items():
        if agent.role == role or (agent.id == standard and agent.role not in _STANDARD_IDS):
            return role
    return None


def is_planner(agent: schema.Agent) -> bool:
    """Return whether the agent has the planner's role, or its usual id and no other role."""
    return _role(agent) is None and (agent.role == "planner" or agent.id == names.PLANNER)


def _planner(
    agents: tuple[schema.Agent, ...], workspace: str | None, config: Path | None
) -> schema.Agent | None:
    """Return the planner that names the workspace, or else the first that names none."""
    planners = [agent for agent in agents if is_planner(agent)]
    fitting = [agent for agent in planners if _workspace(agent, config) in (workspace, None)]
    return min(fitting, key=lambda agent: agent.workspace is None, default=None)


def _with_standard_agents(listed: list[schema.Agent]) -> tuple[schema.Agent, ...]:
    roles = {_role(agent) for agent in listed}
    implied = [schema.Agent(id=name) for role, name in _STANDARD_IDS.items() if role not in roles]
    return (*listed, *implied)


def _check_agents(agents: tuple[schema.Agent, ...]) -> None:
    inboxes = [names.COORDINATOR, names.USER]
    for index, agent in enumerate(agents):
        if any(agent.id == other.id for other in agents[:index]):
            raise BadInput(f"Two agents have the id '{agent.id}'. Rename one.")
        if _role(agent):
            _check_role_agent(agent)
            if inbox_of(agent) in inboxes:
                raise BadInput(f"{agent.id}: the inbox '{inbox_of(agent)}' is taken. Name another.")
            inboxes.append(inbox_of(agent))
        elif agent.role and (suggestion := names.nearest(agent.role, _STANDARD_IDS)):
            raise BadInput(f"{agent.id}: unknown role '{agent.role}'. Did you mean '{suggestion}'?")


def _resolved(
    agent: schema.Agent, options: schema.Coordinator, config: Path | None
) -> schema.Agent:
    """Return the agent with its provider filled in and its paths made absolute."""
    needs_provider = agent.invoke and agent.invoke.type in ("skill", "prompt")
    return _with_absolute_paths(agent, config).model_copy(
        update={
            "provider": agent.provider or (options.default_provider if needs_provider else None),
            "fallback": [_with_absolute_paths(entry, config) for entry in agent.fallback],
            "last_round": agent.last_round and _with_absolute_paths(agent.last_round, config),
        }
    )


def _with_absolute_paths(entry: WithPaths, config: Path | None) -> WithPaths:
    changed: dict[str, object] = {
        key: [str(_absolute_path(path, config)) for path in paths]
        for key, paths in (("readable", entry.readable), ("writable", entry.writable))
        if paths
    }
    # A program is often a link, and may go by the name that it was called by.
    if entry.program and "/" in entry.program:
        changed["program"] = str(base_folder(config) / Path(entry.program).expanduser())
    return entry.model_copy(update=changed)


def _check_role_agent(agent: schema.Agent) -> None:
    labels = [*agent.approval.model_dump().values(), ESCALATION_LABEL, REVISION_LABEL]
    if len({label.strip().casefold() for label in labels} - {""}) < len(labels):
        raise BadInput(f"{agent.id}: each label in `approval` needs a name of its own.")
    check_launchable(agent)
    for other in alternatives.all_of(agent)[1:]:
        if not runs_on_provider(agent):
            raise BadInput(
                f"{agent.id}: `{other.key}` needs an agent that runs on a `provider`, and not as a "
                "script or elsewhere."
            )
        check_launchable(other.agent.model_copy(update={"id": f"{agent.id}, {other.label}"}))


def require_planner(pair: Pair) -> schema.Agent:
    """Return the pair's planner. Raises `BadInput` unless it has one that can be started.

    This is not checked with the file, since AILANG's planners may be mere mailboxes here.
    """
    planner, where = pair.planner, pair.file or "the configuration"
    if pair.workspace is None:
        raise BadInput(
            "Planning needs a repository. Run `ailang coordinator init` in the one to work on."
        )
    if planner is None or not is_launched(planner):
        what = f"Give {planner.id}" if planner else f"Add the agent `{names.PLANNER}`, with"
        raise BadInput(
            f"No planner is set up in {where}. {what} a `provider`, such as `provider: claude`, or"
            " a script under `invoke`."
        )
    _check_role_agent(planner)
    _check_no_forge_secrets(planner, pair.forge)
    return planner


def check_launchable(agent: schema.Agent) -> None:
    """Raise `BadInput` if an agent's `invoke` or `provider` is unknown or incomplete."""
    invoke = agent.invoke
    if invoke and invoke.type not in (*_REQUIRED_INVOKE_KEYS, "external"):
        known = ", ".join((*_REQUIRED_INVOKE_KEYS, "external"))
        raise BadInput(f"{agent.id}: unknown invoke type '{invoke.type}'. Use one of {known}.")
    if invoke and invoke.type in _REQUIRED_INVOKE_KEYS:
        keys = _REQUIRED_INVOKE_KEYS[invoke.type]
        if not any(getattr(invoke, key).strip() for key in keys):
            needed = " or ".join(f"`{key}`" for key in keys)
            raise BadInput(f"{agent.id}: invoke type '{invoke.type}' needs a {needed}.")
    if agent.provider is None or (invoke and invoke.type in ("script", "external")):
        return
    if agent.provider not in PROVIDERS:
        suggestion = names.nearest(agent.provider, PROVIDERS, cutoff=0.6)
        hint = (
            f"Did you mean '{suggestion}'?" if suggestion else f"Use one of {', '.join(PROVIDERS)}."
        )
        raise BadInput(f"{agent.id}: unknown provider '{agent.provider}'. {hint}")
    if agent.provider == MODEL_PROVIDER and not agent.model:
        raise BadInput(f"{agent.id}: provider 'model' needs `model`, such as openai:NAME.")


def runs_on_provider(agent: schema.Agent) -> bool:
    """Return whether we call the agent's provider ourselves, for its work or as the judge."""
    return bool(agent.provider) and (not agent.invoke or agent.invoke.type in ("skill", "prompt"))


def is_launched(agent: schema.Agent) -> bool:
    """Return whether we start the agent. An evaluator's bare `provider` is only its judge."""
    if agent.invoke:
        return agent.invoke.type != "external"
    return agent.provider is not None and _role(agent) != "evaluator"


def _party(agent: schema.Agent, *, builtin: bool) -> Party:
    party = Party(id=agent.id, inbox=inbox_of(agent), kind="external", timeout=timeout_of(agent))
    if is_launched(agent):
        return party.model_copy(update={"kind": "launched"})
    return party.model_copy(update={"kind": "builtin"}) if builtin and not agent.invoke else party


def base_folder(config: Path | None) -> Path:
    """Return the folder that the relative paths in a configuration file start from."""
    folder = config.parent if config else Path.cwd()
    return folder.parent if folder.name == ".ailang" else folder


def _absolute_path(path: str, config: Path | None) -> Path:
    return (base_folder(config) / Path(path).expanduser()).resolve()


def _workspace(agent: schema.Agent, config: Path | None) -> str | None:
    if not agent.workspace or is_url(agent.workspace):
        return agent.workspace or None
    return str(_absolute_path(agent.workspace, config))


def _holdout_dir(
    evaluator: schema.Agent, workspace: str | None, config: Path | None
) -> Path | None:
    folder = _absolute_path(evaluator.holdout_dir, config) if evaluator.holdout_dir else None
    if folder and workspace and folder.is_relative_to(workspace):
        raise BadInput(f"{evaluator.id}: `holdout_dir` must be outside the repository.")
    return folder


def _pair(
    executor: schema.Agent,
    agents: tuple[schema.Agent, ...],
    options: schema.Coordinator,
    config: Path | None,
) -> Pair:
    evaluators = [agent for agent in agents if _role(agent) == "evaluator"]
    ids = [agent.id for agent in agents]
    for name in executor.trigger_on_complete:
        if name not in ids and (suggestion := names.nearest(name, ids)):
            raise BadInput(
                f"{executor.id}: no agent is called '{name}'. Did you mean '{suggestion}'?"
            )
    own = _workspace(executor, config)
    candidates = (
        [agent for agent in evaluators if agent.id in executor.trigger_on_complete]
        or [agent for agent in evaluators if _workspace(agent, config) == own]
        or evaluators
    )
    if len(candidates) > 1:
        raise BadInput(f"{executor.id}: name its one evaluator in `trigger_on_complete`.")
    evaluator = candidates[0]
    evaluator_workspace = _workspace(evaluator, config)
    if own and evaluator_workspace and own != evaluator_workspace:
        raise BadInput(
            f"{executor.id} works in {own}, but its evaluator {evaluator.id} in "
            f"{evaluator_workspace}. Give them one workspace."
        )
    forge = executor.forge or evaluator.forge or options.forge
    workspace = own or evaluator_workspace or (forge.address.home if forge else None)
    for agent in (executor, evaluator):
        if is_launched(agent) and not workspace:
            raise BadInput(
                f"{agent.id}: it is launched, so it needs a `workspace`, such as `workspace: .`."
            )
    merge_branch = executor.merge_branch or evaluator.merge_branch or options.merge_branch
    holdout_dir = _holdout_dir(evaluator, workspace, config)
    file = identify_config(config) if config else None
    planner = _planner(agents, workspace, config)
    return Pair(executor, evaluator, workspace, merge_branch, holdout_dir, forge, file, planner)


def _check_forges(pairs: tuple[Pair, ...]) -> None:
    first: dict[ForgeAddress, Pair] = {}
    for pair in pairs:
        if pair.forge is None:
            continue
        other = first.setdefault(pair.forge.address, pair)
        if (other.workspace, other.forge) != (pair.workspace, pair.forge):
            raise BadInput(
                f"{other.executor.id} and {pair.executor.id} both publish to {pair.forge.repo}, so "
                "they need one `workspace` and the same `forge`. Or give each a `forge` of its own."
            )
        for agent in (pair.executor, pair.evaluator):
            _check_no_forge_secrets(agent, pair.forge)


def _check_no_forge_secrets(agent: schema.Agent, forge: schema.ForgeConfig | None) -> None:
    ours = {forge.token_variable, forge.webhook_secret_env} if forge else set()
    variables = (each.agent.env for each in alternatives.all_of(agent))
    if passed := ours & set().union(*variables):
        raise BadInput(
            f"{agent.id}: `env` passes on {passed.pop()}, with which an agent could merge "
            "its own work. Give the forge a variable of its own, with `token_env`."
        )
