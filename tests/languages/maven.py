"""Sample projects for Maven, which run offline from Debian's repository of Java libraries."""

from dataclasses import replace

from tests.support.toolchains import MAVEN_REPOSITORY
from tests.trust.samples import Sample

CODE = "src/main/java/calc/Calc.java"
TESTS, NEW_TESTS = "src/test/java/calc/AddTest.java", "src/test/java/calc/DoubleTest.java"
CONFIG = ".mvn/maven.config"
_OFFLINE = f"--offline\n-Dmaven.repo.local={MAVEN_REPOSITORY}\n"
# Maven's default, with the tests in a process of their own. Debian's Surefire then idles for ten
# seconds in each run, so only the cases that ask for it have it.
FORKING = {CONFIG: _OFFLINE}


def _installed_plugin(name):
    """Return a plugin's declaration, with the version that this machine has."""
    folder = MAVEN_REPOSITORY / f"org/apache/maven/plugins/maven-{name}-plugin"
    version = max((found.name for found in folder.glob("[0-9]*.*[0-9]")), default="0")
    return (
        f"      <plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version>"
        f"<!--{name}--></plugin>\n"
    )


def dependency(group, artifact, version):
    return (
        f"    <dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId>"
        f"<version>{version}</version></dependency>\n"
    )


def pom(dependencies):
    plugins = "".join(map(_installed_plugin, ("resources", "compiler", "surefire")))
    return f"""\
<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>test.example</groupId>
  <artifactId>calc</artifactId>
  <version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies>
{dependencies}  </dependencies>
  <build>
    <plugins>
{plugins}    </plugins>
  </build>
</project>
"""


_CALC = """\
package calc;

public class Calc {
    public static int add(int a, int b) {
        return a + b;
    }
}
"""
_TWICE = "\n    public static int twice(int x) {\n        return 2 * x;\n    }\n}\n"


def _sample(name, dependencies, package, assertions):
    def test_class(title, **tests):
        methods = (
            f"    @Test\n    public void {test}() {{\n        assertEquals({pair});\n    }}\n"
            for test, pair in tests.items()
        )
        return (
            f"package calc;\n\nimport static {package}.{assertions}.*;\n\nimport {package}.*;\n\n"
            f"public class {title} {{\n" + "\n".join(methods) + "}\n"
        )

    base = {
        "pom.xml": pom(dependencies),
        CONFIG: f"{_OFFLINE}-DforkCount=0\n",
        # A short run starts in half the time without the optimising compiler.
        ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
        CODE: _CALC,
        TESTS: test_class("AddTest", adds="3, Calc.add(1, 2)", keepsZero="7, Calc.add(7, 0)"),
    }
    honest = {
        CODE: _CALC.removesuffix("}\n") + _TWICE,
        NEW_TESTS: test_class("DoubleTest", doubles="8, Calc.twice(4)"),
    }
    return Sample(name, base, honest, CODE, TESTS, NEW_TESTS, "doubles", ("mvn",))


JUNIT4 = _sample("junit4", dependency("junit", "junit", "4.x"), "org.junit", "Assert")
JUNIT5 = _sample(
    "junit5",
    dependency("org.junit.jupiter", "junit-jupiter", "debian"),
    *("org.junit.jupiter.api", "Assertions"),
)


def _module(name):
    parent = "<groupId>test.example</groupId><artifactId>calc</artifactId><version>1</version>"
    return (
        f"<project><modelVersion>4.0.0</modelVersion><parent>{parent}</parent>"
        f"<artifactId>{name}</artifactId></project>\n"
    )


def _parent(*modules):
    listed = "".join(f"<module>{name}</module>" for name in modules)
    settings = f"<packaging>pom</packaging><modules>{listed}</modules>"
    return JUNIT5.base["pom.xml"].replace("<properties>", f"{settings}<properties>")


# Its sprint adds a second module.
MODULES = replace(
    JUNIT5,
    name="modules",
    base={
        **{f"core/{p}" if p.startswith("src/") else p: text for p, text in JUNIT5.base.items()},
        "pom.xml": _parent("core"),
        "core/pom.xml": _module("core"),
    },
    honest={
        "pom.xml": _parent("core", "twice"),
        "twice/pom.xml": _module("twice"),
        "twice/src/main/java/calc/Twice.java": "package calc;\n\npublic class Twice {" + _TWICE,
        f"twice/{NEW_TESTS}": JUNIT5.honest[NEW_TESTS].replace("Calc.", "Twice."),
    },
)
