"""The package and build caches, which stay writable inside the sandbox."""

import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

CACHE_VARIABLES = (
    *("GOCACHE", "GOMODCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache"),
    *("YARN_CACHE_FOLDER", "COREPACK_HOME", "CCACHE_DIR", "SCCACHE_DIR"),
)


def package_caches(env: Mapping[str, str]) -> Iterator[Path]:
    """Yield the cache folders, creating those of installed tools.

    The `bin` folders and settings beside them are left out, because the user's shell runs those.
    """
    if not env.get("HOME"):
        return
    home = Path(env["HOME"])
    cargo = Path(env.get("CARGO_HOME") or home / ".cargo")
    go = Path(env.get("GOPATH", "").partition(":")[0] or home / "go")
    data = Path(env.get("XDG_DATA_HOME") or home / ".local/share")
    state = Path(env.get("XDG_STATE_HOME") or home / ".local/state")
    macos = [home / "Library/Caches"] if sys.platform == "darwin" else []
    pnpm = Path(env.get("PNPM_HOME") or (home / "Library" if macos else data) / "pnpm")
    by_program = {
        "sh": [
            Path(env.get("XDG_CACHE_HOME") or home / ".cache"),
            *macos,
            *(Path(env[name]) for name in CACHE_VARIABLES if env.get(name, "").startswith("/")),
        ],
        "pipenv": [data / "virtualenvs"],
        "pdm": [data / "pdm", state / "pdm"],
        # A project may ask for a version of Python or pnpm that is not installed yet.
        "uv": [Path(env.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python")],
        "hatch": [data / "hatch/env"],
        "mise": [Path(env.get("MISE_STATE_DIR") or state / "mise") / "tracked-configs"],
        "npm": [home / ".npm"],
        "pnpm": [pnpm / "store", pnpm / ".tools"],
        "yarn": [home / ".yarn/berry"],
        "bun": [home / ".bun/install/cache"],
        "go": [go / "pkg"],
        "cargo": [cargo / "registry", cargo / "git"],
        "mvn": [home / ".m2/repository"],
        "java": [home / ".gradle" / part for part in ("caches", "wrapper", "daemon", "native")],
        "dotnet": [home / ".nuget/packages"],
    }
    for program, folders in by_program.items():
        # The sandbox cannot create the folder. Java alone does not mean that Gradle is in use.
        wanted = (home / ".gradle").is_dir() if program == "java" else True
        for folder in folders:
            if wanted and not folder.exists() and shutil.which(program, path=env.get("PATH")):
                with suppress(OSError):
                    folder.mkdir(parents=True)
            yield folder
