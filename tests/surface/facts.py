"""Describes the surface that `coordinator.surface` states, as one line for each fact.

Facts name a path and never a class, so a rename that no user can see changes none of them.
"""

import ast
import asyncio
import dataclasses
import enum
import importlib
import inspect
import json
import re
import typing
from functools import cached_property
from pathlib import Path

from pydantic import AliasChoices, BaseModel
from starlette.applications import Starlette

import coordinator
from coordinator import resources, surface
from coordinator.cli.main import GROUPS
from coordinator.cli.mcp_tools import build_server
from coordinator.store.tables import metadata
from coordinator.web.app import Pages

PACKAGE = Path(coordinator.__file__).parent
REQUIRES = " requires: "
ANY_VALUE = " = *"


def broken(released, today):
    """Return the released facts that no longer hold. Requiring less, or allowing more, is fine."""
    required = {
        subject: set(names.split())
        for subject, _, names in (fact.partition(REQUIRES) for fact in today)
        if names
    }

    def holds(fact):
        subject, requires, names = fact.partition(REQUIRES)
        if requires:
            return required.get(subject, set()) - {"nothing"} <= set(names.split())
        return fact in today or fact.rpartition(" = ")[0] + ANY_VALUE in today

    return sorted(fact for fact in released if not fact.endswith(ANY_VALUE) and not holds(fact))


def _requires(subject, names):
    return f"{subject}{REQUIRES}{' '.join(sorted(names)) or 'nothing'}"


def _is_ours(kind):
    return inspect.isclass(kind) and kind.__module__.startswith("coordinator.")


def _leaves(annotation):
    """Yield the classes and literals in an annotation, such as both of `list[A | B]`."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Literal or not arguments:
        yield annotation
    else:
        for argument in arguments[:1] if origin is typing.Annotated else arguments:
            yield from _leaves(argument)


def _values(path, kind):
    if typing.get_origin(kind) is typing.Literal:
        yield from (f"{path} = {value}" for value in typing.get_args(kind))
    elif inspect.isclass(kind) and issubclass(kind, enum.Enum):
        yield from (f"{path} = {member.value}" for member in kind)


def _signature(path, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, each in enumerate(parameters):
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"{path}(argument {position + 1}: {each.name})"
        if each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"{path}({each.name}=)"
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{path}({'*' if each.kind is each.VAR_POSITIONAL else '**'})"
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield _requires(f"{path}()", [p.name for p in named if p.default is p.empty])


def _attributes(kind):
    """Return each public field, property and method of ours, as (function or None, annotation)."""
    found = {}
    for base in filter(_is_ours, reversed(kind.__mro__)):
        for name, value in vars(base).items():
            if isinstance(value, property | cached_property):
                getter = value.fget if isinstance(value, property) else value.func
                found[name] = (None, getter.__annotations__.get("return"))
            elif inspect.isfunction(value) or isinstance(value, classmethod | staticmethod):
                found[name] = (getattr(kind, name), value.__annotations__.get("return"))
            else:
                found[name] = (None, None)
        found |= {name: (None, hint) for name, hint in inspect.get_annotations(base).items()}
    return {n: each for n, each in found.items() if not n.startswith(("_", "model_config"))}


def _readable(path, kind, parents=(), deep=True):
    for name, (function, annotation) in _attributes(kind).items():
        yield f"{path}.{name}"
        if function:
            yield from _signature(f"{path}.{name}", function)
        for leaf in _leaves(annotation) if deep else ():
            if _is_ours(leaf) and leaf not in (*parents, kind):
                yield from _readable(f"{path}.{name}", leaf, (*parents, kind))


def _keys(path, model):
    required = []
    for name, field in model.model_fields.items():
        alias = field.validation_alias or name
        spellings = alias.choices if isinstance(alias, AliasChoices) else [alias]
        required += spellings[:1] if field.is_required() else []
        for key in spellings:
            yield f"{path}.{key}"
            if field.annotation is str:
                yield f"{path}.{key}{ANY_VALUE}"
            for leaf in _leaves(field.annotation):
                yield from _values(f"{path}.{key}", leaf)
                if _is_ours(leaf) and issubclass(leaf, BaseModel):
                    yield from _keys(f"{path}.{key}", leaf)
    yield _requires(path, required)


def python_names():
    for module in map(importlib.import_module, surface.PUBLIC_MODULES):
        for name in module.__all__:
            path, value = f"python {module.__name__}.{name}", getattr(module, name)
            yield path
            if _is_ours(value):
                yield from _readable(path, value, deep=False)
            if (
                _is_ours(value)
                and (
                    dataclasses.is_dataclass(value)
                    or issubclass(value, BaseModel)
                    or ("__init__" in vars(value) and typing.Protocol not in value.__bases__)
                )
            ) or inspect.isfunction(value):
                yield from _signature(path, value)
    for path, kind in surface.READABLE_TYPES.items():
        yield from _readable(path, kind)


def documents():
    for path, model in surface.DOCUMENT_TYPES.items():
        yield from _keys(path, model)
    for kind, names in surface.NAMES.items():
        yield from (f"{kind} {name}" for name in names)
    for table in metadata.tables.values():
        yield from (f"column {table.name}.{column.name}" for column in table.columns)


def templates():
    """Yield each template, and the variables that every `prompts.render` of it passes."""
    folder = resources.folder("agents")
    yield from (f"prompt {file.relative_to(folder)}" for file in folder.glob("*/*.md"))
    passed = {}
    sources = (file.read_text() for file in PACKAGE.rglob("*.py"))
    for source in (text for text in sources if "prompts.render(" in text):
        for call in ast.walk(ast.parse(source)):
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("prompts.render"):
                role, name = [*(getattr(a, "value", "ROLE") for a in call.args), "prompt.md"][:2]
                passed.setdefault(f"{role}/{name}", []).append({k.arg for k in call.keywords})
    for template, calls in passed.items():
        yield from (f"prompt {template} variable {name}" for name in set.intersection(*calls))


def commands():
    for spelling, module in GROUPS.items():
        yield f"command {spelling} is {module}"
        group = importlib.import_module(f"coordinator.cli.{module}").group
        for name, command in group.commands.items():
            path, required = f"command {module} {name}".strip(), []
            yield path
            words = [each for each in command.arguments if not each.name.startswith("-")]
            for each in command.arguments:
                settings = each.settings
                spellings = [f"word{words.index(each) + 1}"] if each in words else each.spellings
                form = settings.get("action") or settings.get("nargs") or "value"
                for word in spellings:
                    yield f"{path} {word} ({form})"
                    if each in words and form in ("*", "+", "?"):
                        # Such a word takes a single value too.
                        yield f"{path} {word} (value)"
                    yield from (f"{path} {word} = {one}" for one in settings.get("choices", ()))
                if settings.get("required") or (each in words and form in ("value", "+")):
                    required.append(spellings[-1])
            yield _requires(path, required)


def _schema(path, schema, definitions, *, is_input):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    yield from (f"{path} = {value}" for value in schema.get("enum", ()))
    for part in (*schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
        yield from _schema(path, part, definitions, is_input=is_input)
    for name, part in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from _schema(f"{path}.{name}", part, definitions, is_input=is_input)
    if is_input and "properties" in schema:
        yield _requires(path, schema.get("required", ()))


def routes(openapi):
    definitions = openapi["components"]["schemas"]
    for name, schema in definitions.items():
        yield f"schema {name}"
        yield from _schema(f"schema {name}", schema, definitions, is_input=False)
    for url, operations in openapi["paths"].items():
        for method, operation in operations.items():
            path, parameters = f"route {method.upper()} {url}", operation.get("parameters", ())
            yield f"{path} is {operation['operationId']}"
            yield from (f"{path} {each['in']} {each['name']}" for each in parameters)
            yield _requires(path, [each["name"] for each in parameters if each["required"]])
            for content in operation.get("requestBody", {}).get("content", {}).values():
                yield from _schema(f"{path} body", content["schema"], definitions, is_input=True)
            for status, reply in operation["responses"].items():
                schema = reply.get("content", {}).get("application/json", {}).get("schema", {})
                yield f"{path} {status} {schema.get('$ref', '').rpartition('/')[2]}".strip()


def pages(ctx):
    (app,) = (part for part in vars(Pages(None, ctx)).values() if isinstance(part, Starlette))
    yield from (f"page {method} {route.path}" for route in app.routes for method in route.methods)
    for file in (PACKAGE / "web" / "templates").rglob("*.html"):
        text = file.read_text()
        fields = re.findall(r'<(?:input|textarea|button|select)\b[^>]*?\bname="(\w+)"', text)
        yield from (f"page form field {name}" for name in fields)
        yield from (f"page query {name}" for name in re.findall(r"(?:\?|&amp;)(\w+)=", text))
    # The links within a diff are built by filters, whose keywords become the query.
    for file in (PACKAGE / "web" / "diff_links.py", PACKAGE / "web" / "templates" / "files.html"):
        for arguments in re.findall(r"\b(?:diff|part)_url\(([^)]*)\)", file.read_text()):
            yield from (f"page query {name}" for name in re.findall(r"(\w+)=", arguments))


def mcp_tools():
    for tool in asyncio.run(build_server(None, None).list_tools()):
        yield f"mcp {tool.name}"
        yield from _schema(f"mcp {tool.name}", tool.input_schema, {}, is_input=True)


def _fields(path, value):
    for item in value if isinstance(value, list) else ():
        yield from _fields(path, item)
    for key, item in value.items() if isinstance(value, dict) else ():
        yield f"{path}.{key}"
        yield from _fields(f"{path}.{key}", item)


def replies(world):
    """Yield the JSON fields that no schema describes, from a world whose M-1 awaits approval."""
    sprint = "/api/sprints/M-1"
    for url in (
        *("/health", "/status", "/api/me", "/api/spend", "/api/sprints/unknown"),
        *(f"{sprint}/{part}" for part in ("history", "logs", "diff")),
    ):
        yield from _fields(f"reply GET {url} ", world.get(url).json)
    yield from _fields("reply 409 ", world.decide("approve", commit="0" * 40).json)
    for message in world.get("/api/messages", limit=0)["messages"]:
        yield from _fields(f"payload {message['message_type']} ", json.loads(message["payload"]))
    for command in (
        *("coordinator list", "coordinator pending", "coordinator spend", "coordinator stop"),
        *("coordinator logs M-1", "coordinator backup ../backup", "coordinator init"),
        *("messages list", "sprint check M-1", "sprint history"),
    ):
        yield from _fields(f"json {command} ", world.cli(*command.split(), "--json").json)
    headers = {"Authorization": f"Bearer {world.state.admin_token()}"}
    metrics = world.transport("GET", "/metrics", headers, b"")[1].decode()
    yield from (f"metric {name}" for name in re.findall(r"# TYPE (ailang_\w+)", metrics))
