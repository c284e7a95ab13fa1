"""Renders the prompts in `agents/`. A variable that is missing is an error."""

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from coordinator import resources
from coordinator.domain.markers import quoted


def render_prompt(role: str, name: str = "prompt.md", /, **values: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(resources.folder("agents")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: quoted(str(value)),
    )
    return environment.get_template(f"{role}/{name}").render(values)
