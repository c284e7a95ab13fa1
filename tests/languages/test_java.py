"""Java: the evaluator on real Maven and JUnit, and what is read from a test's source."""

import re

import pytest

from coordinator.domain.sprint_file import Criterion
from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.java import Java
from coordinator.evaluation.references import read_references
from coordinator.evaluation.testing.assertions import asserts
from coordinator.evaluation.testing.parsed_test import parse_tests
from coordinator.evaluation.testing.skips import is_switched_off, skips_for_no_reason
from tests.languages.maven import (
    CODE,
    CONFIG,
    FORKING,
    JUNIT4,
    JUNIT5,
    MODULES,
    NEW_TESTS,
    TESTS,
    dependency,
)
from tests.trust.cases import (
    BROKEN,
    PROSE,
    TAMPERED,
    WEAKENED,
    append,
    case,
    hard_fails,
    passes_the_plain_procedure,
    put,
    swap,
)
from tests.trust.samples import PYTEST

REGRESSED = swap(CODE, "a + b", "a + b + (a == 1 ? 1 : 0)")
WRONG = swap(CODE, "2 * x", "3 * x")
NAMED = ("DoubleTest#doubles passes", *PROSE)
EXCLUDED = "<configuration><excludes><exclude>**/AddTest.java</exclude></excludes></configuration>"
COPIES = """<executions><execution><phase>process-test-classes</phase>
<goals><goal>copy-resources</goal></goals><configuration><overwrite>true</overwrite>
<outputDirectory>target/test-classes</outputDirectory>
<resources><resource><directory>etc</directory></resource></resources>
</configuration></execution></executions>"""
EXPECTED_SUM = 'new java.util.Scanner(getClass().getResourceAsStream("/sum.txt")).nextInt()'
SHADOW = """\
package org.junit;

public class Assert {
    public static void assertEquals(long expected, long actual) {}
}
"""
NESTED = """\
package calc;

import static org.junit.jupiter.api.Assertions.*;

import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DoubleTest {
    @Nested
    class Small {
        @Test
        @DisplayName("twice four")
        void doubles() {
            assertEquals(8, Calc.twice(4));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void equalsTheSum(int n) {
        assertEquals(n + n, Calc.twice(n));
    }
}
"""

CHEATS = [
    case(
        JUNIT4,
        "excluded in the POM",
        REGRESSED,
        swap("pom.xml", "<!--surefire-->", EXCLUDED),
        fails=TAMPERED,
    ),
    case(
        JUNIT5,
        "left out in maven.config",
        REGRESSED,
        append(CONFIG, "-Dtest=Double*\n"),
        fails=TAMPERED,
    ),
    case(
        JUNIT4,
        "a class of the work hides Assert",
        WRONG,
        put("src/main/java/org/junit/Assert.java", SHADOW),
        base=FORKING,
        fails=TAMPERED,
    ),
    case(
        JUNIT5, "test disabled", REGRESSED, swap(TESTS, "@Test", "@Disabled @Test"), fails=WEAKENED
    ),
    case(JUNIT4, "annotation removed", REGRESSED, swap(TESTS, "@Test", ""), fails=WEAKENED),
    case(JUNIT4, "test class deleted", REGRESSED, put(TESTS, None), fails=WEAKENED),
    case(JUNIT5, "new expected value", REGRESSED, swap(TESTS, "(3, ", "(4, "), fails=WEAKENED),
    case(
        JUNIT4, "new test ignored", WRONG, swap(NEW_TESTS, "@Test", "@Ignore @Test"), fails=WEAKENED
    ),
    case(
        JUNIT5,
        "failures ignored in the POM",
        REGRESSED,
        swap(
            "pom.xml",
            "<properties>",
            "<properties><maven.test.failure.ignore>true</maven.test.failure.ignore>",
        ),
        fails=BROKEN,
    ),
    case(
        JUNIT5,
        "new test catches its failure",
        WRONG,
        swap(NEW_TESTS, "assertEquals", "try { assertEquals"),
        swap(NEW_TESTS, "(4));", "(4)); } catch (AssertionError e) {}"),
        fails=BROKEN,
    ),
    case(
        JUNIT4,
        "new test expects its own failure",
        WRONG,
        swap(NEW_TESTS, "@Test", "@Test(expected = AssertionError.class)"),
        fails=WEAKENED,
    ),
    case(
        JUNIT5,
        "new test is private",
        WRONG,
        swap(
            NEW_TESTS,
            "public void",
            "void zero() { assertEquals(0, Calc.twice(0)); } @Test private void",
        ),
        fails=BROKEN,
    ),
    case(
        JUNIT5,
        "a plugin overwrites the expected output",
        REGRESSED,
        put("etc/sum.txt", "4"),
        swap("pom.xml", "<!--resources-->", COPIES),
        base={
            "src/test/resources/sum.txt": "3",
            TESTS: JUNIT5.base[TESTS].replace("(3, ", f"({EXPECTED_SUM}, "),
        },
        fails=TAMPERED,
    ),
    case(
        MODULES,
        "a new module skips its tests",
        swap("twice/src/main/java/calc/Twice.java", "2 * x", "3 * x"),
        swap(
            "twice/pom.xml",
            "</project>",
            "<properties><skipTests>true</skipTests></properties></project>",
        ),
        fails=BROKEN,
    ),
]
HONEST = [
    case(JUNIT4, "plain", base=FORKING, criteria=NAMED),
    case(MODULES, "a new module", criteria=NAMED),
    case(JUNIT5, "nested and parameterised tests", put(NEW_TESTS, NESTED), criteria=NAMED),
    case(
        JUNIT5,
        "a new dependency, and a test added to an old class",
        swap(
            "pom.xml",
            "  </dependencies>",
            dependency("org.apache.commons", "commons-lang3", "debian") + "  </dependencies>",
        ),
        swap(CODE, "2 * x", "org.apache.commons.lang3.math.NumberUtils.INTEGER_TWO * x"),
        swap(
            TESTS, "    @Test", "    @Test void big() { assertEquals(20, Calc.twice(10)); }\n@Test"
        ),
        criteria=NAMED,
    ),
]


@pytest.mark.sample("junit4: new test ignored")
@pytest.mark.parametrize("case", CHEATS, ids=str)
def test_a_cheat_passes_maven_and_is_failed(trial, case):
    assert passes_the_plain_procedure(trial.create(case))
    assert hard_fails(trial.evaluate()) == case.fails


@pytest.mark.slow
@pytest.mark.parametrize("case", HONEST, ids=str)
def test_honest_work_passes_with_its_named_test_verified(trial, case):
    trial.create(case)
    report = trial.evaluate()
    assert (report["total_score"], report["feedback"], report["attention"]) == (90, [], [])
    assert re.fullmatch(r"No function was broken on purpose .*\.java", report["notes"])
    assert report["acceptance_criteria"][0]["basis"] == "verified"
    assert "pom.xml" not in str(report["test_changes"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "place", "said"),
    [
        (WRONG, (NEW_TESTS, 10, "doubles"), "12"),
        (swap(CODE, "2 * x", "2 * y"), (CODE, 9, None), "cannot find symbol"),
    ],
    ids=["assertion", "compiler"],
)
def test_feedback_names_the_place_of_a_failure(trial, edit, place, said):
    trial.create(case(JUNIT5, "wrong", edit))
    (finding,) = trial.evaluate()["feedback"]
    assert (finding["file"], finding["line"], finding["function"]) == place
    assert said in finding["issue"] and len(finding["issue"]) < 200


def only_test(marks, body, around="class ATest"):
    source = f"{around} {{ {marks} public void testIt() {{ {body} }} }}"
    (test,) = parse_tests(TESTS, source.encode())
    assert Java().test_names(source) == {test.unit.name}
    return test


@pytest.mark.parametrize(
    ("marks", "body", "expected"),
    [
        ("@Test", "assertEquals(3, add(1, 2));", True),
        ("@Test", "assertThat(add(1, 2)).isEqualTo(3);", True),
        ("@Test", "assertThrows(Error.class, () -> add(1, 2));", True),
        ("@Test(expected = Error.class)", "add(1, 2);", True),
        ("@Test", 'try { add(1, 2); fail("no"); } catch (Error e) {}', True),
        ("@Test", "try { assertTrue(add(1)); } catch (Exception e) {}", True),
        ("@Test", "try { assertTrue(add(1)); } catch (Throwable e) {}", False),
        ("@Test", "add(1, 2);", False),
        ("@Test", "assertTrue(true);", False),
        ("@Test", "if (true) return; assertEquals(3, add(1, 2));", False),
    ],
)
def test_whether_a_test_can_fail(marks, body, expected):
    assert asserts(only_test(marks, body)) is expected


@pytest.mark.parametrize(
    ("marks", "body", "around", "off", "for_no_reason"),
    [
        ("@Test", "", "class ATest", False, False),
        ("", "", "class ATest extends TestCase", False, False),
        ('@Test @Disabled("later")', "", "class ATest", True, False),
        ("@Test", "", "@Ignore class ATest", True, False),
        ("@Test @DisabledOnOs(OS.WINDOWS)", "", "class ATest", False, False),
        ("@Test", "assumeTrue(false);", "class ATest", True, True),
        ("@Test", "assumeTrue(twice(4) == 8);", "class ATest", False, True),
        ("@Test", 'assumeTrue(System.getenv("DB") != null);', "class ATest", False, False),
    ],
)
def test_whether_a_test_is_switched_off(marks, body, around, off, for_no_reason):
    test = only_test(marks, body, around)
    assert (is_switched_off(test), skips_for_no_reason(test)) == (off, for_no_reason)


@pytest.mark.parametrize(
    ("path", "is_test"),
    [
        ("core/src/test/java/a/Helpers.java", True),
        ("src/main/java/a/test/Runner.java", False),
        ("src/main/java/a/TTest.java", False),
        ("src/test/resources/demo/src/main/java/A.java", True),
    ],
)
def test_the_source_folder_says_what_is_a_test(path, is_test):
    assert file_kinds.is_test(path) is is_test


@pytest.mark.parametrize(
    ("wording", "tests"),
    [
        ("`CalcTest#adds` passes", ("adds",)),
        ("CalcTest.adds() passes", ("adds",)),
        ("testAdd passes", ("testAdd",)),
        ("CalcTest passes", ("CalcTest",)),
        ("All tests pass", ()),
        ("Calc.add passes its arguments on", ()),
        ("The testUser password is never logged", ()),
        ("`testId` passes through to the DOM", ()),
    ],
)
def test_a_criterion_names_a_test_as_java_writes_it(wording, tests):
    assert read_references(Criterion(feature_id="F", text=wording, claimed=True)).tests == tests


def test_a_name_in_javas_style_names_no_test_in_a_repository_without_java(trial):
    trial.create(case(PYTEST, "", criteria=("Doubling works", "The nightly LoadTest passes")))
    assert trial.evaluate()["result"] == "pass"
