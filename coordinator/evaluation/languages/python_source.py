"""How the proof checks read and break Python code."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from coordinator.evaluation.parsing.source_syntax import Handler, SourceSyntax, ancestors, children
from coordinator.evaluation.parsing.splices import Splice, inserting, replacing, surrounding
from coordinator.evaluation.parsing.syntax import field_text, text_of

_ALTER = """\
def _ailang_alter(value, drop):
    def is_plain(v):
        if type(v) in (list, tuple, set, dict):
            return all(map(is_plain, v.values() if type(v) is dict else v))
        return v is None or type(v) in (bool, int, float, str, bytes)
    def other(v):
        kind = type(v)
        if kind is list:
            return [other(x) for x in v + v[-1:]] or ["altered"]
        if kind in (tuple, set):
            return kind(other(x) for x in v)
        if kind is dict:
            return {k: other(x) for k, x in v.items()} or {"altered": 7919}
        if kind is bool:
            return not v
        return {int: 7919, float: 7919.5, str: "altered", bytes: b"altered"}.get(kind, v)
    return (None if is_plain(value) else value) if drop else other(value)
"""
_BROAD = re.compile(r"^$|\b(Base)?Exception\b")


class PythonSource(SourceSyntax):
    """The syntax of Python's product code."""

    strings = ("string", "concatenated_string")
    numbers = ("integer", "float")
    collections = ("list", "tuple", "set", "dictionary", "expression_list", "union_pattern")
    pairs = ("pair", "keyword_argument")
    calls = ("call",)
    members = ("attribute",)
    subscripts = ("subscript",)
    wrappers = ("parenthesized_expression", "expression_statement", "await", "case_pattern")
    assignments = ("assignment",)
    functions = ("function_definition", "lambda")
    cases = ("case_clause",)
    annotations = ("type",)

    detects_tests = (
        r"PYTEST_(CURRENT_TEST|VERSION)|_called_from_test|[\"']PYTEST\w*[\"']"
        r"|[\"']_?(py|unit)test[\"'.].*\b(modules|argv)\b|\b(modules|argv)\b.*[\"']_?(py|unit)test"
    )
    inspects_caller = (
        r"\binspect\.(stack|currentframe|getouterframes)\(|\b_getframe\(|\.f_back\b"
        r"|\btraceback\.(extract|format|walk)_stack\("
    )
    not_implemented = r"raise NotImplementedError|(?i:raise .*(not (yet )?implemented|\bTODO\b))"
    raises = r"raise\b|sys\.exit\(|\w+\.error\("
    discards = r"del \w+(, \w+)*$|_ = \(?\w+(, \w+)*\)?$|pass$|\.\.\.$"
    false = "False"
    conjunction = "and"

    def parameters(self, function: Node) -> list[str]:
        listed = children(function.child_by_field_name("parameters"))
        names = (re.match(r"\w*", text_of(parameter)) for parameter in listed)
        return [found[0] for found in names if found and found[0] not in ("", "self", "cls")]

    def owner(self, function: Node) -> str:
        scopes = (n for n in ancestors(function) if n.type in ("class_definition", *self.functions))
        scope = next(scopes, None)
        return field_text(scope, "name") if scope and scope.type == "class_definition" else ""

    def is_private(self, name: str, function: Node) -> bool:
        return name.startswith("_") and not name.endswith("__")

    def is_boilerplate(self, name: str, function: Node) -> bool:
        around = " ".join(
            text_of(node).partition("\n")[0] for node in ancestors(function) if node.parent
        )
        decorated = function.parent and function.parent.type == "decorated_definition"
        marks = text_of(function.parent).partition("def ")[0] if decorated else ""
        of_an_error = name == "__init__" and self.owner(function).endswith(("Error", "Exception"))
        return (
            name in ("__repr__", "__del__", "__dir__")
            or of_an_error
            or bool(
                re.search(r"abstract|overload", marks)
                or re.search(r"\(.*\bProtocol\b|if [\w.]*TYPE_CHECKING", around)
            )
        )

    def statements(self, block: Node | None) -> list[Node]:
        found = super().statements(block)
        return [s for s in found if s == block or self.unwrapped(s).type not in self.strings]

    def handlers(self, node: Node) -> Iterator[Handler]:
        body = node.child_by_field_name("body")
        suppresses = r"with [\w.]*suppress\(([^)]*)"
        if node.type == "with_statement" and (caught := re.match(suppresses, text_of(node))):
            yield Handler(node, [], body, bool(_BROAD.search(caught[1])))
        for clause in node.named_children if node.type == "try_statement" else ():
            if clause.type == "except_clause":
                kinds, _, error = field_text(clause, "value").partition(" as ")
                statements = self.statements(children(clause)[-1])
                yield Handler(clause, statements, body, bool(_BROAD.search(kinds)), error)

    def emptied(self, function: Node) -> tuple[list[Splice], str]:
        first = self.statements(function.child_by_field_name("body"))[0]
        header = function.text[: first.start_byte - function.start_byte] if function.text else b""
        indent = header.rpartition(b"\n")[2].decode("utf-8", "replace")
        joint = f"\n{indent}" if not indent.strip() else "; "
        yields = any(node.type == "yield" for node in self.own_nodes(function))
        effect = "yielding nothing" if yields else "returning None"
        return [inserting(first.start_byte, f"return{joint}")], effect

    def altered(self, function: Node, *, drop: bool) -> list[Splice]:
        results = [value for value in self.returned(function) if value.type != "none"]
        top = [function, *ancestors(function)][-2]
        wrapped = [s for v in results for s in surrounding(v, "_ailang_alter((", f"), {drop})")]
        return [inserting(top.start_byte, _ALTER), *wrapped] if results else []

    def skipped(self, statement: Node) -> list[Splice]:
        return [replacing(statement, "pass")]

    def declared_option(self, node: Node) -> str | None:
        text = text_of(node) if node.type == "call" else ""
        flag = re.match(r"""[\w.]+\.add_argument\([^)]*?["']--([\w-]+)""", text)
        if not flag or re.search(r"""\bdest=|action=(?!["'](store|append|count))""", text):
            return None
        return flag[1].replace("-", "_")
