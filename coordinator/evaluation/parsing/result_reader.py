"""Each runner's account of its tests, read into results."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

from coordinator.domain.documents import printable, shorten
from coordinator.evaluation.parsing.results import PackageImport, Status, TestResult
from coordinator.evaluation.running.failures import places, read_failures
from coordinator.evaluation.running.inventory import Inventory

_GO = re.compile(r"^ *--- (PASS|FAIL|SKIP): (\S+) \(|^(?:ok|FAIL) *\t(\S+)", re.MULTILINE)
_CARGO = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b", re.MULTILINE)
# The code under test can write to these files too, so they may hold any JSON.
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_STATUS: dict[str, Status] = {
    **dict.fromkeys(("PASS", "ok", "passed"), "passed"),
    **dict.fromkeys(("FAIL", "FAILED", "failed"), "failed"),
}


@dataclass(frozen=True)
class ResultReader:
    """Knows the checkout that the tests ran in."""

    # Makes the paths in a text relative to the checkout.
    relative: Callable[[str], str]
    locate: Callable[[str], str | None]
    inventory: Inventory

    def _result(
        self,
        group: str,
        title: str,
        name: str,
        status: Status,
        details: str = "",
        line: int | None = None,
    ) -> TestResult:
        file = self.locate(group)
        if file is None:
            # The runner's lines are those of a file that the repository does not have.
            file, line = self.inventory.compiled_from(group, name), None
        group, message = file or group, ""
        if status == "failed":
            details = self.relative(printable(details))
            message = _gist(details)
            found = places(details, self.locate)
            own = [place for place in found if place[0] == file]
            # The assertion in the test says more than the depths of the code that it called.
            if found:
                file, line = (own or found)[-1 if _is_python(details) else 0]
        return TestResult(
            group=group,
            title=self.relative(title),
            name=self.relative(name),
            status=status,
            message=message,
            file=file,
            line=line,
        )

    def junit(self, text: str) -> Iterator[TestResult]:
        """Any number of documents, one after the other."""
        for document in re.split(r"<\?xml[^>]*\?>", text):
            with suppress(ParseError):
                yield from map(
                    self._junit_case, fromstring(document.strip("\ufeff \r\n")).iter("testcase")
                )

    def _junit_case(self, case: Element) -> TestResult:
        problem = next((child for child in case if child.tag in ("failure", "error")), None)
        skipped = case.find("skipped") is not None
        status: Status = "failed" if problem is not None else "skipped" if skipped else "passed"
        name, owner = case.get("name", ""), case.get("classname", "")
        file = self._file_of(owner or name) or self.relative(case.get("file", ""))
        module = file.rpartition("/")[2].removesuffix(".py")
        inner = owner.partition(f"{module}.")[2] if file.endswith(".py") else owner if file else ""
        details = "" if problem is None else f"{problem.get('message', '')}\n{problem.text or ''}"
        title = f"{inner}.{name}" if inner else name
        return self._result(
            file or owner, title, re.sub(r"(?s)(\[.*\]|\(\))$", "", name), status, details
        )

    def _file_of(self, dotted: str) -> str | None:
        """pytest's `file` is where a test was written; its class name, where it was collected."""
        parts = dotted.split(".")
        candidates = ("/".join(parts[:end]) + ".py" for end in range(len(parts), 0, -1))
        return next(filter(None, map(self.locate, candidates)), None)

    def lines(self, text: str) -> Iterator[TestResult]:
        """What our own hooks write, for unittest and for node's runner."""
        for line in text.split("\n"):
            with suppress(*_MISSHAPEN):
                entry = json.loads(line)
                group, path = self.relative(entry["file"] or ""), entry["path"]
                title = ".".join(path) if group.endswith(".py") else " > ".join(path)
                yield self._result(
                    group, title, path[-1], entry["status"], entry["details"], entry.get("line")
                )

    def jest(self, text: str) -> Iterator[TestResult]:
        """Jest's JSON, which Vitest writes too."""
        with suppress(*_MISSHAPEN):
            for file in json.loads(text)["testResults"]:
                group, tests = self.relative(file["name"]), file["assertionResults"]
                yield from (self._jest_test(group, test) for test in tests)
                if file["status"] == "failed" and not any(t["status"] == "failed" for t in tests):
                    yield self._result(group, group, group, "failed", file.get("message", ""))

    def _jest_test(self, group: str, test: dict[str, Any]) -> TestResult:
        title = " > ".join(filter(None, [*test["ancestorTitles"], test["title"]]))
        status = _STATUS.get(test["status"], "skipped")
        return self._result(
            group, title, test["title"], status, "\n".join(test["failureMessages"] or ())
        )

    def go(self, output: str) -> Iterator[TestResult]:
        pending: list[tuple[str, str]] = []
        start = 0
        for match in _GO.finditer(output):
            if match[2]:
                pending.append((match[1], match[2]))
                continue
            said = _go_output(output[start : match.start()]) if "FAIL" in dict(pending) else {}
            for word, title in pending:
                name = title.partition("/")[0]
                file = self.inventory.go_file(match[3], name)
                folder = file.rpartition("/")[0] if file else ""
                details = re.sub(
                    r"(?m)^\s*(?=\w+\.go:)", f"{folder}/" if folder else "", said.get(title, "")
                )
                yield self._result(
                    file or match[3], title, name, _STATUS.get(word, "skipped"), details
                )
            pending, start = [], match.end()

    def go_events(self, text: str) -> Iterator[TestResult]:
        """What `go test -json` prints. Its packages take turns, so each is put together first."""
        printed: dict[str, list[str]] = {}
        for line in text.split("\n"):
            with suppress(*_MISSHAPEN):
                event = json.loads(line)
                printed.setdefault(event["Package"], []).append(str(event["Output"]))
        for lines in printed.values():
            yield from self.go("".join(lines))

    def imports(self, text: str) -> Iterator[PackageImport]:
        """What our hook for Python writes when a process ends."""
        for line in text.split("\n"):
            with suppress(*_MISSHAPEN):
                entry = json.loads(line)
                yield PackageImport(
                    place=self.relative(entry["place"]),
                    origin=self.relative(entry["origin"]),
                    loaded=tuple(map(self.relative, entry["loaded"])),
                    differing=tuple(map(self.relative, entry["differing"])),
                )

    def cargo(self, output: str) -> Iterator[TestResult]:
        found = _CARGO.findall(output)
        failed = any(word == "FAILED" for _, word in found)
        failures = {f.name: f for f in read_failures(output, self.locate)} if failed else {}
        for title, word in found:
            name = title.rpartition("::")[2]
            failure = failures.get(title)
            details = f"{failure.message}\n{failure.file}:{failure.line}" if failure else ""
            group = self.inventory.rust_file(title) or "cargo"
            title = re.sub(r" \(line \d+\)", "", title)
            yield self._result(group, title, name, _STATUS.get(word, "skipped"), details)


def _go_output(text: str) -> dict[str, str]:
    """What each test of a package printed. `-v` names the test whose output follows."""
    said: dict[str, str] = {}
    parts = re.split(r"(?m)^(?:=== (?:RUN|NAME|CONT) +| *--- \w+: )(\S+).*\n", text)
    for title, printed in zip(parts[1::2], parts[2::2], strict=True):
        said[title] = said.get(title, "") + re.sub(
            r"(?m)^(FAIL|PASS|=== PAUSE.*|exit status \d+)$", "", printed
        )
    return said


def _is_python(details: str) -> bool:
    return "Traceback (most recent call last)" in details or "\nE  " in details


def _gist(details: str) -> str:
    """The assertion, without the stack around it."""
    if raised := re.findall(r"(?m)^E +(.+)", details):
        return shorten(" ".join(raised[:6]), 400)
    if _is_python(details):
        return shorten(re.split(r'(?m)^  File ".*\n(?:    .*\n)*', details)[-1], 400)
    text = re.split(r"(?m)^\s+(?:at |\u276f )|^goroutine \d|^\S+:(?:\d+|None)\Z", details)[0]
    return shorten(re.sub(r"(?m)^\S+\.go:\d+: ", "", text), 400)
