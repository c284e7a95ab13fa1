"""How the proof checks read and break Go code."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from coordinator.evaluation.parsing.source_syntax import Handler, SourceSyntax, ancestors, children
from coordinator.evaluation.parsing.splices import Splice, inserting, replacing, surrounding
from coordinator.evaluation.parsing.syntax import descendants, field_text, text_of

# `ailangOther` returns a wrong value of the same type, and whether all of it is wrong.
_ALTER = """
func ailangAlter(result interface{}, drop bool) {
	value := ailangreflect.ValueOf(result).Elem()
	if other, whole := ailangOther(value); !drop {
		value.Set(other)
	} else if whole {
		value.Set(ailangreflect.Zero(value.Type()))
	}
}

func ailangOther(v ailangreflect.Value) (ailangreflect.Value, bool) {
	out, whole := ailangreflect.New(v.Type()).Elem(), true
	other := func(part ailangreflect.Value) ailangreflect.Value {
		changed, all := ailangOther(part)
		whole = whole && all
		return changed
	}
	switch kind := v.Kind(); {
	case kind == ailangreflect.Bool:
		out.SetBool(!v.Bool())
	case kind <= ailangreflect.Int64:
		out.SetInt(7919)
	case kind <= ailangreflect.Uint64:
		out.SetUint(7919)
	case kind == ailangreflect.Float32 || kind == ailangreflect.Float64:
		out.SetFloat(7919.5)
	case kind == ailangreflect.String:
		out.SetString("altered")
	case kind == ailangreflect.Slice:
		for i := 0; i < v.Len(); i++ {
			out = ailangreflect.Append(out, other(v.Index(i)))
		}
		out = ailangreflect.Append(out, other(ailangreflect.Zero(v.Type().Elem())))
	case kind == ailangreflect.Map && !v.IsNil():
		out = ailangreflect.MakeMap(v.Type())
		for _, key := range v.MapKeys() {
			out.SetMapIndex(key, other(v.MapIndex(key)))
		}
	case kind == ailangreflect.Struct:
		out.Set(v)
		for i := 0; i < v.NumField(); i++ {
			if out.Field(i).CanSet() {
				out.Field(i).Set(other(v.Field(i)))
			} else {
				whole = false
			}
		}
	default:
		return v, false
	}
	return out, whole
}
"""


class GoSource(SourceSyntax):
    """The syntax of Go's product code."""

    strings = ("interpreted_string_literal", "raw_string_literal", "rune_literal")
    numbers = ("int_literal", "float_literal")
    collections = ("composite_literal", "literal_value", "expression_list")
    pairs = ("keyed_element",)
    calls = ("call_expression",)
    members = ("selector_expression",)
    subscripts = ("index_expression",)
    wrappers = (
        *("parenthesized_expression", "expression_statement", "literal_element"),
        "expression_list",
    )
    assignments = ("assignment_statement", "short_var_declaration", "var_spec", "const_spec")
    functions = ("function_declaration", "method_declaration", "func_literal")
    cases = ("expression_case",)

    detects_tests = (
        r"\btesting\.Testing\(\)|Lookup\(\"test\.|\"-test\.\w*\"|os\.Args.*[._]test\b"
        r"|Has(Suffix|Prefix)\(.*\"\.test(\.exe)?\"|\"testing\.tRunner\""
    )
    inspects_caller = r"\bruntime\.(Callers?|Stack)\(|\bdebug\.Stack\("
    not_implemented = r"(?i)(panic|return .*)\(\".*(not (yet )?implemented|unimplemented|\bTODO\b)"
    raises = r"panic\(|os\.Exit\(|log\.Fatal|return\b.*\b(errors\.New|Errorf|[eE]rr\w*|\w+Error)\b"
    discards = r"_(, _)* = \w+(, \w+)*$|return$"

    def parameters(self, function: Node) -> list[str]:
        declared = children(function.child_by_field_name("parameters"))
        return [text_of(name) for each in declared for name in each.children_by_field_name("name")]

    def owner(self, function: Node) -> str:
        receiver = function.child_by_field_name("receiver")
        types = (
            (n for n in descendants(receiver) if n.type == "type_identifier") if receiver else ()
        )
        return text_of(min(types, key=lambda node: node.start_byte, default=None))

    def is_private(self, name: str, function: Node) -> bool:
        return not name[:1].isupper() and name not in ("init", "main")

    def is_boilerplate(self, name: str, function: Node) -> bool:
        # These satisfy an interface, and the type's other code is what the tests are about.
        return bool(self.owner(function)) and name in ("Error", "Unwrap", "GoString")

    def handlers(self, node: Node) -> Iterator[Handler]:
        if node.type == "if_statement":
            error = re.fullmatch(r"(\w*[eE]rr\w*) != nil", field_text(node, "condition"))
            statements = self.statements(node.child_by_field_name("consequence"))
            function = next((n for n in ancestors(node) if n.type in self.functions), None)
            # A function that cannot return an error has to do something else about it.
            can_fail = function is not None and "error" in self._result_types(function)
            ending = text_of(statements[-1]) if statements else ""
            if error and re.match(r"return .|continue$", ending):
                guarded = node.child_by_field_name("initializer") or node.prev_named_sibling
                yield Handler(node, statements, guarded, can_fail, error[1])
            is_one_kind = re.match(
                r"errors\.Is\(|.* == (\w+\.)?Err[A-Z]", field_text(node, "condition")
            )
            if is_one_kind and can_fail and re.fullmatch(r"return (.*, )?nil", ending):
                yield Handler(node, [], node.prev_named_sibling, broad=False)
        if node.type == "defer_statement" and "recover()" in text_of(node):
            literal = next((n for n in descendants(node) if n.type == "func_literal"), node)
            error = re.search(r"(\w+) := recover\(\)", text_of(node))
            inner = [n for n in self.own_nodes(literal) if n.type == "block"][-1:]
            statements = [each for block in inner for each in self.statements(block)]
            yield Handler(
                node, statements, node.next_named_sibling, True, error[1] if error else ""
            )

    def _results(self, function: Node) -> list[tuple[str, str]]:
        """Return the name, which may be empty, and the type of each of a function's results."""
        result = function.child_by_field_name("result")
        if result is None or result.type != "parameter_list":
            return [("", text_of(result))] if result else []
        return [
            (name, field_text(each, "type"))
            for each in children(result)
            for name in [*map(text_of, each.children_by_field_name("name"))] or [""]
        ]

    def _result_types(self, function: Node) -> list[str]:
        return [kind for _, kind in self._results(function)]

    def _named_results(self, function: Node) -> tuple[list[Splice], list[tuple[str, str]]]:
        """Return the edit that gives each result a name, and those names with their types."""
        named = [
            (name if name not in ("", "_") else f"ailangResult{number}", kind)
            for number, (name, kind) in enumerate(self._results(function))
        ]
        result = function.child_by_field_name("result")
        listed = ", ".join(f"{name} {kind}" for name, kind in named)
        return [replacing(result, f"({listed})")] if result else [], named

    def emptied(self, function: Node) -> tuple[list[Splice], str]:
        body = function.child_by_field_name("body")
        assert body
        naming, named = self._named_results(function)
        effect = "returning zero values" if named else "doing nothing"
        return [*naming, inserting(body.start_byte + 1, " if true { return };")], effect

    def altered(self, function: Node, *, drop: bool) -> list[Splice]:
        naming, named = self._named_results(function)
        calls = [f"ailangAlter(&{name}, {str(drop).lower()})" for name, t in named if t != "error"]
        body, root = function.child_by_field_name("body"), [*ancestors(function)][-1]
        package = next((n for n in root.named_children if n.type == "package_clause"), None)
        if not (calls and body and package):
            return []
        return [
            inserting(package.end_byte, '; import ailangreflect "reflect"'),
            *naming,
            inserting(body.start_byte + 1, f" defer func() {{ {'; '.join(calls)} }}();"),
            inserting(root.end_byte, _ALTER),
        ]

    def declared_option(self, node: Node) -> str | None:
        # As a statement, the call throws away the only pointer to the value.
        declares = r"\w+\.(?:Bool|String|U?[iI]nt(?:64)?|Float64|Duration)\(\"([\w-]+)\", .*, \""
        flag = re.match(declares, text_of(node)) if node.type == "expression_statement" else None
        return flag[1].replace("-", "_") if flag else None

    def skipped(self, statement: Node) -> list[Splice]:
        return surrounding(statement, "if false { ", " }")
