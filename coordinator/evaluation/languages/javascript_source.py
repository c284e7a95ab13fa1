"""How the proof checks read and break JavaScript and TypeScript."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from coordinator.evaluation.parsing.source_syntax import Handler, SourceSyntax, ancestors, children
from coordinator.evaluation.parsing.splices import Splice, inserting, surrounding
from coordinator.evaluation.parsing.syntax import descendants, field_text, text_of

# It is a string that `Function` compiles, so that neither a type checker nor a linter reads it.
_ALTER = (
    "const record = (v) => Object.prototype.toString.call(v) === '[object Object]'"
    " && Object.getPrototypeOf(Object.getPrototypeOf(v) || {}) === null;"
    "const plain = (v, n) => n < 9 && (Array.isArray(v) || record(v)"
    " ? Object.values(v).every((x) => plain(x, n + 1)) : v !== Object(v));"
    "const other = (v, n) => n > 8 ? v : Array.isArray(v)"
    " ? (v.length ? [...v, v[v.length - 1]].map((x) => other(x, n + 1)) : ['altered'])"
    " : record(v) ? Object.fromEntries(Object.entries(v).map(([k, x]) => [k, other(x, n + 1)]))"
    " : typeof v === 'boolean' ? !v : typeof v === 'number' ? 7919"
    " : typeof v === 'string' ? 'altered' : v;"
    "const alter = (v) => Object.prototype.toString.call(v) === '[object Promise]' ? v.then(alter)"
    " : drop ? (v !== null && plain(v, 0) ? undefined : v) : other(v, 0);"
    "return alter(value);"
)
_PATTERN_NAMES = ("identifier", "shorthand_property_identifier_pattern")


class JavaScriptSource(SourceSyntax):
    """The syntax of product code in JavaScript and TypeScript."""

    strings = ("string", "template_string")
    numbers = ("number",)
    collections = ("array", "object")
    pairs = ("pair",)
    calls = ("call_expression", "new_expression")
    members = ("member_expression",)
    subscripts = ("subscript_expression",)
    wrappers = (
        *("parenthesized_expression", "expression_statement", "await_expression"),
        *("as_expression", "satisfies_expression", "non_null_expression", "lexical_declaration"),
    )
    assignments = ("assignment_expression", "variable_declarator", "public_field_definition")
    functions = (
        *("function_declaration", "function_expression", "generator_function_declaration"),
        *("generator_function", "method_definition", "arrow_function"),
    )
    cases = ("switch_case",)
    annotations = (
        *("type_annotation", "type_parameters", "type_arguments", "accessibility_modifier"),
        *("interface_declaration", "type_alias_declaration"),
    )

    detects_tests = (
        r"JEST_WORKER_ID|\bVITEST\w*|NODE_TEST_CONTEXT|__vitest\w*|npm_lifecycle_event.*test"
        r"|\b(NODE_ENV|MODE)\W*[!=]==?\s*[\"']test|typeof (jest|vi|describe|it|expect)\b"
        r"|\b(execArgv|argv)\b.*([\"'/]-*test\b|\.test\b|jest|vitest|mocha)"
    )
    inspects_caller = r"\bError\([^()]*\)\)?\.stack\b|prepareStackTrace|\barguments\.callee\b"
    not_implemented = r"(?i)throw .*(not (yet )?implemented|unimplemented|\bTODO\b)"
    raises = r"throw\b|process\.exit\(|(return )?(Promise\.)?reject\("
    discards = r"void \w+;?$|;$|return;?$"

    def parameters(self, function: Node) -> list[str]:
        pending = [function.child_by_field_name(field) for field in ("parameter", "parameters")]
        names = []
        while pending:
            node = pending.pop(0)
            if node is None or any(c.type == "accessibility_modifier" for c in node.children):
                continue
            if node.type in _PATTERN_NAMES:
                names.append(text_of(node))
            elif not re.match(r"readonly\b", text_of(node)):
                field = {"pair_pattern": "value"}.get(node.type, "pattern")
                inner = node.child_by_field_name(field) or node.child_by_field_name("left")
                pending += [inner] if inner else children(node)
        return names

    def owner(self, function: Node) -> str:
        body = next((n for n in list(ancestors(function))[:2] if n.type == "class_body"), None)
        return field_text(body.parent, "name") if body and body.parent else ""

    def is_private(self, name: str, function: Node) -> bool:
        if self.owner(function):
            return name.startswith(("#", "_")) or text_of(function).startswith("private ")
        *inner, top, root = [function, *ancestors(function)]
        exported = rf"\bexport(s\b[^;]*|\s*\{{[^}}]*|\s+default\s+)\b{re.escape(name)}\b"
        is_declared = top.type.endswith("_declaration") and len(inner) <= 2
        return is_declared and not re.search(exported, text_of(root))

    def is_boilerplate(self, name: str, function: Node) -> bool:
        is_a_default = function.parent and function.parent.type.endswith(("_pattern", "_parameter"))
        # Such a constructor only words an error's message, and may not be emptied.
        of_an_error = name == "constructor" and self.owner(function).endswith(
            ("Error", "Exception")
        )
        return bool(is_a_default) or of_an_error

    def handlers(self, node: Node) -> Iterator[Handler]:
        if clause := node.child_by_field_name("handler"):
            statements = self.statements(clause.child_by_field_name("body"))
            guarded = node.child_by_field_name("body")
            yield Handler(clause, statements, guarded, True, field_text(clause, "parameter"))
        callee = node.child_by_field_name("function") if node.type == "call_expression" else None
        if callee and field_text(callee, "property") == "catch":
            for callback in children(node.child_by_field_name("arguments")):
                if callback.type in self.functions:
                    statements = self.statements(callback.child_by_field_name("body"))
                    error = "".join(self.parameters(callback)[:1])
                    guarded = callee.child_by_field_name("object")
                    yield Handler(callback, statements, guarded, True, error)

    def emptied(self, function: Node) -> tuple[list[Splice], str]:
        body = function.child_by_field_name("body")
        assert body
        # `JSON.parse` gives the type `any`, and a condition that no compiler can decide.
        nothing = 'JSON.parse("[]")[0]'
        if body.type != "statement_block":
            return surrounding(body, f'JSON.parse("1") ? {nothing} : (', ")"), "returning undefined"
        is_plain = field_text(function, "name") == "constructor" or any(
            child.type == "set" for child in function.children
        )
        calls = (n for n in self.statements(body) if text_of(n).startswith("super("))
        at = next((call.end_byte for call in calls), body.start_byte + 1)
        statement = f';if (JSON.parse("1")) return{"" if is_plain else f" {nothing}"};'
        return [inserting(at, statement)], "returning undefined"

    def altered(self, function: Node, *, drop: bool) -> list[Splice]:
        results = [v for v in self.returned(function) if text_of(v) not in ("this", "undefined")]
        if any(node.type == "yield_expression" for node in descendants(function)):
            return []
        call = f' Function("value", "drop", "{_ALTER}")(('
        return [s for v in results for s in surrounding(v, call, f"), {str(drop).lower()})")]

    def skipped(self, statement: Node) -> list[Splice]:
        return surrounding(statement, '{ if (JSON.parse("0")) ', " }")
