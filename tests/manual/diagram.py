"""Prints the state diagram of `docs/sprints.md`: `python -m tests.manual.diagram`."""

from coordinator.domain.machine import TRANSITIONS
from coordinator.domain.sprint import OPEN, State


def diagram():
    edges = {}
    for row in TRANSITIONS:
        # What can happen in every open state is said once, beside the diagram.
        sources = (
            (State.MERGING,) * (State.MERGED in row.targets) if row.sources == OPEN else row.sources
        )
        for source in sources:
            for target in row.targets:
                if source is not target:
                    edges.setdefault((source, target), []).append(row.event.name)
    lines = [
        f"    {'[*]' if source is State.NEW else source} --> {target}: {', '.join(names)}"
        for (source, target), names in edges.items()
    ]
    return "\n".join(["stateDiagram-v2", *lines])


if __name__ == "__main__":
    print(diagram())
