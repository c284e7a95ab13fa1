"""The programs that trial projects need, found before any test clears the environment."""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from contextlib import suppress
from pathlib import Path

import pytest

# `.ci/tools` installs here what the machine lacks.
TOOLS = Path(__file__).parents[2] / ".tools"
_FOLDERS = ("bin", "node_modules/.bin", "python-tools/commands")
_SEARCH = os.pathsep.join([*(str(TOOLS / folder) for folder in _FOLDERS), os.environ["PATH"]])
REQUIRED = bool(os.environ.get("REQUIRE_TOOLS"))
_FOUND = {
    name: shutil.which(name, path=_SEARCH)
    for name in (
        *("git", "make", "go", "node", "npm", "jest", "vitest", "cargo", "uv", "tox", "yarn"),
        *("mocha", "bwrap", "git-lfs", "git-crypt", "gpg", "ssh-keygen", "mvn", "javac", "wrk"),
    )
}
# Debian's Java libraries. With them `mvn --offline test` runs JUnit 4 and 5 and downloads nothing.
MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
_MAVEN_ARTIFACTS = (
    "junit/junit",
    "org/junit/jupiter/junit-jupiter",
    *(f"org/apache/maven/plugins/maven-{n}-plugin" for n in ("compiler", "resources", "surefire")),
)
if _FOUND["cargo"] and shutil.which("rustup"):
    # rustup's own `cargo` would look for its toolchains in the test's empty home.
    _FOUND["cargo"] = subprocess.run(
        ["rustup", "which", "cargo"], capture_output=True, text=True
    ).stdout.strip()


def _plain_python():
    """Return the `bin` folder of a Python that has only pytest.

    With our own Python, every test run of a sample project would load our plugins, for seconds.
    """
    home = Path(sys.prefix) / "plain-python"
    if not home.exists():
        draft = Path(tempfile.mkdtemp(dir=sys.prefix))
        venv.create(draft, symlinks=True)
        packages = next(draft.glob("lib/python*/site-packages"))
        for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py.py"):
            (packages / name).symlink_to(Path(pytest.__file__).parents[1] / name)
        script = draft / "bin/pytest"
        script.write_text(
            f"#!{home}/bin/python\nimport pytest\nraise SystemExit(pytest.console_main())\n"
        )
        for path in (draft, script):
            path.chmod(0o755)
        # Another test process may have been quicker.
        with suppress(OSError):
            draft.rename(home)
    return home / "bin"


PATH = os.pathsep.join(
    dict.fromkeys(
        [
            str(_plain_python()),
            str(Path(sys.executable).parent),
            *(
                str(Path(found).parent)
                for name, found in _FOUND.items()
                if found and name not in ("git", "make")
            ),
            *(str(Path(_FOUND[name]).parent) for name in ("git", "make")),
            *os.defpath.split(os.pathsep),
        ]
    )
)
# Go would otherwise compile its standard library again in each test's new home.
ENVIRONMENT = {"PATH": PATH, "GOCACHE": str(TOOLS / "go-cache"), "LANG": "C.UTF-8"}


def unavailable(reason):
    """Skip the test because this machine lacks something. Under REQUIRE_TOOLS, fail it."""
    (pytest.fail if REQUIRED else pytest.skip)(reason)


def _missing(program):
    """Return the name of what `program` needs and this machine lacks, or None."""
    if not _FOUND[program]:
        return program
    if program == "mvn":
        if not all((MAVEN_REPOSITORY / artifact).is_dir() for artifact in _MAVEN_ARTIFACTS):
            return f"the offline Maven repository {MAVEN_REPOSITORY}"
        return _missing("javac")
    return None


def need(*programs):
    """Skip the test unless all `programs` are installed. Under REQUIRE_TOOLS, fail it."""
    for missing in filter(None, map(_missing, programs)):
        unavailable(f"{missing} is not installed; .ci/tools installs it")
