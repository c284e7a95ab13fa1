"""Files that configure tests and linters, and how to put the base's settings back into them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher

# From the base's text and the work's, the base's settings with the work's dependencies. It returns
# the work's text if the settings are the same, and raises ValueError if a text cannot be read.
KeepDependencies = Callable[[str, str], str]


@dataclass(frozen=True)
class BuildFile:
    """A kind of file that a build tool, a test runner or a linter reads."""

    # A regular expression for the last parts of a path. With `^` it holds only at the root.
    pattern: str
    # What the file configures. A file that only lists dependencies configures neither.
    tests: bool = False
    lint: bool = False
    # Without this, the whole file is replaced by the base's.
    keep_dependencies: KeepDependencies | None = None
    # It makes its folder a module of the build, so a new folder may bring a new one.
    defines_module: bool = False
    # A regular expression for the programs that run this file as their script.
    run_by: str | None = None

    def matches(self, path: str) -> bool:
        return bool(re.search(rf"(^|/)({self.pattern})$", path))


def with_base_sections(base: str, work: str, header: str) -> str:
    """Return an INI or TOML text with the base's sections whose name matches `header`."""

    def split(text: str) -> tuple[list[str], list[str]]:
        sections = re.split(r"(?m)^(?=\[+[\w\"'. :-]+\]+\s*(?:#.*)?$)", text)
        chosen = [section for section in sections if re.match(rf"\[+\s*({header})\b", section)]
        return [s.strip() for s in chosen], [s for s in sections if s not in chosen]

    (old, _), (new, rest) = split(base), split(work)
    return work if old == new else "\n".join(["".join(rest), *old, ""])


def keeping_lines(declaration: str, structure: str = r"[][(){},]*") -> KeepDependencies:
    """Return a `KeepDependencies` for a build script, which no parser here can take apart.

    A run of changed lines is kept if each line is a `declaration` of a dependency, or the
    `structure` around some. Both are regular expressions for a whole line. The rest is undone.
    """

    def is_kept(removed: list[str], added: list[str]) -> bool:
        lines = [line.strip() for line in (*removed, *added)]
        others = [line for line in lines if line and not re.fullmatch(declaration, line)]
        declares = len(others) < sum(map(bool, lines))
        around = all(re.fullmatch(structure, line) for line in others)
        return not others or (declares and around and _depth(removed) == _depth(added))

    def keep(base: str, work: str) -> str:
        old, new = base.splitlines(), work.splitlines()
        lines: list[str] = []
        for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
            lines += new[c:d] if tag == "equal" or is_kept(old[a:b], new[c:d]) else old[a:b]
        return work if lines == new else "".join(f"{line}\n" for line in lines)

    return keep


def _depth(lines: list[str]) -> int:
    """Return how many more brackets the lines open than they close."""
    text = "".join(lines)
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
