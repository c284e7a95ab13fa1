"""The data folders: beside the package in a checkout, inside it in a wheel."""

from pathlib import Path
from typing import Literal


def folder(name: Literal["agents", "migrations"]) -> Path:
    package = Path(__file__).resolve().parent
    inside = package / name
    return inside if inside.is_dir() else package.parent / name
