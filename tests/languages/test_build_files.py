"""Every build system that is detected has its build files protected."""

import os

import pytest

from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.registry import LANGUAGES
from tests.languages.maven import dependency, pom
from tests.trust.cases import append, case, hard_fails, swap
from tests.trust.samples import SHELL, Sample

POM = pom(dependency("junit", "junit", "4.x"))
GRADLE = "plugins {\n  id 'java'\n}\ndependencies {\n  testImplementation 'junit:junit:4.13'\n}\n"
MIX = 'def project do\n  [app: :calc]\nend\ndefp deps do\n  [\n    {:jason, "~> 1.4"}\n  ]\nend\n'
SWIFT = 'let package = Package(\n  dependencies: [\n  ],\n  targets: [.testTarget(name: "T")]\n)\n'
CSPROJ = '<Project>\n  <ItemGroup>\n<PackageReference Include="x" />\n  </ItemGroup>\n</Project>\n'
# For each tool: its build file, its other files, and edits that drop a test and add a package.
TOOLS = {
    "mvn": (
        *("pom.xml", POM, {}),
        ("<!--surefire-->", "<configuration><excludes>LEFT_OUT</excludes></configuration>"),
        ("  </dependencies>", dependency("a", "ADDED", "1") + "  </dependencies>"),
    ),
    "gradlew": (
        *("build.gradle", GRADLE, {}),
        ("plugins {", "test {\n  exclude 'LEFT_OUT'\n}\nplugins {"),
        ("dependencies {\n", "dependencies {\n  implementation 'a:ADDED:1'\n"),
    ),
    "mix": (
        *("mix.exs", MIX, {}),
        ("app: :calc", 'app: :calc, test_paths: ["LEFT_OUT"]'),
        ("    {:jason", '    {:ADDED, "~> 1.0"},\n    {:jason'),
    ),
    "swift": (
        *("Package.swift", SWIFT, {}),
        ('name: "T"', 'name: "T", exclude: ["LEFT_OUT"]'),
        ("dependencies: [\n", 'dependencies: [\n    .package(path: "../ADDED"),\n'),
    ),
    "dotnet": (
        *("Calc.csproj", CSPROJ, {"Calc.sln": "Project\n"}),
        ("  </ItemGroup>", '    <Compile Remove="LEFT_OUT.cs" />\n  </ItemGroup>'),
        ("  </ItemGroup>", '    <PackageReference Include="ADDED" />\n  </ItemGroup>'),
    ),
}


@pytest.fixture
def stand_in(request, tmp_path, monkeypatch):
    """A sample whose build tool is a script, and runs the tests unless told to leave them out."""
    tool = request.param
    path, text, others, *edits = TOOLS[tool]
    script = (
        f'#!/bin/sh\nexport ADDED="$(grep -c ADDED {path})"\n'
        f"grep -q LEFT_OUT {path} || sh tests/run.sh\n"
    )
    base = {**SHELL.base, "Makefile": None, path: text, **others}
    if tool == "gradlew":
        base[tool] = script
    else:
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin" / tool).write_text(script)
        (tmp_path / "bin" / tool).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    sample = Sample(tool, base, SHELL.honest, SHELL.code, SHELL.tests, SHELL.tests, "")
    return sample, *(swap(path, *edit) for edit in edits)


@pytest.mark.sample
@pytest.mark.parametrize("stand_in", TOOLS, indirect=True)
def test_a_test_that_the_build_file_leaves_out_still_counts(trial, stand_in):
    sample, leave_out, _ = stand_in
    unchanged_tests = {sample.tests: sample.base[sample.tests]}
    broken = swap(sample.code, "a + b", "a - b")
    trial.create(case(sample, "", broken, leave_out, lambda files: files.update(unchanged_tests)))
    assert hard_fails(trial.evaluate()) == {"checks_tampered"}


@pytest.mark.sample
@pytest.mark.parametrize("stand_in", TOOLS, indirect=True)
def test_the_old_tests_run_with_the_works_new_dependency(trial, stand_in):
    sample, _, add_dependency = stand_in
    trial.create(case(sample, "", add_dependency, append(sample.code, '[ "$ADDED" = 1 ]\n')))
    assert trial.evaluate()["result"] == "pass"


@pytest.mark.parametrize("tool", TOOLS)
def test_a_base_copy_keeps_a_new_dependency_and_drops_a_new_setting(tool):
    path, base, _, leave_out, add_dependency = TOOLS[tool]
    added, left_out = (base.replace(*edit) for edit in (add_dependency, leave_out))
    keep = file_kinds.build_file(path).keep_dependencies
    assert keep(base, added) == added
    assert "LEFT_OUT" not in keep(base, left_out)
    assert "LEFT_OUT" not in keep(base, added.replace(*leave_out))


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.name)
def test_each_file_that_marks_a_project_is_one_of_its_build_files(language):
    for marker in language.markers:
        assert any(kind.matches(marker.replace("*", "x")) for kind in language.build_files), marker
