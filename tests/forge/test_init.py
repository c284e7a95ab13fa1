"""The forge and the merge method that `init` writes."""

import pytest
import yaml

from coordinator.setup.remotes import forge_of


@pytest.fixture
def init(world, project, monkeypatch):
    """Runs `init` with a remote, and returns its output and the forge that it wrote, if any."""
    monkeypatch.chdir(project.path)

    def run(remote, *flags):
        project.git("config", "remote.origin.url", remote)
        output = world.cli("coordinator", "init", "--approver", "maintainer", *flags)
        file = project.path / ".ailang/config.yaml"
        return output, file.exists() and yaml.safe_load(file.read_text())["coordinator"]["forge"]

    return run


@pytest.mark.parametrize(
    ("remote", "kind", "url"),
    [
        ("git@github.com-work:a/b", "github", None),
        ("git@github.com-jane.doe:a/b.git", "github", None),
        ("git@work.github.com:a/b", "github", None),
        ("ssh://git@ssh.github.com:443/a/b.git", "github", None),
        ("https://GitHub.com/a/b/", "github", None),
        ("acme@acme.ghe.com:a/b.git", "github", "https://acme.ghe.com"),
        ("git@ghe.example.com:a/b.git", "github", "https://ghe.example.com"),
        ("git@github.example.com-work:a/b.git", "github", "https://github.example.com"),
        ("git@codeberg.org:a/b.git", "gitea", "https://codeberg.org"),
        ("https://example.com/git/a/b", "gitea", "https://example.com/git"),
    ],
)
def test_a_remote_that_names_its_forge(remote, kind, url):
    found = forge_of(remote)
    assert (found.address.type, found.address.url, found.address.repo) == (kind, url, "a/b")
    assert found.question == ""


@pytest.mark.parametrize("remote", ["", "/srv/a/b.git", "../a/b", "git@gitlab.com:a/b.git"])
def test_a_remote_on_no_known_forge(remote):
    assert forge_of(remote) is None


@pytest.mark.parametrize(
    ("remote", "flags", "url"),
    [
        ("git@code.example.com:a/b.git", ["--forge", "github"], "https://code.example.com"),
        ("git@github-work:a/b.git", ["--forge-url", "https://github.com"], None),
    ],
)
def test_what_the_remote_leaves_open_is_asked_for(init, remote, flags, url):
    output, written = init(remote)
    assert output.code == 2 and flags[0] in output.err and not written
    _, written = init(remote, *flags)
    assert (written["type"], written.get("url")) == ("github", url)


@pytest.mark.parametrize("flags", [["--forge", "gitlab"], ["--forge-url", "https://me:pw@host"]])
def test_a_wrong_flag_is_named(init, flags):
    output, written = init("git@github.com:a/b", *flags)
    assert output.code == 2 and f"{flags[0]} takes" in output.err and not written


def test_the_merge_method_is_one_that_the_forge_allows(init, project, forge, monkeypatch):
    forge.seed(project)
    forge.allow_only("rebase")
    monkeypatch.setenv(f"{forge.type.upper()}_TOKEN", forge.token)
    _, written = init(f"{forge.url}/{forge.repo}.git", "--forge", forge.type)
    assert (written["merge_method"], written["fix_red_ci"]) == ("rebase", True)


def test_linear_history_gets_squashes(init, project, github, monkeypatch):
    github.seed(project)
    github.protect("main", ruleset=True, rules=["required_linear_history"])
    monkeypatch.setenv("GITHUB_TOKEN", github.token)
    _, written = init(f"{github.url}/{github.repo}.git", "--forge", "github")
    assert written["merge_method"] == "squash"


def test_without_a_token_the_history_shows_the_method(init, project):
    project.git("commit", "-q", "--allow-empty", "-m", "Add a thing (#12)")
    assert init("git@github.com:a/b")[1]["merge_method"] == "squash"
