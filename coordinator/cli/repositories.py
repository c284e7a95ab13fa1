"""`ailang coordinator add` and `remove`."""

from pathlib import Path

from coordinator.cli.arguments import Args
from coordinator.cli.client import Client, connect
from coordinator.cli.terminal import print_result
from coordinator.config.paths import config_in, identify_config, main_checkout, repository_root
from coordinator.domain.errors import UsageError


def add(args: Args) -> None:
    """Have the daemon serve the repository that `args` names."""
    config = _configuration(Path(args.path or args.config or ".").expanduser())
    client = _connect(str(config))
    added = client.post("/api/repositories", path=str(config))
    lines = [
        f"Added {pair['workspace']}, with the agents {pair['executor']} and {pair['evaluator']}."
        for pair in added["pairs"]
    ]
    if client.url:
        lines.append("The daemon serves it now, and after a restart.")
    else:
        lines.append("Any daemon that you start serves it: `ailang coordinator start`.")
    print_result(args, added, "\n".join(lines))


def remove(args: Args) -> None:
    """Have the daemon stop serving the repository that `args` names."""
    path = Path(args.path or ".").expanduser().resolve()
    if path.is_dir() and not (path / ".ailang").is_dir() and (root := repository_root(path)):
        path = main_checkout(root)
    removed = _connect(args.config).post("/api/repositories/remove", path=str(path))
    print_result(
        args, removed, f"Removed {removed['config']}. Only a daemon started with it serves it."
    )


def _connect(config: str | None) -> Client:
    client = connect(config)
    if not client.local:
        raise UsageError("Run this on the daemon's machine, without AILANG_COORDINATOR_URL.")
    return client


def _configuration(path: Path) -> Path:
    if path.is_file():
        return identify_config(path)
    root = repository_root(path) if path.is_dir() else None
    if root is None:
        raise UsageError(f"{path.absolute()} is not in a git repository, nor a configuration file.")
    # A linked worktree may be gone tomorrow.
    config = config_in(main_checkout(root)) or config_in(root)
    if config is None:
        raise UsageError(f"{root} has no .ailang/config.yaml. Run `ailang coordinator init` there.")
    return identify_config(config)
