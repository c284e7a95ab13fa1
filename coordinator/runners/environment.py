"""The environment of agents and checks: what a toolchain needs, and no secret of the daemon's."""

import os
import re
from collections.abc import Iterable

from coordinator.domain.urls import URL_LOGIN
from coordinator.runners.caches import CACHE_VARIABLES

MINIMAL = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE"),
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT"),
    *("CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("CONDA_PREFIX", "GOROOT", "GOPATH", "GOTOOLCHAIN", "CARGO_HOME", "JAVA_HOME"),
    *("DEVELOPER_DIR", "SDKROOT", *CACHE_VARIABLES),
)
# Where toolchain managers keep their toolchains, and which version the user has chosen.
_TOOLCHAIN_MANAGERS = re.compile(
    r"(PY|RB|NOD|GO|J)ENV_(ROOT|VERSION)|(NVM|FNM|SDKMAN)_DIR|(VOLTA|COREPACK|PNPM|RUSTUP)_HOME"
    r"|(ASDF|MISE)_((DATA_|CONFIG_|CACHE_|STATE_)?DIR|[A-Z]+_VERSION)|RUSTUP_TOOLCHAIN|BUN_INSTALL"
    r"|UV_PYTHON_(INSTALL_DIR|PREFERENCE)"
)
# The variables that name package mirrors.
_MIRRORS = re.compile(
    r"PIP_((EXTRA_)?INDEX_URL|FIND_LINKS|NO_INDEX|TRUSTED_HOST|CONFIG_FILE|CONSTRAINT)"
    r"|UV_((EXTRA_)?INDEX_URL|(DEFAULT_)?INDEX|INDEX_STRATEGY|FIND_LINKS|INSECURE_HOST|OFFLINE"
    r"|NO_INDEX|CONFIG_FILE|PYTHON_INSTALL_MIRROR)|PDM_PYPI_URL|PIPENV_PYPI_MIRROR"
    r"|(?i:p?npm_config_(registry|userconfig|cafile))|YARN_(REGISTRY|NPM_REGISTRY_SERVER)"
    r"|(COREPACK_NPM|BUN_CONFIG)_REGISTRY|GO(PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB|INSECURE)"
    r"|CARGO_REGISTRIES_\w+_INDEX|RUSTUP_DIST_SERVER"
)


def minimal_environment(also: Iterable[str] = ()) -> dict[str, str]:
    """Return the variables that every command gets, and those that `also` names."""
    mirrors = {name: URL_LOGIN.sub("", value) for name, value in _matching(_MIRRORS).items()}
    passed = {name: os.environ[name] for name in (*MINIMAL, *also) if name in os.environ}
    env = {"PATH": os.defpath, "TERM": "dumb", "NO_COLOR": "1", **mirrors}
    env |= _matching(_TOOLCHAIN_MANAGERS) | passed
    return env | {"PATH": _resolve_fnm_links(env["PATH"])}


def mirror_logins() -> dict[str, str]:
    """Return the mirror variables whose URL has a password. Only checks get the password."""
    return {name: value for name, value in _matching(_MIRRORS).items() if URL_LOGIN.search(value)}


def without_mirror_logins(text: str) -> str:
    for login in URL_LOGIN.findall(" ".join(mirror_logins().values())):
        text = text.replace(f"://{login}@", "://[masked]@")
    return text


def _matching(names: re.Pattern[str]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if names.fullmatch(name)}


def _resolve_fnm_links(search_path: str) -> str:
    """Resolve fnm's per-terminal links, which the sandbox hides and a logout removes."""
    return os.pathsep.join(
        os.path.realpath(folder) if "fnm_multishells" in folder else folder
        for folder in search_path.split(os.pathsep)
    )
