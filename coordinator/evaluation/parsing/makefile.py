"""Reads the targets and recipes of a Makefile, without running make."""

import re
import shlex


def make_targets(makefile: str) -> set[str]:
    rules = re.findall(r"^([\w ./%-]+)::?(?![:=])", makefile, re.MULTILINE)
    return {target for rule in rules for target in rule.split()}


def make_goals(makefile: str, arguments: list[str]) -> list[str]:
    """Return the targets that `make ARGUMENTS` builds."""
    goals = [a for a in arguments if not re.match(r"-|\w+=|\d+$", a)]
    default = re.search(r"^\.DEFAULT_GOAL\s*:?=\s*(\S+)", makefile, re.MULTILINE)
    default = default or re.search(r"^(\w[\w./-]*)[\w ./-]*:(?!=)", makefile, re.MULTILINE)
    return goals or ([default[1]] if default else [])


def make_recipe(makefile: str, target: str) -> list[str]:
    """Return a `make` line for each target that this one depends on, and then its own lines."""
    text = re.sub(r"\\\n\s*", " ", makefile)
    assigned = re.findall(r"^(?:export +)?([\w.-]+)[ \t]*[:?]*=[ \t]*([^#\n]*)", text, re.MULTILINE)
    variables = {"MAKE": "make", "CURDIR": "."} | dict(reversed(assigned))

    def expanded(line: str) -> str:
        for _ in range(4):
            line = re.sub(
                r"(?<!\$)\$[({]([\w.-]+)[)}]",
                lambda m: variables.get(m[1], "").strip(),
                line[:4000],
            )
        return line.replace("$(shell ", "$(").replace("$$", "$")

    lines = []
    rules = r"^([^\s:=#][^:=#\n]*)::?(?!=)([^#\n]*).*((?:\n(?:\t.*|#.*|if.*|else.*|endif|$))*)"
    for names, needs, body in re.findall(rules, text, re.MULTILINE):
        if target in expanded(names).split() and "=" not in needs:
            needs, _, first = needs.partition(";")
            lines += [f"make {shlex.quote(n)}" for n in expanded(needs).split() if n != "|"]
            own = (
                expanded(line).lstrip("@+ \t") for line in [first, *re.findall(r"\n\t(.*)", body)]
            )
            lines += [line for line in own if line and not line.startswith(("-", "#"))]
    return lines


def make_source(makefile: str, target: str) -> str:
    """Return the text of a target, with that of the targets and variables which it refers to."""
    text, pending, seen, parts = makefile, [target], set(), []
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        word = re.escape(name)
        rule = rf"^(?:[\w./%-]+ +)*{word}(?: +[\w./%-]+)* *::?(?![:=])(.*(?:\n+\t.*|(?<=\\)\n.*)*)"
        for body in re.findall(rule, text, re.MULTILINE):
            parts.append(body)
            pending += body.partition("\n")[0].partition("#")[0].split()
            pending += " ".join(re.findall(r"(?:\bmake|MAKE[)}]) +([\w ./-]+)", body)).split()
            pending += re.findall(r"\$[({](\w+)[)}]", body)
        parts += re.findall(rf"^{word} *[:?+]?=(.*(?:(?<=\\)\n.*)*)", text, re.MULTILINE)
    return "\n".join(parts)
