"""All output. Text from agents passes through here, so none of it can steer the terminal."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import TextIO

from coordinator.domain.documents import printable


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    print(printable(text).encode(encoding, "replace").decode(encoding), file=stream, flush=True)


def say(text: str = "") -> None:
    _write(sys.stdout, text)


def aside(text: str) -> None:
    _write(sys.stderr, text)


def warn(text: str, kind: str = "warning") -> None:
    aside(f"{kind}: {text}")


def say_json(value: object, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent), flush=True)


def show(args: Namespace, value: object, text: str) -> None:
    """A command's result: `value` under `--json`, else `text`."""
    if args.json:
        say_json(value)
    else:
        say(text)


def table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[" ".join(str("-" if cell is None else cell).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return "\n".join(lines)
