"""Sorts this shell's variables into those for a service's description and those to keep out."""

import os
import re

from coordinator.config.alternatives import all_of
from coordinator.config.paths import StateFolder
from coordinator.config.providers import MODEL_PROVIDER
from coordinator.config.schema import Agent
from coordinator.config.settings import Settings
from coordinator.domain.urls import URL_LOGIN
from coordinator.runners.environment import minimal_environment
from coordinator.runners.masking import Secrets
from coordinator.runners.providers.registry import PROGRAMS

# Without these the service would have another database or admin token than this shell's commands.
SHARED_WITH_COMMANDS = ("AILANG_DATABASE_URL", "COORDINATOR_API_KEY")
# These belong to one login session, or the service manager sets them itself.
_OF_THE_SESSION = ("TERM", "NO_COLOR", "TMPDIR", "USER", "LOGNAME", "SHELL")
_MODEL_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL")
_VARIABLE = re.compile(r"\$\{?(\w+)")
_NAMES_A_FOLDER = re.compile(r"_(HOME|DIR)$")


def sort_variables(settings: Settings, state: StateFolder) -> tuple[dict[str, str], list[str]]:
    """Return the variables that hold no secret, and the names of the others that it needs."""
    agents = [each.agent for agent in settings.agents for each in all_of(agent)]
    of_providers = [name for agent in agents for name in _provider_variables(agent)]
    token_commands = [forge.token_command or "" for forge in settings.forges.values()]
    private = {
        *SHARED_WITH_COMMANDS,
        *(name for name in of_providers if not _NAMES_A_FOLDER.search(name)),
        *(agent.api_key_env or "" for agent in agents),
        *(name for agent in agents for name in agent.env),
        *(forge.token_variable for forge in settings.forges.values()),
        *(forge.webhook_secret_env or "" for forge in settings.forges.values()),
        *_VARIABLE.findall(" ".join([*settings.options.notify, *token_commands])),
    } - {"PATH", "HOME"}
    secrets, plain = Secrets(), {}
    secrets.add(os.environ.get(name, "") for name in private)
    for name, value in minimal_environment(of_providers).items():
        if name in private or name in _OF_THE_SESSION:
            continue
        # A proxy's or a mirror's address may hold a password or a token.
        has_login = URL_LOGIN.search(os.environ.get(name, "")) or (
            name.lower().endswith("_proxy") and "@" in value
        )
        if has_login or (name not in ("PATH", "HOME") and secrets.mask(value) != value):
            private.add(name)
        else:
            plain[name] = value
    plain["AILANG_STATE_DIR"] = str(state.path.parent)
    return plain, sorted(name for name in private if os.environ.get(name))


def _provider_variables(agent: Agent) -> tuple[str, ...]:
    if agent.provider == MODEL_PROVIDER:
        return _MODEL_VARIABLES
    return PROGRAMS[agent.provider].VARIABLES if agent.provider in PROGRAMS else ()
