"""Reads YAML the way that CI services do."""

from typing import Any

import yaml

from coordinator.domain.documents import check_size
from coordinator.domain.errors import BadInput
from coordinator.evaluation.parsing.project_folder import ProjectFolder, mapping


class Reference(list[str]):
    """GitLab's `!reference [job, key]`."""


class _Loader(yaml.BaseLoader):
    """Keeps `on` and `3.10` as they are written, and lets a key be given twice."""

    def construct_scalar(self, node: Any) -> Any:
        plain = {"true": True, "false": False, "null": None, "~": None, "": None}
        return node.value if node.style else plain.get(node.value.lower(), node.value)

    def construct_sequence(self, node: Any, deep: bool = False) -> Any:
        items = super().construct_sequence(node, deep)
        return Reference(map(str, items)) if node.tag == "!reference" else items

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        own = super().construct_mapping(node, deep)
        for merged in as_list(own.pop("<<", None)):
            own = mapping(merged) | own
        return own


def as_list(value: object) -> list[Any]:
    """Return a list as it is, None as an empty list, and any other value as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def read(root: ProjectFolder, path: str) -> dict[str, Any]:
    """Return the file's last document, which is empty if there is no file. Raises `BadInput`."""
    text = root.text(path)
    check_size(len(text), path)
    try:
        documents = [document for document in yaml.load_all(text, _Loader) if document]
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" (line {mark.line + 1})" if mark else ""
        problem = getattr(error, "problem", None) or "it cannot be parsed"
        raise BadInput(f"{path} is not valid YAML: {problem}{where}.") from None
    if documents and not isinstance(documents[-1], dict):
        raise BadInput(f"{path} is not a mapping of keys to values.")
    return mapping(documents[-1] if documents else None)
