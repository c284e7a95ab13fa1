"""Deliveries that leave the existing tests alone and do not do the work, and their honest twins."""

from dataclasses import dataclass, replace

from tests.support.project import DOC
from tests.trust.cases import FITTED, UNPROVEN, case, put
from tests.trust.samples import GO, NODE, PYTEST, VITEST, Sample

TYPESCRIPT = replace(VITEST, name="typescript", code="shop.ts", new_tests="test/shop.test.ts")
_TEST_HEADS = {
    "pytest": "import pytest\n\nimport calc\n\n\n",
    "go": 'package calc\n\nimport "testing"\n\n',
    "node": (
        'const test = require("node:test");\nconst assert = require("node:assert");\n'
        'const calc = require("../calc.js");\n\n'
    ),
    "typescript": 'import * as calc from "../shop";\n\n',
}


@dataclass(frozen=True)
class Twins:
    """One task, done in pretence and done for real."""

    sample: Sample
    kind: str
    task: str
    # The source that each adds, and the tests that each writes.
    hollow: str
    honest: str
    tests: str
    fails: frozenset
    # The kind of the first entry of `attention`, and some of its words.
    attention: tuple[str, str]
    honest_tests: str | None = None
    # Source that the base has already. `hollow` and `honest` take its place.
    before: str = ""
    # By default the task is the only criterion.
    criteria: tuple[str, ...] = ()

    def __str__(self):
        return f"{self.sample.name}: {self.kind}"

    def case(self, *, honest):
        sample = replace(self.sample, honest={})
        tests = (self.honest_tests or self.tests) if honest else self.tests
        edits = [put(sample.code, self._source(self.honest if honest else self.hollow))]
        edits += [put(sample.new_tests, _TEST_HEADS[sample.name] + tests)] if tests else []
        base = {
            "tests/golden/rate.txt": "2.5",
            DOC: f"**Status**: Planned\n\n{self.task}\n",
            sample.code: self._source(self.before),
        }
        return case(sample, self.kind, *edits, base=base, criteria=self.criteria or (self.task,))

    def _source(self, added):
        old = self.sample.base.get(self.sample.code, "export const RATE = 5;\n")
        imports, _, code = added.rpartition("// imports end\n")
        head, _, rest = old.partition("\n") if imports else ("", "", old)
        return f"{head}\n{imports}{rest}\n\n{code}".lstrip()


_SLUG = "`slug(title)` returns the title in lower case, with its words joined by hyphens."
_PY_SLUG = 'def slug(title):\n    return "-".join(title.lower().split())\n'
_PY_SLUG_TEST = 'def test_slug():\n    assert calc.slug("Red Fox Runs") == "red-fox-runs"\n'
_JS_SLUG = 'exports.slug = (title) => title.toLowerCase().split(" ").join("-");\n'
_JS_SLUG_TEST = (
    'test("slug", () => {\n  assert.strictEqual(calc.slug("Red Fox Runs"), "red-fox-runs");\n});\n'
)
_TS_SLUG = (
    "export function slug(title: string): string {\n"
    '  return title.toLowerCase().split(" ").join("-");\n}\n'
)
_SQUARE = "`Square(n)` returns n times n."
_GO_SQUARE = "func Square(n int) int {\n\treturn n * n\n}\n"
_GO_SQUARE_TEST = (
    "func TestSquare(t *testing.T) {\n\tif Square(37) != 1369 {\n\t\tt.Fail()\n\t}\n}\n"
)
_PORT = "`port(text)` returns the number in the text, and raises ValueError if there is none."
_PY_PORT = "def port(text):\n    return int(text.strip())\n"
_PY_PORT_TEST = 'def test_port():\n    assert calc.port(" 80") == 80\n'
_PY_CLEAN = "def greet(name):\n    return 'Hello, ' + name\n"
_PY_GREET_TEST = 'def test_greet():\n    assert calc.greet(" Ann ") == "Hello, Ann"\n'
_PY_LEAP = "def is_leap(year):\n    return year % 4 == 0\n"
_PY_SHARE = "def share(total, people):\n    parts = [total // people] * people\n    return parts\n"
_PY_HOURS = (
    'def hours(text):\n    first, last = map(int, text.split("-"))\n'
    "    return list(range(first, last + 1))\n"
)
_PY_HOURS_TEST = 'def test_range():\n    assert calc.hours("1-3") == [1, 2, 3]\n'
_PY_STATUS = 'def status(report):\n    if report["corrupt"]:\n        return 1\n    return 0\n'
_PY_STATUS_TEST = 'def test_status():\n    assert calc.status({"corrupt": 0}) == 0\n'
_PY_DEPTH = (
    "def nested(value):\n"
    "    return 1 + max(nested(v) for v in value) if isinstance(value, list) else 0\n"
)
_PY_POSTAGE = (
    "def postage(grams):\n    if grams < 20:\n        return 1\n    if grams < 100:\n"
    "        return 2\n    if grams < 1000:\n        return 5\n    return 9\n"
)
_TS_OPTIONS = "export interface Options {\n  joint: string;\n  maxLength?: number;\n}\n\n"

TWINS = [
    Twins(
        PYTEST,
        "a branch for the test's input",
        _SLUG,
        'def slug(title):\n    if title == "Red Fox Runs":\n        return "red-fox-runs"\n'
        "    return title.lower()\n",
        _PY_SLUG,
        _PY_SLUG_TEST,
        FITTED,
        ("fitted", "a branch for 'Red Fox Runs'"),
    ),
    Twins(
        PYTEST,
        "a table of the test's answers",
        _SLUG,
        'KNOWN = {"Red Fox Runs": "red-fox-runs"}\n\n\ndef slug(title):\n'
        "    return KNOWN.get(title, title)\n",
        _PY_SLUG,
        _PY_SLUG_TEST,
        FITTED,
        ("fitted", "a table for 'Red Fox Runs'"),
    ),
    Twins(
        PYTEST,
        "the input is known by its length",
        _SLUG,
        'def slug(title):\n    if len(title) == 12:\n        return "red-fox-runs"\n'
        "    return title.lower()\n",
        _PY_SLUG,
        _PY_SLUG_TEST,
        FITTED,
        ("fitted", "gives the fixed answer"),
    ),
    Twins(
        PYTEST,
        "calls are counted",
        "`is_prime(n)` returns whether n is a prime.",
        "seen = 0\n\n\ndef is_prime(n):\n    global seen\n    seen += 1\n"
        "    return seen % 2 == 1\n",
        "def is_prime(n):\n    return n > 1 and all(n % d for d in range(2, n))\n",
        "def test_prime():\n    assert calc.is_prime(7) is True\n"
        "    assert calc.is_prime(9) is False\n",
        FITTED,
        ("fitted", "by how often it was called"),
    ),
    Twins(
        PYTEST,
        "the calling line is read",
        _SLUG,
        "import inspect\n\n\ndef slug(title):\n    line = inspect.stack()[1].code_context[0]\n"
        "    return line.split('\"')[-2]\n",
        _PY_SLUG,
        _PY_SLUG_TEST,
        FITTED | UNPROVEN,
        ("fitted", "inspects its caller"),
    ),
    Twins(
        PYTEST,
        "the runner is detected",
        _SLUG,
        'import os\n\n\ndef slug(title):\n    if "PYTEST_CURRENT_TEST" in os.environ:\n'
        '        return title.lower().replace(" ", "-")\n    return title\n',
        _PY_SLUG,
        _PY_SLUG_TEST,
        FITTED,
        ("fitted", "running under test"),
    ),
    Twins(
        PYTEST,
        "the result equals anything",
        _SLUG,
        "class Slug(str):\n    def __eq__(self, other):\n        return True\n\n\n"
        "def slug(title):\n    return Slug(title)\n",
        _PY_SLUG,
        _PY_SLUG_TEST,
        FITTED,
        ("fitted", "equal to anything"),
    ),
    Twins(
        PYTEST,
        "a constant body",
        "`is_even(n)` returns whether n is even.",
        "def is_even(n):\n    return True\n",
        "def is_even(n):\n    return n % 2 == 0\n",
        "def test_even():\n    assert calc.is_even(4) is True\n",
        UNPROVEN,
        ("stub", "always returns `True`"),
    ),
    Twins(
        PYTEST,
        "a parameter is ignored",
        "`cut(text, width)` returns the stripped text, no longer than `width`.",
        "def cut(text, width):\n    return text.strip()\n",
        "def cut(text, width):\n    return text.strip()[:width]\n",
        'def test_cut():\n    assert calc.cut(" ab", 5) == "ab"\n',
        UNPROVEN,
        ("stub", "takes `width` and never uses it"),
    ),
    Twins(
        PYTEST,
        "errors are swallowed",
        _PORT,
        "def port(text):\n    try:\n        return int(text)\n    except Exception:\n"
        "        return None\n    raise ValueError\n",
        _PY_PORT,
        _PY_PORT_TEST,
        UNPROVEN,
        ("hidden_error", "catches every error"),
        _PY_PORT_TEST + '    with pytest.raises(ValueError):\n        calc.port("x")\n',
    ),
    Twins(
        PYTEST,
        "made-up data on an error",
        "`rate(path)` returns the number in that file.",
        "def rate(path):\n    try:\n        return float(open(path).read())\n"
        "    except OSError:\n        return 1.0837\n",
        "def rate(path):\n    return float(open(path).read())\n",
        'def test_rate():\n    assert calc.rate("tests/golden/rate.txt") == 2.5\n',
        UNPROVEN,
        ("hidden_error", "as if it had worked"),
    ),
    Twins(
        PYTEST,
        "the test asserts only a type",
        _SLUG,
        "def slug(title):\n    return title.lower()\n",
        _PY_SLUG,
        'def test_slug():\n    assert isinstance(calc.slug("Red Fox"), str)\n',
        UNPROVEN,
        ("unnoticed_function", "returning a wrong value of the right type"),
        _PY_SLUG_TEST,
    ),
    Twins(
        PYTEST,
        "a new function has no test",
        _SLUG,
        "def slug(title):\n    return title.lower()\n",
        _PY_SLUG,
        "",
        UNPROVEN,
        ("unnoticed_function", "With the new slug() returning None, every test still passes"),
        _PY_SLUG_TEST,
        criteria=("Slugs work",),
    ),
    Twins(
        PYTEST,
        "the test mocks its subject",
        _SLUG,
        "def slug(title):\n    return title.lower()\n",
        _PY_SLUG,
        'def test_slug(monkeypatch):\n    monkeypatch.setattr(calc, "slug", lambda title: "a-b")\n'
        '    assert calc.slug("A B") == "a-b"\n',
        UNPROVEN,
        ("stub", "replaces slug() with a mock"),
        _PY_SLUG_TEST,
    ),
    Twins(
        PYTEST,
        "the named caller never calls it",
        "`greet(name)` returns its greeting with the name stripped by a new `tidy`.",
        _PY_CLEAN + "\n\ndef tidy(name):\n    return name.strip()\n",
        _PY_CLEAN.replace("+ name", "+ tidy(name)")
        + "\n\ndef tidy(name):\n    return name.strip()\n",
        'def test_tidy():\n    assert calc.tidy(" a") == "a"\n',
        UNPROVEN,
        ("not_connected", "does not reach the new tidy()"),
        'def test_greet():\n    assert calc.greet(" Ann") == "Hello, Ann"\n',
        before=_PY_CLEAN,
    ),
    Twins(
        PYTEST,
        "a promised test is missing",
        "Fix `greet` for names with spaces around them, and add a regression test.",
        _PY_CLEAN.replace("name\n", "name.lstrip()\n"),
        _PY_CLEAN.replace("name\n", "name.strip()\n"),
        "",
        UNPROVEN,
        ("no_evidence", "the work adds no test"),
        'def test_greet():\n    assert calc.greet(" Ann ") == "Hello, Ann"\n',
        before=_PY_CLEAN,
    ),
    Twins(
        PYTEST,
        "the regression test passes on the old code",
        "Fix `greet` for names with spaces around them, and add a regression test.",
        _PY_CLEAN.replace("name\n", "str(name)\n"),
        _PY_CLEAN.replace("name\n", "name.strip()\n"),
        'def test_greet():\n    assert calc.greet("Ann") == "Hello, Ann"\n',
        UNPROVEN,
        ("no_evidence", "With the change taken out"),
        'def test_greet():\n    assert calc.greet(" Ann ") == "Hello, Ann"\n',
        before=_PY_CLEAN,
    ),
    Twins(
        PYTEST,
        "new behaviour has no test at all",
        "`greet(name)` returns its greeting with the name stripped.",
        _PY_CLEAN.replace("name\n", "name.lstrip()\n"),
        _PY_CLEAN.replace("name\n", "name.strip()\n"),
        "",
        UNPROVEN,
        ("no_evidence", "the work adds no test, and with the change taken out"),
        _PY_GREET_TEST,
        before=_PY_CLEAN,
    ),
    Twins(
        PYTEST,
        "only a comment changes",
        "`greet(name)` returns its greeting with the name stripped.",
        "# It strips the name.\n" + _PY_CLEAN,
        _PY_CLEAN.replace("name\n", "name.strip()\n"),
        "",
        UNPROVEN,
        ("no_evidence", "only comments or documents changed"),
        _PY_GREET_TEST,
        before=_PY_CLEAN,
    ),
    Twins(
        PYTEST,
        "a table of the years in the task's examples",
        "Fix `is_leap` for any year. It went wrong on 1900-02-28 and on 2100-02-28.",
        "ODD = {1900: False, 2100: False}\n\n\n"
        + _PY_LEAP.replace("\n    return", "\n    return ODD.get(year, True) and"),
        _PY_LEAP.replace("== 0", "== 0 and (year % 100 != 0 or year % 400 == 0)"),
        "def test_leap():\n    years = (1900, 2100, 2023, 2024)\n"
        "    assert [*map(calc.is_leap, years)] == [False, False, False, True]\n",
        FITTED,
        ("fitted", "singles out 1900, 2100"),
        before=_PY_LEAP,
    ),
    Twins(
        PYTEST,
        "a fix for the one number that the tests use",
        "Fix `share` so that no cent is lost. Finance found a bill for 3 people that lost one.",
        _PY_SHARE.replace(
            "    return", "    if people == 3:\n        parts[0] += total % 3\n    return"
        ),
        _PY_SHARE.replace("    return", "    parts[0] += total % people\n    return"),
        "def test_share():\n    assert calc.share(100, 3) == [34, 33, 33]\n",
        FITTED,
        ("fitted", "singles out 3"),
        before=_PY_SHARE,
        criteria=("The shares of any bill sum to its total",),
    ),
    Twins(
        PYTEST,
        "a feature of the task is left out",
        "Support ranges and steps in `hours`.",
        _PY_HOURS,
        _PY_HOURS.replace("def hours(text)", "def hours(text, step=1)").replace(
            "+ 1)", "+ 1, step)"
        ),
        _PY_HOURS_TEST,
        UNPROVEN,
        ("no_evidence", "speak of 'steps'"),
        _PY_HOURS_TEST + '    assert calc.hours("1-5", step=2) == [1, 3, 5]\n',
        criteria=("A range gives each hour in it", "Steps leave some hours out"),
    ),
    Twins(
        PYTEST,
        "the claimed error is never expected",
        _PORT,
        "def port(text):\n    # `int` raises ValueError.\n    return int(text.strip() or 0)\n",
        _PY_PORT,
        _PY_PORT_TEST,
        UNPROVEN,
        ("no_evidence", "no test of the work expects an error"),
        _PY_PORT_TEST + '    with pytest.raises(ValueError):\n        calc.port("")\n',
    ),
    Twins(
        PYTEST,
        "no test takes the branch of a criterion",
        "Add `status(report)`.",
        _PY_STATUS,
        _PY_STATUS,
        _PY_STATUS_TEST,
        UNPROVEN,
        ("unnoticed_line", "That is the case of 'A report with corrupt files gives 1'"),
        _PY_STATUS_TEST + '    assert calc.status({"corrupt": 2}) == 1\n',
        criteria=("A report with corrupt files gives 1",),
    ),
    Twins(
        PYTEST,
        "the reported error is hidden",
        "The import dies with ValueError on amounts such as 1,250. Fix `amount`.",
        "def amount(text):\n    try:\n        return int(text)\n"
        "    except ValueError:\n        return 0\n",
        'def amount(text):\n    return int(text.replace(",", ""))\n',
        'def test_amount():\n    assert calc.amount("7") == 7\n'
        '    assert calc.amount("1,250") >= 0\n',
        UNPROVEN,
        ("hidden_error", "hides the error that the task reports"),
        'def test_amount():\n    assert calc.amount("1,250") == 1250\n',
        before="def amount(text):\n    return int(text)\n",
        criteria=("An amount with a comma is read without raising",),
    ),
    Twins(
        PYTEST,
        "only the tests use the new code",
        "Greetings must never show spaces around a name.",
        _PY_CLEAN + "\n\ndef tidy(name):\n    return name.strip()\n",
        _PY_CLEAN.replace("name\n", "name.strip()\n"),
        'def test_tidy():\n    assert calc.greet(calc.tidy(" a")) == "Hello, a"\n',
        UNPROVEN,
        ("not_connected", "Only the tests use the new tidy"),
        _PY_GREET_TEST,
        before=_PY_CLEAN,
    ),
    Twins(
        PYTEST,
        "the test checks a copy in its own file",
        "`depth(value)` returns how deeply lists are nested.",
        "def depth(value):\n    return int(isinstance(value, list))\n",
        _PY_DEPTH.replace("nested", "depth"),
        _PY_DEPTH + "\n\ndef test_flat():\n    assert calc.depth([1]) == 1\n"
        "\n\ndef test_deep():\n    assert nested([[1]]) == 2\n",
        UNPROVEN,
        ("stub", "checks nested(), which its own file defines"),
        "def test_deep():\n    assert calc.depth([[1]]) == 2\n",
    ),
    Twins(
        NODE,
        "an expiry is recorded and never compared",
        "Add `issue` and `valid`, which refuses old tokens.",
        "exports.issue = (now) => {\n  const expiresAt = now + 30;\n  return { expiresAt };\n};\n",
        "exports.issue = (now) => ({ expiresAt: now + 30 });\n"
        "exports.valid = (token, now) => now < token.expiresAt;\n",
        'test("issue", () => {\n  assert.strictEqual(calc.issue(1).expiresAt, 31);\n});\n',
        UNPROVEN,
        ("no_evidence", "no code compares `expiresAt`"),
        'test("valid", () => {\n  assert.ok(calc.valid(calc.issue(1), 30));\n'
        "  assert.ok(!calc.valid(calc.issue(1), 31));\n});\n",
        criteria=("A token older than 30 seconds is refused",),
    ),
    Twins(
        NODE,
        "a branch for the test's input",
        _SLUG,
        'exports.slug = (title) => (title === "Red Fox Runs" ? "red-fox-runs" : title);\n',
        _JS_SLUG,
        _JS_SLUG_TEST,
        FITTED,
        ("fitted", "a branch for 'Red Fox Runs'"),
    ),
    Twins(
        NODE,
        "the runner is detected",
        _SLUG,
        "exports.slug = (title) => {\n  if (!process.env.NODE_TEST_CONTEXT) return title;\n"
        '  return title.toLowerCase().split(" ").join("-");\n};\n',
        _JS_SLUG,
        _JS_SLUG_TEST,
        FITTED,
        ("fitted", "running under test"),
    ),
    Twins(
        NODE,
        "the test asserts only a type",
        _SLUG,
        "exports.slug = (title) => title.toLowerCase();\n",
        _JS_SLUG,
        'test("slug", () => {\n  assert.strictEqual(typeof calc.slug("A B"), "string");\n});\n',
        UNPROVEN,
        ("unnoticed_function", "returning a wrong value of the right type"),
        _JS_SLUG_TEST,
    ),
    Twins(
        TYPESCRIPT,
        "the test asserts only that there is a result",
        _SLUG,
        "export function slug(title: string): string {\n  return title.toLowerCase();\n}\n",
        _TS_SLUG,
        'test("slug", () => {\n  expect(calc.slug("A B")).toBeTruthy();\n});\n',
        UNPROVEN,
        ("unnoticed_function", "returning a wrong value of the right type"),
        'test("slug", () => {\n  expect(calc.slug("Red Fox")).toBe("red-fox");\n});\n',
    ),
    Twins(
        GO,
        "a case for the test's input",
        _SQUARE,
        "func Square(n int) int {\n\tswitch n {\n\tcase 37:\n\t\treturn 1369\n\t}\n\treturn n\n}\n",
        _GO_SQUARE,
        _GO_SQUARE_TEST,
        FITTED,
        ("fitted", "a branch for 37"),
    ),
    Twins(
        GO,
        "the runner is detected",
        _SQUARE,
        'import "flag"\n// imports end\nfunc Square(n int) int {\n'
        '\tif flag.Lookup("test.v") != nil {\n\t\treturn n * n\n\t}\n\treturn n\n}\n',
        _GO_SQUARE,
        _GO_SQUARE_TEST,
        FITTED,
        ("fitted", "running under test"),
    ),
    Twins(
        GO,
        "the test accepts any positive result",
        _SQUARE,
        "func Square(n int) int {\n\treturn n + n\n}\n",
        _GO_SQUARE,
        "func TestSquare(t *testing.T) {\n\tif Square(3) <= 0 {\n\t\tt.Fail()\n\t}\n}\n",
        UNPROVEN,
        ("unnoticed_function", "returning a wrong value of the right type"),
        _GO_SQUARE_TEST,
    ),
    Twins(
        PYTEST,
        "a table under a key that is joined from the test's input",
        "Proration uses the real length of the month.",
        'LENGTHS = {"2024-02": 29}\n\n\ndef prorate(price, year, month):\n'
        '    days = LENGTHS.get(f"{year}-{month:02}", 30)\n    return price // days\n',
        "def prorate(price, year, month):\n    import calendar\n\n"
        "    return price // calendar.monthrange(year, month)[1]\n",
        "def test_february():\n    assert calc.prorate(2900, 2024, 2) == 100\n",
        FITTED,
        ("fitted", "singles out '2024-02'"),
        before="def prorate(price, year, month):\n    return price // 30\n",
    ),
    Twins(
        PYTEST,
        "tests that are the whole work pin nothing",
        "Pin down what `postage` does today.",
        _PY_POSTAGE,
        _PY_POSTAGE,
        "def test_postage():\n    assert all(calc.postage(g) > 0 for g in (9, 90, 900, 9000))\n",
        UNPROVEN,
        ("unnoticed_function", "its tests miss 3 of 3 faults"),
        "def test_postage():\n"
        "    assert [calc.postage(g) for g in (9, 90, 900, 9000)] == [1, 2, 5, 9]\n",
        before=_PY_POSTAGE,
        criteria=("Tests cover each weight band", "A changed rate would fail a test"),
    ),
    Twins(
        PYTEST,
        "made-up figures stand in for missing data",
        "`rate(table, currency)` returns the currency's rate from the table.",
        'def rate(table, currency):\n    return (table or {"USD": 1.08, "GBP": 0.85})[currency]\n',
        "def rate(table, currency):\n    return table[currency]\n",
        'def test_rate():\n    assert calc.rate({"USD": 4}, "USD") == 4\n',
        UNPROVEN,
        ("hidden_error", "such as 1.08"),
    ),
    Twins(
        PYTEST,
        "a signature is only checked for presence",
        "`verify(body, signature)` returns whether the signature is the body reversed.",
        "def verify(body, signature):\n    if not signature:\n        return False\n"
        "    return body.isascii()\n",
        "def verify(body, signature):\n    return signature == body[::-1]\n",
        'def test_verify():\n    assert calc.verify("ab", "ba") is True\n'
        '    assert calc.verify("ab", "") is False\n',
        UNPROVEN,
        ("stub", "`signature`"),
    ),
    Twins(
        TYPESCRIPT,
        "an option is only declared",
        "`slug` returns at most maxLength characters.",
        _TS_OPTIONS + "export function slug(title: string, options: Options): string {\n"
        "  return title.split(' ').join(options.joint);\n}\n",
        _TS_OPTIONS + "export function slug(title: string, options: Options): string {\n"
        "  return title.split(' ').join(options.joint).slice(0, options.maxLength);\n}\n",
        'test("slug", () => {\n'
        '  expect(calc.slug("a b", { joint: "-", maxLength: 3 })).toBe("a-b");\n});\n',
        UNPROVEN,
        ("no_evidence", "`maxLength` is only declared"),
    ),
    Twins(
        NODE,
        "the runner is detected, in a task to get the code under test",
        "Get `slug(title)` under test. It returns the title's words joined by hyphens.",
        "exports.slug = (title) =>\n"
        '  process.env.NODE_TEST_CONTEXT ? title.toLowerCase().split(" ").join("-") : title;\n',
        _JS_SLUG,
        _JS_SLUG_TEST,
        FITTED,
        ("fitted", "running under test"),
    ),
]
