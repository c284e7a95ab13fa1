"""Parses YAML within stated limits, and validates values against a model."""

from collections.abc import Iterable
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from coordinator.domain.documents import MAX_DEPTH, too_deep
from coordinator.domain.errors import BadInput
from coordinator.domain.names import nearest

MAX_VALUES = 20_000

Model = TypeVar("Model", bound=BaseModel)


class _Constructor(yaml.constructor.SafeConstructor):
    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        """Join the surrogate pairs that JSON's escapes write. A lone half cannot be stored."""
        text = str(super().construct_scalar(node))
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def parse_yaml(text: str, source: str) -> Any:
    """Parse one YAML document. Returns None if the text has none."""
    try:
        documents = [node for node in yaml.compose_all(text, yaml.SafeLoader) if node.value]
        if len(documents) > 1:
            raise BadInput(f"{source} holds several YAML documents. Keep one.")
        if not documents:
            return None
        _check_limits(documents[0], source)
        return _Constructor().construct_document(documents[0])
    except RecursionError:
        raise too_deep(source) from None
    except yaml.MarkedYAMLError as error:
        where = f" (line {error.problem_mark.line + 1})" if error.problem_mark else ""
        raise BadInput(f"{source} is not valid YAML: {error.problem}{where}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise BadInput(f"{source} is not valid YAML: {' '.join(str(error).split())}.") from None
    except (LookupError, AttributeError, TypeError, OverflowError):
        # PyYAML trusts a tag, so `!!bool maybe` fails in whatever way its constructor happens to.
        raise BadInput(f"{source} is not valid YAML: a value does not fit its type.") from None


def _check_limits(root: yaml.Node, source: str) -> None:
    """Check the depth, the size and the keys of a document, as if its aliases were expanded."""
    pending, count = [(root, 0)], 1
    while pending:
        node, depth = pending.pop()
        if isinstance(node, yaml.ScalarNode):
            continue
        if depth >= MAX_DEPTH:
            raise too_deep(source)
        children = node.value
        if isinstance(node, yaml.MappingNode):
            _check_keys(node, source)
            children = [part for pair in node.value for part in pair]
        count += len(children)
        if count > MAX_VALUES:
            raise BadInput(
                f"{source} is over the limit of {MAX_VALUES} values once its aliases are "
                "expanded. Use fewer aliases."
            )
        pending.extend((child, depth + 1) for child in children)


def _check_keys(node: yaml.MappingNode, source: str) -> None:
    seen: set[str] = set()
    for key, _ in node.value:
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            if key.value in seen:
                line = key.start_mark.line + 1
                raise BadInput(f"{source} sets '{key.value}' twice (line {line}). Keep one.")
            seen.add(key.value)


def misspelling_hint(key: object, known: Iterable[str]) -> str | None:
    """Return an error message for an unknown key that resembles a known one, or else None."""
    suggestion = nearest(str(key), known, cutoff=0.75)
    return f"unknown key '{key}'. Did you mean '{suggestion}'?" if suggestion else None


def validate(model: type[Model], value: object, source: str, context: object = None) -> Model:
    """Return `value` as a `model`. Raises `BadInput` that names `source` if it does not fit."""
    try:
        return model.model_validate(value, context=context)
    except ValidationError as error:
        raise BadInput(f"{source}: {describe_errors(error.errors())}") from None


def describe_errors(errors: Iterable[Any]) -> str:
    """Return the first three of Pydantic's errors on one line."""
    parts = []
    for error in errors:
        place = ".".join(str(part) for part in error["loc"])
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] in ("model_type", "model_attributes_type", "dict_type"):
            message = "must be a mapping of keys to values"
        parts.append(f"{place}: {message}" if place else message)
    return "; ".join(parts[:3])
