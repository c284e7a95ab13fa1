"""Parses the command line. As in AILANG, `-title` is `--title`, and a value may start with `-`."""

import argparse
import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, NoReturn

from coordinator.cli.terminal import print_text
from coordinator.domain.documents import decode
from coordinator.domain.errors import UsageError

Args = argparse.Namespace
Handler = Callable[[Args], int | None]


# Not dataclasses: loading that module takes a tenth of `messages send`.
class Argument(NamedTuple):
    """An option or a positional argument of a command, with its settings for argparse."""

    name: str
    settings: dict[str, Any]
    short: str | None = None

    @property
    def spellings(self) -> list[str]:
        return [self.short, self.name] if self.short else [self.name]


def argument(name: str, help: str, **settings: Any) -> Argument:
    """Declare a positional argument, or an option that takes a value."""
    return Argument(name, {"help": help, **settings})


def flag(name: str, help: str, short: str | None = None) -> Argument:
    """Declare an option that takes no value."""
    return Argument(name, {"help": help, "action": "store_true"}, short)


def count(value: str) -> int:
    """Parse a whole number."""
    if not (value.isascii() and value.isdigit()):
        raise argparse.ArgumentTypeError(f"{value!r} is not a whole number")
    return int(value)


def positive(value: str) -> int:
    """Parse a whole number that is 1 or more."""
    if count(value) == 0:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(value)


def text(value: str) -> str:
    """Parse a text argument. One in another encoding than the locale's is read as a file is."""
    data = os.fsencode(value)
    # Loading the decoder for what is already text would more than double `messages send`'s time.
    return value.lstrip("\ufeff") if value.encode(errors="replace") == data else decode(data)


_COMMON_OPTIONS = (
    flag("--json", "print one JSON value"),
    argument("--config", "the configuration file", metavar="FILE"),
)


class _ArgumentParser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str | None) -> None:
        # Each argument is tried on a formatter, and one with no width loads `shutil` to find it.
        unmeasured = partial(argparse.HelpFormatter, width=80)
        super().__init__(prog, None, description, formatter_class=unmeasured, allow_abbrev=False)

    def format_help(self) -> str:
        from coordinator.cli.examples import example

        self.formatter_class = argparse.HelpFormatter
        return f"{super().format_help()}\n{example(self.prog.removeprefix('ailang '))}\n"

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


class _Command(NamedTuple):
    name: str
    handler: Handler
    arguments: tuple[Argument, ...]

    @property
    def summary(self) -> str:
        return (self.handler.__doc__ or "").split("\n")[0]


class Group:
    """The commands under one first word, such as `ailang messages`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.commands: dict[str, _Command] = {}

    def command(
        self, name: str, *arguments: Argument, alias: str | None = None
    ) -> Callable[[Handler], Handler]:
        """Return a decorator that registers a command.

        The handler's docstring is the command's help. A group that is a single command gives it an
        empty name.
        """

        def register(handler: Handler) -> Handler:
            for spelling in (name, alias or name):
                self.commands[spelling] = _Command(name, handler, (*arguments, *_COMMON_OPTIONS))
            return handler

        return register

    def run(self, argv: list[str]) -> int:
        """Run the command that `argv` names, and return its exit code."""
        if "" in self.commands:
            return self._call(self.commands[""], argv)
        if not argv or argv[0] in ("-h", "--help", "help"):
            own = [command for name, command in self.commands.items() if name == command.name]
            print_text(f"usage: ailang {self.name} COMMAND [options]\n")
            print_text("\n".join(f"  {command.name:<10} {command.summary}" for command in own))
            from coordinator.cli.examples import example

            print_text(f"\n{example(f'{self.name} {own[0].name}')}")
            return 0 if argv else UsageError.exit_code
        command = self.commands.get(argv[0])
        if command is None:
            from coordinator.domain.names import nearest

            suggestion = nearest(argv[0], self.commands, cutoff=0.7)
            if suggestion is None and self.name in ("messages", "coordinator"):
                from coordinator.cli.compiler import exec_compiler

                exec_compiler([self.name, *argv])
            hint = (
                f"Did you mean '{suggestion}'?"
                if suggestion
                else f"See `ailang {self.name} --help`."
            )
            raise UsageError(f"'{argv[0]}' is not a command of `ailang {self.name}`. {hint}")
        return self._call(command, argv[1:])

    def _call(self, command: _Command, argv: list[str]) -> int:
        return command.handler(self.parse(command, argv)) or 0

    def parse(self, command: _Command, argv: list[str]) -> Args:
        parser = _ArgumentParser(
            f"ailang {self.name} {command.name}".strip(), command.handler.__doc__
        )
        for each in command.arguments:
            parser.add_argument(*each.spellings, **each.settings)
        return parser.parse_args(_options_first(argv, command.arguments))


def _options_first(argv: list[str], arguments: tuple[Argument, ...]) -> list[str]:
    """Return the options, each joined to its value, and then the positional words.

    In that form argparse has nothing to guess.
    """
    takes_value = {
        each.name.lstrip("-"): each.settings.get("action") != "store_true"
        for each in arguments
        if each.name.startswith("-")
    }
    shorts = {"-h", *(each.short for each in arguments)}
    options, words, rest = [], [], iter(argv)
    for word in rest:
        name, equals, value = word.lstrip("-").partition("=")
        if word == "--":
            words += list(rest)
        elif word.startswith("-") and name in takes_value:
            given = value if equals else next(rest, None) if takes_value[name] else None
            options.append(f"--{name}" if given is None else f"--{name}={given}")
        elif word in shorts or (word.startswith("--") and name[:1].isalpha() and " " not in name):
            options.append(word)
        else:
            words.append(word)
    return [*options, "--", *words] if words else options
