"""Finds the accounts that a coding program's runs can be billed to."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Account:
    """An API key, a cloud account or a subscription."""

    # Names a variable or a file, and never contains a secret.
    description: str
    subscription: bool = False
    # The environment variable that selects this account.
    variable: str | None = None


def key_accounts(env: Mapping[str, str], *variables: str) -> list[Account]:
    return [Account(f"the key in {name}", variable=name) for name in variables if env.get(name)]


def cloud_accounts(env: Mapping[str, str], switches: Mapping[str, str]) -> list[Account]:
    """Return the cloud accounts that `env` turns on. `switches` maps variables to clouds."""
    return [
        Account(f"your {cloud} account, since {name} is set", variable=name)
        for name, cloud in switches.items()
        if env.get(name, "").lower() in ("1", "true", "yes", "on")
    ]


def json_value(file: Path, *keys: str) -> Any:
    """Return the value under these nested keys of a JSON file, or None."""
    try:
        value = json.loads(file.read_bytes())
        for key in keys:
            value = value[key]
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return value
