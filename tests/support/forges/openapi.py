"""Checks the fake GitHub's requests and replies against GitHub's OpenAPI description."""

import json
from functools import cache

from jsonschema import Draft4Validator
from jsonschema.exceptions import best_match

from tests.support.forges import installed
from tests.support.toolchains import REQUIRED

# Any operation may answer with these, though the description lists them for a few only.
_ANYWHERE = {301, 307, 401, 403, 404, 429}
# GitHub is known to answer so, though the description does not list it.
_UNLISTED = {("repos/create-commit-status", 422)}
_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


class Violation(AssertionError):
    """A request or a reply that GitHub's API does not allow."""


@cache
def description():
    """Return the description, or None if it is not installed. REQUIRE_TOOLS makes that fail."""
    if not (REQUIRED or installed.has("openapi.json")):
        return None
    return Description(json.loads(installed.need("openapi.json").read_bytes()))


class Description:
    """The OpenAPI document, whose operations are prepared when they are first used."""

    def __init__(self, document):
        self._document = document
        self._inlined = {}
        self._operations = {}

    def operation(self, operation_id, method, template):
        """Return an operation, after checking that GitHub serves it with this method and path."""
        if operation_id not in self._operations:
            fields = self._document["paths"].get(template, {}).get(method.lower(), {})
            if fields.get("operationId") != operation_id:
                raise Violation(f"GitHub has no operation {operation_id} at {method} {template}")
            self._operations[operation_id] = Operation(self._inline(fields))
        return self._operations[operation_id]

    def _inline(self, node):
        """Return a schema with references resolved, and `nullable` rewritten as JSON Schema."""
        if isinstance(node, list):
            return [self._inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        if reference := node.get("$ref"):
            if reference not in self._inlined:
                _, _, section, name = reference.split("/")
                self._inlined[reference] = self._inline(self._document["components"][section][name])
            return self._inlined[reference]
        plain = {key: self._inline(value) for key, value in node.items() if key != "examples"}
        if plain.get("nullable") is True:
            return {"anyOf": [{"type": "null"}, plain | {"nullable": False}], "nullable": True}
        return plain


class Operation:
    """The description of one operation, which checks its requests and replies."""

    def __init__(self, fields):
        self.id = fields["operationId"]
        self._fields = fields
        self._valid = set()

    def check_request(self, values, query, body):
        declared = {(p["in"], p["name"]): p["schema"] for p in self._fields.get("parameters", [])}
        for place, given in (("path", values), ("query", query)):
            for name, text in given.items():
                if (schema := declared.get((place, name))) is None:
                    raise Violation(f"{self.id} has no parameter {name}")
                number = schema.get("type") == "integer" and text.isdecimal()
                self._check(f"parameter {name}", schema, int(text) if number else text)
        if schema := _json_schema(self._fields.get("requestBody", {})):
            self._check("request", schema, body)
            # GitHub ignores a misspelt field, which is how a merge would lose its `sha`.
            if isinstance(body, dict) and (unknown := body.keys() - _field_names(schema)):
                raise Violation(f"{self.id} has no field {min(unknown)}")
        elif body is not None:
            raise Violation(f"{self.id} takes no body")

    def check_reply(self, status, value):
        if schema := self._reply_schema(status):
            listed = schema.get("type") == "array" and isinstance(value, list)
            for item in value if listed else [value]:
                # A hundred pull requests are polled again and again.
                key = (status, listed, json.dumps(item))
                if key not in self._valid:
                    self._check(f"reply {status}", schema["items"] if listed else schema, item)
                    self._valid.add(key)
        elif not (
            str(status) in self._fields["responses"]
            or status in _ANYWHERE
            or (self.id, status) in _UNLISTED
        ):
            raise Violation(f"{self.id} never answers {status}")

    def complete(self, status, value):
        """Return a reply with a blank for each required field that the fake does not set."""
        return _complete(self._reply_schema(status) or {}, value)

    def _reply_schema(self, status):
        return _json_schema(self._fields["responses"].get(str(status), {}))

    def _check(self, what, schema, value):
        if error := best_match(Draft4Validator(schema).iter_errors(value)):
            raise Violation(f"{self.id}, {what}, at {error.json_path}: {error.message[:300]}")


def _json_schema(owner):
    return owner.get("content", {}).get("application/json", {}).get("schema")


def _choices(schema):
    return schema.get("oneOf", []) + schema.get("anyOf", [])


def _field_names(schema):
    return set(schema.get("properties", {})).union(*map(_field_names, _choices(schema)))


def _complete(schema, value):
    if isinstance(value, list):
        return [_complete(schema.get("items", {}), item) for item in value]
    if not isinstance(value, dict):
        return value
    for part in schema.get("allOf", []):
        value = _complete(part, value)
    if choices := _choices(schema):
        best = max(choices, key=lambda choice: len(value.keys() & _field_names(choice)))
        return _complete(best, value)
    fields = schema.get("properties", {})
    blanks = {
        name: _blank(fields.get(name)) for name in schema.get("required", []) if name not in value
    }
    return blanks | {name: _complete(fields.get(name, {}), item) for name, item in value.items()}


def _blank(schema):
    # The description requires a few fields that it does not describe.
    if schema is None or schema.get("nullable"):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    kind = schema.get("type")
    return _BLANKS[kind] if kind in _BLANKS else _complete(schema, {})
