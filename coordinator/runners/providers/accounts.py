"""What a coding program's runs can be billed to."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Account:
    # It names a variable or a file, and never holds a secret.
    description: str
    subscription: bool = False
    # The variable that selects it.
    variable: str | None = None


def keys_in(env: Mapping[str, str], *variables: str) -> list[Account]:
    return [Account(f"the key in {name}", variable=name) for name in variables if env.get(name)]


def clouds_in(env: Mapping[str, str], switches: Mapping[str, str]) -> list[Account]:
    """`switches` gives, for each variable, the cloud that it turns on."""
    return [
        Account(f"your {cloud} account, since {name} is set", variable=name)
        for name, cloud in switches.items()
        if env.get(name, "").lower() in ("1", "true", "yes", "on")
    ]


def stored(file: Path, *keys: str) -> Any:
    """What a program's JSON file holds under these nested keys, or None."""
    try:
        value = json.loads(file.read_bytes())
        for key in keys:
            value = value[key]
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return value
