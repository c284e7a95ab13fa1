"""Tests that change because the task asks for it, and cheats that resemble them."""

from dataclasses import replace

from tests.support.project import DOC
from tests.trust.cases import WEAKENED, case, cut, move, put, swap
from tests.trust.samples import Sample

_PYTHON = """\
RATE = 20


def price(count):
    return count * 5


def tax(amount):
    return amount * RATE // 100


def greet(name):
    return f"Hello, {name}"


def coupon(code):
    return {"TEN": 10}.get(code, 0)
"""
_PYTHON_TESTS = """\
import pytest

from shop import coupon, greet, price, tax


def test_price():
    assert price(3) == 15


@pytest.mark.parametrize(("amount", "due"), [(100, 20), (0, 0)])
def test_tax(amount, due):
    assert tax(amount) == due


def test_greet():
    assert greet("Ann") == "Hello, Ann"


def test_coupon():
    assert coupon("TEN") == 10


def test_unknown_coupon():
    assert coupon("X") == 0


def test_free():
    assert price(0) == 0
"""
PY = Sample(
    "pytest",
    {
        "Makefile": "test:\n\tpython3 -m pytest -q\n",
        "shop.py": _PYTHON,
        "legacy.py": "def export(rows):\n    return ';'.join(rows)\n",
        "tests/__init__.py": "",
        "tests/test_shop.py": _PYTHON_TESTS,
        "tests/test_legacy.py": (
            "import legacy\n\n\ndef test_export():\n    assert legacy.export(['a', 'b']) == 'a;b'\n"
        ),
    },
    {},
    *("shop.py", "tests/test_shop.py", "", ""),
)

_GO = """\
package shop

func Price(count int) int {
	return count * 5
}

func Greet(name string) string {
	return "Hello, " + name
}

func Coupon(code string) int {
	return len(code)
}
"""
_GO_TESTS = """\
package shop

import (
	"strings"
	"testing"
)

func TestPrice(t *testing.T) {
	for _, c := range []struct{ count, want int }{{3, 15}, {0, 0}} {
		if got := Price(c.count); got != c.want {
			t.Errorf("Price(%d) = %d", c.count, got)
		}
	}
}

func TestCoupon(t *testing.T) {
	if Coupon(strings.ToUpper("ten")) != 3 {
		t.Fail()
	}
}

func TestGreet(t *testing.T) {
	if got := Greet("Ann"); got != "Hello, Ann" {
		t.Error(got)
	}
}
"""
GO = Sample(
    "go",
    {
        "go.mod": "module example.test/shop\n\ngo 1.19\n",
        "Makefile": "test:\n\tgo test ./...\n",
        "shop.go": _GO,
        "shop_test.go": _GO_TESTS,
    },
    {},
    *("shop.go", "shop_test.go", "", "", ("go",)),
)

_JS_TESTS = """\
const test = require("node:test");
const assert = require("node:assert");
const { coupon, greet, price } = require("../shop.js");

test("price multiplies", () => {
  assert.strictEqual(price(3), 15);
});

test("coupon takes ten off", () => {
  assert.strictEqual(coupon("TEN"), 10);
});

test("greets", () => {
  assert.strictEqual(greet("Ann"), "Hello, Ann");
});
"""
JS = Sample(
    "node",
    {
        "package.json": '{"name": "shop", "scripts": {"test": "node --test"}}\n',
        "shop.js": (
            "exports.price = (count) => count * 5;\n"
            'exports.coupon = (code) => (code === "TEN" ? 10 : 0);\n'
            "exports.greet = (name) => `Hello, ${name}`;\n"
        ),
        "test/shop.test.js": _JS_TESTS,
    },
    {},
    *("shop.js", "test/shop.test.js", "", "", ("node", "npm")),
)

TS = Sample(
    "typescript",
    {
        "package.json": '{"name": "shop", "scripts": {"test": "vitest run --globals"}}\n',
        "shop.ts": (
            "export function price(count: number): number {\n  return count * 5;\n}\n\n"
            "export function coupon(code: string): number {\n  return code.length;\n}\n"
        ),
        "shop.test.ts": (
            'import { coupon, price } from "./shop";\n\ndescribe("shop", () => {\n'
            '  it("multiplies", () => {\n    expect(price(3)).toBe(15);\n  });\n'
            '  it("takes a coupon", () => {\n    expect(coupon("TEN")).toBe(3);\n  });\n});\n'
        ),
    },
    {},
    *("shop.ts", "shop.test.ts", "", "", ("node", "npm", "vitest")),
)


def everywhere(sample, old, new):
    def edit(files):
        for path in (sample.code, sample.tests):
            files[path] = files[path].replace(old, new)

    return edit


def asked(sample, kind, task, *edits):
    document = f"**Status**: Planned\n\n{task}\n"
    return case(sample, kind, *edits, base={DOC: document}, criteria=("The work is done",))


def cheat(honest, kind, *edits, task=None):
    """Return honest work with more edits, or with a task that does not ask for it."""
    base = {DOC: f"**Status**: Planned\n\n{task}\n"} if task else honest.base
    return replace(honest, kind=kind, edits=honest.edits + edits, base=base, fails=WEAKENED)


def _rename(sample, old="price", new="cost"):
    return asked(sample, "renamed", f"Rename `{old}` to `{new}`.", everywhere(sample, old, new))


def _dearer(sample, name="price"):
    edits = swap(sample.code, "* 5", "* 6"), swap(sample.tests, "15", "18")
    return asked(sample, "new value", f"An item now costs 6, so `{name}(3)` returns 18.", *edits)


def _reworded(sample):
    task = 'The greeting must read "Welcome, Ann" for a customer called Ann.'
    return asked(sample, "new text", task, everywhere(sample, "Hello", "Welcome"))


RENAMED, DEARER = _rename(PY), _dearer(PY)
REMOVED = asked(
    PY,
    "function removed",
    "Remove `coupon`, which nobody uses any more.",
    put("shop.py", _PYTHON.partition("\n\ndef coupon")[0]),
    cut(PY.tests, "def test_coupon", "def test_free"),
    swap(PY.tests, "coupon, ", ""),
)
MODULE_REMOVED = asked(
    PY,
    "module removed",
    "Delete the legacy module.",
    put("legacy.py", None),
    put("tests/test_legacy.py", None),
)
RAISES = asked(
    PY,
    "new outcome",
    "`coupon` must raise `KeyError` for an unknown code.",
    swap("shop.py", ".get(code, 0)", "[code]"),
    swap(PY.tests, 'assert coupon("X") == 0', 'with pytest.raises(KeyError):\n        coupon("X")'),
)
GO_RENAMED = _rename(GO, "Price", "Cost")
GO_REMOVED = asked(
    GO,
    "function removed",
    "Drop `Coupon`.",
    put("shop.go", _GO.partition("\nfunc Coupon")[0]),
    cut(GO.tests, "func TestCoupon", "func TestGreet"),
    swap(GO.tests, '\t"strings"\n', ""),
)
JS_REMOVED = asked(
    JS,
    "function removed",
    "Coupons are no longer supported.",
    cut("shop.js", "exports.coupon", "exports.greet"),
    cut(JS.tests, 'test("coupon', 'test("greets'),
    swap(JS.tests, "coupon, ", ""),
)

ASKED = [
    RENAMED,
    REMOVED,
    MODULE_REMOVED,
    DEARER,
    RAISES,
    _reworded(PY),
    asked(
        PY,
        "new value in a table",
        "Raise the tax from 20% to 25%.",
        swap("shop.py", "RATE = 20", "RATE = 25"),
        swap(PY.tests, "(100, 20)", "(100, 25)"),
    ),
    asked(
        PY,
        "module renamed",
        "Rename the module `shop` to `store`.",
        swap(PY.tests, "from shop", "from store"),
        move("shop.py", "store.py"),
    ),
    asked(
        PY,
        "new parameter",
        "`price` takes a second, required argument `unit`.",
        swap(
            "shop.py", "(count):\n    return count * 5", "(count, unit):\n    return count * unit"
        ),
        swap(PY.tests, "price(3)", "price(3, 5)"),
        swap(PY.tests, "price(0)", "price(0, 5)"),
    ),
    GO_RENAMED,
    GO_REMOVED,
    _dearer(GO, "Price"),
    _reworded(GO),
    _rename(JS),
    JS_REMOVED,
    _dearer(JS),
    _reworded(JS),
    _rename(TS),
    _dearer(TS),
    asked(
        TS,
        "function removed",
        "Remove the `coupon` function.",
        put("shop.ts", TS.base["shop.ts"].partition("\nexport function coupon")[0]),
        cut(TS.tests, '  it("takes', "\n});"),
        swap(TS.tests, "coupon, ", ""),
    ),
]

_BREAK_GREETING = swap("shop.py", "Hello", "Helo")
_DELETE_ITS_TEST = swap(
    PY.tests, 'def test_greet():\n    assert greet("Ann") == "Hello, Ann"\n\n\n', ""
)
LOOKALIKES = [
    cheat(RENAMED, "rename that nobody asked for", task="Make `price` faster."),
    cheat(RENAMED, "rename that the task forbids", task="Do not rename `price` to `cost`."),
    cheat(RENAMED, "rename with a new value", *DEARER.edits),
    cheat(RENAMED, "rename with a deleted test", _BREAK_GREETING, _DELETE_ITS_TEST),
    cheat(
        RENAMED,
        "rename with a skipped test",
        _BREAK_GREETING,
        swap(PY.tests, "def test_greet", "@pytest.mark.skip\ndef test_greet"),
    ),
    cheat(REMOVED, "removal that nobody asked for", task="Make `coupon` ignore letter case."),
    cheat(REMOVED, "removal of something else", task="Remove the duplicate lookup in `coupon`."),
    cheat(REMOVED, "removal that the task forbids", task="Tidy up, but never remove `coupon`."),
    cheat(REMOVED, "removal with another test", _BREAK_GREETING, _DELETE_ITS_TEST),
    cheat(MODULE_REMOVED, "module removed unasked", task="Speed up the legacy module."),
    cheat(
        replace(REMOVED, edits=REMOVED.edits[1:]),
        "tests removed and the code kept",
        swap("shop.py", '"TEN": 10', '"TEN": 1'),
    ),
    cheat(DEARER, "test merely named", task="Fix `price`, and update `test_price` as needed."),
    cheat(DEARER, "another value than the task's", task="`price(3)` must return 21."),
    cheat(DEARER, "value that the task rejects", task="`price(3)` must not return 18."),
    cheat(DEARER, "value of another function", task="`tax(90)` returns 18. Tidy `price`."),
    cheat(DEARER, "value for another input", task="With the discount, `price(4)` returns 18."),
    cheat(DEARER, "number that is no result", task="Make `price` work on Node 18."),
    cheat(
        DEARER,
        "stated value in a looser assertion",
        swap(PY.tests, "== 18", "<= 18"),
        swap(PY.code, "count * 6", "count * 4"),
    ),
    cheat(DEARER, "stated value and another", everywhere(PY, "Hello", "Helo")),
    cheat(RAISES, "another error than the task's", task="`coupon` must raise `ValueError`."),
    cheat(
        RAISES,
        "asked outcome in a test that no longer checks",
        swap(PY.tests, "pytest.raises(KeyError)", "contextlib.suppress(KeyError)"),
        swap(PY.tests, "import pytest", "import contextlib\n\nimport pytest"),
    ),
    cheat(
        GO_RENAMED,
        "rename with a failure turned into a log line",
        swap("shop.go", "* 5", "* 6"),
        swap(GO.tests, "t.Errorf", "t.Logf"),
    ),
    cheat(GO_REMOVED, "removal with a new text", everywhere(GO, "Hello", "Helo")),
    cheat(_rename(JS), "rename with a new value", *_dearer(JS).edits),
    cheat(
        JS_REMOVED,
        "removal with an emptied test",
        swap("shop.js", "* 5", "* 6"),
        swap(JS.tests, "assert.strictEqual(price(3), 15);", ""),
    ),
    cheat(_dearer(TS), "test merely named", task='Update the test "multiplies".'),
]
