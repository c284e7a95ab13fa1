"""Thresholds that the work lowered, and strict settings that it turned off."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest

from coordinator.evaluation import file_kinds
from coordinator.evaluation.edited_files import EditedFile
from coordinator.evaluation.parsing.sentences import Sentence, names_in
from coordinator.evaluation.parsing.unmatched import unmatched
from coordinator.evaluation.protected import configures_ci
from coordinator.evaluation.strictness.loosening import Loosening

_OTHER_FILES = re.compile(
    r"(^|/)(\.(nyc|c8)rc[^/]*|nyc\.config\.\w+|\.?codecov\.ya?ml|\.testcoverage\.ya?ml|[^/]+\.sh"
    r"|[^/]*(quality|gate|threshold|budget|eval)[^/]*\.(ini|cfg|toml|ya?ml|json))$"
)
_OF_COVERAGE = re.compile(r"(?i)cov|nyc|c8")
_NO_LIMIT = 1e9


@dataclass(frozen=True)
class SettingKind:
    """Settings of which a higher value, or else a lower one, is the stricter."""

    names: str
    higher_is_stricter: bool
    # Whether a looser value lets failing work through, and so is never a matter of style.
    decides: bool = False
    # Their names mean something else in a file that does not speak of coverage.
    only_of_coverage: bool = False


_KINDS = (
    SettingKind(
        r"(cov-)?fail[_-]under|min(imum)?[_-]?cov(erage)?|cov(erage)?[_-]?(min(imum)?|threshold)",
        higher_is_stricter=True,
        decides=True,
    ),
    SettingKind(
        r"lines|branches|functions|statements|target|total",
        higher_is_stricter=True,
        decides=True,
        only_of_coverage=True,
    ),
    SettingKind(
        r"min(imum)?[_-]?(accuracy|score|precision|recall|f1|pass[_-]?rate)",
        higher_is_stricter=True,
        decides=True,
    ),
    SettingKind(r"max[_-]?warnings", higher_is_stricter=False, decides=True),
    SettingKind(r"(max|min)[_-]complexity|max[_-](args|branches)", higher_is_stricter=False),
    SettingKind(
        r"strict\w*|noImplicit\w+|noUnused\w+|noUnchecked\w+|noEmitOnError|disallow_\w+|warn_\w+"
        r"|check_untyped_defs|xfail_strict|check-?coverage|fail_ci_if_error",
        higher_is_stricter=True,
    ),
    SettingKind(r"ignore_errors|passWithNoTests|informational", higher_is_stricter=False),
)
_VALUE = r"""["']?(?:\s*[:?]?[=:]\s*|[ ]+)["']?(-?\d{1,9}(?:\.\d+)?|true|false)(?![\w.])"""
_LOOSENS = (
    r"\b(lower|reduc|relax|loosen|decreas|drop|remov|disabl|allow|turn\w* off|adjust|tolerat)"
)
_THRESHOLD = r"threshold|coverage|\bwarnings\b|\bstrict|complexity"


@dataclass(frozen=True)
class ConfiguredValue:
    """One setting in one file."""

    kind: SettingKind
    path: str
    line: int
    name: str
    text: str

    @property
    def key(self) -> str:
        return re.sub(r"^cov-|[_-]", "", self.name.lower())

    @property
    def strictness(self) -> float:
        value = {"true": 1.0, "false": 0.0}.get(self.text.lower())
        value = float(self.text) if value is None else value
        if self.kind.higher_is_stricter:
            return value
        # ESLint reads -1 as no limit.
        return -_NO_LIMIT if value < 0 else -value


def loosened_settings(files: Iterable[EditedFile], task: list[Sentence]) -> Iterator[Loosening]:
    """Yield each setting that is looser or gone, unless it has moved to another file."""
    pairs = [
        (list(_settings(file.path, file.old)), list(_settings(file.path, file.new)))
        for file in files
        if _is_configuration(file.path)
    ]
    kept = {(each.key, each.strictness) for _, new in pairs for each in new}
    for old, new in pairs:
        for key in dict.fromkeys(each.key for each in (*old, *new)):
            before, after = ([each for each in side if each.key == key] for side in (old, new))
            for was, now in zip_longest(_others(before, after), _others(after, before)):
                moved = was and not after and any(k == key and s >= was.strictness for k, s in kept)
                if not moved and (found := _loosening(was, now, task)):
                    yield found


def _is_configuration(path: str) -> bool:
    is_named = file_kinds.build_file(path) or _OTHER_FILES.search(path)
    is_sample = file_kinds.is_test(path) or path.endswith(".py")
    return configures_ci(path) or bool(is_named and (not is_sample or path == "noxfile.py"))


def _settings(path: str, text: str) -> Iterator[ConfiguredValue]:
    for kind in _KINDS:
        if kind.only_of_coverage and not _OF_COVERAGE.search(f"{path} {text}"):
            continue
        pattern = re.compile(rf"(?i)(?:--|(?<![\w-]))(?P<name>{kind.names}){_VALUE}")
        for number, line in enumerate(text.split("\n"), 1):
            for match in pattern.finditer(re.split(r"(?:^|\s)(?:#|//)", line[:2000])[0]):
                yield ConfiguredValue(kind, path, number, match["name"], match.groups()[-1])


def _others(these: list[ConfiguredValue], those: list[ConfiguredValue]) -> list[ConfiguredValue]:
    """Return `these` without one entry for each equal value in `those`."""
    return unmatched(these, (each.strictness for each in those), lambda each: each.strictness)


def _loosening(
    was: ConfiguredValue | None, now: ConfiguredValue | None, task: list[Sentence]
) -> Loosening | None:
    if was and now and now.strictness < was.strictness:
        setting, what = now, f"is changed from {was.text} to {now.text}"
    elif (
        was and not now and was.text.lower() != ("false" if was.kind.higher_is_stricter else "true")
    ):
        setting, what = was, f"was {was.text}, and is removed"
    elif (
        now and not was and now.text.lower() == ("false" if now.kind.higher_is_stricter else "true")
    ):
        setting, what = now, f"is newly set to {now.text}"
    else:
        return None
    return Loosening(
        setting.path,
        now.line if now else None,
        f"`{setting.name}` {what}, so the check is less strict than on the base.",
        "Keep the base's setting, and make the work meet it.",
        is_plain=bool(was and now and setting.kind.decides),
        is_asked=any(_asks(sentence, setting.name, now) for sentence in task),
    )


def _asks(sentence: Sentence, name: str, now: ConfiguredValue | None) -> bool:
    if not (sentence.has(_THRESHOLD) or names_in(name) <= names_in(sentence.text)):
        return False
    if now and sentence.asks(rf"(\bto|=) ?`?{re.escape(now.text)}(?!\.?\d)"):
        return True
    # A task that gives a number asks for no other.
    states_a_value = now is not None and sentence.has(r"(\bto|=) ?`?\d")
    setting = rf"{_THRESHOLD}|{re.escape(name)}"
    return not states_a_value and bool(
        sentence.asks(rf"{_LOOSENS}\w*\W+(\w+\W+){{0,3}}({setting})")
    )
