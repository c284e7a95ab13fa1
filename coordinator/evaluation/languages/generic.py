"""Task runners that any project may use, and build tools whose languages are not parsed."""

from coordinator.evaluation.languages.interface import DetectedProject, Language
from coordinator.evaluation.parsing.build_files import BuildFile, keeping_lines
from coordinator.evaluation.parsing.project_folder import ProjectFolder
from coordinator.evaluation.rules import CheckCommands

_COMMANDS = {
    "mix.exs": CheckCommands(setup="mix deps.get", test="mix test"),
    "Package.swift": CheckCommands(test="swift test"),
    ".rspec": CheckCommands(setup="bundle install", test="bundle exec rspec"),
    "phpunit.xml*": CheckCommands(
        setup="composer install --no-interaction", test="vendor/bin/phpunit"
    ),
    "*.sln": CheckCommands(test="dotnet test"),
}
# A build by one of these tools includes the projects of the same kind below it.
_RECURSIVE = ("mix.exs", "Package.swift", ".rspec")

_MIX = keeping_lines(
    r"""\[?\{:\w+, [^{};]*\}\]?,?|(@version|version:|elixir:) "[^"]*",?""", r"[][,]*|deps: \[\]?,?"
)
_SWIFT = keeping_lines(
    r"""(dependencies: \[)?((\.(package|product)\([^;]*\)|"[\w-]+"),? ?)+\]?,?""",
    r"[][,]*|dependencies: \[\]?,?",
)
_MSBUILD = keeping_lines(
    r"<((Package|Project|Framework)?Reference|PackageVersion|Compile|EmbeddedResource)"
    r' (Include|Update)="[^"]*"( Version="[^"]*"| PrivateAssets="\w*")* ?/>'
    r"|<(\w*Version\w*|TargetFrameworks?)>[^<]*</\w+>",
    r"</?ItemGroup>",
)


def _with_added_projects(base: str, work: str) -> str:
    """Return the work's solution file if it only adds lines, and otherwise the base's."""
    return work if set(base.splitlines()) <= set(work.splitlines()) else base


class Generic(Language):
    """Make and its like, Mix, Swift, RSpec, PHPUnit and .NET."""

    name = "generic"
    markers = tuple(_COMMANDS)
    build_files = (
        BuildFile(
            r"GNUmakefile|[Mm]akefile|[^/]+\.mk|[Jj]ustfile|Taskfile\.ya?ml|\.?mise\.toml",
            tests=True,
            lint=True,
        ),
        BuildFile(r"\.pre-commit-config\.yaml|\.ignore", lint=True),
        BuildFile(
            r"mix\.exs", tests=True, keep_dependencies=_MIX, defines_module=True, run_by="mix"
        ),
        BuildFile(r"test_helper\.exs|config/test\.exs", tests=True, defines_module=True),
        BuildFile(
            r"Package(@swift-[\d.]+)?\.swift",
            tests=True,
            keep_dependencies=_SWIFT,
            defines_module=True,
            run_by="swift",
        ),
        BuildFile(r"\.rspec(-local)?|phpunit\.xml[^/]*|phpunit\.dist\.xml", tests=True),
        BuildFile(
            r"[^/]+\.sln[xf]?", tests=True, keep_dependencies=_with_added_projects, run_by="dotnet"
        ),
        BuildFile(
            r"[^/]+\.(cs|fs|vb)proj|Directory\.(Build|Packages)\.(props|targets)",
            tests=True,
            keep_dependencies=_MSBUILD,
            defines_module=True,
            run_by="dotnet",
        ),
        BuildFile(
            r"[^/]*\.runsettings|xunit\.runner\.json|(Directory\.Build|MSBuild)\.rsp", tests=True
        ),
    )
    nothing_ran = r"^0 examples,"
    something_ran = r"\b[1-9]\d* (passed|failed|passing)\b"

    def commands(self, project: DetectedProject) -> list[CheckCommands]:
        return [commands for marker, commands in _COMMANDS.items() if project.folder.has(marker)]

    def is_separate_project(
        self, folder: ProjectFolder, above: list[ProjectFolder], candidates: list[ProjectFolder]
    ) -> bool:
        return any(folder.is_topmost_with(marker, above) for marker in _RECURSIVE)
