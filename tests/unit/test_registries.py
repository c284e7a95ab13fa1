"""The valid forge and provider names come from their registries."""

import inspect
import subprocess
import sys

import pytest

from coordinator.config.providers import PROGRAM_NAMES
from coordinator.config.settings import load_settings
from coordinator.domain.errors import UsageError
from coordinator.forge.gitea import GiteaType
from coordinator.forge.registry import FORGES
from coordinator.runners.providers.interface import Provider
from coordinator.runners.providers.registry import PROGRAMS

FORGE = "forge: {{type: {}, repo: acme/widgets, approvers: ada}}"


def load(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    return load_settings(tmp_path / "config.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FORGE.format("gitlab"), "forge.type: Input should be 'github' or 'gitea'"),
        (FORGE.format("gitea"), "a Gitea forge needs its `url`"),
        (
            "- {id: sprint-executor, workspace: ., provider: zzz}",
            "Use one of claude, codex, gemini, opencode, model",
        ),
    ],
)
def test_a_refusal_names_the_valid_values(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        load(tmp_path, text)


def test_an_entry_in_the_registry_makes_a_forge_configurable(tmp_path, monkeypatch):
    class Hosted(GiteaType):
        default_url = "https://hosted.test"

    monkeypatch.setitem(FORGES, "hosted", Hosted())
    (pair,) = load(tmp_path, FORGE.format("hosted")).pairs
    assert pair.workspace == "https://hosted.test/acme/widgets"
    assert pair.forge.token_variable == "HOSTED_TOKEN"
    assert load(tmp_path, FORGE.format("github")).pairs[0].forge.address.url is None


@pytest.mark.parametrize("name", PROGRAM_NAMES)
def test_each_program_has_the_members_of_a_provider(name):
    """The modules are loaded by name, so mypy cannot check them against the protocol."""
    members = {key: value for key, value in vars(Provider).items() if not key.startswith("_")}
    assert len(members) > 3
    for key, member in members.items():
        own = getattr(PROGRAMS[name], key)
        if inspect.isfunction(member):
            inspect.signature(own).bind(*list(inspect.signature(member).parameters)[1:])


def test_sending_a_message_loads_no_registry_and_no_library():
    code = (
        "import sys; before = set(sys.modules); import coordinator.cli.main;"
        "from coordinator.cli.messages import group;"
        "group.parse(group.commands['send'], ['user', 'Größe 😀', '--title', 'é']);"
        "print(*set(sys.modules) - before)"
    )
    command = [sys.executable, "-X", "utf8", "-c", code]
    loaded = subprocess.check_output(command, text=True).split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"coordinator"}
    assert not [name for name in loaded if "registry" in name or "providers" in name]
