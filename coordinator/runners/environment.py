"""The environment of agents and checks: what a toolchain needs, and no secret of the daemon's."""

import os
from collections.abc import Iterable

MINIMAL = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE"),
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("PYENV_ROOT", "PYENV_VERSION", "CONDA_PREFIX", "GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE"),
    *("CARGO_HOME", "RUSTUP_HOME", "JAVA_HOME", "NVM_DIR", "DEVELOPER_DIR", "SDKROOT"),
)


def minimal_environment(also: Iterable[str] = ()) -> dict[str, str]:
    passed = {name: os.environ[name] for name in (*MINIMAL, *also) if name in os.environ}
    return {"PATH": os.defpath, "TERM": "dumb", "NO_COLOR": "1", **passed}
